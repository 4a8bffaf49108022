"""LRTS: Bulitko and Lee, "Learning in Real-Time Search: A Unifying Framework" (2006).

Whenever it has no plan it looks `depth` moves ahead in full, taking unknown cells for free. A cell's level is the
fewest moves that reach it, and its f is gamma·g + h. The agent raises h here to the greatest, over the levels, of the
least f on that level, and walks to the best cell of the last level. Once a trial's learning has passed `quota`, a rise
sends it back instead, to where it last set out from.

The best cell has the least f, then the greatest g, then comes first in cell order, so depth 1 gives LRTA*'s moves.
Where the paper leaves it open, or assumes a known map:

- g is the cheapest cost through the levels before the last. A cell whose g falls is expanded, and counted, again.
- The last level is the first that has the goal, or a graph's node whose edges are not yet known.
- A plan is dropped as soon as it is seen to be illegal, or dearer than was assumed.
- With nowhere to go back to, the agent goes on at once. The paper's stays put, and then makes the same choice.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.search import heuristic_agent, weighting
from agentsearch_gym.agents.search.cell_queue import CellQueue, dequeue, enqueue, is_empty
from agentsearch_gym.agents.search.lookahead import NO_CELL
from agentsearch_gym.agents.search.plan import begin_plan, plan_back
from agentsearch_gym.core.agent import NEEDS_ROOM
from agentsearch_gym.core.space import AnyView, Space, can_expand, unit_of
from agentsearch_gym.errors import whole_number
from agentsearch_gym.jit import record_type, wide

DEEPEST = 1000
LEAST_GAMMA = 0.001

_NODE = record_type(g=np.int64, level=np.int32, way_back=np.uint8, reached=np.bool_)
_STEP = record_type(way_back=np.uint8, sets_out=np.bool_)


class Levels(NamedTuple):
    """A full-width lookahead."""

    edges: Space  # the agent's space, with its costs multiplied by gamma
    depth: int
    nodes: NDArray[np.void]  # by cell; its g is already multiplied by gamma
    reached: NDArray[np.uint32]  # level by level, from the agent's cell
    waiting: CellQueue  # the cells that have yet to be expanded
    state: tk.Record  # how many cells are reached


class Trail(NamedTuple):
    """The moves of this trial that have not been taken back. It stays empty if there is no quota."""

    steps: NDArray[np.void]  # for each move: the move that undoes it, and whether it was the first of a plan
    quota: int
    state: tk.Record  # its length, the cell at its end, whether the agent is going back, and the trial's learning


class LRTSMemory(NamedTuple):
    belief: tk.AnyBelief
    h: tk.Heuristic
    levels: Levels
    plan: tk.Plan
    trail: Trail
    tally: tk.Record


@tk.kernel
def look_ahead(levels: Levels, belief: tk.AnyBelief, h: tk.Heuristic, here: int) -> bool:
    """Find each cell's level and g, breadth first. Return whether the last level has any cell."""
    edges, nodes, waiting = levels.edges, levels.nodes, levels.waiting
    for cell in levels.reached[: levels.state.reached]:
        nodes[cell].reached = False
    levels.state.reached = waiting.state.added = waiting.state.taken = 0
    _reach(levels, here, 0)
    nodes[here].g = 0
    last = levels.depth  # the last level
    expansions = 0
    enqueue(waiting, here)
    while not is_empty(waiting):
        cell = dequeue(waiting)
        if nodes[cell].level == last:
            continue
        expansions += 1
        for move in tk.each_move(tk.possible_moves(belief, cell)):
            child = tk.neighbour(edges, cell, move)
            g = nodes[cell].g + tk.edge_cost(edges, cell, move)
            if not nodes[child].reached:
                _reach(levels, child, nodes[cell].level + 1)
                if child == h.target or not can_expand(belief, child):
                    last = wide(nodes[child].level)
            if g < nodes[child].g:
                nodes[child].g = g
                nodes[child].way_back = tk.move_back(edges, cell, move)
                if nodes[child].level < last:
                    enqueue(waiting, child)
    tk.count_search(h.tally, expansions, levels.state.reached)
    reached_last = levels.reached[levels.state.reached - 1]
    return bool(nodes[reached_last].level == last)


@tk.kernel
def _reach(levels: Levels, cell: int, level: int) -> None:
    node = levels.nodes[cell]
    node.reached = True
    node.level = level
    node.g = tk.INFINITY
    levels.reached[levels.state.reached] = cell
    levels.state.reached += 1


@tk.kernel
def max_of_mins(levels: Levels, h: tk.Heuristic) -> tuple[int, int]:
    """Return the greatest of the levels' least f, and the best cell of the last level."""
    greatest = 0  # over the levels before this one
    level = 0
    best = (0, 0, NO_CELL)  # the least rank on this level
    for cell in levels.reached[1 : levels.state.reached]:
        node = levels.nodes[cell]
        rank = node.g + tk.h_value(h, cell), -node.g, wide(cell)
        if node.level > level:
            greatest = max(greatest, best[0])
            level = wide(node.level)
            best = rank
        elif rank < best:
            best = rank
    least_f, _, best_cell = best
    return max(greatest, least_f), best_cell


@tk.kernel
def plan_path_to(plan: tk.Plan, levels: Levels, here: int, end: int) -> None:
    begin_plan(plan, end)
    while plan.state.cell != here:
        plan_back(plan, wide(levels.nodes[plan.state.cell].way_back))


@tk.kernel
def step_on(trail: Trail, plan: tk.Plan, here: int, sets_out: bool) -> int:
    """Take the plan's next move, and add it to the trail. `sets_out` marks a place to backtrack to."""
    move = tk.next_move(plan)
    if trail.quota < tk.INFINITY:
        step = trail.steps[trail.state.length]
        step.way_back = tk.move_back(plan.space, here, move)
        step.sets_out = sets_out
        trail.state.length += 1
        trail.state.cell = plan.state.cell
    return move


@tk.kernel
def step_back(trail: Trail, space: Space, here: int) -> int:
    """Undo the trail's last move. The agent keeps going back until it has undone the first move of a plan."""
    state = trail.state
    state.length -= 1
    step = trail.steps[state.length]
    move = wide(step.way_back)
    state.going_back = not step.sets_out
    state.cell = tk.neighbour(space, here, move)
    return move


@tk.kernel
def act(memory: LRTSMemory, view: AnyView) -> int:
    belief, h, levels, plan, trail = memory.belief, memory.h, memory.levels, memory.plan, memory.trail
    here = wide(view.cell)
    state = trail.state
    if state.length == len(trail.steps):
        return NEEDS_ROOM
    if here != state.cell:  # something else has moved the agent, so the trail does not lead here
        state.length = 0
        state.going_back = False
    if tk.sense_and_check(plan, belief, view):
        return step_on(trail, plan, here, state.length == 0)
    if state.going_back:
        return step_back(trail, plan.space, here)
    if not look_ahead(levels, belief, h, here):
        return tk.NO_ROUTE
    value, best = max_of_mins(levels, h)
    rise = max(value - tk.h_value(h, here), 0)
    tk.raise_h(h, here, value)
    state.learning = min(state.learning + rise, tk.INFINITY)
    if rise > 0 and state.learning > trail.quota and state.length > 0:
        return step_back(trail, plan.space, here)
    plan_path_to(plan, levels, here, best)
    return step_on(trail, plan, here, True)


@tk.kernel
def review(memory: LRTSMemory, reached_goal: bool) -> bool:
    memory.trail.state.learning = 0
    memory.trail.state.cell = NO_CELL
    return tk.review_planner(memory, reached_goal)


class LRTS(tk.HeuristicAgent[LRTSMemory]):
    """Learns h from a full-width lookahead, with a weight on g and a quota past which it backtracks.

    Args:
        depth: How many moves it looks ahead, from 1 to 1,000.
        gamma: The weight on g, from 0.001 to 1. Below 1 it trusts h more, and may end on a longer path.
        quota: The rise in h, as a distance, that one trial may make before it backtracks. By default there is none.
            A small one moves the learning into the first trial, which can then be very long, so set `max_moves`.
        heuristic: The first estimate, as for `HeuristicAgent`.
        heuristic_weight: Multiplies it.
    """

    printed_name = "LRTS"
    paper = "Bulitko and Lee (2006), Learning in Real-Time Search: A Unifying Framework"
    guarantee = "Reaches a reachable goal, and converges on a path within 1 / `gamma` times the optimum."
    optimal = True
    spaces = tk.ALL_SPACES
    real_time = agent_centered = True
    on_surprise = tk.OnSurprise.CARRIES_ON
    act_kernel = act
    review_kernel = review

    def __init__(
        self,
        depth: int = 3,
        gamma: float = 1,
        quota: float | None = None,
        heuristic: heuristic_agent.EstimateSource = None,
        heuristic_weight: float = 1,
    ) -> None:
        super().__init__(heuristic, heuristic_weight)
        self.depth = whole_number("depth", depth, highest=DEEPEST)
        self.gamma = weighting.checked_weight("gamma", gamma, LEAST_GAMMA, 1)
        self.quota = None if quota is None else weighting.checked_weight("quota", quota, 0, math.inf)
        if self.gamma != 1:
            self.optimal = False

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> LRTSMemory:
        briefing = weighting.in_finer_units(self, briefing, self.gamma)
        space = briefing.space
        levels = Levels(
            edges=weighting.weighted(space, self.gamma),
            depth=self.depth,
            nodes=space.zeros(_NODE),
            reached=space.zeros(np.uint32),
            waiting=CellQueue.with_room(space.size, space),
            state=tk.new_record(reached=0),
        )
        quota = tk.INFINITY if self.quota is None else int(min(self.quota * unit_of(space), tk.INFINITY))
        trail = Trail(
            steps=np.zeros(64, _STEP),
            quota=quota,
            state=tk.new_record(length=0, cell=NO_CELL, going_back=False, learning=0),
        )
        return LRTSMemory(
            belief=tk.Belief.empty(briefing, tally),
            h=tk.Heuristic.to_goal(briefing, tally),
            levels=levels,
            plan=tk.Plan.of_any_length(space),
            trail=trail,
            tally=tally,
        )

    def make_room(self) -> None:
        trail = self.memory.trail
        self.memory = self.memory._replace(trail=trail._replace(steps=np.tile(trail.steps, 2)))
