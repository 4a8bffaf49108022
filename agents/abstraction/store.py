"""A cache of the hierarchies that agents share, so that only the first run on a map has to build one."""

import math
import mmap
import tempfile
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from copy import deepcopy

import numpy as np

from agentsearch_gym.agents.abstraction import build, repair
from agentsearch_gym.agents.abstraction.graph import Graph
from agentsearch_gym.agents.abstraction.variants import Variant
from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.briefing import GraphBriefing
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.jit import running_seconds

BYTES_KEPT = 2**28
"""Older hierarchies are forgotten once all of them take more than this. The latest is kept whatever its size."""

LARGEST_PLAIN_COPY = 2**22
"""An empty map's hierarchy of more bytes than this is copied lazily, page by page."""

_kept: OrderedDict[Hashable, tuple[Callable[[], Graph], int]] = OrderedDict()
_building = threading.Lock()


def graph_for(briefing: Briefing | GraphBriefing, variant: Variant, seed: int) -> tuple[Graph, float]:
    """Return the hierarchy that an agent begins with, and the seconds spent building it, which are 0 if it was kept.

    The hierarchy of a known map or network is shared, and must not be changed. On an unknown map, the agent gets a
    private copy of the hierarchy of an empty map.
    """
    known = briefing.known_map
    seconds = 0.0
    movement = briefing.movement if isinstance(briefing, Briefing) else None
    key = (known.digest if known else briefing.extent, movement, variant.name, seed)
    with _building:
        if key not in _kept:
            began = running_seconds()
            graph = _build(briefing, variant, seed)
            hand_out = (lambda: graph) if known else _copier(graph)
            _kept[key] = hand_out, graph.nbytes
            while len(_kept) > 1 and sum(size for _, size in _kept.values()) > BYTES_KEPT:
                _kept.popitem(last=False)
            seconds = running_seconds() - began
        _kept.move_to_end(key)
        hand_out, _ = _kept[key]
        return hand_out(), seconds


def _build(briefing: Briefing | GraphBriefing, variant: Variant, seed: int) -> Graph:
    if isinstance(briefing, Briefing):
        build.check_area(briefing.shape)
        grid_map = briefing.known_map or GridMap(np.zeros(briefing.shape, bool))
        return build.build_on_map(grid_map, briefing.movement, variant, seed)
    if briefing.known_map is None:
        raise InputError("a hierarchy needs the whole graph beforehand: set sensing_radius=None (--radius all)")
    return build.build_on_network(briefing.known_map, variant, seed)


def _copier(graph: Graph) -> Callable[[], Graph]:
    if graph.nbytes > LARGEST_PLAIN_COPY:
        return _CopyOnWrite(graph).copy
    roomy = graph.resized(*repair.room_for_repairs(graph))
    return lambda: deepcopy(roomy)


class _CopyOnWrite:
    """A graph in a temporary file. A copy is a private mapping of it, and costs only the pages that it touches."""

    def __init__(self, graph: Graph) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as this object)
        weakref.finalize(self, self._file.close)
        self._used = graph.used
        self._arrays = {}
        offset = 0
        lengths = graph.lengths_for(*repair.room_for_repairs(graph))
        for name, values in graph.arrays().items():
            length = lengths.get(name, len(values))
            self._arrays[name] = (values.dtype, length, offset)
            self._file.seek(offset)
            self._file.write(values.view(np.uint8).data)
            pages = math.ceil(length * values.itemsize / mmap.PAGESIZE)
            offset += pages * mmap.PAGESIZE
        self._file.truncate(offset)
        self._grid = graph.grid

    def copy(self) -> Graph:
        pages = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_COPY)
        arrays = {name: np.frombuffer(pages, *place) for name, place in self._arrays.items()}
        return Graph(
            grid=self._grid,
            first_placed=self._grid.size,
            first_abstract=self._grid.size,
            used=deepcopy(self._used),
            rate=0.0,
            **arrays,
        )
