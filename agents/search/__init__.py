"""The parts that agents are built from. `agentsearch_gym.agents.toolkit` exports those that are public."""

from agentsearch_gym.core import occupancy, paths
from agentsearch_gym.jit.heap import Heap


# `memory_bytes` counts entries that are not zero. These two have uninitialised arrays, so they say what is in use.
@occupancy.parts_of.register
def _parts_of_heap(heap: Heap) -> list[object]:
    return [heap.entries[1 : heap.state.length + 1]]


@occupancy.parts_of.register
def _parts_of_path_search(search: paths.PathSearch) -> list[object]:
    return [search.space, search.labels, search.reached[: search.state.reached], search.open]
