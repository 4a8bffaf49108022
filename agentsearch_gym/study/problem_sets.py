"""From a study's `scenario` and the keys beside it to the problems themselves."""

import hashlib
import logging
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from agentsearch_gym.errors import InputError, InputWarning, whole_number
from agentsearch_gym.grid.catalog import DATA_SETS
from agentsearch_gym.grid.choosing import random_problems
from agentsearch_gym.grid.downloads import fetching_if_missing
from agentsearch_gym.grid.generators import FAMILIES, LARGEST_SIZE, SMALLEST_SIZE, Workshop
from agentsearch_gym.grid.loading import load_map, load_scenario
from agentsearch_gym.grid.moves import make_movement
from agentsearch_gym.grid.problem import Problem
from agentsearch_gym.grid.scenario import Scenario
from agentsearch_gym.grid.shapes import corner_trap
from agentsearch_gym.grid.suite import SUITE_SETS, sets_named, suite_problems
from agentsearch_gym.study.study_file import BACKSLASH_HINT, StudyKeys

log = logging.getLogger(__name__)

CORNER = "corner"
USUAL_SIZE, USUAL_SAMPLE = 32, 100
MOST_GENERATED_CELLS = 2**30


@dataclass(frozen=True)
class ProblemSet:
    """Problems that are averaged together."""

    name: str
    problems: Sequence[Problem]

    def digest(self) -> str:
        """Hash the maps, starts and goals."""
        digest = hashlib.sha256()
        for problem in self.problems:
            digest.update(f"{problem.map.digest}{problem.start}{problem.goal}".encode())
        return digest.hexdigest()

    def map_digests(self) -> dict[str, Any]:
        """Return the hash of each map that came from a file."""
        maps = self.problems.maps if isinstance(self.problems, Scenario) else []
        return {each.name: each.digest for each in maps}


def problem_sets(keys: StudyKeys, folder: Path) -> list[ProblemSet]:
    """Load a set for each scenario and, of a generated family, for each size. A missing data set is fetched."""
    families = {name: _family_named(name, keys) for given in keys.scenario for name in sets_named(given) or [given]}
    made = {CORNER, *SUITE_SETS}
    generated = sum(family is not None for family in families.values())
    sizes = list(dict.fromkeys(keys.size or [USUAL_SIZE]))
    for key, applies, where in (
        ("size", generated or CORNER in families, f"a generated family ({', '.join(FAMILIES)}) or {CORNER!r}"),
        ("split", generated, f"a generated family ({', '.join(FAMILIES)})"),
        ("buckets", any(not families[name] and not _is_map(name) for name in families.keys() - made), ".scen rows"),
    ):
        if getattr(keys, key) is not None and not applies:
            raise InputError(f"{key} applies only to {where}")
    cells = sum(whole_number("size", size, SMALLEST_SIZE, LARGEST_SIZE) ** 2 for size in sizes)
    if cells * (generated * (keys.sample or USUAL_SAMPLE) + (CORNER in families)) > MOST_GENERATED_CELLS:
        raise InputError(f"generated maps may have {MOST_GENERATED_CELLS:,} cells in all; lower sample or size")

    sets: list[ProblemSet] = []
    for name, family in families.items():
        if family:
            sets += _generated(family, sizes, keys)
        elif name in SUITE_SETS:
            sets.append(ProblemSet(name, suite_problems(name)[: keys.sample]))
        elif name == CORNER:
            sets.append(ProblemSet(name, [corner_trap(size) for size in sorted(sizes)]))
        else:
            sets.append(ProblemSet(name, _listed(_locate(name, folder), keys)))
    return list({each.name: each for each in sets}.values())


def _family_named(name: str, keys: StudyKeys) -> str | None:
    """Take `rooms`, `Rooms-v0` or `AgentSearch/Rooms-v0`. `maze` and `random` are also the names of data sets."""
    family = name.removeprefix("AgentSearch/").removesuffix("-v0").lower()
    if family in FAMILIES and name in DATA_SETS and keys.size is None and keys.split is None:
        log.info("%r is taken as the MovingAI data set. For the generated family, give a size.", name)
        return None
    return family if family in FAMILIES else None


def _generated(family: str, sizes: list[int], keys: StudyKeys) -> Iterator[ProblemSet]:
    """Seed 0 gives the keys 0, 1, 2 and so on. Other seeds give other keys, and a larger sample extends a smaller."""
    first = keys.seed << 32
    for size in sizes:
        workshop = Workshop.of(family, size, keys.split or "test", make_movement())
        problems = [workshop.problem(first + index) for index in range(keys.sample or USUAL_SAMPLE)]
        yield ProblemSet(f"{family} {size}×{size}", problems)


def _is_map(name: str) -> bool:
    return name.lower().endswith(".map")


def _locate(name: str, folder: Path) -> str:
    """Return the path of a file relative to the study's folder or, if there is none, the name as it is."""
    if re.search(r"[\x00-\x1f]", name):
        raise InputError(f"the scenario {name!r} holds a control character; {BACKSLASH_HINT}")
    path = folder / os.path.expanduser(name.replace("\\", "/"))  # noqa: PTH111 (it takes any text without raising)
    if os.path.isfile(path):  # noqa: PTH113 (likewise)
        return str(path)
    is_path = name.lower().endswith((".scen", ".map")) and name.partition("/")[0] not in DATA_SETS
    if is_path or os.path.isfile(name):  # noqa: PTH113
        raise InputError(f"there is no file {path}; paths are relative to the study file")
    return name


def _listed(source: str, keys: StudyKeys) -> Scenario:
    if _is_map(source):
        grid_map = fetching_if_missing(lambda: load_map(source))
        return Scenario.of(random_problems(grid_map, keys.sample or USUAL_SAMPLE, keys.seed))
    buckets = None if keys.buckets is None else set(keys.buckets)
    scenario = fetching_if_missing(lambda: load_scenario(source, buckets))
    if empty := sorted((buckets or set()) - set(np.unique(scenario.rows["bucket"]).tolist())):
        warnings.warn(f"{source}: no problem is in bucket {', '.join(map(str, empty))}", InputWarning, stacklevel=2)
    if keys.sample is None:
        return scenario
    if keys.sample > len(scenario):
        log.info("%s has only %d problems to sample from, so all are run.", source, len(scenario))
    return scenario.sample(keys.sample, keys.seed)
