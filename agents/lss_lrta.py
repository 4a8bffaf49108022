"""LSS-LRTA*: Koenig and Sun, "Comparing Real-Time and Incremental Heuristic Search for Real-Time Situated Agents".

Whenever it has no plan it runs A* for k expansions, taking unknown cells for free, learns h over the expanded
cells, and heads for the best frontier cell. It drops the plan as soon as it sees that one of its moves is
illegal. A plan counts the interior twice and the frontier once as expansions.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from agentsearch_gym.agent import NO_ROUTE, CompiledAgent
from agentsearch_gym.agents.lrta import learn_and_step
from agentsearch_gym.agents.search.belief import Belief
from agentsearch_gym.agents.search.h_pass import learn_h
from agentsearch_gym.agents.search.heuristic import Heuristic
from agentsearch_gym.agents.search.lookahead import (
    NO_CELL,
    Lookahead,
    check_lookahead,
    look_ahead,
    search_expansions,
)
from agentsearch_gym.agents.search.plan import Plan, next_move, plan_path, review_planner, sense_and_check
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.sensing import View
from agentsearch_gym.jit import Record, count_bits, kernel


class LSSMemory(NamedTuple):
    belief: Belief
    h: Heuristic
    search: Lookahead
    plan: Plan
    tally: Record


@kernel
def act(memory: LSSMemory, view: View) -> int:
    belief, h, search, plan, tally = memory
    if not sense_and_check(plan, belief, view):
        if search.depth == 1:  # the three steps below then come to one step of LRTA*
            tally.expansions += 2 + count_bits(view.legal)
            return learn_and_step(h, view)
        best = look_ahead(search, belief, h, view.cell)
        if best == NO_CELL:
            return NO_ROUTE
        learn_h(search, h)
        plan_path(plan, search, best)
        tally.expansions += search_expansions(search)
    return next_move(plan)


class LSSLRTAStar(CompiledAgent[LSSMemory]):
    """Learns h over a local search space of `lookahead` expansions."""

    paper = "Koenig and Sun (2009), Comparing Real-Time and Incremental Heuristic Search for Real-Time Situated Agents"
    guarantee = "Reaches a reachable goal, and converges on an optimal path."
    optimal = True
    act_kernel = act
    review_kernel = review_planner

    def __init__(self, lookahead: int = 10) -> None:
        self.lookahead = check_lookahead(lookahead)

    def new_memory(self, briefing: Briefing, tally: Record) -> LSSMemory:
        search = Lookahead.of_depth(self.lookahead, briefing)
        h = Heuristic.to_goal(briefing, tally)
        return LSSMemory(Belief.empty(briefing, tally), h, search, Plan.within(search), tally)

    def learned(self) -> dict[str, NDArray[Any]]:
        return {"h": self.memory.h.distances()}
