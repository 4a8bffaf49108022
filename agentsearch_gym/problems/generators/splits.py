"""Fixed splits by map: one to train on, one to choose settings on, and one to report on."""

import hashlib
import re

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(len(SPLITS))

_BY_TENTHS = (TEST, TEST, VALIDATION, *[TRAIN] * 7)


def split_of(file_name: str) -> str:
    """Return the split of a data set's map or problem file.

    The map's name alone decides, so a map has one split in every edition, and in every set that has it at some size.
    """
    name = re.sub(r"(-(random|even)-\d+\.scen|(\.map)?(\.scen)?)$", "", file_name, count=1).lower()
    digest = int.from_bytes(hashlib.sha256(name.encode()).digest())
    return SPLITS[_BY_TENTHS[digest % len(_BY_TENTHS)]]
