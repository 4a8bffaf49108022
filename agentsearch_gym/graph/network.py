"""A network: its edges and first estimates in flat arrays, and the names that the user knows its nodes by.

A node is a number from 0, and an edge is known by its place in its node's row. Costs are whole units, so comparing
them needs no tolerance. Every array here is shared: do not write to one.
"""

import hashlib
import math
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.reprs import counted
from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.ids import Ids
from agentsearch_gym.jit import kernel, unsigned

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_NODES = 32_000_000
MOST_ARCS = 256_000_000
MOST_EDGES = 64
"""The most edges that one node may have."""

_MOST_EDGES_DRAWN = 200_000

ZERO, STRAIGHT_LINE, TILES = range(3)
"""The kinds of estimate."""


def check_size(nodes: int, arcs: int, where: str) -> None:
    for things, count, most in (("nodes", nodes, MOST_NODES), ("arcs", arcs, MOST_ARCS)):
        if count > most:
            raise InputError(f"{where}: a graph may have at most {most:,} {things}, not {count:,}")


class Edges(NamedTuple):
    """Each edge once from either end, at the same cost. A node's row is `first[node]` up to `first[node + 1]`."""

    first: NDArray[np.int64]  # by node, with one more entry for the end of the last row
    targets: NDArray[np.uint32]  # in ascending order within a row
    costs: NDArray[np.int64]  # in units, at least 1
    back: NDArray[np.uint8]  # the place of the reverse edge in the target's row

    def sources(self) -> NDArray[np.uint32]:
        """Return the node whose row each entry is in."""
        return np.repeat(np.arange(len(self.first) - 1, dtype=np.uint32), np.diff(self.first))

    def ends(self) -> NDArray[np.int64]:
        """Return each edge once, as a row of its two nodes."""
        ends = np.column_stack([self.sources(), self.targets]).astype(np.int64)
        return np.asarray(ends[ends[:, 0] < ends[:, 1]])

    def sample(self, count: int) -> NDArray[np.int64]:
        """Return `ends` or, if there are more than `count` edges, that many drawn with a fixed seed."""
        if len(self.targets) <= 2 * count:
            return self.ends()
        entries = np.random.default_rng(0).integers(len(self.targets), size=count)
        sources = np.searchsorted(self.first, entries, "right") - 1
        return np.column_stack([sources, self.targets[entries]])


class Estimator(NamedTuple):
    """What `estimate` reads. It holds no edges, so an agent may have it before it has sensed anything."""

    kind: int
    points: NDArray[np.float64]  # [node, 3], in units: on a plane or a globe. Empty unless the kind is STRAIGHT_LINE
    tiles: NDArray[np.int8]  # [node, 16]: each tile's row and column. Empty unless the kind is TILES
    unit: int

    @classmethod
    def zero(cls, unit: int) -> "Estimator":
        return cls(kind=ZERO, points=np.empty((0, 3)), tiles=np.empty((0, 16), np.int8), unit=unit)


@kernel
def estimate(estimator: Estimator, node: int, other: int) -> int:
    """Return the first estimate of the cost between two nodes, in units.

    It is symmetric, 0 from a node to itself, and consistent: along an edge it changes by no more than the edge costs.
    """
    a, b = unsigned(node), unsigned(other)
    if estimator.kind == STRAIGHT_LINE:
        points = estimator.points
        dx = points[a, 0] - points[b, 0]
        dy = points[a, 1] - points[b, 1]
        dz = points[a, 2] - points[b, 2]
        return int(math.sqrt(dx * dx + dy * dy + dz * dz))
    slides = 0
    if estimator.kind == TILES:
        for index in range(16):
            slides += abs(int(estimator.tiles[a, index]) - int(estimator.tiles[b, index]))
    return slides * estimator.unit


class Network:
    """An unchanging graph whose edges cost the same both ways. Make one with `load_graph`.

    Two are equal if they have the same ids in the same order, the same edges and the same estimates.

    Attributes:
        name: Its file's name, or a description.
        ids: The user's id of each node, by number.
        size: How many nodes it has.
        unit: The units in a cost of 1, a power of ten. All the entries of `edges.costs` together are below 2**59,
            and any one cost or estimate is below 2**50, so `round(distance(units) * unit)` gives `units` back.
        degrees: How many edges each node has.
        most_edges: The most edges that one node has.
        xy: Where to draw each node, with y upwards and both axes to one scale, or None. Longitudes are shrunk to the
            scale of latitudes.
        cost_attribute: The edges' attribute that gave the costs. It is None where the source has no named attributes,
            or hops are counted.
        recipe: For a generated network, the function and arguments that make it again. They are all that is pickled.
    """

    def __init__(
        self,
        name: str,
        ids: Ids,
        edges: Edges,
        estimator: Estimator,
        xy: NDArray[np.float64] | None,
        cost_attribute: str | None = None,
    ) -> None:
        self.name = name
        self.ids = ids
        self.edges = edges
        self.estimator = estimator
        self.xy = xy
        self.cost_attribute = cost_attribute
        self.size = len(ids)
        self.unit = estimator.unit
        self.degrees = np.diff(edges.first).astype(np.uint8)
        self.most_edges = int(self.degrees.max())
        self.recipe: tuple[Callable[..., Network], tuple[int, ...]] | None = None

    def __repr__(self) -> str:
        return f"Network({self.name!r}, {counted(self.size, 'node')}, {counted(len(self.edges.targets) // 2, 'edge')})"

    def _repr_png_(self) -> bytes | None:
        """Return the picture that a notebook shows."""
        return self.png(marks={})

    def png(self, marks: Mapping[int, int]) -> bytes | None:
        """Return a small picture with some nodes marked, or None if the nodes have no coordinates.

        A graph with more edges than the picture could tell apart is shown by a sample of them.
        """
        from agentsearch_gym.graph.picture import png_of

        if self.xy is None:
            return None
        return png_of(self.xy, self.edges.sample(_MOST_EDGES_DRAWN), marks)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[object, ...]:
        if self.recipe is not None:
            return self.recipe
        return Network, (self.name, self.ids, self.edges, self.estimator, self.xy, self.cost_attribute)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the ids, edges and estimates, so it does not depend on how a file was saved."""
        points = self.estimator.points.astype(np.float32)  # the last bits of a sine differ between machines
        digest = hashlib.sha256(f"{self.size} {self.unit} {self.estimator.kind} {self.ids.as_text()}".encode())
        for values in (self.edges.first, self.edges.targets, self.edges.costs, points):
            digest.update(values.ravel().data)
        return digest.hexdigest()

    @cached_property
    def median_edge_units(self) -> float:
        """The median cost of an edge, in units."""
        return float(np.median(self.edges.costs))

    def node_of(self, user_id: object, role: str = "node") -> int:
        """Return the number of the node with this id, which may be given as it would be typed: "123", or "3,4"."""
        nodes = self.ids.matching(user_id)
        if len(nodes) == 1:
            return nodes[0]
        shown = " ".join(repr(user_id).split())
        if len(shown) > 60:
            shown = shown[:60] + "…"
        subject = f"{self.name}: {role} {shown}"
        if not nodes:
            raise InputError(f"{subject} is not in the graph, {self.ids.hint()}")
        raise InputError(f"{subject} could be {self.ids[nodes[0]]!r} or {self.ids[nodes[1]]!r}")

    def id_of(self, node: int) -> Hashable:
        """Return the user's id of a node."""
        return self.ids[node]

    def distance(self, units: int) -> float:
        """Turn a cost in units into the user's own."""
        return units / self.unit

    def matrix(self) -> "csr_array":
        """Return the costs as a SciPy sparse array, indexed by node numbers."""
        from scipy.sparse import csr_array

        first, targets, costs, _ = self.edges
        return csr_array((costs / self.unit, targets.astype(np.int32), first.astype(np.int32)), (self.size, self.size))

    def components(self) -> NDArray[np.integer]:
        """Return labels, by node and from 0, that are equal where a path joins two nodes."""
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.matrix(), directed=False)[1]
