"""A binary heap of pairs of whole numbers, least first."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.jit import Record, kernel, new_record, pair_less, record_type, unsigned
from agentsearch_gym.jit.zeros import sparse_zeros

_ENTRY = record_type(key=np.int64, value=np.int64)


class Heap(NamedTuple):
    """A priority queue for kernels. An entry is a key and an item. Items must not be negative, and break ties."""

    entries: NDArray[np.void]  # key and item; the least is entry 1, and entry i is above 2i and 2i + 1
    state: Record  # length

    @classmethod
    def empty(cls, capacity: int) -> "Heap":
        """Make a heap with room for `capacity` entries."""
        return cls(entries=np.empty(capacity + 2, _ENTRY), state=new_record(length=0))

    @classmethod
    def sparse(cls, capacity: int) -> "Heap":
        """Do the same for one of many that may never be used. It takes memory a page at a time, which is slower."""
        return cls(entries=sparse_zeros(capacity + 2, _ENTRY), state=new_record(length=0))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy holds only the entries that are in use."""
        return _heap_with, (self.entries[1 : self.state.length + 1], len(self.entries) - 2)


def _heap_with(entries: NDArray[np.void], capacity: int) -> Heap:
    heap = Heap.sparse(capacity)
    heap.entries[1 : len(entries) + 1] = entries
    heap.state.length = len(entries)
    return heap


@kernel
def is_full(heap: Heap) -> bool:
    return bool(heap.state.length + 2 >= len(heap.entries))


@kernel
def heap_size(heap: Heap) -> int:
    """Return how many entries it holds."""
    return int(heap.state.length)


@kernel
def clear_heap(heap: Heap) -> None:
    """Remove every entry."""
    heap.state.length = 0


@kernel
def push(heap: Heap, key: int, item: int) -> None:
    """Add an entry. A full heap raises IndexError."""
    if is_full(heap):
        raise IndexError("the heap is full")
    heap.state.length += 1
    _rise(heap, heap.state.length, key, item)


@kernel
def pop(heap: Heap) -> tuple[int, int]:
    """Remove and return the least (key, item)."""
    entries = heap.entries
    last = unsigned(heap.state.length)
    if last == 0:
        raise IndexError("the heap is empty")
    least = entries[1].key, entries[1].value
    heap.state.length = last - 1
    key, item = entries[last].key, entries[last].value  # the last entry sinks from the top to its place
    hole = unsigned(1)
    while 2 * hole < last:
        left, right = entries[unsigned(2 * hole)], entries[unsigned(2 * hole + 1)]
        child = unsigned(2 * hole + pair_less(right.key, right.value, left.key, left.value))
        if not pair_less(entries[child].key, entries[child].value, key, item):
            break
        entries[hole].key, entries[hole].value = entries[child].key, entries[child].value
        hole = child
    entries[hole].key, entries[hole].value = key, item
    return least


@kernel
def _rise(heap: Heap, place: int, key: int, item: int) -> None:
    entries = heap.entries
    hole = unsigned(place)
    while hole > 1:
        above = entries[unsigned(hole >> 1)]
        if not pair_less(key, item, above.key, above.value):
            break
        entries[hole].key, entries[hole].value = above.key, above.value
        hole = unsigned(hole >> 1)
    entries[hole].key, entries[hole].value = key, item
