"""Finding the problem of a stored run again. Results describe their problems, but do not hold the maps."""

from functools import cached_property

import polars as pl

from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.jobs.task import Row
from agentsearch_gym.study.plan.problem_sets import ProblemSet, problem_sets
from agentsearch_gym.study.store.stored import StoredStudy


class StoredProblems:
    """The problems of a folder's study, loaded from where the study found them when the first is asked for.

    Args:
        fetch: Whether to download a data set that is missing.
    """

    def __init__(self, study: StoredStudy, fetch: bool) -> None:
        self._study = study
        self._fetch = fetch

    def problem_of(self, row: Row) -> BaseProblem:
        """Return a run's problem, or raise `InputError` if its scenario has changed so that it is gone."""
        its_set, place = self._place_of(row)
        return its_set.problems[place]

    def problems_before(self, row: Row) -> list[BaseProblem]:
        """Return the problems that come before a run's on its map. Under `keep`, its agent played them first."""
        its_set, place = self._place_of(row)
        earlier = its_set.table.with_row_index().filter(pl.col("index") < place, map=row["map"])
        return [its_set.problems[at] for at in earlier["index"]]

    @cached_property
    def _sets(self) -> list[ProblemSet]:
        origin = self._study.origin()
        return problem_sets(origin.keys, origin.folder, fetch=self._fetch)

    def _place_of(self, row: Row) -> tuple[ProblemSet, int]:
        """Look in the set of the run's own name first. Older formats named some sets otherwise, so try the rest too."""
        described = {name: row[name] for name in self._study.problem_columns if row.get(name) is not None}
        set_name = row["scenario"].removesuffix(f", then {row.get('then')}")
        for each in sorted(self._sets, key=lambda each: each.name != set_name):
            if described.keys() <= set(each.table.columns):
                places = each.table.with_row_index().filter(**described)["index"]
                if len(places):
                    return each, places[0]
        raise InputError(
            f"{row['scenario']} no longer has the problem of run {row['run']}: its map or problem file has changed"
        )
