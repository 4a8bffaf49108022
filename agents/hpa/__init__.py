"""HPA*: Botea, Müller and Schaeffer, "Near Optimal Hierarchical Path-Finding" (2004), with one level of clusters.

It joins its cell and the goal to the abstract graph of `clusters`, finds a path there by A*, refines each edge
by A* within one cluster, and smooths the result. It takes unknown cells for free, and plans again as soon as it sees
that its route is blocked. Ties in the abstract search go to the node generated last, then by cell order.

On a known map the abstract graph is built beforehand, as in the paper, and that is reported as set-up. Otherwise each
part is built when a search first needs it, and counts as work. It departs from the paper in two more ways:

- Smoothing looks for a straight line only to the next `SMOOTHING_REACH` cells of the path, so that its work is in
  proportion to the path. Each look is an expansion, as is each move that it tests.
- The whole path is refined before the first move.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.astar import plan_route
from agentsearch_gym.agents.hpa import clusters
from agentsearch_gym.agents.hpa.smoothing import Path, begin_path, extend_path, plan_smoothed
from agentsearch_gym.agents.search.belief import SEEN_BLOCKED
from agentsearch_gym.agents.search.heuristic_agent import EstimateSource
from agentsearch_gym.agents.search.lookahead import NO_CELL
from agentsearch_gym.agents.search.priority_queue import PriorityQueue, clear_queue, first_cell, put, take_out
from agentsearch_gym.core.estimate import Estimate, OpenDistance, first_estimate, is_inflated
from agentsearch_gym.core.paths import PathSearch
from agentsearch_gym.errors import true_or_false, whole_number
from agentsearch_gym.jit import record_type, running_seconds, wide

LARGEST_CLUSTER = 256
SMOOTHING_REACH = 32

_NODE = record_type(g=np.int64, reached_in=np.int64, parent=np.uint32, closed=np.bool_)


class AbstractSearch(NamedTuple):
    h0: Estimate
    nodes: NDArray[np.void]  # by cell; an entry is valid only if its `reached_in` is this search's number
    open: PriorityQueue
    from_start: NDArray[np.int64]  # by slot: the start's distance to each node of its cluster
    from_goal: NDArray[np.int64]  # the same for the goal
    state: tk.Record  # this search's `number`, and its `expansions`


class HPAMemory(NamedTuple):
    belief: tk.Belief
    graph: clusters.Clusters
    abstract: AbstractSearch
    local: PathSearch  # for searches within one cluster
    edge: tk.Plan  # the moves of the abstract edge that is being refined
    path: Path
    reach: int  # how many cells ahead smoothing looks; 1 leaves the path as it is
    plan: tk.Plan
    tally: tk.Record


@tk.kernel(inline=False)
def search_abstract_graph(memory: HPAMemory, start: int, goal: int) -> bool:
    """Join the start and the goal to their clusters' nodes, and run A*. Return whether it found a path."""
    belief, graph, search, local = memory.belief, memory.graph, memory.abstract, memory.local
    clusters.measure_from(graph, belief, local, goal, goal, search.from_goal)
    direct = clusters.measure_from(graph, belief, local, start, goal, search.from_start)
    search.state.number += 1
    search.state.expansions = 0
    clear_queue(search.open)
    generate(memory, start, start, 0)
    generate(memory, start, goal, direct)
    while True:
        cell = first_cell(search.open)
        if cell in (NO_CELL, goal):
            tk.count_search(memory.tally, search.state.expansions, 0)
            return cell == goal
        expand(memory, cell, start, goal)


@tk.kernel
def expand(memory: HPAMemory, cell: int, start: int, goal: int) -> None:
    belief, graph, search, local = memory.belief, memory.graph, memory.abstract, memory.local
    take_out(search.open, cell)
    search.nodes[cell].closed = True
    search.state.expansions += 1
    g = search.nodes[cell].g
    cluster = clusters.cluster_of(graph, cell)
    count = clusters.count_nodes(graph, belief, cluster)
    slot = clusters.slot_of(graph, cluster, cell)
    if cell != start:
        clusters.store_distances(graph, belief, local, cluster, slot)
    distances = search.from_start if cell == start else graph.distances[cluster, slot]
    for other in range(count):
        generate(memory, cell, wide(graph.nodes[cluster, other].cell), g + distances[other])
    if slot != clusters.NO_SLOT:
        for move in tk.each_move(graph.nodes[cluster, slot].exits):
            generate(memory, cell, wide(tk.neighbour(graph.grid, cell, move)), g + graph.grid.straight)
        if cluster == clusters.cluster_of(graph, goal):
            generate(memory, cell, goal, g + search.from_goal[slot])


@tk.kernel
def generate(memory: HPAMemory, parent: int, cell: int, g: int) -> None:
    search = memory.abstract
    node = search.nodes[cell]
    if g >= tk.INFINITY:
        return
    is_new = node.reached_in != search.state.number
    stays_closed = node.closed and is_inflated(search.h0)
    if is_new or (g < node.g and not stays_closed):
        node.g = g
        node.parent = parent
        node.reached_in = search.state.number
        node.closed = False
        put(search.open, cell, g + first_estimate(search.h0, memory.graph.grid, cell), search.state.expansions)
        memory.tally.generated += is_new


@tk.kernel(inline=False)
def refine(memory: HPAMemory, start: int, goal: int) -> None:
    """Turn the abstract path into one of cells, from the goal back."""
    belief, graph, local, edge, path = memory.belief, memory.graph, memory.local, memory.edge, memory.path
    begin_path(path, goal)
    node = goal
    while node != start:
        parent = wide(memory.abstract.nodes[node].parent)
        cluster = clusters.cluster_of(graph, node)
        if clusters.cluster_of(graph, parent) == cluster:
            within = clusters.Within(belief, clusters.bounds_of(graph, cluster))
            clusters.search_within(local, within, node, parent)
            plan_route(edge, local, within, node, parent)
            while tk.next_move(edge) != tk.NO_ROUTE:
                extend_path(path, edge.state.cell)
        else:
            extend_path(path, parent)
        node = parent


@tk.kernel
def act(memory: HPAMemory, view: tk.View) -> int:
    belief, plan = memory.belief, memory.plan
    here, goal = wide(view.cell), memory.abstract.h0.target
    planned = tk.sense_and_check(plan, belief, view)
    for cell in belief.fresh[: belief.state.fresh]:
        if belief.seen[cell] & SEEN_BLOCKED:
            clusters.add_wall(memory.graph, wide(cell))
    if not planned:
        if not search_abstract_graph(memory, here, goal):
            return tk.NO_ROUTE
        refine(memory, here, goal)
        plan_smoothed(plan, memory.path, belief, memory.reach)
    return tk.next_move(plan)


class HPAStar(tk.HeuristicAgent[HPAMemory]):
    """Plans across square clusters whose crossing costs it stores. Its paths can be longer than the optimum.

    Args:
        cluster_size: The side of a cluster, in cells.
        smooth: Whether it cuts the refined path's detours by straight lines.
        heuristic: The first estimate, as for `HeuristicAgent`.
        heuristic_weight: Multiplies it.
    """

    printed_name = "HPA*"
    paper = "Botea, Müller and Schaeffer (2004), Near Optimal Hierarchical Path-Finding"
    guarantee = "Reaches a reachable goal, and converges on a path that may be longer than the optimum."
    real_time = agent_centered = False
    on_surprise = tk.OnSurprise.TAKES_IN_WALLS
    act_kernel = act
    review_kernel = tk.review_planner

    def __init__(
        self, cluster_size: int = 10, smooth: bool = True, heuristic: EstimateSource = None, heuristic_weight: float = 1
    ) -> None:
        super().__init__(heuristic, heuristic_weight)
        self.cluster_size = whole_number("cluster_size", cluster_size, 2, LARGEST_CLUSTER)
        self.smooth = true_or_false("smooth", smooth)

    def new_memory(self, briefing: tk.Briefing, tally: tk.Record) -> HPAMemory:
        grid = briefing.grid
        known = briefing.known_map
        if known is None:
            graph = clusters.Clusters.unknown(grid, self.cluster_size)
            if briefing.sightings:  # it begins anew, or from a map that it was given
                rows, columns = np.nonzero(grid.as_map(briefing.sightings.seen) & SEEN_BLOCKED)
                graph.clusters["has_walls"][rows // graph.side * graph.across + columns // graph.side] = True
        else:
            began = running_seconds()
            graph = clusters.clusters_of(known, briefing.movement, self.cluster_size)
            self.setup_seconds = running_seconds() - began
        slots = graph.nodes.shape[1]
        abstract = AbstractSearch(
            h0=briefing.estimate or OpenDistance(briefing.goal_cell),
            nodes=grid.zeros(_NODE),
            open=PriorityQueue.on(grid),
            from_start=np.zeros(slots, np.int64),
            from_goal=np.zeros(slots, np.int64),
            state=tk.new_record(number=0, expansions=0),
        )
        return HPAMemory(
            belief=tk.Belief.empty(briefing, tally),
            graph=graph,
            abstract=abstract,
            local=PathSearch.on(grid),
            edge=tk.Plan.of_any_length(grid),
            path=Path.on(grid),
            reach=SMOOTHING_REACH if self.smooth else 1,
            plan=tk.Plan.of_any_length(grid),
            tally=tally,
        )

    def kept_memory(self, earlier: HPAMemory, new: HPAMemory) -> HPAMemory:
        return new._replace(belief=earlier.belief, graph=earlier.graph)
