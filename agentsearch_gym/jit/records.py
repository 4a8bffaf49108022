"""Mutable scalars for kernels, whose state is otherwise immutable named tuples of arrays."""

import operator
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

Record: TypeAlias = Any
"""A NumPy record. Its fields are attributes, in Python and in kernels, and it can be pickled."""


def new_record(**fields: float) -> Record:
    """Make a record with these fields. Each keeps the type of its first value: bool, int or float."""
    values = tuple(fields.values())
    layout = _layout(names=tuple(fields), kinds=tuple(map(type, values)))
    return np.array([values], layout)[0]


class _Scalars(np.void):  # type: ignore[misc]  # NumPy's stubs forbid subclasses, yet `np.record` is one
    """A record whose fields are attributes. They are read several times faster than those of `np.record`."""

    __setattr__ = np.void.__setitem__

    def __getattr__(self, name: str) -> object:
        if name not in (self.dtype.fields or ()):
            raise AttributeError(f"this record has no field {name!r}")
        return self[name]

    @cached_property
    def data(self) -> memoryview:  # type: ignore[override]
        """The record's memory, which numba asks for at each call.

        NumPy would describe all the fields anew each time, which is nine tenths of the cost of passing a large state.
        """
        array = self.base
        has_array_to_itself = array is not None and array.size == 1
        return array.data if has_array_to_itself else super().data

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the record as an entry of an array, since one on its own would ignore what Python writes to it."""
        return operator.getitem, (np.array([self]), 0)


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
