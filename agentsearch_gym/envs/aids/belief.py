"""The belief: what each of many agents has seen and walked on its problem, made of observations alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Observation
from agentsearch_gym.envs.aids.belief_view import (
    HEADING_RATES,
    SCALES,
    Canvas,
    as_images,
    draw_block,
    draw_route,
    view_size,
    write_views,
)
from agentsearch_gym.envs.aids.features import Features, FeatureSettings, Sensed
from agentsearch_gym.envs.aids.tiles import BLANK, MOST_VISITS, SIDE, Address, Tiles, has_room, to_read, to_write
from agentsearch_gym.envs.episodes import Flags, Reals, Records, Rows
from agentsearch_gym.jit import kernel, new_record, prefetch, record_type, wide
from agentsearch_gym.jit.threads import count_parts, share_out

_WALK = new_record(x=0, y=0, goal_x=0, goal_y=0, steps=0, walked=0.0, edits=0, has_looked=False, has_arrived=False)
"""An agent's walk in this trial. `edits` counts those of its latest observation. The flags last for the problem."""

_EDIT = record_type(dx=np.int16, dy=np.int16, more_walls=np.int8, more_free=np.int8)
"""What an observation did to the counts of one cell, which lies at (dx, dy) from the agent."""


class Memory(NamedTuple):
    tiles: Tiles  # a grid of blocks for each scale
    canvas: Canvas  # the blocks in view, each drawn again when it changes
    walks: Records  # a _WALK for each agent
    headings: Reals  # [agent, rate, axis]: moving averages of this trial's moves
    edits: Records  # [agent, number]: an _EDIT for each cell that its latest observation changed
    sensing_radius: int  # 0 if the window is the whole map
    line_of_sight: bool
    changing: bool  # whether cells that have been seen must be looked at again


class BeliefEncoder:
    """Keeps the beliefs of `count` agents, and shows them as features. It has the methods of `WindowEncoder`."""

    def __init__(self, settings: FeatureSettings, count: int, threads: int | None = 1, changing: bool = True) -> None:
        self.settings = settings
        senses_everything = settings.sensing_radius is None and not settings.line_of_sight
        self.memory = Memory(
            tiles=Tiles.empty(count),
            canvas=Canvas.empty(count, settings.radius, all_known=senses_everything),
            walks=np.full(count, _WALK, _WALK.dtype),
            headings=np.zeros((count, len(HEADING_RATES), 2)),
            edits=np.zeros((count, 0), _EDIT),
            sensing_radius=settings.sensing_radius or 0,
            line_of_sight=settings.line_of_sight,
            changing=changing,
        )
        self._threads = threads

    def forget(self, rows: Rows) -> None:
        """Begin a new problem for these agents."""
        self.memory.tiles.release(rows)
        self.memory.walks[rows] = _WALK
        self.memory.headings[rows] = 0

    def begin_trial(self, rows: Rows, arrived: Flags) -> None:
        """Begin another trial of the same problem. Where the last one `arrived`, its visits join the route."""
        _begin_trials(self.memory, rows, arrived)

    def take_back(self, rows: Rows) -> None:
        """Forget the cells that these agents' latest observations showed. Call `begin_trial` next."""
        _take_back(self.memory, rows)

    def take_in(self, observations: Observation, rows: Rows) -> Flags:
        """Take an observation for each row, and tell whether that agent had stood there before in this trial."""
        sensed = self.settings.read(observations, len(rows))
        _, height, width = sensed.windows.shape
        if self.memory.edits.shape[1] < height * width:
            self.memory = self.memory._replace(edits=np.zeros((len(self.memory.walks), height * width), _EDIT))
        # This is the most tiles that one window can touch.
        room = sum((height // scale // SIDE + 2) * (width // scale // SIDE + 2) for scale in SCALES)
        revisited = np.empty(len(rows), bool)
        parts = count_parts(len(rows), 500, self._threads)

        def take_in_part(part: slice) -> slice:
            """Return what is left of the part when the tiles run out."""
            done = _take_in(self.memory, sensed.cut(part), rows[part], room, parts, revisited[part])
            return slice(part.start + done, part.stop)

        for left in share_out(take_in_part, len(rows), parts):
            while left.start < left.stop:  # the tiles can grow only while no other thread uses them
                self.memory = self.memory._replace(tiles=self.memory.tiles.with_room(rows[left.start], room, parts))
                left = take_in_part(left)
        return revisited

    def view(self, rows: Rows) -> Features:
        """Return the features of each row's belief, as of its latest observation."""
        memory = self.memory
        views = np.empty((len(rows), view_size(self.settings.radius)), np.float32)

        def write_part(part: slice) -> None:
            write_views(memory.canvas, memory.walks, memory.headings, rows[part], views[part])

        parts = count_parts(len(rows), views.shape[1] / 4, self._threads)
        share_out(write_part, len(rows), parts)
        return as_images(views, self.settings.radius) if self.settings.image else views


@kernel
def _take_in(memory: Memory, sensed: Sensed, rows: Rows, room: int, threads: int, revisited: Flags) -> int:
    """Take in the observations in order, and return the index at which it stopped.

    It stops early at an agent that cannot be given `room` more tiles, which is the most that one window can touch.
    """
    for index in range(len(rows)):
        if index + 1 < len(rows):
            _fetch_ahead(memory, rows[index + 1], sensed.positions[index + 1, 0], sensed.positions[index + 1, 1])
        row = rows[index]
        walk = memory.walks[row]
        x, y = sensed.positions[index, 0], sensed.positions[index, 1]
        revisited[index] = memory.tiles.counts[to_read(memory.tiles, row, 0, x, y)].visits > 0
        shows_nothing_new = revisited[index] or (walk.has_looked and memory.canvas.all_known)
        walk.edits = 0
        if memory.changing or not shows_nothing_new:
            if not has_room(memory.tiles, row, room, threads):
                return index
            _note_window(memory, row, sensed.windows[index], sensed.visible[index], x, y)
        _scroll(memory, row, x, y)
        _note_move(memory, row, x, y)
        walk.goal_x, walk.goal_y = sensed.goals[index, 0], sensed.goals[index, 1]
        walk.has_looked = True
    return len(rows)


@kernel
def _fetch_ahead(memory: Memory, row: int, x: int, y: int) -> None:
    """Prefetch the blocks that a move to (x, y) will use, since a large batch does not fit the processor's cache."""
    walk = memory.walks[row]
    tiles = memory.tiles
    radius = memory.canvas.radius
    for level, scale in enumerate(SCALES):
        column, line = x // scale, y // scale
        own = to_read(tiles, row, level, column, line)
        dx, dy = column - walk.x // scale, line - walk.y // scale
        prefetch(tiles.counts[own])
        prefetch(tiles.distances[own])
        if dx:
            for along in range(-radius, radius + 1):
                prefetch(tiles.counts[to_read(tiles, row, level, column + dx * radius, line + along)])
        if dy:
            for along in (-radius, radius):  # the blocks between them lie next to these in memory
                prefetch(tiles.counts[to_read(tiles, row, level, column + along, line + dy * radius)])


@kernel
def _note_window(memory: Memory, row: int, window: NDArray[np.int8], visible: NDArray[np.int8], x: int, y: int) -> None:
    """Record the cells of the window at (x, y). In a fixed world, leave out those that the last one showed."""
    walk = memory.walks[row]
    radius = memory.sensing_radius
    left, top = (x - radius, y - radius) if radius else (0, 0)
    saw_last_window = walk.has_looked and not (memory.line_of_sight or memory.changing)
    for line in range(window.shape[0]):
        if saw_last_window:
            first, stop = _exposed(line, x - walk.x, y - walk.y, len(window))
        else:
            first, stop = 0, window.shape[1]
        for column in range(first, stop):
            if not memory.line_of_sight or visible[line, column]:
                more_walls, more_free = _note_cell(memory, row, left + column, top + line, window[line, column] != 0)
                if more_walls or more_free:
                    edit = memory.edits[row, walk.edits]
                    edit.dx, edit.dy = left + column - x, top + line - y
                    edit.more_walls, edit.more_free = more_walls, more_free
                    walk.edits += 1


@kernel
def _take_back(memory: Memory, rows: Rows) -> None:
    for row in rows:
        walk = memory.walks[row]
        for edit in memory.edits[row, : walk.edits]:
            x, y = walk.x + edit.dx, walk.y + edit.dy
            for level, scale in enumerate(SCALES):
                block = memory.tiles.counts[to_write(memory.tiles, row, level, x // scale, y // scale)]
                block.walls = wide(block.walls) - edit.more_walls
                block.free = wide(block.free) - edit.more_free
        walk.edits = 0
        if walk.steps == 1:  # the next trial's first window is this one again, and must be read in full
            walk.has_looked = False


@kernel
def _exposed(line: int, dx: int, dy: int, side: int) -> tuple[int, int]:
    """Return the range of a line's columns that a square newly covers when it has moved by (dx, dy)."""
    if not 0 <= line + dy < side:
        return 0, side
    return (max(side - dx, 0), side) if dx > 0 else (0, min(-dx, side))


@kernel
def _note_cell(memory: Memory, row: int, x: int, y: int, is_wall: bool) -> tuple[int, int]:
    """Count a cell in its block at each scale, in place of whatever was seen there before.

    Return what this added to the counts of walls and of free cells.
    """
    walk = memory.walks[row]
    tiles = memory.tiles
    more_walls, more_free = 0, 0
    for level, scale in enumerate(SCALES):
        at = to_write(tiles, row, level, x // scale, y // scale)
        block = tiles.counts[at]
        if scale == 1:
            more_walls = wide(is_wall) - wide(block.walls)
            more_free = wide(not is_wall) - wide(block.free)
        if not (more_walls or more_free):
            break
        block.walls = wide(block.walls) + more_walls
        block.free = wide(block.free) + more_free
        away = max(abs(x // scale - walk.x // scale), abs(y // scale - walk.y // scale))
        if walk.steps and away <= memory.canvas.radius:  # `_scroll` draws the others
            _draw(memory, row, level, x // scale, y // scale, at)
    return more_walls, more_free


@kernel
def _scroll(memory: Memory, row: int, x: int, y: int) -> None:
    """Draw the blocks that a move to (x, y) brings into view, or all of them as a trial begins."""
    walk = memory.walks[row]
    radius = memory.canvas.radius
    side = 2 * radius + 1
    for level, scale in enumerate(SCALES):
        if walk.steps:
            dx, dy = x // scale - walk.x // scale, y // scale - walk.y // scale
        else:  # as if the view had moved by its whole side
            dx, dy = side, side
        if dx or dy:
            left, top = x // scale - radius, y // scale - radius
            for line in range(side):
                first, stop = _exposed(line, dx, dy, side)
                for column in range(first, stop):
                    at = to_read(memory.tiles, row, level, left + column, top + line)
                    _draw(memory, row, level, left + column, top + line, at)


@kernel
def _note_move(memory: Memory, row: int, x: int, y: int) -> None:
    """Record a move to (x, y): the distance walked, the headings, and a visit at each scale."""
    walk = memory.walks[row]
    if walk.steps:
        dx, dy = x - walk.x, y - walk.y
        walk.walked += np.sqrt(dx * dx + dy * dy)
        for number, rate in enumerate(HEADING_RATES):
            heading = memory.headings[row, number]
            heading[0] += rate * (dx - heading[0])
            heading[1] += rate * (dy - heading[1])
    walk.x, walk.y = x, y
    walk.steps += 1
    for level, scale in enumerate(SCALES):
        at = to_write(memory.tiles, row, level, x // scale, y // scale)
        _note_visit(memory.tiles, at, walk.walked)
        _draw(memory, row, level, x // scale, y // scale, at)


@kernel
def _note_visit(tiles: Tiles, at: Address, walked: float) -> None:
    tiles.counts[at].visits = min(tiles.counts[at].visits + 1, MOST_VISITS)
    tiles.distances[at].walked = walked


@kernel
def _draw(memory: Memory, row: int, level: int, x: int, y: int, at: Address) -> None:
    draw_block(memory.canvas, row, level, x, y, memory.tiles.counts[at], memory.tiles.distances[at])
    if memory.walks[row].has_arrived:
        draw_route(memory.canvas, row, level, x, y, memory.tiles.distances[at])


@kernel
def _begin_trials(memory: Memory, rows: Rows, arrived: Flags) -> None:
    for index, row in enumerate(rows):
        walk = memory.walks[row]
        tiles = memory.tiles
        total = walk.walked + np.hypot(walk.goal_x - walk.x, walk.goal_y - walk.y)  # the last move may not be observed
        goal_tile = to_read(tiles, row, 0, walk.goal_x, walk.goal_y)[0]
        if arrived[index] and goal_tile != BLANK:
            walk.has_arrived = True
            for level, scale in enumerate(SCALES):
                _note_visit(tiles, to_write(tiles, row, level, walk.goal_x // scale, walk.goal_y // scale), total)
        for entry in tiles.directories[row]:
            if entry.tile != BLANK:
                _close_trial(tiles.counts[entry.tile], tiles.distances[entry.tile], total, arrived[index])
        walk.steps = 0
        walk.walked = 0.0
        memory.headings[row, :, :] = 0


@kernel
def _close_trial(counts: Records, distances: Records, total: float, arrived: bool) -> None:
    """Clear a tile's visits. If the trial arrived after walking `total`, first note what was left from each block."""
    for y in range(SIDE):
        for x in range(SIDE):
            if counts[y, x].visits and arrived:
                block = distances[y, x]
                to_go = 1 + max(total - block.walked, 0)
                block.to_go = min(block.to_go, to_go) if block.to_go else to_go
            counts[y, x].visits = 0
