"""Features of the present window, with visit counts. The docstring of `with_aids` lists their parts."""

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Observation
from agentsearch_gym.envs.aids.features import Features, FeatureSettings, Sensed
from agentsearch_gym.envs.aids.tiles import MOST_VISITS, CellTable, cell_code, rehash, slot_of
from agentsearch_gym.envs.episodes import Flags, Ints, Rows
from agentsearch_gym.grid.map import DEAREST_CELL
from agentsearch_gym.jit import kernel, record_type, unsigned
from agentsearch_gym.jit.threads import count_parts, share_out

_SLOT = record_type(cell=np.uint32, now=np.uint16, earlier=np.uint16)
"""A cell's code, or 0 if the slot is empty; then its visits in this trial, and in the problem's earlier trials."""

_FIRST_CAPACITY = 512
BYTES_AT_FIRST = _FIRST_CAPACITY * _SLOT.itemsize  # for each agent
_COST_FEATURES = np.log(np.maximum(np.arange(DEAREST_CELL + 1), 1)) / np.log(DEAREST_CELL)  # by cost, from 0 to 1


class WindowEncoder:
    """Turns the observations of `count` agents into features. `BeliefEncoder` has its methods too.

    Attributes:
        visits: A hash table for each agent, so that memory grows with the walk and not with the map.
    """

    def __init__(self, settings: FeatureSettings, count: int, threads: int | None = 1) -> None:
        self.settings = settings
        self._threads = threads
        self._for_kernels = settings._replace(sensing_radius=settings.sensing_radius or 0)
        self.visits = np.zeros((count, _FIRST_CAPACITY), _SLOT)
        self._filled = np.zeros(count, np.int64)  # the slots in use in each table
        self._features = np.zeros((count, *settings.shape), np.float32)

    def forget(self, rows: Rows) -> None:
        """Begin a new problem for these agents."""
        self.visits.view(np.uint64)[rows] = 0
        self._filled[rows] = 0

    def begin_trial(self, rows: Rows, arrived: Flags) -> None:
        """Begin another trial of the same problem. Earlier visits are kept only if an episode has several trials."""
        if self.settings.repeated_trials:
            now, earlier = self.visits["now"], self.visits["earlier"]
            earlier[rows] = np.minimum(earlier[rows].astype(np.uint32) + now[rows], MOST_VISITS)
            now[rows] = 0
        else:
            self.forget(rows)

    def take_in(self, observations: Observation, rows: Rows) -> Flags:
        """Take an observation for each row, and tell whether that agent had stood there before in this trial."""
        sensed = self.settings.read(observations, len(rows))
        revisited = np.empty(len(rows), bool)
        most_filled = _count_visits(self.visits, self._filled, rows, sensed.positions, revisited)
        count, capacity = self.visits.shape
        if 2 * most_filled >= capacity:
            larger = np.zeros((count, 2 * capacity), _SLOT)
            rehash(self.visits, larger)
            self.visits = larger

        def encode_part(part: slice) -> None:
            _encode(self._for_kernels, sensed.cut(part), self.visits, rows[part], self._features)

        parts = count_parts(len(rows), 2 * self._features.shape[1], self._threads)
        share_out(encode_part, len(rows), parts)
        if self.settings.repeated_trials:
            self._features[rows, -1] = observations["new_trial"][:, 0]
        return revisited

    def view(self, rows: Rows) -> Features:
        """Return the features of each row's latest observation."""
        return self._features.take(rows, axis=0)


@kernel
def _count_visits(tables: CellTable, filled: Ints, rows: Rows, positions: Ints, revisited: Flags) -> int:
    """Count a visit for each row, and return the most slots that any of the rows has filled."""
    fullest = 0
    for index, row in enumerate(rows):
        code = cell_code(positions[index, 0], positions[index, 1])
        slot = tables[row, slot_of(tables[row], code)]
        if slot.cell == 0:
            filled[row] += 1
        revisited[index] = slot.now > 0
        slot.cell = code
        slot.now = min(slot.now + 1, MOST_VISITS)
        fullest = max(fullest, filled[row])
    return fullest


@kernel
def _encode(settings: FeatureSettings, sensed: Sensed, tables: CellTable, rows: Rows, out: NDArray[np.float32]) -> None:
    goal = out.shape[1] - (5 if settings.repeated_trials else 4)  # where the planes end and the goal's values begin
    for index, row in enumerate(rows):
        x, y = sensed.positions[index, 0], sensed.positions[index, 1]
        features = out[row]
        features[:] = 0
        _encode_planes(settings, sensed, index, tables[row], features[:goal])
        dx, dy = sensed.goals[index, 0] - x, sensed.goals[index, 1] - y
        length = max(np.sqrt(dx * dx + dy * dy), 1.0)
        features[goal] = dx / length
        features[goal + 1] = dy / length
        reach = settings.radius + 1
        features[goal + 2] = min(max(dx / reach, -1), 1)
        features[goal + 3] = min(max(dy / reach, -1), 1)


@kernel
def _encode_planes(settings: FeatureSettings, sensed: Sensed, index: int, table: CellTable, out: Features) -> None:
    """Write the planes of walls, cells in sight, visits and costs. What lies beyond the map counts as a wall."""
    window = sensed.windows[index]
    x, y = sensed.positions[index, 0], sensed.positions[index, 1]
    # The agent is at the centre of its window, unless the window is the whole map.
    own_line = settings.sensing_radius or y
    own_column = settings.sensing_radius or x
    radius = settings.radius
    plane = (2 * radius + 1) ** 2
    visits_at = 2 * plane if settings.line_of_sight else plane
    costs_at = len(out) - plane
    at = 0
    for dy in range(-radius, radius + 1):
        for dx in range(-radius, radius + 1):
            line, column = own_line + dy, own_column + dx
            inside = 0 <= line < window.shape[0] and 0 <= column < window.shape[1]
            is_wall = not inside or window[unsigned(line), unsigned(column)] != 0
            out[unsigned(at)] = is_wall
            if settings.line_of_sight:
                out[plane + at] = inside and sensed.visible[index, line, column] != 0
            if settings.visits and not is_wall and min(x + dx, y + dy) >= 0:
                slot = table[slot_of(table, cell_code(x + dx, y + dy))]
                out[unsigned(visits_at + at)] = slot.now / (slot.now + 2)
                if settings.repeated_trials:
                    out[visits_at + plane + at] = slot.earlier / (slot.earlier + 2)
            if settings.terrain and inside:
                out[costs_at + at] = _COST_FEATURES[sensed.costs[index, line, column]]
            at += 1
