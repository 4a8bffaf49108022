"""Pictures as maps: a pixel is a cell, near-white is free, and every other colour is blocked.

A picture that a ROS map's .yaml names is read by that file's rule instead. This module is imported only for a picture,
so that other maps do not load Pillow.

Lossy formats blur walls. A JPEG of black and white is split at mid-grey; it counts as such if the result, compressed in
the same way, gives the file's pixels back. Any other JPEG, and a lossy WebP or TIFF, is refused if a pixel is within 12
of the threshold of 230, where blur could have made or removed a wall, or if no pixel is brighter than that.

With 16 or 32 bits, white is the first of 255, 65,535 and the type's largest value that holds every pixel. The picture
is refused if no pixel is half that bright. A TIFF's tag for "white is zero" is obeyed.
"""

import io
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import GridMap, check_size
from agentsearch_gym.problems.formats import robot_file, text_files

NEAR_WHITE = 230  # halfway between white, 255, and the 205 with which robots draw unknown cells
MOST_PIXELS = 150_000_000  # Pillow itself stops a little above this
LARGEST_WEBP = 256 * 2**20  # bytes; Pillow reads the whole of this format before it tells the size
_TOO_LARGE = f"a picture may have at most {MOST_PIXELS:,} pixels"
_FORMATS = ("PNG", "PPM", "BMP", "JPEG", "GIF", "TIFF", "WEBP")
_FAINTEST_WALL = 255 - NEAR_WHITE  # a pixel's ink is its distance from white; with more than this it is blocked
_DOUBT = 12  # where a format blurs, ink this near to the faintest wall's may belong on its other side
_STRIP = 256  # rows that are converted at a time; a multiple of JPEG's blocks
_WHITE_IS_ZERO = 0  # a value of TIFF's tag PhotometricInterpretation
_SIGNED = 2  # a value of its tag SampleFormat

Strip: TypeAlias = tuple[slice, NDArray[np.uint8] | NDArray[np.float64], NDArray[np.uint8]]
"""Some rows, their colours [channel, y, x] from 0 for black to 255 for white, and their opacity [y, x] out of 255."""


def read_picture(file: Path, name: str, occupancy: robot_file.Occupancy | None) -> GridMap:
    """Read a picture's first frame. Its size is checked from the header, before any pixel is decoded."""
    if file.suffix.lower() == ".webp" and file.stat().st_size > LARGEST_WEBP:
        raise InputError(f"{file}: a WebP file may hold at most 256 MiB; save it as a PNG")
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            file.open("rb") as stream,  # given a path, Pillow maps the file, and scrambles a TIFF that is turned
            Image.open(stream, formats=_FORMATS) as picture,
        ):
            return _map_of(picture, name, file, occupancy)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{file}: {_TOO_LARGE}") from None
    except UnidentifiedImageError:
        raise InputError(
            f"{file}: this is not a PNG, PGM, BMP, JPEG, GIF, TIFF or WebP picture of a kind that Pillow reads; "
            "save it as a PNG with 8 bits"
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:  # Pillow's decoders raise all of these
        raise InputError(f"{file}: cannot be read as a picture: {error}") from None


def map_from_picture(picture: Image.Image) -> GridMap:
    """Take a Pillow image. One that was opened from a file is read as that file would be."""
    path = os.fsdecode(getattr(picture, "filename", ""))
    if not text_files.is_file(path):
        return _map_of(picture, "map", None, None)
    file = Path(path)
    is_unloaded_tiff = picture.format == "TIFF" and getattr(picture, "tile", None) and picture.tell() == 0
    if is_unloaded_tiff:  # Pillow might scramble it; see `read_picture`
        return read_picture(file, "map", robot_file.occupancy_beside(file))
    return _map_of(picture, "map", file, robot_file.occupancy_beside(file))


def save_picture(grid_map: GridMap, path: Path) -> None:
    if path.suffix.lower() in (".jpg", ".jpeg", ".webp"):
        raise InputError(f"{path}: this format would blur the walls; save the map as .png or .map")
    occupancy = robot_file.occupancy_beside(path)
    if occupancy is not None and (occupancy.raw or occupancy.negate):
        raise InputError(f"{path}: a .yaml beside it would swap its walls and floor; save the map under another name")
    picture = Image.fromarray(~grid_map.blocked)
    picture.convert("1" if path.suffix.lower() == ".pbm" else "L").save(path)


def _map_of(picture: Image.Image, name: str, file: Path | None, occupancy: robot_file.Occupancy | None) -> GridMap:
    check_size(*picture.size, str(file or name))
    if picture.width * picture.height > MOST_PIXELS:
        raise InputError(f"{file or name}: {_TOO_LARGE}")
    picture.load()  # this turns a TIFF, which may change its size
    if occupancy is not None:
        blocked = np.empty(picture.size[::-1], bool)
        for rows, colours, opacity in _strips_of(picture, name):
            blocked[rows] = occupancy.blocked(colours.mean(axis=0), opacity == 255)
    elif _is_lossy(picture, file):
        blocked = _walls_under_blur(picture, name)
    else:
        blocked = _ink(picture, name) > _FAINTEST_WALL
    cells = Image.fromarray(blocked)
    cells.getexif()[ExifTags.Base.Orientation] = picture.getexif().get(ExifTags.Base.Orientation, 1)
    ImageOps.exif_transpose(cells, in_place=True)
    return GridMap(np.asarray(cells, np.uint8) > 0, name)


def _ink(picture: Image.Image, name: str) -> NDArray[np.uint8]:
    """Return how far each pixel's darkest channel is from white, with the picture laid on white."""
    ink = np.empty(picture.size[::-1], np.uint8)
    has_clear = has_painted = False
    for rows, colours, opacity in _strips_of(picture, name):
        darkness = (255 - colours.min(axis=0)).round().astype(np.uint16)
        ink[rows] = (darkness * opacity + 254) // 255
        has_clear |= bool(opacity.min() == 0)
        has_painted |= bool(opacity.max() > 0)
    if has_clear and has_painted and ink.max() <= _FAINTEST_WALL:
        raise InputError(f"{name}: it is white on transparent, and both count as free; paint the walls dark")
    return ink


def _is_lossy(picture: Image.Image, file: Path | None) -> bool:
    if picture.format == "WEBP" and file is not None:
        with file.open("rb") as stream:
            return b"VP8L" not in stream.read(2**16)  # the name of the chunk that holds a lossless picture
    return picture.format in ("JPEG", "MPO", "WEBP") or "jpeg" in str(picture.info.get("compression"))


def _walls_under_blur(picture: Image.Image, name: str) -> NDArray[np.bool_]:
    """Read a lossy picture if it was black and white, or if its blur leaves no pixel in doubt."""
    ink = _ink(picture, name)
    if isinstance(picture, JpegImageFile) and _is_black_and_white(picture, ink):
        return ink > 127
    surely_floor = ink < _FAINTEST_WALL - _DOUBT
    surely_wall = ink > _FAINTEST_WALL + _DOUBT
    if not (surely_floor.any() and (surely_floor | surely_wall).all()):
        raise InputError(
            f"{name}: the blur of a JPEG or a lossy WebP makes its pale pixels either wall or floor; save the original "
            "as a PNG, or turn this one into pure black and white in a PNG"
        )
    return surely_wall


def _is_black_and_white(picture: JpegImageFile, ink: NDArray[np.uint8]) -> bool:
    """Tell whether pure black and white, compressed as this JPEG was, gives its pixels back. A grey wall would not."""
    stream = io.BytesIO()
    Image.fromarray(ink <= 127).convert("L").save(stream, "JPEG", qtables=[picture.quantization[0]])
    with Image.open(stream) as again:
        expected = ~np.asarray(again)
    difference = np.maximum(ink, expected) - np.minimum(ink, expected)  # both are unsigned
    return bool(difference.max() <= _FAINTEST_WALL)


def _strips_of(picture: Image.Image, name: str) -> Iterator[Strip]:
    """Yield a picture's rows, a few at a time."""
    if picture.mode == "F":
        raise InputError(f"{name}: a picture of floats has no set white; save it with 8 or 16 bits")
    if picture.mode.startswith("I"):  # grey of more than 8 bits, which `convert` would clip at 255
        yield from _deep_strips(picture, name)
        return
    for rows, part in _parts(picture):
        bands = np.stack([np.asarray(band) for band in part.convert("RGBA").split()])
        yield rows, bands[:3], bands[3]


def _parts(picture: Image.Image) -> Iterator[tuple[slice, Image.Image]]:
    for top in range(0, picture.height, _STRIP):
        bottom = min(top + _STRIP, picture.height)
        yield slice(top, bottom), picture.crop((0, top, picture.width, bottom))


def _deep_strips(picture: Image.Image, name: str) -> Iterator[Strip]:
    """Pillow hands over these values as they are stored, so a TIFF's tags must say what they mean."""
    tags = getattr(picture, "tag_v2", {})
    bits = 32 if picture.mode == "I" else 16
    signed = picture.mode == "I"
    if tags:
        bits = tags.get(ExifTags.Base.BitsPerSample, [bits])[0]
        signed = tags.get(ExifTags.Base.SampleFormat, [1])[0] == _SIGNED

    def values(part: Image.Image) -> NDArray[np.int64]:
        return np.asarray(part, np.int64) if signed else np.asarray(part, np.int64) % 2**32

    strips = (values(part) for _, part in _parts(picture))
    ranges = np.array([(strip.min(), strip.max()) for strip in strips])
    lowest, highest = ranges.min(), ranges.max()
    # An array of 8 or 16 bits is often saved with more, and keeps its values.
    largest_of_type = 2 ** (bits - 1) - 1 if signed else 2**bits - 1
    top = min(each for each in (255, 65_535, largest_of_type) if each >= highest)
    is_all_black = lowest == highest == 0
    if not is_all_black and highest < top / 2:
        raise InputError(
            f"{name}: this {bits}-bit picture has only values from {lowest:,} to {highest:,}, so it is not plain "
            "which is white; save it with 8 bits, 255 for floor and 0 for walls"
        )
    inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
    for rows, part in _parts(picture):
        stored = values(part)
        brightness = top - stored if inverted else stored
        grey = np.maximum(brightness, 0) * 255 / top
        transparent = stored == picture.info.get("transparency", np.nan)
        yield rows, grey[None], np.where(transparent, np.uint8(0), np.uint8(255))
