"""Compiled code on disk, in files named so that stale code never runs.

Numba's own cache watches only the file that defines a function, so it would go on running a caller after a callee
or a constant in another file had changed. Here each signature of a kernel has a file named by a hash of all that
went into it. There is no index, so no lock is needed. A file is put in place whole, and is used only if its
checksum is right.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from pathlib import Path

import llvmlite
import numba
import numpy as np
from numba.core.base import BaseContext
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from agentsearch_gym.core.files import cache_folder, write_whole
from agentsearch_gym.jit.dependencies import dependency_digest

ArgumentTypes = tuple[numba.types.Type, ...]

FILES_KEPT = 48
"""Files kept for each kernel, over all its signatures and versions. The least recently used go first."""

# With these lengths, a path is at most 103 characters longer than the cache folder's. Windows allows 259 in all.
_NAME_LENGTH = 56
_KEY_LENGTH = 32
_CHECKSUM_LENGTH = hashlib.sha256().digest_size

_OWN_FILES = [file for file in resources.files(__package__).iterdir() if file.name.endswith(".py")]
_OWN_SOURCE = sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in _OWN_FILES)


class CodeCache:
    """The stored code of one kernel. A numba dispatcher calls these methods while it holds the compiler lock."""

    def __init__(self, kernel: Callable[..., object]) -> None:
        name = re.sub(r"\W+", "-", f"{kernel.__module__}.{kernel.__qualname__}", flags=re.ASCII)
        self.cache_path = cache_folder() / "compiled" / name.removeprefix("agentsearch_gym-")[:_NAME_LENGTH]
        self._kernel = kernel
        self._missed: dict[ArgumentTypes, Path] = {}

    def load_overload(self, signature: ArgumentTypes, context: BaseContext) -> CompileResult | None:
        """Return the stored code for these argument types, or None if it has to be compiled."""
        context.refresh()
        versions = sys.version, np.__version__, llvmlite.__version__, numba.__version__, _OWN_SOURCE
        settings = numba.config.BOUNDSCHECK, repr(numba.config.OPT), numba.config.DEBUGINFO_DEFAULT
        key = dependency_digest(self._kernel, signature, context.codegen().magic_tuple(), versions, settings)
        if key is None:
            return None
        file = self.cache_path / f"{key[:_KEY_LENGTH]}.nbc"
        with suppress(Exception):  # whatever is wrong with the file, compiling again mends it
            compiled = _load(file, signature, context)
            if compiled is not None:
                return compiled
        self._missed[signature] = file
        return None

    def save_overload(self, signature: ArgumentTypes, compiled: CompileResult) -> None:
        """Store code that has just been compiled. If the disk is full or read-only, nothing is stored."""
        file = self._missed.pop(signature, None)
        # Lifted code and dynamic globals hold addresses that are valid only in this process.
        if file is None or compiled.lifted or compiled.library.has_dynamic_globals:
            return
        body = dumps((signature, compiled._reduce()))
        if b".numba.unresolved$" in body:  # a recursive call, which numba would load as a jump to nowhere
            return
        with suppress(OSError):
            write_whole(file, _checksum(file, body) + body)
            oldest_first = sorted(self.cache_path.iterdir(), key=lambda each: each.stat().st_mtime)
            for old in oldest_first[:-FILES_KEPT]:
                old.unlink()

    def flush(self) -> None:
        """Do nothing, since no file can be out of date."""


def _load(file: Path, signature: ArgumentTypes, context: BaseContext) -> CompileResult | None:
    """Return the code in a file, or None if the file is damaged or is for other argument types."""
    stored = file.read_bytes()
    checksum, body = stored[:_CHECKSUM_LENGTH], stored[_CHECKSUM_LENGTH:]
    if checksum != _checksum(file, body):
        return None
    stored_signature, parts = pickle.loads(body)
    if stored_signature != signature:
        return None
    with suppress(OSError):
        file.touch()  # marks it as recently used
    return CompileResult._rebuild(context, *parts)


def _checksum(file: Path, body: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + body).digest()
