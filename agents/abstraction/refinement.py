"""Finding a path by refinement: PRA*(∞), partial PRA*(k) (Sturtevant and Buro 2005), and simple refinement.

A path on one level becomes the corridor for a single A* search on the level below, down to level 0. PRA*
begins with a search of a whole middle level, and its corridors take in the path's neighbours. Simple
refinement begins where the two ends meet, and keeps to the path itself. Neither smooths its result.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.abstraction.graph import NONE, Graph, across, adjacent, ancestor, edge_slots
from agentsearch_gym.agents.abstraction.search import LevelQuery, Search, add_to_corridor, begin_query, search_level
from agentsearch_gym.errors import unknown_name, whole_number
from agentsearch_gym.jit import Record, kernel, new_record, wide
from agentsearch_gym.jit.zeros import lazy_zeros

REFINEMENTS = ("pra", "simple")
TIE_RULES = ("larger-g", "arbitrary")
UNLIMITED = 2**62
_APART = -1


class Method(NamedTuple):
    """How to refine a path."""

    k: int  # how many edges of each level's path are refined
    simple: bool
    larger_g: bool

    @classmethod
    def named(cls, refinement: str, k: float | None, ties: str) -> "Method":
        """Check the user's settings."""
        if refinement not in REFINEMENTS:
            raise unknown_name("refinement", refinement, REFINEMENTS)
        if ties not in TIE_RULES:
            raise unknown_name("tie rule", ties, TIE_RULES)
        edges = UNLIMITED if k is None or k == math.inf else whole_number("k", k)
        return cls(k=edges, simple=refinement == "simple", larger_g=ties == "larger-g")


class CycleGuard(NamedTuple):
    """Notices when a plan begins where an earlier one did, since partial plans can go round in a circle for ever.

    A journey is a series of plans towards one goal on an unchanged map.
    """

    began: NDArray[np.int64]  # by node of level 0: the last journey on which a plan began there
    state: Record  # the number of this `journey`, and whether it has `tripped` the guard by repeating itself

    @classmethod
    def on(cls, graph: Graph) -> "CycleGuard":
        return cls(began=lazy_zeros(graph.first_abstract, np.int64), state=new_record(journey=1, tripped=False))


@kernel
def new_journey(guard: CycleGuard) -> None:
    guard.state.journey += 1
    guard.state.tripped = False


@kernel(inline=False)
def plan_route(graph: Graph, search: Search, guard: CycleGuard, method: Method, start: int, goal: int) -> bool:
    """Leave in `search.path` the nodes from `start` to the goal, or with a small k the first few of them.

    Return False if there is no path.
    """
    begin_query(search)
    level = _meeting_level(graph, start, goal)
    if level == _APART:
        return False
    k = _guarded(guard, method.k, start)
    if method.simple or level == 0:
        search.path[0], search.path[1] = ancestor(graph, start, level), ancestor(graph, goal, level)
        search.state.length = 1 if search.path[0] == search.path[1] else 2
    else:
        level = _start_level(graph, level)
        origin, end = wide(ancestor(graph, start, level)), wide(ancestor(graph, goal, level))
        query = LevelQuery(start=origin, target=end, aim=end, anywhere=True, larger_g=method.larger_g)
        search_level(graph, search, query)
    for below in range(level - 1, -1, -1):
        length = min(search.state.length, k + 1)
        _lay_corridor(graph, search, length, not method.simple)
        origin = wide(ancestor(graph, start, below))
        target = aim = wide(ancestor(graph, goal, below))
        if search.path[length - 1] != graph.parent[target]:
            target = wide(search.path[length - 1])
            aim = wide(search.path[min(length, search.state.length - 1)])  # the first node cut off, if any was
        query = LevelQuery(start=origin, target=target, aim=aim, anywhere=False, larger_g=method.larger_g)
        search_level(graph, search, query)
    return True


@kernel
def _meeting_level(graph: Graph, start: int, goal: int) -> int:
    """Return the lowest level on which the ends' ancestors are equal or adjacent, or _APART if there is none."""
    level = 0
    while start != goal and not adjacent(graph, start, goal):
        start, goal = graph.parent[start], graph.parent[goal]
        level += 1
        if start == NONE or goal == NONE:
            return _APART
    return level


@kernel
def _start_level(graph: Graph, meeting_level: int) -> int:
    """Return the level that PRA* searches first. The paper says half the meeting level, but its numbers need this."""
    level = max(1, (meeting_level + 1) // 2 - 1)
    while level > 1 and graph.level_sizes[level + 1] < int(2 * math.sqrt(graph.level_sizes[0])):
        level -= 1
    return level


@kernel
def _guarded(guard: CycleGuard, k: int, start: int) -> int:
    """Return k, or UNLIMITED from the moment that this journey repeats itself."""
    if k != UNLIMITED:
        guard.state.tripped |= guard.began[start] == guard.state.journey
        guard.began[start] = guard.state.journey
    return UNLIMITED if guard.state.tripped else k


@kernel
def _lay_corridor(graph: Graph, search: Search, length: int, with_neighbours: bool) -> None:
    for node in search.path[:length]:
        add_to_corridor(search, node)
        if with_neighbours:
            for slot in edge_slots(graph, node):
                add_to_corridor(search, across(graph, node, slot))
