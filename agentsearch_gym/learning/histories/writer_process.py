"""A script that writes a dataset's files in the folder that it is given, and reads them back.

It runs in a process of its own, because after a failed write h5py may go on without raising, or crash. It imports
nothing from the package, so that it starts quickly.

Its input is a series of pickles: arguments for `MinariStorage.new`, the metadata, each episode's fields, and None.
If it fails, it prints the reason in one line.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

_ARRAYS = ("observations", "actions", "rewards", "terminations", "truncations", "infos")


def write(data: Path) -> list[bytes]:
    """Write what the input holds, and return each episode's digest."""
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    digests = []

    def episodes() -> Iterator[Any]:
        while (fields := pickle.load(sys.stdin.buffer)) is not None:
            digests.append(digest_of(fields))
            yield EpisodeBuffer(**fields)

    arguments = pickle.load(sys.stdin.buffer)
    metadata = pickle.load(sys.stdin.buffer)
    storage = MinariStorage.new(data, data_format="hdf5", jpeg_encoding=False, **arguments)
    storage.update_metadata(metadata)
    storage.update_episodes(episodes())
    for path in data.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())  # a network's file system may report a full disk only now
    return digests


def read(data: Path) -> list[bytes]:
    """Return the digest of each episode that is stored."""
    from minari.dataset.minari_storage import MinariStorage

    storage = MinariStorage.read(data)
    numbers = range(storage.total_episodes)
    episodes = zip(storage.get_episodes(numbers), storage.get_episode_metadata(numbers), strict=True)
    return [digest_of(arrays | metadata) for arrays, metadata in episodes]


def digest_of(episode: Mapping[str, Any]) -> bytes:
    digest = hashlib.sha256(repr((episode.get("seed"), episode["options"])).encode())
    for name in _ARRAYS:
        parts = episode[name] if isinstance(episode[name], dict) else {name: episode[name]}
        for key in sorted(parts):
            digest.update(np.ascontiguousarray(parts[key]).data)
    return digest.digest()


def fail(error: BaseException | None) -> NoReturn:
    """Print the reason and end at once, since closing a damaged file can crash h5py."""
    reason = " ".join(f"{type(error).__name__}: {error}".split())
    number = re.search(r"(?:\[Errno|errno =) (\d+)", reason)  # HDF5 puts it deep within a long message
    if number:
        reason = os.strerror(int(number[1]))
    sys.stdout.buffer.write(reason.encode(errors="replace"))
    sys.stdout.flush()
    os._exit(1)


def main(data: Path) -> None:
    sys.unraisablehook = lambda swallowed: fail(swallowed.exc_value)
    try:
        if write(data) != read(data):
            raise OSError("what was read back is not what was written")
    except Exception as error:
        fail(error)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
