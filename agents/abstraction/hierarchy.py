"""The public interface: `build_hierarchy`, the `Hierarchy` that it returns, and the results of queries."""

import threading
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.abstraction import build, repair, variants
from agentsearch_gym.agents.abstraction.graph import NONE, Graph, across, edge_slots
from agentsearch_gym.agents.abstraction.measures import Measures, measure
from agentsearch_gym.agents.abstraction.plane import FRACTION_BITS, Plane
from agentsearch_gym.agents.abstraction.refinement import CycleGuard, Method, new_journey, plan_route
from agentsearch_gym.agents.abstraction.search import CLOSED, Search
from agentsearch_gym.core.reprs import counted
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.graph.network import Network
from agentsearch_gym.grid.lattice import MARGIN
from agentsearch_gym.grid.map import Position
from agentsearch_gym.grid.moves import make_movement
from agentsearch_gym.grid.problem import position_on
from agentsearch_gym.jit import kernel
from agentsearch_gym.problems.graphs import GraphSource, is_graph, load_graph, offering_graphs
from agentsearch_gym.problems.maps import MapSource, load_map


@dataclass(frozen=True, eq=False)
class Route:
    """A path that a query found.

    Attributes:
        cells: The path from the start on, as rows of (x, y), or on a graph as the nodes' numbers.
        cost: The path's cost.
        plan_expansions: The expansions of each plan, summed over its levels. Without a `k` there is only one plan.
    """

    cells: NDArray[np.int64]
    cost: float
    plan_expansions: list[int]
    network: Network | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        moves = counted(len(self.cells) - 1, "move")
        return f"Route({moves}, cost {self.cost:,.2f}, {counted(self.expansions, 'expansion')})"

    @property
    def nodes(self) -> list[Hashable]:
        """The path as a list of a graph's own ids, or of each cell's (x, y)."""
        if self.network:
            return [self.network.id_of(node) for node in self.cells.tolist()]
        return [tuple(cell) for cell in self.cells.tolist()]

    @property
    def expansions(self) -> int:
        """The expansions of all the plans."""
        return sum(self.plan_expansions)


@dataclass(frozen=True, eq=False)
class Footprint:
    """Where one plan searched. The arrays are indexed [y, x], or on a graph by node number.

    Attributes:
        route: The plan.
        corridors: For level 0, level 1 and so on, the cells that the level's search was allowed to enter.
        expanded: The cells that the search of level 0 expanded.
    """

    route: Route
    corridors: list[NDArray[np.bool_]]
    expanded: NDArray[np.bool_]

    def __repr__(self) -> str:
        return f"Footprint({self.route!r}, {counted(len(self.corridors), 'corridor')})"


@dataclass(frozen=True, eq=False)
class LevelView:
    """One level of a hierarchy, as plain arrays.

    Its nodes are numbered from 0. Cells go row by row, a graph's nodes keep their numbers, and abstract nodes go in the
    order in which they were made.

    Attributes:
        positions: For each node, the centroid (x, y) of the level-0 nodes below it.
        edges: A row of two nodes for each edge, with the lower number first.
        parents: For each node, its parent's number on the next level, or -1 if it has no edges.
        labels: For each cell as [y, x], or each node of a graph, its ancestor on this level, or -1 if it has none.
    """

    positions: NDArray[np.float64]
    edges: NDArray[np.int64]
    parents: NDArray[np.int64]
    labels: NDArray[np.int64]

    def __repr__(self) -> str:
        return f"LevelView({counted(len(self.positions), 'node')}, {counted(len(self.edges), 'edge')})"


class Hierarchy:
    """A map or a network, and the ever coarser graphs above it. Make one with `build_hierarchy`.

    Attributes:
        variant: The abstraction's name.
        graph: The arrays that kernels work on.
        network: The graph that is its level 0, or None on a map.
    """

    def __init__(self, graph: Graph, variant: str, map_name: str, network: Network | None = None) -> None:
        self.graph = graph
        self.variant = variant
        self.map_name = map_name
        self.network = network
        self._guard = CycleGuard.on(graph)
        self._in_use = threading.RLock()  # kernels release the GIL, and all queries share one `Search`

    def __repr__(self) -> str:
        return f"Hierarchy({self.variant} on {self.map_name}, level sizes {self.level_sizes})"

    def __reduce__(self) -> tuple[object, ...]:
        return Hierarchy, (self.graph, self.variant, self.map_name, self.network)

    @property
    def level_sizes(self) -> list[int]:
        """How many nodes each level has, level 0 first."""
        cells, *above = self.graph.level_sizes.tolist()
        return [cells, *(size for size in above if size > 0)]

    @property
    def blocked(self) -> NDArray[np.bool_]:
        """The map as it now is, indexed [y, x]."""
        self._require_map()
        return ~self.graph.grid.as_map(self.graph.free)

    @cached_property
    def measures(self) -> Measures:
        """n, d and d_E over the abstract nodes of all levels, in a form that can be pooled over maps."""
        with self._in_use:
            return measure(self.graph)

    @property
    def n(self) -> float:
        """The mean number of children of an abstract node."""
        return self.measures.n

    @property
    def d(self) -> float:
        """The mean diameter of a group, which is the most edges between two of its nodes."""
        return self.measures.d

    @property
    def d_E(self) -> float:
        """The mean number of edges that a path uses to enter a group and reach another way out."""
        return self.measures.d_E

    def level(self, number: int) -> LevelView:
        """Return a copy of one level as plain arrays."""
        with self._in_use:
            number = whole_number("level", number, 0, len(self.level_sizes) - 1)
            return _view_level(self.graph, number, Plane.over(self.network) if self.network else None)

    def find_path(
        self, start: Hashable, goal: Hashable, *, refinement: str = "pra", k: int | None = None, ties: str = "larger-g"
    ) -> Route | None:
        """Find a path by refinement.

        Args:
            start: A free cell as (x, y), or the id of a graph's node.
            goal: The other end, given in the same way.
            refinement: "pra" for PRA*, or "simple" for narrower corridors, less work and longer paths.
            k: Refine only the first k edges of each level's path, walk the result, and plan again.
            ties: Which of the open nodes with the lowest f comes first: "larger-g", which expands fewer nodes, or
                "arbitrary".

        Returns:
            The path, or None if there is none.
        """
        return self._query(start, goal, Method.named(refinement, k, ties), to_the_end=True)

    def first_plan(
        self, start: Hashable, goal: Hashable, *, refinement: str = "pra", k: int | None = None, ties: str = "larger-g"
    ) -> Route | None:
        """Do as `find_path` does, but stop after one plan. With a small k, that is only the beginning of a path."""
        return self._query(start, goal, Method.named(refinement, k, ties), to_the_end=False)

    def footprint(self, start: Hashable, goal: Hashable, **settings: Any) -> Footprint | None:
        """Do as `first_plan` does, and also report where it searched."""
        with self._in_use:
            route = self.first_plan(start, goal, **settings)
            if route is None:
                return None
            marks = self._search.marks
            nodes = _ancestors_on(self.graph, 0)
            expanded = marks["g"][nodes] == CLOSED
            corridors: list[NDArray[np.bool_]] = []
            while True:
                nodes = self.graph.parent[nodes]
                corridor = marks["in_corridor"][nodes]
                if not corridor.any():
                    return Footprint(route=route, corridors=corridors, expanded=expanded)
                corridors.append(corridor)

    def block(self, cells: Iterable[Position]) -> None:
        """Turn cells into walls, and repair the levels above them. The hierarchy of a graph refuses this.

        Args:
            cells: The cells, each as (x, y). If one is off the map, none is blocked.
        """
        self._require_map()
        if not isinstance(cells, Iterable):
            raise InputError(f"cells must be a list of (x, y), not {cells!r}")
        walls = [self._position("a cell to block", given) for given in cells]
        with self._in_use:
            vars(self).pop("measures", None)
            for wall in walls:
                repair.block_cell(self.graph, self._damage, self.graph.grid.cell(wall))
            while not repair.repair(self.graph, self._damage):
                self.graph, self._damage = repair.with_more_room(self.graph, self._damage)
                vars(self).pop("_search", None)

    @cached_property
    def _damage(self) -> repair.Damage:
        return repair.Damage.on(self.graph)

    @cached_property
    def _search(self) -> Search:
        return Search.on(self.graph)

    def _query(self, start: Hashable, goal: Hashable, method: Method, to_the_end: bool) -> Route | None:
        with self._in_use:
            here, end = self._node("start", start), self._node("goal", goal)
            search = self._search
            pieces = [np.array([here], np.uint32)]
            expansions = []
            new_journey(self._guard)
            while plan_route(self.graph, search, self._guard, method, here, end):
                pieces.append(search.path[1 : search.state["length"]].copy())
                expansions.append(int(search.state["expansions"]))
                here = int(search.path[search.state["length"] - 1])
                if here == end or not to_the_end:
                    return self._route(np.concatenate(pieces), expansions)
            return None

    def _route(self, path: NDArray[np.uint32], expansions: list[int]) -> Route:
        if self.network:
            cost = self.network.distance(int(_cost_on_network(self.graph, path)))
            nodes = path.astype(np.int64) - self.graph.first_placed
            return Route(cells=nodes, cost=cost, plan_expansions=expansions, network=self.network)
        grid = self.graph.grid
        y, x = np.divmod(path.astype(np.int64), grid.stride)
        diagonals = int(np.count_nonzero((x[1:] != x[:-1]) & (y[1:] != y[:-1])))
        units = diagonals * grid.diagonal + (len(path) - 1 - diagonals) * grid.straight
        cells = np.stack([x, y], axis=1) - MARGIN
        return Route(cells=cells, cost=units / grid.straight, plan_expansions=expansions)

    def _position(self, role: str, given: Hashable) -> Position:
        return position_on((self.graph.grid.height, self.graph.grid.width), self.map_name, role, given)

    def _node(self, role: str, given: Hashable) -> int:
        if self.network:
            return self.graph.first_placed + self.network.node_of(given, role)
        position = self._position(role, given)
        cell = self.graph.grid.cell(position)
        if not self.graph.free[cell]:
            raise InputError(f"{self.map_name}: {role} {position} is on a blocked cell")
        return cell

    def _require_map(self) -> None:
        if self.network:
            raise InputError(f"{self.map_name} is a graph, and only a map has cells that can be blocked")


@kernel
def _cost_on_network(graph: Graph, path: NDArray[np.uint32]) -> int:
    units = 0
    for index in range(len(path) - 1):
        for slot in edge_slots(graph, path[index]):
            if across(graph, path[index], slot) == path[index + 1]:
                units += graph.costs[slot]
                break
    return units


def build_hierarchy(
    map: MapSource | GraphSource,
    variant: str | None = None,
    seed: int = 0,
    *,
    diagonal_cost: float | str = "sqrt2",
    connectivity: int = 8,
    cost: str | None = None,
    undirected: bool = False,
) -> Hierarchy:
    """Abstract a map or a graph level by level, until no edges are left.

    Args:
        map: Anything that `load_map` takes, or a graph with coordinates that `load_graph` takes.
        variant: CA(i), RA(r), STAR(r), NLA(k) or LA(k,i), and on a map also CA(n), SA(k) or LA(k,n), with a number
            for k or r. By default it is CA(n) on a map, and CA(i) on a graph.
        seed: For the variants that make random choices, which are all but CA and SA.
        diagonal_cost: The cost of a diagonal move on a map.
        connectivity: The moves on a map, 8 or 4. With 4 the cells form no cliques, so CA only pairs them, whereas
            SA(2) keeps the 2×2 blocks.
        cost: The attribute that holds a graph's costs, as for `load_graph`.
        undirected: Whether to make each arc of a graph two-way, as for `load_graph`.

    Returns:
        The hierarchy, ready for queries.
    """
    rule = variants.chosen_variant(variant, is_graph(map))
    movement = make_movement(diagonal_cost, connectivity)
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    if is_graph(map):
        if movement != make_movement():
            raise InputError("diagonal_cost and connectivity are for maps; a graph has its own edges and costs")
        network = load_graph(map, cost, undirected)
        return Hierarchy(build.build_on_network(network, rule, seed), rule.name, network.name, network)
    if cost is not None or undirected:
        raise InputError("cost and undirected are for graphs, and this is a map")
    with offering_graphs():
        grid_map = load_map(map)  # type: ignore[arg-type]
    return Hierarchy(build.build_on_map(grid_map, movement, rule, seed), rule.name, grid_map.name)


def _view_level(graph: Graph, level: int, plane: Plane | None) -> LevelView:
    """Copy one level out of a graph. `plane` is the network's plane, or None on a map."""
    nodes = _nodes_of(graph, level)
    if level == 0 and not graph.on_network:
        y, x = np.divmod(nodes, graph.grid.stride)
        positions = np.stack([x, y], axis=1) - float(MARGIN)
        first_slots = 8 * graph.moves[nodes].astype(np.int64)
        degrees = np.bitwise_count(graph.moves[nodes])
    else:
        places = graph.places[nodes - graph.first_placed]
        whole = np.stack([places["x"], places["y"]], axis=1)
        positions = plane.coordinates(whole) if plane else whole / 2**FRACTION_BITS
        first_slots, degrees = places["first_slot"], places["degree"]
    tails = np.repeat(np.arange(len(nodes)), degrees)
    place_among_its_edges = np.arange(len(tails)) - np.searchsorted(tails, tails)
    slots = first_slots[tails] + place_among_its_edges
    heads = np.searchsorted(nodes, nodes[tails] + graph.steps[slots])
    edges = np.stack([tails, heads], axis=1)[tails < heads]
    parents = _numbered(graph.parent[nodes], _nodes_of(graph, level + 1))
    labels = _numbered(_ancestors_on(graph, level), nodes)
    return LevelView(positions=positions, edges=edges, parents=parents, labels=labels)


def _ancestors_on(graph: Graph, level: int) -> NDArray[np.uint32]:
    """For each node of a network, or each cell as [y, x], return its ancestor on a level, or NONE."""
    if graph.on_network:
        nodes = np.arange(graph.first_placed, graph.first_abstract, dtype=np.uint32)
    else:
        nodes = graph.grid.as_map(np.where(graph.free, np.arange(graph.grid.size, dtype=np.uint32), NONE))
    for _ in range(level):
        nodes = graph.parent[nodes]
    return nodes


def _nodes_of(graph: Graph, level: int) -> NDArray[np.int64]:
    if level == 0 and not graph.on_network:
        return np.flatnonzero(graph.free)
    groups = graph.groups[: graph.used.nodes - graph.first_placed]
    return graph.first_placed + np.flatnonzero((groups["level"] == level) & (groups["weight"] > 0))


def _numbered(nodes: NDArray[np.uint32], of_level: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(nodes == NONE, -1, np.searchsorted(of_level, nodes))
