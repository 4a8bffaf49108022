"""Sector-LRTA*: our own agent, which is unpublished. It is close kin to PR LRTS (Bulitko, Sturtevant, Lu and Yau 2007).

It learns h as LSS-LRTA* does, but its *nodes* are the connected parts of 8×8 sectors (see `space.py`). So a local
minimum has up to 64 times fewer nodes to fill. Each move has a budget of work, which goes to these steps:

1. Follow the tree that step 4 left earlier, if no known wall cuts it from here. Steps 2 and 3 are then skipped.
2. Plan a *route* of nodes: look ahead over them, learn h, and take the path to the best frontier node. The agent must
   do this when it has no move left to take. If the budget allows, it also does so on entering a node, after a new wall
   has ended its route, and for as long as h keeps rising.
3. Plan the *walk*, which is the moves to the route's next node, by a small A*. See `route.py`.
4. Prove: from the second trial on, give the rest of the budget to an A* from the goal to the start. See `proof.py`.

It has converged after a trial that costs no more than the proof's lower bound, and then repeats that trial. Step 4 is
not agent-centered. Without it, the agent has converged after a quiet trial, whose path may be longer than the optimum.

The lookahead is the one that other agents run over cells. So its "cells" are nodes here, and its own "nodes" are
indices in its search tree.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.search import heuristic_agent, lookahead
from agentsearch_gym.agents.search.plan import drop_plan, has_plan
from agentsearch_gym.agents.sector_lrta.proof import NO_MOVE, Proof, advance_proof, follow
from agentsearch_gym.agents.sector_lrta.route import (
    MOST_CELLS_IN_WALK,
    Route,
    advance,
    drop_route,
    has_next_node,
    passes_near,
    plan_walk,
    reset_route_to,
    take_route,
)
from agentsearch_gym.agents.sector_lrta.space import Sectors, moves_of, node_at, note_wall, was_needed
from agentsearch_gym.core.agent import was_quiet
from agentsearch_gym.errors import true_or_false
from agentsearch_gym.grid.sightings import EASED, SEEN_BLOCKED
from agentsearch_gym.jit import wide

WALK_WORK = 40  # the part of a move's budget that is kept for planning the walk
NEEDED_PLAN_WORK = 60  # a route that the agent cannot do without gets this much, even beyond the move's budget
OPTIONAL_PLAN_WORK = 16  # any other route is planned only if there is this much to spare
DEEPEST_LOOKAHEAD = 1000


class SectorMemory(NamedTuple):
    belief: tk.Belief
    h: tk.Heuristic  # over the sectors' nodes
    search: lookahead.Lookahead  # likewise
    route: Route
    plan: tk.Plan  # the walk to the route's next node
    proof: Proof
    last_move: NDArray[np.uint8]  # by cell: the move last taken from it, so that an optimal trial can be repeated
    allowance: tk.Record  # its `work` is the budget for one move
    state: tk.Record  # see `new_memory`
    tally: tk.Record


@tk.kernel
def work_done(tally: tk.Record) -> int:
    """Return the work of this trial so far, that of this move included."""
    return wide(tally.searched + tally.updates)


@tk.kernel
def look_ahead(memory: SectorMemory, node: int, limit: int) -> int:
    """Run A* over the nodes, and return the best frontier node's index in the search, or NO_NODE.

    It stops when the work is about to reach `limit`. The tally does not have this search yet, so each expansion counts
    twice: once for itself, and once for the update of h that will follow.
    """
    search, h = memory.search, memory.h
    lookahead.begin_search(search, h, node)
    best = node
    for _ in range(search.depth):
        lookahead.expand(search, h, best, moves_of(h, memory.belief, best), True)
        best = lookahead.best_open(search)
        work = work_done(h.tally) + 2 * lookahead.search_expansions(search)
        if best in (lookahead.NO_CELL, h.target) or work >= limit:
            break
    lookahead.end_search(search, h)
    return lookahead.NO_NODE if best == lookahead.NO_CELL else wide(search.node_of[best])


@tk.kernel
def choose_route(memory: SectorMemory, node: int, limit: int) -> bool:
    """Look ahead, learn h and take the best route. Return False if the goal proves unreachable.

    A route that still has a next node is given up only if h has risen, so the agent cannot dither for ever.
    """
    best = look_ahead(memory, node, limit)
    if best == lookahead.NO_NODE:
        return False
    learned_before = memory.tally.learned
    lookahead.learn_h(memory.search, memory.h)
    memory.state.h_rose = memory.tally.learned > learned_before
    if memory.state.h_rose or not has_next_node(memory.route):
        take_route(memory.route, memory.search, best)
    return True


@tk.kernel
def work_for_route(memory: SectorMemory, is_walking: bool, entered_next_node: bool) -> int:
    """Return the work to spend on planning a route at this move, which is 0 if the agent is to carry on as it is."""
    spare: int = memory.allowance.work - WALK_WORK
    has_route = has_next_node(memory.route)
    if not has_route and not is_walking:
        return max(spare, NEEDED_PLAN_WORK)
    if spare >= OPTIONAL_PLAN_WORK and (entered_next_node or memory.state.h_rose or not has_route):
        return spare
    return 0


@tk.kernel(inline=False)
def go_by_sectors(memory: SectorMemory, here: int) -> int:
    """Plan a route if one is due, plan the walk along it, and return the next move (steps 2 and 3)."""
    h, route = memory.h, memory.route
    work_before = work_done(memory.tally)
    node = node_at(h, memory.belief, here)
    is_walking = has_plan(memory.plan, here)
    entered_next_node = advance(route, node)
    if not is_walking and not entered_next_node:  # its walk was dropped, or it was moved off its route
        drop_route(route)
    if node == h.target:
        reset_route_to(route, node)
    else:
        work = work_for_route(memory, is_walking, entered_next_node)
        if work > 0 and not choose_route(memory, node, work_before + work):
            return tk.NO_ROUTE
    if has_next_node(route) or node == h.target:
        plan_walk(memory.plan, route, h.space, memory.belief, here)
    return tk.next_move(memory.plan)


@tk.kernel
def choose_move(memory: SectorMemory, here: int) -> int:
    """Follow the proof's tree if it holds from here, or else go by sectors. Then give the proof what work is left."""
    state = memory.state
    limit = work_done(memory.tally) + memory.allowance.work
    move = follow(memory.proof, memory.belief, here)
    if move == NO_MOVE:
        move = go_by_sectors(memory, here)
    else:
        drop_route(memory.route)
        drop_plan(memory.plan)
    is_proving = state.uses_proof and not state.first_trial and not state.proved
    if move != tk.NO_ROUTE and is_proving:
        memory.last_move[here] = move
        work_left = max(limit - work_done(memory.tally), 1)
        if not advance_proof(memory.proof, memory.belief, work_left):
            return tk.NO_ROUTE
    return move


@tk.kernel
def take_in_walls(memory: SectorMemory, view: tk.View) -> None:
    """Note each wall that has just come or gone. That ends the route, unless a teammate found it far from there."""
    belief, sectors, route = memory.belief, memory.h.space, memory.route
    rows, columns = view.window.shape
    for cell in belief.fresh[: belief.state.fresh]:
        if not belief.seen[cell] & (SEEN_BLOCKED | EASED):
            continue
        memory.proof.state.needs_check = True
        memory.state.proved = False
        x, y = tk.position_of(belief.grid, cell)
        is_in_view = 0 <= x - view.left < columns and 0 <= y - view.top < rows
        if is_in_view or belief.seen[cell] & EASED:
            drop_route(route)
        if was_needed(sectors, cell):
            note_wall(sectors, cell)
            if passes_near(route, sectors, x, y):
                drop_route(route)


@tk.kernel
def act(memory: SectorMemory, view: tk.View) -> int:
    belief, state, here = memory.belief, memory.state, view.cell
    tk.sense_and_check(memory.plan, belief, view)
    take_in_walls(memory, view)
    if here != state.expected_cell:  # a wrapper or the caller altered its move, so this trial proves nothing
        state.cost = tk.INFINITY
    repeats_optimal_trial = state.proved and state.cost < tk.INFINITY
    move = wide(memory.last_move[here]) if repeats_optimal_trial else choose_move(memory, here)
    if move != tk.NO_ROUTE:
        state.expected_cell = tk.neighbour(belief.grid, here, move)
        state.cost = min(state.cost + tk.move_cost(belief.grid, move), tk.INFINITY)
    return move


@tk.kernel
def review(memory: SectorMemory, reached_goal: bool) -> bool:
    """End a trial, and return whether the agent has converged."""
    state, proof = memory.state, memory.proof
    optimal = reached_goal and state.expected_cell == proof.goal and state.cost <= proof.state.lower_bound
    if optimal:  # such a trial enters no cell twice, so `last_move` holds all of it
        state.proved = True
    elif state.uses_proof and state.first_trial:  # the next trial will differ, since the proof begins in it
        memory.tally.changed = True
    state.first_trial = False
    state.expected_cell = proof.start
    state.cost = 0
    state.h_rose = False
    proof.state.cut_at = tk.INFINITY
    drop_route(memory.route)
    drop_plan(memory.plan)
    return bool(optimal) if state.uses_proof else was_quiet(memory, reached_goal)


def _with_searches_of(other: SectorMemory, own: SectorMemory) -> SectorMemory:
    """Use another memory's working space. Nothing in it outlasts a move, so one serves a whole team."""
    if other.search.depth == own.search.depth:
        own = own._replace(search=other.search._replace(space=own.h.space))
    return own._replace(route=own.route._replace(search=other.route.search))


class SectorLRTAStar(heuristic_agent.BudgetedAgent, tk.CompiledAgent[SectorMemory]):
    """Learns h over 8×8 sectors, and proves its path optimal with the work that it has to spare.

    It runs on plain grids only, and takes no `heuristic`, since its nodes are not cells. It may walk for ever towards
    an unreachable goal, which the environments refuse.

    Args:
        budget: The work that it aims to do for one move. By default the run's `work_per_move`, or else 100.
        prove: Whether to run the proof. Without it the agent is agent-centered, and claims no optimum. The first trial
            is the same either way.
    """

    printed_name = "Sector-LRTA*"
    paper = "Our own, and unpublished"
    guarantee = (
        "Reaches a reachable goal, and converges on an optimal path; with prove=false, on one that may be longer."
    )
    optimal = real_time = True
    agent_centered = False
    keeps_count_of = ("learned",)
    on_surprise = tk.OnSurprise.CARRIES_ON
    act_kernel = act
    review_kernel = review

    def __init__(self, budget: int | None = None, prove: bool = True) -> None:
        self.set_budget(budget)
        self.prove = self.optimal = true_or_false("prove", prove)
        self.agent_centered = not self.prove

    def new_memory(self, briefing: tk.Briefing, tally: tk.Record) -> SectorMemory:
        sectors = Sectors.over(briefing)
        depth = max(int(self.allowance.work), NEEDED_PLAN_WORK) // 2
        search = lookahead.Lookahead.in_space(min(depth, DEEPEST_LOOKAHEAD), sectors)
        state = tk.new_record(
            uses_proof=self.prove,
            proved=False,  # whether some trial has been proved optimal
            first_trial=True,
            h_rose=False,  # whether any h rose when the latest route was planned
            expected_cell=briefing.start_cell,  # where the agent's latest move should have led
            cost=0,  # of this trial so far
        )
        return SectorMemory(
            belief=tk.Belief.empty(briefing, tally),
            h=sectors.heuristic(tally),
            search=search,
            route=Route.within(search, briefing.grid),
            plan=tk.Plan.of_length(MOST_CELLS_IN_WALK, briefing.grid),
            proof=Proof.of(briefing),
            last_move=briefing.grid.zeros(np.uint8),
            allowance=self.allowance,
            state=state,
            tally=tally,
        )

    def kept_memory(self, earlier: SectorMemory, new: SectorMemory) -> SectorMemory:
        """Keep the belief and, for the same goal, the sectors with their h."""
        if earlier.proof.goal == new.proof.goal:
            return new._replace(belief=earlier.belief, h=earlier.h, search=earlier.search, route=earlier.route)
        return _with_searches_of(earlier, new._replace(belief=earlier.belief))

    def shared_memory(self, other: SectorMemory, new: SectorMemory) -> SectorMemory:
        """Share the sectors with their h. They have yet to be told of whatever the other has not read."""
        if other.proof.goal != new.proof.goal:
            return new
        new.belief.state.read = other.belief.state.read
        return _with_searches_of(other, new._replace(h=other.h, search=other.search))

    def learned(self) -> dict[str, NDArray[np.generic]]:
        """Return two maps. "h" is each cell's h0 plus its node's rise, and "sectors" is its node's number, or 0."""
        h = self.memory.h
        first = self.briefing.grid.open_distances(self.briefing.goal)
        return {"h": first + (h.distances() - h.first_distances()), "sectors": h.space.node_map()}
