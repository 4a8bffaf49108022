"""The worker's side of a study: playing one agent on some problems, and the rows that come of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TypeAlias, cast

import numpy as np

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.learning.policies.batched import run_batch_trials
from agentsearch_gym.learning.policies.policy import FunctionPolicy, Policy
from agentsearch_gym.study.jobs.task import Outcome, Row, Tables, Task
from agentsearch_gym.study.plan.run_settings import RunSettings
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
    """

    label: str
    agent: PortableAgent
    settings: RunSettings
    problems: dict[int, BaseProblem]
    wanted: Sequence[int]
    batched: bool

    def compute(self, progress: ShowProgress | None = None) -> dict[str, list[Row]]:
        """Return a row and a curve for each wanted problem, the user's files that were read, and any notices."""
        with self.agent.in_use() as loaded:
            problems = list(self.problems.values())
            agent, notices = loaded.make(problem_key(problems[0])), list[Row]()
            if isinstance(agent, FunctionPolicy):  # Each run has a new agent, and the study passes on one notice.
                agent.notify = lambda text: notices.append({"text": text})
            results = self._play(agent, problems, progress)
        played = dict(zip(self.problems, results, strict=True))
        results = [played[number] for number in self.wanted]
        rows = [self._describe(each.problem) | _measures(each) for each in results]
        curves = [{"trial": np.arange(1, each.trials + 1)} | each.curve() for each in results]
        return {"runs": rows, "curves": curves, "files": [dict(loaded.watch.files)], "notices": notices}

    def rows_on_failure(self, error: str) -> Tables:
        failure = {"converged": False, "first_solved": False, "final_optimal": False, "stop": "failed", "error": error}
        return {"runs": [self._describe(self.problems[number]) | failure for number in self.wanted]}

    def _play(self, agent: Agent, problems: list[BaseProblem], progress: ShowProgress | None) -> list[Trials]:
        settings = self.settings
        if self.batched:
            results = run_batch_trials(problems, agent, trials=settings.trials, **settings.for_env())
            return [replace(result, work_per_move=settings.work_per_move) for result in results]
        agent = agent.apart() if isinstance(agent, Policy) else agent
        limits = settings.for_run_trials()
        runs = (run_trials(settings.env_for(each), agent, progress=progress, **limits) for each in problems)
        return [replace(result, memory_bytes=agent.memory_bytes()) for result in runs]  # measured as each run ends

    def _describe(self, problem: BaseProblem) -> Row:
        return {"agent": self.label, **self.settings.on(problem).columns()}


def rows_of(outcome: Outcome, table: str) -> list[Row]:
    """Return a table from the outcome of a `PlayRuns`. One that failed has only the table `runs`."""
    return cast(list[Row], outcome.tables.get(table, []))


def each_run(outcome: Outcome) -> list[Outcome]:
    """Split the outcome of a `PlayRuns` into an outcome for each of its runs."""
    pairs = zip_longest(rows_of(outcome, "runs"), rows_of(outcome, "curves"), fillvalue=Row())
    return [outcome._replace(tables={"runs": [row], "curves": curve}) for row, curve in pairs]


def _measures(result: Trials) -> Row:
    """A trial visits its start and one place for each move, and every visit to a place but the first is a revisit."""
    summary = result.summary()
    return summary | {
        "first_moves": int(result.moves[0]),
        "first_revisits": float(result.revisits[0]),
        "revisits": (summary["total_moves"] + result.trials) / result.total_cells - 1,
        "learned": float(result.learned.sum()),
        "g_updates": int(result.g_updates.sum()),
    }
