"""PRA*: Sturtevant and Buro, "Partial Pathfinding Using Map Abstraction and Refinement" (2005).

It plans by refining a path through a hierarchy; `abstraction.refinement` has the steps. On a known map or graph it
shares one hierarchy with every other run there. On an unknown map it begins with the hierarchy of an empty one,
repairs that as walls appear, and plans again as soon as its route is blocked. A graph has no such empty version,
so it must be known.

Expansions and generated nodes are summed over the searches on all levels. It learns no values, so it makes no updates.
Building and repairing the hierarchy are not counted as work.
"""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.abstraction.graph import Graph
from agentsearch_gym.agents.abstraction.hierarchy import Hierarchy
from agentsearch_gym.agents.abstraction.refinement import CycleGuard, Method, new_journey, plan_route
from agentsearch_gym.agents.abstraction.repair import Damage, block_cell, repair, with_more_room
from agentsearch_gym.agents.abstraction.search import Search
from agentsearch_gym.agents.abstraction.store import graph_for
from agentsearch_gym.agents.abstraction.variants import chosen_variant, parse_variant
from agentsearch_gym.agents.search.belief import SEEN_BLOCKED
from agentsearch_gym.agents.search.plan import begin_plan, plan_back
from agentsearch_gym.core.agent import NEEDS_ROOM
from agentsearch_gym.core.space import GRAPH, GRID
from agentsearch_gym.errors import whole_number
from agentsearch_gym.graph.briefing import GraphBriefing
from agentsearch_gym.jit import generic, wide


class PRAMemory(NamedTuple):
    belief: tk.AnyBelief
    graph: Graph
    damage: Damage
    search: Search
    guard: CycleGuard
    method: Method
    plan: tk.Plan
    offset: int  # add this to a cell's number in the agent's space to get its number in the hierarchy
    goal: int
    tally: tk.Record


@tk.kernel
def act(memory: PRAMemory, view: tk.AnyView) -> int:
    belief, graph, search, guard, plan = memory.belief, memory.graph, memory.search, memory.guard, memory.plan
    planned = tk.sense_and_check(plan, belief, view)
    if not _repair_for_walls(belief, graph, memory.damage, guard):
        return NEEDS_ROOM
    if not planned:
        start, goal = memory.offset + view.cell, memory.offset + memory.goal
        if not plan_route(graph, search, guard, memory.method, start, goal):
            return tk.NO_ROUTE
        tk.count_search(memory.tally, search.state.expansions, search.state.generated)
        _plan_moves(memory)
    return tk.next_move(plan)


@generic
def _repair_for_walls(belief: tk.AnyBelief, graph: Graph, damage: Damage, guard: CycleGuard) -> bool:
    """Take the walls that have just been sensed out of the hierarchy. Return False if that needs more room."""
    return True  # only a grid has walls


@_repair_for_walls.on(tk.Belief)
def _repair_grid(belief: tk.Belief, graph: Graph, damage: Damage, guard: CycleGuard) -> bool:
    for index in range(belief.state.fresh):
        if belief.seen[belief.fresh[index]] & SEEN_BLOCKED:
            block_cell(graph, damage, wide(belief.fresh[index]))
    if damage.state.end:  # some node awaits repair
        if not repair(graph, damage):
            return False
        new_journey(guard)  # on a changed map, coming back to a cell is no sign of a cycle
    return True


@tk.kernel
def _block_cells(graph: Graph, damage: Damage, cells: NDArray[np.intp]) -> None:
    for cell in cells:
        block_cell(graph, damage, cell)


@tk.kernel
def _plan_moves(memory: PRAMemory) -> None:
    """Turn the search's path of nodes into a plan of moves."""
    plan = memory.plan
    path = memory.search.path[: memory.search.state.length]
    begin_plan(plan, wide(path[-1]) - memory.offset)
    for index in range(len(path) - 1, 0, -1):
        cell = wide(path[index]) - memory.offset
        before = wide(path[index - 1]) - memory.offset
        way_back = 0
        while tk.neighbour(plan.space, cell, way_back) != before:
            way_back += 1
        plan_back(plan, way_back)


@tk.kernel
def review(memory: PRAMemory, reached_goal: bool) -> bool:
    new_journey(memory.guard)
    return tk.review_planner(memory, reached_goal)


class PRAStar(tk.CompiledAgent[PRAMemory]):
    """Plans over a hierarchy of abstractions of the map, as games do. Its paths can be longer than the optimum.

    Args:
        abstraction: Any variant that `build_hierarchy` takes. By default CA(n) on a map, and CA(i) on a graph.
        k: Refine only the first k edges of each level's path before moving. By default it refines all.
        refinement: "pra", or "simple" for narrower corridors, less work and longer paths.
        seed: For the abstractions that make random choices.
    """

    printed_name = "PRA*"
    paper = "Sturtevant and Buro (2005), Partial Pathfinding Using Map Abstraction and Refinement"
    guarantee = "Reaches a reachable goal, and converges on a path that may be longer than the optimum."
    spaces = (GRID, GRAPH)
    real_time = agent_centered = False
    on_surprise = tk.OnSurprise.TAKES_IN_WALLS
    act_kernel = act
    review_kernel = review

    def __init__(
        self, abstraction: str | None = None, k: int | None = None, refinement: str = "pra", seed: int = 0
    ) -> None:
        self.abstraction = None if abstraction is None else parse_variant(abstraction).name
        self.k = k
        self.refinement = refinement
        self.seed = whole_number("seed", seed, 0, 2**64 - 1)
        self._method = Method.named(refinement, k, "larger-g")

    def new_memory(self, briefing: tk.Briefing | GraphBriefing, tally: tk.Record) -> PRAMemory:
        variant = chosen_variant(self.abstraction, briefing.kind == GRAPH)
        graph, self.setup_seconds = graph_for(briefing, variant, self.seed)
        damage = Damage.on(graph)
        if briefing.sightings:  # it begins anew, or from a map that it was given
            _block_cells(graph, damage, np.flatnonzero(briefing.sightings.seen & SEEN_BLOCKED))
            while not repair(graph, damage):
                graph, damage = with_more_room(graph, damage)
        return PRAMemory(
            belief=tk.Belief.empty(briefing, tally),
            graph=graph,
            damage=damage,
            search=Search.on(graph),
            guard=CycleGuard.on(graph),
            method=self._method,
            plan=tk.Plan.of_any_length(briefing.space),
            offset=graph.first_placed if graph.on_network else 0,
            goal=briefing.goal_cell,
            tally=tally,
        )

    def kept_memory(self, earlier: PRAMemory, new: PRAMemory) -> PRAMemory:
        return earlier._replace(goal=new.goal)

    def hierarchy(self) -> Hierarchy:
        """Return a copy of the hierarchy of what it now believes."""
        graph = deepcopy(self.memory.graph)
        network = self.briefing.known_map if graph.on_network else None
        variant = chosen_variant(self.abstraction, graph.on_network)
        return Hierarchy(graph, variant.name, "the agent's belief", network)

    def make_room(self) -> None:
        graph, damage = with_more_room(self.memory.graph, self.memory.damage)
        self.memory = self.memory._replace(graph=graph, damage=damage, search=Search.on(graph))
