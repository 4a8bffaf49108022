"""The first walk of each run of a fair study, which is stored so that a report can draw it without playing again."""

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.problem import BaseProblem, Luck
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.jobs.task import Row
from agentsearch_gym.study.plan.run_settings import RunSettings
from agentsearch_gym.study.store.stored import StoredStudy
from agentsearch_gym.study.stored_problems import StoredProblems


class StoredWalks:
    """The problems and the first walks of a folder's runs. Each method raises `InputError` if they cannot be had."""

    def __init__(self, study: StoredStudy) -> None:
        self._study = study
        self._problems = StoredProblems(study, fetch=False)

    def problem_of(self, row: Row) -> BaseProblem:
        """Find a run's problem again, and make sure that it is the one that was played."""
        self._stored_walk(row)  # Without it, loading the maps would be in vain.
        return self._problems.problem_of(row)

    def first_walk(self, row: Row, problem: BaseProblem) -> NDArray[np.int64]:
        """Return the places that a run stood on in its first trial."""
        seed, played, moves = self._stored_walk(row).split(" ")
        settings = RunSettings(diagonal_cost=row["diagonal_cost"], connectivity=row["connectivity"])
        luck = Luck(slip=row["slip"] or 0.0, seed=int(seed), played=int(played))
        return problem.places_along(np.frombuffer(bytearray.fromhex(moves), np.uint8), settings.movement, luck)

    def _stored_walk(self, row: Row) -> str:
        walk = self._study.first_walk(row["run"])
        if walk is None:
            raise InputError("these runs were stored without them")
        return walk
