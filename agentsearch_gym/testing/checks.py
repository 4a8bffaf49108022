"""The checks of `check_agent`. Each plays an agent on one case, and yields what it finds wrong."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from agentsearch_gym.core.agent import Agent, CompiledAgent
from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.envs.base import Observation, SearchEnv
from agentsearch_gym.envs.by_space import env_for
from agentsearch_gym.envs.graph_env import GraphEnv
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.errors import InputError, UnreachableGoalError
from agentsearch_gym.grid.moves import MOVE_NAMES
from agentsearch_gym.problems.problem import Problem
from agentsearch_gym.testing.worlds import check_world, growing_problems, other_graphs, other_grids
from agentsearch_gym.trials import Trials, run_trials
from agentsearch_gym.trials.relay import Relay

_MOVES_COMPARED = 300
_MOVES_WEIGHED = 8000


@dataclass(frozen=True)
class Case:
    """An agent, and one world to check it in."""

    new_agent: Callable[[], Agent]
    recipe: str  # the Python that makes the problem
    problem: BaseProblem
    settings: dict[str, Any]
    max_moves: int

    @property
    def shows_everything(self) -> bool:
        return self.settings.get("sensing_radius", 1) is None

    def env(self, problem: BaseProblem | None = None, **more: object) -> GridEnv | GraphEnv:
        return env_for(problem or self.problem, **self.settings, **more)

    def is_refused(self) -> bool:
        """Tell whether the agent turns this world down before its first move, as one that needs a known graph may."""
        try:
            self.new_agent().begin_trial(self.env().briefing)
        except Exception as error:  # the checks will report any error but an InputError
            return isinstance(error, InputError)
        return False

    def opening(self, agent: Agent | None = None, env: SearchEnv | None = None, **how: Any) -> Trials:
        """Play the first moves, which are what the checks compare."""
        how = {"max_trials": 4, "max_moves": _MOVES_COMPARED, "until_converged": False} | how
        return run_trials(env or self.env(), agent or self.new_agent(), record=True, **how)


def legal_moves(case: Case) -> Iterator[str]:
    yield from _illegal_moves(case.opening(compiled=False))


def determinism(case: Case) -> Iterator[str]:
    difference = _difference(case.opening(), case.opening())
    if difference:
        yield f"two fresh agents differ {difference}; seed any randomness, and share no memory between agents"


def unsensed_cells(case: Case) -> Iterator[str]:
    env = case.env()
    walk = case.opening(env=env, max_trials=1)
    variants = other_grids(env) if isinstance(env, GridEnv) else other_graphs(env)
    for variant in variants:
        try:
            changed = case.env(variant)
        except UnreachableGoalError:  # the change has cut off a goal that the agent had yet to reach
            continue
        difference = _difference(walk, case.opening(env=changed, max_trials=1))
        if difference:
            yield f"changing cells that it never sensed changed its moves {difference}"


def both_loops(case: Case) -> Iterator[str]:
    if isinstance(case.new_agent(), CompiledAgent | Relay):
        compiled, plain = case.opening(), case.opening(compiled=False)
        difference = _difference(compiled, plain)
        if difference:
            yield f"the compiled and the plain loop differ {difference}; keep all state in the memory"
        for counter in ("expansions", "generated", "updates"):
            if not np.array_equal(getattr(compiled, counter), getattr(plain, counter)):
                yield f"the compiled and the plain loop count {counter} differently"


def pickling(case: Case) -> Iterator[str]:
    env = case.env()
    agent = case.new_agent()
    observation, _ = env.reset()
    agent.begin_trial(env.briefing)
    _, observation = _drive(env, agent, observation, steps=7)
    try:
        env_copy, agent_copy = pickle.loads(pickle.dumps((env, agent)))
    except Exception as error:
        yield f"it cannot be pickled in mid-trial ({error})"
        return
    copys_actions, _ = _drive(env_copy, agent_copy, observation, steps=60)
    actions, _ = _drive(env, agent, observation, steps=60)
    if copys_actions != actions:
        yield "a copy pickled in mid-trial goes on with other moves"


def new_problem(case: Case) -> Iterator[str]:
    used = case.new_agent()
    _, other_problem, _ = check_world(case.problem.space, 1000)
    case.opening(used, case.env(other_problem))
    difference = _difference(case.opening(), case.opening(used))
    if difference:
        yield f"after another problem it differs from a fresh agent {difference}; `prepare` must forget everything"


def completeness(case: Case) -> Iterator[str]:
    agent = case.new_agent()
    if agent.converges and not run_trials(case.env(), agent, max_trials=1, max_moves=case.max_moves).reached[0]:
        yield f"it did not reach the goal in {case.max_moves:,} moves"


def cut_off_trials(case: Case) -> Iterator[str]:
    agent = case.new_agent()
    for limit in (1, 5, 12, 3):
        walk = run_trials(case.env(max_episode_steps=limit), agent, max_trials=2, record=True)
        yield from _illegal_moves(walk)
    yield from (f"after trials that were cut off, {fault}" for fault in convergence(case, agent))


def changes(case: Case) -> Iterator[str]:
    """Let it learn an empty map, and then put the walls in. After that, wall the goal in for a while."""
    agent = case.new_agent()
    if not (agent.converges and isinstance(case.problem, Problem)):
        return
    env = case.env(changing=True)
    walls = np.argwhere(case.problem.map.blocked)[:, ::-1].tolist()
    assert isinstance(env, GridEnv)
    env.reset()
    for change in ({"free": walls}, {"blocked": walls}):
        env.change(**change)
        run = run_trials(env, agent, max_moves=case.max_moves, compiled=False)
    if not run.converged or (agent.optimal and not np.isclose(run.final_cost, run.optimal_cost)):
        yield f"after walls were added its run ended as {run}"
    yield from _goal_walled_in(case, env, agent)


def _goal_walled_in(case: Case, env: GridEnv, agent: Agent) -> Iterator[str]:
    observation, info = env.reset()
    agent.begin_trial(env.briefing)
    x, y = env.problem.goal
    height, width = env.briefing.shape
    beside_goal = [(x - 1, y), (x, y - 1), (x, y + 1), (x + 1, y)]
    on_map = [(x, y) for x, y in beside_goal if 0 <= x < width and 0 <= y < height]
    ring = [(x, y) for x, y in on_map if not env.problem.map.blocked[y, x] and (x, y) != env.problem.start]
    env.change(blocked=ring)
    for move in range(case.max_moves):
        action = agent.act(observation)
        mask = info["action_mask"]
        if mask.any() and not mask[action]:
            yield "it stepped into a wall that it could see"
        if move == _MOVES_COMPARED:
            env.change(free=ring)
        observation, _, arrived, _, info = env.step(action)
        if arrived:
            return
    yield f"it did not arrive in {case.max_moves:,} moves, though its goal was walled in for only {_MOVES_COMPARED}"


def bounded_work(case: Case) -> Iterator[str]:
    envs = map(case.env, growing_problems(case.problem.space))
    runs = [case.opening(env=env, max_moves=_MOVES_WEIGHED) for env in envs]
    if any(run.work is None for run in runs):
        yield "it claims to be real-time, but counts no work; count its searches with `count_search`"
    small, middle, large = (int(run.peak_work.max()) for run in runs)
    if large > 2 * middle > 4 * small:
        yield f"it claims to be real-time, but its peak work grew from {small:,} to {middle:,} to {large:,}"


def convergence(case: Case, agent: Agent | None = None) -> Iterator[str]:
    agent = agent or case.new_agent()
    if not agent.converges:
        return
    run = run_trials(case.env(), agent, max_moves=case.max_moves, record=True)
    yield from _illegal_moves(run)
    if run.stop == "stalled":
        yield "it made no claim to converge, though its trials got no further"
    if not run.converged:
        yield f"it did not converge in {case.max_moves:,} moves"
    later = run_trials(case.env(), agent, max_trials=2, max_moves=case.max_moves, until_converged=False)
    if not (later.reached.all() and np.allclose(later.costs, run.final_cost)):
        yield (
            f"it claimed to have converged at a cost of {run.final_cost:.3f}, but its next trials cost "
            f"{later.costs.round(3).tolist()}; set `tally.changed` whenever its memory changes"
        )
    if agent.optimal and not np.isclose(run.final_cost, run.optimal_cost):
        yield f"it claims to be optimal, but converged on a cost of {run.final_cost:.3f}, not {run.optimal_cost:.3f}"


def _illegal_moves(walk: Trials) -> Iterator[str]:
    assert walk.recorded_moves is not None
    for trial, first in enumerate(np.cumsum(walk.moves) - walk.moves):
        places = walk.places(trial)
        has_moved = np.diff(places.reshape(len(places), -1), axis=0).any(axis=1)
        for step in np.flatnonzero(~has_moved):
            move = walk.recorded_moves[first + step]
            place = walk.path(trial)[step]
            tried = f"{MOVE_NAMES[move]} from {tuple(place.tolist())}" if walk.movement else f"{move} from {place!r}"
            yield f"it tried the illegal move {tried}, at move {step + 1} of trial {trial + 1}"


def _difference(one: Trials, other: Trials) -> str | None:
    assert one.recorded_moves is not None
    assert other.recorded_moves is not None
    pairs = zip(one.recorded_moves.tolist(), other.recorded_moves.tolist(), strict=False)
    return next((f"at move {number}" for number, (a, b) in enumerate(pairs, 1) if a != b), None)


def _drive(env: SearchEnv, agent: Agent, observation: Observation, steps: int) -> tuple[list[int], Observation]:
    actions = []
    for _ in range(steps):
        actions.append(int(agent.act(observation)))
        observation, _, terminated, _, _ = env.step(actions[-1])
        if terminated:
            agent.end_trial(reached_goal=True)
            observation, _ = env.reset()
            agent.begin_trial(env.briefing)
    return actions, observation


Check = Callable[[Case], Iterator[str]]

USUAL: tuple[Check, ...] = (
    legal_moves,
    determinism,
    unsensed_cells,
    both_loops,
    pickling,
    new_problem,
    completeness,
    convergence,
    cut_off_trials,
)
"""The checks that every agent gets on every case, with the quick ones first."""
