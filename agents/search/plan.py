"""The moves that an agent has decided on and not yet taken."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.search.belief import AnyBelief, sense, was_eased
from agentsearch_gym.agents.search.lookahead import ROOT, Lookahead, cell_of
from agentsearch_gym.core.agent import NO_ROUTE, was_quiet
from agentsearch_gym.core.space import (
    AnyView,
    Space,
    edge_cost,
    has_move,
    move_back,
    neighbour,
    possible_moves,
)
from agentsearch_gym.jit import Record, kernel, new_record, unsigned, wide
from agentsearch_gym.jit.zeros import lazy_zeros


class Plan(NamedTuple):
    """The moves that an agent has decided on and not yet taken. `plan_path` fills it, and `next_move` empties it."""

    space: Space
    moves: NDArray[np.uint8]  # in reverse order, so that the next move is the last one in use
    state: Record  # the number of moves left, the cell that the next is taken from, and what they were to cost

    @classmethod
    def within(cls, search: Lookahead) -> "Plan":
        """Make an empty plan with room for any path of this lookahead."""
        return cls.of_length(len(search.interior), search.space)

    @classmethod
    def of_any_length(cls, space: Space) -> "Plan":
        """Make an empty plan with room for any path that enters no cell twice."""
        return cls.of_length(space.size, space)

    @classmethod
    def of_length(cls, moves: int, space: Space) -> "Plan":
        """Make an empty plan with room for this many moves."""
        return cls(space=space, moves=lazy_zeros(moves, np.uint8), state=new_record(left=0, cell=0, cost=0))

    def moves_from(self, cell: int) -> list[int]:
        """Return the moves that are left, in order, if the next is taken from this cell."""
        if self.state.cell != cell:
            return []
        return [int(move) for move in reversed(self.moves[: self.state.left])]


def moves_by_steps(step: Callable[[int], tuple[int, int]], cell: int) -> list[int]:
    """List the moves of an agent that keeps no `Plan`. `step` gives a cell's move and where it leads, or NO_ROUTE."""
    moves = []
    move, cell = step(cell)
    while move != NO_ROUTE:
        moves.append(move)
        move, cell = step(cell)
    return moves


class Planner(Protocol):
    @property
    def plan(self) -> Plan: ...
    @property
    def tally(self) -> Record: ...


@kernel
def begin_plan(plan: Plan, end: int) -> None:
    """Begin an empty plan at the cell where it is to end. `plan_back` then extends it towards the agent."""
    plan.state.left = 0
    plan.state.cell = end
    plan.state.cost = 0


@kernel
def plan_back(plan: Plan, way_back: int) -> int:
    """Put a move before the plan: the one that `way_back` undoes. Return the cell that the plan now begins on."""
    space, state = plan.space, plan.state
    cell = unsigned(state.cell)
    before = neighbour(space, cell, way_back)
    plan.moves[unsigned(state.left)] = move_back(space, cell, way_back)
    state.left += 1
    state.cell = before
    state.cost += edge_cost(space, cell, way_back)
    return before


@kernel
def plan_path(plan: Plan, search: Lookahead, node: int) -> None:
    """Plan the lookahead's path to one of its nodes."""
    node = unsigned(node)
    begin_plan(plan, cell_of(search, node))
    while node != ROOT:
        parent_cell = plan_back(plan, unsigned(search.nodes[node].way_back))
        node = search.node_of[parent_cell]


@kernel
def has_plan(plan: Plan, cell: int) -> bool:
    """Tell whether moves are left to take from this cell. If something else moved the agent, none are."""
    return bool(plan.state.left > 0 and plan.state.cell == cell)


@kernel
def next_move(plan: Plan) -> int:
    """Take the next move off the plan. An empty plan gives NO_ROUTE."""
    state = plan.state
    if state.left <= 0:
        return NO_ROUTE
    state.left -= 1
    cell = unsigned(state.cell)
    move = wide(plan.moves[unsigned(state.left)])
    state.cell = neighbour(plan.space, cell, move)
    state.cost -= edge_cost(plan.space, cell, move)
    return move


@kernel
def drop_plan(plan: Plan) -> None:
    """Forget the moves that are left."""
    plan.state.left = 0


@kernel
def sense_and_check(plan: Plan, belief: AnyBelief, view: AnyView) -> bool:
    """Sense, and drop the plan if it proves illegal or dearer, or if a wall has gone. Return whether one remains."""
    if sense(belief, view) and (was_eased(belief) or not _still_holds(plan, belief)):
        drop_plan(plan)
    return has_plan(plan, view.cell)


@kernel
def _still_holds(plan: Plan, belief: AnyBelief) -> bool:
    cell = unsigned(plan.state.cell)
    cost = 0
    for index in range(plan.state.left - 1, -1, -1):
        move = unsigned(plan.moves[index])
        if not has_move(possible_moves(belief, cell), move):
            return False
        cost += edge_cost(plan.space, cell, move)
        cell = neighbour(plan.space, cell, move)
    return bool(cost <= plan.state.cost)


@kernel
def review_planner(memory: Planner, reached_goal: bool) -> bool:
    """End a trial of an agent whose memory has a `plan`: drop it, and report convergence after a quiet trial."""
    drop_plan(memory.plan)
    return was_quiet(memory, reached_goal)
