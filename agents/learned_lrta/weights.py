"""The scorer's weights as a TOML file, with a line `feature = [advancing, lost]` for each feature that counts."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError, unknown_name
from agentsearch_gym.problems.formats.text_files import is_file, read_text

Weights: TypeAlias = Mapping[str, float | Sequence[float]]
WeightsSource: TypeAlias = str | os.PathLike[str] | Weights

BUNDLED = ("learned", "hand")
HEAVIEST = 10**6
_LONGEST_FILE = 100_000  # characters


def load_weights(source: WeightsSource, features: Sequence[str]) -> NDArray[np.float64]:
    """Return a row of two weights for each feature, from a bundled name, a file or a mapping."""
    if isinstance(source, Mapping):
        return _as_rows(source, features)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"weights must be {', '.join(BUNDLED)}, a file or a dict by feature, not {source!r}")
    path = Path(__file__).with_name(f"{source}.toml") if source in BUNDLED else Path(source).expanduser()
    if not is_file(path):
        raise InputError(f"weights must be {', '.join(BUNDLED)} or a file, and there is no file {os.fspath(source)!r}")
    text = read_text(path, _LONGEST_FILE, f"a file of weights has at most {_LONGEST_FILE:,} characters")
    try:
        return _as_rows(tomllib.loads(text), features)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def as_toml(weights: Mapping[str, Sequence[float]], origin: str) -> str:
    """Return the text of a file of weights, headed by a comment on where they are from."""
    lines = [f"{name} = [{advancing}, {lost}]" for name, (advancing, lost) in weights.items()]
    return "\n".join([f"# {origin}", "# feature = [advancing, lost]", *lines, ""])


def _as_rows(weights: Weights, features: Sequence[str]) -> NDArray[np.float64]:
    rows = np.zeros((len(features), 2))
    for name, given in weights.items():
        if name not in features:
            raise unknown_name("feature", name, features)
        pair = given if isinstance(given, list | tuple | np.ndarray) else (given, given)
        are_numbers = all(isinstance(each, Real) and not isinstance(each, bool) for each in pair)
        if len(pair) != 2 or not are_numbers or not all(abs(each) <= HEAVIEST for each in pair):
            raise InputError(f"{name} must be one or two numbers from -{HEAVIEST:,} to {HEAVIEST:,}, not {given!r}")
        rows[features.index(name)] = pair
    if not rows.any():
        raise InputError("no feature has a weight; give one, as in rise = 1")
    return rows
