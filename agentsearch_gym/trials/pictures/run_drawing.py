"""A finished run on one Axes, drawn from its result alone: nothing is played again."""

import io
from typing import Protocol

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from agentsearch_gym.core.digits import written
from agentsearch_gym.core.problem import BaseProblem, Luck
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid import picture
from agentsearch_gym.trials.footprints import Footprints
from agentsearch_gym.trials.pictures.backdrops import Backdrop, Places, kind_of_backdrop
from agentsearch_gym.trials.pictures.learned import RISE, RISE_LABEL, Learned

_EARLIER_TRIALS = "#fcd9a0"
_LAST_TRIAL = "#e8590c"
_DOTS_A_SIDE = 72  # roughly, on a map that has more places than that
_DOT = 0.7  # its width over the distance between two dots, which leaves what lies under them in view
_WIDEST_DOT = 0.02  # as a share of the side
_INCHES = 5.4

NOTHING_LEARNED = Learned(rise=None, dead=None, sectors=None)


class FinishedRun(Protocol):
    """What the picture needs of `Trials`, which shows itself through this module and so is not imported here."""

    @property
    def problem(self) -> BaseProblem: ...
    @property
    def trials(self) -> int: ...
    @property
    def converged(self) -> bool: ...
    @property
    def costs(self) -> NDArray[np.float64]: ...
    @property
    def reached(self) -> NDArray[np.bool_]: ...
    @property
    def luck(self) -> Luck | None: ...
    @property
    def footprints(self) -> Footprints | None: ...


def png_of(result: FinishedRun) -> bytes | None:
    """Return the picture of `plot_run`, or None if the map cannot be drawn. It leaves pyplot alone."""
    try:
        backdrop = backdrop_for(result)
    except InputError:
        return None
    figure = Figure(size_for(backdrop), layout="constrained")
    draw(figure.subplots(), result, backdrop, NOTHING_LEARNED)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return file.getvalue()


def backdrop_for(result: FinishedRun) -> Backdrop:
    """Return the part of the map around the walk, or raise `InputError` if the map cannot be drawn."""
    problem = result.problem
    kind = kind_of_backdrop(problem)
    walked = [] if result.footprints is None else [kind.places_of(problem, result.footprints.cells)]
    return kind(problem, kind.part_around(problem, walked), ink=picture.FOGGY_WALL)  # paler than the highest rises


def size_for(backdrop: Backdrop) -> tuple[float, float]:
    """Return the width and height of the figure, in inches."""
    return _INCHES, 1.2 + (_INCHES - 0.9) * backdrop.tallness


def draw(axes: Axes, result: FinishedRun, backdrop: Backdrop, learned: Learned) -> None:
    backdrop.draw(axes)
    scale = Normalize(0, learned.highest_rise)
    footprints = result.footprints
    keys: list[Artist] = []
    if footprints is not None:
        places = backdrop.places_of(result.problem, footprints.cells)
        keys += _dot(axes, backdrop, places[footprints.in_last_trial], "last trial" if result.trials > 1 else "walk")
        if learned.is_empty and not footprints.in_last_trial.all():
            backdrop.fill(axes, places[~footprints.in_last_trial], _EARLIER_TRIALS)
            keys.append(Patch(color=_EARLIER_TRIALS, label="earlier trials"))
        end = backdrop.places_of(result.problem, np.array([footprints.end]))
        backdrop.marks[picture.AGENT] = backdrop.points(end)[0]
    learned.draw(axes, backdrop, scale)
    if learned.highest_rise:
        bar = axes.figure.colorbar(ScalarMappable(scale, RISE), cax=axes.inset_axes((1.03, 0.1, 0.035, 0.8)))
        bar.set_label(RISE_LABEL, fontsize="small")
        bar.ax.tick_params(labelsize="small")
    keys = [*backdrop.draw_marks(axes), *keys, *learned.keys(backdrop.noun), *backdrop.keys]
    columns = len(keys) if len(keys) <= 4 else 3
    axes.legend(
        handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=columns, frameon=False, fontsize="small"
    )
    axes.set_title(_title(result), parse_math=False, fontsize="medium")


def _dot(axes: Axes, backdrop: Backdrop, places: Places, label: str) -> list[Artist]:
    """Put a dot on each place or, where they are too close to tell apart, on some. Return the legend's entry."""
    side = backdrop.spans.max()
    points = backdrop.points(places)
    pitch = backdrop.pitch * max(1, round(side / _DOTS_A_SIDE / backdrop.pitch))
    _, apart = np.unique(points // pitch, axis=0, return_index=True)
    width = min(_DOT * pitch, _WIDEST_DOT * side)
    dots = EllipseCollection(width, width, 0, units="xy", offsets=points[apart], offset_transform=axes.transData)
    dots.set(color=_LAST_TRIAL, linewidth=0, zorder=3)
    axes.add_collection(dots, autolim=False)
    return [Line2D([], [], marker="o", ms=4, ls="", color=_LAST_TRIAL, label=label)]


def _title(result: FinishedRun) -> str:
    name = result.problem.map.name
    if result.luck is None:
        name += ", as the run left it"
    trial = f"Trial {result.trials:,}"
    distance = written(result.costs[-1], ",.0f")
    said = f"{trial} walked {distance}" if result.reached[-1] else f"{trial} was cut off after walking {distance}"
    if result.converged:
        said += " and converged"
    if result.footprints is None:
        said += "; its walk was not kept"
    return f"{name}\n{said}"
