"""An open list of cells, for searches that last many moves. A key may rise or fall, and clearing takes no time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.search.lookahead import NO_CELL
from agentsearch_gym.agents.search.open_list import OpenList, clear_open, least_tie, lower_key, make_room, remove
from agentsearch_gym.core.space import Space
from agentsearch_gym.jit import Record, kernel, new_record, record_type, unsigned, wide
from agentsearch_gym.jit.zeros import lazy_zeros

_SLOT = record_type(key=np.int64, cell=np.uint32, next_spare=np.uint32)
_NO_SLOT = 0
_AGES = 2**30


class PriorityQueue(NamedTuple):
    """The first cell has the least key, then was put in at the latest time, then comes first in cell order."""

    open: OpenList  # over slots, which are used again, so that its height follows the queue's length
    slot_of: NDArray[np.uint32]  # by cell; an entry is valid only if its slot is in use and names the same cell
    slots: NDArray[np.void]
    state: Record  # how many slots are in use or spare, and the first spare one

    @classmethod
    def on(cls, space: Space) -> "PriorityQueue":
        """Make a queue. It must be cleared before its first use."""
        room = space.size + 1
        return cls(
            open=OpenList.for_nodes(room),
            slot_of=space.zeros(np.uint32),
            slots=lazy_zeros(room, _SLOT),
            state=new_record(slots=0, spare=0),
        )


@kernel
def clear_queue(queue: PriorityQueue) -> None:
    clear_open(queue.open)
    queue.state.slots = 0
    queue.state.spare = _NO_SLOT


@kernel
def is_queued(queue: PriorityQueue, cell: int) -> bool:
    slot = queue.slot_of[unsigned(cell)]
    return bool(_NO_SLOT < slot <= queue.state.slots and queue.slots[slot].cell == cell)


@kernel
def put(queue: PriorityQueue, cell: int, key: int, time: int) -> None:
    """Add a cell, or give it another key."""
    if not is_queued(queue, cell):
        _give_slot(queue, cell)
    elif key >= key_of(queue, cell):
        remove(queue.open, queue.slot_of[unsigned(cell)])
    slot = queue.slot_of[unsigned(cell)]
    queue.slots[slot].key = key
    age = _AGES - time % _AGES
    lower_key(queue.open, slot, key, (age << 32) | wide(cell))


@kernel
def take_out(queue: PriorityQueue, cell: int) -> None:
    """Remove a cell if it is there."""
    if is_queued(queue, cell):
        slot = queue.slot_of[unsigned(cell)]
        remove(queue.open, slot)
        queue.slots[slot].next_spare = queue.state.spare
        queue.state.spare = slot
        queue.slot_of[unsigned(cell)] = _NO_SLOT


@kernel
def first_cell(queue: PriorityQueue) -> int:
    """Return the first cell, or NO_CELL."""
    tie = least_tie(queue.open)
    return NO_CELL if tie == 0 else wide(unsigned(tie))


@kernel
def key_of(queue: PriorityQueue, cell: int) -> int:
    """Return the key of a cell that is in the queue."""
    return int(queue.slots[queue.slot_of[unsigned(cell)]].key)


@kernel(inline=False)
def lower_all_keys(queue: PriorityQueue, amount: int) -> None:
    for slot in range(1, queue.state.slots + 1):
        cell = wide(queue.slots[slot].cell)
        if queue.slot_of[cell] == slot:
            put(queue, cell, key_of(queue, cell) - amount, 0)


@kernel
def _give_slot(queue: PriorityQueue, cell: int) -> None:
    state = queue.state
    slot = state.spare
    if slot == _NO_SLOT:
        state.slots += 1
        slot = state.slots
        make_room(queue.open, slot)
    else:
        state.spare = queue.slots[unsigned(slot)].next_spare
    queue.slot_of[unsigned(cell)] = slot
    queue.slots[unsigned(slot)].cell = cell
