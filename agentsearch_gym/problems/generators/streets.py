"""A generated town: irregular blocks, avenues, parks and dead ends, and a river with few bridges. Costs are metres."""

from functools import lru_cache

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from agentsearch_gym.errors import whole_number
from agentsearch_gym.graph import geometry, ids
from agentsearch_gym.graph.building import Arcs, Listing, build_network, component_labels
from agentsearch_gym.graph.network import Network

STREETS = "streets"
USUAL_SIDE = 50
LARGEST_SIDE = 4000
BLOCK = 100.0
CLOSED_SHARE = 0.25
"""The share of streets between neighbouring crossings that are closed. Half of these leave a dead end."""

Places = NDArray[np.float64]
"""A row for each crossing, with its x and y."""
Streets = NDArray[np.int64]
"""A row for each street, with the numbers of its two crossings."""


@lru_cache(maxsize=4)
def generate_streets(side: int = USUAL_SIDE, seed: int = 0) -> Network:
    """Make a connected town of `side` by `side` crossings, which with its dead ends has about 1.15 side² nodes."""
    side = whole_number("side", side, 4, LARGEST_SIDE)
    seed = whole_number("seed", seed, 0, 2**32 - 1)
    random = RandomState(seed)  # NumPy promises never to change this generator's sequence
    xy, built = _largest_part(*_town(side, random))
    xy = xy.round(1)
    tails, heads = built.T
    lengths = np.sqrt(((xy[tails] - xy[heads]) ** 2).sum(axis=1))
    bends = 1 + 0.3 * random.uniform(size=len(built)) ** 4
    listing = Listing(
        name=STREETS if (side, seed) == (USUAL_SIDE, 0) else f"{STREETS}-{side}-{seed}",
        ids=ids.Numbers(range(len(xy))),
        arcs=Arcs(tails, heads, costs=np.ceil(10 * lengths * bends) / 10),
        coordinates=geometry.Coordinates(xy),
    )
    network = build_network(listing, undirected=True)
    network.recipe = generate_streets, (side, seed)
    return network


def _town(side: int, random: RandomState) -> tuple[Places, Streets]:
    """Lay out the crossings and the streets. Some of them may be cut off from the rest."""
    xy = _crossings(side, random)
    streets = _plan(side, random)
    in_a_park = _parks(side, random)[streets].any(axis=1)
    streets = streets[~in_a_park]
    north = _north_of_river(side, random)
    xy[north, 1] += 1.5 * BLOCK  # the river's width
    over_water = north[streets[:, 0]] != north[streets[:, 1]]
    closed = ~over_water & (random.uniform(size=len(streets)) < CLOSED_SHARE)
    built = streets[~over_water & ~closed]
    parts = component_labels(built[:, 0], built[:, 1], len(xy))
    bridges = _bridges(streets[over_water], parts, north, 2 + side // 40, random)
    return _with_dead_ends(xy, np.vstack([built, bridges]), streets[closed][::2], random)


def _largest_part(xy: Places, built: Streets) -> tuple[Places, Streets]:
    """Keep the largest connected part of a town, and number its crossings afresh."""
    labels = component_labels(built[:, 0], built[:, 1], len(xy))
    kept = labels == np.bincount(labels).argmax()
    new_numbers = np.cumsum(kept) - 1
    kept_streets = built[kept[built[:, 0]]]
    return xy[kept], new_numbers[kept_streets]


def _north_of_river(side: int, random: RandomState) -> NDArray[np.bool_]:
    """Mark the crossings on one bank of a river that winds across the town."""
    row, column = np.divmod(np.arange(side * side), side)
    river = side * (0.5 + 0.15 * np.sin(7 * column / side + random.uniform(0, 7))) - 0.5
    return np.asarray(row > river)


def _crossings(side: int, random: RandomState) -> Places:
    """Place the crossings of unevenly spaced streets that wind a little."""
    row, column = np.divmod(np.arange(side * side), side)
    across, up = np.cumsum(random.uniform(0.6, 1.4, (2, side)), axis=1)
    phases = random.uniform(0, 7, 2)
    winding = np.column_stack([np.sin(row / 6 + phases[0]), np.sin(column / 8 + phases[1])])
    blocks = np.column_stack([across[column], up[row]]) + winding + random.uniform(-0.2, 0.2, (side * side, 2))
    return np.asarray(BLOCK * blocks)


def _plan(side: int, random: RandomState) -> Streets:
    """Join each crossing to those beside it, and along a few diagonal avenues."""
    at = np.arange(side * side).reshape(side, side)
    runs = [(at[:, :-1], at[:, 1:]), (at[:-1], at[1:])]
    for avenue, offset in enumerate(random.randint(-side // 2, side // 2, 1 + side // 12)):
        line = (at if avenue % 2 else at[::-1]).diagonal(offset)
        runs.append((line[:-1], line[1:]))
    streets = [np.column_stack([tails.ravel(), heads.ravel()]) for tails, heads in runs]
    return np.unique(np.vstack(streets), axis=0)


def _parks(side: int, random: RandomState) -> NDArray[np.bool_]:
    """Mark the crossings that parks and yards take the place of."""
    taken = np.zeros((side, side), bool)
    for _ in range(side * side // 200):
        top, left = random.randint(side, size=2)
        height, width = random.randint(1, 8, size=2)
        taken[top : top + height, left : left + width] = True
    return taken.ravel()


def _bridges(
    sites: Streets, labels: NDArray[np.integer], north: NDArray[np.bool_], count: int, random: RandomState
) -> Streets:
    """Choose among the sites that join the largest parts of the two banks."""
    largest = [np.bincount(labels[bank]).argmax() for bank in (north, ~north)]
    useful = sites[np.isin(labels[sites], largest).all(axis=1)]
    return useful[random.permutation(len(useful))[:count]]


def _with_dead_ends(xy: Places, built: Streets, closed: Streets, random: RandomState) -> tuple[Places, Streets]:
    """Build each closed street part of the way, from one end or the other."""
    from_first_end = random.uniform(size=(len(closed), 1)) < 0.5
    mouths, aims = np.where(from_first_end, closed, closed[:, ::-1]).T
    shares = random.uniform(0.4, 0.7, (len(closed), 1))
    ends = xy[mouths] + shares * (xy[aims] - xy[mouths])
    dead_ends = np.column_stack([mouths, len(xy) + np.arange(len(ends))])
    return np.vstack([xy, ends]), np.vstack([built, dead_ends])
