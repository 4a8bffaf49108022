"""What a Minari dataset of histories holds: its episodes, and two environments that can be made on any machine.

Stored datasets name the classes here, so they must keep their path.

Minari combines only datasets whose spaces and `env_spec` are equal. So neither says anything of the problems: each
episode carries its own in its options, for `ReplayEnv`. The `eval_env_spec` has them all, for `RecordedEnv`.
"""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from agentsearch_gym.envs.base import Info, Observation
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.envs.observations import observation_space
from agentsearch_gym.envs.settings import Settings
from agentsearch_gym.envs.vector_env import check_memory
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid.map import DEAREST_CELL, LARGEST_SIDE, GridMap
from agentsearch_gym.learning.histories.runs import Run, bytes_a_row, replay
from agentsearch_gym.problems.problem import Problem
from agentsearch_gym.problems.scenario import Scenario

FORMAT = 2
"""In format 1, `env_spec` held the problems, flags were int8, and costs were uint8 in a window of any size."""

_LAYERS = ("blocked", "costs", "doors")
_OPTION = "recorded_problem"
_STORED_TYPES: dict[str, Any] = {"int8": np.uint8, "int16": np.int32}  # TorchRL's loader has neither int8 nor int16


def stored_space(settings: Settings, largest: tuple[int, int]) -> spaces.Dict:
    """Return a dataset's space of observations. Only a window that is the whole map depends on the maps' size."""
    parts: dict[str, spaces.Space[object]] = {}
    for key, box in observation_space(settings, largest).items():
        assert isinstance(box, spaces.Box)
        high = LARGEST_SIDE - 1 if key in ("position", "goal") else box.high
        parts[key] = spaces.Box(0, high, box.shape, _STORED_TYPES.get(str(box.dtype), box.dtype))
    return spaces.Dict(parts)


def _in_types_of(space: spaces.Dict, shown: Observation) -> Observation:
    return {key: part.astype(space[key].dtype, copy=False) for key, part in shown.items()}


class _DatasetEnv(GridEnv):
    """An environment whose observations have the types that a dataset stores."""

    @cached_property
    def observation_space(self) -> spaces.Dict:  # type: ignore[override]
        return stored_space(self.settings, self.source.shape)

    def _move(self, move: int) -> tuple[Observation, NDArray[np.int8], float, float, int, bool, bool]:
        answer = super()._move(move)
        return _in_types_of(self.observation_space, answer[0]), *answer[1:]


class RecordedEnv(_DatasetEnv):
    """Draws from a dataset's problems. Minari's `recover_environment(eval_env=True)` makes it.

    Args:
        problems: The text that `_packed` made of them.
        format: That of the dataset.
        **settings: Those of `GridEnv`.
    """

    def __init__(self, problems: str, format: int = 1, **settings: Any) -> None:
        super().__init__(scenario=_unpacked(problems), **settings)
        if whole_number("a dataset's format", format, highest=FORMAT) == 1:
            space = observation_space(self.settings, self.source.shape)
            if self.settings.terrain:
                space["costs"] = spaces.Box(0, DEAREST_CELL, space["costs"].shape, np.uint8)
            self.observation_space = space


class _LatestProblem:
    """The problems of a `ReplayEnv`, of which it holds only the latest. Each that it is given gets the next key."""

    count = 2**62
    step_limit = None

    def __init__(self, shape: Sequence[int] | None, terrain: bool, doors: bool) -> None:
        self._window_is_the_map = shape is not None
        self.shape = tuple(shape or (1, 1))
        self.terrain = terrain
        self.doors = doors
        self.maps: list[GridMap] = []  # which is how a source says that its maps are not known
        self.key = 0
        self.text: str | None = None

    def take(self, text: str) -> None:
        if text == self.text:
            return
        problem = _unpacked(text)[0]
        grid_map = problem.map
        has_costs = grid_map.costs is not None
        has_doors = grid_map.doors is not None
        is_like_the_others = has_costs == self.terrain and has_doors == self.doors
        fits_the_shape = grid_map.height <= self.shape[0] and grid_map.width <= self.shape[1]
        is_too_large = self._window_is_the_map and not fits_the_shape
        if is_too_large or not is_like_the_others:
            raise InputError("these options are of an episode in a dataset with another kind of map")
        if not self._window_is_the_map:
            self.shape = grid_map.shape
        self._problem = problem
        self.text = text
        self.key += 1

    def problem(self, key: int) -> Problem:
        return self._problem


class ReplayEnv(_DatasetEnv):
    """Plays the problem in an episode's options, until it is given another. Minari's `recover_environment` makes it.

    Args:
        shape: The height and width of the window if that is the whole map, and otherwise None.
        terrain: Whether the maps have costs.
        doors: Whether they have doors.
        **settings: Those of `GridEnv`.
    """

    def __init__(self, shape: Sequence[int] | None, terrain: bool, doors: bool, **settings: Any) -> None:
        self._latest = _LatestProblem(shape, terrain, doors)
        self._set_up(self._latest, Settings.checked(**settings))  # type: ignore[arg-type]

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        others = dict(options or {})
        if _OPTION in others:
            self._latest.take(others.pop(_OPTION))
        if self._latest.text is None or "problem" in others:
            raise InputError(
                "this environment replays episodes, so give reset the options that one was stored with; "
                "to draw or choose among the dataset's problems, use recover_environment(eval_env=True)"
            )
        return super().reset(seed=seed, options=others | {"problem": self._latest.key})


def replay_spec(env: GridEnv) -> EnvSpec:
    """Describe the `ReplayEnv` for histories that were recorded in this environment."""
    settings = env.settings
    shape = list(env.source.shape) if settings.sensing_radius is None else None
    return _spec(ReplayEnv, settings, shape=shape, terrain=settings.terrain, doors=settings.doors)


def recorded_spec(env: GridEnv) -> EnvSpec:
    """Describe the `RecordedEnv` that has this environment's problems."""
    problems = _packed(env.source.problems)  # type: ignore[union-attr]
    each = env.settings.trials_per_problem
    return _spec(RecordedEnv, env.settings, problems=problems, format=FORMAT, trials_per_problem=each)


def _spec(kind: type[GridEnv], settings: Settings, **own: object) -> EnvSpec:
    """Write out every setting, so that equal settings give equal specs however the user gave them."""
    movement = settings.movement
    arguments = {
        "sensing_radius": settings.sensing_radius,
        "line_of_sight": settings.line_of_sight,
        "diagonal_cost": movement.diagonal / movement.straight,
        "connectivity": movement.connectivity,
        "changing": settings.changing,
        "slip": settings.slip,
        "max_episode_steps": settings.episode_limit(None) or -1,
    }
    name = f"AgentSearch/{kind.__name__.removesuffix('Env')}-v0"
    return EnvSpec(name, f"{__name__}:{kind.__name__}", disable_env_checker=True, kwargs=arguments | own)


def _packed(problems: Sequence[Problem]) -> str:
    """Return an .npz file in base 64, with a scenario's rows, its maps' names, and the `_LAYERS` of each map."""
    scenario = Scenario.of(problems)
    layers = {}
    for number, grid_map in enumerate(scenario.maps):
        for name in _LAYERS:
            layer = getattr(grid_map, name)
            if layer is not None:
                layers[f"{name}{number}"] = layer
    file = io.BytesIO()
    np.savez_compressed(file, rows=scenario.rows, names=[each.name for each in scenario.maps], **layers)
    return base64.b64encode(file.getvalue()).decode()


def _unpacked(text: str) -> Scenario:
    with np.load(io.BytesIO(base64.b64decode(text))) as stored:
        maps = []
        for number, map_name in enumerate(stored["names"].tolist()):
            layers = {name: stored.get(f"{name}{number}") for name in _LAYERS}
            maps.append(GridMap(name=map_name, **layers))
        return Scenario(maps, stored["rows"], "recorded")


def episodes_of(env: GridEnv, runs: Iterable[Run]) -> Iterator[dict[str, Any]]:
    """Yield the fields of an `EpisodeBuffer` for each trial. Only one trial's observations are held at a time."""
    space = stored_space(env.settings, env.source.shape)
    for problem, run_seed, moves, lengths in runs:
        check_memory(int(lengths.max(initial=0)) * bytes_a_row(env), f"a trial of problem {problem}")
        options = {_OPTION: _packed([env.source.problem(problem)])}
        moves_by_trial = np.split(moves, np.cumsum(lengths))[:-1]  # the last piece is empty
        for trial, part in enumerate(moves_by_trial):
            seed = run_seed if trial == 0 else None
            steps = replay(env, [Run(problem=problem, seed=seed, moves=part, lengths=lengths[trial : trial + 1])])
            numbers = {"problem": np.full(len(part) + 1, problem), "trial": np.full(len(part) + 1, trial)}
            yield {
                "seed": seed,
                "options": options,
                "observations": _in_types_of(space, steps.observations),
                "actions": steps.actions,
                "rewards": steps.rewards,
                "terminations": steps.terminated,
                "truncations": steps.truncated,
                "infos": numbers | {"action_mask": steps.action_masks.astype(np.int8)},
            }
