"""Opening results of any format. All that differs in an older format is converted here, as it is read.

Nothing on disk is changed, and no number is: a folder's `format_version` still tells by which rules its runs were
counted. docs/reference/results-format.md lists those rules.
"""

import importlib
import pickle
import re
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import ModuleType

import polars as pl

from agentsearch_gym.core.registry import agent_entry_points, load_factory
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.jobs.folder import ResultsFolder
from agentsearch_gym.study.plan.configurations import default_parameters
from agentsearch_gym.study.plan.study_file import StudyFile
from agentsearch_gym.study.store.keys import digest_of
from agentsearch_gym.study.store.stored import KIND, STUDY_FILE, Origin, ProblemSetFacts, StoredStudy
from agentsearch_gym.study.user_code.script_agents import ScriptAgent

_PACKAGE = "agentsearch_gym"
_NEW_IN_FORMAT_3 = {"memory_bytes": "int", "first_cpu_seconds": "float", "cpu_seconds": "float", "slip": "float"}
_NAME_AS_MAP_KEY = pl.col("map").alias("map_key")
_MOVED_NAMES_ARE_IN = ("", ".agents.toolkit", ".learning", ".testing", ".problems.scenario")


def open_results(path: Path, kind: str | None = None) -> ResultsFolder:
    """Open a folder for reading, finished or not, and refuse one of another `kind`."""
    folder = ResultsFolder.from_manifest(path, kind)
    return _FolderOfFormat1(**vars(folder)) if folder.format_version == 1 else folder


def open_study(path: Path) -> StoredStudy:
    """Open a study's folder for reading, finished or not."""
    folder = open_results(path, KIND)
    if folder.format_version == 1:
        return _StudyOfFormat1(_manifest_from_format_2(_manifest_from_format_1(folder)))
    if folder.format_version == 2:
        return _StudyOfFormat2(_manifest_from_format_2(folder))
    return StoredStudy(folder)


def _manifest_from_format_2(folder: ResultsFolder) -> ResultsFolder:
    """Format 2 named the policies by another module, and stored no defaults, recipes, slip, memory or CPU time."""
    agents = []
    for agent in folder.identity["agents"]:
        entry_point = agent["entry_point"].replace(f"{_PACKAGE}.learning.policies:", f"{_PACKAGE}.learning:")
        defaults = default_parameters(load_factory(entry_point)) if _is_bundled(entry_point) else {}
        unseeded = defaults | agent["parameters"] | {"seed": None}
        recipe = digest_of(entry_point, agent["script"], agent.get("code"), folder.identity["package code"], unseeded)
        # A model could claim a whole record of its training then, though it had gone on to train elsewhere.
        information = agent.get("information")
        if information:
            information = information | {"is_recorded": False}
        converted = {"entry_point": entry_point, "information": information, "defaults": defaults, "recipe": recipe}
        agents.append(agent | converted)
    tables = folder.tables | {"runs": folder.tables["runs"] | _NEW_IN_FORMAT_3}
    return replace(folder, identity=folder.identity | {"agents": agents}, tables=tables)


class _StudyOfFormat2(StoredStudy):
    """Format 2 knew a map only by its name, and its pickles name modules of this package that have moved since."""

    problem_columns = tuple(name for name in StoredStudy.problem_columns if name != "map_key")

    def script(self, digest: str) -> ScriptAgent:
        return replace(super().script(digest), unpickler=_UnpicklerOfFormat2)

    def _problems_in(self, file: Path) -> pl.DataFrame:
        return super()._problems_in(file).with_columns(_NAME_AS_MAP_KEY)


class _UnpicklerOfFormat2(pickle.Unpickler):
    """A pickle names a class by the module that defined it. If it has moved, look where users import it from."""

    def find_class(self, module: str, name: str) -> object:
        if module.startswith("cloudpickle") and name == "subimport":
            return _import_unless_moved
        if module.partition(".")[0] != _PACKAGE:
            return super().find_class(module, name)
        for place in (module, *(_PACKAGE + each for each in _MOVED_NAMES_ARE_IN)):
            with suppress(ImportError, AttributeError):
                return super().find_class(place, name)
        raise InputError(f"the stored agent uses {module}.{name}, which this version of agentsearch-gym lacks")


def _import_unless_moved(module: str) -> ModuleType:
    """Import a module for a pickle. The modules that the manual names have not moved, so no other is needed.

    Cloudpickle lists others all the same: `agentsearch_gym.briefing`, for code that has `self.briefing`.
    """
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        if module.partition(".")[0] != _PACKAGE:
            raise
        return ModuleType(module)


def _manifest_from_format_1(folder: ResultsFolder) -> ResultsFolder:
    """Convert it to format 2. Format 1 listed the settings apart from the agents, and said less about each agent."""
    identity = {"package code": None, **folder.identity}
    unknown = dict.fromkeys(("script", "real_time", "agent_centered", "version"))
    agents = [agent | unknown for agent in folder.identity["agents"]]
    for agent, settings in zip(agents, folder.identity["settings"], strict=True):
        agent["algorithm"] = _printed_name(agent["label"], agent["entry_point"])
        agent["given"] = agent["parameters"]
        agent["settings"] = settings | {"work_per_move": None, "keep": False}
        agent["digest"] = digest_of(agent["entry_point"], agent["parameters"], agent["code"], identity["package code"])
    return replace(folder, identity=identity | {"agents": agents}, notes={"report": "convergence"} | folder.notes)


class _StudyOfFormat1(StoredStudy):
    """Format 1 kept no lists of problems. Each row has its run's number and describes its own problem.

    Its `problem` is a place in the sample, so two folders share problems only if they share all of a set.
    """

    problem_columns = tuple(name for name in StoredStudy.problem_columns if name not in ("problem", "map_key"))

    @cached_property
    def sets(self) -> list[ProblemSetFacts]:
        sets = []
        for each in self.folder.identity["problems"]:
            maps = len(self.folder.identity["maps"][each["scenario"]]) or None
            problems = {"problem": range(each["count"]), "problem_key": each["sha256"], "map": "", "map_key": ""}
            sets.append(
                ProblemSetFacts(problems=pl.DataFrame(problems), name=each["scenario"], count=each["count"], maps=maps)
            )
        return sets

    def origin(self) -> Origin:
        file = self.folder.path / STUDY_FILE
        if not file.is_file():
            raise InputError(f"{file.parent} has format 1 and no study.toml; use `agentsearch run MAP --start --goal`")
        here = Path.cwd()
        return Origin(keys=StudyFile.read(file).keys, folder=here, working_folder=here, homes=[here] * len(self.agents))

    def _runs(self) -> pl.DataFrame:
        return self.folder.read("runs").drop("task").with_columns(_NAME_AS_MAP_KEY)

    def _curves(self, first: int, count: int) -> pl.LazyFrame:
        curves = self.folder.scan("curves", self.folder.index().select("task", "part"))
        return curves.drop("task").filter(pl.col("run").is_between(first, first + count, closed="left"))


class _FolderOfFormat1(ResultsFolder):
    """Its parts' names had no checksum, so they can lie beside newer ones. A part is intact if it can be read."""

    PART_NAME = re.compile(r"\d+(-failed)?")

    def _is_intact(self, part: Path) -> bool:
        try:
            for table in self.tables:
                pl.read_parquet(part / f"{table}.parquet", glob=False)
        except (FileNotFoundError, NotADirectoryError, pl.exceptions.PolarsError):
            return False
        return True


def _is_bundled(entry_point: str) -> bool:
    return entry_point.startswith(f"{_PACKAGE}.") and entry_point in agent_entry_points().values()


def _printed_name(label: str, entry_point: str) -> str:
    """Format 1 stored no printed names, so look up that of a bundled agent that went by its own name."""
    name = label.partition(":")[0]
    by_own_name = _is_bundled(entry_point) and agent_entry_points().get(name) == entry_point
    printed = getattr(load_factory(name), "printed_name", "") if by_own_name else ""
    return printed or name
