"""The whole numbers in which a hierarchy stores positions, and how a network's coordinates convert to them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.network import Network

FRACTION_BITS = 16
"""On a map, positions are whole numbers of 2**-16 cells, so that equal costs compare equal."""
SIDE = 2**30
LONGEST_ESTIMATE = 2**50


def coordinates_of(network: Network) -> NDArray[np.float64]:
    """Return `network.xy`, or refuse a network that has none."""
    if network.xy is None:
        raise InputError(
            f"{network.name}: a hierarchy needs coordinates, and this graph has none; "
            "give its nodes an x and a y, or put a .co file beside a .gr"
        )
    return network.xy


class Plane(NamedTuple):
    """A square that covers a network, in which positions run from 0 to SIDE."""

    corner: NDArray[np.float64]
    step: float  # the distance between neighbouring positions, in the network's coordinates

    @classmethod
    def over(cls, network: Network) -> "Plane":
        xy = coordinates_of(network)
        step = float(np.ptp(xy, axis=0).max()) / SIDE
        if step == 0:  # all the nodes are in one place
            step = 1.0
        return cls(corner=xy.min(axis=0), step=step)

    def positions(self, network: Network) -> NDArray[np.int32]:
        return np.rint((coordinates_of(network) - self.corner) / self.step).astype(np.int32)

    def coordinates(self, positions: NDArray[np.integer]) -> NDArray[np.float64]:
        return self.corner + self.step * positions


def least_rate(network: Network, positions: NDArray[np.int32]) -> float:
    """Return the least ratio of an edge's cost, in the network's units, to its length in the plane."""
    edges = network.edges
    lengths = np.hypot(*(positions[edges.sources()] - positions[edges.targets]).T)
    rates = edges.costs / np.maximum(lengths, 1)
    return float(rates.min(initial=LONGEST_ESTIMATE / (2 * SIDE)))
