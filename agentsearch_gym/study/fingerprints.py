"""Hashing an outside agent's code, so that an edited agent is never resumed from its old results."""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np


def fingerprint(factory: Any) -> str | None:
    """Hash the file that defines an installed agent, or the code of one in a script or notebook.

    Our own agents need none: the package's version stands for them.
    """
    module = getattr(factory, "__module__", "")
    if module == "__main__":
        return hashlib.sha256("\n".join(_parts(factory, set())).encode()).hexdigest()
    file = getattr(sys.modules.get(module), "__file__", None)
    if module.partition(".")[0] == "agentsearch_gym" or not file or not Path(file).is_file():
        return None
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


def _parts(value: Any, seen: set[int]) -> Iterator[str]:
    """Describe a value and all that it uses of the script, but not the rest, so that the analysis may be edited."""
    if isinstance(value, str | bytes | int | float | None):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield hashlib.sha256(value.tobytes()).hexdigest()
    elif isinstance(value, set | frozenset):
        yield from sorted(part for item in value for part in _parts(item, seen))
    elif id(value) not in seen:
        if not isinstance(value, tuple):  # which cannot hold itself, and may be shared by chance
            seen.add(id(value))
        for used in _used_by(value):
            yield from _parts(used, seen)


def _used_by(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, CodeType):
        script = vars(sys.modules["__main__"])
        named = [script.get(step.argval) for step in dis.get_instructions(value) if step.opname == "LOAD_GLOBAL"]
        return [value.co_code, *value.co_names, *value.co_consts, *named]
    if isinstance(value, property):
        return [value.fget]
    if getattr(value, "__module__", None) != "__main__":
        return [getattr(value, "__name__", type(value).__name__)]
    if isinstance(value, type):
        members = [member for name, member in vars(value).items() if name[:2] != "__" or callable(member)]
        return [*value.__bases__, *members]
    function = inspect.unwrap(value)  # a kernel, or a static method
    if isinstance(function, FunctionType):
        return [function.__code__, function.__defaults__, function.__kwdefaults__]
    return [type(value), getattr(value, "__dict__", None)]
