"""Reading one folder of a study, in the present format. `older_formats.open_study` opens a folder of any format."""

import hashlib
import json
import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, cast

import polars as pl

from agentsearch_gym.errors import InputError
from agentsearch_gym.study.jobs.folder import FORMAT_VERSION, INPUTS, ResultsFolder
from agentsearch_gym.study.plan.study_file import ProblemKeys
from agentsearch_gym.study.store.columns import GRAPH_PROBLEM_COLUMNS, PROBLEM_COLUMNS, WALK
from agentsearch_gym.study.store.keys import AgentRecord
from agentsearch_gym.study.user_code.script_agents import ScriptAgent

log = logging.getLogger(__name__)

KIND = "study"
STUDY_FILE = "study.toml"
VERSIONS_FILE = "versions.json"


@dataclass(frozen=True, eq=False)
class Series(AgentRecord):
    """The runs of one agent, under one choice of the settings, on one set of problems.

    Attributes:
        planned: How many runs there will be when all have ended.
        runs: A row for each run that has ended, failed ones included.
        curves: A row for each trial of those runs.
        counting: The results format by whose rules the runs were played and counted.
        files: The hash of each of the user's files that the agent read, by name.
        then: Whether its maps change once it has converged, so that its runs have a recovery.
        recipe: The label that it shares with the agents that differ from it only in `seed`, if there are any.
    """

    scenario: str
    planned: int
    runs: pl.DataFrame
    curves: pl.LazyFrame = field(default_factory=pl.LazyFrame)
    counting: int = FORMAT_VERSION
    files: dict[str, str] = field(default_factory=dict)
    on_graph: bool = False
    has_doors: bool = False
    then: bool = False
    recipe: str | None = None

    @property
    def seed(self) -> object:
        return (self.defaults | self.parameters).get("seed")

    @property
    def is_bundled_search_agent(self) -> bool:
        """Whether it is one of the package's own agents, and not a policy or a user's."""
        return self.entry_point.startswith("agentsearch_gym.agents.")


@dataclass(frozen=True)
class ProblemSetFacts:
    """A scenario's problems, and how they were chosen. What does not apply, or was not stored, is None.

    Attributes:
        problems: A table that has at least `problem`, `problem_key`, `map` and `map_key`.
        maps: How many different maps the problems are on.
        cost: On a graph, the edge attribute that was taken as the cost.
        without_wall: In a study with `then`, the numbers of the problems that were left out because they have no wall.
    """

    problems: pl.DataFrame = field(compare=False)
    name: str
    count: int
    buckets: list[int] | None = None
    sample: int | None = None
    seed: int | None = None
    maps: int | None = None
    edition: str | None = None
    cost: str | None = None
    has_doors: bool = False
    without_wall: list[int] = field(default_factory=list)


class Origin(NamedTuple):
    """Where a study found its problems and agents, which a replay must find again.

    Attributes:
        keys: The keys of the study file that chose the problems.
        folder: The folder that the study's paths start from.
        working_folder: The current folder of the process that ran the study.
        homes: For each of the manifest's agents, the folder that held its modules.
    """

    keys: ProblemKeys
    folder: Path
    working_folder: Path
    homes: list[Path]


@dataclass(frozen=True)
class StoredStudy:
    """The study that a folder's manifest describes, with those of its runs that have ended.

    Rows are stored under the keys of their runs, and the folder may hold many that this study does not ask for. So
    reading works out the keys that the manifest asks for, and looks each one up. The runs are numbered set by set,
    within a set agent by agent, and then in the order of the problems.
    """

    folder: ResultsFolder

    problem_columns = (*PROBLEM_COLUMNS, *GRAPH_PROBLEM_COLUMNS, "map_key")
    """The columns by which a row's problem can be found again in its scenario."""

    @property
    def agents(self) -> list[AgentRecord]:
        return [AgentRecord.from_manifest(each) for each in self.folder.identity["agents"]]

    @cached_property
    def sets(self) -> list[ProblemSetFacts]:
        sets = []
        for each in self.folder.identity["problems"]:
            problems = self._problems_in(self.folder.root / INPUTS / each["file"])
            facts = {key: value for key, value in each.items() if key != "file"}
            sets.append(ProblemSetFacts(problems, maps=problems["map_key"].n_unique(), **facts))
        return sets

    def series(self) -> list[Series]:
        """Return a series for each agent on each set, in the order of the runs' numbers."""
        files = {each["id"]: each["files"] for each in read_versions(self.folder.root)}
        all_runs = self._runs()
        series = []
        first = 0
        for facts, agent in product(self.sets, self.agents):
            names = {"agent": pl.lit(agent.agent), "scenario": pl.lit(facts.name)}
            runs = _numbered(all_runs, first, facts.count).with_columns(**names)
            record = replace(agent, settings={"slip": 0.0} | agent.settings)  # Older formats had no slips.
            series.append(
                Series(
                    scenario=facts.name,
                    planned=facts.count,
                    runs=runs.select("run", *names, pl.exclude("run", *names)),
                    curves=self._curves(first, facts.count),
                    counting=self.folder.format_version,
                    files=files.get(agent.version, {}),
                    on_graph="start" in facts.problems.columns,
                    has_doors=facts.has_doors,
                    then="then" in facts.problems.columns,
                    **vars(record),
                )
            )
            first += facts.count
        return series

    def first_failure(self) -> tuple[str, str | None] | None:
        """Return the error and the traceback of the first run that failed, if any did."""
        failures = self._planned().join(self.folder.failures(), on="task").sort("run")
        return (failures["error"][0], failures["traceback"][0]) if len(failures) else None

    def first_walk(self, run: int) -> str | None:
        """Return a run's entry in the column `WALK`, if it has one."""
        if WALK not in self.folder.tables["runs"]:
            return None
        wanted = self._ended.filter(run=run).select("task", "part")
        return cast(str | None, self.folder.scan("runs", wanted).select(WALK).collect().item())

    def origin(self) -> Origin:
        """If the study's own folder is gone, as on another machine, the current folder stands in for it."""
        noted = self.folder.notes["origin"]
        folder = Path(noted["folder"]) if Path(noted["folder"]).is_dir() else Path.cwd()
        return Origin(
            keys=ProblemKeys(**noted["keys"]),
            folder=folder,
            working_folder=Path(noted["working folder"]),
            homes=[Path(home) for home in noted["homes"]],
        )

    def script(self, digest: str) -> ScriptAgent:
        """Return the stored pickle of an agent that a script or notebook defined."""
        pickled = (self.folder.root / INPUTS / f"{digest}.pickle").read_bytes()
        return ScriptAgent(digest, modules=frozenset(), pickled=pickled, python=self.folder.notes.get("python"))

    def _problems_in(self, file: Path) -> pl.DataFrame:
        content = file.read_bytes() if file.is_file() else b""
        if hashlib.sha256(content).hexdigest() != file.stem:
            raise InputError(f"{file} is damaged or missing: run the study again, which writes it")
        return pl.read_parquet(content)

    def _planned(self) -> pl.DataFrame:
        """Return each run's number, its key as `task`, and the columns that describe its problem."""
        in_order = product(self.sets, self.agents)
        tables = (each.problems.with_columns(task=agent.run_keys(each.problems)) for each, agent in in_order)
        return pl.concat(list(tables), how="diagonal").drop("problem_key").with_columns(run=pl.int_range(pl.len()))

    @cached_property
    def _ended(self) -> pl.DataFrame:
        """The planned runs that are stored, each with the `part` that holds it."""
        return self._planned().join(self.folder.index().select("task", "part"), on="task", maintain_order="left")

    def _runs(self) -> pl.DataFrame:
        described = [name for name in self._ended.columns if name not in ("task", "part")]
        runs = self.folder.scan("runs", self._ended).sort("run")
        return runs.select(*described, pl.exclude(*described, "task", WALK)).collect()

    def _curves(self, first: int, count: int) -> pl.LazyFrame:
        wanted = _numbered(self._ended, first, count).select("run", "task", "part")
        return self.folder.scan("curves", wanted).select("run", pl.exclude("run", "task"))


def read_versions(root: Path) -> list[dict[str, Any]]:
    """Return what `user_code.versions` has recorded. If that is lost, the runs of users' agents are played again."""
    file = root / INPUTS / VERSIONS_FILE
    try:
        return list(json.loads(file.read_bytes())) if file.exists() else []
    except ValueError:
        log.warning("%s is damaged, so the runs of your own agents cannot be built on.", file)
        return []


def _numbered(runs: pl.DataFrame, first: int, count: int) -> pl.DataFrame:
    """Return the rows whose numbers are among the `count` from `first` on. The rows must be in order."""
    return runs[runs["run"].search_sorted(first) : runs["run"].search_sorted(first + count)]
