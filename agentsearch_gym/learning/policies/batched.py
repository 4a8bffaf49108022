"""`run_batch_trials`: a policy on many problems at once, with the results that `run_trials` would give for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.briefing import Observation
from agentsearch_gym.core.problem import BaseProblem, Luck
from agentsearch_gym.envs import by_space, episodes, vector_env
from agentsearch_gym.envs.aids.vector_wrapper import pick
from agentsearch_gym.envs.settings import Settings
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.jit import running_cpu_seconds, running_seconds
from agentsearch_gym.learning.policies.policy import WORK, Policy
from agentsearch_gym.problems.problem import Problem
from agentsearch_gym.trials import Trials, log, run_trials
from agentsearch_gym.trials.run import AUTO, USUAL_TRIALS, usual_step_limit

PROBLEMS_A_BATCH = 250
_ROW = log.row_type("seconds", "cpu_seconds")


def run_batch_trials(
    problems: Sequence[BaseProblem],
    policy: Agent,
    *,
    trials: int | None = None,
    max_episode_steps: int | str | None = None,
    record: bool = False,
    **settings: Any,
) -> list[Trials]:
    """Play a policy on many problems at once, each from an empty memory.

    Up to 250 problems go in a batch, and the time of each decision is shared among those that it served. A function
    joins in only with `batched=True`, since it may keep state. Problems on graphs are played in turn, and so are
    those of a policy with counters of its own.

    Sums round differently in batches of other sizes, which can flip a near tie, and drawn actions depend on the batch
    too. A study's batches are fixed, so its results do not depend on the workers. It plays a policy that draws its
    actions one problem at a time, so that a run does not depend on the rest of the study.

    Args:
        problems: The problems to play.
        policy: A `Policy`, such as `make_agent` makes of a function or a model.
        trials: The trials of each problem; by default 10.
        max_episode_steps: The limit on each trial; by default each problem's `usual_step_limit`.
        record: Keep every move, for `Trials.path`.
        **settings: `sensing_radius`, `line_of_sight`, `diagonal_cost`, `connectivity` and `slip`.

    Returns:
        For each problem, what `run_trials` would give.
    """
    if not isinstance(policy, Policy):
        raise InputError(f"only a policy can play in batches, not {type(policy).__name__}; use run_trials")
    trials = USUAL_TRIALS if trials is None else whole_number("trials", trials)
    limit = None
    if max_episode_steps not in (None, -1, AUTO):
        limit = whole_number("max_episode_steps", max_episode_steps)
    problems = list(problems)
    # Where the window is the map, a batch would pad the smaller ones.
    by_shape = Settings.checked(**settings).sensing_radius is None
    size = PROBLEMS_A_BATCH if policy.batched else 1
    groups: dict[object, dict[int, Problem]] = {}
    results: dict[int, Trials] = {}
    for index, problem in enumerate(problems):
        if by_space.has_batch(problem) and not policy.counters:
            shape = problem.map.shape if by_shape else None
            group = groups.setdefault((index // size, shape), {})
            group[index] = problem
        else:
            policy.forget_problem()
            env = by_space.env_for(problem, max_episode_steps=limit, **settings)
            results[index] = run_trials(env, policy.apart(), max_trials=trials, record=record)
    for group in groups.values():
        batch = _BatchRun(list(group.values()), policy, limit, settings)
        results |= zip(group, batch.results(trials, record), strict=True)
    return [results[index] for index in range(len(problems))]


class _BatchRun:
    """One batch of problems on grids, which all begin each trial together."""

    def __init__(self, problems: list[Problem], policy: Policy, limit: int | None, settings: dict[str, Any]) -> None:
        self.problems = problems
        self.everyone = np.arange(len(problems))
        self.env = vector_env.GridVectorEnv(len(problems), scenario=problems, **settings)
        self.movement = self.env.settings.movement
        limits = [limit or usual_step_limit(each, self.movement) for each in problems]
        self.env.episodes.limit_trials(np.array(limits))
        self.arrived = np.zeros(len(problems), bool)
        self.trodden = [set[int]() for _ in problems]  # the cells stood on, in all the trials
        self.actions = [bytearray() for _ in problems]  # those taken, in all the trials
        slip = self.env.settings.slip
        seeds = [0] * len(problems) if slip else None  # the slips that `env_for` gives
        observations, info = self.env.reset(seed=seeds, options={"problem": self.everyone})
        self.luck = [Luck()] * len(problems)  # without slips the batch is not seeded, and its luck decides nothing
        if slip:
            self.luck = [Luck(slip, seed) for seed in self.env.walkers["luck"].tolist()]
        briefings = self.env.call("briefing")
        policy.check_space(briefings[0].kind)
        if policy.batched:  # a rehearsed move keeps the loading of kernels and of the network out of the time
            rehearsing = policy.apart()
            rehearsing.prepare_batch(briefings)
            rehearsing.act_on_batch(observations, info["action_mask"].view(bool), self.everyone)
        self.policy = policy.apart()
        self.policy.prepare_batch(briefings)

    def results(self, trials: int, record: bool) -> list[Trials]:
        played = np.stack([self._play_trial(trial) for trial in range(trials)], axis=1)
        return [self._result(row, played[row], record) for row in range(len(self.problems))]

    def _result(self, row: int, played: episodes.Records, record: bool) -> Trials:
        """Make one problem's result, from a `_ROW` for each of its trials."""
        by_trial: dict[str, Any] = {name: played[name].copy() for name in log.TRIAL.names or ()}
        return Trials(
            problem=self.problems[row],
            movement=self.movement,
            converged=False,
            stop="max_trials",
            total_cells=len(self.trodden[row]),
            first_seconds=float(played["seconds"][0]),
            seconds=float(played["seconds"].sum()),
            first_cpu_seconds=float(played["cpu_seconds"][0]),
            cpu_seconds=float(played["cpu_seconds"].sum()),
            costs=played["cost"].copy(),
            recorded_moves=self._moves_of(row) if record else None,
            luck=self.luck[row],
            **by_trial,
        )

    def _moves_of(self, row: int) -> NDArray[np.uint8]:
        moves = np.array([self.movement.move_of(action) for action in range(self.movement.connectivity)], np.uint8)
        return moves[np.frombuffer(self.actions[row], np.uint8)]

    def _play_trial(self, trial: int) -> episodes.Records:
        """Play a trial, and return a `_ROW` for each problem.

        An environment that finishes early is stepped on with the others, and what it then does is ignored.
        """
        env = self.env
        # The ignored steps of the trial before must not shift the doors or the slips of this one.
        env.walkers["played"] = trial
        env.walkers["steps"] = 0
        observations, info = env.reset()
        self.policy.begin_batch_trial(self.arrived)
        record = np.zeros(len(self.problems), _ROW)
        actions = np.zeros(len(self.problems), np.int64)
        trodden = [{cell} for cell in env.walkers["cell"].tolist()]
        record["reached"] = (observations["position"] == observations["goal"]).all(axis=1)
        rows = np.flatnonzero(~record["reached"])  # those that are still being played
        while len(rows):
            masks = info["action_mask"][rows].view(bool)
            actions[rows] = self._choose(pick(observations, rows), masks, rows, record)
            observations, _, terminated, truncated, info = env.step(actions)
            cells = env.walkers["cell"][rows].tolist()
            for row, cell, action in zip(rows.tolist(), cells, actions[rows].tolist(), strict=True):
                trodden[row].add(cell)
                self.actions[row].append(action)
            has_ended = (terminated | truncated)[rows]
            ended = rows[has_ended]
            record["reached"][ended] = terminated[ended]
            record["moves"][ended] = env.walkers["steps"][ended]
            record["diagonals"][ended] = env.walkers["diagonals"][ended]
            record["cost"][ended] = info["distance"][ended]
            rows = rows[~has_ended]
        self.arrived = record["reached"].copy()
        record["cells"] = [len(cells) for cells in trodden]
        for earlier, cells in zip(self.trodden, trodden, strict=True):
            earlier |= cells
        return record

    def _choose(
        self, observations: Observation, masks: episodes.Flags, rows: episodes.Rows, record: episodes.Records
    ) -> episodes.Ints:
        """Ask the policy for the rows' actions, and enter its time and its work in the record."""
        began = running_seconds()
        cpu_began = running_cpu_seconds()
        actions = self.policy.act_on_batch(observations, masks, rows)
        cpu_taken = running_cpu_seconds() - cpu_began
        taken = running_seconds() - began
        record["seconds"][rows] += taken / len(rows)
        record["cpu_seconds"][rows] += cpu_taken / len(rows)
        if self.policy.work is not None:
            _enter_work(record, rows, self.policy.work)
        return actions


def _enter_work(record: episodes.Records, rows: episodes.Rows, work: episodes.Ints) -> None:
    """Add one move's work to the rows' totals and peaks."""
    for name, counts in zip(WORK, work.T, strict=True):
        record[name][rows] += counts
    expansions, _, updates = work.T
    record["peak_expansions"][rows] = np.maximum(record["peak_expansions"][rows], expansions)
    record["peak_work"][rows] = np.maximum(record["peak_work"][rows], expansions + updates)
