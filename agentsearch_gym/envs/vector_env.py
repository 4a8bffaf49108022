"""The compiled vector environments, which `gym.make_vec` makes by default."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.core.pickling import OneVersionOnly
from agentsearch_gym.envs import map_stores, step_limits
from agentsearch_gym.envs.base import Info, Observation, Picture
from agentsearch_gym.envs.batch import Batch, Outcome, advance, end_trials, observe, room_to_observe
from agentsearch_gym.envs.changes import CellCosts, Cells, changed
from agentsearch_gym.envs.episodes import Episodes, Flags, Ints, Reals, Rows
from agentsearch_gym.envs.grid_env import GeneratedEnv, GridEnv
from agentsearch_gym.envs.observations import add_optional_parts
from agentsearch_gym.errors import InputError, unknown_name, whole_number
from agentsearch_gym.grid.hazards import Hazards
from agentsearch_gym.grid.lattice import Lattice
from agentsearch_gym.grid.rendering import Scene
from agentsearch_gym.grid.world import new_walker
from agentsearch_gym.jit.threads import check_threads, count_parts, share_out
from agentsearch_gym.problems.problem import Problem

MOST_ENVIRONMENTS = 2**20
MOST_BYTES = 8 * 2**30

_COPIES_OF_A_WINDOW = 6  # the batched space keeps four arrays of its size, and two observations are alive in a step
_FOOTPRINT_BYTES = 4
_NO_ROWS = np.zeros(0, np.intp)


class GridVectorEnv(OneVersionOnly, VectorEnv[Observation, ArrayLike, Any]):
    """`num_envs` copies of `GridEnv`, which take the same steps as they would in a `SyncVectorEnv`.

    ## Arguments
    Those of `GridEnv`, and `autoreset_mode`: an `AutoresetMode`, or "NextStep" (the default), "SameStep" or "Disabled".
    A listed map is held once for the whole batch, unless it is `changing`. More than 1,048,576 environments, or an
    estimated 8 GiB, is refused before anything is allocated for them.

    ## Threads
    `threads` is the most threads that share a step, and results are the same for any number. By default it is the
    number of cores that the process may use, or 1 in a study's task. Work that is too brief to gain stays on the
    caller's thread, as does a `generator` written in Python. `with_aids` and `Expert` follow the batch's number unless
    they are given their own. Each thread that draws or searches maps needs memory for a search, so on maps of over
    1024×1024 cells the default for that work is 1.

    A batch can be copied, pickled, or used on both sides of a `fork`. Ctrl-C waits for the threads; reset the batch
    with a seed before stepping it again. Give `threads=1` if you run a process for each core yourself.

    ## Options of `reset`
    Those of `GridEnv`, and `reset_mask`. `problem` may also be a sequence, with a key for each environment.
    """

    _single_env: Callable[..., GridEnv] = GridEnv
    _spec: EnvSpec | None = None

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        **arguments: object,
    ) -> None:
        self.threads = check_threads(threads)
        single = self._single_env(**arguments)  # it checks the arguments and loads the problems, and is never played
        self.num_envs = whole_number("num_envs", num_envs, highest=MOST_ENVIRONMENTS)
        self.autoreset_mode = _checked_mode(autoreset_mode)
        self.metadata = GridEnv.metadata | {"autoreset_mode": self.autoreset_mode}
        self.source = single.source
        self.settings = single.settings
        self.render_mode = single.render_mode
        self.step_limit = single.step_limit
        self.can_converge = single.can_converge
        self._window = self.settings.window_shape(self.source.shape)
        check_memory(self._bytes_needed(), f"{self.num_envs:,} environments with these maps and this sensing radius")

        self.single_action_space = single.action_space
        self.single_observation_space = single.observation_space
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._set_up_play()

    def _bytes_needed(self) -> int:
        """Estimate the memory that the windows, the maps and the footprints will take."""
        settings = self.settings
        layers = 1
        if settings.line_of_sight:
            layers += 1
        if settings.terrain:
            layers += 1
        windows = self.num_envs * layers * self._window[0] * self._window[1]
        maps = map_stores.store_bytes(self.source, self.num_envs, settings.sensing_radius or 0, settings.changing)
        needed = _COPIES_OF_A_WINDOW * windows + maps
        if self.render_mode:
            needed += _FOOTPRINT_BYTES * self.num_envs * Lattice.of(self.source.shape, settings.movement).size
        return needed

    def _set_up_play(self) -> None:
        """Allocate the state of play: the episodes, the maps and the walkers."""
        count = self.num_envs
        settings = self.settings
        radius = settings.sensing_radius or 0
        grid = Lattice.of(self.source.shape, settings.movement)
        self.episodes = Episodes(count, self.source.count, settings)
        self.episodes.limit_trials(self.step_limit)
        self._maps = map_stores.make_store(self.source, count, radius, settings.movement, settings.changing)
        self._changed_problems: dict[int, Problem] = {}  # by row
        walker = new_walker(grid, (0, 0), (0, 0))
        # These two, which `Batch` describes, give the maps away and so are not for agents.
        self.walkers = np.full(count, walker, walker.dtype)
        self.legal_moves = self._maps.legal_moves
        self._batch = Batch(
            walkers=self.walkers,
            episodes=self.episodes.records,
            walls=self._maps.walls,
            legal_moves=self.legal_moves,
            footprints=np.zeros((count if self.render_mode else 0, grid.size), np.uint32),
            costs=self._maps.costs,
            hazards=None if settings.can_converge else Hazards(self._maps.doors, settings.slip),
            radius=radius,
            connectivity=settings.movement.connectivity,
        )
        self._everyone = np.arange(count)
        self._all_true = np.ones(count, bool)
        self._waiting: Rows = _NO_ROWS  # the environments whose episodes have ended and that have yet to be reset
        self._has_begun = False

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """Put the limit in force into the spec, since `gym.make_vec` copies the one registered for the default size."""
        self._spec = spec
        if spec is not None:
            usual = self.source.step_limit
            step_limits.show_limit(spec, self.settings.episode_limit(usual), usual)
            spec.additional_wrappers = ()

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        options = options or {}
        keys = self.episodes.keys_in(options, "reset_mask")
        mask = np.array(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise InputError(f"reset_mask must be {self.num_envs} booleans, of which at least one is true")
        if not mask.all():
            self.require_reset()
        rows = np.flatnonzero(mask)
        same_problem = bool(options.get("same_problem"))
        self._seed(rows, seed, same_problem)
        self._begin_episodes(rows, keys, same_problem)
        self._waiting = np.flatnonzero(self._batch.episodes["ended"])
        self._has_begun = True
        observations, info = self._observe(self._everyone)
        return observations, _only_for(mask, info)

    def step(self, actions: ArrayLike) -> tuple[Observation, Reals, Flags, Flags, Info]:
        self.require_reset()
        count = self.num_envs
        waiting = self._waiting
        if len(waiting) and self.autoreset_mode is AutoresetMode.DISABLED:
            raise gym.error.ResetNeeded(f"environment {waiting[0]} has ended: reset it with options['reset_mask']")
        rewards = np.empty(count)
        terminated = np.empty(count, bool)
        truncated = np.empty(count, bool)
        outcome = Outcome(rewards, terminated, truncated)
        batch = self._batch
        moves = self._checked(actions)
        parts = count_parts(count, 20, self.threads)
        endings = sum(share_out(lambda part: advance.entry(part.start, part.stop, batch, moves, outcome), count, parts))
        if endings < 0:
            raise InputError(f"actions must be from 0 to {self._batch.connectivity - 1}")
        if len(waiting):
            self._begin_episodes(waiting)
        self._waiting = _NO_ROWS
        about_endings = self._end_trials(outcome) if endings else {}
        observations, info = self._observe(self._everyone)
        for key in "_action_mask", "_distance", "_is_success":
            info[key] = self._all_true.copy()
        return observations, rewards, terminated, truncated, info | about_endings

    def action_masks(self) -> Flags:
        """Mark the legal actions, indexed [environment, action]."""
        self.require_reset()
        _, info = self._observe(self._everyone)
        return np.asarray(info["action_mask"]).view(bool)

    def problem(self, index: int) -> Problem:
        """Return the problem that one environment is playing. It holds the map, so it is not for agents."""
        self.require_reset()
        return self.source.problem(int(self._batch.episodes["key"][index]))

    def change(self, index: int, blocked: Cells = (), free: Cells = (), costs: CellCosts = None) -> None:
        """Alter the map of one environment, as `GridEnv.change` does."""
        row = whole_number("index", index, 0, self.num_envs - 1)
        first = self.problem(row)
        present = self._changed_problems.get(row, first).map
        problem = changed(self.settings, first, present, self.walkers[row], blocked, free, costs)
        cast(map_stores.DrawnMaps, self._maps).lay(self._batch, row, problem)
        self._changed_problems[row] = problem

    def call(self, name: str) -> tuple[Any, ...]:
        """Return for each environment what the `GridEnv` attribute or method of this name would, as Gymnasium's do."""
        if name in ("settings", "source", "step_limit", "render_mode", "can_converge"):
            return (getattr(self, name),) * self.num_envs
        if name in ("action_masks", "render"):
            return tuple(getattr(self, name)())
        if name == "problem":
            return tuple(map(self.problem, range(self.num_envs)))
        if name == "briefing":
            return tuple(map(self.settings.briefing_on, self.call("problem")))
        if name == "optimal_cost":
            self.require_reset()
            return tuple(self._maps.optimal_costs(self._batch, self._everyone).tolist())
        raise AttributeError(f"the environments of a compiled batch have no attribute {name!r}")

    get_attr = call

    def render(self) -> tuple[Picture | None, ...]:  # type: ignore[override]
        if self.render_mode is None:
            return (None,) * self.num_envs
        return tuple(self._render(index) for index in range(self.num_envs))

    def _render(self, index: int) -> Picture:
        settings = self.settings
        problem = self._changed_problems.get(index) or self.problem(index)
        world = problem.new_world(settings.movement, settings.sensing_radius, settings.line_of_sight)
        world.walkers[0] = self.walkers[index]
        world.walkers["walls_at"] = 0  # this world holds no other map
        world = world._replace(last_trial=self._batch.footprints[index, : len(world.last_trial)])
        scene = Scene(problem, world)
        return scene.text() if self.render_mode == "ansi" else scene.frame(self.source.shape)

    def require_reset(self) -> None:
        """Raise unless the batch has been reset."""
        if not self._has_begun:
            raise gym.error.ResetNeeded("call reset() first, for all the environments")

    def _checked(self, actions: ArrayLike) -> Ints:
        given = np.asarray(actions)
        count = self.num_envs
        if given.shape != (count,) or given.dtype.kind not in "iu":
            raise InputError(f"actions must be {count} whole numbers, not {given.dtype} values of shape {given.shape}")
        return np.ascontiguousarray(given, np.int64)

    def _seed(self, rows: Rows, seed: Any, same_problem: bool) -> None:
        """Start each row that has a seed afresh, as `GridEnv.reset` would."""
        seeds: Sequence[int | None]
        if seed is None:
            seeds = [None] * self.num_envs
        elif np.ndim(seed) == 0:
            first = whole_number("seed", seed, 0, 2**128)
            seeds = range(first, first + self.num_envs)
        else:
            seeds = seed
        if len(seeds) != self.num_envs:
            raise InputError(f"give one seed, or one for each of {self.num_envs} environments, not {len(seeds)}")
        given = {row: whole_number("seed", seeds[row], 0, 2**129) for row in rows.tolist() if seeds[row] is not None}
        self.episodes.follow(self.np_random)
        if isinstance(seeds, range):
            super().reset(seed=seeds[0])  # for wrappers that draw from `np_random`
            self.episodes.generator = self.np_random
        for row, number in given.items():
            generator, _ = seeding.np_random(number)
            self.episodes.seed(row, generator, same_problem)

    def _begin_episodes(self, rows: Rows, keys: Ints | None = None, same_problem: bool = False) -> None:
        self.episodes.follow(self.np_random)
        self.episodes.begin(rows, self.walkers["steps"], keys, same_problem)
        if self._changed_problems:
            on_new_problems = rows[self._batch.episodes["is_new"][rows]]
            for row in on_new_problems.tolist():
                self._changed_problems.pop(row, None)
        self._maps.begin_episodes(self._batch, rows, self.threads)

    def _end_trials(self, outcome: Outcome) -> Info:
        """Close the trials that a step has ended, reset under "SameStep", and return their entries for the info."""
        finished = outcome.terminated | outcome.truncated  # the trials that have ended; `ended` is about episodes
        solved = outcome.terminated.copy()
        costs = np.zeros(self.num_envs)
        optima = np.zeros(self.num_envs)
        end_trials(self._batch, np.flatnonzero(finished), self.settings.trials_per_episode, outcome, costs)
        ended = outcome.terminated | outcome.truncated
        rows = np.flatnonzero(ended)
        optima[rows] = self._maps.optimal_costs(self._batch, rows)
        trials = {}
        if self.settings.trials_per_episode > 1:
            trials = {"trial_cost": costs, "trial_solved": solved}
        if self.autoreset_mode is not AutoresetMode.SAME_STEP or not len(rows):
            self._waiting = rows
            successes = {"is_success": outcome.terminated.copy()}
            return successes | _only_for(finished, trials) | _only_for(ended, {"optimal_cost": optima})

        final_obs, masks = self._last_sights(rows)
        endings = {"action_mask": masks, "distance": costs, "is_success": solved, "optimal_cost": optima}
        final_info = _only_for(ended, endings | trials)
        self._begin_episodes(rows)
        finals = {"final_obs": final_obs, "_final_obs": ended, "final_info": final_info, "_final_info": ended.copy()}
        return _only_for(finished & ~ended, trials) | finals

    def _last_sights(self, rows: Rows) -> tuple[NDArray[np.object_], NDArray[np.int8]]:
        """Return an observation and an action mask for each environment. They are blank except in these rows."""
        last, info = self._observe(rows)
        observations = np.full(self.num_envs, None, object)
        observations[rows] = [dict(zip(last, parts, strict=True)) for parts in zip(*last.values(), strict=True)]
        masks = np.zeros((self.num_envs, self._batch.connectivity), np.int8)
        masks[rows] = info["action_mask"]
        return observations, masks

    def _observe(self, rows: Rows) -> tuple[Observation, Info]:
        count = len(rows)
        batch = self._batch
        observations, observed = room_to_observe(self.settings, count, self._window)
        parts = count_parts(count, self._window[0] * self._window[1] / 4, self.threads)
        share_out(lambda part: observe.entry(part.start, part.stop, batch, rows, observed), count, parts)
        if self.settings.has_optional_parts:
            add_optional_parts(observations, self.settings, batch.walkers["steps"][rows], self.threads)
        info = {"action_mask": observed.masks, "distance": observed.distances, "is_success": np.zeros(count, bool)}
        return observations, info


class GeneratedVectorEnv(GridVectorEnv):
    """`num_envs` copies of `GeneratedEnv`."""

    _single_env = GeneratedEnv


def check_memory(needed: int, what: str) -> None:
    """Refuse something that would take more than `MOST_BYTES`."""
    if needed > MOST_BYTES:
        raise InputError(f"{what} would take {needed / 2**30:,.0f} GiB, and the limit is {MOST_BYTES >> 30} GiB")


def _checked_mode(mode: AutoresetMode | str) -> AutoresetMode:
    names = [each.value for each in AutoresetMode]
    if not isinstance(mode, AutoresetMode) and mode not in names:
        raise unknown_name("autoreset_mode", mode, names)
    return AutoresetMode(mode)


def _only_for(mask: Flags, values: Info) -> Info:
    """Make info for the masked environments only. As in Gymnasium, the others get zeros and `_key` is the mask."""
    if not mask.any():
        return {}
    info = {}
    for key, array in values.items():
        info[key] = (array.T * mask).T  # the environments lie along the first axis, and broadcasting uses the last
        info[f"_{key}"] = mask.copy()
    return info
