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
        return cls(
            keys=np.zeros(_MOST_IN_BANDS + _BATCH, np.int64),
            banded=np.zeros(_MOST_IN_BANDS, np.uint32),
            ends=np.zeros(_BANDS + 1, np.int64),
            heap=Heap.empty(count),
        )


@kernel
def sort_descending(sorter: Sorter, cells: NDArray[np.uint32], values: NDArray[np.int64]) -> None:
    """Sort distinct cells by their values, highest first, with ties in reverse cell order.

    This is a bucket sort. The cells are dealt into bands of similar value, and a cell's place in its band is the number
    of lesser keys there. Counting those takes no branch. With the heap alone, f-LRTA* takes 5% longer at a lookahead
    of 10, and 12% longer at 100.
    """
    lowest, highest = INFINITY, -INFINITY
    first, last = _LAST_CELL, 0
    for cell in cells:
        lowest, highest = min(lowest, values[cell]), max(highest, values[cell])
        first, last = min(first, cell), max(last, cell)
    span = last - first + 1
    keys_would_overflow = float(highest - lowest + 1) * span > INFINITY
    if len(cells) > _MOST_IN_BANDS or keys_would_overflow:
        _sort_by_heap(sorter.heap, cells, values)
        return
    bands = min(1 + len(cells) // (2 * _BATCH), _BANDS)
    scale = (bands - 0.5) / (highest - lowest + 1)  # turns a value's distance below the highest into its band
    ends = sorter.ends
    ends[:] = 0
    for cell in cells:
        ends[unsigned(int((highest - values[cell]) * scale) + 1)] += 1
    for band in range(bands):
        ends[band + 1] += ends[band]
    for cell in cells:  # each entry of `ends` is now where its band begins, and moves to its end as the band fills
        below_highest = highest - values[cell]
        band = unsigned(int(below_highest * scale))
        at = unsigned(ends[band])
        sorter.keys[at] = below_highest * span + last - cell
        sorter.banded[at] = cell
        ends[band] = at + 1
    _sort_each_band(sorter, bands, cells)


@kernel
def _sort_each_band(sorter: Sorter, bands: int, cells: NDArray[np.uint32]) -> None:
    """Write the banded cells to `cells`, in the order of their keys."""
    keys = sorter.keys
    keys[len(cells) : len(cells) + _BATCH] = INFINITY
    begin = 0
    for end in sorter.ends[:bands]:
        in_whole_batches = (end - begin + _BATCH - 1) // _BATCH * _BATCH  # the keys past the end are all greater
        for at in range(begin, end):
            place = begin
            for other in range(in_whole_batches):
                place += keys[unsigned(begin + other)] < keys[unsigned(at)]
            cells[unsigned(place)] = sorter.banded[unsigned(at)]
        begin = end


@kernel(inline=False)
def _sort_by_heap(heap: Heap, cells: NDArray[np.uint32], values: NDArray[np.int64]) -> None:
    for cell in cells:
        push(heap, -values[cell], _LAST_CELL - cell)
    for index in range(len(cells)):
        _, reversed_cell = pop(heap)
        cells[index] = _LAST_CELL - reversed_cell
