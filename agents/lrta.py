"""LRTA*: Korf, "Real-Time Heuristic Search" (1990).

At each step it raises h here to the least cost + h among the neighbours, and moves to that neighbour. Ties go to
the higher move cost, then to cell order. It uses only the moves from where it stands.
"""

from typing import NamedTuple

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.core.space import NO_MOVES


class LRTAMemory(NamedTuple):
    h: tk.Heuristic
    tally: tk.Record


@tk.kernel
def learn_and_step(h: tk.Heuristic, view: tk.AnyView) -> int:
    if view.legal == NO_MOVES:
        return tk.NO_ROUTE
    move, least = tk.best_neighbour(h, view.cell, view.legal)
    tk.raise_h(h, view.cell, least)
    return move


@tk.kernel
def act(memory: LRTAMemory, view: tk.AnyView) -> int:
    return learn_and_step(memory.h, view)


class LRTAStar(tk.HeuristicAgent[LRTAMemory]):
    """Learns h one step at a time."""

    printed_name = "LRTA*"
    paper = "Korf (1990), Real-Time Heuristic Search"
    guarantee = "Reaches a reachable goal, and converges on an optimal path."
    optimal = True
    spaces = tk.ALL_SPACES
    real_time = agent_centered = True
    on_surprise = tk.OnSurprise.CARRIES_ON
    act_kernel = act

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> LRTAMemory:
        return LRTAMemory(h=tk.Heuristic.to_goal(briefing, tally), tally=tally)
