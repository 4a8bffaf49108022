"""daLSS-LRTA*: Hernández and Baier (2012).

LSS-LRTA* that avoids depressions: it heads for the frontier cell whose h has risen least during this trial, and
breaks ties as LSS-LRTA* chooses.

The paper's proof needs a consistent h0. Under any other, where a search leaves h here as it was, the agent heads
for the cell that LSS-LRTA* would.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk


class Rises(NamedTuple):
    first_h: NDArray[np.int64]  # by cell: its h when this trial began
    noted_in: NDArray[np.uint32]  # by cell: the trial that `first_h` is from
    state: tk.Record  # the number of this `trial`


class DaLSSMemory(NamedTuple):
    belief: tk.AnyBelief
    h: tk.Heuristic
    search: tk.Lookahead
    plan: tk.Plan
    tally: tk.Record
    rises: Rises


@tk.kernel
def rise(rises: Rises, h: tk.Heuristic, cell: int) -> int:
    """Return how far a cell's h has risen since it was first asked about in this trial."""
    if rises.noted_in[cell] != rises.state.trial:
        rises.noted_in[cell] = rises.state.trial
        rises.first_h[cell] = tk.h_value(h, cell)
    return int(tk.h_value(h, cell) - rises.first_h[cell])


@tk.kernel
def least_risen(rises: Rises, search: tk.Lookahead, h: tk.Heuristic) -> int:
    """Return the frontier node whose h has risen least. This also notes the interior's h, before that is raised."""
    best, best_rank = tk.NO_NODE, (tk.INFINITY, 0, 0)
    for node in tk.all_nodes(search):
        f, tie = tk.search_order(search, h, node)
        rank = rise(rises, h, tk.cell_of(search, node)), f, tie
        if tk.in_frontier(search, node) and rank < best_rank:
            best, best_rank = node, rank
    return best


@tk.kernel
def act(memory: DaLSSMemory, view: tk.View) -> int:
    belief, h, search, plan = memory.belief, memory.h, memory.search, memory.plan
    if not tk.sense_and_check(plan, belief, view):
        best = tk.look_ahead(search, belief, h, view.cell)
        if best == tk.NO_NODE:
            return tk.NO_ROUTE
        chosen = least_risen(memory.rises, search, h)
        h_before = tk.h_value(h, view.cell)
        tk.learn_h(search, h)  # this leaves the frontier's h alone, so the choice may come first
        is_safe = tk.is_consistent(h.first) or tk.h_value(h, view.cell) > h_before
        tk.plan_path(plan, search, chosen if is_safe else best)
    return tk.next_move(plan)


@tk.kernel
def review(memory: DaLSSMemory, reached_goal: bool) -> bool:
    memory.rises.state.trial += 1
    return tk.review_planner(memory, reached_goal)


class DaLSSLRTAStar(tk.LookaheadAgent):
    """LSS-LRTA* that steers away from cells whose h has risen."""

    printed_name = "daLSS-LRTA*"
    paper = "Hernández and Baier (2012), Avoiding and Escaping Depressions in Real-Time Heuristic Search"
    guarantee = "Reaches a reachable goal, and converges on an optimal path."
    optimal = True
    spaces = tk.ALL_SPACES
    real_time = agent_centered = True
    on_surprise = tk.OnSurprise.CARRIES_ON
    act_kernel = act
    review_kernel = review

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> DaLSSMemory:
        rises = Rises(
            first_h=briefing.space.zeros(np.int64),
            noted_in=briefing.space.zeros(np.uint32),
            state=tk.new_record(trial=1),
        )
        plain = tk.LookaheadMemory.empty(self.lookahead, briefing, tally)
        return DaLSSMemory(**plain._asdict(), rises=rises)
