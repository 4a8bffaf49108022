"""The straight-line estimate: where the nodes lie, and the scale at which no edge is cheaper than its length."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.graph.network import STRAIGHT_LINE, Estimator

CLEARLY_BETTER = 1.01
ROUNDING = 2.0**-48
"""A bound on the floating-point error in the estimates at an edge's two ends, as a share of the longest estimate."""


class Coordinates(NamedTuple):
    """The nodes' x and y as the source gives them. They may be longitude and latitude, whether it says so or not."""

    xy: NDArray[np.float64]  # [node, 2]; an `Embedding` needs them all finite
    per_degree: float = 1.0  # how many of them make a degree, if they are angles
    said_to_be_angles: bool = False


class Embedding(NamedTuple):
    """One reading of the coordinates: as points of a plane, or of a globe, through which a line runs as a chord."""

    points: NDArray[np.float64]  # [node, 3], none negative
    lengths: NDArray[np.float64]  # by edge
    xy: NDArray[np.float64]  # for pictures

    @classmethod
    def best(
        cls, given: Coordinates, tails: NDArray[np.integer], heads: NDArray[np.integer], costs: NDArray[np.float64]
    ) -> "Embedding":
        """Read the coordinates as angles if the source says so, or if that clearly gives higher estimates."""

        def measured(points: NDArray[np.float64], xy: NDArray[np.float64]) -> Embedding:
            points = points - points.min(axis=0)
            squares = sum((axis[tails] - axis[heads]) ** 2 for axis in points.T)
            return cls(points=points, lengths=np.sqrt(squares), xy=xy)

        _, exponent = np.frexp(np.abs(given.xy).max())
        shrunk = np.ldexp(given.xy, -exponent)  # so that no square overflows
        plane = measured(np.column_stack([shrunk, np.zeros(len(shrunk))]), given.xy)
        degrees = given.xy / given.per_degree
        if (np.abs(degrees) > (360, 90)).any():
            return plane
        east, north = np.radians(degrees).T
        globe = measured(
            np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]),
            _flattened(degrees),
        )
        plane_total, globe_total = (each.scale(costs) * each.lengths.sum() for each in (plane, globe))
        return globe if given.said_to_be_angles or globe_total > CLEARLY_BETTER * plane_total else plane

    def scale(self, costs: NDArray[np.floating]) -> float:
        """Return the largest factor by which lengths stay within the costs, or 0 if no edge has a length."""
        long = self.lengths > 0
        if not long.any():
            return 0.0
        return max(0.0, float((costs[long] / self.lengths[long]).min()))

    def longest_estimate(self, costs: NDArray[np.floating]) -> float:
        return self.scale(costs) * float(np.linalg.norm(self.points.max(axis=0)))

    def estimator(self, units: NDArray[np.int64], unit: int) -> Estimator:
        """Scale the points to costs in units.

        Two numbers that differ by no more than a whole cost still do so when both are rounded down. So the estimate
        is consistent as long as each edge's cost exceeds its length by the error of floating point.
        """
        costs = units.astype(np.float64)
        scale = self.scale(costs - ROUNDING * self.longest_estimate(costs))
        zero = Estimator.zero(unit)
        return zero._replace(kind=STRAIGHT_LINE, points=self.points * scale) if scale else zero


def _flattened(degrees: NDArray[np.float64]) -> NDArray[np.float64]:
    """Shrink longitudes to the scale of latitudes, and keep together a place that straddles the date line."""
    east, north = degrees.T
    turns = np.rint((east - east[0]) / 360)
    return np.column_stack([(east - 360 * turns) * np.cos(np.radians(north.mean())), north])
