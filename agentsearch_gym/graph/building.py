"""From arcs as a user lists them to a `Network`: the rules that hold whatever the source was."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.geometry import Coordinates, Embedding
from agentsearch_gym.graph.ids import Ids, Joined
from agentsearch_gym.graph.network import MOST_EDGES, Edges, Estimator, Network, check_size

HOPS = "hops"
"""The `cost` that counts each edge as 1."""

USUAL_DIGITS, MOST_DIGITS = 12, 18
LARGEST_TOTAL, LARGEST_COST = 2**59, 2**50
PRECISION = 1e-7
SAME_COST = 1e-9
"""Costs this close count as equal, since a street's length differs in its last digits when summed from either end."""


def as_hops(costs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Let each edge cost 1, unless it is closed."""
    return np.where(costs == np.inf, np.inf, 1.0)


def component_labels(tails: NDArray[np.integer], heads: NDArray[np.integer], size: int) -> NDArray[np.integer]:
    """Return a label for each of `size` nodes, which is equal where these edges connect two of them."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    return connected_components(coo_array((np.ones(len(tails)), (tails, heads)), (size, size)), directed=False)[1]


class Arcs(NamedTuple):
    """Directed edges between node numbers."""

    tails: NDArray[np.integer]
    heads: NDArray[np.integer]
    costs: NDArray[np.float64]  # NaN where the source has no number, and infinite where the arc is closed

    def only(self, chosen: NDArray[np.bool_]) -> "Arcs":
        return self if chosen.all() else Arcs(self.tails[chosen], self.heads[chosen], self.costs[chosen])


class Listing(NamedTuple):
    """A graph as its source gives it, not yet checked."""

    name: str
    ids: Ids
    arcs: Arcs
    coordinates: Coordinates | None = None
    cost_attribute: str | None = None

    def ends(self, arcs: Arcs, index: int | np.integer) -> str:
        return f"from {self.ids[int(arcs.tails[index])]!r} to {self.ids[int(arcs.heads[index])]!r}"


def build_network(listing: Listing, undirected: bool) -> Network:
    """Apply the rules, and refuse whatever the algorithms cannot serve.

    Loops and closed arcs are dropped, the cheapest of parallel arcs is kept, and an edge of cost 0 joins its ends.
    """
    check_size(len(listing.ids), len(listing.arcs.costs), listing.name)
    arcs = listing.arcs.only((listing.arcs.tails != listing.arcs.heads) & (listing.arcs.costs != np.inf))
    _check_costs(listing, arcs)
    pairs = _paired(listing, arcs, undirected)
    listing = listing._replace(coordinates=_placed(listing, pairs))
    if has_joins := not pairs.costs.all():
        listing = _joined(listing, pairs)
        _check_costs(listing, listing.arcs)
        pairs = _paired(listing, listing.arcs, undirected=True)
    size = len(listing.ids)
    degrees = np.bincount(pairs.tails, minlength=size) + np.bincount(pairs.heads, minlength=size)
    if degrees[hub := int(degrees.argmax())] > MOST_EDGES:
        counting = ", counting those of any nodes that edges of cost 0 join to it" if has_joins else ""
        raise InputError(
            f"{listing.name}: node {listing.ids[hub]!r} has {degrees[hub]:,} edges{counting}, "
            f"and the limit is {MOST_EDGES}"
        )
    embedding = None if listing.coordinates is None else Embedding.best(listing.coordinates, *pairs)
    unit = _unit_for(listing, pairs, embedding.longest_estimate(pairs.costs) if embedding else 0.0)
    units = np.rint(pairs.costs * unit).astype(np.int64)
    estimator = embedding.estimator(units, unit) if embedding else Estimator.zero(unit)
    edges, xy = _rows(pairs, units, degrees), embedding.xy if embedding else None
    return Network(listing.name, listing.ids, edges, estimator, xy, listing.cost_attribute)


def _check_costs(listing: Listing, arcs: Arcs) -> None:
    if len(arcs.costs) == 0:
        raise InputError(f"{listing.name}: the graph has no edge between two nodes at a positive, finite cost")
    usable = arcs.costs >= 0
    if not usable[index := usable.argmin()]:
        cost = arcs.costs[index]
        fault = "missing or not a number" if np.isnan(cost) else f"{cost:g}, but must not be negative"
        what = "cost" if listing.cost_attribute is None else repr(listing.cost_attribute)
        raise InputError(f"{listing.name}: the {what} of the edge {listing.ends(arcs, index)} is {fault}")


def _paired(listing: Listing, arcs: Arcs, undirected: bool) -> Arcs:
    """Return one arc for each two nodes that are joined, from the lower to the higher, sorted, at the least cost."""
    size = len(listing.ids)
    keys = np.minimum(arcs.tails, arcs.heads).astype(np.int64) * size + np.maximum(arcs.tails, arcs.heads)
    order = np.argsort(keys)
    keys, costs, rising = keys[order], arcs.costs[order], (arcs.tails < arcs.heads)[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    lower, higher = (ends.astype(np.int32) for ends in np.divmod(keys[starts], size))
    up, down = (np.minimum.reduceat(np.where(way, costs, np.inf), starts) for way in (rising, ~rising))
    pairs = Arcs(lower, higher, np.minimum(up, down))
    if not undirected and (uneven := np.abs(up - down) > SAME_COST * pairs.costs).any():
        index, count = uneven.argmax(), np.count_nonzero(uneven)
        ends = listing.ends(pairs if up[index] < down[index] else Arcs(higher, lower, down), index)
        dearer = max(up[index], down[index])
        both_ways = f"costs {pairs.costs[index]:.12g}, but {dearer:.12g} the other way"
        fault = "is one-way" if np.isinf(dearer) else both_ways
        others = f" (one of {count:,} that cannot be reversed at the same cost)" if count > 1 else ""
        raise InputError(
            f"{listing.name}: the arc {ends} {fault}{others}; "
            "undirected=True (--undirected) makes each arc two-way at the lower cost"
        )
    return pairs


def _placed(listing: Listing, pairs: Arcs) -> Coordinates | None:
    """Return coordinates for every node. One without edges, such as a drawing's group, needs none of its own."""
    given = listing.coordinates
    if given is None or np.isfinite(given.xy).all():
        return given
    has_place = np.isfinite(given.xy[:, 0]) & np.isfinite(given.xy[:, 1])
    ends = np.concatenate([pairs.tails, pairs.heads])
    for node in ends[~has_place[ends]][:1].tolist():
        axis = "y" if np.isfinite(given.xy[node, 0]) else "x"
        raise InputError(
            f"{listing.name}: the {axis} of node {listing.ids[node]!r} is missing or not a finite number; "
            "give every node an x and a y, or every node a pos, or none"
        )
    return given._replace(xy=np.where(has_place[:, None], given.xy, given.xy[ends[0]]))


def _joined(listing: Listing, pairs: Arcs) -> Listing:
    """Merge the nodes that edges of cost 0 connect into the first of them.

    That changes no path's cost. A tiny cost would not do, since LRTA* would walk to and fro on it almost for ever.
    """
    free = pairs.only(pairs.costs == 0)
    labels = component_labels(free.tails, free.heads, len(listing.ids))
    first_of_label = np.unique(labels, return_index=True)[1]
    firsts = np.sort(first_of_label).astype(np.int32)
    node_of = firsts.searchsorted(first_of_label).astype(np.int32)[labels]
    arcs, given = Arcs(node_of[pairs.tails], node_of[pairs.heads], pairs.costs), listing.coordinates
    ids = Joined(listing.ids, node_of, firsts)
    coordinates = None if given is None else given._replace(xy=given.xy[firsts])
    return listing._replace(ids=ids, arcs=arcs.only(arcs.tails != arcs.heads), coordinates=coordinates)


def _unit_for(listing: Listing, pairs: Arcs, longest_estimate: float) -> int:
    """Choose the power of ten in which costs are whole numbers that cannot overflow.

    Rounding may change a cost by PRECISION of itself. Among a million random costs a few are tiny by chance, so
    the cheapest hundredth may change by as much as the dearest of them, short of vanishing.
    """
    costs = pairs.costs
    largest = max(float(costs.max()), longest_estimate)
    room = 0.999 * LARGEST_COST / largest  # the rest is for what rounding adds
    if room >= 1:
        room = min(room, 0.999 * LARGEST_TOTAL / (2 * float(costs.sum())))
    units: list[int] = [10**digits for digits in range(MOST_DIGITS + 1) if 10**digits <= room]
    allowed = PRECISION * np.maximum(costs, np.quantile(costs, 0.01, method="lower"))
    index = costs.argmin()
    for unit in units[USUAL_DIGITS:] or units[-1:]:
        rounded = np.rint(costs * unit) / unit
        held = (np.abs(rounded - costs) <= allowed) & (rounded > 0)
        if held[index := held.argmin()]:
            return unit
    dearest = f"{costs.max():g} {listing.ends(pairs, costs.argmax())}"
    if longest_estimate > costs.sum() and len(units) <= USUAL_DIGITS:
        raise InputError(
            f"{listing.name}: the coordinates put nodes {longest_estimate:g} apart, which is too far to hold exactly "
            f"beside costs of at most {dearest}; is a node misplaced?"
        )
    if not units:
        raise InputError(f"{listing.name}: costs as large as {dearest} could overflow; divide them all by one number")
    cheap = f"{costs[index]:g} {listing.ends(pairs, index)}"
    if len(units) > MOST_DIGITS:
        raise InputError(f"{listing.name}: a cost of {cheap} is too small to hold; multiply them all by one number")
    raise InputError(
        f"{listing.name}: the costs range too widely to add up exactly: {cheap}, and {dearest}; "
        "round the small ones or lower the large ones"
    )


def _rows(pairs: Arcs, units: NDArray[np.int64], degrees: NDArray[np.intp]) -> Edges:
    """List each pair from both of its ends. The pairs are sorted, so a stable sort leaves each row sorted too."""
    targets = np.concatenate([pairs.tails, pairs.heads]).astype(np.uint32)
    sources = np.roll(targets, len(units))
    order = np.argsort(sources, kind="stable")
    first = np.concatenate([[0], np.cumsum(degrees)]).astype(np.int64)
    places = np.empty(len(order), np.uint8)
    places[order] = np.arange(len(order)) - first[sources[order]]
    return Edges(first, targets[order], np.tile(units, 2)[order], np.roll(places, len(units))[order])
