"""Mutable scalars for kernels, whose state is otherwise immutable named tuples of arrays."""

from collections.abc import Iterable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Record: TypeAlias = Any
"""A NumPy record. Its fields are attributes, in Python and in kernels, and it can be pickled."""


def new_record(**fields: float) -> Record:
    """Make a record with these fields. Each keeps the type of its first value: bool, int or float."""
    values = tuple(fields.values())
    layout = _layout(names=tuple(fields), kinds=tuple(map(type, values)))
    return _only_entry(np.array([values], layout))


def _only_entry(array: NDArray[np.void]) -> Record:
    """Return the record that an array holds, with its `data` at hand.

    Numba asks a record for its `data` at each call, and NumPy would describe all the fields anew each time. Passing the
    memory of Sector-LRTA* to a kernel would then take four times as long.
    """
    record = array[0]
    object.__setattr__(record, "data", array.data)
    return record


class _Scalars(np.void):  # type: ignore[misc]  # NumPy's stubs forbid subclasses, yet `np.record` is one
    """A record whose fields are attributes. They are read several times faster than those of `np.record`."""

    __slots__ = ("data",)  # see `_only_entry`
    __setattr__ = np.void.__setitem__

    def __getattr__(self, name: str) -> object:
        if name == "data":
            return super().data
        if name not in (self.dtype.fields or ()):
            raise AttributeError(f"this record has no field {name!r}")
        return self[name]

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the record as an entry of an array, since one on its own would ignore what Python writes to it."""
        return _only_entry, (np.array([self]),)


@cache
def _layout(names: tuple[str, ...], kinds: tuple[type, ...]) -> np.dtype[np.void]:
    return np.dtype((_Scalars, record_type(zip(names, kinds, strict=True))))


def record_type(pairs: Iterable[tuple[str, DTypeLike]] = (), /, **fields: DTypeLike) -> np.dtype[np.void]:
    """Make the type of an array whose entries have their fields as attributes, in Python as in kernels.

    Give the fields as for `dict`: by keyword or, if their names are worked out, in pairs.
    """
    return _record_type((*pairs, *fields.items()))  # type: ignore[arg-type]  # every type that we use can be hashed


@cache
def _record_type(fields: tuple[tuple[str, DTypeLike], ...]) -> np.dtype[np.void]:
    """Numba finds the compiled version of a kernel sooner if it has met this very object before."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))
