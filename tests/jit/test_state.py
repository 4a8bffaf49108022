"""Records and heaps, as Python and kernels share them and as they are copied."""

import pickle
from copy import copy, deepcopy

import numpy as np
import pytest

from agentsearch_gym.jit import kernel, new_record
from agentsearch_gym.jit.heap import Heap, heap_size, pop, push


def unpickled(thing):
    return pickle.loads(pickle.dumps(thing))


@kernel
def add_one(record):
    record.count += 1


@pytest.mark.parametrize("copied", [copy, deepcopy, unpickled])
def test_a_kernel_writes_to_the_copy_of_a_record_and_not_to_the_first(copied):
    first = new_record(count=5)
    add_one(first)
    second = copied(first)
    add_one(second)
    assert (first.count, second.count) == (6, 7)


def test_a_kernel_writes_to_the_right_record_of_an_array():
    records = np.array([new_record(count=0), new_record(count=10)])
    add_one(records[1])
    assert records["count"].tolist() == [0, 11]


@pytest.mark.parametrize("new_heap", [Heap.empty, Heap.sparse])
def test_a_heaps_pickle_holds_only_its_entries(new_heap):
    heap = new_heap(1_000_000)
    for key in (3, 1, 2):
        push(heap, key, 10 * key)
    assert len(pickle.dumps(heap)) < 2000
    loaded = unpickled(heap)
    assert len(loaded.entries) == len(heap.entries)
    assert [pop(loaded) for _ in range(heap_size(loaded))] == [(1, 10), (2, 20), (3, 30)]
    assert heap_size(heap) == 3
