"""Hashing the values of a module, so that two imports of it can be compared part by part."""

import copyreg
import hashlib
import random
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, NoneType
from typing import Any, TypeAlias

import numpy as np

Place: TypeAlias = tuple[str, ...]
"""The steps that lead to a part of a value, such as ("mine", ".CONFIG", "['depth']")."""

Part: TypeAlias = tuple[str, object]
"""A step and the value that it leads to. With an empty step, the value is hashed as part of its holder."""

_PLAIN = (NoneType, bool, int, float, complex, str, bytes, bytearray, range)
_MOST_STEPS = 8
_MOST_NAMED_KEYS = 100
_LARGEST_CHOSEN_SEED = 2**64  # A generator that is given no seed draws one of 128 bits.


@dataclass(frozen=True)
class Snapshot:
    """The state of some values at one moment.

    Attributes:
        hashes: The hash of what lies at each place.
        mentions: For each value, the names and texts that occur in its code.
    """

    hashes: dict[Place, bytes]
    mentions: dict[str, set[str]]

    @classmethod
    def of(cls, owner: str, values: Mapping[str, object], users_modules: Collection[str]) -> "Snapshot":
        """Hash named values. A class is looked into only if it is from one of the `users_modules`."""
        hashes: dict[Place, bytes] = {}
        mentions = {}
        for name, value in values.items():
            reader = _Reader(users_modules)
            hashes |= reader.hash_places((owner, f".{name}"), value)
            mentions[name] = reader.mentions
        return cls(hashes=hashes, mentions=mentions)

    @classmethod
    def of_module(cls, module: ModuleType, users_modules: Collection[str]) -> "Snapshot":
        """Leave out what the import system adds, which includes a package's submodules."""
        values = {}
        for name, value in vars(module).items():
            is_submodule = isinstance(value, ModuleType) and value.__name__ == f"{module.__name__}.{name}"
            if not (is_submodule or _is_special(name)):
                values[name] = value
        return cls.of(module.__name__, values, users_modules)

    def differences(self, other: "Snapshot") -> set[Place]:
        """Return the places at which the two differ, or which only one has."""
        return {place for place, _ in self.hashes.items() ^ other.hashes.items()}


class _Reader:
    """Reads one value and all that it holds. It hashes nothing that differs between two imports, such as an address."""

    def __init__(self, users_modules: Collection[str]) -> None:
        self.mentions: set[str] = set()
        self._users_modules = users_modules

    def hash_places(self, root: Place, value: object) -> dict[Place, bytes]:
        hashes: dict[Place, Any] = defaultdict(hashlib.sha256)
        seen: dict[int, object] = {}  # Holding the objects keeps their ids from being used again.
        waiting = [(root, value)]
        while waiting:
            place, value = waiting.pop()
            if type(value) in _PLAIN:
                hashes[place].update(_as_bytes(value))
                continue
            if id(value) in seen:
                hashes[place].update(b"seen")
                continue
            if not isinstance(value, tuple | frozenset):  # It is chance whether two equal ones are one object.
                seen[id(value)] = value
            for step, part in [("", type(value).__qualname__), *self._parts(value)]:
                is_named = step and len(place) < _MOST_STEPS
                waiting.append(((*place, step) if is_named else place, part))
        return {place: each.digest() for place, each in hashes.items()}

    def _parts(self, value: object) -> list[Part]:
        if isinstance(value, ModuleType):
            return _unnamed(value.__name__)
        if isinstance(value, type):
            return self._parts_of_class(value)
        if isinstance(value, FunctionType):
            return self._parts_of_function(value)
        if functions := _wrapped_functions(value):
            return _unnamed(*functions)
        return _parts_of_data(value)

    def _parts_of_class(self, kind: type) -> list[Part]:
        parts = _unnamed(kind.__module__, kind.__qualname__)
        if kind.__module__ not in self._users_modules:
            return parts
        for name, value in sorted(vars(kind).items()):
            if isinstance(value, FunctionType) or not _is_special(name):
                parts.append((f".{name}", value))
        return parts + _unnamed(*kind.__bases__)

    def _parts_of_function(self, function: FunctionType) -> list[Part]:
        """A function is known by its file and name, since code that differs under both comes from an edit on disk."""
        code = function.__code__
        module = function.__globals__.get("__name__")
        if not str(module).startswith("agentsearch_gym."):  # The names in our own code are none of the user's values.
            self.mentions.update(_mentions(code))
        parts = _unnamed(module, Path(code.co_filename).name, code.co_qualname)
        if code.co_name == "<lambda>":
            constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
            parts += _unnamed(code.co_code, code.co_names, constants)
        parts += [(f".__defaults__[{at}]", value) for at, value in enumerate(function.__defaults__ or ())]
        parts.append((".__kwdefaults__", function.__kwdefaults__))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                parts.append((f".{name}", cell.cell_contents))
            except ValueError:  # The variable has no value yet.
                continue
        return parts + _attributes(function, vars(function))


def _wrapped_functions(value: object) -> list[object]:
    """Return the functions behind a decorator. The state of a kernel or of a cache only saves time."""
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    attributes = getattr(value, "__dict__", {})
    function = attributes.get("py_func", attributes.get("__wrapped__"))
    return [function] if isinstance(function, FunctionType) else []


def _parts_of_data(value: Any) -> list[Part]:
    if type(value) in (list, tuple):
        return _unnamed(len(value), *value)
    if isinstance(value, set | frozenset):
        return _unnamed(len(value), *sorted(value, key=repr))
    if type(value) is dict:
        return _entries(value)
    if isinstance(value, np.random.Generator | np.random.RandomState | random.Random):
        return _unnamed(_chosen_seed(value))  # Drawing from a generator does not make it another.
    try:
        return _parts_of_object(value)
    except Exception:  # It cannot be pickled, as a lock or a connection cannot.
        return _attributes(value, getattr(value, "__dict__", {}))


def _chosen_seed(generator: object) -> object:
    """Return the seed that a generator was given, or None if it was given none or does not remember it."""
    if not isinstance(generator, np.random.Generator):
        return None
    seed = getattr(generator.bit_generator.seed_seq, "entropy", None)
    is_drawn = isinstance(seed, int) and seed > _LARGEST_CHOSEN_SEED
    return None if is_drawn else seed


def _parts_of_object(value: Any) -> list[Part]:
    """Take an object apart as pickle would."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):  # Its pickle has an address in it.
        return _unnamed(value.double().numpy(force=True))
    if isinstance(value, np.ndarray) and not (value.dtype.hasobject or np.ma.isMaskedArray(value)):
        content = hashlib.sha256(np.ascontiguousarray(value).data).digest()
        return _unnamed(str(value.dtype), value.shape, content)
    reduce = copyreg.dispatch_table.get(type(value))
    reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return _unnamed(reduced)
    make, arguments, state, items, entries = (*reduced, None, None, None)[:5]
    parts = _unnamed(make, arguments, *(items or ())) + _entries(dict(entries or ()))
    if isinstance(state, dict):
        return parts + _attributes(value, state)
    return parts + _unnamed(state)


def _entries(table: dict[Any, object]) -> list[Part]:
    """The keys count as the dictionary itself. In a small one, each value under a text has a place of its own."""
    parts = _unnamed(len(table), *table)
    for key, value in table.items():
        is_named = isinstance(key, str) and len(table) <= _MOST_NAMED_KEYS
        parts.append((f"[{key!r}]" if is_named else "", value))
    return parts


def _attributes(owner: object, attributes: Mapping[str, object]) -> list[Part]:
    """List an object's attributes, except those that it only works out from the others."""
    kept = [name for name in attributes if not isinstance(getattr(type(owner), str(name), None), cached_property)]
    return [(f".{name}", attributes[name]) for name in sorted(kept, key=str)]


def _mentions(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _mentions(constant)
        elif isinstance(constant, str):
            yield constant


def _as_bytes(plain: object) -> bytes:
    if isinstance(plain, bytes | bytearray):
        return f"{len(plain)}:".encode() + plain
    text = hex(plain) if type(plain) is int else repr(plain)  # Python refuses to write a huge integer in decimal.
    return f"{text},".encode()


def _unnamed(*values: object) -> list[Part]:
    return [("", value) for value in values]


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")
