"""A belief cut into 8×8 sectors, as one more search space.

A node is a connected part of a sector, with unknown cells assumed passable. Distances are measured from its
*representative* cell: the goal if it has that, and otherwise its cell nearest its centroid. Two nodes are joined by an
edge if a possible move joins them. The edge costs the distance on an empty map between their representatives.

To *label* a sector is to split it into its nodes. That is done when it is first needed, and again after a wall comes or
goes in it, and counts as one update for the sector and one for each node. A new node inherits the greatest rise in h of
the nodes that it comes from. To *link* a node is to find its edges, which is done when it is first expanded after a
change nearby.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agentsearch_gym.agents.search.belief import Belief, is_known_wall
from agentsearch_gym.agents.search.heuristic import Heuristic, h_value
from agentsearch_gym.core.estimate import first_estimate, is_consistent
from agentsearch_gym.core.space import (
    INFINITY,
    Scalar,
    edge_cost,
    has_move,
    move_back,
    move_count,
    neighbour,
    open_distance,
    possible_moves,
    unit_of,
    with_move,
)
from agentsearch_gym.grid import moves
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.lattice import Lattice, cell_at, position_of
from agentsearch_gym.jit import Record, bits, count_bits, kernel, lowest_bit, record_type, unsigned, wide
from agentsearch_gym.jit.zeros import lazy_zeros, sparse_zeros

SIDE = 8
MOST_PARTS = 32  # a sector has this many if it looks like a chessboard
MOST_MOVES = 32  # move 8n + d leaves by the nth opening in direction d; a side has up to four, and a corner one

CellSet = np.uint64  # bit 8y + x stands for the sector's cell (x, y)
_NONE = np.uint64(0)
_ONE = np.uint64(1)
_ROW = np.uint64(SIDE)
_BUT_WEST = np.uint64(0xFEFE_FEFE_FEFE_FEFE)  # every cell but those of the western column
_BUT_EAST = np.uint64(0x7F7F_7F7F_7F7F_7F7F)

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
    needed: NDArray[np.uint8]  # a bit for each sector that was ever labelled; see `was_needed`
    nodes: NDArray[np.void]
    former: NDArray[np.void]  # the parts that a sector had, while it is labelled again

    @classmethod
    def over(cls, briefing: Briefing) -> "Sectors":
        down, across = (math.ceil(cells / SIDE) + 2 for cells in briefing.shape)
        return cls(
            grid=briefing.grid,
            goal=briefing.goal_cell,
            across=across,
            sectors=lazy_zeros(down * across, _SECTOR),
            needed=lazy_zeros(down * across // 8 + 1, np.uint8),
            nodes=sparse_zeros(down * across * MOST_PARTS, _NODE),
            former=np.zeros(MOST_PARTS, _FORMER),
        )

    @property
    def size(self) -> int:
        return len(self.nodes)

    @property
    def most_moves(self) -> int:
        return MOST_MOVES

    def zeros(self, dtype: DTypeLike) -> NDArray[Any]:
        return sparse_zeros(self.size, dtype)

    def as_map(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        return np.asarray(values)[self.node_map()]

    def node_map(self) -> NDArray[np.int64]:
        """Return each cell's node as last labelled, indexed [y, x]. A cell with none gets 0, which is never a node."""
        nodes = np.zeros((self.grid.height, self.grid.width), np.int64)
        _paint(self, nodes)
        return nodes

    def heuristic(self, tally: Record) -> Heuristic:
        """Make an h for the nodes, which begins as the open distance to the goal."""
        goal_node, _ = _place_of(self, self.goal)
        return Heuristic(
            space=self,
            grid=None,
            target=goal_node,
            first=ToGoalCell(goal_node),
            values=self.zeros(np.int64),
            tally=tally,
        )


class ToGoalCell(NamedTuple):
    """The nodes' h0. It is not treated as consistent, since a node may come to stand elsewhere and keep its rise."""

    target: int


@first_estimate.on(ToGoalCell)
def _to_goal_cell(estimate: ToGoalCell, sectors: Sectors, node: int) -> int:
    return open_distance(sectors.grid, representative_of(sectors, node), sectors.goal)


@is_consistent.on(ToGoalCell)
def _never(estimate: ToGoalCell) -> bool:
    return False


@move_count.on(Sectors)
def _move_count(sectors: Sectors, node: int) -> int:
    return wide(sectors.nodes[unsigned(node)].span)


@neighbour.on(Sectors)
def _neighbour(sectors: Sectors, node: int, move: int) -> int:
    return unsigned(sectors.nodes[unsigned(node)].targets[unsigned(move)])


@edge_cost.on(Sectors)
def _edge_cost(sectors: Sectors, node: int, move: int) -> int:
    here, there = sectors.nodes[unsigned(node)], sectors.nodes[_neighbour(sectors, node, move)]
    return moves.octile(sectors.grid.straight, sectors.grid.diagonal, here.x - there.x, here.y - there.y)


@move_back.on(Sectors)
def _move_back(sectors: Sectors, node: int, move: int) -> int:
    return moves.opposite(move)


@unit_of.on(Sectors)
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
def was_needed(sectors: Sectors, cell: int) -> bool:
    """Tell whether a cell's sector was ever labelled.

    Each unit of a team asks this of every wall that the others find, so the answers are kept in few bytes.
    """
    sector, _ = _place_of(sectors, cell)
    return bool((sectors.needed[unsigned(sector >> 3)] >> (sector & 7)) & 1)


@kernel
def note_wall(sectors: Sectors, cell: int) -> None:
    """Mark the sector in which a wall has just come or gone as out of date."""
    sector, _ = _place_of(sectors, cell)
    if sectors.sectors[sector].labelled:
        sectors.sectors[sector].labelled = False
        sectors.sectors[sector].linked = 0
        for direction in range(8):
            sectors.sectors[_beside(sectors, sector, direction)].linked = 0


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
    is_linked = (sectors.sectors[sector].linked >> part) & 1
    if not is_linked:
        _link(h, belief, sector, wide(node))
        sectors.sectors[sector].linked |= 1 << part
    return wide(sectors.nodes[unsigned(node)].moves)


@kernel(inline=False)
def _link(h: Heuristic, belief: Belief, sector: int, node: int) -> None:
    """Find a node's moves. An opening is a run of cells along a border that are free on both sides."""
    sectors = h.space
    record = sectors.nodes[node]
    left, top = _corner_of(sectors, sector)
    record.moves = record.span = 0
    for direction in range(8):
        other = _beside(sectors, sector, direction)
        dx, dy = moves.step_of(direction)
        _keep_labelled(h, belief, other)
        is_corner = dx != 0 and dy != 0
        move = direction
        was_open = False
        for along in range(1 if is_corner else SIDE):
            x, y = _on_border(dx, along), _on_border(dy, along)
            here, there = _bit_at(x, y), _bit_at(x + dx, y + dy)
            is_open = _has(sectors.sectors[sector].free, here) and _has(sectors.sectors[other].free, there)
            if is_open and is_corner:
                is_open = has_move(possible_moves(belief, cell_at(sectors.grid, left + x, top + y)), direction)
            if is_open and not was_open:
                if _has(record.cells, here):
                    target = _node_with(sectors, other, there)
                    record.targets[move] = target
                    sectors.nodes[target].targets[moves.opposite(move)] = node  # the target may never be linked itself
                    record.moves = with_move(record.moves, move)
                    record.span = max(wide(record.span), move + 1)
                move += 8
            was_open = is_open


@kernel
def _on_border(step: int, along: int) -> int:
    """Return one coordinate of a cell on the border that a step crosses. With no step on this axis, it is `along`."""
    if step == 0:
        return along
    return SIDE - 1 if step > 0 else 0


@kernel
def _keep_labelled(h: Heuristic, belief: Belief, sector: int) -> None:
    if not h.space.sectors[sector].labelled:
        _label(h, belief, sector)


@kernel(inline=False)
def _label(h: Heuristic, belief: Belief, sector: int) -> None:
    """Split a sector into its connected parts, and give each its h."""
    sectors = h.space
    count = len(sectors.sectors)
    record = sectors.sectors[sector]
    former = sectors.former[: record.parts]
    for part in range(len(former)):
        node = part * count + sector
        former[part].cells = sectors.nodes[node].cells
        former[part].rise = h_value(h, node) - first_estimate(h.first, sectors, node)
    left, top = _corner_of(sectors, sector)
    goal_sector, goal_bit = _place_of(sectors, sectors.goal)
    rest = _free_cells(belief, left, top)  # the cells that are in no part yet
    record.free = rest
    record.parts = 0
    record.labelled = True
    sectors.needed[sector >> 3] |= 1 << (sector & 7)
    while rest:
        node = wide(record.parts) * count + sector
        has_goal = sector == goal_sector and record.parts == 0
        seed = goal_bit if has_goal else lowest_bit(wide(rest))
        cells = _flood(_only(seed), rest)
        representative = goal_bit if has_goal else _middle(cells)
        new = sectors.nodes[node]
        new.cells = cells
        new.x = left + representative % SIDE
        new.y = top + representative // SIDE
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
    grid = belief.grid
    free = _NONE
    for y in range(max(top, 0), min(top + SIDE, grid.height)):
        for x in range(max(left, 0), min(left + SIDE, grid.width)):
            cell = cell_at(grid, x, y)
            if not is_known_wall(belief, cell):
                free |= _only(_bit_at(x, y))
    return free


@kernel
def _flood(cells: CellSet, free: CellSet) -> CellSet:
    """Return the free cells that are connected to `cells`. Diagonals cut no corners, so straight moves reach all."""
    before = _NONE
    while cells != before:
        before = cells
        north_and_south = (cells << _ROW) | (cells >> _ROW)
        east = (cells << _ONE) & _BUT_WEST
        west = (cells >> _ONE) & _BUT_EAST
        cells |= free & (north_and_south | east | west)
    return cells


@kernel
def _middle(cells: CellSet) -> int:
    """Return the bit of the cell nearest the centroid. Ties go by cell order."""
    count = count_bits(wide(cells))
    sum_x = sum_y = 0
    for bit in bits(wide(cells)):
        sum_x, sum_y = sum_x + bit % SIDE, sum_y + bit // SIDE
    nearest, least = 0, INFINITY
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
