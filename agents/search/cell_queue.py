"""A queue of cells, and filling it with those whose moves the latest view changed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.search.belief import SEEN_BLOCKED, AnyBelief, Belief, GraphBelief
from agentsearch_gym.core.space import Space, move_count, neighbour
from agentsearch_gym.grid.sightings import EASED
from agentsearch_gym.grid.terrain import Terrain
from agentsearch_gym.jit import Record, generic, kernel, new_record, unsigned
from agentsearch_gym.jit.zeros import lazy_zeros


class CellQueue(NamedTuple):
    """First in, first out. A cell that is in it already is not added again."""

    ring: NDArray[np.uint32]  # its length is a power of two
    holds: NDArray[np.bool_]  # by cell
    state: Record  # how many cells have been added, and taken

    @classmethod
    def with_room(cls, count: int, space: Space) -> "CellQueue":
        length = 1 << min(count, space.size).bit_length()
        return cls(ring=lazy_zeros(length, np.uint32), holds=space.zeros(np.bool_), state=new_record(added=0, taken=0))


@kernel
def enqueue(queue: CellQueue, cell: int) -> None:
    """Add a cell unless it is there. It is written either way, for the reason in `flrta/selecting.py`."""
    queue.ring[_place_in_ring(queue, queue.state.added)] = cell
    queue.state.added += not queue.holds[unsigned(cell)]
    queue.holds[unsigned(cell)] = True


@kernel
def is_empty(queue: CellQueue) -> bool:
    return bool(queue.state.taken == queue.state.added)


@kernel
def dequeue(queue: CellQueue) -> int:
    cell = queue.ring[_place_in_ring(queue, queue.state.taken)]
    queue.state.taken += 1
    queue.holds[cell] = False
    return unsigned(cell)


@kernel
def _place_in_ring(queue: CellQueue, count: int) -> int:
    return unsigned(count & (len(queue.ring) - 1))


@generic
def note_changes(belief: AnyBelief, space: Space, changed: CellQueue) -> None:
    """After `sense`, add each cell that may have lost a move, gained one, or found one to cost otherwise."""
    if belief.state.fresh:  # on a graph, only the node where it sensed can have new edges
        _note_around(space, changed, belief.state.cell)


@note_changes.on(Belief)
def _note_new_cells(belief: Belief, space: Space, changed: CellQueue) -> None:
    for cell in belief.fresh[: belief.state.fresh]:
        if belief.seen[cell] & (SEEN_BLOCKED | EASED) or _is_dear(space, cell):
            _note_around(space, changed, cell)


@kernel
def note_known_nodes(belief: GraphBelief, changed: CellQueue) -> None:
    """Add every node that sensing has shown, for a search that begins after it was sensed."""
    for cell in range(len(belief.sensed_at)):
        if belief.sensed_at[cell]:
            _note_around(belief.chart, changed, cell)


@kernel
def _note_around(space: Space, changed: CellQueue, cell: int) -> None:
    enqueue(changed, cell)
    for move in range(move_count(space, cell)):
        enqueue(changed, neighbour(space, cell, move))


@generic
def _is_dear(space: Space, cell: int) -> bool:
    """Tell whether a cell costs more than one that has not been sensed."""
    return False


@_is_dear.on(Terrain)
def _has_surcharge(terrain: Terrain, cell: int) -> bool:
    return bool(terrain.surcharge[unsigned(cell)] > 0)
