"""Ways to draw walls and costs at random. Walls fill a square array with 0 for free and 1 for blocked."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.grid.map import DEAREST_GROUND
from agentsearch_gym.grid.moves import DX, DY, opposite
from agentsearch_gym.jit import kernel, lowest_bit, unsigned
from agentsearch_gym.jit.rng import Stream, random_below, random_word, scramble

Walls: TypeAlias = NDArray[np.int8]

ROOM_PITCH = 8  # from one wall to the next, on average
DOOR_WIDTH = 2
CELLS_PER_TRAP = 340
NORTH, EAST, SOUTH, WEST = 0, 2, 4, 6  # the straight moves


@kernel(inline=False)
def draw_noise(walls: Walls, stream: Stream, in_256: int) -> None:
    """Block each cell with a chance of `in_256` in 256."""
    word = np.uint64(0)
    for y in range(walls.shape[0]):
        for x in range(walls.shape[1]):
            word = word >> np.uint64(8) if x & 7 else random_word(stream)  # a word has a byte for each of 8 cells
            walls[y, x] = np.int64(word & np.uint64(255)) < in_256


@kernel(inline=False)
def draw_caves(walls: Walls, stream: Stream, spare: Walls, in_256: int) -> None:
    """Smooth noise: three times over, a cell takes the majority of its 3×3, with the outside blocked."""
    size = len(walls)
    draw_noise(walls, stream, in_256)
    for _ in range(3):
        for y in range(size):
            # First sum each cell with its two neighbours in the row, and then sum three such rows.
            before, here = 1, np.int64(walls[y, 0])
            for x in range(size):
                after = walls[y, x + 1] if x + 1 < size else 1
                spare[y, x] = before + here + after
                before, here = here, after  # type: ignore[assignment]
        for y in range(size):
            for x in range(size):
                above = spare[unsigned(y - 1), x] if y > 0 else 3
                below = spare[y + 1, x] if y + 1 < size else 3
                walls[y, x] = above + spare[y, x] + below >= 5


@kernel(inline=False)
def draw_rooms(walls: Walls, stream: Stream, doors: NDArray[np.uint16]) -> None:
    """Split the map into bands, and each band into rooms. Every room has a door south and a door east.

    Unless `doors` is empty, it is filled in as `GridMap.doors`. The walls are the same either way.
    """
    size = len(walls)
    walls[:, :] = doors[:, :] = 0
    top = 0
    while top < size:
        bottom = _next_wall(stream, top, size)
        left = 0
        while left < size:
            right = _next_wall(stream, left, size)
            if right < size:
                walls[top:bottom, right] = 1
                door = top + random_below(stream, bottom - top - DOOR_WIDTH + 1)
                walls[door : door + DOOR_WIDTH, right] = 0
                if len(doors):
                    doors[door : door + DOOR_WIDTH, right] = _door_seed(stream)
            if bottom < size:
                walls[bottom, left : right + 1] = 1
                door = left + random_below(stream, right - left - DOOR_WIDTH + 1)
                walls[bottom, door : door + DOOR_WIDTH] = 0
                if len(doors):
                    doors[bottom, door : door + DOOR_WIDTH] = _door_seed(stream)
            left = right + 1
        top = bottom + 1


@kernel
def _door_seed(stream: Stream) -> np.uint16:
    """Make a seed other than 0, without moving the stream on."""
    return np.uint16(scramble(~stream[0]) >> np.uint64(48) | np.uint64(1))


@kernel
def _next_wall(stream: Stream, first: int, size: int) -> int:
    """Return where the room that begins at `first` ends: at a wall, or at `size` if little would be left."""
    wall = first + ROOM_PITCH - 4 + random_below(stream, 7)
    return wall if wall + 3 < size else size


@kernel(inline=False)
def draw_maze(walls: Walls, stream: Stream, way_back: Walls) -> None:
    """Carve corridors one cell wide between the cells with even x and y, depth first, so there is no loop."""
    size = len(walls)
    walls[:, :] = 1
    x, y = 2 * random_below(stream, (size + 1) // 2), 2 * random_below(stream, (size + 1) // 2)
    walls[y, x] = 0
    way_back[y, x] = -1
    while True:
        uncarved = 0  # the set of moves that lead to a cell which is still a wall
        choices = 0
        for move in range(0, 8, 2):
            to_x, to_y = x + 2 * DX[move], y + 2 * DY[move]
            if 0 <= to_x < size and 0 <= to_y < size and walls[to_y, to_x]:
                uncarved |= 1 << move
                choices += 1
        if uncarved:
            for _ in range(random_below(stream, choices)):
                uncarved &= uncarved - 1  # drops the lowest move
            move = lowest_bit(uncarved)
            walls[y + DY[move], x + DX[move]] = 0
            x, y = x + 2 * DX[move], y + 2 * DY[move]
            walls[y, x] = 0
            way_back[y, x] = opposite(move)
        elif way_back[y, x] >= 0:
            x, y = x + 2 * DX[way_back[y, x]], y + 2 * DY[way_back[y, x]]
        else:
            return


@kernel(inline=False)
def draw_traps(walls: Walls, stream: Stream, start: tuple[int, int], goal: tuple[int, int]) -> None:
    """Scatter cups over open ground. One lies on the way to the goal, with its mouth towards the start."""
    size = len(walls)
    walls[:, :] = 0
    dx, dy = goal[0] - start[0], goal[1] - start[1]
    across = EAST if dx > 0 else WEST
    upright = SOUTH if dy > 0 else NORTH
    heading = across if abs(dx) >= abs(dy) else upright
    _draw_cup(walls, stream, start[0] + dx * 2 // 3, start[1] + dy * 2 // 3, heading)
    for _ in range(1 + size * size // CELLS_PER_TRAP):
        x, y = random_below(stream, size), random_below(stream, size)
        _draw_cup(walls, stream, x, y, 2 * random_below(stream, 4))


@kernel(inline=False)
def _draw_cup(walls: Walls, stream: Stream, x: int, y: int, heading: int) -> None:
    """Draw three sides of a box, to catch an agent that walks towards (x, y) by the move `heading`."""
    size = len(walls)
    half_width = 2 + random_below(stream, min(4, size // 8))
    depth = 2 + random_below(stream, min(5, size // 6))
    for along in range(-half_width, half_width + 1):
        is_side = abs(along) == half_width
        for back in range(depth + 1 if is_side else 1):
            wall_x = x + along * DY[heading] - back * DX[heading]
            wall_y = y + along * DX[heading] - back * DY[heading]
            if 0 <= wall_x < size and 0 <= wall_y < size:
                walls[wall_y, wall_x] = 1


@kernel(inline=False)
def draw_costs(costs: NDArray[np.uint8], walls: Walls, key: int) -> None:
    """Lay broad hills with smaller bumps over level ground. A cell costs from 1 to DEAREST_GROUND by its height."""
    seed = scramble(~np.uint64(key))
    for y in range(len(walls)):
        for x in range(len(walls)):
            height = (3 * _smooth_noise(seed, x, y, 8) + _smooth_noise(~seed, x, y, 3)) // 4
            cost = min(max((height - 108) // 8, 1), DEAREST_GROUND)
            costs[y, x] = 0 if walls[y, x] else cost


@kernel
def _smooth_noise(seed: np.uint64, x: int, y: int, pitch: int) -> int:
    """Return 0 to 255: a blend of the random values at the four nearest points of a lattice."""
    column, across = divmod(x, pitch)
    row, down = divmod(y, pitch)
    total = 0
    for corner in range(4):
        east, south = corner & 1, corner >> 1
        point = ((row + south) << 16) + column + east
        value = np.int64(scramble(seed + np.uint64(point)) >> np.uint64(56))
        weight_across = across if east else pitch - across
        weight_down = down if south else pitch - down
        total += int(value) * weight_across * weight_down
    return total // (pitch * pitch)
