"""Doors that open and shut, and moves that slip.

Neither has any state. Each is a function of a seed, the trial and the move, so every agent meets the same world, a
batch can share its maps, and a recorded trial can be played again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.space import has_move, without_move
from agentsearch_gym.grid.moves import ALL_MOVES, legal_among, step_of
from agentsearch_gym.jit import Record, kernel, wide
from agentsearch_gym.jit.rng import scramble

SPELL = 32
"""The moves for which a door stays as it is. A way round takes about 20, so it is often quicker than waiting."""
SPELLS_PER_SHUT_SPELL = 4


class Hazards(NamedTuple):
    """What may get in a move's way. A world that never changes has None in their place, and compiles without them."""

    doors: NDArray[np.uint16]  # `GridMap.doors`, flat and laid out as the walls; it is empty if there are none
    slip: float  # the chance that a move goes astray


@kernel
def place_in_layer(walker: Record, border: int, x: int, y: int) -> int:
    """Return the index of (x, y) in flat walls, costs or doors, where each map has a border of this width."""
    pitch = walker.width + 2 * border
    return wide(walker.walls_at + (y + border) * pitch + x + border)


@kernel
def slipped(hazards: Hazards | None, walker: Record, move: int) -> int:
    """Return the move that is made: the one that was chosen or, after a slip, the next one to its left or right."""
    if hazards is None:
        return move
    seed = walker.luck ^ (walker.start << 32) ^ walker.goal
    drawn = _draw(seed, walker.played, walker.steps)
    if drawn >= hazards.slip * 2**53 or move > 7:  # a move that does not exist has no direction to slip from
        return move
    turn = 1 if walker.moves == ALL_MOVES else 2
    veered = move + turn if drawn & 1 else move - turn
    return veered & 7


@kernel
def past_doors(hazards: Hazards | None, walker: Record, border: int, moves: int) -> int:
    """Of a set of moves that are legal with every door open, return those that are legal now."""
    if hazards is None:
        return moves
    if len(hazards.doors):
        for move in range(8):
            if has_move(moves, move):
                dx, dy = step_of(move)
                x, y = walker.x + dx, walker.y + dy
                door = hazards.doors[place_in_layer(walker, border, x, y)]
                if _is_shut(door, walker, x, y):
                    moves = without_move(moves, move)
    return legal_among(moves)


@kernel
def show_doors(hazards: Hazards | None, walker: Record, border: int, window: NDArray[np.int8]) -> None:
    """Write 1 for each shut door in a walker's window, and 0 for each open one. With no border it is the whole map."""
    if hazards is None:
        return
    if len(hazards.doors) == 0:
        return
    left, top = (walker.x - border, walker.y - border) if border else (0, 0)
    for y in range(max(top, 0), min(top + window.shape[0], walker.height)):
        for x in range(max(left, 0), min(left + window.shape[1], walker.width)):
            door = hazards.doors[place_in_layer(walker, border, x, y)]
            if door:
                window[y - top, x - left] = _is_shut(door, walker, x, y)


@kernel
def _is_shut(door: int, walker: Record, x: int, y: int) -> bool:
    """Tell whether the cell (x, y), whose door has this seed, is shut. The walker's cell and the goal never are."""
    if not door or (x, y) == (walker.x, walker.y) or (x, y) == (walker.goal_x, walker.goal_y):
        return False
    head_start = _draw(door, walker.played, 0) % SPELL  # so that the doors do not all move at once
    spell = 1 + (walker.steps + head_start) // SPELL
    return _draw(door, walker.played, spell) % SPELLS_PER_SHUT_SPELL == 0


@kernel
def _draw(seed: int, trial: int, number: int) -> int:
    """Return the 53 random bits that these three stand for."""
    word = scramble(np.uint64(seed))
    word = scramble(word + np.uint64(trial))
    word = scramble(word + np.uint64(number))
    return wide(word >> np.uint64(11))
