"""A map: which cells are blocked, what they cost, and what follows from that, each worked out once."""

import hashlib
import zlib
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.core.space import Scalar
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.lattice import MARGIN
from agentsearch_gym.grid.moves import legal_among
from agentsearch_gym.grid.picture import Layers
from agentsearch_gym.jit import kernel

LARGEST_SIDE = 16_384
DEAREST_CELL = 255
DEAREST_GROUND = 9  # the highest cost on generated terrain, and the least that a picture's scale of costs reaches
_STRIP = 256  # rows that are checked at a time, so that a large array needs no large temporary ones

Position = tuple[int, int]
"""(x, y), with (0, 0) at the top left."""
Marks = dict[str, list[Position]]


def check_size(width: int, height: int, where: str) -> None:
    if not (1 <= width <= LARGEST_SIDE and 1 <= height <= LARGEST_SIDE):
        raise InputError(f"{where}: a map must be 1 to {LARGEST_SIDE:,} cells a side, not {width}×{height}")


def check_shape(shape: tuple[int, ...], where: str) -> None:
    if len(shape) != 2:
        raise InputError(f"{where}: a map must have two dimensions, not {len(shape)}")
    check_size(shape[1], shape[0], where)


class GridMap:
    """An unchanging map. Two are equal if they have the same walls, costs and doors.

    A cell that is masked, in the map or in its costs, is blocked. So is one whose cost is infinite.

    Attributes:
        blocked: A read-only boolean array, indexed [y, x].
        name: Its file's name, or a description.
        marks: The positions of a drawing's S and G, under "start" and "goal". At most two of each are kept.
        costs: On terrain, a read-only uint8 array like `blocked`, with 0 for a blocked cell. Otherwise None.
        letters: If the map was read from letters, their ASCII codes, to which a table of costs can be applied.
        doors: If it has doors, a read-only uint16 array with the seed of each one's schedule, and 0 elsewhere.
            Otherwise None. Cells with the same seed open and shut together. A door counts as free in `blocked`.
        shape: The height and the width.
        size: The number of cells.
    """

    cost_attribute = None  # only a graph's costs come from a named attribute

    def __init__(
        self,
        blocked: ArrayLike,
        name: str = "map",
        marks: Marks | None = None,
        costs: ArrayLike | None = None,
        letters: NDArray[np.uint8] | None = None,
        doors: ArrayLike | None = None,
    ) -> None:
        try:
            cells = _with_its_mask(blocked)
        except ValueError:
            raise InputError(f"{name}: the rows of a map must all have the same length") from None
        check_shape(cells.shape, name)
        self.blocked = _checked_walls(cells, name)
        self.costs = None
        if costs is not None:
            self.costs = _checked_costs(_with_its_mask(costs), self.blocked, name)
            self.blocked = self.costs == 0
        self.blocked.flags.writeable = False
        self.doors = None if doors is None else _checked_doors(np.asarray(doors), self.blocked, name)
        self.name = name
        self.marks = marks or {}
        self.letters = letters
        self.shape = (int(cells.shape[0]), int(cells.shape[1]))
        self.height, self.width = self.shape
        self.size = self.height * self.width
        self._walled: dict[int, NDArray[np.int8]] = {}
        self._costs_within: dict[int, NDArray[np.uint8]] = {}

    def __repr__(self) -> str:
        parts = [repr(self.name), f"{self.width}×{self.height}"]
        if self.costs is not None:
            parts.append("with costs")
        if self.doors is not None:
            parts.append("with doors")
        return f"GridMap({', '.join(parts)})"

    def _repr_png_(self) -> bytes:
        """Return the picture that a notebook shows."""
        return self.layers().png(marks={})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GridMap) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[object, ...]:
        walls = np.packbits(self.blocked).tobytes()
        layers = _compressed(self.costs), _compressed(self.letters), _compressed(self.doors)
        known = {"digest": self.digest} if "digest" in vars(self) else None  # A study's worker need not hash it again.
        return _unpack, (walls, self.shape, self.name, self.marks, *layers), known

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the size, the walls, costs and doors, so it does not depend on how a file was saved."""
        size = f"{self.width}x{self.height}:".encode()
        layers = b"".join(each.tobytes() for each in (self.costs, self.doors) if each is not None)
        return hashlib.sha256(size + np.packbits(self.blocked).tobytes() + layers).hexdigest()

    @cached_property
    def surcharge(self) -> NDArray[np.uint8]:
        """On terrain, each cell's cost less 1, by `Lattice` number. Shared: do not write to it."""
        assert self.costs is not None
        return np.pad(np.maximum(self.costs, 1) - 1, MARGIN).ravel()

    @cached_property
    def total_cost(self) -> int:
        """The sum of the cells' costs. A blocked one counts as 1, which an agent takes it for until it is sensed."""
        if self.costs is None:
            return self.size
        return int(self.costs.sum(dtype=np.int64) + np.count_nonzero(self.blocked))

    @cached_property
    def legal_moves(self) -> NDArray[np.uint8]:
        """Each cell's set of legal moves, out of all eight, by `Lattice` number. Shared: do not write to it."""
        walls = self.walled(MARGIN)
        moves = np.zeros(walls.size, np.uint8)
        find_legal_moves(walls, moves)
        return moves

    def layers(self) -> Layers:
        """Return what a picture of the map is made from. All generated terrain shares one scale of costs."""
        dearest = DEAREST_GROUND if self.costs is None else max(int(self.costs.max()), DEAREST_GROUND)
        return Layers(blocked=self.blocked, costs=self.costs, doors=self.doors, dearest=dearest)

    def components(self) -> NDArray[np.integer]:
        """Return labels [y, x] that are equal where a path joins two cells, and 0 on blocked cells.

        Diagonals cut no corners, so they join nothing that straight moves do not.
        """
        from scipy import ndimage

        return ndimage.label(~self.blocked)[0]

    def walled(self, margin: int) -> NDArray[np.int8]:
        """Return the map as 0 and 1, inside `margin` blocked cells on each side. Shared: do not write to it."""
        if margin not in self._walled:
            if len(self._walled) > 3:  # a sweep over many radii must not keep a copy for each
                self._walled.clear()
            walls = np.ones((self.height + 2 * margin, self.width + 2 * margin), np.int8)
            walls[margin : margin + self.height, margin : margin + self.width] = self.blocked.view(np.int8)
            self._walled[margin] = walls
        return self._walled[margin]

    def costs_within(self, margin: int) -> NDArray[np.uint8]:
        """On terrain, return the costs laid out as `walled` lays out the walls. Shared: do not write to it."""
        assert self.costs is not None
        padded = self._costs_within.get(margin)
        if padded is None:
            padded = np.pad(self.costs, margin)
            self._costs_within = {margin: padded}  # only the latest is kept
        return padded

    def doors_within(self, margin: int) -> NDArray[np.uint16]:
        """Return the doors as `Hazards` holds them, for walls with this margin."""
        return np.zeros(0, np.uint16) if self.doors is None else np.pad(self.doors, margin).ravel()


def _with_its_mask(cells: ArrayLike) -> NDArray[np.generic]:
    """Return an array that keeps any mask. A plain array stays plain, since masked ones are slow to work on."""
    return cells if type(cells) is np.ndarray else np.ma.asarray(cells)


def _checked_walls(cells: NDArray[np.generic], name: str) -> NDArray[np.bool_]:
    if cells.dtype == bool:
        return np.array(np.ma.filled(cells, True), order="C")
    blocked = np.empty(cells.shape, bool)
    for top in range(0, len(cells), _STRIP):
        strip = np.ma.filled(cells[top : top + _STRIP], 1)
        walls = strip == 1
        blocked[top : top + _STRIP] = walls
        if misfit := _first_misfit(walls | (strip == 0), strip, top):
            cell, value = misfit
            raise InputError(
                f"{name}: a map's array may hold only 0 (free) and 1 (blocked), but {cell} is {value:.40}; "
                "if its numbers are costs, give it as costs, with no map"
            )
    return blocked


def _checked_costs(costs: NDArray[Any], blocked: NDArray[np.bool_], name: str) -> NDArray[np.uint8]:
    """Return the costs with 0 for each wall. What is given for a blocked cell does not matter."""
    if costs.dtype.kind not in "iuf":
        raise InputError(f"{name}: costs must be numbers or a table of letters such as S=3, not {costs.dtype} values")
    if costs.shape != blocked.shape:
        raise InputError(f"{name}: costs must have the map's shape {blocked.shape}, indexed [y, x], not {costs.shape}")
    checked = np.empty(costs.shape, np.uint8)
    for top in range(0, len(costs), _STRIP):
        rows = slice(top, top + _STRIP)
        strip = np.ma.getdata(costs[rows])
        walls = blocked[rows] | np.ma.getmaskarray(costs[rows]) | np.isinf(strip)
        fits = walls | ((strip >= 1) & (strip <= DEAREST_CELL) & (strip == strip.round()))
        if misfit := _first_misfit(fits, strip, top):
            cell, value = misfit
            raise InputError(
                f"{name}: a free cell's cost must be a whole number from 1 to {DEAREST_CELL}, but {cell} costs "
                f"{value}; scale and round the costs, and mask each wall or give it the cost inf"
            )
        checked[rows] = np.where(walls, 0, strip)
    checked.flags.writeable = False
    return checked


def _checked_doors(doors: NDArray[np.integer], blocked: NDArray[np.bool_], name: str) -> NDArray[np.uint16]:
    """Return the doors, with none on a blocked cell."""
    are_whole_numbers = doors.shape == blocked.shape and doors.dtype.kind in "iu"
    if not are_whole_numbers or doors.min() < 0 or doors.max() >= 2**16:
        raise InputError(f"{name}: doors must be whole numbers from 0 to 65,535, in the map's shape {blocked.shape}")
    checked = np.ascontiguousarray(np.where(blocked, 0, doors), np.uint16)
    checked.flags.writeable = False
    return checked


def _first_misfit(fits: NDArray[np.bool_], strip: NDArray[np.generic], top: int) -> tuple[Position, str] | None:
    """Return the place and the value of the first cell that does not fit, in a strip that begins at row `top`."""
    if fits.all():
        return None
    y, x = divmod(int(fits.argmin()), fits.shape[1])
    return (x, top + y), str(strip[y, x])


def _compressed(layer: NDArray[np.integer] | None) -> bytes | None:
    return None if layer is None else zlib.compress(layer.data, 1)


def _decompressed(layer: bytes | None, dtype: type[Scalar], shape: tuple[int, int]) -> NDArray[Scalar] | None:
    return None if layer is None else np.frombuffer(zlib.decompress(layer), dtype).reshape(shape)


def _unpack(
    walls: bytes,
    shape: tuple[int, int],
    name: str,
    marks: Marks,
    costs: bytes | None = None,
    letters: bytes | None = None,
    doors: bytes | None = None,
) -> GridMap:
    """Make a map again from what `GridMap.__reduce__` returned."""
    cells = np.unpackbits(np.frombuffer(walls, np.uint8), count=shape[0] * shape[1])
    return GridMap(
        cells.view(bool).reshape(shape),
        name,
        marks=marks,
        costs=_decompressed(costs, np.uint8, shape),
        letters=_decompressed(letters, np.uint8, shape),
        doors=_decompressed(doors, np.uint16, shape),
    )


@kernel
def find_legal_moves(walls: NDArray[np.int8], moves: NDArray[np.uint8]) -> None:
    """Fill in the legal moves, by cell number, of a map walled by `MARGIN`. Blocked cells have none."""
    rows, stride = walls.shape
    for y in range(MARGIN, rows - MARGIN):
        above, row, below = walls[y - 1], walls[y], walls[y + 1]
        found = moves[y * stride : (y + 1) * stride]
        for west in range(stride - 2):
            x, east = west + 1, west + 2
            # The set of moves whose targets are blocked, from N round to NW.
            blocked = above[x] | above[east] << 1 | row[east] << 2 | below[east] << 3
            blocked |= below[x] << 4 | below[west] << 5 | row[west] << 6 | above[west] << 7
            all_if_free = int(row[x]) - 1  # every bit, or none; with no branch, the loop takes many cells at once
            found[x] = legal_among(~int(blocked) & 255) & all_if_free
