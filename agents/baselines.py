"""Three simple agents that learn nothing from trial to trial. A learned policy should at least beat these.

All use only the moves from where they stand, and count one expansion a step. Ties go to the higher move cost, and then
to the earlier move: on a grid, from north clockwise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.core.space import NO_MOVES, AnyView, Space, with_move_if
from agentsearch_gym.errors import whole_number
from agentsearch_gym.jit import lowest_bit, pair_less, rng


class RandomMemory(NamedTuple):
    stream: rng.Stream
    tally: tk.Record


class GreedyMemory(NamedTuple):
    space: Space
    goal: int
    tally: tk.Record


class VisitMemory(NamedTuple):
    space: Space
    goal: int
    stamps: NDArray[np.int64]  # by cell: `state.floor` plus its visits in this trial; a lower value means none
    state: tk.Record  # the `floor` of this trial's stamps, and the `highest` stamp so far
    tally: tk.Record


@tk.kernel
def random_move(stream: rng.Stream, moves: int) -> int:
    """Pick a move at random from a set that is not empty."""
    for _ in range(rng.random_below(stream, tk.count_moves(moves))):
        moves &= moves - 1  # drops the lowest move
    return lowest_bit(moves)


@tk.kernel
def greedy_move(space: Space, cell: int, goal: int, moves: int) -> int:
    """Among `moves`, return the one whose cost plus the space's own estimate of the rest is least."""
    best = tk.NO_ROUTE
    least, its_cost = tk.INFINITY, 0
    for move in tk.each_move(moves):
        cost = tk.edge_cost(space, cell, move)
        f = cost + tk.open_distance(space, tk.neighbour(space, cell, move), goal)
        if pair_less(f, its_cost, least, cost):  # the costs are crossed over, so that a tie goes to the higher one
            best = move
            least, its_cost = f, cost
    return best


@tk.kernel
def act_at_random(memory: RandomMemory, view: AnyView) -> int:
    tk.count_step(memory.tally, view.legal)
    if view.legal == NO_MOVES:
        return tk.NO_ROUTE
    return random_move(memory.stream, view.legal)


@tk.kernel
def act_greedily(memory: GreedyMemory, view: AnyView) -> int:
    tk.count_step(memory.tally, view.legal)
    return greedy_move(memory.space, view.cell, memory.goal, view.legal)


@tk.kernel
def act_on_visits(memory: VisitMemory, view: AnyView) -> int:
    space, stamps, state = memory.space, memory.stamps, memory.state
    tk.count_step(memory.tally, view.legal)
    memory.tally.updates += 1
    stamps[view.cell] = max(stamps[view.cell], state.floor) + 1
    state.highest = max(state.highest, stamps[view.cell])
    fewest = tk.INFINITY
    least_visited = NO_MOVES
    for move in tk.each_move(view.legal):
        visits = max(stamps[tk.neighbour(space, view.cell, move)] - state.floor, 0)
        if visits < fewest:
            fewest = visits
            least_visited = NO_MOVES
        least_visited = with_move_if(least_visited, move, visits == fewest)
    return greedy_move(space, view.cell, memory.goal, least_visited)


@tk.kernel
def forget_visits(memory: VisitMemory, reached_goal: bool) -> bool:
    memory.state.floor = memory.state.highest  # this clears every count without a pass over the map
    return False


class RandomWalk(tk.CompiledAgent[RandomMemory]):
    """Takes a legal move at random.

    Args:
        seed: For its random choices.
    """

    guarantee = "Reaches a reachable goal with probability 1, given steps enough."
    converges = False
    spaces = tk.ALL_SPACES
    real_time = agent_centered = True
    on_surprise = tk.OnSurprise.REPAIRS
    act_kernel = act_at_random

    def __init__(self, seed: int = 0) -> None:
        self.seed = whole_number("seed", seed, 0)

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> RandomMemory:
        return RandomMemory(stream=rng.new_stream(briefing.seed_from(self.seed)), tally=tally)


class Greedy(tk.CompiledAgent[GreedyMemory]):
    """Takes the move that looks best by the first estimate. It remembers nothing, so a wall in its way can hold it."""

    guarantee = "None."
    converges = False
    spaces = tk.ALL_SPACES
    real_time = agent_centered = True
    on_surprise = tk.OnSurprise.REPAIRS
    act_kernel = act_greedily

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> GreedyMemory:
        return GreedyMemory(space=briefing.space, goal=briefing.goal_cell, tally=tally)


class LeastVisited(tk.CompiledAgent[VisitMemory]):
    """Moves to the neighbour that it has stood on least in this trial, and among those as `greedy` would."""

    guarantee = "Reaches a reachable goal, given steps enough, and walks the same path in every trial."
    converges = False
    spaces = tk.ALL_SPACES
    real_time = agent_centered = True
    on_surprise = tk.OnSurprise.REPAIRS
    act_kernel = act_on_visits
    review_kernel = forget_visits

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> VisitMemory:
        return VisitMemory(
            space=briefing.space,
            goal=briefing.goal_cell,
            stamps=briefing.space.zeros(np.int64),
            state=tk.new_record(floor=0, highest=0),
            tally=tally,
        )
