"""The user's own modules: finding those that an agent needs, and importing them as they are on disk now."""

import ast
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from types import ModuleType

_NEVER_THE_USERS = {"__main__", "__mp_main__", "agentsearch_gym", "gymnasium", "sb3_contrib", "stable_baselines3"}
_copies = count(1)


class PrivateModules:
    """One agent's own copies of the user's modules.

    A notebook or a cluster's worker may hold those modules from before an edit, and what they read at import cannot
    be seen afterwards. Reloading them would wipe the notebook's state, so they are set aside while the agent works.
    """

    def __init__(self, is_users: Callable[[str], bool]) -> None:
        self._is_users = is_users
        self._shared: list[str] = []  # These are the user's modules that the process itself has imported.
        self._known = 0  # Listing those is slow, so it is done again only when the number of modules changes.
        self._own: dict[str, ModuleType] = {}

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Within the block, `sys.modules` has the agent's copies in place of the process's own."""
        if len(sys.modules) != self._known:
            self._shared = self._names()
            self._known = len(sys.modules)
        shared = _take(self._shared)
        sys.modules.update(self._own)
        before = len(sys.modules)
        try:
            yield
        finally:
            if len(sys.modules) != before:
                self.adopt_imported()
            _take(self._own)
            sys.modules.update(shared)

    def adopt_imported(self) -> None:
        """Take the user's modules that the agent has imported as its own copies."""
        for name in self._names():
            if name not in self._own:
                self._own[name] = sys.modules[name]
                _number_named_tuples(self._own[name], name)

    def _names(self) -> list[str]:
        """List the modules of the user's packages."""
        modules = dict(sys.modules)
        by_package = defaultdict(list)
        for name in modules:
            by_package[_top(name)].append(name)
        found = []
        for package, names in by_package.items():
            own_file = _file_of(modules.get(package))
            if package in _NEVER_THE_USERS or (own_file and not self._is_users(own_file)):
                continue
            files = [file for name in names if (file := _file_of(modules[name]))]
            has_compiled_parts = not all(file.endswith(".py") for file in files)  # those can be imported only once
            if any(map(self._is_users, files)) and not has_compiled_parts:
                found += names
        return found


def _file_of(module: ModuleType | None) -> str | None:
    spec = getattr(module, "__spec__", None)
    return spec.origin if spec and getattr(spec, "has_location", False) else None


def _number_named_tuples(module: ModuleType, name: str) -> None:
    """Give this copy's named tuples names that no other copy of the module has.

    Numba's quick dispatch knows a named tuple by its name and fields alone, and offers no way to tell namesakes apart.
    It would take one copy's for another's, and find the right code only by a slow search, on every call.
    """
    for value in list(getattr(module, "__dict__", {}).values()):
        if isinstance(value, type) and issubclass(value, tuple) and value.__module__ == name:
            value.__name__ += f"_{next(_copies)}"


def _take(names: Iterable[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in names if name in sys.modules}


def _top(module: str) -> str:
    return module.partition(".")[0]


def loose_files(modules: Iterable[str], folder: Path) -> set[Path]:
    """Gather those of the modules that lie in a folder, with whatever they import from beside them."""
    found: set[Path] = set()
    waiting = list(modules)
    while waiting:
        for file in set(_source_files(waiting.pop(), folder)) - found:
            found.add(file)
            waiting += _imports_of(file)
    return found


def _source_files(module: str, folder: Path) -> list[Path]:
    """Return the one file of a lone module, or all those of the package that a module is in."""
    top = _top(module)
    is_a_name = all(part.isidentifier() for part in module.split("."))
    if top in _NEVER_THE_USERS or top in sys.stdlib_module_names or not is_a_name:
        return []
    is_package = (folder / top / "__init__.py").is_file()
    is_in_namespace_package = top != module and (folder / f"{module.replace('.', '/')}.py").is_file()
    if is_package or is_in_namespace_package:
        return list((folder / top).rglob("*.py"))
    lone = folder / f"{top}.py"
    return [lone] if lone.is_file() else []


def _imports_of(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # The error is reported if the agent ever imports this file.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
            yield node.module or ""
