"""RIBS: Sturtevant, Bulitko and Björnsson, "On Learning in Agent-Centered Search" (2010).

An iterative-deepening search walked on foot. It learns only g, and marks dead the cells that no optimal path
needs, so later rounds skip them. It enters the child with the lowest f, then the highest g, then the first in
cell order. The first trial ends with an optimal path known, and later trials walk it.

It counts an expansion for each round and for each forward move, as its authors do. Each step generates a cell and its
neighbours. Each time that a cell passes a new g on, every neighbour counts as one update.

Under a consistent h0, a cell that has been entered never gets a lower g. Under any other it may, and is then revived
and entered again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.search import g_costs
from agentsearch_gym.core.estimate import Estimate, OpenDistance, first_estimate
from agentsearch_gym.core.space import NO_MOVES, move_set_type, unit_of, without_move
from agentsearch_gym.jit import record_type, unsigned, wide

_NO_CHILD = -1
_NO_ROUND = 0


class RIBSMemory(NamedTuple):
    belief: tk.AnyBelief
    g: g_costs.GCosts
    h0: Estimate
    cells: NDArray[np.void]  # a record for each cell; see `new_memory` for its fields
    state: tk.Record  # likewise
    tally: tk.Record


@tk.kernel
def begin_round(memory: RIBSMemory, bound: int) -> None:
    state = memory.state
    if bound != state.bound:
        memory.tally.changed = True
    tk.count_search(memory.tally, 1, 0)
    state.this_round += 1
    state.bound = bound
    state.next_bound = tk.INFINITY
    state.in_round = True
    memory.cells[unsigned(memory.g.start)].entered_in = state.this_round


@tk.kernel
def pass_g_on(memory: RIBSMemory, view: tk.AnyView) -> None:
    """Sense, and lower the g of the neighbours. Until its own g falls, a cell gains no child after this."""
    g, cells = memory.g, memory.cells
    cell = unsigned(view.cell)
    tk.sense(memory.belief, view)
    g_costs.link_new_moves(memory.belief, g)
    for move in tk.each_move(g_costs.moves_that_improve(g, cell, view.legal)):
        other = tk.neighbour(g.space, cell, move)
        g_costs.lower_g(g, other, g_costs.g_value(g, cell) + tk.edge_cost(g.space, cell, move))
        g_costs.note_new_g(g, memory.belief, other)
        cells[other].children = NO_MOVES
        cells[other].entered_in = _NO_ROUND
    cells[cell].children = g_costs.moves_to_children(g, cell)
    for move in tk.each_move(cells[cell].children):
        child = tk.neighbour(g.space, cell, move)
        cells[child].f = g_costs.g_value(g, child) + first_estimate(memory.h0, g.space, child)
    memory.tally.updates += tk.count_moves(view.legal)


@tk.kernel
def review_children(memory: RIBSMemory, cell: int) -> tuple[bool, int]:
    """Return whether this cell is needed, and the move to the best child that the round may enter, or _NO_CHILD.

    Each f above the bound is noted for the next round.
    """
    # For speed, a step with fewer branches was tried and was 10% slower. One record for each cell's g, status and
    # parents was 3% slower.
    g, space, state = memory.g, memory.g.space, memory.state
    here = memory.cells[cell]
    needed = False
    best, best_f = _NO_CHILD, tk.INFINITY
    for move in tk.each_move(here.children):
        child = tk.neighbour(space, cell, move)
        if g_costs.is_only_parent(g, cell, move):
            needed = True
        if not g_costs.is_parent(g, cell, move):
            here.children = without_move(here.children, move)
        elif memory.cells[child].entered_in != unsigned(state.this_round):
            f = memory.cells[child].f
            if f > state.bound:
                state.next_bound = min(state.next_bound, f)
            elif f < best_f or (f == best_f and tk.tie_order(space, cell, move) < tk.tie_order(space, cell, best)):
                best, best_f = move, f
    return needed, best


@tk.kernel
def search_on_foot(memory: RIBSMemory, view: tk.AnyView) -> int:
    """Arrive at a cell, and return the move into a child or back. At the start, a new round replaces the move back."""
    g, cells, state = memory.g, memory.cells, memory.state
    cell = unsigned(view.cell)
    tk.count_search(memory.tally, 0, 1 + tk.count_moves(view.legal))
    if cells[cell].children == NO_MOVES:
        pass_g_on(memory, view)
    if not state.in_round:
        begin_round(memory, state.bound)
    while True:
        needed, move = review_children(memory, cell)
        if not needed:
            g_costs.mark_dead(g, cell)
        elif move != _NO_CHILD:
            child = tk.neighbour(g.space, cell, move)
            cells[child].entered_in = state.this_round
            cells[child].way = tk.move_back(g.space, cell, move)
            tk.count_search(memory.tally, 1, 0)
            return move
        if cell != g.start:
            return way_from(memory, cell)
        if g_costs.is_dead(g, cell) or state.next_bound == tk.INFINITY:
            return tk.NO_ROUTE
        begin_round(memory, state.next_bound)


@tk.kernel
def way_from(memory: RIBSMemory, cell: int) -> int:
    return wide(memory.cells[unsigned(cell)].way)


@tk.kernel
def act(memory: RIBSMemory, view: tk.AnyView) -> int:
    move = way_from(memory, view.cell) if memory.state.solved else search_on_foot(memory, view)
    if move != tk.NO_ROUTE:
        memory.state.expected_cell = tk.neighbour(memory.g.space, view.cell, move)
    return move


@tk.kernel
def review(memory: RIBSMemory, reached_goal: bool) -> bool:
    """At the goal, reverse the ways back into an optimal path. If the trial was cut off, the round begins again."""
    g, state = memory.g, memory.state
    if reached_goal and not state.solved and state.expected_cell == g.goal:
        cell = unsigned(g.goal)
        back = way_from(memory, cell)
        while cell != g.start:
            onward = tk.move_back(g.space, cell, back)
            cell = tk.neighbour(g.space, cell, back)
            back = way_from(memory, cell)
            memory.cells[cell].way = onward
        state.solved = True
    state.in_round = False
    state.expected_cell = g.start
    return bool(reached_goal and state.solved)


class RIBS(tk.HeuristicAgent[RIBSMemory]):
    """Learns g by iterative deepening on foot."""

    printed_name = "RIBS"
    paper = "Sturtevant, Bulitko and Björnsson (2010), On Learning in Agent-Centered Search"
    guarantee = "Knows an optimal path after one trial, or reports that there is none."
    optimal = True
    spaces = tk.ALL_SPACES
    real_time = agent_centered = True
    retraces_its_moves = True
    on_surprise = tk.OnSurprise.CAN_PUT_IT_OFF
    act_kernel = act
    review_kernel = review

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> RIBSMemory:
        space, start = briefing.space, briefing.start_cell
        h0 = briefing.estimate or OpenDistance(briefing.goal_cell)
        bound = int(first_estimate(h0, space, start))
        state = tk.new_record(
            this_round=_NO_ROUND,
            bound=bound,  # the highest f that this round may enter
            next_bound=0,  # the least f above the bound that this round has met
            in_round=False,
            solved=False,  # whether it has reached the goal, and so knows an optimal path
            expected_cell=start,  # where its latest move should have led
        )
        cell = record_type(
            f=np.int64,
            entered_in=np.uint32,  # the latest round that entered the cell
            children=move_set_type(space),  # the moves to them and to some former ones; none until it passes g on
            way=np.uint8,  # the move back to where it was entered from or, once solved, along the optimal path
        )
        return RIBSMemory(
            belief=tk.Belief.empty(briefing, tally),
            g=g_costs.GCosts.from_start(briefing, tally),
            h0=h0,
            cells=space.zeros(cell),
            state=state,
            tally=tally,
        )

    def kept_memory(self, earlier: RIBSMemory, new: RIBSMemory) -> RIBSMemory:
        g_costs.carry_over(new.g, earlier.g, earlier.belief)
        return new._replace(belief=earlier.belief)

    def settled_cost(self) -> float:
        g = self.memory.g
        return float(g_costs.g_value(g, g.goal) / unit_of(g.space))

    def learned(self) -> dict[str, NDArray[np.generic]]:
        return {"g": self.memory.g.distances(), "dead": self.memory.g.dead()}
