"""How many bytes an agent's memory takes, by one rule for every agent.

An array counts at its full size, whether or not all of it has been written to. A dict, list or set counts as what
Python says that it and its contents take. Single numbers, such as parameters, count for nothing, and neither does what
the agent was given: a known map, or a table of first estimates. No array is read, so a large map is weighed as quickly
as a small one.
"""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import PurePath
from random import Random
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, NoneType

import numpy as np
from numpy.typing import NDArray

_SINGLE_VALUES = (int, np.generic, float, NoneType, str, bytes, range)
_COLLECTIONS = (dict, list, set, frozenset, deque, np.ndarray)  # An array is one only if it holds objects.
_NOT_LEARNED = (type, ModuleType, BuiltinFunctionType, Enum, PurePath, Random, np.random.Generator, np.dtype)


class _UnknownSizeError(Exception):
    """The memory has something that Python cannot see into, such as a tensor."""


def occupied_bytes(memory: object, given: Iterable[object] = ()) -> int | None:
    """Return the bytes that `memory` takes apart from the `given` objects and their arrays, or None if unknown."""
    left_out = {id(part) for thing in given for part in _given_parts(thing)}
    try:
        return _weigh(memory, left_out)
    except _UnknownSizeError:
        return None


def _weigh(memory: object, seen: set[int]) -> int:
    """Add up all that `memory` leads to, counting each object once and passing over those that are `seen` already."""
    total = 0
    waiting: list[tuple[Iterable[object], bool]] = [([memory], False)]
    while waiting:
        parts, in_collection = waiting.pop()
        for part in parts:
            if isinstance(part, np.ndarray) and not part.dtype.hasobject:
                whole = _whole_array(part)
                if id(whole) not in seen:
                    seen.add(id(whole))
                    total += whole.nbytes
            elif isinstance(part, _SINGLE_VALUES):
                total += sys.getsizeof(part) if in_collection else 0
            elif isinstance(part, tuple) and not in_collection:  # A compiled agent's memory is made of named tuples.
                waiting.append((part, False))
            elif id(part) not in seen and not isinstance(part, _NOT_LEARNED):
                seen.add(id(part))
                is_collected = in_collection or isinstance(part, _COLLECTIONS)
                total += sys.getsizeof(part) if is_collected else 0
                waiting.append((_parts_of(part), is_collected))
    return total


def _given_parts(thing: object) -> Iterator[object]:
    """Yield an object, and the arrays among its attributes and their fields."""
    yield _whole_array(thing) if isinstance(thing, np.ndarray) else thing
    parts = thing if isinstance(thing, tuple) else getattr(thing, "__dict__", {}).values()
    for part in parts:
        if isinstance(part, np.ndarray | tuple):
            yield from _given_parts(part)


def _whole_array(array: NDArray[np.generic]) -> NDArray[np.generic]:
    """Return the array of which this one is a view, or else itself."""
    return array.base if isinstance(array.base, np.ndarray) else array


def _parts_of(thing: object) -> Iterable[object]:
    """Return what an object holds."""
    if isinstance(thing, tuple | list | set | frozenset | deque):
        return thing
    if isinstance(thing, dict):
        return [*thing, *thing.values()]
    if isinstance(thing, np.ndarray):
        return thing.flat
    if isinstance(thing, MethodType):
        return [thing.__self__]
    if isinstance(thing, FunctionType):
        return [cell.cell_contents for cell in thing.__closure__ or ()]
    return _attributes_of(thing)


def _attributes_of(thing: object) -> list[object]:
    has_attributes = hasattr(thing, "__dict__") or hasattr(thing, "__slots__")
    may_be_written_in_c = type(thing).__new__ is not object.__new__
    if may_be_written_in_c or not has_attributes:
        raise _UnknownSizeError
    state = object.__getstate__(thing)  # This is None, a dict of its attributes, or a pair of that and its slots.
    tables = state if isinstance(state, tuple) else (state,)
    return [value for table in tables if table for value in table.values()]
