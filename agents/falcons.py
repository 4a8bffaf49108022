"""FALCONS: Furcy and Koenig (2000).

It sees one step, as LRTA* does, and learns lower bounds both on the cost to the goal (h) and on the cost from the
start (g). It moves to the neighbour with the lowest max(g + h, h(start)), which keeps it near a shortest path from
the start. Ties go to the lowest cost + h, and then as in LRTA*.

The paper's proof needs a consistent h0. Under any other, a step that neither raises h nor lowers it by the move's
cost is replaced by that of LRTA*.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk


class FALCONSMemory(NamedTuple):
    h: tk.Heuristic
    g: tk.Heuristic  # its target is the start
    tally: tk.Record


@tk.kernel
def choose_move(h: tk.Heuristic, g: tk.Heuristic, view: tk.View) -> int:
    space, here = h.space, view.cell
    best, least = tk.NO_ROUTE, (tk.INFINITY, 0)
    for move in tk.each_move(view.legal):
        cell = tk.neighbour(space, here, move)
        f = max(tk.h_value(g, cell) + tk.h_value(h, cell), tk.h_value(h, g.target))
        rank = f, tk.edge_cost(space, here, move) + tk.h_value(h, cell)
        if rank < least or (rank == least and tk.tie_order(space, here, move) < tk.tie_order(space, here, best)):
            best, least = move, rank
    return best


@tk.kernel
def tighten(bound: tk.Heuristic, view: tk.View) -> None:
    """Raise a bound here to the least value + cost, and to the greatest value − cost, among the neighbours."""
    space = bound.space
    least, greatest = tk.INFINITY, 0
    for move in tk.each_move(view.legal):
        value = tk.h_value(bound, tk.neighbour(space, view.cell, move))
        cost = tk.edge_cost(space, view.cell, move)
        least, greatest = min(least, value + cost), max(greatest, value - cost)
    tk.raise_h(bound, view.cell, max(least, greatest))


@tk.kernel
def act(memory: FALCONSMemory, view: tk.View) -> int:
    h, g = memory.h, memory.g
    move = choose_move(h, g, view)
    h_before = tk.h_value(h, view.cell)
    if move == tk.NO_ROUTE:
        return move
    tighten(h, view)
    if view.cell != g.target:
        tighten(g, view)
    if not tk.is_consistent(h.first):
        onward = tk.edge_cost(h.space, view.cell, move) + tk.h_value(h, tk.neighbour(h.space, view.cell, move))
        h_stayed = tk.h_value(h, view.cell) == h_before
        if h_stayed and onward > h_before:
            lrta_move, _ = tk.best_neighbour(h, view.cell, view.legal)
            return lrta_move
    tk.count_step(memory.tally, view.legal)
    return move


class FALCONS(tk.HeuristicAgent[FALCONSMemory]):
    """Learns lower bounds on both h and g, one step at a time."""

    printed_name = "FALCONS"
    paper = "Furcy and Koenig (2000), Speeding up the Convergence of Real-Time Search"
    guarantee = "Reaches a reachable goal, and converges on an optimal path."
    optimal = True
    spaces = tk.ALL_SPACES
    real_time = agent_centered = True
    on_surprise = tk.OnSurprise.CARRIES_ON
    act_kernel = act

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> FALCONSMemory:
        g = tk.Heuristic.towards(briefing.start_cell, briefing, tally)
        return FALCONSMemory(h=tk.Heuristic.to_goal(briefing, tally), g=g, tally=tally)

    def learned(self) -> dict[str, NDArray[np.float64]]:
        return {"h": self.memory.h.distances(), "g": self.memory.g.distances()}
