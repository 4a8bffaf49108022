"""The worker's side of a study: playing one agent on some problems, and the rows that come of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import TypeAlias, cast

import numpy as np

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.envs.base import SearchEnv
from agentsearch_gym.envs.grid_env import GridEnv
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


@dataclass(frozen=True)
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
        with self.agent.in_use() as loaded:
            problems = list(self.problems.values())
            agent, notices = loaded.make(problem_key(problems[0])), list[Row]()
            if isinstance(agent, FunctionPolicy):  # Each run has a new agent, and the study passes on one notice.
                agent.notify = lambda text: notices.append({"text": text})
            results = self._play(agent, problems, progress)
        played = dict(zip(self.problems, results, strict=True))
        rows = [self._describe(self.problems[number]) | _measures(*played[number]) for number in self.wanted]
        curves = [_curve(played[number]) for number in self.wanted]
        return {"runs": rows, "curves": curves, "files": [dict(loaded.watch.files)], "notices": notices}

    def rows_on_failure(self, error: str) -> Tables:
        failure = {"converged": False, "first_solved": False, "final_optimal": False, "stop": "failed", "error": error}
        return {"runs": [self._describe(self.problems[number]) | failure for number in self.wanted]}

    def _play(self, agent: Agent, problems: list[BaseProblem], progress: ShowProgress | None) -> list[list[Trials]]:
        settings, change = self.settings, self.change
        if self.batched:
            how = {"trials": settings.trials, "record": self.keeps_walks, **settings.for_env()}
            results = run_batch_trials(problems, agent, **how)
            return [[replace(result, work_per_move=settings.work_per_move)] for result in results]
        agent = agent.apart() if isinstance(agent, Policy) else agent
        envs = (settings.env_for(each, bool(change)) for each in problems)
        runs = (play_run(env, agent, settings, change, progress, record=self.keeps_walks) for env in envs)
        return [[replace(each, memory_bytes=agent.memory_bytes()) for each in run] for run in runs]  # as each run ends

    def _describe(self, problem: BaseProblem) -> Row:
        return {"agent": self.label, **self.settings.on(problem).columns()}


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
    grid, (then, left, top, right, bottom) = cast(GridEnv, env), change
    wall = [(x, y) for x in range(left, right + 1) for y in range(top, bottom + 1)]
    at_first, later = ([], wall) if then == "block" else (wall, [])
    grid.reset()
    grid.change(blocked=at_first)
    if not (before := play()).converged:
        return [before]
    grid.change(blocked=later, free=at_first)
    return [before, play()]


def rows_of(outcome: Outcome, table: str) -> list[Row]:
    """Return a table from the outcome of a `PlayRuns`. One that failed has only the table `runs`."""
    return cast(list[Row], outcome.tables.get(table, []))


def each_run(outcome: Outcome) -> list[Outcome]:
    """Split the outcome of a `PlayRuns` into an outcome for each of its runs."""
    pairs = zip_longest(rows_of(outcome, "runs"), rows_of(outcome, "curves"), fillvalue=Row())
    return [outcome._replace(tables={"runs": [row], "curves": curve}) for row, curve in pairs]


def _curve(stages: list[Trials]) -> Row:
    """The trials after a change are numbered on from those before it."""
    curves = [each.curve() for each in stages]
    columns = {key: np.concatenate([each[key] for each in curves]) for key in set(curves[0]).intersection(*curves)}
    return {"trial": np.arange(1, len(columns["cost"]) + 1)} | columns


def _measures(result: Trials, after: Trials | None = None) -> Row:
    """A trial visits its start and one place for each move, and every visit to a place but the first is a revisit."""
    summary = result.summary()
    if after:  # An agent that misses a shortcut converges again at once, on the path that it had. That is no recovery.
        missed = after.optimal_cost < result.optimal_cost and after.final_cost >= result.final_cost
        summary |= {RECOVERY[key]: value for key, value in after.summary().items() if key in RECOVERY}
        summary["recovered"] = after.converged and not missed
    summary |= {"first_moves": int(result.moves[0]), "first_revisits": float(result.revisits[0])}
    if result.recorded_moves is not None and result.luck is not None:
        moves = result.recorded_moves[: result.moves[0]].tobytes().hex()
        summary[WALK] = f"{result.luck.seed} {result.luck.played} {moves}"
    summary["revisits"] = (summary["total_moves"] + result.trials) / result.total_cells - 1
    return summary
