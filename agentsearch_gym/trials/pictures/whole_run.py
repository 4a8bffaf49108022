"""A finished run on one Axes, drawn from its result alone: nothing is played again."""

import io

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.digits import written
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid import picture
from agentsearch_gym.trials.pictures.backdrops import Backdrop, Places, kind_of_backdrop
from agentsearch_gym.trials.pictures.learned import RISE, RISE_LABEL, Learned
from agentsearch_gym.trials.result import Trials

_EARLIER_TRIALS, _LAST_TRIAL = "#fcd9a0", "#e8590c"
_DOTS_A_SIDE = 72  # roughly, on a map that has more places than that
_DOT = 0.7  # its width over the distance between two dots, which leaves what lies under them in view
_WIDEST_DOT = 0.02  # as a share of the side
_INCHES = 5.4


def plot_run(result: Trials, agent: Agent | None = None, ax: Axes | None = None) -> Axes:
    """Draw where a run went and, given its agent, what that has learned.

    The places of the last trial are dotted. Under them lies what the agent has learned or, failing that, a tint on the
    places of earlier trials. The run need not have been recorded. A large map is cropped to the part walked.

    Args:
        result: What `run_trials` returned.
        agent: The agent that played the run. The rise in its h, its dead cells and its sectors are drawn as they are
            now, so it must not have gone on to another problem.
        ax: The Axes to draw on. By default a new pyplot figure is made.

    Returns:
        The Axes.

    Raises:
        InputError: If the map is a graph without coordinates, or the agent's latest problem is not the run's.
    """
    if not isinstance(result, Trials):
        raise InputError(f"result must be what run_trials returned, not {result!r:.60}")
    if not isinstance(ax, Axes | None):
        raise InputError(f"ax must be one matplotlib Axes, not {ax!r:.60}")
    if agent is not None:
        _check_agent(agent, result)
    backdrop = _backdrop_for(result)
    learned = Learned(rise=None, dead=None, sectors=None) if agent is None else Learned.by(agent, backdrop)
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=_size_for(backdrop), layout="constrained")
    _draw(ax, result, backdrop, learned)
    return ax


def png_of(result: Trials) -> bytes | None:
    """Return the picture of `plot_run`, or None if the map cannot be drawn. It leaves pyplot alone."""
    try:
        backdrop = _backdrop_for(result)
    except InputError:
        return None
    figure, file = Figure(_size_for(backdrop), layout="constrained"), io.BytesIO()
    _draw(figure.subplots(), result, backdrop, Learned(rise=None, dead=None, sectors=None))
    figure.savefig(file, format="png", dpi=100)
    return file.getvalue()


def _check_agent(agent: Agent, result: Trials) -> None:
    if not isinstance(agent, Agent):
        raise InputError(f"agent must be the agent that played the run, not {agent!r:.60}")
    briefing, problem = getattr(agent, "briefing", None), result.problem
    if briefing is None:
        raise InputError("this agent has played nothing; give the one that was passed to run_trials")
    if (briefing.start, briefing.goal, np.prod(briefing.extent)) != (problem.start, problem.goal, problem.map.size):
        raise InputError("this agent's latest problem is not the run's, so what it has learned cannot be drawn on it")


def _backdrop_for(result: Trials) -> Backdrop:
    problem, kind = result.problem, kind_of_backdrop(result.problem)
    walked = [] if result.footprints is None else [kind.places_of(problem, result.footprints.cells)]
    return kind(problem, kind.part_around(problem, walked), ink=picture.FOGGY_WALL)  # paler than the highest rises


def _size_for(backdrop: Backdrop) -> tuple[float, float]:
    return _INCHES, 1.2 + (_INCHES - 0.9) * backdrop.tallness


def _draw(axes: Axes, result: Trials, backdrop: Backdrop, learned: Learned) -> None:
    backdrop.draw(axes)
    scale, footprints = Normalize(0, learned.highest_rise), result.footprints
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
    side, points = backdrop.spans.max(), backdrop.points(places)
    pitch = backdrop.pitch * max(1, round(side / _DOTS_A_SIDE / backdrop.pitch))
    _, apart = np.unique(points // pitch, axis=0, return_index=True)
    width = min(_DOT * pitch, _WIDEST_DOT * side)
    dots = EllipseCollection(width, width, 0, units="xy", offsets=points[apart], offset_transform=axes.transData)
    dots.set(color=_LAST_TRIAL, linewidth=0, zorder=3)
    axes.add_collection(dots, autolim=False)
    return [Line2D([], [], marker="o", ms=4, ls="", color=_LAST_TRIAL, label=label)]


def _title(result: Trials) -> str:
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
