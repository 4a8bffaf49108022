"""D* Lite: Koenig and Likhachev (2002), in their optimized version.

It searches from the goal towards the agent, taking unknown cells for free, and repairs that search as cells change.
A cell's g is its cost to the goal as of its last expansion, and its rhs is the least cost + g among its neighbours.
The queue holds the cells at which the two differ. The agent moves to the neighbour with the least cost + g.

Each cell whose g is set is an expansion. One that only goes back into the queue with a higher key looks at no
neighbour, so it is no work; the counter `requeued` has those. Each rhs worked out again for a changed cell is an
update. Following g is not counted as work, just as following a plan is not.

It departs from the paper in these ways:

- Among equal keys, a cell whose g is too low comes first, and then the one queued last. The paper takes the least g,
  and so expands every cell of every cheapest path. Among equal moves the agent chooses as LRTA* does.
- A cell that turns out to be a wall leaves the queue at once.
- The search lasts from trial to trial, as if the agent had walked back to the start.
- On a graph that it does not know, a node that it has yet to stand on is taken to lead to the goal at a cost of h0.

Its h is a distance to the agent, not to the goal, and must be consistent. A table gives it as the difference between
two cells' entries.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.search import priority_queue
from agentsearch_gym.agents.search.belief import GraphBelief, was_eased
from agentsearch_gym.agents.search.cell_queue import CellQueue, dequeue, is_empty, note_changes, note_known_nodes
from agentsearch_gym.agents.search.heuristic_agent import EstimateSource, GridDistance
from agentsearch_gym.agents.search.lookahead import NO_CELL
from agentsearch_gym.agents.search.plan import moves_by_steps
from agentsearch_gym.agents.search.priority_queue import PriorityQueue
from agentsearch_gym.core.estimate import Estimate, OpenDistance, Tabulated, WeightedDistance, first_estimate
from agentsearch_gym.core.space import INFINITY, NO_MOVES, AnyView, Space, can_expand, unit_of
from agentsearch_gym.graph.chart import Chart
from agentsearch_gym.jit import generic, record_type, unsigned, wide

# Costs are stored minus INFINITY, so that memory that was never touched reads as infinite.
_NODE = record_type(g=np.int64, rhs=np.int64, reached_in=np.int64)
_HIGHEST_KM = INFINITY // 4


class Search(NamedTuple):
    space: Space
    belief: tk.AnyBelief
    h0: Estimate
    rounding: int  # the units by which h may break the triangle inequality, through being rounded down
    nodes: NDArray[np.void]  # by cell: g, rhs, and the latest repair that reached it
    queue: PriorityQueue
    state: tk.Record  # the paper's s_start and k_m, the counts of repairs and expansions, and the agent's next cell


class DStarMemory(NamedTuple):
    search: Search
    changed: CellQueue
    tally: tk.Record


@generic
def estimate_between(estimate: Estimate, space: Space, cell: int, other: int) -> int:
    """Return what an estimate gives for a cell when another is its target, in units."""
    return tk.open_distance(space, cell, other)


@estimate_between.on(WeightedDistance)
def _weighted(estimate: WeightedDistance, space: Space, cell: int, other: int) -> int:
    moved = WeightedDistance(
        target=other, weight=estimate.weight, highest=estimate.highest, consistent=estimate.consistent
    )
    return first_estimate(moved, space, cell)


@estimate_between.on(GridDistance)
def _across_grid(estimate: GridDistance, space: Space, cell: int, other: int) -> int:
    moved = GridDistance(  # kernels have no `_replace`
        target=other,
        grid=estimate.grid,
        euclidean=estimate.euclidean,
        diagonal=estimate.diagonal,
        scale=estimate.scale,
        weight=estimate.weight,
        highest=estimate.highest,
        consistent=estimate.consistent,
    )
    return first_estimate(moved, space, cell)


@estimate_between.on(Tabulated)
def _difference(estimate: Tabulated, space: Space, cell: int, other: int) -> int:
    """A consistent table changes along a path by no more than the path costs."""
    return abs(first_estimate(estimate, space, cell) - first_estimate(estimate, space, other))


@tk.kernel
def g(search: Search, cell: int) -> int:
    return int(search.nodes[unsigned(cell)].g + INFINITY)


@tk.kernel
def rhs(search: Search, cell: int) -> int:
    return int(search.nodes[unsigned(cell)].rhs + INFINITY)


@tk.kernel
def set_g(search: Search, cell: int, value: int) -> None:
    search.nodes[unsigned(cell)].g = value - INFINITY


@tk.kernel
def set_rhs(search: Search, cell: int, value: int) -> None:
    search.nodes[unsigned(cell)].rhs = value - INFINITY


@tk.kernel
def calculate_key(search: Search, cell: int) -> int:
    h = estimate_between(search.h0, search.space, cell, search.state.start)
    if g(search, cell) < rhs(search, cell):
        return int(g(search, cell) + h + search.state.km - 1 - search.rounding)  # it goes before equal keys
    return int(rhs(search, cell) + h + search.state.km)


@tk.kernel
def update_vertex(search: Search, cell: int) -> None:
    if g(search, cell) != rhs(search, cell):
        priority_queue.put(search.queue, cell, calculate_key(search, cell), search.state.expansions)
    else:
        priority_queue.take_out(search.queue, cell)


@tk.kernel(inline=False)
def recompute_rhs(search: Search, cell: int) -> None:
    space = search.space
    least = INFINITY
    if cell == search.h0.target or not can_expand(search.belief, cell):
        least = first_estimate(search.h0, space, cell)
    else:
        for move in tk.each_move(tk.possible_moves(search.belief, cell)):
            least = min(least, tk.edge_cost(space, cell, move) + g(search, tk.neighbour(space, cell, move)))
    set_rhs(search, cell, least)
    update_vertex(search, cell)


@tk.kernel(inline=False)
def compute_shortest_path(search: Search, tally: tk.Record) -> None:
    queue, state = search.queue, search.state
    state.repairs += 1
    while True:
        cell = priority_queue.first_cell(queue)
        if cell == NO_CELL or priority_queue.key_of(queue, cell) >= rhs(search, state.start) + state.km:
            return
        if priority_queue.key_of(queue, cell) < calculate_key(search, cell):  # it was queued before the agent moved
            update_vertex(search, cell)
            tally.requeued += 1
            continue
        expand(search, cell, tally)


@tk.kernel
def expand(search: Search, cell: int, tally: tk.Record) -> None:
    """Lower a cell's g to its rhs if it is overconsistent, or else make it infinite. Then update its neighbours."""
    space = search.space
    tk.count_search(tally, 1, _newly_reached(search, cell))
    search.state.expansions += 1
    old_g = g(search, cell)
    overconsistent = old_g > rhs(search, cell)
    set_g(search, cell, rhs(search, cell) if overconsistent else INFINITY)
    update_vertex(search, cell)
    for move in tk.each_move(tk.possible_moves(search.belief, cell)):
        other = wide(tk.neighbour(space, cell, move))
        cost = tk.edge_cost(space, cell, move)
        tally.generated += _newly_reached(search, other)
        if overconsistent and cost + g(search, cell) < rhs(search, other):
            set_rhs(search, other, cost + g(search, cell))
            update_vertex(search, other)
        elif not overconsistent and cost + old_g == rhs(search, other):  # its rhs rested on the old g
            recompute_rhs(search, other)


@tk.kernel
def _newly_reached(search: Search, cell: int) -> bool:
    node = search.nodes[unsigned(cell)]
    is_new = node.reached_in != search.state.repairs
    node.reached_in = search.state.repairs
    return bool(is_new)


@tk.kernel
def move_start(search: Search, here: int) -> None:
    """Raise k_m by as much as any h can have fallen, so that the keys in the queue stay lower bounds."""
    state = search.state
    if state.start == NO_CELL:
        state.start = here
        priority_queue.clear_queue(search.queue)
        recompute_rhs(search, search.h0.target)
    elif state.start != here:
        state.km += estimate_between(search.h0, search.space, state.start, here) + search.rounding
        state.start = here
    if state.km > _HIGHEST_KM:
        priority_queue.lower_all_keys(search.queue, state.km)
        state.km = 0


@tk.kernel
def take_in_change(search: Search, cell: int, tally: tk.Record) -> None:
    """Update a cell whose edges have changed."""
    may_have_gained = cell == search.state.start or was_eased(search.belief) or not can_expand(search.belief, cell)
    if rhs(search, cell) == INFINITY and not may_have_gained:
        return  # the search has not come this far, and the cell has gained no way to it
    if tk.possible_moves(search.belief, cell) == NO_MOVES:
        set_g(search, cell, INFINITY)
    recompute_rhs(search, cell)
    tally.updates += 1


@tk.kernel
def best_move(search: Search, here: int, moves: int) -> int:
    space = search.space
    best, least = tk.NO_ROUTE, INFINITY
    for move in tk.each_move(moves):
        cost = tk.edge_cost(space, here, move) + g(search, tk.neighbour(space, here, move))
        if cost < least or (cost == least and tk.tie_order(space, here, move) < tk.tie_order(space, here, best)):
            best, least = move, cost
    return best


@tk.kernel
def act(memory: DStarMemory, view: AnyView) -> int:
    search, changed, tally = memory.search, memory.changed, memory.tally
    here = wide(view.cell)
    tk.sense(search.belief, view)
    note_changes(search.belief, search.space, changed)
    if not is_empty(changed) or here != search.state.heading_for:
        move_start(search, here)
        while not is_empty(changed):
            take_in_change(search, wide(dequeue(changed)), tally)
        compute_shortest_path(search, tally)
    move = best_move(search, here, view.legal)
    if move != tk.NO_ROUTE:
        search.state.heading_for = tk.neighbour(search.space, here, move)
    return move


@tk.kernel
def _step_down(search: Search, cell: int) -> tuple[int, int]:
    """Return the best move from a cell and where it leads, or NO_ROUTE if that does not lower g."""
    move = best_move(search, cell, tk.possible_moves(search.belief, cell))
    if move == tk.NO_ROUTE:
        return tk.NO_ROUTE, cell
    there = wide(tk.neighbour(search.space, cell, move))
    return (move, there) if g(search, there) < g(search, cell) else (tk.NO_ROUTE, cell)


class DStarLite(tk.HeuristicAgent[DStarMemory]):
    """Follows a shortest path over all that it knows, and repairs its search when the map changes. Not real-time.

    Args:
        heuristic: The first estimate, as for `HeuristicAgent`. It must be known to be consistent.
        heuristic_weight: Multiplies it.
    """

    printed_name = "D* Lite"
    paper = "Koenig and Likhachev (2002), D* Lite"
    guarantee = "Reaches the goal or reports that it is unreachable, and converges on an optimal path."
    optimal = True
    spaces = tk.ALL_SPACES
    real_time = agent_centered = False
    counters = ("requeued",)
    keeps_count_of = ()  # it learns distances of its own, whose changes are not counted
    on_surprise = tk.OnSurprise.REPAIRS
    act_kernel = act

    def __init__(self, heuristic: EstimateSource = None, heuristic_weight: float = 1) -> None:
        super().__init__(heuristic, heuristic_weight)
        self.optimal = True  # it refuses any estimate that could be too high

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> DStarMemory:
        space = briefing.space
        h0 = briefing.estimate or OpenDistance(briefing.goal_cell)
        if not getattr(h0, "consistent", True):
            raise tk.InputError(
                "D* Lite needs a heuristic that is known to be consistent, and in this world this one is not; "
                "leave out heuristic and heuristic_weight, or use astar"
            )
        is_exact = isinstance(h0, Tabulated) or (isinstance(h0, OpenDistance) and not isinstance(space, Chart))
        search = Search(
            space=space,
            belief=tk.Belief.empty(briefing, tally),
            h0=h0,
            rounding=0 if is_exact else 2,
            nodes=space.zeros(_NODE),
            queue=PriorityQueue.on(space),
            state=tk.new_record(start=NO_CELL, km=0, repairs=0, expansions=0, heading_for=NO_CELL),
        )
        return DStarMemory(search=search, changed=CellQueue.with_room(space.size, space), tally=tally)

    def kept_memory(self, earlier: DStarMemory, new: DStarMemory) -> DStarMemory:
        """Keep the whole search if the goal is the same, and otherwise only the belief.

        The search also goes if a graph was charted without it, as it is while the agent is a policy's backup.
        """
        belief = earlier.search.belief
        is_outdated = isinstance(belief, GraphBelief) and belief.catch_up()
        if earlier.search.h0.target == new.search.h0.target and not is_outdated:
            return earlier
        if isinstance(belief, GraphBelief):
            note_known_nodes(belief, new.changed)
        return new._replace(search=new.search._replace(belief=belief))

    def planned_moves(self, cell: int) -> list[int]:
        """Follow g down to the goal."""
        return moves_by_steps(partial(_step_down, self.memory.search), cell)

    def learned(self) -> dict[str, NDArray[np.float64]]:
        """Return its g, which is a cost to the goal and so is what other agents call h. A cell without one has h0."""
        search = self.memory.search
        space = search.space
        costs = space.as_map(search.nodes["g"]) + INFINITY
        first = tk.Heuristic.to_goal(self.briefing, self.tally).distances()
        return {"h": np.where(costs < INFINITY, costs / unit_of(space), first)}
