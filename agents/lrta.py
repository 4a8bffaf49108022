"""LRTA*: Korf, "Real-Time Heuristic Search" (1990).

At each step it raises h here to the least cost + h among the neighbours, and moves to that neighbour. Ties go to
the higher move cost, then to cell order. It uses only the moves from where it stands.
"""

from typing import NamedTuple

from agentsearch_gym.agents.search.heuristic import Heuristic, best_neighbour, raise_h
from agentsearch_gym.agents.search.heuristic_agent import HeuristicAgent
from agentsearch_gym.core.agent import NO_ROUTE
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.space import ALL_SPACES, NO_MOVES, AnyView
from agentsearch_gym.core.watch import OnSurprise
from agentsearch_gym.jit import Record, kernel


class LRTAMemory(NamedTuple):
    h: Heuristic
    tally: Record


@kernel
def learn_and_step(h: Heuristic, view: AnyView) -> int:
    if view.legal == NO_MOVES:
        return NO_ROUTE
    move, least = best_neighbour(h, view.cell, view.legal)
    raise_h(h, view.cell, least)
    return move


@kernel
def act(memory: LRTAMemory, view: AnyView) -> int:
    return learn_and_step(memory.h, view)


class LRTAStar(HeuristicAgent[LRTAMemory]):
    """Learns h one step at a time."""

    printed_name = "LRTA*"
    paper = "Korf (1990), Real-Time Heuristic Search"
    guarantee = "Reaches a reachable goal, and converges on an optimal path."
    optimal = True
    spaces = ALL_SPACES
    real_time = agent_centered = True
    on_surprise = OnSurprise.CARRIES_ON
    act_kernel = act

    def new_memory(self, briefing: BaseBriefing, tally: Record) -> LRTAMemory:
        return LRTAMemory(Heuristic.to_goal(briefing, tally), tally)
