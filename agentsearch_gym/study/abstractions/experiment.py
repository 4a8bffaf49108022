"""Choosing the problems, and running the experiment into a folder from which it can resume."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.abstraction import PAPER_VARIANTS, Measures, build, build_hierarchy, plane
from agentsearch_gym.agents.abstraction.refinement import REFINEMENTS
from agentsearch_gym.agents.abstraction.variants import parse_variant
from agentsearch_gym.core.paths import PathSearch
from agentsearch_gym.core.problem import BaseMap, BaseProblem
from agentsearch_gym.core.space import GRAPH
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.problems.datasets import catalog, downloads
from agentsearch_gym.problems.loader import Source, leading_source
from agentsearch_gym.study.abstractions import KIND
from agentsearch_gym.study.jobs import pools, runner
from agentsearch_gym.study.jobs.folder import ResultsFolder
from agentsearch_gym.study.jobs.package import package_digest
from agentsearch_gym.study.jobs.task import Tables, Task

PAPER_BUCKET = 127
BUCKET_WIDTH = 4
FEWEST_IN_BUCKET = 10
MOST_PROBLEMS_A_MAP = 100_000

OPTIMA_TABLES = {"optima": {"optimal_cost": float, "astar_nodes": int}}
TABLES: dict[str, dict[str, type]] = {
    "hierarchies": {"map": str, "variant": str, "levels": int, **Measures.__annotations__},
    "queries": {
        **dict.fromkeys(("start_x", "start_y", "goal_x", "goal_y"), int),  # on a map
        **dict.fromkeys(("start", "goal"), str),  # on a graph
        **OPTIMA_TABLES["optima"],
        "long": bool,  # counts towards the mean number of nodes
        "sampled": bool,  # counts towards suboptimality and the curves
        **{f"{name}_{column}": kind for name in REFINEMENTS for column, kind in (("cost", float), ("nodes", int))},
    },
}


@dataclass(frozen=True)
class FindOptima(Task):
    """Finds each problem's optimal cost, and how many nodes A* expands on it.

    The lengths that problem files list are not used, since those of wc3maps512 come from terrain with heights.
    """

    problems: Sequence[BaseProblem]  # all on one map

    def compute(self) -> Tables:
        tasks = [problem.search_task(None) for problem in self.problems]
        search = PathSearch.on(tasks[0].space)
        costs = []
        nodes = []
        for task in tasks:
            costs.append(task.cheapest_units(search) / task.unit)
            nodes.append(search.state.expansions)
        return {"optima": {"optimal_cost": np.array(costs), "astar_nodes": np.array(nodes)}}


@dataclass(frozen=True)
class MeasureVariant(Task):
    """Builds one hierarchy on one map, measures it, and solves the problems with each kind of refinement."""

    map: BaseMap
    variant: str
    seed: int
    problems: Sequence[BaseProblem]
    known: dict[str, NDArray[np.generic]]  # the other columns of "queries" that are known beforehand

    def compute(self) -> Tables:
        hierarchy = build_hierarchy(self.map, self.variant, self.seed)
        problems = self.problems
        queries = dict(self.known)
        if rows := [problem.columns() for problem in problems]:
            queries |= {name: np.array([row[name] for row in rows]) for name in rows[0] if name in TABLES["queries"]}
        for refinement in REFINEMENTS:
            costs = np.zeros(len(problems))
            nodes = np.zeros(len(problems), np.int64)
            for index, problem in enumerate(problems):
                # The paper's heap broke no ties, which costs more expansions than the default here.
                route = hierarchy.find_path(problem.start, problem.goal, refinement=refinement, ties="arbitrary")
                assert route is not None, "a scenario holds only problems that have a path"
                costs[index] = route.cost
                nodes[index] = route.expansions
            queries |= {f"{refinement}_cost": costs, f"{refinement}_nodes": nodes}
        about = {"map": self.map.name, "variant": self.variant, "levels": len(hierarchy.level_sizes)}
        return {"hierarchies": [about | hierarchy.measures._asdict()], "queries": queries}


@dataclass(frozen=True)
class Experiment:
    """The maps, problems and abstractions to measure. Make one with `Experiment.on`."""

    sources: list[str]
    maps: Sequence[tuple[BaseMap, Sequence[BaseProblem]]]  # each with its problems
    variants: list[str]
    sample: int
    seed: int
    editions: dict[str, str] = field(default_factory=dict)  # by source
    on_graphs: bool = False

    @classmethod
    def on(
        cls,
        sources: Sequence[str] = (),
        variants: Sequence[str] = (),
        problems: int = 200,
        sample: int = 20_000,
        seed: int = 0,
        map_folder: str | None = None,
        cost: str | None = None,
        undirected: bool = False,
    ) -> "Experiment":
        """Load the maps and problems.

        Args:
            sources: Data sets, problem files or maps; or else graphs. By default, the bundled maps.
            variants: By default, the paper's 19, or on graphs the 11 of them that need no grid.
            problems: How many to draw on a map that comes without any.
            sample: The most problems that suboptimality is measured on. They are evenly spaced.
            seed: For drawing problems and for building hierarchies.
            map_folder: Where a problem file's maps are, if not in a usual place.
            cost: The attribute that holds a graph's costs, as for `load_graph`.
            undirected: Whether to make each arc of a graph two-way, as for `load_graph`.
        """
        chosen = list({rule.name: rule for rule in map(parse_variant, variants or PAPER_VARIANTS)}.values())
        problems = whole_number("problems", problems, highest=MOST_PROBLEMS_A_MAP)
        sample = whole_number("sample", sample)
        seed = whole_number("seed", seed, 0, 2**32 - 1)
        listed = list(dict.fromkeys(sources))
        names = listed or [f"{name}.map" for name in catalog.bundled_files(".map")]
        origins = [Source(name, cost=cost, undirected=undirected, map_folder=map_folder) for name in names]
        leading = leading_source(names)
        _check_alike(origins, leading, has_graph_options=cost is not None or undirected)
        on_graphs = leading.space == GRAPH  # the paper measured grids, and several of its variants need one
        if on_graphs:
            chosen = [rule for rule in chosen if variants or not rule.family.needs_grid]
            for rule in chosen:
                rule.check_needs_no_grid(leading.name)
        offers = {each.name: downloads.fetching_if_missing(partial(each.offer, problems, seed)) for each in origins}
        maps = _by_map(chain.from_iterable(offer.problems for offer in offers.values()))
        check_can_be_built_on: Callable[..., object] = plane.coordinates_of if on_graphs else build.check_map
        for place, _ in maps:
            check_can_be_built_on(place)
        return cls(
            sources=listed,
            maps=maps,
            variants=[rule.name for rule in chosen],
            sample=sample,
            seed=seed,
            editions={name: offer.edition for name, offer in offers.items()},
            on_graphs=on_graphs,
        )

    @cached_property
    def identity(self) -> dict[str, object]:
        """All that the results depend on. A folder is resumed only by an experiment with the same identity."""
        ends = [(each.start, each.goal) for _, on_map in self.maps for each in on_map]
        problems = hashlib.sha256(repr(ends).encode()).hexdigest()
        maps = [[grid_map.name, grid_map.digest] for grid_map, _ in self.maps]
        settings = {"variants": self.variants, "sample": self.sample, "seed": self.seed}
        return {"maps": maps, "problems": problems, **settings, "package code": package_digest()}

    @property
    def name(self) -> str:
        """A name for its folder, which only the same experiment shares."""
        return f"{KIND}-{hashlib.sha256(json.dumps(self.identity).encode()).hexdigest()[:8]}"

    def run(
        self, out: Path, workers: int | None, scheduler: str | None = None, progress: runner.OnProgress = None
    ) -> ResultsFolder:
        """Run the tasks that the folder lacks.

        The optimal costs are found first, as a job of their own, because they decide which problems are measured.
        """
        identity = self.identity
        count = len(self.maps) * len(self.variants)
        notes = {"sources": self.sources, "editions": self.editions, "graphs": self.on_graphs}
        folder = ResultsFolder.describing(out, KIND, identity, TABLES, count, **notes)
        optima = ResultsFolder.describing(out / "optima", f"{KIND} optima", identity, OPTIMA_TABLES, len(self.maps))
        with pools.open_pool(workers, scheduler, package_digest()) as pool, folder.claim(), optima.claim():
            runner.run_tasks([FindOptima(problems) for _, problems in self.maps], optima, pool, progress)
            failures = optima.failures()
            if len(failures):
                task, error, _ = failures.row(0)
                raise InputError(f"{self.maps[task][0].name}: finding the optimal costs failed: {error}")
            runner.run_tasks(self._tasks(optima), folder, pool, progress)
        return folder

    def _tasks(self, optima: ResultsFolder) -> list[MeasureVariant]:
        columns = {each.name: each.to_numpy() for each in optima.read("optima")}
        map_numbers = columns.pop("task")
        if self.on_graphs:  # graphs differ in scale, so each gives its own longest tenth
            parts = np.split(columns["optimal_cost"], np.flatnonzero(np.diff(map_numbers)) + 1)
            columns["long"] = np.concatenate([_longest_tenth(costs) for costs in parts])
        else:
            columns["long"] = long_problems(columns["optimal_cost"])
        spacing = math.ceil(len(map_numbers) / self.sample)
        columns["sampled"] = np.arange(len(map_numbers)) % spacing == 0
        tasks = []
        for number, (grid_map, on_map) in enumerate(self.maps):
            own = {name: values[map_numbers == number] for name, values in columns.items()}
            chosen = own["long"] | own["sampled"]
            problems = list(compress(on_map, chosen))
            known = {name: values[chosen] for name, values in own.items()}
            tasks += [MeasureVariant(grid_map, variant, self.seed, problems, known) for variant in self.variants]
        return tasks


def _check_alike(origins: Sequence[Source], leading: Source, has_graph_options: bool) -> None:
    """Refuse a mixture of maps and graphs, and options for graphs beside maps."""
    if any(each.space != leading.space for each in origins):
        raise InputError(f"{leading.name} is no graph, and maps and graphs cannot be pooled: measure them apart")
    if has_graph_options and "cost" not in leading.options:
        raise InputError("cost and undirected are for graphs, and no graph is given")


def _by_map(problems: Iterable[BaseProblem]) -> list[tuple[BaseMap, list[BaseProblem]]]:
    """Group problems by their map and its name, since bg512 has one map under two names."""
    groups: dict[tuple[BaseMap, str], list[BaseProblem]] = {}
    for problem in problems:
        groups.setdefault((problem.map, problem.map.name), []).append(problem)
    return [(place, on_map) for (place, _), on_map in groups.items()]


def long_problems(optimal_costs: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark the problems whose work is averaged: the paper's bucket, or if that has too few, the longest tenth."""
    in_bucket = optimal_costs // BUCKET_WIDTH == PAPER_BUCKET
    enough = np.count_nonzero(in_bucket) >= FEWEST_IN_BUCKET
    return np.asarray(in_bucket) if enough else _longest_tenth(optimal_costs)


def _longest_tenth(optimal_costs: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray(optimal_costs >= np.quantile(optimal_costs, 0.9))
