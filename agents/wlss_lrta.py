"""wLSS-LRTA*: Rivera, Baier and Hernández (2015), which they call the weighted update.

LSS-LRTA* whose learning pass multiplies each move's cost by `weight`. Its h then rises faster, so it leaves a
depression sooner, and never passes `weight` times the true cost. The lookahead, the plan, their ties and the counts
are LSS-LRTA*'s, with costs as they are. As there, an h is raised and never lowered.
"""

from typing import NamedTuple

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.search.heuristic_agent import EstimateSource
from agentsearch_gym.agents.search.weighting import checked_weight, in_finer_units, weighted

HEAVIEST_WEIGHT = 1000
_HIGHEST_H = tk.INFINITY // 2


class WeightedLSSMemory(NamedTuple):
    belief: tk.AnyBelief
    h: tk.Heuristic
    search: tk.Lookahead
    plan: tk.Plan
    tally: tk.Record
    weight: float
    weighted_search: tk.Lookahead  # the same nodes, joined by weighted edges


@tk.kernel
def act(memory: WeightedLSSMemory, view: tk.AnyView) -> int:
    belief, h, search, plan = memory.belief, memory.h, memory.search, memory.plan
    if not tk.sense_and_check(plan, belief, view):
        best = tk.look_ahead(search, belief, h, view.cell)
        if best == tk.NO_NODE:
            return tk.NO_ROUTE
        weighted_f = memory.weight * tk.local_of(search, best) + tk.h_value(h, tk.cell_of(search, best))
        if weighted_f > _HIGHEST_H:
            raise tk.InputError("wLSS-LRTA*'s weight is too heavy for costs as high as these; give a lower one")
        tk.learn_h(memory.weighted_search, h)
        tk.plan_path(plan, search, best)
    return tk.next_move(plan)


class WeightedLSSLRTAStar(tk.LookaheadAgent):
    """LSS-LRTA* that learns as if moves cost `weight` times as much, for a shorter first trial.

    Args:
        lookahead: The most cells that one search expands.
        weight: From 1 to 1,000. A run stops with an error if a weighted cost would overflow, which takes a heavy
            weight on a graph or on costly terrain.
        heuristic: The first estimate, as for `HeuristicAgent`.
        heuristic_weight: Multiplies it.
    """

    printed_name = "wLSS-LRTA*"
    paper = "Rivera, Baier and Hernández (2015), Incorporating Weights into Real-Time Heuristic Search"
    guarantee = "Reaches a reachable goal, and converges on a path within `weight` times the optimum."
    spaces = tk.ALL_SPACES
    real_time = agent_centered = True
    on_surprise = tk.OnSurprise.CARRIES_ON
    act_kernel = act

    def __init__(
        self, lookahead: int = 10, weight: float = 2, heuristic: EstimateSource = None, heuristic_weight: float = 1
    ) -> None:
        self.weight = checked_weight("weight", weight, 1, HEAVIEST_WEIGHT)
        self.optimal = self.weight == 1
        super().__init__(lookahead, heuristic, heuristic_weight)

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> WeightedLSSMemory:
        plain = tk.LookaheadMemory.empty(self.lookahead, in_finer_units(self, briefing, self.weight), tally)
        weighted_search = plain.search._replace(space=weighted(plain.search.space, self.weight))
        return WeightedLSSMemory(**plain._asdict(), weight=self.weight, weighted_search=weighted_search)
