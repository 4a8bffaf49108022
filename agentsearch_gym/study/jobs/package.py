"""Telling one state of this package's source from another, since an editable install changes within a version."""

import hashlib
import os
import time
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from agentsearch_gym.version import IMPORTED_AT

_PACKAGES = ("agentsearch_gym", "agentsearch_gym.agents", "agentsearch_gym.scenarios")  # A checkout has three folders.
_SOURCE_AND_WEIGHTS = (".py", ".npy", ".npz", ".zip", "learned.toml", "hand.toml")


@cache
def package_folders() -> dict[str, Path]:
    specs = {name: find_spec(name) for name in _PACKAGES}
    return {name: Path(spec.origin).parent for name, spec in specs.items() if spec and spec.origin}


def package_digest() -> str:
    """Hash the source as it is on disk now."""
    digest = hashlib.sha256()
    for name, file in sorted(_files().items()):
        content = file.read_bytes().replace(b"\r\n", b"\n")  # A checkout on Windows may have other line ends.
        digest.update(name.encode() + hashlib.sha256(content).digest())
    return digest.hexdigest()


@cache
def running_digest() -> str | None:
    """Hash the source that this process runs. That is unknown if it was edited between the import and now."""
    now = time.time()
    was_edited = any(IMPORTED_AT < file.stat().st_mtime <= now for file in _files().values())
    return None if was_edited else package_digest()


def _files() -> dict[str, Path]:
    found = {}
    for name, folder in package_folders().items():
        for parent, inner, files in os.walk(folder):
            inner[:] = [each for each in inner if each != "__pycache__" and not each.startswith(".")]
            place = "/".join([*name.split("."), *Path(parent).relative_to(folder).parts])
            for file in files:
                if file.endswith(_SOURCE_AND_WEIGHTS) and not file.startswith("."):  # An editor's files are hidden.
                    found[f"{place}/{file}"] = Path(parent, file)
    return found
