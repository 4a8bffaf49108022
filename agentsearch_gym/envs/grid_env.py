"""The environments on grids, for one agent at a time."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, TypeGuard

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import sole_use
from agentsearch_gym.core.paths import is_reachable
from agentsearch_gym.core.problem import Luck, Movement
from agentsearch_gym.core.world import leave_footprint
from agentsearch_gym.envs import changes, episodes, observations, problem_sources
from agentsearch_gym.envs.base import NO_MOVE, Observation, Picture, SearchEnv
from agentsearch_gym.envs.settings import Settings, altered
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid import rendering, sensing
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.hazards import Hazards, show_doors
from agentsearch_gym.grid.map import GridMap, Position
from agentsearch_gym.grid.world import GridGround, GridWorld, distance_of, legal_now
from agentsearch_gym.jit import kernel
from agentsearch_gym.problems.costs import CostSource
from agentsearch_gym.problems.maps import DEFAULT_MAP, MapSource, load_playable_map
from agentsearch_gym.problems.problem import Problem
from agentsearch_gym.problems.scenario import Folder, ScenarioSource, load_scenario


class GridEnv(SearchEnv):
    """Reach a goal on a grid of which only the part nearby can be seen. An episode is one trial.

    ## Action space
    `Discrete(8)`: N, NE, E, SE, S, SW, W, NW. With `connectivity=4`, `Discrete(4)`: N, E, S, W.
    A diagonal needs both cells that it passes between to be free.

    ## Observation space
    A `Dict`. `window` has 1 for blocked and is centred on the agent, or is the map itself with
    `sensing_radius=None`. `position` and `goal` are (x, y). With line of sight, `visible` marks what can be
    seen, and the rest of the window is 0. On terrain, `costs` has the cost of each free cell that is seen, and 0
    for the others. It is uint8, or int16 if both its sides are 32 or more.

    ## Rewards
    Minus the move's cost: its length, on terrain times the mean of its two cells' costs. An illegal move stays put
    and costs 1.

    ## Episode end
    Terminated at the goal, and truncated only by a step limit.

    ## Information
    `action_mask`, the `distance` walked so far, `is_success`, and when the episode ends, `optimal_cost`.

    ## Arguments
    - `map`, `start`, `goal`: one problem. Or `scenario`: many to draw from. With neither, a bundled problem.
    - `generator`: in their place, a function from a NumPy `Generator` to a `Problem`, or its `module:function`.
    - `costs`: makes the maps terrain; see `load_map`. With no map or scenario, an array of costs is the map.
    - `map_folder`: where a problem file's maps are, if not in a usual place.
    - `sensing_radius` (5), `line_of_sight` (False), `diagonal_cost` ("sqrt2"), `connectivity` (8).
    - `changing` (False): allow `change`. The briefing then says that the world may change, but not when or where.
    - `slip` (0): the chance that a move is replaced by the next to its left or right, legal or not. The draws follow
      the seed, the problem, the trial and the move.
    - `trials_per_problem`: keep each problem for this many episodes. By default every reset draws. An episode without
      a step never counts. One that a reset breaks off does, since a `TimeLimit` may have ended it. But once an episode
      has run to the environment's own limit, only those that the environment ends count, until the next seed.
    - `trials_per_episode`: make one episode of this many trials. After each but the last the agent is back on the
      start, with 1 in the observation's `new_trial`. As each ends, the information has `trial_cost` and `trial_solved`.
    - `max_episode_steps`: the step limit; -1 for none.
    - `render_mode`: "rgb_array" or "ansi".

    An unknown argument raises an `InputError` that is also a `TypeError`.

    Sight is mutual, and the same under the grid's eight symmetries. Making an environment only proves the goal
    reachable, by a search that heads straight for it; the optimal cost is worked out when it is first needed.

    ## Doors
    A map may have doors; see `GridMap`. A shut door is a wall in the window, and pushing against it is a wait that
    costs 1. Each door's time is cut into spells of 32 moves, and it is shut in one of four, as drawn from its own
    seed and the trial. A door's cell stays open while the agent stands on it, and for good if it is the goal. The
    optimal cost is that with every door open. For doors and slips, trials are counted from when the problem was drawn
    or seeded, and those without a move are left out.

    ## Exact costs
    Costs are whole units, so no comparison needs a tolerance. A diagonal of 1.5 is 3 units to a straight move's 2. For
    √2 the units are 768398401 and 543339720, which order sums as √2 does on any map that fits in memory. Totals would
    outgrow 64 bits in those units, so a trial counts its straight and its diagonal moves.

    ## Options of `reset`
    - `problem`: the key of a problem, such as its index in the scenario. It stays until the next seed, or until
      another is chosen; None goes back to drawing.
    - `same_problem`: if true, play the current problem again, unless `problem` names one. Beside a seed, the problem
      begins afresh, and the seed decides its slips and the later draws.

    ## Version history
    - v0: the first.
    """

    settings: Settings
    source: problem_sources.ProblemSource
    problem: Problem
    present_problem: Problem
    world: GridWorld
    movement: Movement

    def __init__(
        self,
        map: MapSource | None = None,
        start: Position | None = None,
        goal: Position | None = None,
        scenario: ScenarioSource | None = None,
        map_folder: Folder | None = None,
        costs: CostSource = None,
        generator: problem_sources.ProblemGenerator | str | None = None,
        **settings: Any,
    ) -> None:
        checked = Settings.checked(**settings)
        if generator is not None:
            if any(given is not None for given in (map, start, goal, scenario, map_folder, costs)):
                raise InputError("a generator makes whole problems, so it goes with no map, ends, scenario or costs")
            self._set_up(problem_sources.OwnProblems(generator, checked.movement), checked)
            return
        problems: Sequence[Problem]
        if scenario is None:
            if map_folder is not None:
                raise InputError("map_folder goes with a scenario")
            if map is None and costs is None:
                map = DEFAULT_MAP
            grid_map = load_playable_map(map, costs, [checked.movement])
            problems = [Problem(grid_map, start, goal)]
        elif any(given is not None for given in (map, start, goal)):
            raise InputError("give either a scenario, or a map with a start and a goal, not both")
        elif costs is None and _is_one_problem(scenario):
            problems = [scenario[0]]  # a study makes an environment for each problem, and a `Scenario` is slow to make
        else:
            problems = load_scenario(scenario, map_folder=map_folder, costs=costs, movements=[checked.movement])
        self._set_up(problem_sources.ListedProblems(problems, checked.movement), checked)

    def _set_up(self, source: problem_sources.ProblemSource, settings: Settings) -> None:
        settings = altered(settings, terrain=source.terrain, doors=source.doors)
        self.movement = settings.movement
        self.can_converge = settings.can_converge
        moves = [self.movement.move_of(action) for action in range(self.movement.connectivity)]
        self._set_up_episodes(source, settings, moves)
        self._masks = _action_masks(*moves)
        self._window = settings.window_shape(source.shape)
        self._has_optional_parts = settings.has_optional_parts

    @cached_property
    def observation_space(self) -> gym.spaces.Dict:  # type: ignore[override]
        """The space is made when it is first asked for, since a Box holds four arrays as large as the window."""
        return observations.observation_space(self.settings, self.source.shape)

    @property
    def briefing(self) -> Briefing:
        """What an agent may know before its first move."""
        return self.settings.briefing_on(self.problem)

    @property
    def luck(self) -> Luck:
        walker = self.world.walker
        return Luck(self.settings.slip, int(walker["luck"]), int(walker["played"]))

    def change(self, blocked: changes.Cells = (), free: changes.Cells = (), costs: changes.CellCosts = None) -> None:
        """Alter cells, between trials or in one, in time that grows with the map. The next observation shows it.

        The problem and the briefing stay the same, so agents and aids keep their memory. The change lasts until
        another problem is drawn, or `reset` is given a seed. It may leave the goal out of reach.

        Args:
            blocked: The cells that become walls, each as (x, y).
            free: The cells that become free. On terrain, a wall that goes costs what it did at first, or else 1.
            costs: On terrain, the new costs of free cells, as in `{(3, 4): 9}`.

        Raises:
            InputError: Without `changing=True`, or for a cell off the map, a door, or a wall on the agent, the start
                or the goal. Nothing is then changed.
        """
        with sole_use(self):
            present = self.present_problem.map
            problem = changes.changed(self.settings, self.problem, present, self.world.walker, blocked, free, costs)
            self._changed_problem = problem
            self._write_into_world(problem.map)

    def _write_into_world(self, grid_map: GridMap) -> None:
        """Write over the world's arrays. They cannot be replaced, since a trial loop that is under way holds them."""
        senses = self.world.senses
        ground = self.world.ground
        senses.walls[:] = grid_map.walled(senses.radius)
        ground.legal_moves[:] = grid_map.legal_moves
        for layer in senses.costs, ground.costs:  # one is a view of the other, until the environment is copied
            if layer is not None:
                layer[:] = grid_map.costs_within(senses.radius).reshape(layer.shape)
        self._walls = senses.walls.ravel()

    def is_shut_out(self) -> bool:
        if self._changed_problem is None:
            return False
        grid, known, _, goal, _ = self._changed_problem.search_task(self.movement)
        return not is_reachable(grid, known, int(self.world.walker["cell"]), goal)

    def action_masks(self) -> episodes.Flags:
        """Mark the legal actions. MaskablePPO looks for a method of this name."""
        legal = legal_now(self.world.ground, self.world.walker)
        return np.array(self._masks[legal], bool)

    def render(self) -> Picture | None:
        if self.render_mode is None:
            return None
        scene = rendering.Scene(self.present_problem, self.world)
        return scene.text() if self.render_mode == "ansi" else scene.frame(self.source.shape)

    def _new_world(self) -> GridWorld:
        settings = self.settings
        world = self.problem.new_world(
            self.movement, settings.sensing_radius, settings.line_of_sight, settings.changing, settings.slip
        )
        world.walkers["luck"] = self.episodes.records["luck"]
        self._goal = np.array(self.problem.goal, np.int64)
        self._walls = world.senses.walls.ravel()
        return world

    def _move(self, move: int) -> tuple[Observation, NDArray[np.int8], float, float, int, bool, bool]:
        world = self.world
        legal_moves, costs, radius, hazards = world.ground
        window = np.empty(self._window, np.int8)
        shown_costs = None if costs is None else np.empty(window.size, np.uint8)
        x, y, legal, reward, distance, steps, terminated, truncated = _step.entry(
            world.walkers,
            legal_moves,
            world.last_trial,
            self._walls,
            costs,
            radius,
            hazards,
            window,
            shown_costs,
            move,
            self._steps_allowed,
        )
        observation = {"goal": self._goal.copy(), "position": np.array((x, y)), "window": window}
        if self._has_optional_parts:
            if shown_costs is not None:
                observation["costs"] = shown_costs.reshape(self._window)
            observations.add_optional_parts(observation, self.settings, steps)
        return observation, self._masks[legal].copy(), reward, distance, steps, terminated, truncated


class GeneratedEnv(GridEnv):
    """A `GridEnv` that draws a fresh, solvable map for each episode.

    ## Arguments
    - `size` (32): cells a side. The step limit is 8 × size, or size² in a maze.
    - `split`: "train", "validation" or "test". No map is in two.
    - The settings of `GridEnv`, from `sensing_radius` on.
    """

    def __init__(self, family: str, size: int = 32, split: str = "train", **settings: Any) -> None:
        checked = Settings.checked(**settings)
        self._set_up(problem_sources.GeneratedProblems(family, size, split, checked.movement), checked)


def _is_one_problem(scenario: object) -> TypeGuard[list[Problem]]:
    return isinstance(scenario, list) and len(scenario) == 1 and isinstance(scenario[0], Problem)


@cache
def _action_masks(*moves: int) -> list[NDArray[np.int8]]:
    """Return the action mask for each set of legal moves. Shared: do not write to them."""
    legal_sets = np.arange(256)[:, None]  # each has one bit for each move
    masks = (legal_sets >> moves) & 1
    return list(masks.astype(np.int8))


@kernel
def _step(
    walkers: episodes.Records,
    legal_moves: NDArray[np.uint8],
    last_trial: NDArray[np.uint32],
    walls: NDArray[np.int8],
    costs: NDArray[np.uint8] | None,
    radius: int,
    hazards: Hazards | None,
    window: NDArray[np.int8],
    shown_costs: NDArray[np.uint8] | None,  # flat
    move: int,
    step_limit: int,
) -> tuple[int, int, int, float, float, int, bool, bool]:
    """Move, fill the window, and return all else that `step` needs.

    It takes and returns plain arrays and numbers, because named tuples and records are slow to pass to and from Python.
    """
    walker = walkers[0]
    ground = GridGround(legal_moves=legal_moves, costs=costs, border=radius, hazards=hazards)
    reward = 0.0
    terminated = truncated = False
    if move != NO_MOVE:
        reward, terminated, truncated = episodes.answer_step(ground, walker, move, step_limit)
        leave_footprint(walker, last_trial)
    observations.cut_window(walker, walls, radius, window.shape, window.reshape(window.size), 0, sensing.BLOCKED)
    observations.cut_window(walker, costs, radius, window.shape, shown_costs, 0, 0)
    show_doors(hazards, walker, radius, window)
    legal = legal_now(ground, walker)
    distance = distance_of(walker)
    return walker.x, walker.y, legal, reward, distance, walker.steps, terminated, truncated
