"""`record_histories`, and the arrays that it returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent, Observation
from agentsearch_gym.core.registry import make_agent
from agentsearch_gym.core.reprs import counted
from agentsearch_gym.envs.aids.features import Features, FeatureSettings
from agentsearch_gym.envs.aids.rules import new_encoder
from agentsearch_gym.envs.aids.vector_wrapper import pick
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.envs.vector_env import MOST_BYTES
from agentsearch_gym.errors import InputError, unknown_name, whole_number
from agentsearch_gym.learning.histories.runs import Run, Steps, bytes_a_row, play, replay
from agentsearch_gym.learning.histories.writing import write_dataset
from agentsearch_gym.learning.policies.senses import features_for
from agentsearch_gym.problems.scenario import ScenarioSource

_FEATURE_OPTIONS = ("radius", "visits", "belief", "image", "repeated_trials")


@dataclass(frozen=True, repr=False, eq=False)
class Histories(Steps):
    """An agent's moves, in order of problem and trial. Each array has a row for each move.

    Attributes:
        observations: The environment's dict of arrays, as it was before the move.
        action_masks: The actions that were legal.
        actions: What the agent did.
        rewards: The environment's reward for it, which no aid has shaped.
        terminated: Whether the move reached the goal.
        truncated: Whether a step limit, or a stall, ended the trial with this move.
        problem: The index in `problems`.
        trial: The number of the trial on its problem, from 0.
        features: The aids' features before the move, if they were asked for.
    """

    problem: NDArray[np.int64]
    trial: NDArray[np.int64]
    features: Features | None
    _origin: tuple[GridEnv, str, list[Run]]

    def __repr__(self) -> str:
        problems = len(np.unique(self.problem))
        return f"Histories({counted(len(self.actions), 'move')} on {counted(problems, 'problem')})"

    def to_minari(self, dataset_id: str) -> None:
        """Write a new Minari dataset, such as "mine/flrta-v0", with an episode for each trial and without features.

        Raises:
            InputError: If the id is wrong or taken.
            OSError: If the dataset could not be written whole. Nothing is then left behind.
        """
        write_dataset(dataset_id, *self._origin)


def record_histories(
    problems: ScenarioSource,
    agent: Any,
    max_trials: int | None = None,
    *,
    features: bool | Mapping[str, int] = False,
    seed: int = 0,
    **settings: Any,
) -> Histories:
    """Play an agent to convergence on each problem, from an empty memory, and record every move.

    Args:
        problems: Problems on grids, as `load_scenario` takes them: a list, a file, or a name such as "suite-v1/rooms".
        agent: An agent, or anything that `make_agent` takes.
        max_trials: The most trials on each problem. Where nothing converges, it is 10 by default, as in `run_trials`.
        features: True for the default features of `with_aids`, or a dict of the aids that `features_for` takes.
        seed: The seed of each problem's first reset, which decides the slips.
        **settings: The settings of `GridEnv`, such as `sensing_radius`.

    Returns:
        The recorded moves.

    Raises:
        InputError: If an argument is wrong, or as soon as the moves played would take more than 8 GiB as arrays.
    """
    env = GridEnv(scenario=problems, **settings)
    seed = whole_number("seed", seed, 0)
    player = agent if isinstance(agent, Agent) else make_agent(agent)
    name = agent if isinstance(agent, str) else player.printed_name or type(player).__name__
    wanted = _feature_settings(env, features)
    feature_bytes = wanted.nbytes if wanted else 0
    rows_left = MOST_BYTES // (bytes_a_row(env) + feature_bytes)
    runs: list[Run] = []

    def check_room(trials: int, moves: int) -> None:
        if trials + moves > rows_left:
            raise InputError(
                f"the histories would take more than {MOST_BYTES >> 30} GiB by problem {len(runs):,}: give fewer "
                "problems or a lower max_trials, or write them to disk with `agentsearch histories`"
            )

    for index in range(env.source.count):
        run = play(env, player, index, seed, max_trials, check_room)
        runs.append(run)
        rows_left -= len(run.moves) + len(run.lengths)
    return _histories_of(env, name, runs, wanted)


def _histories_of(env: GridEnv, agent: str, runs: list[Run], features: FeatureSettings | None) -> Histories:
    """Replay a run of each problem, and gather what each move showed. `agent` names the agent that played them."""
    steps = replay(env, runs)
    problem = np.repeat(np.arange(len(runs)), [len(run.moves) for run in runs])
    trial = np.concatenate([np.repeat(np.arange(len(run.lengths)), run.lengths) for run in runs])
    moves = len(steps.actions)  # the later rows of observations and masks are the ends of trials
    return Histories(
        observations={key: part[:moves] for key, part in steps.observations.items()},
        action_masks=steps.action_masks[:moves],
        actions=steps.actions,
        rewards=steps.rewards,
        terminated=steps.terminated,
        truncated=steps.truncated,
        problem=problem,
        trial=trial,
        features=_features(features, steps, problem, env) if features else None,
        _origin=(env, agent, runs),
    )


def _feature_settings(env: GridEnv, features: object) -> FeatureSettings | None:
    """Check the argument `features` of `record_histories`, and return the features that it asks for, if any."""
    if features is False:
        return None
    aids = {} if features is True else features
    if not isinstance(aids, Mapping):
        raise InputError(f"features must be True, False or a dict such as {{'belief': True}}, not {aids!r}")
    unknown = [name for name in aids if name not in _FEATURE_OPTIONS]
    if unknown:
        raise unknown_name("option of features", unknown[0], _FEATURE_OPTIONS)
    briefing = env.settings.briefing_on(env.source.problem(0))
    return features_for([briefing], **aids)


def _features(settings: FeatureSettings, steps: Steps, problem: NDArray[np.int64], env: GridEnv) -> Features:
    """Show the observations to the aids in their order, with all the problems side by side as in a batch."""
    ended = steps.terminated | steps.truncated
    is_first = np.roll(ended, 1)
    keys, first_rows, counts = np.unique(problem, return_index=True, return_counts=True)
    encoder = new_encoder(settings, len(counts), changing=env.settings.may_change)
    shapes = np.array([env.source.problem(key).map.shape for key in keys.tolist()])
    features: Features = np.empty((len(ended), *settings.shape), np.uint8 if settings.image else np.float32)
    for step in range(counts.max(initial=0)):
        agents = np.flatnonzero(counts > step)
        rows = first_rows[agents] + step
        shown: Observation = {**pick(steps.observations, rows), "new_trial": is_first[rows, None]}
        if settings.can_see_padding:
            shown = settings.without_padding(shown, shapes[agents])
        encoder.take_in(shown, agents)
        features[rows] = encoder.view(agents)
        has_ended = ended[rows]
        if has_ended.any():
            encoder.begin_trial(agents[has_ended], steps.terminated[rows[has_ended]])
    return features
