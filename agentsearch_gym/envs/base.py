"""Gymnasium's interface to the rules in `episodes.py`, for any kind of world."""

import operator
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol, SupportsIndex, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.pickling import OneVersionOnly
from agentsearch_gym.core.problem import BaseProblem, Luck, Movement
from agentsearch_gym.core.world import World, put_on_start
from agentsearch_gym.envs.episodes import ONE_ROW, UNLIMITED, Episodes, end_trial
from agentsearch_gym.envs.settings import RENDER_MODES, EpisodeSettings, altered
from agentsearch_gym.errors import InputError

Observation: TypeAlias = dict[str, NDArray[Any]]
Info: TypeAlias = dict[str, Any]
Step: TypeAlias = tuple[Observation, float, bool, bool, Info]
Picture: TypeAlias = str | NDArray[np.uint8]

NO_MOVE = -1

ILLEGAL_ACTION = 127
"""An action that is illegal everywhere, even in an open cell. It is for an agent whose reply named no move."""


class Problems(Protocol):
    """The problems that an environment draws from."""

    count: int  # their keys run from 0 to count − 1
    step_limit: int | None  # the limit on each trial, unless the user sets another

    def problem(self, key: int) -> BaseProblem: ...


class SearchEnv(OneVersionOnly, gym.Env[Observation, SupportsIndex]):
    """One environment whose episodes are trials of search problems. `GridEnv` and `GraphEnv` supply the world.

    Attributes:
        moves: The move that each action stands for.
        step_limit: The step limit on each trial, or None.
        max_episode_steps: The step limit on each episode, or None. Change it with `limit_steps`.
        movement: The rules of movement on a grid, and None on a graph.
        can_converge: Whether an agent can settle on one path here. Under doors or slips it cannot.
        move_log: If this is set to a list, `step` appends each move that it is asked to make.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 20}  # noqa: RUF012
    movement: Movement | None = None
    can_converge = True
    move_log: list[int] | None = None
    _spec: EnvSpec | None = None
    _changed_problem: BaseProblem | None = None
    _episode_seed: int | None = None  # what the latest reset was given
    _registered_limit: int | None = None  # the step at which a TimeLimit is likely to end the episode
    _has_begun = False

    def _set_up_episodes(self, problems: Problems, settings: EpisodeSettings, moves: Sequence[int]) -> None:
        """Finish a subclass's constructor. `moves` has the move that each action stands for."""
        self.source = problems
        self.settings = settings
        self.render_mode = settings.render_mode
        self.moves = dict(enumerate(moves))
        if problems.count == 1:
            self.problem = problems.problem(0)
        self.episodes = Episodes(1, problems.count, settings)
        self._knows_limit = settings.max_episode_steps is not None
        self._apply_limit(settings)

    @property
    @abstractmethod
    def briefing(self) -> BaseBriefing:
        """What an agent may know before its first move."""

    @abstractmethod
    def _new_world(self) -> World:
        """Make the world of `self.problem`."""

    @abstractmethod
    def _move(self, move: int) -> tuple[Observation, NDArray[np.int8], float, float, int, bool, bool]:
        """Make a move with `answer_step`, unless it is NO_MOVE, and observe.

        Returns:
            The observation, the action mask, the reward, the trial's cost and steps, `terminated` and `truncated`.
        """

    @cached_property
    def action_space(self) -> "gym.spaces.Discrete[np.int64]":  # type: ignore[override]
        """The space is made when it is first asked for, since a study makes many environments and never asks."""
        return gym.spaces.Discrete(len(self.moves))

    @cached_property
    def world(self) -> World:
        """The state of play. It holds the map, so it is not for agents."""
        raise gym.error.ResetNeeded("call reset() first")

    @cached_property
    def problem(self) -> BaseProblem:
        """The problem being played. It holds the map, so it is not for agents."""
        raise gym.error.ResetNeeded("call reset() first")

    @property
    def present_problem(self) -> BaseProblem:
        """The problem on its map as it now is. This is `problem` itself, unless the map has been changed."""
        return self._changed_problem or self.problem

    @property
    def luck(self) -> Luck:
        """What decides this trial's doors and slips."""
        return Luck()

    @property
    def optimal_cost(self) -> float:
        """The cost of a cheapest path on the map as it now is, with every door open, or infinity if there is none.

        It is worked out when it is first asked for, or when `step` ends an episode.
        """
        return self.present_problem.least_cost_under(self.movement)

    def is_shut_out(self) -> bool:
        """Tell whether changes to the map have left no way from the agent to the goal."""
        return False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        self._begin_episode(seed, options or {})
        return self._begin_trial()

    def step(self, action: SupportsIndex) -> Step:
        move = self._move_of(action)
        if self.move_log is not None:
            self.move_log.append(move)
        observation, mask, reward, distance, steps, terminated, truncated = self._move(move)
        info = {"action_mask": mask, "distance": distance, "is_success": terminated}
        if terminated or truncated or steps == self._registered_limit:
            return self._answer_end(observation, reward, terminated, truncated, info)
        return observation, reward, False, False, info

    @property
    def has_begun(self) -> bool:
        """Whether it has ever been reset."""
        return self._has_begun

    def rewind(self) -> None:
        """Reset on the same problem without making an observation, which can be a copy of the whole map."""
        self._begin_episode(None, {"same_problem": True})
        put_on_start(self.world)

    def observe(self) -> Observation:
        """Return what the agent senses where it stands."""
        return self._move(NO_MOVE)[0]

    def walk(self, action: int) -> int:
        """Take an action without counting episodes, as the compiled trial loop does, and return its move."""
        move = self._move_of(action)
        self._move(move)
        return move

    def _move_of(self, action: SupportsIndex) -> int:
        try:
            index = operator.index(action)
            # No grid has a move 8, and a node's edges are numbered below its graph's count of actions.
            return max(8, len(self.moves)) if index == ILLEGAL_ACTION else self.moves[index]
        except (KeyError, TypeError):
            highest = len(self.moves) - 1
            raise InputError(f"an action must be a whole number from 0 to {highest}, not {action!r}") from None

    def _begin_trial(self) -> tuple[Observation, Info]:
        put_on_start(self.world)
        observation, mask, *_ = self._move(NO_MOVE)
        return observation, {"action_mask": mask, "distance": 0.0, "is_success": False}

    def _steps_taken(self) -> int:
        """Count the steps of the latest trial, or return 0 before the first."""
        return int(self.world.walkers["steps"][0]) if self._has_begun else 0

    def __repr__(self) -> str:
        name = type(self).__name__
        if "problem" not in vars(self):
            return f"{name}(no problem until reset)"
        return f"{name}({self.problem.map.name!r}, from {self.problem.start!r} to {self.problem.goal!r})"

    def limit_steps(self, max_episode_steps: int | None) -> None:
        """Set the limit on each episode: -1 for none, or None for the usual one."""
        self.settings = altered(self.settings, max_episode_steps=max_episode_steps)
        self._knows_limit = True
        self._registered_limit = None
        self._apply_limit(self.settings)

    def _apply_limit(self, settings: EpisodeSettings) -> None:
        self.max_episode_steps = settings.episode_limit(self.source.step_limit)
        self.step_limit = settings.step_limit(self.source.step_limit)
        self._steps_allowed = self.step_limit or UNLIMITED
        self.episodes.limit_trials(self._steps_allowed)

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """Drop the usual step limit, since `gym.make` is about to decide it: it sets the spec, then adds any TimeLimit.

        Under a built-in id, `apply_step_limit` then passes that limit on to `limit_steps`. Under a user's own id
        nothing does, so the environment can only assume the limit that is registered for the id.
        """
        self._spec = spec
        if spec is None or self._knows_limit:
            return
        registered = getattr(gym.registry.get(spec.id), "max_episode_steps", None)
        if self.settings.trials_per_episode == 1:
            self._registered_limit = registered  # a TimeLimit will end the episode, so the environment need not
            own_limit = -1
        else:
            own_limit = registered or -1  # the trials must share it, which a TimeLimit cannot arrange
        self._apply_limit(altered(self.settings, max_episode_steps=own_limit))

    def _begin_episode(self, seed: int | None, options: Info) -> None:
        episodes = self.episodes
        keys = episodes.keys_in(options)
        same_problem = bool(options.get("same_problem"))
        draws_a_problem = keys is None and not same_problem
        if seed is not None and draws_a_problem and self._is_reseeded_by_a_collector(seed):
            raise InputError(
                "every reset is given a random seed, which draws a new problem, so trials_per_problem would play first "
                "trials alone. Under Minari's DataCollector, call reset(options={'minari_autoseed': False})"
            )
        super().reset(seed=seed)
        self._episode_seed = seed
        if seed is not None:
            episodes.seed(0, self.np_random, same_problem)
            episodes.generator = self.np_random
        if self.source.count > 1 or not self.can_converge:  # otherwise nothing is drawn, so no generator is made
            episodes.follow(self.np_random)
        episodes.begin(ONE_ROW, np.array([self._steps_taken()]), keys, same_problem)
        episode = episodes.records[0]
        if episode["is_new"]:
            self.problem = self.source.problem(int(episode["key"]))
            self.world = self._new_world()
            self._changed_problem = None
            self._has_begun = True
            episode["is_new"] = False

    def _is_reseeded_by_a_collector(self, seed: int) -> bool:
        """Tell whether a new seed of over 32 bits, as Minari draws for each reset, ends a problem after one episode."""
        has_trials_left = (self.settings.trials_per_problem or 1) > 1 and self.source.count > 1
        is_new_seed = self._episode_seed not in (None, seed)
        return has_trials_left and is_new_seed and seed >= 2**32 and self._steps_taken() > 0

    def _answer_end(self, last: Observation, reward: float, terminated: bool, truncated: bool, info: Info) -> Step:
        """Answer the last step of a trial. If the episode has trials left, begin the next one and do not end it."""
        trials = self.settings.trials_per_episode
        if trials > 1:
            info |= {"trial_cost": info["distance"], "trial_solved": terminated}
        if terminated or truncated:
            ends_episode = end_trial(self.episodes.records[0], self._steps_taken(), trials)
            if not ends_episode:
                first, at_start = self._begin_trial()
                return first, reward, False, False, info | at_start
        return last, reward, terminated, truncated, info | {"optimal_cost": self.optimal_cost}
