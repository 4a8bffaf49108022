"""Short reprs, for a notebook or a debugger."""

import inspect
import reprlib
from numbers import Number

import numpy as np


def repr_by_parameters(thing: object) -> str:
    """Name an object's class, and each parameter of its constructor that it keeps under the same name, unless None."""
    kept = vars(thing)
    names = [name for name in inspect.signature(type(thing)).parameters if kept.get(name) is not None]
    settings = ", ".join(f"{name}={_in_brief(kept[name])}" for name in names)
    return f"{type(thing).__name__}({settings})"


def counted(count: int, noun: str) -> str:
    """Return, for example, "1 map" or "1,200 maps"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _in_brief(value: object) -> str:
    if isinstance(value, Number | np.bool_):
        return str(value)
    if isinstance(value, str | tuple):
        return reprlib.repr(value)
    if inspect.isroutine(value):
        return value.__name__
    return f"<{type(value).__name__}>"
