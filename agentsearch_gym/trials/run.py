"""`run_trials`: choosing a loop and its limits, driving it, and gathering the result."""

import math
from collections.abc import Callable
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent, CompiledAgent, sole_use
from agentsearch_gym.core.problem import BaseProblem, Movement
from agentsearch_gym.core.tally import new_tally
from agentsearch_gym.envs import by_space, step_limits
from agentsearch_gym.envs.base import SearchEnv
from agentsearch_gym.envs.episodes import UNLIMITED
from agentsearch_gym.errors import InputError, true_or_false, whole_number
from agentsearch_gym.jit import running_cpu_seconds, running_seconds
from agentsearch_gym.trials import compiled_loop, plain_loop
from agentsearch_gym.trials.footprints import Footprints
from agentsearch_gym.trials.log import STOPS, TRIAL, TrialLog
from agentsearch_gym.trials.result import Trials

AnyEnv = gym.Env[Any, Any]
Progress = Callable[[int, int], object] | None

USUAL_TRIALS = 10
"""The trials of an agent that makes no claim to converge, and that might therefore walk for ever, and of any agent
under doors or slips."""

MOVES_SHUT_OUT = 100_000
"""A run that no limit would end has stalled once a change to the map has kept it from the goal for this many moves."""

SLIPS_A_TRIAL = 1000
"""An agent that must begin anew at each slip may never arrive, so it gets the steps in which this many are expected."""

AUTO = "auto"
"""The word that asks for `usual_step_limit`, in place of a number of steps."""

LONGEST_TRIAL = 1_000_000
"""The steps that such an agent gets when the limit is lifted, since it may be walking in a circle."""


def run_trials(
    env: AnyEnv,
    agent: Agent,
    *,
    max_trials: int | None = None,
    max_moves: int | None = None,
    until_converged: bool = True,
    work_per_move: int | None = None,
    keep: bool = False,
    compiled: bool | None = None,
    seed: int | None = None,
    record: bool = False,
    progress: Progress = None,
) -> Trials:
    """Play the environment's current problem again and again, until the agent converges.

    Called again with the same agent and problem, it carries on from what the agent has learned.

    An agent that makes no claim to converge, such as a policy, plays `max_trials` trials, or 10. If the environment
    has no step limit, each of them is cut off at `usual_step_limit`. Under doors or slips nothing converges, so every
    agent plays that many trials. If a change has put the goal out of reach and no limit ends the run, it stops as
    "stalled" after about 100,000 moves. RIBS begins anew at each slip and may never arrive, so if the environment has
    no step limit, its trials are cut off after 1,000 / `slip` moves.

    Args:
        env: One of this package's environments, under any wrappers.
        agent: The agent, such as one from `make_agent`.
        max_trials: Stop after this many trials.
        max_moves: Stop after this many moves in all, even in mid-trial.
        until_converged: If false, play all of `max_trials` whatever the agent claims.
        work_per_move: Measure game time: a move that takes more work than this is waited for.
        keep: If the agent last played another problem on this map, let it keep what still holds.
        compiled: By default the compiled loop runs if the agent has one and no wrapper could change the
            outcome. False forces the plain loop, and True is an error where the compiled one cannot run.
        seed: For the first `reset`, which then draws a problem afresh.
        record: Keep every move, at a byte each, for `Trials.path`.
        progress: Called now and then with the trials finished and the moves taken so far.

    Returns:
        The record of the trials that this call played.

    Raises:
        InputError: If an argument is wrong, or the agent does not serve the environment's space.
    """
    base = env.unwrapped
    if not isinstance(base, SearchEnv):
        raise InputError(f"run_trials needs one AgentSearch environment from gym.make, not {env}")
    if not isinstance(agent, Agent):
        raise InputError(f"run_trials needs an agent, such as make_agent('flrta') or make_agent(policy), not {agent!r}")
    max_trials = None if max_trials is None else whole_number("max_trials", max_trials)
    max_moves = None if max_moves is None else whole_number("max_moves", max_moves)
    work_per_move = None if work_per_move is None else whole_number("work_per_move", work_per_move)
    if base.settings.trials_per_episode > 1:
        raise InputError("run_trials repeats the trials itself, so leave trials_per_episode out of the environment")
    if not (agent.converges and base.can_converge):
        max_trials, until_converged = max_trials or USUAL_TRIALS, False
    if not until_converged and max_trials is None:
        raise InputError("until_converged=False needs max_trials")
    obstacle = _obstacle_to_compiling(env, agent)
    if compiled and obstacle:
        raise InputError(f"the compiled loop cannot run: {obstacle}")
    compiled = compiled is not False and not obstacle
    if agent.counters:
        new_tally(agent.counters)  # only to check their names
    log = TrialLog.open(max_trials, max_moves, until_converged, work_per_move, *agent.counters)
    with sole_use(agent), sole_use(base):
        agent.pace(work_per_move)
        return _play(env, agent, log, true_or_false("keep", keep), compiled, seed, record, progress)


def _play(
    env: AnyEnv, agent: Agent, log: TrialLog, keep: bool, compiled: bool, seed: int | None, record: bool, tell: Progress
) -> Trials:
    base = cast(SearchEnv, env.unwrapped)
    rewound = compiled and seed is None and base.rewind()
    options = dict(plain_loop.NEXT_TRIAL) if seed is None else None
    observation = None if rewound else env.reset(seed=seed, options=options)[0]
    briefing = base.briefing if compiled else base.briefing.as_observed(observation)
    agent.check_space(briefing.kind)
    step_limit, own_limit = step_limit_of(env, base), None
    if step_limit is None:
        step_limit = own_limit = _limit_needed_by(agent, base)
    # Without any limit, nothing else would stop an agent that walks in circles.
    log.state.stops_circles |= step_limit is None and log.state.moves_left == UNLIMITED
    began, cpu_began, agent.setup_seconds = running_seconds(), running_cpu_seconds(), 0.0
    agent.begin_trial(briefing, **{"keep": True} if keep else {})  # a user's override may have no `keep`
    preparing = max(0.0, running_seconds() - began - agent.setup_seconds)
    cpu_preparing = running_cpu_seconds() - cpu_began
    if agent.setup_seconds:  # This leaves them out here too. Otherwise it would only lose the ticks of a coarse clock.
        cpu_preparing = min(cpu_preparing, preparing)
    if compiled:
        assert isinstance(agent, CompiledAgent)
        play = compiled_loop.play_compiled(agent, base.world, log, step_limit, record)
    else:
        play = plain_loop.play_plain(agent, env, base, observation, log, own_limit)

    first_problem, luck, last_look, last_in_reach = base.present_problem, base.luck, 0, 0
    first_trial = int(base.world.walkers["trial"][0])
    is_endless = log.state.moves_left == UNLIMITED and (step_limit is None or log.state.trials_left == UNLIMITED)
    pages, moves = list[NDArray[np.void]](), [next(play)]
    trials, finished_moves, first_seconds, first_cpu_seconds = 0, 0, 0.0, 0.0
    began, cpu_began = running_seconds() - preparing, running_cpu_seconds() - cpu_preparing
    for latest in play:
        if record:
            moves.append(latest)
        if has_rows := log.state.rows:
            if not pages:
                first_seconds, first_cpu_seconds = running_seconds() - began, running_cpu_seconds() - cpu_began
            pages.append(log.collect())
            trials, finished_moves = trials + len(pages[-1]), finished_moves + int(pages[-1]["moves"].sum())
        taken = finished_moves + (0 if has_rows else int(base.world.walker.steps))
        if tell:
            tell(trials, taken)
        if is_endless and taken >= last_look + MOVES_SHUT_OUT // 10:  # a look can search the whole map
            last_look, last_in_reach = taken, last_in_reach if base.is_shut_out() else taken
            log.state.circling |= taken - last_in_reach >= MOVES_SHUT_OUT
    seconds, cpu_seconds = running_seconds() - began, running_cpu_seconds() - cpu_began

    rows = np.frombuffer(b"".join(map(np.ndarray.tobytes, pages)), log.page.dtype)  # quicker than `concatenate`
    work_per_move = int(log.state.work_per_move)
    if compiled:
        base.episodes.count_played(0, rows["moves"], rows["reached"])
    if not base.can_converge:
        agent.record_verdict(False)
    result = Trials(
        problem=base.present_problem,
        movement=base.movement,
        converged=agent.converged,
        stop=STOPS[log.state.stop],
        total_cells=1 + int(log.state.new_cells),
        first_seconds=first_seconds,
        seconds=seconds,
        setup_seconds=agent.setup_seconds,
        settled_cost=agent.settled_cost() if agent.converged else None,
        compiled=compiled,
        recorded_moves=np.concatenate(moves) if record else None,
        work_per_move=None if work_per_move == UNLIMITED else work_per_move,
        costs=rows["cost"].copy(),
        counters={name: rows[name].copy() for name in agent.counters},
        first_cpu_seconds=first_cpu_seconds,
        cpu_seconds=cpu_seconds,
        counted_before=agent._has_counted,
        keeps_count_of=agent.keeps_count_of,
        memory_bytes=None,
        luck=luck if base.present_problem is first_problem else None,
        footprints=Footprints.left_in(base, first_trial, 1 + int(log.state.new_cells)),
        **{name: rows[name].copy() for name in TRIAL.names or ()},
    )
    agent._has_counted |= bool(result.generated.any())
    agent.keeps_count_of = result.keeps_count_of
    return result


def _limit_needed_by(agent: Agent, base: SearchEnv) -> int | None:
    """Return a step limit for an agent that might walk for ever in this environment, and None for any other."""
    if not agent.converges:
        return usual_step_limit(base.problem, base.movement)
    if isinstance(agent, CompiledAgent) and agent.retraces_its_moves and base.luck.slip:
        return math.ceil(min(SLIPS_A_TRIAL / base.luck.slip, UNLIMITED))
    return None


def wrappers_of(env: AnyEnv) -> list[AnyEnv]:
    return [env, *wrappers_of(env.env)] if isinstance(env, gym.Wrapper) else []


def _obstacle_to_compiling(env: AnyEnv, agent: Agent) -> str | None:
    """Name any of the user's code that the compiled loop would skip."""
    if not isinstance(agent, CompiledAgent):
        return f"{type(agent).__name__} is written in plain Python"
    for wrapper in wrappers_of(env):
        if type(wrapper) not in (OrderEnforcing, PassiveEnvChecker, TimeLimit):
            return f"it would skip the wrapper {type(wrapper).__name__}"
    for owner, usual, methods in (
        (env.unwrapped, by_space.own_class_of(env.unwrapped), ("reset", "step", "_move")),
        (agent, CompiledAgent, ("act", "review", "begin_trial", "end_trial")),
    ):
        for method in methods:
            if getattr(getattr(owner, method), "__func__", None) is not getattr(usual, method):
                return f"it would skip {type(owner).__name__}.{method}"
    return None


def usual_step_limit(problem: BaseProblem, movement: Movement | None) -> int:
    """Allow a trial a quarter as many steps as the map has cells, kept within 4 to 20 times the optimal cost.

    It is never under 256, which is what it comes to on 32×32 maps other than mazes. On a graph, the optimal cost is
    counted in edges of the median cost.
    """
    optimum, cells = problem.optimal_steps(movement), problem.map.size
    return max(256, math.ceil(min(max(cells / 4, 4 * optimum), 20 * optimum)))


def step_limit_of(env: AnyEnv, base: SearchEnv) -> int | None:
    """Return the tightest of the limits of the environment and its TimeLimit wrappers."""
    limits = [step_limits.limit_of(wrapper) for wrapper in wrappers_of(env) if isinstance(wrapper, TimeLimit)]
    return min(filter(None, [base.step_limit, *limits]), default=None)
