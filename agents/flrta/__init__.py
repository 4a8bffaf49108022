"""f-LRTA*: Sturtevant and Bulitko, "Learning Where You Are Going and from Whence You Came" (2011).

This is LSS-LRTA* that also learns g, the cost from the start, and marks *dead* the cells that no optimal path needs.
So it leaves a local minimum by pruning it, where LSS-LRTA* must fill it with h. `make_plan` lists its steps, and
`pruning.py` has the two that concern g. If its own cell has died, it retreats towards the start until it stands on a
live one.

The weight w plays no part in the search. It only picks the frontier cell to head for, and a high one makes the agent
hurry towards the goal. That can keep it on a longer path for ever, so w is dropped once it stops making progress.

A trial is *quiet* if it changes nothing in memory. The agent has converged after a quiet trial that costs no more than
h(start), which proves the path optimal. After a quiet trial that costs more, it sets w to 1 for good.
"""

from fractions import Fraction
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.flrta.pruning import PruningScratch, learn_g, prune
from agentsearch_gym.agents.flrta.selecting import select_live_frontier
from agentsearch_gym.agents.search.cell_queue import CellQueue, dequeue, enqueue, is_empty
from agentsearch_gym.agents.search.g_costs import GCosts, carry_over, g_value, is_dead, link_new_moves, moves_to_live
from agentsearch_gym.agents.search.heuristic import raise_uncounted
from agentsearch_gym.agents.search.heuristic_agent import EstimateSource
from agentsearch_gym.agents.search.lookahead import (
    NO_CELL,
    NO_NODE,
    Lookahead,
    begin_search,
    best_open,
    cell_of,
    check_lookahead,
    end_search,
    expand,
    learn_h,
    local_of,
    moves_within,
    pass_over,
    tie_word,
)
from agentsearch_gym.agents.search.plan import drop_plan, has_plan
from agentsearch_gym.core.agent import was_quiet
from agentsearch_gym.core.space import NO_MOVES, least_through
from agentsearch_gym.errors import true_or_false
from agentsearch_gym.jit import weighted_sum

HEAVIEST_WEIGHT = 10**9


class FLRTAMemory(NamedTuple):
    belief: tk.AnyBelief
    h: tk.Heuristic
    g: GCosts
    search: Lookahead
    passed_over: CellQueue  # the dead cells that used up some of the lookahead
    scratch: PruningScratch
    live_frontier: NDArray[np.uint32]  # working space, for the nodes that it may head for
    plan: tk.Plan
    skip_dead: bool
    state: tk.Record  # w as the ratio `h_weight` / `local_weight`, and the `cost` of this trial so far
    tally: tk.Record


@tk.kernel
def retreat(g: GCosts, view: tk.AnyView) -> int:
    """Step to the neighbour with the lowest g, taking the first in move order. If none is lower, there is no route.

    The agent does this from a dead cell. Its cell has also died whenever a plan leaves no frontier cell alive.
    """
    tk.count_step(g.tally, view.legal)
    best, lowest = tk.NO_ROUTE, g_value(g, view.cell)
    for move in tk.each_move(view.legal):
        there = g_value(g, tk.neighbour(g.space, view.cell, move))
        if there < lowest:
            best, lowest = move, there
    return best


@tk.kernel
def look_ahead(memory: FLRTAMemory, here: int) -> None:
    """Run A* from the agent's cell, passing over dead cells, which stay in the frontier unexpanded.

    It stops early at the goal, or at a cell with a move that may yet prove illegal, so that no g rests on a guess.
    """
    search, belief, h, g = memory.search, memory.belief, memory.h, memory.g
    begin_search(search, h, here)
    best = here
    budget = search.depth
    while best != NO_CELL:
        if is_dead(g, best):
            pass_over(search, best)
            if not memory.skip_dead:
                budget -= 1
                enqueue(memory.passed_over, best)
        elif best == g.goal or not tk.is_surveyed(belief, best):
            break
        else:
            budget -= 1
            expand(search, h, best, tk.possible_moves(belief, best), budget > 0)
        if budget == 0:
            break
        best = best_open(search)
    end_search(search, h)


@tk.kernel
def learn_h_from_live_frontier(memory: FLRTAMemory) -> None:
    """Learn h as LSS-LRTA* does, but by no move that leads to a dead cell."""
    for each in memory.search.interior[: memory.search.state.interior]:
        each.moves = moves_to_live(memory.g, each.cell, each.moves)
    learn_h(memory.search, memory.h)


@tk.kernel
def raise_passed_over(memory: FLRTAMemory) -> None:
    """Raise the h of each dead cell that was passed over, so that it does not use up the next lookahead too.

    That counts as no update, since a plan's updates are defined as its interior and its sources.
    """
    search, h, g = memory.search, memory.h, memory.g
    while not is_empty(memory.passed_over):
        cell = dequeue(memory.passed_over)
        within = moves_within(search, cell, tk.possible_moves(memory.belief, cell))
        moves = moves_to_live(g, cell, within)
        if is_dead(g, cell) and moves != NO_MOVES:
            raise_uncounted(h, cell, least_through(search.space, h.values, cell, moves))


@tk.kernel
def best_live_frontier(memory: FLRTAMemory) -> int:
    """Return the live frontier node with the lowest local + w·h, or NO_NODE."""
    search, state = memory.search, memory.state
    best = NO_NODE
    best_rank = ((tk.INFINITY, 0), 0)
    count = select_live_frontier(memory.live_frontier, search, memory.g)
    for node in memory.live_frontier[:count]:
        cell = cell_of(search, node)
        local = local_of(search, node)
        f = weighted_sum(local, state.local_weight, tk.h_value(memory.h, cell), state.h_weight)
        rank = f, tie_word(search, local, cell)
        if rank < best_rank:
            best, best_rank = node, rank
    return best


@tk.kernel
def make_plan(memory: FLRTAMemory, here: int) -> bool:
    """Plan the next moves. Return False if no frontier cell is left alive.

    1. Look ahead by A*. The cells that it reaches are the *local space*, and *local* is their cost from the agent.
    2. Learn g there. This comes first, because a cell that gets a lower g loses its learned h.
    3. Learn h from the live frontier, and raise that of the dead cells that were passed over.
    4. Prune, which needs the new g and h.
    5. Head for the live frontier cell with the lowest local + w·h. Ties go to the highest local, then to cell order.
    """
    # Each of these was tried for speed, and gained under 2% or lost: one record for each cell's g, status and parents;
    # keeping the lookahead's costs by cell; nodes of 32 bytes; and steps that are not inlined. No step stands out: at
    # a lookahead of 100, step 1 takes about 42% of the time, step 2 28%, step 3 17%, and the last two 13%.
    belief, h, g, search = memory.belief, memory.h, memory.g, memory.search
    look_ahead(memory, here)
    learn_g(memory.scratch, search, belief, g, h)
    learn_h_from_live_frontier(memory)
    raise_passed_over(memory)
    prune(memory.scratch, search, belief, g, h)
    best = best_live_frontier(memory)
    if best == NO_NODE:
        return False
    tk.plan_path(memory.plan, search, best)
    return True


@tk.kernel
def act(memory: FLRTAMemory, view: tk.AnyView) -> int:
    tk.sense(memory.belief, view)
    link_new_moves(memory.belief, memory.g)
    planned = has_plan(memory.plan, view.cell)  # If a door has shut on the plan, the driver refuses its move.
    if not planned and not is_dead(memory.g, view.cell):
        planned = make_plan(memory, view.cell)
    move = tk.next_move(memory.plan) if planned else retreat(memory.g, view)
    if move != tk.NO_ROUTE:
        cost = tk.edge_cost(memory.g.space, view.cell, move)
        memory.state.cost = min(memory.state.cost + cost, tk.INFINITY)
    return move


@tk.kernel
def review(memory: FLRTAMemory, reached_goal: bool) -> bool:
    """End a trial, and return whether the agent has converged."""
    state = memory.state
    quiet = was_quiet(memory, reached_goal)
    proved = state.cost <= tk.h_value(memory.h, memory.g.start)
    if quiet and not proved and state.h_weight != state.local_weight:
        state.h_weight = state.local_weight = 1
        memory.tally.changed = True
    drop_plan(memory.plan)
    state.cost = 0
    return bool(quiet and proved)


def _as_ratio(weight: object) -> Fraction:
    if isinstance(weight, bool) or not isinstance(weight, Real) or not weight <= HEAVIEST_WEIGHT:
        raise tk.InputError(f"weight must be a number from 1 to {HEAVIEST_WEIGHT:,}, not {weight!r}")
    if weight < 1:
        raise tk.InputError(f"weight must be at least 1, not {weight}: below 1 the agent can oscillate for ever")
    return Fraction(float(weight)).limit_denominator(10**6)


class FLRTAStar(tk.HeuristicAgent[FLRTAMemory]):
    """Learns h and g, and prunes dead ends and redundant cells.

    Args:
        lookahead: The most cells that one search expands or passes over.
        weight: The w of local + w·h. It must be at least 1, since below that the agent can oscillate for ever.
        skip_dead: Use our own variant, in which passing over a dead cell uses none of the lookahead.
        heuristic: The first estimate; see `HeuristicAgent`.
        heuristic_weight: A factor for that estimate.
    """

    printed_name = "f-LRTA*"
    paper = "Sturtevant and Bulitko (2011), Learning Where You Are Going and from Whence You Came"
    guarantee = "Reaches the goal or reports that it is unreachable, and converges on an optimal path."
    optimal = True
    spaces = tk.ALL_SPACES
    real_time = agent_centered = True
    on_surprise = tk.OnSurprise.CAN_PUT_IT_OFF
    act_kernel = act
    review_kernel = review

    def __init__(
        self,
        lookahead: int = 10,
        weight: float = 10,
        skip_dead: bool = False,
        heuristic: EstimateSource = None,
        heuristic_weight: float = 1,
    ) -> None:
        super().__init__(heuristic, heuristic_weight)
        self.lookahead = check_lookahead(lookahead)
        self.skip_dead = true_or_false("skip_dead", skip_dead)
        self.weight = _as_ratio(weight)

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> FLRTAMemory:
        search = Lookahead.of_depth(self.lookahead, briefing)
        return FLRTAMemory(
            belief=tk.Belief.empty(briefing, tally),
            h=tk.Heuristic.to_goal(briefing, tally),
            g=GCosts.from_start(briefing, tally),
            search=search,
            passed_over=CellQueue.with_room(self.lookahead, briefing.space),
            scratch=PruningScratch.within(search),
            live_frontier=np.zeros(len(search.nodes), np.uint32),
            plan=tk.Plan.within(search),
            skip_dead=self.skip_dead,
            state=tk.new_record(h_weight=self.weight.numerator, local_weight=self.weight.denominator, cost=0),
            tally=tally,
        )

    def kept_memory(self, earlier: FLRTAMemory, new: FLRTAMemory) -> FLRTAMemory:
        """Under `keep=True`, keep the belief and g. After a surprise this is not used, and only the sightings stay.

        The dead marks were for another problem, and h was learned with them, so both go.
        """
        carry_over(new.g, earlier.g, earlier.belief)
        return new._replace(belief=earlier.belief)

    def learned(self) -> dict[str, NDArray[np.generic]]:
        return {"h": self.memory.h.distances(), "g": self.memory.g.distances(), "dead": self.memory.g.dead()}
