"""Noting which of the user's files an agent reads, through Python's audit events."""

import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from agentsearch_gym.core.files import cache_folder
from agentsearch_gym.study.jobs.package import package_folders

ABSENT = "absent"
OUTPUT = "output"
"""In place of a hash: the agent wrote the file before it read it, if it did, so the file decides nothing."""
REWRITTEN = "rewritten"
"""In place of a hash: the agent read the file and then wrote it, so a later run may find it different."""

_HOME = "{home}/"
_INSTALLED = re.compile(r".*[/\\](?:site|dist)-packages[/\\]([^/\\.]*)")
_CACHE_OR_METADATA = re.compile(r"__pycache__|\.(egg|dist)-info[/\\]")
_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
_watching: list["Watch"] = []
_listen = cache(sys.addaudithook)  # A hook cannot be removed, so it is added once for the life of the process.


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return ABSENT


def name_of(path: Path, home: Path) -> str:
    """Name a file so that a project may be moved. A relative path stays so, since it depends on the current folder."""
    return _HOME + path.relative_to(home).as_posix() if path.is_relative_to(home) else path.as_posix()


def file_named(name: str, home: Path) -> Path:
    return home / name.removeprefix(_HOME) if name.startswith(_HOME) else Path(name).absolute()


class Watch:
    """The files that one agent has read in this process.

    Args:
        home: The folder of its code.
        package: Its top-level module, which is the user's even if it is installed.
        named: Files that its parameters name, for which writing is noted too.
        ignored: Files that are known by their content already.

    Attributes:
        files: The hash of each file that it has read, by `name_of`.
    """

    def __init__(self, home: Path, package: str, named: frozenset[str], ignored: Iterable[Path]) -> None:
        self.files: dict[str, str] = {}
        self._home = home
        self._package = package
        self._named = named
        self._stamps: dict[str, object] = {}
        self._passed_over = {name_of(path, home) for path in ignored}  # The files that it writes are added.
        foreign = [*_SYSTEM, sysconfig.get_path("stdlib"), *package_folders().values()]
        if not home.is_relative_to(cache_folder()):  # A worker's copy of the user's files lies in the cache.
            foreign.append(cache_folder())
        zipped_library = str(Path(sysconfig.get_path("stdlib")).with_name("python3"))
        self._foreign = (zipped_library, *(f"{folder}{os.sep}" for folder in foreign))

    @contextmanager
    def on(self) -> Iterator[None]:
        """Record the files that are opened within the block."""
        _listen(_hear)
        _watching.append(self)
        try:
            yield
        finally:
            _watching.pop()

    def is_users(self, file: str) -> bool:
        """Tell whether an absolute path is none of the system's, Python's, a library's or this package's."""
        if _CACHE_OR_METADATA.search(file):
            return False
        if installed := _INSTALLED.match(file):
            return installed[1] == self._package and self._package != "agentsearch_gym"
        return not file.startswith(self._foreign)

    def note(self, file: str, writing: bool) -> None:
        """Record that the agent is about to open a file."""
        if file.endswith(".pyc") and not writing:
            file = self._source_in_place_of(file)
        absolute = os.path.abspath(file)  # noqa: PTH100 (unlike resolve, it follows no links)
        if not self.is_users(absolute):
            return
        path = Path(absolute if file.endswith(".py") else file)  # Numba reads a module again, by a relative path.
        name = name_of(path, self._home)
        if name in self._passed_over:
            return
        if writing:
            self._passed_over.add(name)
            if name in self.files or name in self._named:
                self.files[name] = REWRITTEN if name in self.files else OUTPUT
            return
        stamp = _stamp(path)
        if stamp and stamp != self._stamps.get(name):
            self._stamps[name] = stamp  # Set this first, since hashing the file opens it and comes back here.
            self.files[name] = file_digest(path)

    def _source_in_place_of(self, bytecode: str) -> str:
        """Return the source file for which Python is about to read cached bytecode, since the user edits the source.

        Raises:
            OSError: If the cache of a user's module may be outdated. That stops the file from being opened, and
                Python then compiles the source, as it does whenever it cannot read a cache.
        """
        try:
            source = os.path.abspath(source_from_cache(bytecode))  # noqa: PTH100
        except ValueError:  # The file is no module's cache.
            return bytecode
        if self.is_users(source) and _is_outdated(Path(bytecode), Path(source)):
            raise OSError(f"{bytecode} is older than {source}, so a study does not read it")
        return source


def _is_outdated(bytecode: Path, source: Path) -> bool:
    """Python's own test of its cache misses an edit that keeps a file's length and falls within the same second."""
    try:
        edited = source.stat()
        return max(edited.st_mtime_ns, edited.st_ctime_ns) >= bytecode.stat().st_mtime_ns
    except OSError:  # Either file may be missing.
        return False


def _stamp(path: Path) -> object:
    """Return what changes when a file does, or None for a folder or a pipe."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return ABSENT
    return (status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns) if path.is_file() else None


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watching or event not in ("open", "import", "ctypes.dlopen"):
        return
    file = arguments[1] if event == "import" else arguments[0]  # An import names a file only for a compiled module.
    if isinstance(file, str | bytes | os.PathLike):
        writing = event == "open" and bool(arguments[2] & _WRITING)
        for watch in _watching[-1:]:  # A slice is safe even if another thread has just ended the last watch.
            watch.note(os.fsdecode(file), writing)
