"""A belief cut into 8×8 sectors, as one more search space.

A node is a connected part of a sector, with unknown cells assumed passable. Distances are measured from its
*representative* cell: the goal if it has that, and otherwise its cell nearest its centroid. Two nodes are joined by an
edge if a possible move joins them. The edge costs the distance on an empty map between their representatives.

To *label* a sector is to split it into its nodes. That is done when it is first needed, and again after a wall comes or
goes in it, and counts as one update for the sector and one for each node. A new node inherits the greatest rise in h of
the nodes that it comes from. To *link* a node is to find its edges, which is done when it is first expanded after a
change nearby.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agentsearch_gym.agents.search.belief import SEEN_BLOCKED, Belief, is_known_wall
from agentsearch_gym.agents.search.heuristic import Heuristic, h_value
from agentsearch_gym.core import space
from agentsearch_gym.core.estimate import first_estimate, is_consistent
from agentsearch_gym.core.space import Scalar, has_move, lazy_zeros, open_distance, possible_moves, with_move
from agentsearch_gym.grid import moves, sightings
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.lattice import Lattice, cell_at, position_of
from agentsearch_gym.jit import Record, bits, count_bits, kernel, lowest_bit, record_type, unsigned, wide

SIDE = 8
MOST_PARTS = 32  # a sector has this many if it looks like a chessboard
MOST_MOVES = 32  # move 8n + d leaves by the nth opening in direction d; a side has up to four, and a corner one

CellSet = np.uint64  # bit 8y + x stands for the sector's cell (x, y)
_NONE, _ONE, _ROW = np.uint64(0), np.uint64(1), np.uint64(SIDE)
_BUT_WEST, _BUT_EAST = np.uint64(0xFEFE_FEFE_FEFE_FEFE), np.uint64(0x7F7F_7F7F_7F7F_7F7F)

_SECTOR = record_type(free=np.uint64, linked=np.int64, parts=np.int32, labelled=np.bool_)
_NODE = record_type(
    cells=np.uint64,
    moves=np.int64,
    span=np.int32,  # one more than its highest move
    x=np.int32,  # x and y are those of its representative cell
    y=np.int32,
    targets=(np.uint32, MOST_MOVES),  # by move
)
_FORMER = record_type(cells=np.uint64, rise=np.int64)


class Sectors(NamedTuple):
    """Part p of sector s is node p · len(sectors) + s. The sectors run row by row, with a margin of empty ones."""

    grid: Lattice
    goal: int  # the goal's part is always the first of its sector, so its node keeps its number
    across: int  # sectors in a row
    sectors: NDArray[np.void]  # for each: its `free` cells, its count of `parts`, and a bit for each `linked` part
    nodes: NDArray[np.void]
    former: NDArray[np.void]  # the parts that a sector had, while it is labelled again

    @classmethod
    def over(cls, briefing: Briefing) -> "Sectors":
        down, across = (-(-cells // SIDE) + 2 for cells in briefing.shape)
        sectors, nodes = lazy_zeros(down * across, _SECTOR), lazy_zeros(down * across * MOST_PARTS, _NODE)
        return cls(briefing.grid, briefing.goal_cell, across, sectors, nodes, np.zeros(MOST_PARTS, _FORMER))

    @property
    def size(self) -> int:
        return len(self.nodes)

    @property
    def most_moves(self) -> int:
        return MOST_MOVES

    def zeros(self, dtype: DTypeLike) -> NDArray[Any]:
        return lazy_zeros(self.size, dtype)

    def as_map(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        return values[self.node_map()]

    def node_map(self) -> NDArray[np.int64]:
        """Return each cell's node as last labelled, indexed [y, x]. A cell with none gets 0, which is never a node."""
        nodes = np.zeros((self.grid.height, self.grid.width), np.int64)
        _paint(self, nodes)
        return nodes

    def heuristic(self, tally: Record) -> Heuristic:
        """Make an h for the nodes, which begins as the open distance to the goal."""
        goal_node = _place_of(self, self.goal)[0]
        return Heuristic(self, None, goal_node, ToGoalCell(goal_node), self.zeros(np.int64), tally)


class ToGoalCell(NamedTuple):
    """The nodes' h0. It is not treated as consistent, since a node may come to stand elsewhere and keep its rise."""

    target: int


@first_estimate.on(ToGoalCell)
def _to_goal_cell(estimate: ToGoalCell, sectors: Sectors, node: int) -> int:
    return open_distance(sectors.grid, representative_of(sectors, node), sectors.goal)


@is_consistent.on(ToGoalCell)
def _never(estimate: ToGoalCell) -> bool:
    return False


@space.move_count.on(Sectors)
def _move_count(sectors: Sectors, node: int) -> int:
    return wide(sectors.nodes[unsigned(node)].span)


@space.neighbour.on(Sectors)
def _neighbour(sectors: Sectors, node: int, move: int) -> int:
    return unsigned(sectors.nodes[unsigned(node)].targets[unsigned(move)])


@space.edge_cost.on(Sectors)
def _edge_cost(sectors: Sectors, node: int, move: int) -> int:
    here, there = sectors.nodes[unsigned(node)], sectors.nodes[_neighbour(sectors, node, move)]
    return moves.octile(sectors.grid.straight, sectors.grid.diagonal, here.x - there.x, here.y - there.y)


@space.move_back.on(Sectors)
def _move_back(sectors: Sectors, node: int, move: int) -> int:
    return moves.opposite(move)


@space.unit_of.on(Sectors)
def _unit_of(sectors: Sectors) -> int:
    return sectors.grid.straight


@kernel
def representative_of(sectors: Sectors, node: int) -> int:
    """Return the cell from which a node's distances are measured."""
    record = sectors.nodes[unsigned(node)]
    return cell_at(sectors.grid, wide(record.x), wide(record.y))


@kernel
def covers(sectors: Sectors, node: int, x: int, y: int) -> bool:
    """Tell whether the cell at (x, y) is one of a node's."""
    record = sectors.nodes[unsigned(node)]
    in_its_sector = ((record.x ^ x) | (record.y ^ y)) < SIDE  # only the coordinates' lowest three bits differ
    return bool(in_its_sector) and _has(record.cells, _bit_at(x, y))


@kernel
def note_walls(sectors: Sectors, belief: Belief) -> bool:
    """Mark the sectors in which walls have just come or gone as out of date. Return whether there were any."""
    found = False
    for cell in belief.fresh[: belief.state.fresh]:
        if belief.seen[cell] & (SEEN_BLOCKED | sightings.EASED):
            sector, found = _place_of(sectors, cell)[0], True
            if sectors.sectors[sector].labelled:
                sectors.sectors[sector].labelled, sectors.sectors[sector].linked = False, 0
                for direction in range(8):
                    sectors.sectors[_beside(sectors, sector, direction)].linked = 0
    return found


@kernel
def node_at(h: Heuristic, belief: Belief, cell: int) -> int:
    """Return the node of a free cell, in the space of `h`."""
    sector, bit = _place_of(h.space, cell)
    _keep_labelled(h, belief, sector)
    return _node_with(h.space, sector, bit)


@kernel
def moves_of(h: Heuristic, belief: Belief, node: int) -> int:
    """Return a node's set of moves, after labelling the sectors round it."""
    sectors = h.space
    part, sector = divmod(wide(node), len(sectors.sectors))
    is_linked = sectors.sectors[sector].linked >> part & 1
    if not is_linked:
        _link(h, belief, sector, wide(node))
        sectors.sectors[sector].linked |= 1 << part
    return wide(sectors.nodes[unsigned(node)].moves)


@kernel(inline=False)
def _link(h: Heuristic, belief: Belief, sector: int, node: int) -> None:
    """Find a node's moves. An opening is a run of cells along a border that are free on both sides."""
    sectors, last = h.space, SIDE - 1
    record, (left, top) = sectors.nodes[node], _corner_of(sectors, sector)
    record.moves = record.span = 0
    for direction in range(8):
        other, (dx, dy) = _beside(sectors, sector, direction), moves.step_of(direction)
        _keep_labelled(h, belief, other)
        move, was_open = direction, False
        for along in range(1 if dx and dy else SIDE):
            x, y = (last * (dx > 0) if dx else along), (last * (dy > 0) if dy else along)
            here, there = _bit_at(x, y), _bit_at(x + dx, y + dy)
            is_open = _has(sectors.sectors[sector].free, here) and _has(sectors.sectors[other].free, there)
            if is_open and dx and dy:
                is_open = has_move(possible_moves(belief, cell_at(sectors.grid, left + x, top + y)), direction)
            if is_open and not was_open:
                if _has(record.cells, here):
                    target = record.targets[move] = _node_with(sectors, other, there)
                    sectors.nodes[target].targets[moves.opposite(move)] = node  # the target may never be linked itself
                    record.moves, record.span = with_move(record.moves, move), max(wide(record.span), move + 1)
                move += 8
            was_open = is_open


@kernel
def _keep_labelled(h: Heuristic, belief: Belief, sector: int) -> None:
    if not h.space.sectors[sector].labelled:
        _label(h, belief, sector)


@kernel(inline=False)
def _label(h: Heuristic, belief: Belief, sector: int) -> None:
    """Split a sector into its connected parts, and give each its h."""
    sectors, count = h.space, len(h.space.sectors)
    record, former = sectors.sectors[sector], sectors.former[: sectors.sectors[sector].parts]
    for part in range(len(former)):
        node = part * count + sector
        former[part].cells = sectors.nodes[node].cells
        former[part].rise = h_value(h, node) - first_estimate(h.first, sectors, node)
    (left, top), (goal_sector, goal_bit) = _corner_of(sectors, sector), _place_of(sectors, sectors.goal)
    rest = record.free = _free_cells(belief, left, top)
    record.parts, record.labelled = 0, True
    while rest:
        node = wide(record.parts) * count + sector
        has_goal = sector == goal_sector and record.parts == 0
        cells = _flood(_only(goal_bit if has_goal else lowest_bit(wide(rest))), rest)
        bit, new = goal_bit if has_goal else _middle(cells), sectors.nodes[node]
        new.cells, new.x, new.y = cells, left + bit % SIDE, top + bit // SIDE
        rise = 0
        for each in former:
            if each.cells & cells:
                rise = max(rise, each.rise)
        h.values[node] = first_estimate(h.first, sectors, node) + rise
        rest &= ~cells
        record.parts += 1
    h.tally.updates += 1 + wide(record.parts)
    h.tally.changed = True  # the next trial is spared this work, and so may look further


@kernel
def _free_cells(belief: Belief, left: int, top: int) -> CellSet:
    grid, free = belief.grid, _NONE
    for y in range(max(top, 0), min(top + SIDE, grid.height)):
        for x in range(max(left, 0), min(left + SIDE, grid.width)):
            cell = cell_at(grid, x, y)
            is_free = not is_known_wall(belief, cell)
            free |= _only(_bit_at(x, y)) if is_free else _NONE
    return free


@kernel
def _flood(cells: CellSet, free: CellSet) -> CellSet:
    """Return the free cells that are connected to `cells`. Diagonals cut no corners, so straight moves reach all."""
    before = _NONE
    while cells != before:
        before = cells
        cells |= free & (cells << _ROW | cells >> _ROW | cells << _ONE & _BUT_WEST | cells >> _ONE & _BUT_EAST)
    return cells


@kernel
def _middle(cells: CellSet) -> int:
    """Return the bit of the cell nearest the centroid. Ties go by cell order."""
    count, sum_x, sum_y = count_bits(wide(cells)), 0, 0
    for bit in bits(wide(cells)):
        sum_x, sum_y = sum_x + bit % SIDE, sum_y + bit // SIDE
    nearest, least = 0, space.INFINITY
    for bit in bits(wide(cells)):
        distance = (bit % SIDE * count - sum_x) ** 2 + (bit // SIDE * count - sum_y) ** 2  # squared, times count²
        if distance < least:
            nearest, least = bit, distance
    return nearest


@kernel
def _node_with(sectors: Sectors, sector: int, bit: int) -> int:
    node = sector
    for _ in range(sectors.sectors[sector].parts - 1):
        if not _has(sectors.nodes[node].cells, bit):
            node += len(sectors.sectors)
    return node


@kernel
def _place_of(sectors: Sectors, cell: int) -> tuple[int, int]:
    """Return a cell's sector, and its bit there."""
    x, y = position_of(sectors.grid, cell)
    return (y // SIDE + 1) * sectors.across + x // SIDE + 1, _bit_at(x, y)


@kernel
def _corner_of(sectors: Sectors, sector: int) -> tuple[int, int]:
    return (sector % sectors.across - 1) * SIDE, (sector // sectors.across - 1) * SIDE


@kernel
def _beside(sectors: Sectors, sector: int, direction: int) -> int:
    dx, dy = moves.step_of(direction)
    return sector + dy * sectors.across + dx


@kernel
def _bit_at(x: int, y: int) -> int:
    return y % SIDE * SIDE + x % SIDE


@kernel
def _only(bit: int) -> CellSet:
    return _ONE << np.uint64(bit)


@kernel
def _has(cells: CellSet, bit: int) -> bool:
    return bool(cells & _only(bit))


@kernel
def _paint(sectors: Sectors, nodes: NDArray[np.int64]) -> None:
    for sector in range(len(sectors.sectors)):
        left, top = _corner_of(sectors, sector)
        for part in range(sectors.sectors[sector].parts):
            node = part * len(sectors.sectors) + sector
            for bit in bits(sectors.nodes[node].cells):
                nodes[top + bit // SIDE, left + bit % SIDE] = node
