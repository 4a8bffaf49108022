"""NetworkX graphs of any class. They are read through their own methods, so NetworkX is never imported here."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.graph.building import Arcs, Listing
from agentsearch_gym.graph.ids import with_names
from agentsearch_gym.graph.network import check_size
from agentsearch_gym.problems.formats.attributes import as_cost, chosen_costs, coordinates_from, is_amount

if TYPE_CHECKING:
    import networkx as nx

Attributes: TypeAlias = Mapping[str, object]


def list_networkx(graph: "nx.Graph", cost: str | None) -> Listing:
    """List a graph, with its nodes in their own order."""
    name = " ".join(str(graph.name).split()) or "graph"
    check_size(len(graph), 0, name)
    nodes = _Nodes(graph)
    edges = _Edges(graph, nodes.ids)
    attribute, costs = chosen_costs(
        name,
        names=edges.attribute_names(),
        costs_of=edges.costs,
        has_amounts=edges.has_amounts,
        count=len(edges.tails),
        cost=cost,
    )
    return Listing(
        name=name,
        ids=with_names(range(len(nodes.ids)) if nodes.are_counted() else nodes.ids, nodes.values),
        arcs=Arcs(tails=edges.tails, heads=edges.heads, costs=costs),
        coordinates=coordinates_from(nodes.values, graph.graph.get("crs")),
        cost_attribute=attribute,
    )


class _Nodes:
    """A graph's nodes and their attributes."""

    def __init__(self, graph: "nx.Graph") -> None:
        self.ids: list[Hashable] = list(graph)
        self._attributes: list[Attributes] = [attributes for _, attributes in graph.nodes(data=True)]
        # NetworkX keeps the defaults of a GraphML file that it has read among the graph's own attributes.
        self._defaults: Attributes = graph.graph.get("node_default", {})
        self._names = set(self._defaults).union(*self._attributes)

    def are_counted(self) -> bool:
        """Tell whether the ids are just 0, 1, 2 and so on, in order."""
        return all(type(node) is int for node in self.ids) and self.ids == list(range(len(self.ids)))

    def values(self, name: str) -> list[object]:
        """Return one attribute of every node, or nothing if no node has it."""
        if name not in self._names:
            return []
        default = self._defaults.get(name)
        return [each.get(name, default) for each in self._attributes]


class _Edges:
    """A graph's arcs and their attributes. An undirected edge is listed from both of its ends."""

    def __init__(self, graph: "nx.Graph", nodes: list[Hashable]) -> None:
        number_of = {node: number for number, node in enumerate(nodes)}
        owners = np.array([number_of[node] for node, _ in graph.adjacency()], np.int32)
        rows = [row for _, row in graph.adjacency()]
        self.tails = np.repeat(owners, [len(row) for row in rows])
        self.heads = np.fromiter(map(number_of.__getitem__, chain.from_iterable(rows)), np.int32)
        entries = [entry for row in rows for entry in row.values()]
        if graph.is_multigraph():  # an entry then holds all the parallel edges, by their keys
            parallel = [len(by_key) for by_key in entries]
            self.tails = np.repeat(self.tails, parallel)
            self.heads = np.repeat(self.heads, parallel)
            entries = [attributes for by_key in entries for attributes in by_key.values()]
        self._attributes: list[Attributes] = entries
        self._defaults: Attributes = graph.graph.get("edge_default", {})

    def attribute_names(self) -> list[str]:
        """Return the names of the attributes that any edge has, in the order in which they first occur."""
        return list(dict.fromkeys(chain(chain.from_iterable(self._attributes), self._defaults)))

    def costs(self, name: str) -> NDArray[np.float64]:
        return np.fromiter(map(as_cost, self._values(name)), np.float64, len(self._attributes))

    def has_amounts(self, name: str) -> bool:
        return any(map(is_amount, self._values(name)))

    def _values(self, name: str) -> Iterator[object]:
        default = self._defaults.get(name, "")  # not None, which would close the edge
        return (each.get(name, default) for each in self._attributes)
