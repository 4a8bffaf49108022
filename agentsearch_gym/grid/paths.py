"""Optimal paths, by A* with exact costs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.grid.heap import Heap, clear_heap, heap_size, pop, push
from agentsearch_gym.grid.lattice import Lattice, move_cost, neighbour, position_of
from agentsearch_gym.grid.moves import DX, DY, INFINITY, octile
from agentsearch_gym.jit import Record, bits, kernel, new_record, unsigned

NO_PATH = -1
_CLOSED = 1


class PathSearch(NamedTuple):
    """Room for A* on maps of one size. It can be used again and again."""

    grid: Lattice
    g: NDArray[np.int64]  # by cell: 2·(g − INFINITY), plus _CLOSED; so 0 is a cell not reached
    reached: NDArray[np.uint32]  # the cells to clear before the next search
    open: Heap
    state: Record  # reached, expansions

    @classmethod
    def on(cls, grid: Lattice) -> "PathSearch":
        heap = Heap.empty(2 * grid.size)
        state = new_record(reached=0, expansions=0)
        return cls(grid, grid.zeros(np.int64), np.empty(grid.size, np.uint32), heap, state)

    def __reduce__(self) -> tuple[Any, ...]:
        return PathSearch.on, (self.grid,)  # nothing in it outlasts a search


@kernel
def cost_to(search: PathSearch, cell: int) -> int:
    """Return the cost of the cheapest way to a cell that the latest search found, or INFINITY."""
    cost: int = (search.g[unsigned(cell)] >> 1) + INFINITY
    return cost


@kernel
def moves_from(legal_moves: NDArray[np.uint8], cell: int) -> int:
    moves: int = legal_moves[cell]
    return moves


@kernel(inline=False)
def optimal_units(search: PathSearch, legal_moves: Any, start: int, goal: int) -> int:
    """Return the cost of a cheapest path between two cells, or NO_PATH.

    `legal_moves` is a map's. To search something else, make a copy with `.calling(moves_from=...)`.
    """
    grid, g, state = search.grid, search.g, search.state
    for index in range(state.reached):
        g[search.reached[index]] = 0
    clear_heap(search.open)
    search.reached[0], g[start] = start, -2 * INFINITY
    state.reached, state.expansions = 1, 0
    goal_x, goal_y = position_of(grid, goal)
    cell, f = unsigned(start), -1
    while cell != goal:
        state.expansions += 1
        here = g[cell]
        g[cell] += _CLOSED
        cheaper = 0
        for move in range(8):
            cheaper |= (here + 2 * move_cost(grid, move) < g[neighbour(grid, cell, move)] - _CLOSED) << move
        x, y = position_of(grid, cell)
        # A child whose f is the least there is needs no turn in the heap: it comes next.
        following = unsigned(0)
        for move in bits(cheaper & moves_from(legal_moves, cell) & grid.moves):
            child = neighbour(grid, cell, move)
            search.reached[unsigned(state.reached)] = child
            state.reached += g[child] == 0
            g[child] = here + 2 * move_cost(grid, move)
            h = octile(grid.straight, grid.diagonal, x + DX[move] - goal_x, y + DY[move] - goal_y)
            child_f = (g[child] >> 1) + INFINITY + h
            if child_f == f and following == 0:
                following = child
            else:  # of equal keys the latest comes out first, which leads towards the goal
                push(search.open, child_f, (2**30 - state.expansions) << 32 | child)
        while following == 0 or g[following] & _CLOSED:
            if heap_size(search.open) == 0:
                return NO_PATH
            f, item = pop(search.open)
            following = unsigned(item & 0xFFFFFFFF)
        cell = following
    return cost_to(search, goal)
