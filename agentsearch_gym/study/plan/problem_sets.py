"""From a study's `scenario` and the keys beside it to the problems themselves."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import zip_longest
from pathlib import Path

import polars as pl

from agentsearch_gym.core.problem import BaseMap, BaseProblem, Movement
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid.moves import make_movement
from agentsearch_gym.problems.costs import is_cost_file
from agentsearch_gym.problems.datasets.catalog import DATA_SETS, NotFoundError
from agentsearch_gym.problems.datasets.downloads import fetching_if_missing
from agentsearch_gym.problems.formats.text_files import is_file
from agentsearch_gym.problems.generators.shapes import CORNER, corner_trap
from agentsearch_gym.problems.generators.suite import SUITE, SUITE_SETS, sets_named, suite_problems
from agentsearch_gym.problems.generators.workshop import ALL_FAMILIES, LARGEST_SIZE, SMALLEST_SIZE, Workshop
from agentsearch_gym.problems.loader import Source, numbers_from
from agentsearch_gym.problems.maps import is_file_name
from agentsearch_gym.problems.scenario import Scenario
from agentsearch_gym.study.plan.run_settings import RunSettings
from agentsearch_gym.study.plan.study_file import BACKSLASH_HINT, ProblemKeys, path_from
from agentsearch_gym.study.plan.walls import Change, wall_across
from agentsearch_gym.study.store.columns import CHANGE_COLUMNS, GRAPH_PROBLEM_COLUMNS, PROBLEM_COLUMNS
from agentsearch_gym.study.store.keys import problem_key

log = logging.getLogger(__name__)

USUAL_SIZE = 32
USUAL_SAMPLE = 100
MOST_GENERATED_CELLS = 2**30


@dataclass(frozen=True)
class ProblemSet:
    """Problems that are averaged together.

    Attributes:
        numbers: Each one's index in its whole scenario. Where problems are made or drawn it is their key, and for a
            corner its size.
        facts: Those of `buckets`, `sample`, `seed`, `edition` and `without_wall` that apply.
        changes: In a study with `then`, what happens to each problem once its agent has converged.
    """

    name: str
    problems: Sequence[BaseProblem]
    numbers: Sequence[int]
    facts: dict[str, object]
    changes: Sequence[Change] = ()

    @property
    def maps(self) -> Sequence[BaseMap]:
        return self.problems.maps if isinstance(self.problems, Scenario) else [each.map for each in self.problems]

    @cached_property
    def table(self) -> pl.DataFrame:
        """The columns that describe each problem in the results, with its `problem_key` and `map_key`."""
        rows = []
        for number, each, change in zip_longest(self.numbers, self.problems, self.changes):
            row = {"problem_key": problem_key(each, change), "map": each.map.name, "problem": number, **each.columns()}
            if change:
                row |= change._asdict()
            rows.append(row)
        types = {"problem_key": int} | PROBLEM_COLUMNS | GRAPH_PROBLEM_COLUMNS | CHANGE_COLUMNS
        map_keys = pl.Series([each.map.digest[:16] for each in self.problems])
        return pl.DataFrame(rows, {name: types[name] for name in rows[0]}).with_columns(map_key=map_keys)

    def changed(self, then: Sequence[str], settings: RunSettings) -> list["ProblemSet"]:
        """Return a set for each kind of change. They leave out the problems that have no wall, and list them.

        Nothing converges among doors, so such a set stays as it is.
        """
        if self.problems[0].has_doors:
            return [self]
        found = [wall_across(each, settings) for each in self.problems]
        walls = {at: wall for at, wall in enumerate(found) if wall}
        if not walls:
            raise InputError(f"then: no wall makes a path of {self.name} longer and leaves its goal reachable")
        problems = [self.problems[at] for at in walls]
        numbers = [self.numbers[at] for at in walls]
        facts = self.facts | {"without_wall": sorted(map(int, set(self.numbers) - set(numbers)))}
        return [
            ProblemSet(
                name=f"{self.name}, then {kind}",
                problems=problems,
                numbers=numbers,
                facts=facts,
                changes=[Change(kind, *wall) for wall in walls.values()],
            )
            for kind in dict.fromkeys(then)
        ]


def problem_sets(
    keys: ProblemKeys, folder: Path, movements: Collection[Movement] = (), fetch: bool = True
) -> list[ProblemSet]:
    """Load a set for each scenario and, of a generated family, for each size. With `fetch`, get a missing data set."""
    names = [name for given in keys.scenario for name in sets_named(given) or [given]]
    families = {name: _family_named(name, keys) for name in names}
    loaded = [name for name, family in families.items() if not family and name not in (CORNER, *SUITE_SETS)]
    sources = {name: _source(name, keys, folder) for name in loaded}
    has_corner = CORNER in families
    generated = sum(family is not None for family in families.values())
    sizes = list(dict.fromkeys(keys.size or [USUAL_SIZE]))
    _refuse_idle_keys(keys, sources.values(), generated > 0, has_corner)
    _refuse_too_many_cells(sizes, maps_of_each_size=generated * (keys.sample or USUAL_SAMPLE) + int(has_corner))

    sets: list[ProblemSet] = []
    for name, family in families.items():
        if family:
            sets += _generated(family, sizes, keys)
        elif name in SUITE_SETS:
            problems = suite_problems(name)[: keys.sample]
            sets.append(ProblemSet(name, problems, numbers=range(len(problems)), facts={}))
        elif name == CORNER:
            corners = [corner_trap(size) for size in sorted(sizes)]
            sets.append(ProblemSet(name, corners, numbers=sorted(sizes), facts={}))
        else:
            sets.append(_loaded(name, sources[name], keys, movements, fetch))
    return list({each.name: each for each in sets}.values())


def _refuse_idle_keys(keys: ProblemKeys, sources: Iterable[Source], has_family: bool, has_corner: bool) -> None:
    """Refuse a key that applies to none of the study's scenarios."""
    options = {option for source in sources for option in source.options}
    for key, applies, where in (
        ("size", has_family or has_corner, f"a generated family ({', '.join(ALL_FAMILIES)}) or {CORNER!r}"),
        ("split", has_family, f"a generated family ({', '.join(ALL_FAMILIES)})"),
        ("buckets", "buckets" in options, ".scen rows"),
        ("map_folder", "map_folder" in options, "a problem file"),
        ("costs", "costs" in options, "a map or a problem file"),
        ("cost", "cost" in options, "a graph"),
        ("undirected", "undirected" in options, "a graph"),
    ):
        if getattr(keys, key) is not None and not applies:
            raise InputError(f"{key} applies only to {where}")


def _refuse_too_many_cells(sizes: list[int], maps_of_each_size: int) -> None:
    cells = sum(whole_number("size", size, SMALLEST_SIZE, LARGEST_SIZE) ** 2 for size in sizes)
    if cells * maps_of_each_size > MOST_GENERATED_CELLS:
        raise InputError(f"generated maps may have {MOST_GENERATED_CELLS:,} cells in all; lower sample or size")


def _family_named(name: str, keys: ProblemKeys) -> str | None:
    """Take `rooms`, `Rooms-v0` or `AgentSearch/Rooms-v0`. `maze` and `random` are also the names of data sets."""
    family = name.removeprefix("AgentSearch/").removesuffix("-v0").lower()
    if family in ALL_FAMILIES and name in DATA_SETS and keys.size is None and keys.split is None:
        log.info("%r is taken as the MovingAI data set. For the generated family, give a size.", name)
        return None
    return family if family in ALL_FAMILIES else None


def _generated(family: str, sizes: list[int], keys: ProblemKeys) -> Iterator[ProblemSet]:
    numbers = numbers_from(keys.seed, keys.sample or USUAL_SAMPLE)
    for size in sizes:
        workshop = Workshop.of(family, size, keys.split or "test", make_movement())
        name = f"{family} {size}×{size}"
        if keys.split not in (None, "test"):
            name += f" {keys.split}"
        yield ProblemSet(name, [workshop.problem(key) for key in numbers], numbers, {"seed": keys.seed})


def _source(name: str, keys: ProblemKeys, folder: Path) -> Source:
    """Take a name as a file's path from the study's folder or, if there is no such file, as it is."""
    if re.search(r"[\x00-\x1f]", name):
        raise InputError(f"the scenario {name!r} holds a control character; {BACKSLASH_HINT}")
    path = str(path_from(folder, name))
    if is_file(path):
        name = path
    elif (is_file_name(name) and name.partition("/")[0] not in DATA_SETS) or is_file(name):
        raise InputError(f"there is no file {path}; paths are relative to the study file")
    costs = path_from(folder, keys.costs) if is_cost_file(keys.costs) else keys.costs
    map_folder = None if keys.map_folder is None else path_from(folder, keys.map_folder)
    buckets = None if keys.buckets is None else sorted(set(keys.buckets))
    return Source(
        name, costs=costs, cost=keys.cost, undirected=keys.undirected or False, map_folder=map_folder, buckets=buckets
    )


def _loaded(name: str, source: Source, keys: ProblemKeys, movements: Collection[Movement], fetch: bool) -> ProblemSet:
    load = partial(source.offer, keys.sample or USUAL_SAMPLE, keys.seed, movements, in_lots=True)
    try:
        offer = fetching_if_missing(load) if fetch else load()
    except NotFoundError as error:
        raise InputError(f"{error}, or a generated set ({', '.join([SUITE, *ALL_FAMILIES, CORNER])})") from None
    facts = offer.facts
    if offer.is_listed and keys.sample is not None and keys.sample <= len(offer.problems):  # otherwise all are run
        offer = offer.sample(keys.sample, keys.seed)
        facts = facts | {"sample": keys.sample, "seed": keys.seed}
    return ProblemSet(name, offer.problems, offer.numbers, facts)
