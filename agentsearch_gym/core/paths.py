"""A* with exact costs, in any space. A search can be paused and resumed.

This one search finds a problem's optimal cost, the routes of the `astar` agent, the proof of Sector-LRTA* and the
expert's distances. `resume` is the algorithm. It keeps its cells through the generic operations at the end of
this file. The proof has its own versions of them, because it must keep a tree and has no time to clear one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.estimate import Estimate, OpenDistance, WeightedDistance, first_estimate, is_inflated
from agentsearch_gym.core.space import (
    INFINITY,
    NO_MOVES,
    Space,
    can_expand,
    common_moves,
    each_move,
    edge_cost,
    move_count,
    neighbour,
    open_distance,
    possible_moves,
    with_move_if,
)
from agentsearch_gym.jit import Record, generic, kernel, new_record, unsigned, wide
from agentsearch_gym.jit.heap import Heap, clear_heap, heap_size, is_full, pop, push

NO_PATH = -1
_NO_CELL = -1
PAUSED = -2
NO_LIMIT = 2**60
_CLOSED = 1
UNREACHED = 0
_TURNS_PER_EXPANSION = 4  # bounds the outdated entries of the open list that one call of `resume` may skip


class PathSearch(NamedTuple):
    """The memory of A* in one space, which serves one search after another."""

    space: Any
    labels: NDArray[np.int64]  # by cell: UNREACHED, or else 2·(g − INFINITY), plus _CLOSED once it is expanded
    reached: NDArray[np.uint32]  # the cells to clear before the next search
    open: Heap  # a cell that is reached more cheaply is pushed again
    state: Record  # how many cells the search has `reached`, and its `expansions`

    @classmethod
    def on(cls, space: Space) -> "PathSearch":
        return cls(
            space=space,
            labels=space.zeros(np.int64),
            reached=np.empty(space.size + 1, np.uint32),
            open=Heap.empty(2 * space.size + space.most_moves),
            state=new_record(reached=0, expansions=0),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return PathSearch.on, (self.space,)  # nothing in it outlasts a search


class KnownMoves(NamedTuple):
    """A map's legal moves, which a search can take in place of a belief."""

    legal_moves: NDArray[np.uint8]  # by cell
    moves: int  # the set of four or eight moves that the movement rules allow


@possible_moves.on(KnownMoves)
def _known_moves(known: KnownMoves, cell: int) -> int:
    return common_moves(known.legal_moves[unsigned(cell)], known.moves)


@kernel
def cheapest_cost(search: PathSearch, known: Any, start: int, goal: int) -> int:
    """Return the cost of a cheapest path between two cells, or NO_PATH. `known` gives the possible moves."""
    found = a_star(search, known, OpenDistance(goal), start)
    return NO_PATH if found == NO_PATH else cost_to(search, goal)


def costs_from(space: Space, known: Any, start: int) -> NDArray[np.int64]:
    """Return the cost of a cheapest path from `start` to each cell, or INFINITY where there is none."""
    search = PathSearch.on(space)
    _search_everything(search, known, start)
    return (search.labels >> 1) + INFINITY


@kernel
def _search_everything(search: PathSearch, known: Any, start: int) -> None:
    """With an estimate of weight 0 and no target, A* is Dijkstra's algorithm."""
    begin(search, start)
    no_estimate = WeightedDistance(target=start, weight=0.0, highest=0, consistent=True)
    resume(search, known, no_estimate, NO_PATH, NO_LIMIT)


def is_reachable(space: Space, known: Any, start: int, goal: int) -> bool:
    """Tell whether a path joins two cells. Heading straight for the goal, it looks at far fewer cells than A*."""
    return _search_greedily(space, known, space.zeros(np.bool_), Heap.empty(space.size), start, goal)


@kernel
def _search_greedily(space: Space, known: Any, seen: NDArray[np.bool_], heap: Heap, start: int, goal: int) -> bool:
    """Search best first by the estimate alone. Ties go to the earliest, so with no estimate it is breadth first."""
    seen[start] = True
    count = 0
    push(heap, 0, start)
    while heap_size(heap) and not seen[goal]:
        cell = unsigned(pop(heap)[1])
        for move in each_move(possible_moves(known, cell)):
            child = neighbour(space, cell, move)
            if not seen[child]:
                seen[child] = True
                count += 1
                push(heap, open_distance(space, child, goal), tie_and_cell(count, child))
    return bool(seen[goal])


@kernel(inline=False)
def a_star(search: PathSearch, belief: Any, estimate: Estimate, start: int) -> int:
    """Search from `start` to the estimate's target without a pause. Return what `resume` does."""
    begin(search, start)
    return resume(search, belief, estimate, estimate.target, NO_LIMIT)


@kernel
def begin(search: PathSearch, start: int) -> None:
    """Forget the last search, and put `start` on the open list."""
    for cell in search.reached[: search.state.reached]:
        search.labels[cell] = UNREACHED
    clear_heap(search.open)
    search.state.reached = search.state.expansions = 0
    reach(search, start, 0, 0)
    push(search.open, 0, start)


@kernel
def resume(search: PathSearch, belief: Any, estimate: Estimate, target: int, limit: int) -> int:
    """Go on with a search until its best open cell is `target` or cannot be expanded.

    A closed cell that is reached more cheaply is opened again, unless the estimate has a weight above 1, as in
    weighted A*.

    Args:
        search: The search's memory.
        belief: Gives each cell's possible moves.
        estimate: Gives each cell's h.
        target: The cell to stop at, or NO_PATH to search all that can be reached.
        limit: The most expansions to make in this call.

    Returns:
        That best cell, which stays open. PAUSED if the limit came first, or NO_PATH if no open cell is left.
    """
    space = search.space
    last_expansion = search.state.expansions + limit
    outcome = PAUSED
    f = 0
    best = _NO_CELL  # the next cell to expand, if it is known; it is not in the heap
    for _ in range(_TURNS_PER_EXPANSION * min(limit, NO_LIMIT)):
        if best == _NO_CELL:
            if search.state.expansions == last_expansion:
                break
            if heap_size(search.open) == 0:
                return NO_PATH
            f, item = pop(search.open)
            best = wide(unsigned(item))
            if is_closed(search, best):
                best = _NO_CELL
                continue
        if best == target or not can_expand(belief, unsigned(best)):
            outcome = best
            break
        cell = unsigned(best)
        best = _NO_CELL
        close(search, cell)
        search.state.expansions += 1
        moves = common_moves(cheaper_moves(search, estimate, cell), possible_moves(belief, cell))
        for move in each_move(moves):
            child = neighbour(space, cell, move)
            g = cost_to(search, cell) + edge_cost(space, cell, move)
            reach(search, child, g, move)
            child_f = g + first_estimate(estimate, space, child)
            if child_f == f and best == _NO_CELL and search.state.expansions != last_expansion:
                best = wide(child)  # no open cell has a lower f, so this one can skip the heap
            else:
                add_to_open(search, estimate, child, child_f)
    if best != _NO_CELL:
        add_to_open(search, estimate, best, f)
    return outcome


@kernel
def tie_and_cell(tie: int, cell: int) -> int:
    """Pack a cell into a heap's item behind a number that breaks ties, lowest first. `unsigned` gets the cell back."""
    return ((tie % 2**31) << 32) | cell


@generic
def cost_to(search: PathSearch, cell: int) -> int:
    """Return the cost of the cheapest way to a cell that the search has found, or INFINITY."""
    return int((search.labels[unsigned(cell)] >> 1) + INFINITY)


@generic
def is_closed(search: PathSearch, cell: int) -> bool:
    """Tell whether a cell has been expanded since it was last reached."""
    return bool(search.labels[unsigned(cell)] & _CLOSED)


@generic
def close(search: PathSearch, cell: int) -> None:
    search.labels[unsigned(cell)] |= _CLOSED


@generic
def reach(search: PathSearch, cell: int, g: int, move: int) -> None:
    """Give a cell a lower g, and count it if it is new. `move` led to it, but a `PathSearch` keeps no parents."""
    search.reached[unsigned(search.state.reached)] = cell
    if search.labels[unsigned(cell)] == UNREACHED:
        search.state.reached += 1
    search.labels[unsigned(cell)] = 2 * (g - INFINITY)


@generic
def cheaper_moves(search: PathSearch, estimate: Estimate, cell: int) -> int:
    """Return the moves, legal or not, by which a cell that has just been closed reaches others more cheaply."""
    space = search.space
    here = search.labels[unsigned(cell)]
    moves = NO_MOVES
    for move in range(move_count(space, cell)):
        there = search.labels[neighbour(space, cell, move)]
        if not (is_inflated(estimate) and there & _CLOSED):
            moves = with_move_if(moves, move, here + 2 * edge_cost(space, cell, move) < there)
    return moves


@generic
def add_to_open(search: PathSearch, estimate: Estimate, cell: int, f: int) -> None:
    """Among cells of equal f, the children of the latest expansion come first, which leads towards the goal."""
    if is_full(search.open):
        _drop_outdated_entries(search, estimate)
    push(search.open, f, tie_and_cell(-search.state.expansions, cell))


@kernel(inline=False)
def _drop_outdated_entries(search: PathSearch, estimate: Estimate) -> None:
    clear_heap(search.open)
    for cell in search.reached[: search.state.reached]:
        if not is_closed(search, cell):
            push(search.open, cost_to(search, cell) + first_estimate(estimate, search.space, cell), cell)
