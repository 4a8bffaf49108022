"""Where an environment's problems come from. Each problem of a source has a whole number as its key."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from agentsearch_gym.core.registry import load_attribute
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid.moves import Movement
from agentsearch_gym.grid.terrain import check_exact
from agentsearch_gym.problems.generators.workshop import LARGEST_SIZE, MAZE, Workshop
from agentsearch_gym.problems.problem import Problem
from agentsearch_gym.problems.scenario import Scenario

ProblemGenerator: TypeAlias = Callable[[np.random.Generator], Problem]


class ListedProblems:
    """One problem, or the problems of a scenario. A problem's key is its place in the list."""

    step_limit: int | None = None

    def __init__(self, problems: Sequence[Problem], movement: Movement) -> None:
        self.problems = problems
        self.count = len(problems)
        if isinstance(problems, Scenario):
            self.maps = problems.maps
        else:
            problems[0].check_reachable()
            self.maps = [problems[0].map]
        first = self.maps[0]
        self.terrain = first.costs is not None
        self.doors = first.doors is not None
        for each in self.maps:
            if (each.costs is not None) != self.terrain:
                raise InputError(f"either all of a scenario's maps have costs or none, unlike {first} and {each}")
            if (each.doors is not None) != self.doors:
                raise InputError(f"either all of a scenario's maps have doors or none, unlike {first} and {each}")
            check_exact(each, movement)
        self.shape = max(each.height for each in self.maps), max(each.width for each in self.maps)

    def problem(self, key: int) -> Problem:
        return self.problems[whole_number("problem", key, 0, self.count - 1)]


class GeneratedProblems:
    """A family's problems, each on a map of its own."""

    count = 2**63 - 1

    def __init__(self, family: str, size: int, split: str, movement: Movement) -> None:
        self.workshop = Workshop.of(family, size, split, movement)
        size = len(self.workshop.spare)
        self.shape = (size, size)
        self.terrain = family == "terrain"
        self.doors = family == "doors"
        # The one route through a maze can pass half of its cells.
        self.step_limit: int | None = size * size if self.workshop.family == MAZE else 8 * size

    def problem(self, key: int) -> Problem:
        return self.workshop.problem(key)


class OwnProblems:
    """Problems from a user's generator. A problem's key is the seed of the random numbers that it is made from."""

    count = 2**63 - 1
    terrain = False
    doors = False

    def __init__(self, generator: ProblemGenerator | str, movement: Movement) -> None:
        if isinstance(generator, str):
            generator = load_attribute(generator, "generator")
        if not callable(generator):
            raise InputError(f"generator must be a function from a NumPy Generator to a Problem, not {generator!r:.80}")
        self._generator = generator
        self._movement = movement
        self.maps = list(getattr(generator, "maps", ()))
        size = getattr(generator, "size", None)
        if size is None:
            self.shape = self._made(0).map.shape
        else:
            side = whole_number("size", size, 1, LARGEST_SIZE)
            self.shape = (side, side)
        self.step_limit: int | None = 8 * max(self.shape)

    def problem(self, key: int) -> Problem:
        problem = self._made(whole_number("a generated problem's key", key, 0, self.count))
        if problem.map.height > self.shape[0] or problem.map.width > self.shape[1]:
            raise InputError(
                f"the generator made a map of shape {problem.map.shape}, beyond {self.shape}; "
                "set its attribute `size` to the longest side that it can make"
            )
        problem.optimal_cost_under(self._movement)  # raises if the goal is unreachable
        return problem

    def _made(self, key: int) -> Problem:
        problem = self._generator(np.random.default_rng(key))
        if not isinstance(problem, Problem) or problem.map.costs is not None or problem.has_doors:
            raise InputError(f"a generator must return a Problem on a map without costs or doors, not {problem!r:.80}")
        return problem


ProblemSource: TypeAlias = ListedProblems | GeneratedProblems | OwnProblems
"""The `Problems` of an environment on grids. Their maps fit in `shape`; `terrain` and `doors` say what all have."""
