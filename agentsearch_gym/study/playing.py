"""The worker's side of a study: playing one agent on some problems, and the rows that come of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.envs.base import SearchEnv
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.learning.policies.backup import BackedPolicy
from agentsearch_gym.learning.policies.batched import run_batch_trials
from agentsearch_gym.learning.policies.function import FunctionPolicy
from agentsearch_gym.learning.policies.policy import Policy
from agentsearch_gym.study.jobs.task import Outcome, Row, Tables, Task
from agentsearch_gym.study.plan.run_settings import RunSettings
from agentsearch_gym.study.plan.walls import Change
from agentsearch_gym.study.store.columns import RECOVERY, WALK
from agentsearch_gym.study.store.keys import problem_key
from agentsearch_gym.study.user_code.portable import PortableAgent
from agentsearch_gym.trials import Trials, run_trials

ShowProgress: TypeAlias = Callable[[int, int], object]  # It is told the trials and moves of the run under way.


class _Run(NamedTuple):
    """One agent's play on one problem."""

    stages: list[Trials]  # its trials and then, if there was a change, the trials after that
    memory_bytes: int | None  # the size of the agent's memory at the end


@dataclass(frozen=True, kw_only=True)
class PlayRuns(Task):
    """The task of playing some problems with one agent, under one choice of the settings.

    Attributes:
        problems: By number; usually one. A policy plays a batch, and under `keep` an agent plays a map's in order.
        wanted: The numbers of the problems whose runs are stored. The others only teach an agent under `keep`.
        batched: Whether the problems are played all at once.
        change: What happens to the problem once the agent has converged. A task that has one plays a single problem.
        keeps_walks: Whether each row holds the moves of its first trial.
    """

    label: str
    agent: PortableAgent
    settings: RunSettings
    problems: dict[int, BaseProblem]
    wanted: Sequence[int]
    batched: bool
    change: Change | None
    keeps_walks: bool = False

    def compute(self, progress: ShowProgress | None = None) -> dict[str, list[Row]]:
        """Return a row and a curve for each wanted problem, the user's files that were read, and any notices."""
        notices: list[Row] = []
        with self.agent.in_use() as loaded:
            first_problem = next(iter(self.problems.values()))
            agent = loaded.make(problem_key(first_problem) if self.agent.runs_users_code else 0)
            policy = agent.policy if isinstance(agent, BackedPolicy) else agent
            if isinstance(policy, FunctionPolicy):  # Each run has a new agent, and the study passes on one notice.
                policy.notify = lambda text: notices.append({"text": text})
            runs = self._play_batch(agent) if self.batched else self._play_in_turn(agent, progress)
        played = dict(zip(self.problems, runs, strict=True))
        return {
            "runs": [self._describe(number) | _measures(played[number]) for number in self.wanted],
            "curves": [_curve(played[number]) for number in self.wanted],
            "files": [dict(loaded.watch.files)],
            "notices": notices,
        }

    def rows_on_failure(self, error: str) -> Tables:
        failure = {"converged": False, "first_solved": False, "final_optimal": False, "stop": "failed", "error": error}
        return {"runs": [self._describe(number) | failure for number in self.wanted]}

    def _play_batch(self, agent: Agent) -> list[_Run]:
        settings = self.settings
        problems = list(self.problems.values())
        results = run_batch_trials(
            problems, agent, trials=settings.trials, record=self.keeps_walks, **settings.for_env()
        )
        return [_Run([replace(result, work_per_move=settings.work_per_move)], memory_bytes=None) for result in results]

    def _play_in_turn(self, agent: Agent, progress: ShowProgress | None) -> list[_Run]:
        if isinstance(agent, Policy | BackedPolicy):
            agent = agent.apart()
        runs = []
        for problem in self.problems.values():
            env = self.settings.env_for(problem, changing=self.change is not None)
            stages = play_run(env, agent, self.settings, self.change, progress, record=self.keeps_walks)
            runs.append(_Run(stages, memory_bytes=agent.memory_bytes()))
        return runs

    def _describe(self, number: int) -> Row:
        """Return the columns that say who played the problem of this number, and under what settings."""
        return {"agent": self.label, **self.settings.on(self.problems[number]).columns()}


def play_run(
    env: SearchEnv,
    agent: Agent,
    settings: RunSettings,
    change: Change | None,
    progress: ShowProgress | None = None,
    record: bool = False,
) -> list[Trials]:
    """Return a run's trials and then, if it has a change and the agent converged before it, those after the change."""
    play = partial(run_trials, env, agent, progress=progress, record=record, **settings.for_run_trials())
    if not change:
        return [play()]
    grid = cast(GridEnv, env)
    grid.reset()
    grid.change(blocked=change.cells() if change.then == "shortcut" else [])
    before = play()
    if not before.converged:
        return [before]
    if change.then == "block":
        grid.change(blocked=change.cells())
    else:
        grid.change(free=change.cells())
    return [before, play()]


def rows_of(outcome: Outcome, table: str) -> list[Row]:
    """Return a table from the outcome of a `PlayRuns`. One that failed has only the table `runs`."""
    return cast(list[Row], outcome.tables.get(table, []))


def each_run(outcome: Outcome) -> list[Outcome]:
    """Split the outcome of a `PlayRuns` into an outcome for each of its runs."""
    pairs = zip_longest(rows_of(outcome, "runs"), rows_of(outcome, "curves"), fillvalue=Row())
    return [Outcome({"runs": [row], "curves": curve}, outcome.error, outcome.traceback) for row, curve in pairs]


def _curve(run: _Run) -> Row:
    """Return a run's figures for each trial. The trials after a change are numbered on from those before it."""
    columns = run.stages[0].curve()
    for stage in run.stages[1:]:
        later = stage.curve()
        columns = {name: np.concatenate([columns[name], later[name]]) for name in columns if name in later}
    return {"trial": np.arange(1, len(columns["cost"]) + 1)} | columns


def _measures(run: _Run) -> Row:
    """Return the columns that say how a run went."""
    result = run.stages[0]
    row = result.summary()
    row["memory_bytes"] = run.memory_bytes
    row["first_moves"] = int(result.moves[0])
    # A trial visits its start and one place for each move, and every visit to a place but the first is a revisit.
    row["first_revisits"] = (row["first_moves"] + 1) / int(result.cells[0]) - 1
    row["revisits"] = (row["total_moves"] + result.trials) / result.total_cells - 1
    if result.recorded_moves is not None and result.luck is not None:
        moves = result.recorded_moves[: result.moves[0]].tobytes().hex()
        row[WALK] = f"{result.luck.seed} {result.luck.played} {moves}"
    if len(run.stages) > 1:
        row |= _recovery(*run.stages)
    return row


def _recovery(before: Trials, after: Trials) -> Row:
    """Return the columns about the trials after a change."""
    row = {RECOVERY[name]: value for name, value in after.summary().items() if name in RECOVERY}
    # An agent that misses a shortcut converges again at once, on the path that it had. That is no recovery.
    missed_a_shortcut = after.optimal_cost < before.optimal_cost and after.final_cost >= before.final_cost
    row["recovered"] = after.converged and not missed_a_shortcut
    return row
