"""Reading text from a file, a gzipped file or a member of a zip archive."""

import gzip
import io
import math
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeAlias

from agentsearch_gym.errors import InputError

File: TypeAlias = Path | zipfile.Path


@contextmanager
def _reading(file: File) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into an `InputError`."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{file}: this is not UTF-8 text; save it as UTF-8") from None
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{file}: cannot be unpacked: {error}") from None
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror or error}") from None


@contextmanager
def open_text(file: File, errors: str = "strict") -> Iterator[IO[str]]:
    """Open UTF-8 text, with or without a byte-order mark."""
    if file.name.lower().endswith(".zip"):
        raise InputError(f"{file}: put a zipped set in the AGENTSEARCH_DATA folder, and give its name, such as dao")
    with _reading(file), file.open("r", encoding="utf-8-sig", errors=errors) as stream:
        yield stream


@contextmanager
def open_bytes(file: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """Open a file, unpacked if its name ends in .gz."""
    is_gzipped = file.suffix.lower() == ".gz"
    with _reading(file), gzip.open(file) if is_gzipped else file.open("rb") as stream:
        yield stream


def pieces_of(file: Path, limit: int, complaint: str) -> Iterator[bytes]:
    """Yield a file's bytes, unpacked, and stop with `complaint` as soon as they prove to be more than `limit`."""
    with open_bytes(file) as stream:
        size_on_disk = file.stat().st_size
        while piece := stream.read(2**20):
            if max(size_on_disk, stream.tell()) > limit:
                raise InputError(f"{file}: {complaint}")
            yield piece


def read_text(file: File, limit: int, complaint: str) -> str:
    """Read a whole file, or refuse it with `complaint` if it has more than `limit` characters."""
    with open_text(file) as stream:
        return read_at_most(stream, limit, f"{file}: {complaint}")


def read_at_most(stream: IO[str], limit: int, complaint: str) -> str:
    """Read the rest of a stream, and stop with `complaint` as soon as it proves longer than `limit` characters."""
    pieces = []
    length = 0
    while piece := stream.read(2**20):
        length += len(piece)
        if length > limit:
            raise InputError(complaint)
        pieces.append(piece)
    return "".join(pieces)


def beginning(file: File) -> str:
    """Return enough of any file to tell its kind by. What is not text in it becomes U+FFFD."""
    with open_text(file, errors="replace") as stream:
        return stream.read(2**16)


def first_line(file: File) -> str:
    """Return the beginning of the first line that is not blank."""
    return beginning(file).lstrip().partition("\n")[0]


def is_file(name: str | Path) -> bool:
    return os.path.isfile(name)  # noqa: PTH113 (unlike Path.is_file, it takes any text without raising)


def excerpt(text: str) -> str:
    """Quote the beginning of the user's text for a one-line message."""
    text = text.strip()
    return repr(text if len(text) <= 40 else text[:40] + "…")


def with_line_numbers(text: str, matches: Iterable[re.Match[str]]) -> Iterator[tuple[int, str]]:
    """Yield each match's line number and text. Unlike splitting, this spends no memory on empty lines."""
    number = 1
    counted_to = 0
    for match in matches:
        number += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        yield number, match[0]


def as_number(value: object) -> float:
    """Return a number, or NaN for anything else. It may be text, which graph-tool writes in hexadecimal."""
    try:
        return float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        if isinstance(value, str) and "0x" in value:
            with suppress(ValueError, OverflowError):
                return float.fromhex(value)
        return math.nan
