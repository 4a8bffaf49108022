"""Pictures and text of a problem as the agent has met it: what it has not sensed lies under fog."""

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.grid.hazards import Hazards, show_doors
from agentsearch_gym.grid.lattice import MARGIN
from agentsearch_gym.grid.picture import (
    AGENT,
    COLOURS,
    FLOOR,
    FOGGY_FLOOR,
    FOGGY_WALL,
    FRAME_SIDE,
    GOAL,
    OPEN_DOOR,
    SHUT_DOOR,
    START,
    TRAIL,
    floor_colours,
)
from agentsearch_gym.grid.picture import WALL as WALL
from agentsearch_gym.grid.problem import GridProblem
from agentsearch_gym.grid.sensing import HIDDEN, Senses, look
from agentsearch_gym.grid.world import GridWorld
from agentsearch_gym.jit import kernel

LETTERS = np.array(list(".#??*SGA/D"))  # by kind of cell, from FLOOR to SHUT_DOOR
_COST_LETTERS = np.array(list("..23456789+"))  # by cost; the last stands for 10 or more


class Scene:
    """A picture of a grid before it is drawn.

    Attributes:
        sensed: Which cells the agent has sensed. Lines of sight are those of the present walls, with every door open.
        blocked: Which cells are walls or shut doors at this moment.
        kinds: What each cell shows, marks aside, indexed [y, x]. A door that shuts on the trail cuts it, and only the
            agent's piece is shown, since the rest would seem to lead through a shut door.
        marks: Where START, GOAL and AGENT are.
        costs: The cells' costs, on terrain.
        dearest: The cost that is shaded darkest. All generated terrain shares one scale.
    """

    def __init__(self, problem: GridProblem, world: GridWorld) -> None:
        walker = world.walker
        senses = world.senses._replace(walls=problem.map.walled(world.senses.radius))
        last_trial = world.last_trial.reshape(-1, walker.stride)[MARGIN:-MARGIN, MARGIN:-MARGIN]
        self.sensed = _sensed_cells(senses, last_trial > 0)
        self.blocked = problem.map.blocked.copy()
        self.kinds: NDArray[np.uint8] = np.full(self.blocked.shape, FLOOR, np.uint8)
        self.kinds[self.blocked] = WALL
        self.kinds[~self.sensed] = FOGGY_FLOOR
        self.kinds[~self.sensed & self.blocked] = FOGGY_WALL
        self.marks = {START: problem.start, GOAL: problem.goal, AGENT: (int(walker.x), int(walker.y))}
        trail = last_trial == walker.trial
        if problem.map.doors is not None:
            hazards = Hazards(doors=problem.map.doors_within(0), slip=0.0)
            show_doors(hazards, walker, 0, self.blocked.view(np.int8))
            doors = (problem.map.doors > 0) & self.sensed
            self.kinds[doors] = np.where(self.blocked[doors], SHUT_DOOR, OPEN_DOOR)
            trail = _piece_at(self.marks[AGENT], trail & (self.kinds != SHUT_DOOR)) & ~doors
        self.kinds[trail] = TRAIL
        self.costs = problem.map.costs
        self.dearest = problem.map.layers().dearest

    def colours(self, kinds: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Colour cells of these kinds, and shade the floor by the logarithm of its cost."""
        colours: NDArray[np.uint8] = COLOURS[kinds]
        if self.costs is not None:
            floor = (kinds == FLOOR) & (self.costs > 1)
            colours[floor] = floor_colours(self.costs[floor], self.dearest)
        return colours

    def text(self) -> str:
        """Draw the scene with a letter for each cell."""
        letters = LETTERS[self.kinds]
        if self.costs is not None:
            dear = (self.kinds == FLOOR) & (self.costs > 1)
            letters[dear] = _COST_LETTERS[np.minimum(self.costs[dear], 10)]
        for kind, (x, y) in self.marks.items():
            letters[y, x] = LETTERS[kind]
        return "".join("".join(row) + "\n" for row in letters)

    def frame(self, largest: tuple[int, int]) -> NDArray[np.uint8]:
        """Draw an RGB picture. Its size depends only on `largest`, the shape that all the maps fit in.

        A map with more cells a side than FRAME_SIDE gets one pixel for each.
        """
        height, width = np.array(largest) * max(1, FRAME_SIDE // max(largest))
        scale = min(height // self.kinds.shape[0], width // self.kinds.shape[1])
        # The fog is opaque here, so a policy that learns from frames sees no cell that the agent has never sensed.
        colours = self.colours(np.where(self.kinds == FOGGY_WALL, FOGGY_FLOOR, self.kinds))
        pixels = colours.repeat(scale, axis=0).repeat(scale, axis=1)
        spill = max(0, 8 - scale) // 2  # the marks are enlarged, so that they can be found on a large map
        for kind, (x, y) in self.marks.items():
            top, left = max(0, y * scale - spill), max(0, x * scale - spill)
            pixels[top : (y + 1) * scale + spill, left : (x + 1) * scale + spill] = COLOURS[kind]
        return np.pad(pixels, [(0, height - pixels.shape[0]), (0, width - pixels.shape[1]), (0, 0)])


def _piece_at(position: tuple[int, int], cells: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return those of the cells that are joined to the one at this (x, y), by straight or diagonal steps."""
    from scipy import ndimage

    pieces, _ = ndimage.label(cells, structure=np.ones((3, 3)))
    x, y = position
    return np.asarray(cells & (pieces == pieces[y, x]))


def _sensed_cells(senses: Senses, stood_on: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark the cells that can be sensed from any of those stood on. Both are indexed [y, x]."""
    from scipy import ndimage

    if senses.line_of_sight:
        sensed = np.zeros(stood_on.shape, bool)
        _mark_in_sight(senses, np.argwhere(stood_on), sensed)
        return sensed
    if senses.radius:
        return ndimage.maximum_filter(stood_on, size=2 * senses.radius + 1, mode="constant")
    return np.ones(stood_on.shape, bool)


@kernel
def _mark_in_sight(senses: Senses, places: NDArray[np.intp], sensed: NDArray[np.bool_]) -> None:
    for index in range(len(places)):
        view = look(senses, places[index, 1], places[index, 0], 0, 0)
        rows, columns = view.window.shape
        for y in range(max(view.top, 0), min(view.top + rows, sensed.shape[0])):
            for x in range(max(view.left, 0), min(view.left + columns, sensed.shape[1])):
                sensed[y, x] |= view.window[y - view.top, x - view.left] != HIDDEN
