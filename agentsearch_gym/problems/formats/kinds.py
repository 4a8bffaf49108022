"""The kinds of file that may hold a map."""

from agentsearch_gym.errors import InputError

PICTURE_SUFFIXES = (".png", ".pgm", ".pbm", ".ppm", ".pnm", ".bmp", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".webp")
ROBOT_SUFFIXES = (".yaml", ".yml")
CSV_SUFFIXES = (".csv", ".tsv")
ARRAY_SUFFIXES = (".npy", *CSV_SUFFIXES)
MAP_SUFFIXES = (".map", *ARRAY_SUFFIXES, *ROBOT_SUFFIXES, *PICTURE_SUFFIXES)


def unknown_kind(file: object, cause: str) -> InputError:
    """Make the error for a file that is of none of these kinds."""
    return InputError(
        f"{file}: {cause}; a map can be a MovingAI .map, a ROS .yaml, a picture (PNG, PGM, BMP, JPEG, GIF, TIFF or "
        "WebP), a .csv or .npy of 0 and 1, or a drawing in UTF-8 text with # for a wall and . for floor"
    )
