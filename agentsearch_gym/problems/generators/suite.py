"""The evaluation suite: problems that never change and that no training environment draws.

A change to any of them is a new version, with a new name.
"""

from agentsearch_gym.errors import unknown_name
from agentsearch_gym.grid.moves import make_movement
from agentsearch_gym.problems.generators.workshop import FAMILIES, Workshop
from agentsearch_gym.problems.problem import Problem

SUITE = "suite-v1"
SIZE = 32
PROBLEMS_A_SET = 500
SUITE_SETS = {f"{SUITE}/{family}": family for family in FAMILIES}


def sets_named(name: str) -> list[str]:
    """Return the suite's sets that a name stands for: all five, one such as suite-v1/rooms, or none."""
    if name == SUITE:
        return list(SUITE_SETS)
    if name not in SUITE_SETS and name.startswith(f"{SUITE}/"):
        raise unknown_name("set", name, SUITE_SETS)
    return [name] if name in SUITE_SETS else []


def suite_problems(name: str) -> list[Problem]:
    """Return the problems of the sets that a name stands for. Each set is the first keys of a family's test split."""
    workshops = [Workshop.of(SUITE_SETS[each], SIZE, "test", make_movement()) for each in sets_named(name)]
    return [workshop.problem(key) for workshop in workshops for key in range(PROBLEMS_A_SET)]
