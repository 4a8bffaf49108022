"""The moves that an agent has decided on and not yet taken."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agent import NO_ROUTE, was_quiet
from agentsearch_gym.agents.search.belief import Belief, possible_moves, sense
from agentsearch_gym.agents.search.lookahead import ROOT, Lookahead
from agentsearch_gym.grid.lattice import Lattice, neighbour
from agentsearch_gym.grid.moves import opposite
from agentsearch_gym.grid.sensing import View
from agentsearch_gym.jit import Record, kernel, new_record, unsigned


class Plan(NamedTuple):
    grid: Lattice
    moves: NDArray[np.uint8]  # the last comes first
    state: Record  # the number of moves left, and the cell that the next is taken from

    @classmethod
    def within(cls, search: Lookahead) -> "Plan":
        return cls(search.grid, np.empty(len(search.interior), np.uint8), new_record(left=0, cell=0))

    @classmethod
    def of_any_length(cls, grid: Lattice) -> "Plan":
        return cls(grid, grid.zeros(np.uint8), new_record(left=0, cell=0))


class Planner(Protocol):
    @property
    def plan(self) -> Plan: ...
    @property
    def tally(self) -> Record: ...


@kernel
def plan_path(plan: Plan, search: Lookahead, node: int) -> None:
    """Plan the lookahead's path to one of its nodes."""
    length, node = 0, unsigned(node)
    while node != ROOT:
        move = plan.moves[length] = search.nodes[node].came_by
        node = search.node_of[neighbour(search.grid, search.nodes[node].cell, opposite(move))]
        length += 1
    plan.state.left, plan.state.cell = length, search.nodes[ROOT].cell


@kernel
def has_plan(plan: Plan, cell: int) -> bool:
    """Tell whether moves are left to take from this cell. If something else moved the agent, none are."""
    return bool(plan.state.left > 0 and plan.state.cell == cell)


@kernel
def next_move(plan: Plan) -> int:
    """Take the next move off the plan. An empty plan gives NO_ROUTE."""
    if plan.state.left <= 0:
        return NO_ROUTE
    plan.state.left -= 1
    move = int(np.int64(plan.moves[unsigned(plan.state.left)]))
    plan.state.cell = neighbour(plan.grid, plan.state.cell, move)
    return move


@kernel
def drop_plan(plan: Plan) -> None:
    plan.state.left = 0


@kernel
def sense_and_check(plan: Plan, belief: Belief, view: View) -> bool:
    """Sense, and drop the plan if any of its moves is now known to be illegal. Return whether a plan remains."""
    if sense(belief, view):
        cell = unsigned(plan.state.cell)
        for index in range(plan.state.left - 1, -1, -1):
            if not possible_moves(belief, cell) >> plan.moves[index] & 1:
                drop_plan(plan)
                break
            cell = neighbour(plan.grid, cell, plan.moves[index])
    return has_plan(plan, view.cell)


@kernel
def review_planner(memory: Planner, reached_goal: bool) -> bool:
    """End a trial of an agent whose memory has a `plan`: drop it, and report convergence after a quiet trial."""
    drop_plan(memory.plan)
    return was_quiet(memory, reached_goal)
