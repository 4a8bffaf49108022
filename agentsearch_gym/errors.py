"""The package's own errors, and the checks of arguments that raise them."""

import difflib
from collections.abc import Iterable
from numbers import Integral

import numpy as np


class InputError(ValueError):
    """Something the user gave is wrong. The message is one line and names the cause."""


class UnreachableGoalError(InputError):
    """No path leads from the start to the goal."""


class InputWarning(UserWarning):
    """Part of the user's input was left out."""


def whole_number(name: str, value: object, lowest: int = 1, highest: int = 2**62) -> int:
    """Return `value` as an int, or refuse it by `name`."""
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    number = int(value)
    if number < lowest:
        raise InputError(f"{name} must be at least {lowest}, not {number}")
    if number > highest:
        raise InputError(f"{name} must be at most {highest:,}, not {number:,}")
    return number


def true_or_false(name: str, value: object) -> bool:
    """Return `value` as a bool. Anything else is refused, since the text "false" would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Make the error for a name that is not among the `known`, suggesting the nearest."""
    choices = list(known)
    typed = str(name).lower()
    nearest = difflib.get_close_matches(typed, choices)
    nearest.sort(key=lambda each: sorted(each) != sorted(typed))  # swapped letters are the likeliest slip
    hint = f"did you mean {nearest[0]!r}? " if nearest else ""
    return InputError(f"unknown {kind} {name!r}; {hint}choose from: {', '.join(choices) or '(none)'}")
