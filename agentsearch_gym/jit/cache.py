"""Folders for compiled code, named so that stale code never runs.

Numba watches only the file that defines a function, so it would go on running a cached caller after a callee
or a constant in another file had changed. Here a module's folder is named by a hash of its own source and of
all the source that it imports, directly or not. An edit or an upgrade leads to another folder. Within it, each
kernel has a subfolder named by the global values that numba freezes into it, which may come from anywhere.
"""

import codecs
import hashlib
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np

from agentsearch_gym.folders import cache_folder

VERSIONS_KEPT = 12
"""Folders kept for each module. The least recently used go first."""

_FROM_IMPORT = re.compile(rb"^from +([\w.]+) +import", re.MULTILINE)
_IMPORT = re.compile(rb"^import +([\w.]+)", re.MULTILINE)


def source_digest(module_name: str) -> str | None:
    """Hash the source that a module's kernels can depend on. A module without a file, as in a notebook, has none."""
    module = sys.modules.get(module_name)
    if module is None or not _has_source(module):
        return None
    found, waiting = {module_name: module}, [module]
    while waiting:
        importer = waiting.pop()
        for imported in _imports(importer):
            if imported.__name__ not in found and _may_hold_kernels(imported, importer):
                found[imported.__name__] = imported
                waiting.append(imported)
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for name in sorted(found):
        digest.update(_source(found[name]))
    return digest.hexdigest()[:20]


def frozen_digest(function: Any) -> str:
    """Hash the code of a function and of the compiled functions that it calls, and the global values they read."""
    digest, seen, waiting = hashlib.sha256(), {function}, [function]
    while waiting:
        caller = waiting.pop()
        for value in _frozen_into(caller.__code__, caller.__globals__):
            callee = getattr(value, "py_func", None)
            if callee is not None and callee not in seen:
                seen.add(callee)
                waiting.append(callee)
            digest.update(_as_bytes(value))
    return digest.hexdigest()[:12]


def _frozen_into(code: CodeType, names: dict[str, Any]) -> Iterator[Any]:
    yield code.co_code
    for constant in code.co_consts:
        yield from _frozen_into(constant, names) if isinstance(constant, CodeType) else [constant]
    for value in (names[name] for name in code.co_names if name in names):
        yield value
        if isinstance(value, ModuleType | type) and not value.__name__.startswith("numpy"):
            yield from (vars(value)[name] for name in code.co_names if name in vars(value))


def _as_bytes(value: Any) -> bytes:
    if isinstance(value, tuple):
        return b"(" + b",".join(map(_as_bytes, value)) + b")"
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype}{value.shape}".encode() + value.tobytes()
    return repr(value).encode() if isinstance(value, int | float | complex | str | bytes | Enum | None) else b"?"


def open_folder(owner: str, digest: str) -> Path | None:
    """Return the folder for this version of `owner`'s code, or None where nothing can be written."""
    folder = cache_folder() / "compiled" / owner / digest
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        folder.touch()
        versions = sorted(folder.parent.iterdir(), key=lambda version: version.stat().st_mtime)
    except OSError:
        return None
    for old in versions[:-VERSIONS_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    return folder


def save_safely(save: Callable[..., None], folder: Path, *compiled: object) -> None:
    """Let numba store compiled code, one process at a time. On a full disk, do without.

    Two processes that stored different signatures at once would pick the same file name, and a later one would
    load the wrong code from it.
    """
    from filelock import FileLock

    with suppress(OSError), FileLock(folder / "lock", timeout=60):
        save(*compiled)


def _has_source(module: ModuleType) -> bool:
    file = vars(module).get("__file__") or ""
    return file.endswith(".py") and Path(file).is_file()


def _source(module: ModuleType) -> bytes:
    """Read a module's file once for each import of it, so that a later edit is not taken for the running code."""
    spec, source = vars(module).get("__source_read__", (False, b""))
    if spec is not module.__spec__ or module.__name__ == "__main__":
        source = Path(str(module.__file__)).read_bytes()
        vars(module)["__source_read__"] = (module.__spec__, source)
    return bytes(source)


def _imports(module: ModuleType) -> Iterator[ModuleType]:
    source = _source(module).removeprefix(codecs.BOM_UTF8)
    for written in _FROM_IMPORT.findall(source) + _IMPORT.findall(source):
        name = written.decode()
        if module.__package__:
            name = resolve_name(name, module.__package__)
        if name in sys.modules:
            yield sys.modules[name]
    # `from package import module` names only the package. A package is left out here, because its
    # attributes grow with whichever submodules happen to have been loaded.
    if "__path__" not in vars(module):
        yield from (value for value in list(vars(module).values()) if isinstance(value, ModuleType))


def _may_hold_kernels(module: ModuleType, importer: ModuleType) -> bool:
    """Leave out the standard library, and installed libraries that make no use of this package."""
    package = module.__name__.partition(".")[0]
    if package in sys.stdlib_module_names or not _has_source(module):
        return False
    if package in ("agentsearch_gym", importer.__name__.partition(".")[0]):
        return True
    installed = {"site-packages", "dist-packages"} & set(Path(str(module.__file__)).parts)
    return not installed or b"agentsearch_gym" in _source(module)
