"""`run_trials`: choosing a loop and its limits, driving it, and gathering the result."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from agentsearch_gym.core.agent import Agent, CompiledAgent, sole_use
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.problem import BaseProblem, Luck, Movement
from agentsearch_gym.core.tally import new_tally
from agentsearch_gym.envs import by_space, step_limits
from agentsearch_gym.envs.base import SearchEnv
from agentsearch_gym.envs.episodes import UNLIMITED
from agentsearch_gym.errors import InputError, true_or_false, whole_number
from agentsearch_gym.trials import compiled_loop, plain_loop
from agentsearch_gym.trials.following import Loop, Played, Progress, ShutOutGuard, Time, follow
from agentsearch_gym.trials.footprints import Footprints
from agentsearch_gym.trials.log import STOPS, TRIAL, Limit, TrialLog
from agentsearch_gym.trials.relay import Relay, play_relay
from agentsearch_gym.trials.result import Trials

AnyEnv = gym.Env[Any, Any]

USUAL_TRIALS = 10
"""The trials of an agent that makes no claim to converge, and that might therefore walk for ever, and of any agent
under doors or slips."""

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
    "stalled" after about 100,000 moves.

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
    log = _open_log(base, agent, max_trials, max_moves, until_converged, work_per_move)
    obstacle = _obstacle_to_compiling(env, agent)
    if compiled and obstacle:
        raise InputError(f"the compiled loop cannot run: {obstacle}")
    run = _Run(
        env=env,
        base=base,
        agent=agent,
        log=log,
        compiled=compiled is not False and not obstacle,
        record=record,
    )
    with sole_use(agent), sole_use(base):
        agent.pace(_work_per_move(log))
        return _play(run, true_or_false("keep", keep), seed, progress)


class _Run(NamedTuple):
    """One call of `run_trials`, with its arguments checked."""

    env: AnyEnv
    base: SearchEnv  # the environment without its wrappers
    agent: Agent
    log: TrialLog
    compiled: bool
    record: bool


def _open_log(
    base: SearchEnv, agent: Agent, max_trials: Limit, max_moves: Limit, until_converged: bool, work_per_move: Limit
) -> TrialLog:
    """Check a run's limits, and open the log that enforces them."""
    max_trials = _checked_limit("max_trials", max_trials)
    max_moves = _checked_limit("max_moves", max_moves)
    work_per_move = _checked_limit("work_per_move", work_per_move)
    if base.settings.trials_per_episode > 1:
        raise InputError("run_trials repeats the trials itself, so leave trials_per_episode out of the environment")
    if not (agent.converges and base.can_converge):
        max_trials = max_trials or USUAL_TRIALS
        until_converged = False
    if not until_converged and max_trials is None:
        raise InputError("until_converged=False needs max_trials")
    if agent.counters:
        new_tally(agent.counters)  # This refuses names that the log could not hold.
    return TrialLog.open(max_trials, max_moves, until_converged, work_per_move, *agent.counters)


def _checked_limit(name: str, limit: Limit) -> Limit:
    return None if limit is None else whole_number(name, limit)


def _work_per_move(log: TrialLog) -> Limit:
    work = int(log.state["work_per_move"])
    return None if work == UNLIMITED else work


def _play(run: _Run, keep: bool, seed: int | None, progress: Progress) -> Trials:
    """Begin the first trial, play to the end of the run, and gather the result."""
    base, agent, log = run.base, run.agent, run.log
    observation = _reset(run, seed)
    briefing = base.briefing if run.compiled else base.briefing.as_observed(observation)
    agent.check_space(briefing.kind)
    step_limit = step_limit_of(run.env, base)
    own_limit = None
    if step_limit is None:
        step_limit = own_limit = _limit_needed_by(agent, base)
    guard = _guard_against_endless_runs(run, step_limit)
    preparation = _begin_first_trial(agent, briefing, keep)

    loop: Loop
    if run.compiled and isinstance(agent, Relay):
        loop = play_relay(agent, base, log, step_limit, run.record)
    elif run.compiled:
        assert isinstance(agent, CompiledAgent)
        loop = compiled_loop.play_compiled(agent, base.world, log, step_limit, run.record)
    else:
        loop = plain_loop.play_plain(agent, run.env, base, observation, log, own_limit)
    first_problem = base.present_problem
    first_trial = int(base.world.walkers["trial"][0])
    luck = base.luck
    played = follow(loop, base, log, preparation=preparation, record=run.record, progress=progress, guard=guard)

    if run.compiled:
        base.episodes.count_played(0, played.rows["moves"], played.rows["reached"])
    if not base.can_converge:
        agent.record_verdict(False)
    map_was_changed = base.present_problem is not first_problem
    result = _result_of(run, played, first_trial, None if map_was_changed else luck)
    agent._has_counted |= bool(result.generated.any())
    agent.keeps_count_of = result.keeps_count_of
    return result


def _reset(run: _Run, seed: int | None) -> object:
    """Put the walker on the start, and return the first observation. The compiled loop needs none, and may get None."""
    if seed is not None:
        return run.env.reset(seed=seed, options=None)[0]
    wrappers_await_a_reset = run.env is not run.base and not run.base.has_begun
    if run.compiled and not wrappers_await_a_reset:
        run.base.rewind()
        return None
    return run.env.reset(seed=None, options=dict(plain_loop.NEXT_TRIAL))[0]


def _guard_against_endless_runs(run: _Run, step_limit: Limit) -> ShutOutGuard | None:
    """Where the limits might never end a run, have the log look out for circles, and return a guard for the rest."""
    state = run.log.state
    if state["moves_left"] != UNLIMITED:
        return None
    if step_limit is None:
        state["stops_circles"] = True
    elif state["trials_left"] != UNLIMITED:
        return None
    return ShutOutGuard(run.base, run.log)


def _begin_first_trial(agent: Agent, briefing: BaseBriefing, keep: bool) -> Time:
    """Have the agent prepare, and return the time that this took, without its `setup_seconds`."""
    agent.setup_seconds = 0.0
    began = Time.now()
    if keep:
        agent.begin_trial(briefing, keep=True)
    else:
        agent.begin_trial(briefing)  # A user's override may have no parameter `keep`.
    taken = Time.now().minus(began)
    if not agent.setup_seconds:
        return taken
    # Setup is timed only by the clock. What is left of that time is the most that the processor can have spent.
    seconds = max(0.0, taken.seconds - agent.setup_seconds)
    return Time(seconds, min(taken.cpu_seconds, seconds))


def _result_of(run: _Run, played: Played, first_trial: int, luck: Luck | None) -> Trials:
    """Gather a finished run, whose first trial had this number in the world."""
    base, agent, rows = run.base, run.agent, played.rows
    total_cells = 1 + int(run.log.state["new_cells"])
    return Trials(
        problem=base.present_problem,
        movement=base.movement,
        converged=agent.converged,
        stop=STOPS[run.log.state["stop"]],
        total_cells=total_cells,
        first_seconds=played.first_time.seconds,
        first_cpu_seconds=played.first_time.cpu_seconds,
        seconds=played.time.seconds,
        cpu_seconds=played.time.cpu_seconds,
        setup_seconds=agent.setup_seconds,
        settled_cost=agent.settled_cost() if agent.converged else None,
        compiled=run.compiled,
        recorded_moves=played.moves,
        work_per_move=_work_per_move(run.log),
        costs=rows["cost"].copy(),
        counters={name: rows[name].copy() for name in agent.counters},
        counted_before=agent._has_counted,
        keeps_count_of=agent.keeps_count_of,
        memory_bytes=None,
        luck=luck,
        footprints=Footprints.left_in(base, first_trial, total_cells),
        **{name: rows[name].copy() for name in TRIAL.names or ()},
    )


def _limit_needed_by(agent: Agent, base: SearchEnv) -> int | None:
    """Return a step limit for an agent that might walk for ever in this environment, and None for any other."""
    if not agent.converges:
        return usual_step_limit(base.problem, base.movement)
    return None


def wrappers_of(env: AnyEnv) -> list[AnyEnv]:
    """List an environment's wrappers, from the outermost inwards."""
    wrappers: list[AnyEnv] = []
    while isinstance(env, gym.Wrapper):
        wrappers.append(env)
        env = env.env
    return wrappers


def _obstacle_to_compiling(env: AnyEnv, agent: Agent) -> str | None:
    """Name any of the user's code that the compiled loop would skip."""
    if isinstance(agent, Relay) and type(agent).act is Relay.act:
        agent = agent.backup  # The moves before it takes over are made in Python in either loop.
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
    optimum = problem.optimal_steps(movement)
    at_least_four_times = max(problem.map.size / 4, 4 * optimum)
    steps = min(at_least_four_times, 20 * optimum)
    return max(256, math.ceil(steps))


def step_limit_of(env: AnyEnv, base: SearchEnv) -> int | None:
    """Return the tightest of the limits of the environment and its TimeLimit wrappers."""
    limits = [step_limits.limit_of(wrapper) for wrapper in wrappers_of(env) if isinstance(wrapper, TimeLimit)]
    return min(filter(None, [base.step_limit, *limits]), default=None)
