"""`check_agent`: the contract that every agent should keep, as Gymnasium's `check_env` is for environments."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from agentsearch_gym.core.agent import Agent, CompiledAgent
from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.core.registry import make_agent
from agentsearch_gym.core.space import ALL_SPACES, GRID
from agentsearch_gym.envs.base import Observation, SearchEnv
from agentsearch_gym.envs.by_space import env_for
from agentsearch_gym.envs.graph_env import GraphEnv
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.envs.settings import Settings
from agentsearch_gym.errors import InputError, UnreachableGoalError, unknown_name, whole_number
from agentsearch_gym.grid.moves import MOVE_NAMES
from agentsearch_gym.problems.problem import Problem
from agentsearch_gym.testing.worlds import check_world, growing_problems, other_graphs, other_grids
from agentsearch_gym.trials import Trials, run_trials

_MOVES_COMPARED = 300
_MOVES_WEIGHED = 8000


class AgentCheckError(AssertionError):
    """An agent broke the contract. The message says how, and on which problem."""


@dataclass(frozen=True)
class _Case:
    new_agent: Callable[[], Agent]
    recipe: str  # the Python that makes the problem
    problem: BaseProblem
    settings: dict[str, Any]
    max_moves: int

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


def check_agent(
    factory: Callable[[], Agent] | str,
    *,
    problems: int = 12,
    max_moves: int = 200_000,
    settings: dict[str, Any] | None = None,
    spaces: Sequence[str] | None = None,
    changes: bool | None = None,
) -> None:
    """Play an agent on small generated problems, and raise `AgentCheckError` at the first thing that it does wrong.

    It is held to reaching the goal and converging unless its `converges` is false, and to an optimal path if its
    `optimal` is true. If its `real_time` is true, its work for one move must be counted, and may no more than double
    on a map with sixteen times the cells. A lookahead over about 30,000 fails that, since the maps do not use it up.

    Args:
        factory: Makes a fresh agent: a class, a function, or text such as "flrta:lookahead=3".
        problems: How many to try in each space. They go through several radii, costs and kinds of sensing in turn.
        max_moves: The budget within which it must converge on each.
        settings: The one set of environment settings to use, for an agent that supports no others. On a graph,
            it decides only whether the graph is known.
        spaces: Which to check it in. By default all that its `spaces` declares. Worlds on terrain or graphs that the
            agent refuses with an `InputError` before its first move are skipped.
        changes: Whether to check it on grids whose walls come and go. By default a `CompiledAgent` is, since the
            toolkit lets it cope with that, except where it would be given the whole map of a fixed world.

    Raises:
        AgentCheckError: With what is wrong, and the problem that shows it.
    """
    if isinstance(factory, Agent):
        raise InputError("check_agent needs fresh agents: give it the class, or a function that makes one")
    new_agent = partial(make_agent, factory)
    agent = new_agent()  # made outside the checks, so that a wrong call is not reported as the agent's fault
    if Settings.checked(**settings or {}).max_episode_steps is not None:
        raise InputError("check_agent sets the step limits itself, so leave max_episode_steps out of the settings")
    chosen = agent.spaces if spaces is None else spaces
    for space in [chosen] if isinstance(chosen, str) else chosen:
        if space not in ALL_SPACES:
            raise unknown_name("space", space, ALL_SPACES)
        agent.check_space(space)
        worlds = (check_world(space, number, settings) for number in range(whole_number("problems", problems)))
        cases = [_Case(new_agent, *world, max_moves) for world in worlds]
        accepted = [case for case in cases if space == GRID or not case.is_refused()]
        for case in accepted or cases:
            usually = isinstance(agent, CompiledAgent) and case.env().briefing.known_map is None
            _check(case, [*_CHECKS, _changes] if (usually if changes is None else changes) else _CHECKS)
        if agent.real_time:  # once with the world known and once without, if it was played both ways
            for case in {case.settings.get("sensing_radius", 1) is None: case for case in accepted[::-1]}.values():
                _check(replace(case, recipe=f"ever larger {space} worlds"), [_bounded_work])


def _check(case: _Case, checks: Sequence[Callable[[_Case], Iterator[str]]]) -> None:
    for check in checks:
        try:
            fault, cause = next(check(case), None), None
        except Exception as error:
            fault, cause = f"it raised {type(error).__name__}: {error}", error
        if fault:
            name = check.__name__.strip("_").replace("_", " ")
            raise AgentCheckError(f"{name}: {fault}. On {case.recipe} with {case.settings}.") from cause


def _legal_moves(case: _Case) -> Iterator[str]:
    yield from _illegal_moves(case.opening(compiled=False))


def _determinism(case: _Case) -> Iterator[str]:
    if difference := _difference(case.opening(), case.opening()):
        yield f"two fresh agents differ {difference}; seed any randomness, and share no memory between agents"


def _unsensed_cells(case: _Case) -> Iterator[str]:
    env = case.env()
    walk = case.opening(env=env, max_trials=1)
    for variant in other_grids(env) if isinstance(env, GridEnv) else other_graphs(env):
        try:
            changed = case.env(variant)
        except UnreachableGoalError:  # the change has cut off a goal that the agent had yet to reach
            continue
        if difference := _difference(walk, case.opening(env=changed, max_trials=1)):
            yield f"changing cells that it never sensed changed its moves {difference}"


def _both_loops(case: _Case) -> Iterator[str]:
    if isinstance(case.new_agent(), CompiledAgent):
        compiled, plain = case.opening(), case.opening(compiled=False)
        if difference := _difference(compiled, plain):
            yield f"the compiled and the plain loop differ {difference}; keep all state in the memory"
        for counter in ("expansions", "generated", "updates"):
            if not np.array_equal(getattr(compiled, counter), getattr(plain, counter)):
                yield f"the compiled and the plain loop count {counter} differently"


def _pickling(case: _Case) -> Iterator[str]:
    env, agent = case.env(), case.new_agent()
    observation, _ = env.reset()
    agent.begin_trial(env.briefing)
    _, observation = _drive(env, agent, observation, steps=7)
    try:
        env_copy, agent_copy = pickle.loads(pickle.dumps((env, agent)))
    except Exception as error:
        yield f"it cannot be pickled in mid-trial ({error})"
        return
    if _drive(env_copy, agent_copy, observation, steps=60)[0] != _drive(env, agent, observation, steps=60)[0]:
        yield "a copy pickled in mid-trial goes on with other moves"


def _new_problem(case: _Case) -> Iterator[str]:
    used = case.new_agent()
    case.opening(used, case.env(check_world(case.problem.space, 1000)[1]))
    if difference := _difference(case.opening(), case.opening(used)):
        yield f"after another problem it differs from a fresh agent {difference}; `prepare` must forget everything"


def _completeness(case: _Case) -> Iterator[str]:
    agent = case.new_agent()
    if agent.converges and not run_trials(case.env(), agent, max_trials=1, max_moves=case.max_moves).reached[0]:
        yield f"it did not reach the goal in {case.max_moves:,} moves"


def _cut_off_trials(case: _Case) -> Iterator[str]:
    agent = case.new_agent()
    for limit in (1, 5, 12, 3):
        walk = run_trials(case.env(max_episode_steps=limit), agent, max_trials=2, record=True)
        yield from _illegal_moves(walk)
    yield from (f"after trials that were cut off, {fault}" for fault in _convergence(case, agent))


def _changes(case: _Case) -> Iterator[str]:
    """Let it learn an empty map, and then put the walls in. After that, wall the goal in for a while."""
    agent = case.new_agent()
    if not (agent.converges and isinstance(case.problem, Problem)):
        return
    env, walls = case.env(changing=True), np.argwhere(case.problem.map.blocked)[:, ::-1].tolist()
    assert isinstance(env, GridEnv)
    env.reset()
    for change in ({"free": walls}, {"blocked": walls}):
        env.change(**change)
        run = run_trials(env, agent, max_moves=case.max_moves, compiled=False)
    if not run.converged or (agent.optimal and not np.isclose(run.final_cost, run.optimal_cost)):
        yield f"after walls were added its run ended as {run}"
    observation, info = env.reset()
    agent.begin_trial(env.briefing)
    beside_goal = np.argwhere(abs(np.indices(env.briefing.shape).T - env.problem.goal[::-1]).sum(axis=2) == 1).tolist()
    ring = [(x, y) for x, y in beside_goal if [x, y] not in walls and (x, y) != env.problem.start]
    env.change(blocked=ring)
    for move in range(case.max_moves):
        action, mask = agent.act(observation), info["action_mask"]
        if mask.any() and not mask[action]:
            yield "it stepped into a wall that it could see"
        if move == _MOVES_COMPARED:
            env.change(free=ring)
        observation, _, arrived, _, info = env.step(action)
        if arrived:
            return
    yield f"it did not arrive in {case.max_moves:,} moves, though its goal was walled in for only {_MOVES_COMPARED}"


def _bounded_work(case: _Case) -> Iterator[str]:
    envs = map(case.env, growing_problems(case.problem.space))
    runs = [case.opening(env=env, max_moves=_MOVES_WEIGHED) for env in envs]
    if any(run.work is None for run in runs):
        yield "it claims to be real-time, but counts no work; count its searches with `count_search`"
    small, middle, large = (int(run.peak_work.max()) for run in runs)
    if large > 2 * middle > 4 * small:
        yield f"it claims to be real-time, but its peak work grew from {small:,} to {middle:,} to {large:,}"


def _convergence(case: _Case, agent: Agent | None = None) -> Iterator[str]:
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
        for step in np.flatnonzero(~np.diff(places.reshape(len(places), -1), axis=0).any(axis=1)):
            move, place = walk.recorded_moves[first + step], walk.path(trial)[step]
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


_OF_OPENINGS = (_legal_moves, _determinism, _unsensed_cells, _both_loops, _pickling, _new_problem)
_CHECKS = (*_OF_OPENINGS, _completeness, _convergence, _cut_off_trials)
