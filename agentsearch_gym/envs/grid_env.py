"""The single environments."""

import operator
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from agentsearch_gym.envs.problem_sources import GeneratedProblems, ListedProblems, ProblemSource, draw_key
from agentsearch_gym.envs.settings import RENDER_MODES, Settings
from agentsearch_gym.envs.world import (
    World,
    at_goal,
    distance_walked,
    leave_footprint,
    legal_here,
    restart,
    take_move,
)
from agentsearch_gym.errors import InputError, unknown_name
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.loading import MapSource, ScenarioSource
from agentsearch_gym.grid.map import Position
from agentsearch_gym.grid.problem import Problem
from agentsearch_gym.grid.rng import Stream, new_stream
from agentsearch_gym.grid.sensing import hide_unseen
from agentsearch_gym.jit import kernel

Observation: TypeAlias = dict[str, NDArray[Any]]
Info: TypeAlias = dict[str, Any]

_NO_MOVE = -1
_MOVE_BITS = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.int8)
ACTION_MASKS = {8: _MOVE_BITS, 4: _MOVE_BITS[:, ::2].copy()}
"""By connectivity and set of legal moves: a 1 for each legal action."""


class GridEnv(gym.Env[Observation, Any]):
    """Reach a goal on a grid of which only the part nearby can be seen. An episode is one trial.

    ## Action space
    `Discrete(8)`: N, NE, E, SE, S, SW, W, NW. With `connectivity=4`, `Discrete(4)`: N, E, S, W.
    A diagonal needs both cells that it passes between to be free.

    ## Observation space
    A `Dict`. `window` has 1 for blocked and is centred on the agent, or is the map itself with
    `sensing_radius=None`. `position` and `goal` are (x, y). With line of sight, `visible` marks what can be
    seen, and the rest of the window is 0.

    ## Rewards
    Minus the move's cost. An illegal move stays put and costs 1.

    ## Episode end
    Terminated at the goal, and truncated only by a step limit.

    ## Information
    `action_mask`, the `distance` walked so far, and when the episode ends, `optimal_cost`.

    ## Arguments
    - `map`, `start`, `goal`: one problem. Or `scenario`: many to draw from. With neither, a bundled problem.
    - `sensing_radius` (5), `line_of_sight` (False), `diagonal_cost` ("sqrt2"), `connectivity` (8).
    - `trials_per_problem`: keep each problem for this many finished episodes. By default every reset draws.
    - `trials_per_episode`: make one episode of this many trials. After each but the last the agent is back on the
      start, with 1 in the observation's `new_trial`. As each ends, the information has `trial_cost` and `trial_solved`.
    - `max_episode_steps`: the step limit; -1 for none.

    ## Options of `reset`
    - `problem`: the key of a problem, such as its index in the scenario. It stays until the next seed, or until
      another is chosen; None goes back to drawing.
    - `same_problem`: if true, play the current problem again.

    ## Version history
    - v0: the first.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 20}  # noqa: RUF012

    def __init__(
        self,
        map: MapSource | None = None,
        start: Position | None = None,
        goal: Position | None = None,
        scenario: ScenarioSource | None = None,
        **settings: Any,
    ) -> None:
        checked = Settings.checked(**settings)
        self._set_up(ListedProblems(map, start, goal, scenario, checked.movement), checked)

    def _set_up(self, source: ProblemSource, settings: Settings) -> None:
        self.source, self.settings = source, settings
        self.step_limit = settings.step_limit(source.step_limit)
        self.render_mode = settings.render_mode
        self.action_space = gym.spaces.Discrete(settings.movement.connectivity)
        self.observation_space = settings.observation_space(source.shape)
        self._moves = {action: settings.movement.move_of(action) for action in range(self.action_space.n)}
        self._masks = list(ACTION_MASKS[settings.movement.connectivity])
        self._diagonal_cost = settings.movement.diagonal_cost
        self.move_log: list[int] | None = None  # set a list, and `step` adds each move that reaches it
        self._stream: Stream | None = None
        self._world: World | None = None
        self._chosen: int | None = None
        self._key = self._finished_trials = self._trials_left = 0
        self._repeats = settings.trials_per_episode > 1
        self._ended = False

    @property
    def spec(self) -> EnvSpec | None:
        return vars(self).get("_spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """`gym.make` leaves `max_episode_steps=-1` out of the spec, so a copy made from it would get the limit back."""
        if spec is not None and self.settings.max_episode_steps == -1:
            spec.kwargs["max_episode_steps"] = -1
        self._spec = spec

    @property
    def world(self) -> World:
        """The state of play. It holds the map, so it is not for agents."""
        if self._world is None:
            raise gym.error.ResetNeeded("call reset() first")
        return self._world

    @property
    def problem(self) -> Problem:
        """The problem being played. It holds the map, so it is not for agents."""
        if self._world is None and self.source.count == 1:
            return self.source.problem(0)
        self.world  # noqa: B018 (raises before the first reset)
        return self._problem

    @property
    def optimal_cost(self) -> float:
        return self.problem.optimal_cost_under(self.settings.movement)

    @property
    def briefing(self) -> Briefing:
        """What an agent may know before its first move."""
        settings = self.settings
        return Briefing.of(self.problem, settings.movement, settings.sensing_radius, settings.line_of_sight)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        self._choose_problem(seed, options or {})
        return self._begin_trial()

    def rewind(self) -> bool:
        """Reset on the same problem without an observation, which can be a copy of the whole map.

        Return False, and do nothing, if there has been no `reset` yet.
        """
        if self._world is None:
            return False
        self._choose_problem(None, {"same_problem": True})
        self._go_to_start()
        return True

    def _choose_problem(self, seed: int | None, options: Info) -> None:
        for name in options.keys() - {"problem", "same_problem"}:
            raise unknown_name("option", name, ["problem", "same_problem"])
        chosen = options.get("problem", self._chosen if seed is None else None)
        is_new = seed is not None or self._world is None
        if chosen is not None and (is_new or chosen != self._key):
            self._load(chosen)
        super().reset(seed=seed)
        if seed is not None or self._stream is None:
            self._stream = new_stream(int(self.np_random.integers(2**63)))
        if chosen is None and (is_new or (self._is_due_to_draw() and not options.get("same_problem"))):
            self._load(draw_key(self._stream, self.source.count))
        self._chosen, self._ended = chosen, False
        self._trials_left = self.settings.trials_per_episode - 1

    def _go_to_start(self) -> tuple[int, int, int]:
        walkers, legal_moves, last_trial, _ = self.world
        restart(walkers[0])
        x, y, legal, *_ = _step(walkers, legal_moves, last_trial, _NO_MOVE, self._diagonal_cost)
        return x, y, legal

    def _begin_trial(self) -> tuple[Observation, Info]:
        x, y, legal = self._go_to_start()
        return self._observe(x, y), {"action_mask": self._masks[legal].copy(), "distance": 0.0}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        try:
            move = self._moves[operator.index(action)]
        except (KeyError, TypeError):
            highest = len(self._moves) - 1
            raise InputError(f"an action must be a whole number from 0 to {highest}, not {action!r}") from None
        if self.move_log is not None:
            self.move_log.append(move)
        walkers, legal_moves, last_trial, _ = self._world or self.world
        x, y, legal, reward, distance, steps, terminated = _step.entry(
            walkers, legal_moves, last_trial, move, self._diagonal_cost
        )
        truncated = self.step_limit is not None and steps >= self.step_limit
        info: Info = {"action_mask": self._masks[legal].copy(), "distance": distance}
        if terminated or truncated:
            if self._repeats:
                info |= {"trial_cost": distance, "trial_solved": terminated}
            if self._trials_left:
                self._trials_left -= 1
                observation, at_start = self._begin_trial()
                return observation, reward, False, False, info | at_start
            info["optimal_cost"] = self.optimal_cost
            self.count_finished_trials(0 if self._ended else 1)
        return self._observe(x, y), reward, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Mark the legal actions. MaskablePPO looks for a method of this name."""
        return np.array(self._masks[legal_here(self.world.walker, self.world.legal_moves)], bool)

    def count_finished_trials(self, count: int) -> None:
        """Count episodes towards `trials_per_problem`. The compiled trial loop plays them without `step`."""
        self._finished_trials += count
        self._ended = True

    def render(self) -> Any:
        from agentsearch_gym.envs import rendering

        if self.render_mode is None:
            return None
        scene = rendering.Scene.of(self.problem, self.world)
        return scene.text() if self.render_mode == "ansi" else scene.frame(self.source.shape)

    def _is_due_to_draw(self) -> bool:
        return self.source.count > 1 and self._finished_trials >= (self.settings.trials_per_problem or 0)

    def _load(self, key: int) -> None:
        settings = self.settings
        self._problem = problem = self.source.problem(key)
        self._world = World.of(problem, settings.movement, settings.sensing_radius, settings.line_of_sight)
        self._key, self._finished_trials, self._goal = key, 0, np.array(problem.goal, np.int64)

    def _observe(self, x: int, y: int) -> Observation:
        assert self._world is not None
        walls, radius, line_of_sight, _ = self._world.senses
        if radius:
            window = walls[y : y + 2 * radius + 1, x : x + 2 * radius + 1].copy()
        else:
            window = np.ones(self.source.shape, np.int8)
            window[: walls.shape[0], : walls.shape[1]] = walls
        observation = {"goal": self._goal.copy(), "position": np.array((x, y)), "window": window}
        if line_of_sight:
            observation["visible"] = np.empty_like(window)
            hide_unseen(window[None], observation["position"][None], radius, observation["visible"][None])
        if self._repeats:
            observation["new_trial"] = np.array([self._world.walker.steps == 0], np.int8)
        return observation


class GeneratedEnv(GridEnv):
    """A `GridEnv` that draws a fresh, solvable map for each episode.

    ## Arguments
    - `size` (32): cells a side. The step limit is 8 × size, or size² in a maze.
    - `split`: "train" or "test". No map is in both.
    - The settings of `GridEnv`, from `sensing_radius` on.
    """

    def __init__(self, family: str, size: int = 32, split: str = "train", **settings: Any) -> None:
        checked = Settings.checked(**settings)
        self._set_up(GeneratedProblems(family, size, split, checked.movement), checked)


@kernel
def _step(
    walkers: NDArray[np.void],
    legal_moves: NDArray[np.uint8],
    last_trial: NDArray[np.uint32],
    move: int,
    diagonal_cost: float,
) -> tuple[int, int, int, float, float, int, bool]:
    """Move, and return all that `step` needs, since one call is cheaper than reading the record in Python."""
    walker = walkers[0]
    steps, diagonals = walker.steps, walker.diagonals
    if move != _NO_MOVE and not at_goal(walker):
        take_move(walker, legal_moves, move)
    leave_footprint(walker, last_trial)
    reward = distance_walked(steps - walker.steps, diagonals - walker.diagonals, diagonal_cost)
    distance = distance_walked(walker.steps, walker.diagonals, diagonal_cost)
    return (
        walker.x,
        walker.y,
        legal_here(walker, legal_moves),
        reward,
        distance,
        walker.steps,
        at_goal(walker),
    )
