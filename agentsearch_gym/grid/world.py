"""The world of a grid, with or without terrain."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.space import has_move
from agentsearch_gym.core.world import World, cost_so_far, leave_footprint, put_on_start, sense_around, take_move
from agentsearch_gym.grid import moves, sensing
from agentsearch_gym.grid.hazards import Hazards, past_doors, place_in_layer, show_doors, slipped
from agentsearch_gym.grid.lattice import Lattice
from agentsearch_gym.grid.terrain import TerrainView
from agentsearch_gym.jit import Record, cut_out, kernel, new_record, unsigned, wide


def new_walker(grid: Lattice, start: tuple[int, int], goal: tuple[int, int]) -> Record:
    """Make a walker that stands on the start, before its first trial."""
    return new_record(
        width=grid.width,
        height=grid.height,
        walls_at=0,  # in a batch, where its map begins in the array of all the maps' walls
        moves_at=0,  # and where it begins in the array of their legal moves
        stride=grid.stride,
        moves=grid.moves,
        diagonal_cost=grid.diagonal / grid.straight,
        start_x=start[0],
        start_y=start[1],
        goal_x=goal[0],
        goal_y=goal[1],
        start=grid.cell(start),
        goal=grid.cell(goal),
        x=start[0],
        y=start[1],
        cell=grid.cell(start),
        steps=0,
        diagonals=0,  # moves are counted, since a sum of their costs in units could overflow
        straight_surcharge=0,  # on terrain: the sum, over both ends of each straight move, of the cell's cost less 1
        diagonal_surcharge=0,
        trial=0,
        cells=0,
        played=0,  # the earlier trials in which it moved; doors and slips follow this, so an idle reset changes nothing
        luck=0,  # the seed of its slips
    )


class GridGround(NamedTuple):
    """What decides where a move on a grid leads, and what it costs."""

    legal_moves: NDArray[np.uint8]  # the set of legal moves from each cell
    costs: NDArray[np.uint8] | None  # on terrain, flat; a walker's map begins at its `walls_at`
    border: int  # how many cells of padding surround each map in `costs`
    hazards: Hazards | None


class GridWorld(World):
    """The `World` of a problem on a grid."""

    ground: GridGround
    senses: sensing.Senses


class TerrainWorld(GridWorld):
    """A grid world whose cells have costs, which the walker senses along with the walls."""


@take_move.on(GridGround)
def _take_move(ground: GridGround, walker: Record, move: int) -> float:
    """A move from 0 to 7 costs its length times the mean of its two cells' costs. An illegal one costs 1."""
    move = slipped(ground.hazards, walker, move)
    legal = legal_now(ground, walker)
    walker.steps += 1
    if not has_move(legal, move):
        return 1.0
    surcharge = _surcharge_underfoot(walker, ground.costs, ground.border)
    dx, dy = moves.step_of(move)
    walker.x += dx
    walker.y += dy
    walker.cell += dy * walker.stride + dx
    is_diagonal = move & 1
    walker.diagonals += is_diagonal
    surcharge += _surcharge_underfoot(walker, ground.costs, ground.border)
    # Both sums are always added to, since the processor could not predict a branch here.
    walker.diagonal_surcharge += surcharge if is_diagonal else 0
    walker.straight_surcharge += 0 if is_diagonal else surcharge
    length = walker.diagonal_cost if is_diagonal else 1.0
    return float((1 + surcharge / 2) * length)


@kernel
def _surcharge_underfoot(walker: Record, costs: NDArray[np.uint8] | None, border: int) -> int:
    """Return the cost of the walker's cell, less 1. On a plain grid this compiles to 0, and so takes no time."""
    if costs is None:
        return 0
    return wide(costs[place_in_layer(walker, border, walker.x, walker.y)]) - 1


@kernel
def legal_now(ground: GridGround, walker: Record) -> int:
    """Return the set of legal moves from the walker's cell."""
    with_doors_open = ground.legal_moves[unsigned(walker.cell)] & walker.moves
    return past_doors(ground.hazards, walker, ground.border, with_doors_open)


@kernel
def restart(walker: Record) -> None:
    """Put a walker back on the start, for its next trial."""
    if walker.steps > 0:
        walker.played += 1
    walker.x, walker.y = walker.start_x, walker.start_y
    walker.cell = walker.start
    walker.steps = walker.diagonals = walker.straight_surcharge = walker.diagonal_surcharge = walker.cells = 0
    walker.trial += 1


@kernel
def distance_of(walker: Record) -> float:
    """Return the cost of the trial so far. The moves are counted in halves, since a mean of two costs may be one."""
    straight_halves = 2 * (walker.steps - walker.diagonals) + walker.straight_surcharge
    diagonal_halves = 2 * walker.diagonals + walker.diagonal_surcharge
    return float(straight_halves + diagonal_halves * walker.diagonal_cost) / 2


@put_on_start.on(GridWorld)
@put_on_start.on(TerrainWorld)
def _put_on_start(world: GridWorld) -> None:
    restart(world.walkers[0])
    leave_footprint(world.walkers[0], world.last_trial)


@cost_so_far.on(GridWorld)
@cost_so_far.on(TerrainWorld)
def _cost_so_far(world: GridWorld) -> float:
    return distance_of(world.walkers[0])


@kernel
def _sense_walls(world: GridWorld) -> sensing.View:
    """Doors are written into the world's own copy of the walls as they come into the window."""
    walker = world.walkers[0]
    ground = world.ground
    senses = world.senses
    column, row = (walker.x, walker.y) if senses.radius else (0, 0)
    window = cut_out(senses.walls, row, column, senses.pane.shape)
    show_doors(ground.hazards, walker, ground.border, window)
    return sensing.look(senses, walker.x, walker.y, walker.cell, legal_now(ground, walker))


sense_around.on(GridWorld)(_sense_walls)


@sense_around.on(TerrainWorld)
def _sense_terrain(world: TerrainWorld) -> TerrainView:
    view = _sense_walls(world)
    border = world.senses.radius
    costs = cut_out(world.senses.costs, view.top + border, view.left + border, view.window.shape)  # type: ignore[arg-type]
    return TerrainView(view, costs)
