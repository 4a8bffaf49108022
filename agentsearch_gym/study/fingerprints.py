"""Hashing an agent's code, so that an edited agent is never resumed from its old results."""

import dis
import hashlib
import inspect
import os
import sys
from collections.abc import Iterator
from functools import cache, partial
from importlib import resources
from pathlib import Path
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np

_PLAIN_DATA = (str, int, float, tuple, list, dict, os.PathLike, np.ndarray, np.generic, SimpleNamespace)


def fingerprint(factory: Any) -> str | None:
    """Hash the file that defines an installed agent, or the code of one in a script or notebook.

    Our own agents need none: `package_fingerprint` covers them.
    """
    module = getattr(factory, "__module__", "")
    if module == "__main__":
        return hashlib.sha256("\n".join(_parts(factory, set())).encode()).hexdigest()
    file = getattr(sys.modules.get(module), "__file__", None)
    if module.partition(".")[0] == "agentsearch_gym" or not file or not Path(file).is_file():
        return None
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


@cache
def package_fingerprint() -> str:
    """Hash the parts of this package that decide a run, since an editable install changes within one version."""
    digest = hashlib.sha256()
    for part in ("agents", "envs", "grid", "trials"):
        for file in sorted(Path(str(resources.files(f"agentsearch_gym.{part}"))).rglob("*.py")):
            digest.update(file.read_text(encoding="utf-8").encode())
    return digest.hexdigest()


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
    if isinstance(value, os.PathLike | np.generic):
        return [str(value)]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if getattr(value, "__module__", None) != "__main__":
        # Of a library's object, such as a namespace of settings, the plain data counts and the machinery does not.
        held = {} if hasattr(value, "__name__") else getattr(value, "__dict__", {})
        data = {name: each for name, each in held.items() if name[:1] != "_" and isinstance(each, _PLAIN_DATA)}
        return [getattr(value, "__name__", type(value).__name__), data]
    if isinstance(value, type):
        members = [member for name, member in vars(value).items() if name[:2] != "__" or callable(member)]
        return [*value.__bases__, *members]
    function = inspect.unwrap(value)  # a kernel, or a static method
    if isinstance(function, FunctionType):
        return [function.__code__, function.__defaults__, function.__kwdefaults__]
    return [type(value), getattr(value, "__dict__", None)]
