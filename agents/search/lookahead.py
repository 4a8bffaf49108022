"""A bounded A* search from the agent's cell, and learning h over the cells that it expands.

The cells that it generates are its nodes, numbered from 1. A node's `local` is its cost from the agent's cell.
The expanded nodes are the interior, and the others are the frontier. Together they are the local space. The best open
node has the lowest local + h, then the highest local, then comes first in cell order.

A node is never reopened while h0 is known to be consistent. Under any other h0, one that is reached more cheaply goes
back to the frontier, since an agent that learned from a wrong local could walk for ever.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.search.belief import AnyBelief
from agentsearch_gym.agents.search.heuristic import Heuristic, count_rise, h_value
from agentsearch_gym.agents.search.open_list import OpenList, clear_open, least_tie, lower_key, make_room, remove
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.estimate import is_consistent
from agentsearch_gym.core.space import (
    INFINITY,
    NO_MOVES,
    Space,
    can_expand,
    common_moves,
    each_move,
    edge_cost,
    least_through,
    move_back,
    move_count,
    move_set_type,
    neighbour,
    possible_moves,
    with_move_if,
)
from agentsearch_gym.core.tally import count_search
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid.lattice import Lattice
from agentsearch_gym.grid.moves import LARGEST_DENOMINATOR
from agentsearch_gym.jit import Record, choose, generic, kernel, new_record, record_type, unsigned
from agentsearch_gym.jit.zeros import lazy_zeros

DEEPEST_LOOKAHEAD = 1_000_000
NO_NODE = 0
ROOT = 1
NO_CELL = -1

_NEVER = -1
_BITS_OF_ONE = int(np.float64(1).view(np.int64))

NODE = record_type(
    local=np.int64,
    to_beat=np.int64,  # local while the node may take a cheaper parent, and _NEVER after that
    cell=np.uint32,
    way_back=np.uint8,  # the move to its parent
    expanded=np.bool_,
)


class Lookahead(NamedTuple):
    """The memory of a bounded A* search, which is used again for each search."""

    space: Space
    depth: int  # k: the most nodes that one search may expand
    node_of: NDArray[np.uint32]  # by cell, or NO_NODE
    nodes: NDArray[np.void]  # NODE records; NO_NODE's `to_beat` is infinite, so any cost is cheaper
    interior: NDArray[np.void]  # for each expanded node: its cell, its moves, and its h before learning
    open: OpenList
    cell_bits: int  # this and `local_shift` lay out the word that `tie_word` makes
    local_shift: int
    state: Record  # the counts of nodes, of interior nodes and of expansions

    @classmethod
    def of_depth(cls, depth: int, briefing: BaseBriefing) -> "Lookahead":
        """Make the memory for searches of up to `depth` expansions in the briefing's space."""
        return cls.in_space(depth, briefing.space)

    @classmethod
    def in_space(cls, depth: int, space: Space) -> "Lookahead":
        most_expanded = min(check_lookahead(depth), space.size)
        most_generated = min(space.most_moves * most_expanded, space.size)
        nodes = lazy_zeros(most_generated + 2, NODE)  # NO_NODE and the root are the other two
        nodes["to_beat"][NO_NODE] = INFINITY
        entry = record_type(old_h=np.int64, moves=move_set_type(space), cell=np.uint32)
        cell_bits = space.size.bit_length()
        return cls(
            space=space,
            depth=depth,
            node_of=space.zeros(np.uint32),
            nodes=nodes,
            interior=lazy_zeros(most_expanded, entry),
            open=OpenList.for_nodes(len(nodes) + space.most_moves),
            cell_bits=cell_bits,
            local_shift=_local_shift(space, depth, cell_bits),
            state=new_record(nodes=0, interior=0, expansions=0),
        )

    def kept_from(self, earlier: "Lookahead") -> "Lookahead":
        """Nothing in it outlasts a move, so one serves a whole team."""
        return earlier


def check_lookahead(depth: object) -> int:
    """Return a user's `lookahead` as an int, or refuse it."""
    return whole_number("lookahead", depth, highest=DEEPEST_LOOKAHEAD)


@kernel
def look_ahead(search: Lookahead, belief: AnyBelief, h: Heuristic, here: int) -> int:
    """Expand up to `depth` cells, or until the best is the goal or a graph's node whose edges are not yet known.

    Returns:
        The best frontier node, or NO_NODE if the frontier is empty, which proves the goal unreachable.
    """
    begin_search(search, h, here)
    best = here
    for _ in range(search.depth):
        expand(search, h, best, possible_moves(belief, best), True)
        best = best_open(search)
        if best == NO_CELL or best == h.target or not can_expand(belief, best):
            break
    end_search(search, h)
    return NO_NODE if best == NO_CELL else unsigned(search.node_of[unsigned(best)])


@kernel
def begin_search(search: Lookahead, h: Heuristic, here: int) -> None:
    """Forget the last search, and make `here` the root of a new one. It is the first cell to expand."""
    for node in all_nodes(search):
        search.node_of[cell_of(search, node)] = NO_NODE
        search.nodes[unsigned(node)].expanded = False
    search.state.nodes = ROOT
    search.state.interior = 0
    search.state.expansions = 0
    clear_open(search.open)
    root = search.nodes[ROOT]
    root.cell = here
    root.local = 0
    root.to_beat = 0
    search.node_of[unsigned(here)] = ROOT
    h_value(h, here)  # reading it stores it, and `learn_h` reads the stored values directly


@kernel
def end_search(search: Lookahead, h: Heuristic) -> None:
    """Count the search's work."""
    count_search(h.tally, search.state.expansions, search.state.nodes)


@kernel
def best_open(search: Lookahead) -> int:
    """Return the best open cell, or NO_CELL."""
    tie = least_tie(search.open)
    cell_mask = (1 << search.cell_bits) - 1
    return NO_CELL if tie == 0 else tie & cell_mask


@kernel
def expand(search: Lookahead, h: Heuristic, cell: int, moves: int, goes_on: bool) -> None:
    """Generate the targets of `moves`. Pass `goes_on=False` to spare the open list if it will not be read again."""
    space = search.space
    node = search.node_of[unsigned(cell)]
    count = search.state.nodes
    local = local_of(search, node)
    _join_interior(search, node, moves, _NEVER if is_consistent(h.first) else local)
    if goes_on:
        make_room(search.open, count + move_count(space, cell))
        remove(search.open, node)
    for move in each_move(_cheaper_moves(search, cell, local, moves)):
        target = neighbour(space, cell, move)
        reached_for = local + edge_cost(space, cell, move)
        known = search.node_of[target]
        count += known == NO_NODE
        child = unsigned(choose(known, known, count))  # the node that it has, or else a new one
        search.node_of[target] = child
        record = search.nodes[child]
        if not is_consistent(h.first) and record.expanded:
            _leave_interior(search, child)
        record.cell = target
        record.local = reached_for
        record.to_beat = reached_for
        record.way_back = move_back(space, cell, move)
        f = reached_for + h_value(h, target)
        if goes_on:
            lower_key(search.open, child, f, tie_word(search, reached_for, target))
    search.state.nodes = count


@kernel
def _cheaper_moves(search: Lookahead, cell: int, local: int, moves: int) -> int:
    """Return those of a cell's moves that reach their targets more cheaply than the search has so far."""
    space = search.space
    cheaper = NO_MOVES
    for move in range(move_count(space, cell)):
        to_beat = search.nodes[search.node_of[neighbour(space, cell, move)]].to_beat
        cheaper = with_move_if(cheaper, move, local + edge_cost(space, cell, move) < to_beat)
    return common_moves(moves, cheaper)


@kernel
def _join_interior(search: Lookahead, node: int, moves: int, to_beat: int) -> None:
    record = search.nodes[unsigned(node)]
    entry = search.interior[unsigned(search.state.interior)]
    cell = record.cell
    record.expanded = True
    record.to_beat = to_beat
    entry.cell = cell
    entry.moves = moves
    search.state.interior += 1
    search.state.expansions += 1


@kernel
def _leave_interior(search: Lookahead, node: int) -> None:
    search.nodes[node].expanded = False
    search.state.interior -= 1
    index = last = search.state.interior
    while search.interior[index].cell != cell_of(search, node):
        index -= 1
    search.interior[index] = search.interior[last]


@kernel
def pass_over(search: Lookahead, cell: int) -> None:
    """Take a cell off the open list unexpanded. It goes back on if it is reached more cheaply."""
    remove(search.open, search.node_of[unsigned(cell)])


@kernel
def in_local_space(search: Lookahead, cell: int) -> bool:
    """Tell whether the latest search generated a cell."""
    return bool(search.node_of[unsigned(cell)] != NO_NODE)


@kernel
def moves_within(search: Lookahead, cell: int, moves: int) -> int:
    """Return those of a cell's moves that lead to the local space."""
    within = NO_MOVES
    for move in range(move_count(search.space, cell)):
        within = with_move_if(within, move, in_local_space(search, neighbour(search.space, cell, move)))
    return common_moves(moves, within)


@kernel
def search_order(search: Lookahead, h: Heuristic, node: int) -> tuple[int, int]:
    """Return a pair that is least for the node that the search would take first."""
    cell = cell_of(search, node)
    local = local_of(search, node)
    return local + h_value(h, cell), tie_word(search, local, cell)


@kernel
def all_nodes(search: Lookahead) -> range:
    """Return the nodes of the latest search, to loop over."""
    return range(ROOT, search.state.nodes + 1)


@kernel
def cell_of(search: Lookahead, node: int) -> int:
    """Return a node's cell."""
    cell: int = search.nodes[unsigned(node)].cell
    return cell


@kernel
def local_of(search: Lookahead, node: int) -> int:
    """Return a node's cost from the agent's cell."""
    return int(search.nodes[unsigned(node)].local)


@kernel
def in_frontier(search: Lookahead, node: int) -> bool:
    """Tell whether a node was generated and not expanded."""
    return not search.nodes[unsigned(node)].expanded


@kernel
def search_expansions(search: Lookahead) -> int:
    """Return the expansions of the latest lookahead. They are counted whether or not you add them to the tally."""
    return int(search.state.expansions)


@kernel
def tie_word(search: Lookahead, local: int, cell: int) -> int:
    """Order cells by highest local and then by cell order, in one word that is not 0.

    To make room for the cell, local loses `local_shift` low bits. On a plain grid those are too few to make two
    different costs equal. Elsewhere local is taken as a float, of which nine digits or more are left.
    """
    deepest = (1 << (63 - search.cell_bits)) - 1
    depth = _ordered_bits(search.space, local) >> search.local_shift
    return ((deepest - depth) << search.cell_bits) | cell


@generic
def _ordered_bits(space: Space, local: int) -> int:
    """Return a whole number that rises with `local`, and whose low bits matter least."""
    return int(np.float64(local + 1).view(np.int64)) - _BITS_OF_ONE


@_ordered_bits.on(Lattice)
def _as_it_is(grid: Lattice, local: int) -> int:
    return local


def _local_shift(space: Space, depth: int, cell_bits: int) -> int:
    if not isinstance(space, Lattice):
        return max(0, cell_bits - 5)  # the float has 52 bits of digits, and 6 of its exponent are in use
    reach = min(depth, space.width * space.height)
    shift = 0
    if space.straight > LARGEST_DENOMINATOR:
        # Diagonals cost √2, so sums of at most `reach` moves that differ at all differ by over 1 / (3 · reach).
        shift = (space.straight // (3 * reach)).bit_length() - 1
    highest_local = reach * space.diagonal
    if (highest_local >> shift).bit_length() + cell_bits > 63:
        raise InputError(f"a lookahead of {depth:,} is too deep for a map this large; 30,000 fits every map")
    return shift


@kernel
def learn_h(search: Lookahead, h: Heuristic) -> None:
    """Raise each interior cell's h to its cheapest way through the interior to a frontier cell, plus that cell's h.

    The papers do this with Dijkstra's algorithm. Sweeping the interior, inward and outward by turns until nothing
    falls, gives the same values, and saves a quarter of LSS-LRTA*'s time. Each interior cell is one update.
    """
    interior = search.interior[: search.state.interior]
    for each in interior:
        cell = each.cell
        each.old_h = h.values[cell]
        h.values[cell] = INFINITY
    inward = True
    while _sweep(search, h, inward) and len(interior) > 1:
        inward = not inward
    rise = 0
    for each in interior:
        found = h.values[each.cell]
        value = max(found, each.old_h) if found < INFINITY else each.old_h
        h.values[each.cell] = value
        rise += value - each.old_h
    count_rise(h, rise)
    h.tally.updates += len(interior)


@kernel
def _sweep(search: Lookahead, h: Heuristic, inward: bool) -> bool:
    """Lower each interior value to the least cost + value among its neighbours. Return whether any fell."""
    values = h.values
    count = search.state.interior
    fell = False
    for index in range(count):
        each = search.interior[unsigned(count - 1 - index if inward else index)]
        least = min(least_through(search.space, values, each.cell, each.moves), values[each.cell])
        fell |= least < values[each.cell]
        values[each.cell] = least
    return fell
