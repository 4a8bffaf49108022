"""Tabular Q-learning: Watkins and Dayan, "Q-learning" (1992), without discounting and over the legal moves.

Q is kept as a cost to go, so the best move has the least. A move's Q is updated when its result is seen: before the
next move, or on reaching the goal. Ties go to the earlier move from north clockwise. It counts one expansion a step.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.baselines import random_move
from agentsearch_gym.agents.search.weighting import checked_weight
from agentsearch_gym.errors import true_or_false, whole_number
from agentsearch_gym.jit.rng import Stream, new_stream, random_below
from agentsearch_gym.jit.zeros import lazy_zeros

_NO_MOVE = -1
_CHANCES = 2**30


class QMemory(NamedTuple):
    grid: tk.Lattice
    goal: int
    informed: bool
    rate: float
    epsilon: float
    rises: NDArray[np.float32]  # [cell, move]: Q minus its first value, so that unvisited cells take no memory
    last: tk.Record  # the `cell` and `move` whose Q has yet to be updated
    stream: Stream
    tally: tk.Record


@tk.kernel
def q_value(memory: QMemory, cell: int, move: int) -> float:
    grid = memory.grid
    first = 0
    if memory.informed:
        first = tk.move_cost(grid, move) + tk.open_distance(grid, tk.neighbour(grid, cell, move), memory.goal)
    return first / grid.straight + np.float64(memory.rises[cell, move])


@tk.kernel
def best_move(memory: QMemory, view: tk.View) -> tuple[int, float]:
    best, least = tk.NO_ROUTE, np.inf
    for move in tk.bits(view.legal):
        value = q_value(memory, view.cell, move)
        if value < least:
            best, least = move, value
    return best, least


@tk.kernel
def update_last_move(memory: QMemory, cost_to_go: float) -> None:
    cell, move = memory.last.cell, memory.last.move
    if move != _NO_MOVE:
        target = tk.move_cost(memory.grid, move) / memory.grid.straight + cost_to_go
        change = memory.rate * (target - q_value(memory, cell, move))
        memory.rises[cell, move] += np.float64(change)
        memory.tally.updates += 1
        memory.tally.learned += max(change, 0.0)
        memory.tally.changed |= change != 0


@tk.kernel
def act(memory: QMemory, view: tk.View) -> int:
    if view.legal == 0:
        return tk.NO_ROUTE
    tk.count_step(memory.tally, view.legal)
    move, least = best_move(memory, view)
    update_last_move(memory, least)
    if random_below(memory.stream, _CHANCES) < memory.epsilon * _CHANCES:
        move = random_move(memory.stream, view.legal)
    memory.last.cell, memory.last.move = view.cell, move
    return move


@tk.kernel
def review(memory: QMemory, reached_goal: bool) -> bool:
    if reached_goal:
        update_last_move(memory, 0.0)
    memory.last.move = _NO_MOVE
    return False


class QLearning(tk.CompiledAgent[QMemory]):
    """Learns a table of the cost of each move from each cell, across the trials of one problem.

    Args:
        rate: The learning rate. Moves are certain here, so 1 is best.
        epsilon: The chance of a random move. The first values are optimistic, so it explores even with 0.
        informed: Begin from the costs on an empty map, as the search agents do, and not from 0.
        seed: For its random moves.
    """

    printed_name = "Q-learning"
    paper = "Watkins and Dayan (1992), Q-learning"
    guarantee = "With its defaults it reaches a reachable goal, and its paths tend to an optimal one."
    converges = False
    keeps_count_of = ("learned",)
    real_time = agent_centered = True
    on_surprise = tk.OnSurprise.REPAIRS
    act_kernel = act
    review_kernel = review

    def __init__(self, rate: float = 1.0, epsilon: float = 0.0, informed: bool = True, seed: int = 0) -> None:
        self.rate = checked_weight("rate", rate, 0, 1)
        self.epsilon = checked_weight("epsilon", epsilon, 0, 1)
        self.informed = true_or_false("informed", informed)
        self.seed = whole_number("seed", seed, 0)

    def new_memory(self, briefing: tk.Briefing, tally: tk.Record) -> QMemory:
        return QMemory(
            grid=briefing.grid,
            goal=briefing.goal_cell,
            informed=self.informed,
            rate=self.rate,
            epsilon=self.epsilon,
            rises=lazy_zeros(8 * briefing.grid.size, np.float32).reshape(-1, 8),
            last=tk.new_record(cell=0, move=_NO_MOVE),
            stream=new_stream(briefing.seed_from(self.seed)),
            tally=tally,
        )

    def kept_memory(self, earlier: QMemory, new: QMemory) -> QMemory:
        return new._replace(rises=earlier.rises) if earlier.goal == new.goal else new
