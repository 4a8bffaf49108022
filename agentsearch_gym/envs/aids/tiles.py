"""Unbounded grids of blocks for many walkers, kept as square tiles that exist only where something is written.

A walker finds its tiles through a hash table by cell, of the kind in which `WindowEncoder` counts visits.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.envs.episodes import Ints, Records, Rows
from agentsearch_gym.envs.vector_env import check_memory
from agentsearch_gym.jit import count_down, kernel, record_type, unsigned

MOST_VISITS = 2**16 - 1
SIDE = 16
BLANK = 0
"""The tile that stands for all that do not exist. It is never written to."""

Address: TypeAlias = tuple[int, int, int]
"""Where a block lies in `counts` and `distances`: its tile, and its y and x there."""

CellTable: TypeAlias = Records
"""A hash table of records with a field `cell`. Its length is a power of two, and it is at most half full."""

_COUNTS = record_type(free=np.uint8, walls=np.uint8, visits=np.uint16)
"""How many of a block's cells are known to be free and to be walls, and the visits to the block in this trial."""

_DISTANCES = record_type(walked=np.float32, to_go=np.float32)
"""`walked` is how far the agent had walked in this trial at its latest visit to the block. `to_go` is 1 more than the
shortest walk from the block to the goal in an earlier trial, or 0 if there was none."""

_ENTRY = record_type(cell=np.uint32, tile=np.uint32)  # the code of a tile's place, and its number
_BIAS = 1024  # tiles added to a coordinate, which is negative where a window reaches beyond the map
_GRID_PITCH = 4096  # tiles between one walker's grids, which lie side by side in its directory


class Tiles(NamedTuple):
    """Each walker has several grids. All take their tiles from one pool, so only a long walk takes much memory."""

    directories: Records  # [walker, slot]: a hash table of its tiles, at most half full
    owned: Ints  # by walker: how many tiles it has
    counts: Records  # [tile, y, x]
    distances: Records  # [tile, y, x]: apart from the counts, which are read far more often
    spare: Ints  # a stack of the unused tiles, which hold zeros
    left: Ints  # its one entry is the height of that stack, from which all threads take

    @classmethod
    def empty(cls, count: int) -> "Tiles":
        """Make grids with nothing written on them, and a pool that holds only the BLANK tile."""
        return cls(
            directories=np.zeros((count, 64), _ENTRY),
            owned=np.zeros(count, np.int64),
            counts=np.zeros((1, SIDE, SIDE), _COUNTS),
            distances=np.zeros((1, SIDE, SIDE), _DISTANCES),
            spare=np.zeros(1, np.int64),
            left=np.zeros(1, np.int64),
        )

    def with_room(self, row: int, tiles: int, threads: int) -> "Tiles":
        """Return these grids, enlarged if need be so that `has_room` holds for these arguments."""
        enlarged = self
        if self.left[0] < tiles * threads:
            enlarged = self._with_more_tiles(max(len(self.counts) // 2, tiles * threads))
        slots_wanted = 2 * int(self.owned[row] + tiles)
        if slots_wanted > self.directories.shape[1]:
            directories = np.zeros((len(self.directories), 1 << slots_wanted.bit_length()), _ENTRY)
            rehash(self.directories, directories)
            enlarged = enlarged._replace(directories=directories)
        return enlarged

    def _with_more_tiles(self, more: int) -> "Tiles":
        size = len(self.counts) + more
        bytes_a_tile = self.counts[0].nbytes + self.distances[0].nbytes
        check_memory(size * bytes_a_tile, f"the beliefs of {len(self.directories):,} agents")
        left = int(self.left[0])
        spare = np.resize(self.spare, size)
        spare[left : left + more] = np.arange(len(self.counts), size)[::-1]
        return self._replace(
            counts=_extended(self.counts, size),
            distances=_extended(self.distances, size),
            spare=spare,
            left=np.array([left + more], np.int64),
        )

    def release(self, rows: Rows) -> None:
        """Empty the rows' grids, and return their tiles to the pool."""
        listed = self.directories["tile"][rows]
        freed = listed[listed != BLANK]
        self.directories.view(np.uint64)[rows] = 0  # first, so that Ctrl-C frees no tile twice
        self.owned[rows] = 0
        _bytes_of(self.counts)[freed] = 0
        _bytes_of(self.distances)[freed] = 0
        left = int(self.left[0])
        self.spare[left : left + len(freed)] = freed
        self.left[0] += len(freed)


def _extended(pool: Records, size: int) -> Records:
    larger = np.zeros((size, SIDE, SIDE), pool.dtype)
    _bytes_of(larger)[: len(pool)] = _bytes_of(pool)
    return larger


def _bytes_of(pool: Records) -> NDArray[np.uint8]:
    """View each tile as a row of bytes, which are quicker to copy and to clear than records."""
    return pool.view(np.uint8).reshape(len(pool), -1)


@kernel
def has_room(tiles: Tiles, row: int, more: int, threads: int) -> bool:
    """Tell whether a walker can be given this many more tiles, even if each of the other threads takes as many."""
    pool_has_room = more * threads <= tiles.left[0]
    directory_has_room = 2 * (tiles.owned[row] + more) <= tiles.directories.shape[1]
    return bool(pool_has_room and directory_has_room)


@kernel
def to_read(tiles: Tiles, row: int, grid: int, x: int, y: int) -> Address:
    """Return the address of a block. One that was never written lies in the BLANK tile."""
    directory = tiles.directories[row]
    entry = directory[slot_of(directory, _place_code(grid, x, y))]
    return entry.tile, unsigned(y % SIDE), unsigned(x % SIDE)


@kernel
def to_write(tiles: Tiles, row: int, grid: int, x: int, y: int) -> Address:
    """Return the address of a block, in a new tile if need be. The caller must have checked `has_room`."""
    directory = tiles.directories[row]
    code = _place_code(grid, x, y)
    entry = directory[slot_of(directory, code)]
    if entry.tile == BLANK:
        tiles.owned[row] += 1
        entry.cell = code
        entry.tile = tiles.spare[count_down(tiles.left)]
    return entry.tile, unsigned(y % SIDE), unsigned(x % SIDE)


@kernel
def _place_code(grid: int, x: int, y: int) -> int:
    return cell_code(x // SIDE + _BIAS + grid * _GRID_PITCH, y // SIDE + _BIAS)


@kernel
def cell_code(x: int, y: int) -> int:
    """Return the key of a cell in a hash table. It is never 0, which marks an empty slot."""
    return unsigned((y << 16) + x + 1)


@kernel
def slot_of(table: CellTable, code: int) -> int:
    """Return the slot that holds a cell, or else the empty one where it belongs, whose counts are 0."""
    last = len(table) - 1
    slot = (code * 0x1E3779B97F4A7C15 >> 32) & last
    while table[unsigned(slot)].cell != code and table[unsigned(slot)].cell != 0:
        slot = (slot + 1) & last
    return unsigned(slot)


@kernel
def rehash(tables: CellTable, larger: CellTable) -> None:
    """Enter all that each walker's table holds into its larger table."""
    for row in range(len(tables)):
        for slot in tables[row]:
            if slot.cell:
                larger[row, slot_of(larger[row], slot.cell)] = slot
