"""`load_graph`: from whatever holds or names a graph to a `Network`."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeGuard, Union

import numpy as np

from agentsearch_gym.errors import InputError, true_or_false
from agentsearch_gym.graph.building import HOPS, Arcs, Listing, as_hops, build_network
from agentsearch_gym.graph.geometry import Coordinates
from agentsearch_gym.graph.ids import Numbers
from agentsearch_gym.graph.network import Network, check_size
from agentsearch_gym.problems.datasets.catalog import NotFoundError
from agentsearch_gym.problems.formats.dimacs import list_dimacs
from agentsearch_gym.problems.formats.graphml import list_graphml
from agentsearch_gym.problems.formats.networkx_graphs import list_networkx
from agentsearch_gym.problems.generators.puzzle import PUZZLE, eight_puzzle
from agentsearch_gym.problems.generators.streets import STREETS, USUAL_SIDE, generate_streets

if TYPE_CHECKING:
    import networkx as nx
    from scipy.sparse import bsr_array, csr_array, sparray, spmatrix

GraphSource: TypeAlias = Union[Network, "nx.Graph", "sparray", "spmatrix", str, os.PathLike[str]]
"""A `Network`, a NetworkX graph, a SciPy sparse matrix, a path or a bundled name."""

GRAPHML = ".graphml"
DIMACS = ".gr"
_TOWN = re.compile(STREETS + "(?:-([0-9]{1,18})(?:-([0-9]{1,18}))?)?")


def load_graph(source: GraphSource, cost: str | None = None, undirected: bool = False) -> Network:
    """Load a NetworkX graph, a SciPy sparse matrix, a .graphml or .gr file, gzipped or not, or a bundled graph.

    The bundled ones are "8-puzzle", and the generated towns "streets" and "streets-SIDE-SEED". Loops are dropped,
    and the cheapest of parallel edges is kept. An edge of cost None or infinity is closed, and one of cost 0 joins its
    ends into one node.

    Args:
        source: The graph, its path or its name.
        cost: The edges' attribute that holds their cost. Or "hops", to count each edge as 1. By default it is `weight`,
            else `length`. Edges that carry no numbers cost 1, and other numbers are refused until one is named.
        undirected: Make each arc two-way at the lower cost. Otherwise one that is not so already is refused.
    """
    undirected = true_or_false("undirected", undirected)
    if cost is not None and not isinstance(cost, str):
        raise InputError(f"cost must be the name of an attribute of the edges, not {type(cost).__name__}")
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    if not is_graph(source):
        given = repr(name) if name else f"an object of type {type(source).__name__}"
        raise InputError(
            f"{given} is no graph; give a NetworkX graph, a SciPy sparse matrix, a {GRAPHML} or {DIMACS} file, "
            f"{PUZZLE!r} or {STREETS!r}"
        )
    if _is_networkx(source):
        return build_network(list_networkx(source, cost), undirected)
    if _format_of(name) == GRAPHML:
        return build_network(list_graphml(Path(name).expanduser(), cost), undirected)
    if cost not in (None, HOPS):
        raise InputError(f"cost={cost!r} names an attribute, which only NetworkX graphs and GraphML files have")
    return _load_without_attributes(source, name, undirected, count_hops=cost == HOPS)


def _load_without_attributes(source: GraphSource, name: str, undirected: bool, count_hops: bool) -> Network:
    """Load a graph whose edges carry one number each: a bundled graph, a `Network`, a DIMACS file or a matrix."""
    if name == PUZZLE:
        return eight_puzzle()
    if town := _TOWN.fullmatch(name):
        side, seed = town.groups()
        source = generate_streets(int(side or USUAL_SIDE), int(seed or 0))
    if isinstance(source, Network):
        if not count_hops or (source.edges.costs == source.unit).all():
            return source
        listing = _list_network(source)
    elif name:
        listing = list_dimacs(Path(name).expanduser())
    else:
        listing = _list_matrix(source)  # type: ignore[arg-type]
    if count_hops:
        hops = listing.arcs._replace(costs=as_hops(listing.arcs.costs))
        listing = listing._replace(arcs=hops)
    return build_network(listing, undirected)


@contextmanager
def offering_graphs() -> Iterator[None]:
    """Where a graph would do as well as a map, add the graphs to the names that a mistyped name is offered."""
    try:
        yield
    except NotFoundError as error:
        graphs = f"{STREETS}, {STREETS}-SIDE-SEED, {PUZZLE}, or a {GRAPHML} or {DIMACS} file"
        raise NotFoundError(f"{error}; nor is it a graph ({graphs})") from None


def is_graph(source: object) -> bool:
    """Tell a graph from a map by its type or its name, without reading anything."""
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        return name == PUZZLE or bool(_TOWN.fullmatch(name)) or _format_of(name) in (GRAPHML, DIMACS)
    return isinstance(source, Network) or _is_networkx(source) or _is_sparse_matrix(source)


def _is_sparse_matrix(source: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # whoever has such a matrix has imported it
    return sparse is not None and sparse.issparse(source)


def _is_networkx(source: object) -> TypeGuard["nx.Graph"]:
    networkx = sys.modules.get("networkx")  # whoever has such a graph has imported it
    return networkx is not None and isinstance(source, networkx.Graph)


def _format_of(name: str) -> str:
    """Return a file's suffix, such as ".gr", whatever its case and whether or not ".gz" follows."""
    return Path(name.lower().removesuffix(".gz")).suffix


def _list_matrix(matrix: "csr_array | bsr_array") -> Listing:
    """List a sparse matrix, whose entry [i, j] is the cost from node i to node j, as SciPy's own searches read it."""
    name = "sparse matrix"
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{name}: it must be square, not {'×'.join(map(str, matrix.shape))}")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name}: its costs must be real numbers, not {matrix.dtype}")
    check_size(matrix.shape[0], matrix.nnz, name)
    entries = matrix.tocsr().tocoo()
    arcs = Arcs(entries.row, entries.col, entries.data.astype(np.float64))
    if matrix.format == "bsr" or matrix.dtype.kind == "b":  # the zeros that fill a block are no edges, nor is False
        arcs = arcs.only(arcs.costs != 0)
    return Listing(name, Numbers(range(matrix.shape[0])), arcs)


def _list_network(network: Network) -> Listing:
    """List a network again, so that it can be built with other costs."""
    edges = network.edges
    arcs = Arcs(tails=edges.sources(), heads=edges.targets, costs=edges.costs / network.unit)
    coordinates = None if network.xy is None else Coordinates(network.xy)
    return Listing(name=network.name, ids=network.ids, arcs=arcs, coordinates=coordinates)
