"""`plots.run`: the picture of a finished run, and of what its agent has learned."""

import numpy as np
from matplotlib.axes import Axes

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.errors import InputError
from agentsearch_gym.trials.pictures import run_drawing
from agentsearch_gym.trials.pictures.learned import Learned
from agentsearch_gym.trials.result import Trials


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
    backdrop = run_drawing.backdrop_for(result)
    learned = run_drawing.NOTHING_LEARNED if agent is None else Learned.by(agent, backdrop)
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=run_drawing.size_for(backdrop), layout="constrained")
    run_drawing.draw(ax, result, backdrop, learned)
    return ax


def _check_agent(agent: Agent, result: Trials) -> None:
    if not isinstance(agent, Agent):
        raise InputError(f"agent must be the agent that played the run, not {agent!r:.60}")
    briefing = getattr(agent, "briefing", None)
    if briefing is None:
        raise InputError("this agent has played nothing; give the one that was passed to run_trials")
    problem = result.problem
    has_same_ends = (briefing.start, briefing.goal) == (problem.start, problem.goal)
    if not has_same_ends or np.prod(briefing.extent) != problem.map.size:
        raise InputError("this agent's latest problem is not the run's, so what it has learned cannot be drawn on it")
