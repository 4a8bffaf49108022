"""The maps of ROS: a .yaml that names a picture, and says which of its shades are free.

The rules are those of navigation2's map server. A cell that it would call unknown, or partly occupied, is blocked.
Its map saver writes unknown space as the grey 205, which is free under the `free_thresh` of 0.25 that the saver writes
by default. Messages therefore suggest 0.196, under which that grey stays unknown.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError
from agentsearch_gym.problems.formats.kinds import ROBOT_SUFFIXES, unknown_kind
from agentsearch_gym.problems.formats.text_files import as_number, excerpt, is_file, read_text

LARGEST_FILE = 2**16  # characters; a real one has some 150
_SUGGESTED = {"negate": 0, "free_thresh": 0.196, "occupied_thresh": 0.65}
_TRUTH = dict.fromkeys(("1", "true", "yes", "y", "on"), True) | dict.fromkeys(("0", "false", "no", "n", "off"), False)


class Occupancy(NamedTuple):
    """How a robot reads its picture. The modes trinary and scale differ only in cells that are not free."""

    raw: bool
    negate: bool
    free_thresh: float

    def blocked(self, shade: NDArray[np.floating], opaque: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return which cells are blocked, given their shades from 0 for black to 255 for white."""
        if self.raw:  # the shade is the occupancy itself, in per cent
            return shade >= 0.5
        occupancy = (shade if self.negate else 255 - shade) / 255
        return ~(opaque & (occupancy < self.free_thresh))


def read_robot_file(file: Path) -> tuple[Path, Occupancy]:
    """Return the picture that a .yaml names, and how to read it."""
    keys = _keys_of(file)
    if not keys.get("image"):
        raise unknown_kind(file, "it has no key 'image', so it is not a ROS map")
    picture = _picture_of(file, keys["image"])
    if not is_file(picture):
        remedy = "correct 'image', which is relative to this file"
        if is_file(file.parent / picture.name):
            remedy = f"for the one beside this file, write 'image: {picture.name}'"
        raise InputError(f"{file}: there is no picture {str(picture)!r}; {remedy}")
    return picture, _occupancy(file, keys)


def occupancy_beside(picture: Path) -> Occupancy | None:
    """Return how to read a picture, if a ROS map's .yaml in the same folder names it."""
    found: dict[Occupancy, Path] = {}
    for file in sorted(picture.parent.glob("*.[yY]*[lL]")):
        if file.suffix.lower() in ROBOT_SUFFIXES and _may_name(file, picture):
            keys = _keys_of(file)
            named = _picture_of(file, keys.get("image", ""))
            if not is_file(named):  # a map that was copied from a robot often keeps the folder that it had there
                named = picture.parent / named.name
            if named == picture or (is_file(named) and is_file(picture) and named.samefile(picture)):
                found.setdefault(_occupancy(file, keys), file)
    if len(found) > 1:
        first, second, *_ = (file.name for file in found.values())
        raise InputError(
            f"{picture}: {first} and {second} both name it, and differ in negate, free_thresh or mode; "
            "give one of them as the map"
        )
    return next(iter(found), None)


def _may_name(file: Path, picture: Path) -> bool:
    """Tell without parsing whether a YAML file may be the picture's, so that faults in other files do not matter."""
    if not (is_file(file) and os.access(file, os.R_OK)):
        return False
    with file.open("rb") as stream:
        head = stream.read(LARGEST_FILE).replace(b"\0", b"").lower()  # so that one in UTF-16 is refused, not missed
    has_robot_keys = re.search(b"negate|(free|occupied)_thresh", head) is not None
    return has_robot_keys and os.fsencode(picture.name).lower() in head


def _keys_of(file: Path) -> dict[str, str]:
    """Return the single values at the top level, as they are written. No object is built from them."""
    text = read_text(file, LARGEST_FILE, "a ROS map's .yaml may hold at most 64 KiB")
    text = text.expandtabs()  # ROS allows tabs, and PyYAML does not.
    text = text.replace(":\xa0", ": ")  # Text that is copied from a web page may have no-break spaces.
    try:
        root = next(yaml.compose_all(text, yaml.SafeLoader), None)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        where = f"{file}, line {mark.line + 1}" if mark else str(file)
        raise InputError(f"{where}: not valid YAML: {cause:.100}") from None
    if not isinstance(root, yaml.MappingNode):
        return {}
    keys: dict[str, str] = {}
    for key, value in root.value:
        if isinstance(key, yaml.ScalarNode):
            written = value.value if isinstance(value, yaml.ScalarNode) else "[…]"
            if keys.setdefault(key.value, written) != written:
                raise InputError(f"{file}, line {key.start_mark.line + 1}: {excerpt(key.value)} is given twice")
    return keys


def _picture_of(file: Path, written: str) -> Path:
    path = written.replace("\\", "/").replace("\0", "")
    return file.parent / os.path.expanduser(path)  # noqa: PTH111 (unlike Path.expanduser, it does not raise)


def _occupancy(file: Path, keys: dict[str, str]) -> Occupancy:
    mode = keys.get("mode", "trinary").lower()
    if mode not in ("trinary", "scale", "raw"):
        raise InputError(f"{file}: mode must be trinary, scale or raw, not {excerpt(mode)}")
    if mode == "raw":
        return Occupancy(raw=True, negate=False, free_thresh=0)
    for key in ("negate", "free_thresh"):
        if key not in keys:
            raise InputError(f"{file}: the key {key!r} is missing; add a line such as '{key}: {_SUGGESTED[key]}'")
    negate = _TRUTH.get(keys["negate"].lower())
    if negate is None:
        raise InputError(f"{file}: negate must be 0, 1, false or true, not {excerpt(keys['negate'])}")
    free = as_number(keys["free_thresh"])
    occupied = as_number(keys.get("occupied_thresh", 1))
    for key, value in (("free_thresh", free), ("occupied_thresh", occupied)):
        if not 0 <= value <= 1:
            wanted = f"a number from 0 to 1, such as {_SUGGESTED[key]}"
            raise InputError(f"{file}: {key} must be {wanted}, not {excerpt(keys[key])}")
    if free > occupied:  # versions of ROS disagree on the shades between them
        raise InputError(
            f"{file}: free_thresh ({free:g}) must not be above occupied_thresh ({occupied:g}); "
            f"try {_SUGGESTED['free_thresh']} and {_SUGGESTED['occupied_thresh']}"
        )
    return Occupancy(raw=False, negate=negate, free_thresh=free)
