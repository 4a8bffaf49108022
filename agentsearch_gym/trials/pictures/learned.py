"""What an agent has learned, and how it is drawn."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.estimate import Estimate, OpenDistance, first_estimate
from agentsearch_gym.core.space import Space, unit_of
from agentsearch_gym.jit import kernel
from agentsearch_gym.trials.pictures.backdrops import Backdrop

RISE = LinearSegmentedColormap.from_list("rise", ["#d8e8f8", "#5a9fdc", "#1648a8"])
RISE_LABEL = "rise in h above its first estimate"
_DEAD = "#c77dbb"
_BORDER = "#1a8a5a"
_LEAST_RISE = 1e-6  # anything less is rounding


class Learned(NamedTuple):
    """The arrays of `Agent.learned` that pictures show, cut to a backdrop. Those that an agent lacks are None."""

    rise: NDArray[np.float64] | None  # how far h has risen above its first estimate; 0 on what is not free
    dead: NDArray[np.bool_] | None
    sectors: NDArray[np.int64] | None  # a number for each part of a sector, and 0 elsewhere

    @classmethod
    def by(cls, agent: Agent, backdrop: Backdrop) -> "Learned":
        arrays = agent.learned()
        part = backdrop.part
        rise = dead = sectors = None
        if "h" in arrays:
            rise = arrays["h"][part] - _first_distances(agent.briefing)[part]
            rise = np.where(backdrop.free & (rise > _LEAST_RISE), rise, 0.0)
        if "dead" in arrays:
            dead = arrays["dead"][part].astype(bool)
        if "sectors" in arrays and backdrop.shows_borders:
            sectors = arrays["sectors"][part].copy()
        return cls(rise=rise, dead=dead, sectors=sectors)

    @property
    def is_empty(self) -> bool:
        return all(values is None for values in self)

    @property
    def highest_rise(self) -> float:
        """The greatest finite rise, or 0."""
        return 0.0 if self.rise is None else float(self.rise.max(initial=0, where=np.isfinite(self.rise)))

    def in_words(self, noun: str) -> str:
        """Say what is drawn, with `noun` for the places."""
        said = []
        if self.rise is not None:
            said.append(f"h raised in {np.count_nonzero(self.rise):,} {noun}")
        if self.dead is not None:
            dead = np.count_nonzero(self.dead)
            said.append(f"{dead:,} dead" if said else f"{dead:,} dead {noun}")
        return ", ".join(said)

    def keys(self, noun: str) -> list[Artist]:
        """Return its entries in the legend. The rise has a colour bar instead."""
        keys: list[Artist] = []
        if self.dead is not None and self.dead.any():
            keys.append(Patch(color=_DEAD, label=f"dead {noun}"))
        if self.sectors is not None:
            keys.append(Line2D([], [], color=_BORDER, label="sector borders"))
        return keys

    def draw(self, axes: Axes, backdrop: Backdrop, scale: Normalize) -> None:
        if self.rise is not None and self.highest_rise:
            raised = self.rise > 0
            rises = np.minimum(self.rise[raised], self.highest_rise)
            backdrop.paint(axes, backdrop.places_where(raised), rises, RISE, scale)
        if self.dead is not None:
            backdrop.fill(axes, backdrop.places_where(self.dead), _DEAD)
        if self.sectors is not None:
            width = min(0.7, 70 / max(self.sectors.shape))  # thinner than a pixel where the sectors are small
            lines = _borders(self.sectors, backdrop)
            axes.add_collection(LineCollection(lines, color=_BORDER, lw=width, antialiased=width < 0.7), autolim=False)


def _borders(sectors: NDArray[np.int64], backdrop: Backdrop) -> Any:
    """Return the ends of each line that parts two free cells with different numbers."""
    free = backdrop.free
    below = backdrop.places_where((sectors[1:] != sectors[:-1]) & free[1:] & free[:-1])[:, None]
    beside = backdrop.places_where((sectors[:, 1:] != sectors[:, :-1]) & free[:, 1:] & free[:, :-1])[:, None]
    return np.vstack([below + np.array([[-0.5, 0.5], [0.5, 0.5]]), beside + np.array([[0.5, -0.5], [0.5, 0.5]])])


def _first_distances(briefing: BaseBriefing) -> NDArray[np.float64]:
    space = briefing.space
    units = space.zeros(np.int64)
    _fill_with_estimates(units, briefing.estimate or OpenDistance(briefing.goal_cell), space)
    return np.asarray(space.as_map(units) / unit_of(space))


@kernel
def _fill_with_estimates(units: NDArray[np.int64], estimate: Estimate, space: Space) -> None:
    for cell in range(len(units)):
        units[cell] = first_estimate(estimate, space, cell)
