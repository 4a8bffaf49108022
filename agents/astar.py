"""A*: Hart, Nilsson and Raphael (1968), planning the whole way before the first move.

It takes unknown cells for free, follows its route, and plans afresh as soon as it sees that the route is blocked or
dearer than it assumed. On a graph that it does not know, its route ends at the best node that it has yet to stand on.
The search itself is `a_star`, which also finds each problem's optimal cost.
"""

from typing import Any, NamedTuple

from agentsearch_gym.agents.search.belief import AnyBelief, Belief
from agentsearch_gym.agents.search.heuristic_agent import HeuristicAgent
from agentsearch_gym.agents.search.plan import Plan, begin_plan, next_move, plan_back, review_planner, sense_and_check
from agentsearch_gym.core.agent import NO_ROUTE
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.estimate import Estimate, OpenDistance
from agentsearch_gym.core.paths import NO_PATH, PathSearch, a_star, cost_to
from agentsearch_gym.core.space import ALL_SPACES, AnyView, each_move, edge_cost, neighbour, possible_moves
from agentsearch_gym.core.tally import count_search
from agentsearch_gym.core.watch import OnSurprise
from agentsearch_gym.jit import Record, kernel, unsigned


class AStarMemory(NamedTuple):
    belief: AnyBelief
    h0: Estimate
    search: PathSearch
    plan: Plan
    tally: Record


@kernel
def plan_route(plan: Plan, search: PathSearch, belief: Any, start: int, end: int) -> None:
    """Plan the search's path to `end`. It keeps no parents, so step back to the first neighbour whose g fits."""
    space, cell = plan.space, unsigned(end)
    begin_plan(plan, end)
    while cell != start:
        for move in each_move(possible_moves(belief, cell)):
            if cost_to(search, neighbour(space, cell, move)) + edge_cost(space, cell, move) <= cost_to(search, cell):
                cell = plan_back(plan, move)
                break


@kernel
def act(memory: AStarMemory, view: AnyView) -> int:
    belief, h0, search, plan, tally = memory
    if not sense_and_check(plan, belief, view):
        end = a_star(search, belief, h0, view.cell)
        count_search(tally, search.state.expansions, search.state.reached)
        if end == NO_PATH:
            return NO_ROUTE
        plan_route(plan, search, belief, view.cell, end)
    return next_move(plan)


class AStar(HeuristicAgent[AStarMemory]):
    """Plans a shortest path over all that it knows, and plans again when a wall blocks it. Not real-time."""

    printed_name = "A*"
    paper = "Hart, Nilsson and Raphael (1968), A Formal Basis for the Heuristic Determination of Minimum Cost Paths"
    guarantee = "Reaches a reachable goal, and converges on an optimal path."
    optimal = True
    spaces = ALL_SPACES
    real_time = agent_centered = False
    on_surprise = OnSurprise.REPAIRS
    act_kernel = act
    review_kernel = review_planner

    def new_memory(self, briefing: BaseBriefing, tally: Record) -> AStarMemory:
        space, h0 = briefing.space, briefing.estimate or OpenDistance(briefing.goal_cell)
        return AStarMemory(Belief.empty(briefing, tally), h0, PathSearch.on(space), Plan.of_any_length(space), tally)
