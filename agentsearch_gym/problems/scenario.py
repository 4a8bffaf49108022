"""`load_scenario`, and the `Scenario` that it returns: one table, since a data set has some hundred thousand rows."""

import csv
import hashlib
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.problem import Movement
from agentsearch_gym.core.reprs import counted
from agentsearch_gym.errors import InputError, InputWarning, whole_number
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.jit import record_type
from agentsearch_gym.problems.costs import Costs, CostSource, describe_costs, letters_of, load_costs
from agentsearch_gym.problems.datasets.catalog import ProblemFiles, files_of_set, find_scenario
from agentsearch_gym.problems.datasets.layouts import places_of_map
from agentsearch_gym.problems.formats.scen_file import ScenRow, read_scen
from agentsearch_gym.problems.formats.text_files import File, is_file
from agentsearch_gym.problems.generators.suite import sets_named, suite_problems
from agentsearch_gym.problems.maps import is_file_name, load_playable_map, names_a_map, read_map_file
from agentsearch_gym.problems.problem import Problem

ScenarioSource: TypeAlias = str | os.PathLike[str] | Sequence[Problem]
Folder: TypeAlias = str | os.PathLike[str]

ROW = record_type(
    map=np.int32,  # an index into the scenario's maps
    start=(np.int32, 2),
    goal=(np.int32, 2),
    bucket=np.int32,  # -1 if none was listed
    listed_cost=np.float64,  # NaN likewise
    line=np.int32,  # in the problem file, or 0
    index=np.int32,  # among the playable problems of the whole scenario
)
_FAULTS = ("with a start or goal off the map", "with a start or goal on a blocked cell", "with an unreachable goal")


class Scenario(Sequence[Problem]):
    """Problems that can all be played.

    Attributes:
        maps: The maps that they are on.
        rows: One `ROW` for each problem.
        edition: A few words that identify the whole scenario, of which this may be a part.
    """

    def __init__(self, maps: Sequence[GridMap], rows: NDArray[np.void], edition: str) -> None:
        used, renumbered = np.unique(rows["map"], return_inverse=True)
        self.maps = [maps[number] for number in used]
        self.rows = rows.copy()
        self.rows["map"] = renumbered
        self.edition = edition

    @classmethod
    def of(cls, problems: Iterable[Problem]) -> "Scenario":
        """Gather problems, and refuse any whose goal is unreachable."""
        if isinstance(problems, Scenario):
            return problems
        listed = list(problems) if isinstance(problems, Iterable) else []
        if not listed or not all(isinstance(problem, Problem) for problem in listed):
            raise InputError("a scenario must be a name, a path, or a list of one or more problems")
        numbers: dict[tuple[str, GridMap], int] = {}  # each map's index, by its name and its content
        rows = []
        for index, problem in enumerate(listed):
            number = numbers.setdefault((problem.map.name, problem.map), len(numbers))
            bucket = -1 if problem.bucket is None else problem.bucket
            rows.append((number, problem.start, problem.goal, bucket, problem.listed_cost, 0, index))
        scenario = cls([grid_map for _, grid_map in numbers], np.array(rows, ROW), "")
        scenario.edition = _edition_of(scenario)
        faulty = np.flatnonzero(_faults(scenario))
        if len(faulty):
            raise listed[faulty[0]].unreachable()
        return scenario

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"Scenario({counted(len(self), 'problem')} on {counted(len(self.maps), 'map')})"

    @overload
    def __getitem__(self, index: int) -> Problem: ...
    @overload
    def __getitem__(self, index: slice | NDArray[np.integer] | NDArray[np.bool_]) -> "Scenario": ...
    def __getitem__(self, index: int | slice | NDArray[np.integer] | NDArray[np.bool_]) -> "Problem | Scenario":
        if isinstance(index, slice | np.ndarray):
            return Scenario(self.maps, self.rows[index], self.edition)
        number, start, goal, bucket, cost, _, whole_index = self.rows[index].item()
        problem = Problem(
            self.maps[number],
            start,
            goal,
            bucket=None if bucket < 0 else bucket,
            listed_cost=None if np.isnan(cost) else cost,
            index=whole_index,
        )
        vars(problem)["_is_known_reachable"] = True
        return problem

    def sample(self, count: int, seed: int) -> "Scenario":
        """Draw `count` different problems, or all if there are no more, and keep their order."""
        random = np.random.RandomState(seed)  # NumPy promises never to change this sequence
        return self[np.sort(random.permutation(len(self))[:count])]

    def by_map(self) -> Iterator[tuple[GridMap, NDArray[np.intp]]]:
        """Yield each map with the places in `rows` of its problems."""
        order = np.argsort(self.rows["map"], kind="stable")
        firsts = np.searchsorted(self.rows["map"][order], np.arange(1, len(self.maps)))
        return zip(self.maps, np.split(order, firsts), strict=True)


def load_scenario(
    source: ScenarioSource,
    buckets: int | Collection[int] | None = None,
    map_folder: Folder | None = None,
    costs: CostSource = None,
    *,
    movements: Collection[Movement] = (),
) -> Scenario:
    """Load problems from a file, a bundled set, a data set such as `dao`, `dao/den520d`, `table1` or `suite-v1`.

    Rows that cannot be played are left out, with one `InputWarning` that counts them. If no row is left, that is an
    error.

    Args:
        source: A path, a name, or a list of problems.
        buckets: Keep only the rows that list one of these buckets. Each problem keeps its `index`.
        map_folder: The folder that holds a problem file's maps, if they are not in a usual place.
        costs: For each of the maps, as `load_map` takes them.
        movements: Rules of movement. Terrain that is too dear for one is refused before its problems are checked.

    Returns:
        A sequence of `Problem`, with the attributes `maps` and `edition` and the method `sample(count, seed)`.
    """
    loaded = load_costs(costs)
    if buckets is not None:
        given = buckets if isinstance(buckets, Collection) else [buckets]
        buckets = [whole_number("a bucket", each, 0) for each in given]
    if isinstance(source, str) and sets_named(source):
        source = suite_problems(source)
    if isinstance(source, str | os.PathLike):
        found = find_scenario(source)
        name = os.fspath(source)
        if is_file(name) and names_a_map(name) and is_file_name(name):
            raise InputError(f"{name}: this is a map, not a problem file; give it as the map")
        listed = _read(found, _checked_folder(map_folder), letters_of(loaded))
        listed = _on_terrain(listed, loaded, movements)
        return _playable_part(listed, _in_buckets(listed, buckets, name), name, name_line=len(found.files) == 1)
    whole = _on_terrain(Scenario.of(source), loaded, movements)
    return whole if buckets is None else whole[_in_buckets(whole, buckets, "the scenario")]


def _checked_folder(given: Folder | None) -> Path | None:
    if given is None:
        return None
    folder = os.path.expanduser(str(given))  # noqa: PTH111 (unlike Path's methods, these take any text)
    if not os.path.isdir(Path(folder)):  # noqa: PTH112
        raise InputError(f"the map folder {str(given)!r} is not a folder")
    return Path(folder)


def _in_buckets(scenario: Scenario, buckets: Collection[int] | None, name: str) -> NDArray[np.bool_]:
    if buckets is None:
        return np.ones(len(scenario), bool)
    chosen = np.isin(scenario.rows["bucket"], list(buckets))
    if not chosen.any():
        raise InputError(f"{name}: no problem is in bucket {', '.join(map(str, buckets))}")
    return chosen


def _on_terrain(scenario: Scenario, costs: Costs, movements: Collection[Movement]) -> Scenario:
    if costs is None:
        return scenario
    maps = [load_playable_map(each, costs, movements) for each in scenario.maps]
    return Scenario(maps, scenario.rows, f"{scenario.edition}, {describe_costs(costs)}")


def _read(found: ProblemFiles, map_folder: Path | None, also_free: str) -> Scenario:
    """Return every row of the files, playable or not. Each map is read once."""
    of_set = files_of_set(found.data_set, "map") if found.data_set and map_folder is None else {}
    maps: list[GridMap] = []
    tables = []
    number_at: dict[str, int] = {}  # by a map's file, its index in `maps`

    def number_of(row: ScenRow, file: File) -> int:
        """Return the index of the likeliest map that has the row's size, in which 0 fits any map."""
        places = places_of_map(row, file, map_folder, of_set)
        for place in places:
            if str(place) not in number_at:
                number_at[str(place)] = len(maps)
                maps.append(read_map_file(place, also_free))
            number = number_at[str(place)]
            if row.width in (0, maps[number].width) and row.height in (0, maps[number].height):
                return number
        misfit = maps[number_at[str(places[0])]]
        hint = "; x and y look swapped" if (row.width, row.height) == misfit.shape else ""
        raise InputError(
            f"{file}, line {row.line}: this row is for a map {row.width} wide and {row.height} high, "
            f"but {misfit.name} is {misfit.width} wide and {misfit.height} high{hint}"
        )

    for file in found.files:
        numbers: dict[tuple[str, int, int], int] = {}
        table = []
        for row in read_scen(file):
            wanted = (row.map_path, row.width, row.height)
            if wanted not in numbers:
                numbers[wanted] = number_of(row, file)
            table.append((numbers[wanted], row.start, row.goal, row.bucket, row.length, row.line, 0))
        tables.append(np.array(table, ROW))
    listed = Scenario(maps, np.concatenate(tables), "")
    listed.edition = found.origin + _edition_of(listed, "" if found.origin else found.data_set)
    return listed


def _edition_of(whole: Scenario, data_set: str = "") -> str:
    """Describe a whole scenario's rows, unplayable ones included, in a few words that differ if its problems do.

    Each map's cells are hashed with the buckets, starts and goals of its rows, so the result does not depend on how
    the files were saved or zipped.
    """
    rows = whole.rows
    columns = np.column_stack([rows["bucket"], rows["start"], rows["goal"]]).astype("<i4")
    digests = [
        hashlib.sha256(grid_map.digest.encode() + columns[places].tobytes()).hexdigest()[:12]
        for grid_map, places in whole.by_map()
    ]
    of_all = hashlib.sha256("".join(digests).encode() + rows["map"].astype("<i4").tobytes()).hexdigest()[:8]
    text = f"{counted(len(rows), 'problem')} listed, digest {of_all}"
    if all(digest in _first_edition() for digest in digests):
        return f"first edition, {text}"
    return f"not the first edition, {text}" if data_set in _first_edition().values() else text


@cache
def _first_edition() -> dict[str, str]:
    """Return the digest of each map's problems in the first edition of three data sets, with the set's name."""
    with (Path(__file__).parent / "datasets/first_edition.csv").open(encoding="utf-8", newline="") as stream:
        return {row["digest"]: row["set"] for row in csv.DictReader(stream)}


def _playable_part(whole: Scenario, chosen: NDArray[np.bool_], source: str, name_line: bool) -> Scenario:
    """Number the rows that can be played, and return the chosen ones. Say how many of those are left out, and why."""
    faults = _faults(whole)
    whole.rows["index"] = np.cumsum(faults == 0) - 1
    listed = whole[chosen]
    faults = faults[chosen]
    if not faults.any():
        return listed
    counts = np.bincount(faults, minlength=len(_FAULTS) + 1)
    why = ", ".join(f"{counts[fault]:,} {words}" for fault, words in enumerate(_FAULTS, 1) if counts[fault])
    if name_line:
        why += f" (first on line {listed.rows['line'][faults > 0][0]})"
    if 2 * np.count_nonzero(_faults(listed, swapped=True)) < np.count_nonzero(faults):
        why += "; x and y look swapped: x is the column and comes first"
    if faults.all():
        raise InputError(f"{source}: none of its problems can be played: {why}")
    left_out = f"{np.count_nonzero(faults):,} of {len(listed):,} problems"
    warnings.warn(f"{source}: left out {left_out}: {why}", InputWarning, stacklevel=3)
    return listed[np.flatnonzero(faults == 0)]


def _faults(scenario: Scenario, swapped: bool = False) -> NDArray[np.int64]:
    """Return for each row which of the `_FAULTS` it has, counting from 1, or 0 if it can be played."""
    faults = np.zeros(len(scenario), np.int64)
    for grid_map, indices in scenario.by_map():
        rows = scenario.rows[indices]
        ends = np.stack([rows["start"], rows["goal"]])  # indexed [end, row, axis]
        x, y = ends[..., 0], ends[..., 1]
        if swapped:
            x, y = y, x
        inside = (x >= 0) & (x < grid_map.width) & (y >= 0) & (y < grid_map.height)
        labels = grid_map.components()[np.where(inside, y, 0), np.where(inside, x, 0)]
        reasons = [~inside.all(axis=0), (labels == 0).any(axis=0), labels[0] != labels[1]]
        faults[indices] = np.select(reasons, [1, 2, 3])
    return faults
