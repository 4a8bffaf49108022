"""Fetching MovingAI data sets into the user's cache."""

import io
import logging
import os
import zipfile
import zlib
from collections.abc import Callable
from typing import TypeVar

from agentsearch_gym.core.files import write_whole
from agentsearch_gym.errors import InputError, unknown_name
from agentsearch_gym.problems.datasets import catalog

log = logging.getLogger(__name__)

USUAL_ADDRESS = "https://movingai.com/benchmarks"
LARGEST_DOWNLOAD = 256 * 2**20
CREDIT = (
    "Maps and problems by Nathan Sturtevant: Benchmarks for Grid-Based Pathfinding, 2012, "
    "doi:10.1109/TCIAIG.2012.2197681. Please cite it. The game maps are licensed for research."
)
MAPF_CREDIT = (
    "For mapf, cite Stern and others too: Multi-Agent Pathfinding: Definitions, Variants, and Benchmarks, 2019."
)

T = TypeVar("T")


def credit_for(name: str) -> str:
    return f"{CREDIT} {MAPF_CREDIT}" if name == "mapf" else CREDIT


def fetch_data_set(name: str) -> bool:
    """Download whatever is missing of a set, from `AGENTSEARCH_DATA_URL` if that is set. Tell whether anything was."""
    if name not in catalog.DATA_SETS:
        raise unknown_name("data set", name, catalog.DATA_SETS)
    missing = catalog.missing_archives(name)
    if not missing:
        return False
    site = os.environ.get("AGENTSEARCH_DATA_URL") or USUAL_ADDRESS
    address = f"{site.rstrip('/')}/{name}"
    downloads = catalog.data_folders()[-1]
    log.info("Fetching %s (%s) from %s into %s.", name, catalog.DATA_SETS[name], address, downloads)
    log.info(credit_for(name))
    for archive, kind in missing.items():
        url = f"{address}/{archive}.zip"
        try:
            content = _download(url)
            _check_archive(content, kind)
            write_whole(downloads / f"{archive}.zip", content)
        except (OSError, ValueError) as error:  # the errors of `requests` are among these
            raise InputError(
                f"cannot fetch {url}: {error}. Try again, or get {catalog.zips_of(name)} "
                f"some other way and put them in {catalog.data_folders()[0]}"
            ) from error
    return True


def fetching_if_missing(load: Callable[[], T]) -> T:
    """Call `load`. If it lacks a data set, fetch that and call it again."""
    try:
        return load()
    except catalog.MissingDataSetError as missing:
        fetch_data_set(missing.args[0])
    return load()


def _download(url: str) -> bytes:
    import requests

    content = bytearray()
    try:
        with requests.get(url, stream=True, timeout=30) as response:  # seconds without an answer
            if not response.ok:
                raise InputError(f"the server answered {response.status_code} {response.reason}")
            for piece in response.iter_content(2**16):
                content += piece
                announced = int(response.headers.get("Content-Length", 0))
                if max(len(content), announced) > LARGEST_DOWNLOAD:
                    raise InputError(f"it is larger than the limit of {LARGEST_DOWNLOAD >> 20} MiB")
    except requests.exceptions.ChunkedEncodingError as error:
        raise InputError("the download was cut off") from error
    except requests.exceptions.SSLError as error:
        raise InputError("the secure connection failed") from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise InputError("the server cannot be reached") from error
    return bytes(content)


def _check_archive(content: bytes, kind: str) -> None:
    """The site publishes no checksums, so the zip's own are checked."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            catalog.check_unpacked_size(archive, "it")
            if not any(name.endswith(f".{kind}") for name in archive.namelist()):
                raise InputError(f"the archive holds no .{kind} file")
            if archive.testzip():
                raise zipfile.BadZipFile
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise InputError("what came is not a whole zip archive") from None
