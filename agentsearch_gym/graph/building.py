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

USUAL_DIGITS = 12  # the decimal places to which costs are held, if there is room
MOST_DIGITS = 18
LARGEST_TOTAL = 2**59  # in units, as is the next
LARGEST_COST = 2**50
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

    matrix = coo_array((np.ones(len(tails)), (tails, heads)), (size, size))
    _, labels = connected_components(matrix, directed=False)
    return labels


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
    is_loop = listing.arcs.tails == listing.arcs.heads
    is_closed = listing.arcs.costs == np.inf
    arcs = listing.arcs.only(~is_loop & ~is_closed)
    _check_costs(listing, arcs)
    pairs = _paired(listing, arcs, undirected)
    listing = listing._replace(coordinates=_placed(listing, pairs))
    has_joins = not pairs.costs.all()
    if has_joins:
        listing = _joined(listing, pairs)
        _check_costs(listing, listing.arcs)
        pairs = _paired(listing, listing.arcs, undirected=True)
    degrees = _checked_degrees(listing, pairs, has_joins)
    embedding = None
    if listing.coordinates is not None:
        embedding = Embedding.best(listing.coordinates, pairs.tails, pairs.heads, pairs.costs)
    longest_estimate = embedding.longest_estimate(pairs.costs) if embedding else 0.0
    unit = _unit_for(listing, pairs, longest_estimate)
    units = np.rint(pairs.costs * unit).astype(np.int64)
    estimator = embedding.estimator(units, unit) if embedding else Estimator.zero(unit)
    return Network(
        name=listing.name,
        ids=listing.ids,
        edges=_rows(pairs, units, degrees),
        estimator=estimator,
        xy=embedding.xy if embedding else None,
        cost_attribute=listing.cost_attribute,
    )


def _checked_degrees(listing: Listing, pairs: Arcs, has_joins: bool) -> NDArray[np.intp]:
    """Count each node's edges, and refuse a node that has too many."""
    size = len(listing.ids)
    degrees = np.bincount(pairs.tails, minlength=size) + np.bincount(pairs.heads, minlength=size)
    hub = int(degrees.argmax())
    if degrees[hub] > MOST_EDGES:
        counting = ", counting those of any nodes that edges of cost 0 join to it" if has_joins else ""
        raise InputError(
            f"{listing.name}: node {listing.ids[hub]!r} has {degrees[hub]:,} edges{counting}, "
            f"and the limit is {MOST_EDGES}"
        )
    return degrees


def _check_costs(listing: Listing, arcs: Arcs) -> None:
    if len(arcs.costs) == 0:
        raise InputError(f"{listing.name}: the graph has no edge between two nodes at a positive, finite cost")
    usable = arcs.costs >= 0
    if not usable.all():
        index = usable.argmin()
        cost = arcs.costs[index]
        fault = "missing or not a number" if np.isnan(cost) else f"{cost:g}, but must not be negative"
        what = "cost" if listing.cost_attribute is None else repr(listing.cost_attribute)
        raise InputError(f"{listing.name}: the {what} of the edge {listing.ends(arcs, index)} is {fault}")


def _paired(listing: Listing, arcs: Arcs, undirected: bool) -> Arcs:
    """Return one arc for each two nodes that are joined, from the lower to the higher, sorted, at the least cost."""
    size = len(listing.ids)
    keys = np.minimum(arcs.tails, arcs.heads).astype(np.int64) * size + np.maximum(arcs.tails, arcs.heads)
    order = np.argsort(keys)
    keys = keys[order]
    costs = arcs.costs[order]
    rising = (arcs.tails < arcs.heads)[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))  # where the arcs between each two nodes begin
    lower, higher = (ends.astype(np.int32) for ends in np.divmod(keys[starts], size))
    up = np.minimum.reduceat(np.where(rising, costs, np.inf), starts)
    down = np.minimum.reduceat(np.where(rising, np.inf, costs), starts)
    pairs = Arcs(tails=lower, heads=higher, costs=np.minimum(up, down))
    if not undirected:
        _check_two_way(listing, pairs, up, down)
    return pairs


def _check_two_way(listing: Listing, pairs: Arcs, up: NDArray[np.float64], down: NDArray[np.float64]) -> None:
    """Refuse a pair whose cost `up` to its higher node differs from the cost `down` again."""
    uneven = np.abs(up - down) > SAME_COST * pairs.costs
    if not uneven.any():
        return
    index = uneven.argmax()
    cheaper_way = pairs if up[index] < down[index] else Arcs(tails=pairs.heads, heads=pairs.tails, costs=down)
    dearer = max(up[index], down[index])
    fault = "is one-way" if np.isinf(dearer) else f"costs {pairs.costs[index]:.12g}, but {dearer:.12g} the other way"
    count = np.count_nonzero(uneven)
    others = f" (one of {count:,} that cannot be reversed at the same cost)" if count > 1 else ""
    raise InputError(
        f"{listing.name}: the arc {listing.ends(cheaper_way, index)} {fault}{others}; "
        "undirected=True (--undirected) makes each arc two-way at the lower cost"
    )


def _placed(listing: Listing, pairs: Arcs) -> Coordinates | None:
    """Return coordinates for every node. One without edges, such as a drawing's group, needs none of its own."""
    given = listing.coordinates
    if given is None or np.isfinite(given.xy).all():
        return given
    has_place = np.isfinite(given.xy[:, 0]) & np.isfinite(given.xy[:, 1])
    ends = np.concatenate([pairs.tails, pairs.heads])
    unplaced = ends[~has_place[ends]]
    if len(unplaced):
        node = int(unplaced[0])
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
    arcs = Arcs(tails=node_of[pairs.tails], heads=node_of[pairs.heads], costs=pairs.costs)
    given = listing.coordinates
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
    index = costs.argmin()  # the edge to blame if no unit will do
    for unit in units[USUAL_DIGITS:] or units[-1:]:
        rounded = np.rint(costs * unit) / unit
        held = (np.abs(rounded - costs) <= allowed) & (rounded > 0)
        if held.all():
            return unit
        index = held.argmin()
    raise InputError(f"{listing.name}: {_why_no_unit(listing, pairs, longest_estimate, units, index)}")


def _why_no_unit(listing: Listing, pairs: Arcs, longest_estimate: float, units: list[int], index: np.intp) -> str:
    """Say why none of the `units` that leave room for the largest cost can hold the cost at `index`."""
    costs = pairs.costs
    dearest = f"{costs.max():g} {listing.ends(pairs, costs.argmax())}"
    if longest_estimate > costs.sum() and len(units) <= USUAL_DIGITS:
        return (
            f"the coordinates put nodes {longest_estimate:g} apart, which is too far to hold exactly "
            f"beside costs of at most {dearest}; is a node misplaced?"
        )
    if not units:
        return f"costs as large as {dearest} could overflow; divide them all by one number"
    cheap = f"{costs[index]:g} {listing.ends(pairs, index)}"
    if len(units) > MOST_DIGITS:
        return f"a cost of {cheap} is too small to hold; multiply them all by one number"
    return (
        f"the costs range too widely to add up exactly: {cheap}, and {dearest}; "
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
    costs = np.tile(units, 2)
    back = np.roll(places, len(units))  # an entry's reverse lies half the list away
    return Edges(first=first, targets=targets[order], costs=costs[order], back=back[order])
