"""All the levels of a hierarchy as one graph in flat arrays.

A node is a number. A map's cells come first, then a network's nodes, and then the abstract nodes in order of creation.
Level 0 is either the cells or the network's nodes. A network's lattice has no cells but those of its margin. Node 0 is
always in the margin, so that number can stand for no node.

A cell's position and edges follow from its number. Every other node is *placed*, which means that its position and
edges are stored. So the code for the levels above a map works on a network too.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.abstraction.plane import FRACTION_BITS, Plane, least_rate
from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.network import Network
from agentsearch_gym.grid.lattice import MARGIN, Lattice, position_of
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.grid.moves import DX, DY, MOVE_NAMES, Movement, make_movement
from agentsearch_gym.jit import Record, count_bits, kernel, new_record, record_type, unsigned, wide

NONE = 0
MOST_SLOTS = 2**31 - 1
NEIGHBOUR_ORDER = [MOVE_NAMES.index(name) for name in ("W", "N", "NW", "NE", "E", "SW", "S", "SE")]
_MOVE_SET_SLOTS = 256 * 8

PLACE = record_type(
    x=np.int32,  # x and y are the centroid of the level-0 nodes below this node
    y=np.int32,
    first_slot=np.int32,  # where its edges begin in `Graph.steps`
    degree=np.int32,
)
GROUP = record_type(
    sum_x=np.int64,  # the sum of the positions of the level-0 nodes below this node
    sum_y=np.int64,
    weight=np.int32,  # how many level-0 nodes are below it; 0 once a repair has removed it
    level=np.int32,
    room=np.int32,  # how many slots are kept for its edges
    first_child=np.uint32,
)


class Graph(NamedTuple):
    """The nodes of every level, the edges within each level, and who is whose parent.

    An edge is a slot of `steps` that holds the neighbour's number minus the node's own. So all the cells
    with the same legal moves can share their slots, and level 0 needs only a byte a cell.
    """

    grid: Lattice
    first_placed: int  # the number of the first node that is not a cell
    first_abstract: int  # the number of the first node above level 0
    free: NDArray[np.bool_]  # by cell
    moves: NDArray[np.uint8]  # by cell: its legal moves
    parent: NDArray[np.uint32]  # by node
    sibling: NDArray[np.uint32]  # by node: its parent's next child
    places: NDArray[np.void]  # by placed node: what a search reads
    groups: NDArray[np.void]  # by placed node: what building and repairing read
    steps: NDArray[np.int32]  # by slot
    level_sizes: NDArray[np.int64]
    used: Record  # how many `nodes` and `slots` are in use
    costs: NDArray[np.int64]  # by slot: the cost of a network's own edge, in its units; empty on a map
    rate: float  # the least ratio of cost to length among a network's own edges

    @classmethod
    def of_map(cls, grid_map: GridMap, movement: Movement) -> "Graph":
        """Make a graph that has only level 0."""
        grid = Lattice.of(grid_map.shape, movement)
        free = grid_map.walled(MARGIN).ravel() == 0
        return cls(
            grid=grid,
            first_placed=grid.size,
            first_abstract=grid.size,
            free=free,
            moves=grid_map.legal_moves & np.uint8(grid.moves),
            parent=grid.zeros(np.uint32),
            sibling=grid.zeros(np.uint32),
            places=np.zeros(0, PLACE),
            groups=np.zeros(0, GROUP),
            steps=_steps_of_move_sets(grid),
            level_sizes=np.array([np.count_nonzero(free)], np.int64),
            used=new_record(nodes=grid.size, slots=_MOVE_SET_SLOTS),
            costs=np.zeros(0, np.int64),
            rate=0.0,
        )

    @classmethod
    def of_network(cls, network: Network) -> "Graph":
        """Make a graph that has only level 0. A node's slots are its row of the network's edges."""
        grid = Lattice.of((0, 0), make_movement())
        edges = network.edges
        positions = Plane.over(network).positions(network)
        end = grid.size + network.size
        places = np.zeros(network.size, PLACE)
        places["x"], places["y"] = positions.T
        places["first_slot"] = edges.first[:-1]
        places["degree"] = np.diff(edges.first)
        groups = np.zeros(network.size, GROUP)
        groups["sum_x"], groups["sum_y"] = positions.T
        groups["weight"] = 1
        return cls(
            grid=grid,
            first_placed=grid.size,
            first_abstract=end,
            free=grid.zeros(bool),
            moves=grid.zeros(np.uint8),
            parent=np.zeros(end, np.uint32),
            sibling=np.zeros(end, np.uint32),
            places=places,
            groups=groups,
            steps=edges.targets.astype(np.int32) - edges.sources().astype(np.int32),
            level_sizes=np.array([network.size], np.int64),
            used=new_record(nodes=end, slots=len(edges.targets)),
            costs=edges.costs,
            rate=least_rate(network, positions),
        )

    @property
    def on_network(self) -> bool:
        return self.first_placed < self.first_abstract

    def with_edges(self, first: int, end: int) -> NDArray[np.uint32]:
        """Return those of the placed nodes from `first` up to `end` that have an edge."""
        degrees = self.places["degree"][first - self.first_placed : end - self.first_placed]
        return (first + np.flatnonzero(degrees)).astype(np.uint32)

    def arrays(self) -> dict[str, NDArray[np.generic]]:
        return {name: value for name, value in self._asdict().items() if isinstance(value, np.ndarray)}

    @property
    def nbytes(self) -> int:
        return sum(values.nbytes for values in self.arrays().values())

    def lengths_for(self, nodes: int, slots: int) -> dict[str, int]:
        """Return the lengths that the arrays which can grow need, to have room for so many nodes and slots."""
        if slots > MOST_SLOTS:
            raise InputError(f"this hierarchy is too large: it needs room for over {MOST_SLOTS // 2:,} edges")
        placed = nodes - self.first_placed
        return {"parent": nodes, "sibling": nodes, "places": placed, "groups": placed, "steps": slots}

    def resized(self, nodes: int, slots: int) -> "Graph":
        """Return this graph with room for so many nodes and slots. Use only the result from then on."""
        lengths = self.lengths_for(nodes, slots).items()
        arrays: dict[str, Any] = {name: _resized(getattr(self, name), length) for name, length in lengths}
        return self._replace(**arrays)

    def trimmed(self) -> "Graph":
        return self.resized(int(self.used.nodes), int(self.used.slots))

    def __reduce__(self) -> tuple[object, ...]:
        """Leave the spare room out of a pickle, and add it again on loading."""
        return _with_spare_room, (tuple(self.trimmed()), len(self.parent), len(self.steps))


def _with_spare_room(fields: tuple[Any, ...], nodes: int, slots: int) -> Graph:
    return Graph(*fields).resized(nodes, slots)


def _resized(values: NDArray[np.generic], length: int) -> NDArray[np.generic]:
    if length <= len(values):
        return values[:length]
    longer = np.zeros(length, values.dtype)
    longer.view(np.uint8)[: values.nbytes] = values.view(np.uint8)  # records would be copied field by field
    return longer


def _steps_of_move_sets(grid: Lattice) -> NDArray[np.int32]:
    """Give each of the 256 sets of moves eight slots, with its own moves first and in neighbour order."""
    move_sets = np.arange(256)[:, None]
    absent = (~move_sets >> NEIGHBOUR_ORDER) & 1
    steps = (DY * grid.stride + DX)[NEIGHBOUR_ORDER]
    return np.array(steps[np.argsort(absent, kind="stable")], np.int32).ravel()


@kernel
def place_of(graph: Graph, node: int) -> Record:
    return graph.places[unsigned(node - graph.first_placed)]


@kernel
def group_of(graph: Graph, node: int) -> Record:
    return graph.groups[unsigned(node - graph.first_placed)]


@kernel
def edge_slots(graph: Graph, node: int) -> range:
    """Return the slots of a node's edges, in neighbour order. `across` tells where each leads."""
    if node < graph.first_placed:
        moves = wide(graph.moves[unsigned(node)])
        return range(8 * moves, 8 * moves + count_bits(moves))
    place = place_of(graph, node)
    return range(wide(place.first_slot), place.first_slot + place.degree)


@kernel
def across(graph: Graph, node: int, slot: int) -> int:
    """Return the node at the other end of an edge."""
    return unsigned(node + graph.steps[unsigned(slot)])


@kernel
def degree(graph: Graph, node: int) -> int:
    slots = edge_slots(graph, node)
    return slots.stop - slots.start


@kernel
def adjacent(graph: Graph, node: int, other: int) -> bool:
    found = False
    for slot in edge_slots(graph, node):
        found |= across(graph, node, slot) == other
    return found


@kernel
def centre(graph: Graph, node: int) -> tuple[int, int]:
    """Return a node's position: on a map in 2**-FRACTION_BITS cells, and on a network in its `Plane`."""
    if node < graph.first_placed:
        x, y = position_of(graph.grid, wide(node))
        return x << FRACTION_BITS, y << FRACTION_BITS
    return placed_at(graph, node)


@kernel
def placed_at(graph: Graph, node: int) -> tuple[int, int]:
    """Return the position of a node that is known not to be a cell. This is quicker than `centre`."""
    place = place_of(graph, node)
    return wide(place.x), wide(place.y)


@kernel
def ancestor(graph: Graph, node: int, levels_up: int) -> int:
    """Return the node so many levels above, or NONE if the chain ends sooner."""
    above = unsigned(node)
    for _ in range(levels_up):
        above = graph.parent[above]
    return above
