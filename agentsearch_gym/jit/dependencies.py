"""A digest of all that numba would compile into a function: its code, and whatever that code refers to.

The walk goes over live objects, as numba's compiler does, and never over source files. So it does not matter how a
helper was imported, where a constant came from, or whether a file has been edited since it was read.
"""

import dis
import hashlib
import inspect
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import imputils
from numba.core.typing import templates

# The walk does not enter these libraries. Their names are enough, since the cache's key holds their versions.
_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}
_PLAIN = int | float | complex | str | bytes | bytearray | slice | range | np.dtype | np.ufunc | None
_MISSING = "<missing>"

# For each name in each owner, the text of what it first stood for, and the objects whose ids that text holds. They are
# kept alive so that no id is used again. The text becomes None once the name has stood for anything else.
_first_seen: dict[tuple[int, object], tuple[str | None, object]] = {}


def dependency_digest(*roots: object) -> str | None:
    """Hash functions, numba types and plain data, with all that they lead to. None means that no hash is safe."""
    walk = _Walk()
    try:
        walk.cover(roots)
    except (ImportError, RecursionError, ValueError):
        # A lazy attribute could not be imported, a list holds itself, or a closure's variable has no value yet.
        return None
    if not walk.sound:
        return None
    facts = "\n".join(walk.facts)
    return hashlib.sha256(facts.encode(errors="backslashreplace")).hexdigest()


class _Walk:
    """Numbers each object in the order met, and writes down the facts about it.

    A module or class can be passed around before an attribute is read, so each attribute name in any of the code
    is looked up in each of them. Likewise each class is looked up in each generic operation, whose implementations
    for other classes then do not count, whether or not they have been imported.

    `sound` turns false when the walk meets something that could change without changing the facts.
    """

    def __init__(self) -> None:
        self.facts: list[str] = []
        self.sound = True
        self.met: list[object] = []
        self.numbers: dict[int, int] = {}
        self.attributes: set[str] = set()
        self.namespaces: list[tuple[object, set[str]]] = []  # each with the attributes already looked up in it
        self.generics: list[tuple[Any, set[type]]] = []
        self.extensions = _extensions()

    def cover(self, roots: tuple[object, ...]) -> None:
        self.note(roots, self.extensions.get(None))
        visited = 0
        while visited < len(self.met):
            while visited < len(self.met):
                self.visit(self.met[visited])
                visited += 1
            self.look_up_members()

    def number(self, value: object) -> int:
        if id(value) not in self.numbers:
            self.numbers[id(value)] = len(self.met)
            self.met.append(value)
        return self.numbers[id(value)]

    def note(self, *values: object) -> None:
        self.facts.append(_text(values, self.number))

    def note_binding(self, owner: object, name: object, value: object) -> None:
        """Note what a name stands for. If that changes, no hash is safe, as compiled callees may hold the old value."""
        place = (id(owner), name)
        text = _text(value, id)
        first_text, _ = _first_seen.setdefault(place, (text, (owner, value)))
        if first_text != text:
            _first_seen[place] = (None, owner)
            self.sound = False
        self.note(name, value)

    def visit(self, value: object) -> None:
        self.note(_name(value), self.extensions.get(id(value)))
        if isinstance(value, FunctionType | type | ModuleType) and _is_library(value):
            self.note(getattr(value, "__wrapped__", None))
        elif isinstance(value, numba.types.Type):
            held = value.value if isinstance(value, numba.types.Omitted) else value.key
            self.note(type(value), value.name, held)
            if isinstance(value, numba.types.Dispatcher | numba.types.ClassInstanceType):
                self.sound = False
        elif isinstance(value, FunctionType):
            self.visit_function(value)
        elif hasattr(value, "py_func"):
            self.visit_compiled(value)
        elif _package(type(value).__module__) == "numba" and callable(value):
            self.note(getattr(value, "__wrapped__", None))
            if type(value).__name__ != "_Intrinsic":  # a jitclass, stencil or ufunc cannot be traced
                self.sound = False
        elif isinstance(value, type | ModuleType):
            self.visit_namespace(value)
        else:
            self.note(type(value), getattr(value, "__wrapped__", None))
            if hasattr(value, "__dict__") and not hasattr(value, "__name__"):
                self.namespaces.append((value, set()))

    def visit_compiled(self, value: Any) -> None:
        """Visit a kernel, a generic operation or one of numba's own dispatchers."""
        self.note(*(getattr(value, name, None) for name in ("py_func", "targetoptions", "locals")))
        if not getattr(value, "_can_compile", True):  # a dispatcher that was given explicit signatures
            self.note(list(map(str, value.nopython_signatures)))
        if hasattr(value, "implementations"):
            self.generics.append((value, set()))

    def visit_function(self, function: FunctionType) -> None:
        code = _read(function.__code__)
        self.note(code.digest, function.__defaults__, function.__kwdefaults__)
        self.attributes |= code.attributes
        if code.imports:
            self.sound = False
        for name in code.globals:
            self.note_binding(function, name, function.__globals__.get(name, _MISSING))
        if function.__closure__:
            for name, value in inspect.getclosurevars(function).nonlocals.items():
                self.note_binding(function, name, value)

    def visit_namespace(self, value: type | ModuleType) -> None:
        self.namespaces.append((value, set()))
        if isinstance(value, type):
            self.note(value.__bases__, getattr(value, "_fields", None), getattr(value, "_field_defaults", None))
            if issubclass(value, numba.types.Type):  # its layout and its boxing cannot be traced
                self.sound = False
            if issubclass(value, Enum):
                self.note(list(value))
            is_stored_by_name = issubclass(value, tuple | Enum | BaseException)
            if is_stored_by_name and not _is_importable(value):  # stored code could not find it again
                self.sound = False

    def look_up_members(self) -> None:
        for index, (namespace, done) in enumerate(self.namespaces):
            # An object's members are read from its dictionary, so that its properties do not run.
            look_up = partial(getattr, namespace) if isinstance(namespace, type | ModuleType) else vars(namespace).get
            for name in sorted(self.attributes - done):
                member = look_up(name, _MISSING)
                if member is not _MISSING:
                    self.note(index)
                    self.note_binding(namespace, name, member)
            done |= self.attributes
        for name in sorted(self.attributes & self.extensions.keys()):
            self.note(name, self.extensions.pop(name))
        classes = [each for each in self.met if isinstance(each, type) and issubclass(each, tuple)]
        for generic, looked_up in self.generics:
            for each in classes:
                if each not in looked_up:
                    self.note_binding(generic, each, generic.implementations.get(each))
            looked_up.update(classes)


def _text(value: object, refer: Callable[[object], int]) -> str:
    """Write data out in full, and any other object as the number that `refer` gives it."""
    if isinstance(value, Enum):
        return f"{refer(type(value))}.{value.name}={_text(value.value, refer)}"
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype!r}{value.shape}{value.strides}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, tuple | list):
        kind = type(value).__name__ if type(value) in (tuple, list) else refer(type(value))
        return f"{kind}({','.join(_text(each, refer) for each in value)})"
    if isinstance(value, set | frozenset):
        return f"{{{','.join(sorted(_text(each, refer) for each in value))}}}"
    if isinstance(value, dict):
        return f"dict{_text(list(value.items()), refer)}"
    if isinstance(value, MethodType):
        return f"method{_text((value.__func__, value.__self__), refer)}"
    return f"#{refer(value)}"


class _Code(NamedTuple):
    digest: str
    globals: tuple[str, ...]
    attributes: frozenset[str]
    imports: bool  # whether it imports anything but the libraries, which the body of an overload may do


def _read(code: CodeType) -> _Code:
    """Read a function's code with that nested in it. Line numbers are left out, so a comment changes nothing."""
    inner = [_read(each) for each in code.co_consts if isinstance(each, CodeType)]
    constants = [None if isinstance(each, CodeType) else each for each in code.co_consts]
    arguments = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames, code.co_freevars
    body = code.co_code, code.co_exceptiontable, code.co_names, constants, [each.digest for each in inner]
    names = _names_by_use(code)
    global_names = set(names["LOAD_GLOBAL"])
    attributes = names["LOAD_ATTR"] | names["LOAD_METHOD"]
    attributes |= {each for each in constants if isinstance(each, str) and each.isidentifier()}  # for `getattr`
    imports = any(_package(name) not in _LIBRARIES for name in names["IMPORT_NAME"])
    for each in inner:
        global_names.update(each.globals)
        attributes.update(each.attributes)
        imports = imports or each.imports
    text = _text((arguments, body), lambda _: 0)
    return _Code(
        digest=hashlib.sha256(text.encode()).hexdigest(),
        globals=tuple(sorted(global_names)),
        attributes=frozenset(attributes),
        imports=imports,
    )


@cache
def _names_by_use(code: CodeType) -> defaultdict[str, set[str]]:
    names = defaultdict(set)
    for step in dis.get_instructions(code):
        if step.opcode in dis.hasname:
            names[step.opname].add(step.argval)
    return names


def _extensions() -> dict[int | str | None, list[object]]:
    """Collect what `numba.extending` was told, by the id of the function or the name of the attribute it is for.

    An addition to a library's function is filed under None and always counts, since an operator has no name in code.
    """
    found: dict[int | str | None, list[object]] = defaultdict(list)
    for target, definition, options in _registered_functions():
        if isinstance(target, FunctionType) and not _is_library(target):
            found[id(target)].append((definition, options))
        elif not _is_library(definition):
            found[None].append((_name(target), definition, options))
    for template in templates.builtin_registry.attributes:  # made by `overload_method` and `overload_attribute`
        definition = getattr(template, "_overload_func", None)
        if definition and not _is_library(definition):
            found[template._attr].append((definition, str(template.key)))
    return dict(found)


def _registered_functions() -> Iterator[tuple[object, object, object]]:
    for template in templates.builtin_registry.functions:
        definition = getattr(template, "_overload_func", None)
        if definition:
            yield template.key, definition, template._jit_options
        elif template.__name__.endswith("_CallableTemplate"):  # made by `type_callable`
            yield template.key, inspect.getclosurevars(template.generic).nonlocals["typing_func"], None
    for definition, target, kinds in imputils.builtin_registry.functions:
        if definition is not target:  # an intrinsic registers itself as both when it is compiled
            yield target, definition, kinds


def _name(value: object) -> str:
    module = getattr(value, "__module__", "")
    short_name = getattr(value, "__name__", "")
    return f"{module}:{getattr(value, '__qualname__', short_name)}"


def _is_importable(kind: type) -> bool:
    if kind.__module__ == "__main__":
        return False
    found: object = sys.modules.get(kind.__module__)
    for name in kind.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is kind


def _is_library(value: object) -> bool:
    if isinstance(value, FunctionType):  # its `__module__` may have been copied from a function that it wraps
        return _is_library_module(value.__globals__.get("__name__"))
    if isinstance(value, ModuleType):
        return _is_library_module(value.__name__)
    return _is_library_module(getattr(value, "__module__", None))


@cache
def _is_library_module(name: str | None) -> bool:
    if name is None or name == "__main__":
        return False
    if _package(name) in sys.stdlib_module_names:  # the name could also be a user's `code.py` or `queue.py`
        file = getattr(sys.modules.get(_package(name)), "__file__", None) or ""
        return not file.endswith(".py") or file.startswith(sysconfig.get_path("stdlib"))
    return _package(name) in _LIBRARIES or name.startswith(f"{__package__}.")


def _package(module_name: str) -> str:
    return module_name.partition(".")[0]
