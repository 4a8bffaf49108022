"""An agent in a form that any worker can make, even one that has never seen the user's files."""

import ast
import importlib
import os
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentsearch_gym.agent import Agent
from agentsearch_gym.errors import InputError
from agentsearch_gym.registry import SAVED_POLICY, AgentFactory, entry_point_of, load_factory, make_agent
from agentsearch_gym.study.fingerprints import fingerprint
from agentsearch_gym.study.jobs.attachments import Attachment

_importing = threading.Lock()  # a Dask worker runs tasks in threads
_imported: dict[str, int] = {}  # by top-level module: a hash of the source that it was imported from
_ready: dict[str, str] = {}  # by entry point: the digest of the code in use


@dataclass(frozen=True)
class PortableAgent:
    entry_point: str
    parameters: dict[str, Any]
    code: Attachment | None = None  # its module, if that is not installed
    from_script: AgentFactory | None = None  # a class in `__main__` cannot be imported, so it is pickled whole
    saved: Attachment | None = None  # the file of a saved policy

    @classmethod
    def named(cls, name: str, folder: Path) -> "PortableAgent":
        """Resolve a name, as yet without parameters. Its module may lie in `folder`, here, or beside the script."""
        entry_point = entry_point_of(name)
        module = entry_point.partition(":")[0]
        if module == "__main__":
            return cls(entry_point, {}, from_script=load_factory(name))
        return cls(entry_point, {}, _loose_code(module, [folder, Path.cwd(), Path(sys.path[0]).absolute()]))

    def given(self, parameters: dict[str, Any], folder: Path) -> "PortableAgent":
        """Add the parameters, and any saved policy that they name by a path from `folder`."""
        if self.entry_point != SAVED_POLICY or "path" not in parameters:
            return replace(self, parameters=parameters)
        file = folder / os.path.expanduser(str(parameters["path"]).replace("\\", "/"))  # noqa: PTH111 (it never raises)
        if not os.path.isfile(file):  # noqa: PTH113 (likewise)
            raise InputError(f"there is no file {file}")
        return replace(self, parameters=parameters, saved=Attachment.of(file.parent, [file]))

    def factory(self) -> AgentFactory:
        if self.code is not None and _ready.get(self.entry_point) != self.code.digest:
            _import_attached(self.entry_point, self.code)
        return self.from_script or load_factory(self.entry_point)

    def make(self) -> Agent:
        factory = self.factory()
        if self.saved is not None:
            (name,) = self.saved.files
            return make_agent(self.entry_point, **self.parameters | {"path": self.saved.folder() / name})
        return factory(**self.parameters) if self.from_script else make_agent(self.entry_point, **self.parameters)

    def identity(self) -> dict[str, Any]:
        """Return all that decides how it behaves, as JSON values."""
        files = self.code or self.saved
        code = fingerprint(self.factory()) if files is None else files.digest
        return {"entry_point": self.entry_point, "parameters": self.parameters, "code": code}


def _loose_code(module: str, folders: list[Path]) -> Attachment | None:
    """Gather a module that lies in one of the folders, with whatever it imports from beside it."""
    for folder in folders:
        waiting = _source_files(module, folder)
        found = set(waiting)
        while waiting:
            for imported in _imports_of(waiting.pop()):
                waiting += (new := [file for file in _source_files(imported, folder) if file not in found])
                found.update(new)
        if found:
            return Attachment.of(folder, found)
    return None


def _source_files(module: str, folder: Path) -> list[Path]:
    """Return the one file of a lone module, or all those of the package that a module is in."""
    top = module.partition(".")[0]
    if top == "agentsearch_gym" or top in sys.stdlib_module_names or not all(map(str.isidentifier, module.split("."))):
        return []
    if (folder / top / "__init__.py").is_file() or (top != module and _file_of(module, folder).is_file()):
        return list((folder / top).rglob("*.py"))
    return [_file_of(top, folder)] if _file_of(top, folder).is_file() else []


def _file_of(module: str, folder: Path) -> Path:
    return folder / f"{module.replace('.', '/')}.py"


def _imports_of(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # importing it will say so, if it is ever imported
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
            yield node.module or ""


def _import_attached(entry_point: str, code: Attachment) -> None:
    with _importing:
        folder = code.folder()
        _forget_other_versions(code, folder)
        importlib.invalidate_caches()
        sys.path.insert(0, str(folder))
        try:
            load_factory(entry_point)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"cannot load the agent {entry_point!r}: {type(error).__name__}: {error}") from error
        finally:
            sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # for imports within functions; last, where it can shadow nothing
        _ready[entry_point] = code.digest


def _forget_other_versions(code: Attachment, folder: Path) -> None:
    """A cluster's workers outlive a study, so they may hold an earlier module of the same name."""
    versions: dict[str, int] = {}
    for name, source in code.files.items():
        top = name.partition("/")[0].removesuffix(".py")
        versions[top] = hash((versions.get(top), name, source))

    def is_stale(top: str) -> bool:
        if top in _imported:
            return _imported[top] != versions[top]
        return not Path(getattr(sys.modules[top], "__file__", None) or folder).is_relative_to(folder)

    if any(is_stale(top) for top in versions if top in sys.modules):
        _ready.clear()
        for name in [name for name in sys.modules if name.partition(".")[0] in versions]:
            del sys.modules[name]
    _imported.update(versions)
