"""Everything that a study will run, numbered."""

import math
from bisect import bisect_right
from collections.abc import Collection
from itertools import accumulate, product
from typing import Any

from agentsearch_gym.errors import InputError
from agentsearch_gym.study.contenders import contenders
from agentsearch_gym.study.fingerprints import package_fingerprint
from agentsearch_gym.study.labels import find_label
from agentsearch_gym.study.problem_sets import problem_sets
from agentsearch_gym.study.runs import Runs
from agentsearch_gym.study.study_file import StudyFile

MOST_RUNS = 10_000_000


class Plan:
    """A study's tasks, each made when it is asked for.

    A *series* is one contender on one set of problems, and is one row of the report. Runs are numbered series by
    series, and within each in the order of the problems.
    """

    def __init__(self, file: StudyFile) -> None:
        self.file = file
        self.contenders = contenders(file.keys, file.folder)
        self._presentation = self._check_presentation([each.label for each in self.contenders])
        self.sets = problem_sets(file.keys, file.folder)
        self.series = list(product(self.sets, self.contenders))
        for problem_set, contender in self.series:
            contender.check(problem_set.problems[0])
        self._first_runs = [0, *accumulate(len(each.problems) for each, _ in self.series)]
        tasks = (math.ceil(len(each.problems) / contender.problems_a_task) for each, contender in self.series)
        self._first_tasks = [0, *accumulate(tasks)]
        if self._first_runs[-1] > MOST_RUNS:
            raise InputError(f"this makes {self._first_runs[-1]:,} runs, over {MOST_RUNS:,}; give buckets or a sample")

    def __len__(self) -> int:
        return self._first_tasks[-1]

    def __getitem__(self, task: int) -> Runs:
        series = bisect_right(self._first_tasks, task) - 1
        problem_set, contender = self.series[series]
        first = (task - self._first_tasks[series]) * contender.problems_a_task
        last = min(first + contender.problems_a_task, len(problem_set.problems))
        problems = [problem_set.problems[index] for index in range(first, last)]
        return Runs(contender, problem_set.name, problems, first, self._first_runs[series] + first)

    def identity(self) -> dict[str, Any]:
        """Return all that decides the results. Comments, the title and the baseline do not."""
        return {
            "agents": [{"label": each.label} | each.agent.identity() for each in self.contenders],
            "package code": package_fingerprint(),
            "settings": [each.conditions.columns() for each in self.contenders],
            "problems": [
                {"scenario": each.name, "count": len(each.problems), "sha256": each.digest()} for each in self.sets
            ],
            "maps": {each.name: each.map_digests() for each in self.sets},
        }

    def notes(self) -> dict[str, Any]:
        """Return what the report needs besides, so that it never reads a study file."""
        return self._presentation

    def _check_presentation(self, labels: Collection[str]) -> dict[str, Any]:
        keys = self.file.keys
        if keys.report == "fair":
            first, *others = (each.conditions for each in self.contenders)
            if (
                any(each != first for each in others)
                or not (first.trials and first.max_episode_steps)
                or first.max_moves
            ):
                raise InputError(
                    "a fair report needs the same settings for every agent, with trials and max_episode_steps "
                    "and without max_moves"
                )
        published = keys.published and keys.published.model_dump()
        if published:
            published["means"] = {find_label(name, labels): means for name, means in published["means"].items()}
        return {
            "title": keys.title or self.file.name,
            "description": keys.description,
            "baseline": keys.baseline and find_label(keys.baseline, labels),
            "published": published,
            "report": keys.report,
        }
