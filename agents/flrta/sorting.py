"""Sorting cells by g inside a kernel, which f-LRTA* does before it prunes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.space import INFINITY
from agentsearch_gym.jit import kernel, unsigned
from agentsearch_gym.jit.heap import Heap, pop, push

_MOST_IN_BANDS = 1024  # more cells than this are sorted by a heap
_BANDS = 16
_BATCH = 8  # the keys that the processor compares at once
_LAST_CELL = 2**32 - 1


class Sorter(NamedTuple):
    keys: NDArray[np.int64]  # a word for each cell that orders it by value and then by cell, grouped by band
    banded: NDArray[np.uint32]  # the cell of each key
    ends: NDArray[np.int64]  # the index at which each band ends
    heap: Heap

    @classmethod
    def with_room(cls, count: int) -> "Sorter":
        keys, banded = np.zeros(_MOST_IN_BANDS + _BATCH, np.int64), np.zeros(_MOST_IN_BANDS, np.uint32)
        return cls(keys, banded, np.zeros(_BANDS + 1, np.int64), Heap.empty(count))


@kernel
def sort_descending(sorter: Sorter, cells: NDArray[np.uint32], values: NDArray[np.int64]) -> None:
    """Sort distinct cells by their values, highest first, with ties in reverse cell order.

    This is a bucket sort. The cells are dealt into bands of similar value, and a cell's place in its band is the number
    of lesser keys there. Counting those takes no branch, and so is faster than a comparison sort.
    """
    lowest, highest, first, last = INFINITY, -INFINITY, _LAST_CELL, 0
    for cell in cells:
        lowest, highest = min(lowest, values[cell]), max(highest, values[cell])
        first, last = min(first, cell), max(last, cell)
    span = last - first + 1
    if len(cells) > _MOST_IN_BANDS or float(highest - lowest + 1) * span > INFINITY:
        _sort_by_heap(sorter.heap, cells, values)
        return
    keys, banded, ends, _ = sorter
    bands = min(1 + len(cells) // (2 * _BATCH), _BANDS)
    scale = (bands - 0.5) / (highest - lowest + 1)
    ends[:] = 0
    for cell in cells:
        ends[unsigned(int((highest - values[cell]) * scale) + 1)] += 1
    for band in range(bands):
        ends[band + 1] += ends[band]
    for cell in cells:
        band = unsigned(int((highest - values[cell]) * scale))
        at = unsigned(ends[band])
        keys[at], banded[at], ends[band] = (highest - values[cell]) * span + last - cell, cell, at + 1
    keys[len(cells) : len(cells) + _BATCH] = INFINITY
    begin = 0
    for end in ends[:bands]:
        for at in range(begin, end):
            place = begin
            for other in range((end - begin + _BATCH - 1) // _BATCH * _BATCH):  # the keys past the end are greater
                place += keys[unsigned(begin + other)] < keys[unsigned(at)]
            cells[unsigned(place)] = banded[unsigned(at)]
        begin = end


@kernel(inline=False)
def _sort_by_heap(heap: Heap, cells: NDArray[np.uint32], values: NDArray[np.int64]) -> None:
    for cell in cells:
        push(heap, -values[cell], _LAST_CELL - cell)
    for index in range(len(cells)):
        cells[index] = _LAST_CELL - pop(heap)[1]
