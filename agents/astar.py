"""A*: Hart, Nilsson and Raphael (1968), planning the whole way before the first move.

It takes unknown cells for free, follows its route, and plans afresh as soon as it sees that the route is blocked or
dearer than it assumed. On a graph that it does not know, its route ends at the best node that it has yet to stand on.
The search itself is `a_star`, which also finds each problem's optimal cost.
"""

from typing import Any, NamedTuple

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.search.plan import begin_plan, plan_back
from agentsearch_gym.core.estimate import Estimate, OpenDistance
from agentsearch_gym.core.paths import NO_PATH, PathSearch, a_star, cost_to
from agentsearch_gym.jit import unsigned


class AStarMemory(NamedTuple):
    belief: tk.AnyBelief
    h0: Estimate
    search: PathSearch
    plan: tk.Plan
    tally: tk.Record


@tk.kernel
def plan_route(plan: tk.Plan, search: PathSearch, belief: Any, start: int, end: int) -> None:
    """Plan the search's path to `end`. It keeps no parents, so step back to the first neighbour whose g fits."""
    space = plan.space
    cell = unsigned(end)
    begin_plan(plan, end)
    while cell != start:
        for move in tk.each_move(tk.possible_moves(belief, cell)):
            through = cost_to(search, tk.neighbour(space, cell, move)) + tk.edge_cost(space, cell, move)
            if through <= cost_to(search, cell):
                cell = plan_back(plan, move)
                break


@tk.kernel
def act(memory: AStarMemory, view: tk.AnyView) -> int:
    belief, search, plan = memory.belief, memory.search, memory.plan
    if not tk.sense_and_check(plan, belief, view):
        end = a_star(search, belief, memory.h0, view.cell)
        tk.count_search(memory.tally, search.state.expansions, search.state.reached)
        if end == NO_PATH:
            return tk.NO_ROUTE
        plan_route(plan, search, belief, view.cell, end)
    return tk.next_move(plan)


class AStar(tk.HeuristicAgent[AStarMemory]):
    """Plans a shortest path over all that it knows, and plans again when a wall blocks it. Not real-time."""

    printed_name = "A*"
    paper = "Hart, Nilsson and Raphael (1968), A Formal Basis for the Heuristic Determination of Minimum Cost Paths"
    guarantee = "Reaches a reachable goal, and converges on an optimal path."
    optimal = True
    spaces = tk.ALL_SPACES
    real_time = agent_centered = False
    on_surprise = tk.OnSurprise.REPAIRS
    act_kernel = act
    review_kernel = tk.review_planner

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> AStarMemory:
        return AStarMemory(
            belief=tk.Belief.empty(briefing, tally),
            h0=briefing.estimate or OpenDistance(briefing.goal_cell),
            search=PathSearch.on(briefing.space),
            plan=tk.Plan.of_any_length(briefing.space),
            tally=tally,
        )
