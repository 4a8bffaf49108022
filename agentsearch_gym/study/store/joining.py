"""The results of a study, from one folder or from several that are joined.

docs/reference/results-format.md lists the columns.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from agentsearch_gym.errors import InputError
from agentsearch_gym.study.plan.configurations import without_seed
from agentsearch_gym.study.plan.information import pooled_information
from agentsearch_gym.study.store.columns import Value
from agentsearch_gym.study.store.older_formats import open_study
from agentsearch_gym.study.store.stored import ProblemSetFacts, Series, StoredStudy
from agentsearch_gym.trials.result import LEARNING_COUNTS

Folders: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True, eq=False)
class StudyResults:
    """The results of a study, which are what a report is made from.

    Attributes:
        notes: The first folder's, among them `title`, `description`, `baseline`, `published` and `report`. Only a
            single folder has a `subject`.
        runs: The runs of all the series, as `load_results` gives them.
        stored: The study in each folder.
    """

    series: list[Series]
    notes: dict[str, Any]
    problem_sets: list[ProblemSetFacts]
    package_versions: list[str]
    runs: pl.DataFrame
    stored: list[StoredStudy]


def load_results(folder: Folders) -> pl.DataFrame:
    """Load the runs of a study, finished or not.

    When folders are joined, a label or a scenario's name that stands for other code, problems or map content in a
    later folder gets that folder's name in brackets, and stays apart. An agent that played only some of a scenario's
    problems counts as unfinished. The column `run` is numbered afresh, so replay a run from its own folder. Under
    `keep`, each run stays as its own study played it, so give each folder whole maps.

    Args:
        folder: A study's folder, or a list of folders to join.

    Returns:
        One row for each run that has ended, in the order of the study.
    """
    return read_folders(folder).runs


def load_curves(folder: Folders) -> pl.DataFrame:
    """Load the learning curves of a study, finished or not.

    Args:
        folder: A study's folder, or a list of folders to join.

    Returns:
        One row for each trial. The column `run` joins it to `load_results`.
    """
    curves = pl.concat([each.curves for each in read_folders(folder).series], how="diagonal")
    return curves.sort("run", "trial").collect()


def read_folders(paths: Folders) -> StudyResults:
    """Read a folder, or join several, and give each of the agents' parameters a column."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    studies = [open_study(Path(path).expanduser()) for path in listed]
    folders = [each.folder for each in studies]
    if not folders:
        raise InputError("name at least one folder of results")
    oldest = min(folders, key=lambda each: each.format_version)
    if any(each.format_version != oldest.format_version for each in folders):
        raise InputError(
            f"{oldest.path} has format {oldest.format_version}, whose runs follow earlier rules, so it joins no newer "
            "results; run its study again"
        )
    sets = {each.name: each for each in studies[0].sets}
    series = studies[0].series()
    for added in studies[1:]:
        series = _join(sets, series, added)
    series = with_recipes([_with_true_zeros(each) for each in series])
    series = _with_parameters(series)
    versions = list(dict.fromkeys(each.package_version for each in folders))
    runs = pl.concat(each.runs for each in series)
    notes = folders[0].notes if len(folders) == 1 else folders[0].notes | {"subject": None}
    return StudyResults(
        series=series,
        notes=notes,
        problem_sets=list(sets.values()),
        package_versions=versions,
        runs=runs,
        stored=studies,
    )


def _join(sets: dict[str, ProblemSetFacts], ours: list[Series], added: StoredStudy) -> list[Series]:
    """Pool what has the same name and is the same. What only has the same name is told apart by its folder.

    Args:
        sets: Our sets of problems by name, to which the other study's are added.
    """
    place = str(added.folder.path)
    scenarios = {}  # the name that each of their sets has among ours
    for its_set in added.sets:
        name = its_set.name
        if name in sets and not _same_problems(sets[name], its_set):
            name = f"{name} [{place}]"
        scenarios[its_set.name] = name
        sets[name] = _pooled(sets.get(name), replace(its_set, name=name))
    theirs = [replace(each, scenario=scenarios[each.scenario]) for each in added.series()]
    groups: dict[tuple[object, ...], list[Series]] = {}
    for each in (*ours, *_told_apart(theirs, ours, place)):
        groups.setdefault(_series_key(each), []).append(each)
    series = []
    first = 0
    for name, pooled in sets.items():
        its_groups = [group for group in groups.values() if group[0].scenario == name]
        for group in its_groups:
            series.append(_merged(group, pooled.problems, first))
            first += pooled.count
    return series


def _told_apart(theirs: list[Series], ours: list[Series], place: str) -> Iterator[Series]:
    """Yield their series, with `place` added to each label that stands for another agent or seed among ours."""
    namesakes = ((its, our) for its, our in product(theirs, ours) if without_seed(its.agent) == without_seed(our.agent))
    other_agents = {without_seed(its.agent) for its, our in namesakes if not _same_recipe(its, our)}
    seeds = {each.agent: each.seed for each in ours}
    for each in theirs:
        label = f"{each.agent} [{place}]"
        if without_seed(each.agent) in other_agents:
            recipe = f"{each.recipe_digest} [{place}]"
            yield replace(each, agent=label, algorithm=f"{each.algorithm} [{place}]", recipe_digest=recipe)
        elif seeds.get(each.agent, each.seed) != each.seed:
            yield replace(each, agent=label)
        else:
            yield each


def _series_key(series: Series) -> tuple[object, ...]:
    return series.scenario, series.agent, *sorted(series.settings.items())


def _same_problems(ours: ProblemSetFacts, theirs: ProblemSetFacts) -> bool:
    """Tell whether each problem's number, and each map's name, stands for the same content in both."""
    shared = ours.problems.join(theirs.problems, on="problem")
    contents = pl.col("map_key").unique().sort()
    maps = ours.problems.group_by("map").agg(contents).join(theirs.problems.group_by("map").agg(contents), on="map")
    same_maps = ours.edition == theirs.edition and (maps["map_key"] == maps["map_key_right"]).all()
    return same_maps and (shared["problem_key"] == shared["problem_key_right"]).all()


def _same_recipe(one: Series, other: Series) -> bool:
    """Tell whether two series are of two seeds of one agent, or of one agent that walked alike in the runs of both."""
    if one.seed != other.seed:
        return one.recipe_digest == other.recipe_digest and _same_files(one, other)
    if _series_key(one) == _series_key(other):
        shared = one.runs.join(other.runs, on="problem")
        if (shared["total_cost"] != shared["total_cost_right"]).any():
            return False
    return one.digest == other.digest and _same_files(one, other)


def _same_files(ours: Series, theirs: Series) -> bool:
    """Tell whether the files that both agents read had the same content."""
    return all(theirs.files.get(name, digest) == digest for name, digest in ours.files.items())


def _pooled(ours: ProblemSetFacts | None, theirs: ProblemSetFacts) -> ProblemSetFacts:
    """Return the problems of both sets. If neither set contains the other, the result is no one sample."""
    if ours is None:
        return theirs
    left_out = sorted({*ours.without_wall, *theirs.without_wall})
    ours, theirs = (replace(each, without_wall=left_out) for each in (ours, theirs))
    problems = pl.concat([ours.problems, theirs.problems]).unique("problem").sort("problem")
    if len(problems) in (ours.count, theirs.count):
        return ours if len(problems) == ours.count else theirs
    buckets = sorted({*ours.buckets, *theirs.buckets}) if ours.buckets and theirs.buckets else None
    maps = problems["map_key"].n_unique()
    return replace(ours, problems=problems, count=len(problems), buckets=buckets, sample=None, seed=None, maps=maps)


def _merged(group: list[Series], problems: pl.DataFrame, first: int) -> Series:
    """Take each problem's run from the first series in which it did not fail, and number the runs from `first`."""
    numbers = problems.select("problem", number=pl.int_range(first, first + pl.len()))
    runs = pl.concat([each.runs.with_columns(source=at) for at, each in enumerate(group)], how="diagonal")
    runs = runs.sort(pl.col("error").is_not_null(), "source").unique("problem", keep="first")
    runs = runs.join(numbers, on="problem").sort("number")
    renumbered = pl.col("number").alias("run")
    curves = [
        each.curves.join(runs.filter(source=at).select("run", "number").lazy(), on="run", maintain_order="left")
        for at, each in enumerate(group)
    ]
    names = {"agent": pl.lit(group[0].agent), "scenario": pl.lit(group[0].scenario)}
    runs = runs.with_columns(renumbered, **names).drop("number", "source")
    joined = pl.concat(curves, how="diagonal").with_columns(renumbered).drop("number")
    information = pooled_information([each.information for each in group])
    return replace(group[0], information=information, planned=len(problems), runs=runs, curves=joined)


def _with_true_zeros(series: Series) -> Series:
    """One run cannot tell an agent that learned nothing from one that does not count it, but the agent's others can."""
    runs = series.runs
    curves = series.curves
    for name in LEARNING_COUNTS:
        if runs[name].is_null().all():
            continue
        filled = pl.col(name).fill_null(0)
        runs = runs.with_columns(pl.when(pl.col("error").is_null()).then(filled))
        if name in curves.collect_schema():
            curves = curves.with_columns(filled)
    return replace(series, runs=runs, curves=curves)


def with_recipes(series: list[Series]) -> list[Series]:
    """Give the agents that differ only in `seed` the label that they share."""
    names: dict[Series, str] = {}
    for recipe in _grouped_by_recipe(series):
        seeds: dict[tuple[object, ...], Series] = {}  # A seed that is listed under two labels counts once.
        for each in sorted(recipe, key=lambda each: each.agent != without_seed(each.agent)):
            seeds.setdefault((each.seed, each.scenario, *sorted(each.settings.items())), each)
        if len({each.seed for each in seeds.values()}) > 1:
            names |= dict.fromkeys(seeds.values(), _shared_label(list(seeds.values())))
    return [replace(each, recipe=names.get(each)) for each in series]


def _grouped_by_recipe(series: list[Series]) -> list[list[Series]]:
    groups: list[list[Series]] = []
    for each in series:
        for group in groups:
            if all(each.recipe_digest == other.recipe_digest and _same_files(each, other) for other in group):
                group.append(each)
                break
        else:
            groups.append([each])
    return groups


def _shared_label(seeds: list[Series]) -> str:
    """Take the shortest spelling, but name all the labels if the user gave the seeds different ones."""
    labels = dict.fromkeys(without_seed(each.agent) for each in seeds)
    return min(labels, key=len) if len({each.algorithm for each in seeds}) == 1 else " / ".join(labels)


def _with_parameters(series: list[Series]) -> list[Series]:
    """Give all the series' runs the same columns: those stored, `counting`, and one for each parameter."""
    stored = pl.concat([each.runs.clear() for each in series], how="diagonal")
    columns = [pl.Series("counting", [each.counting for each in series])]
    names = dict.fromkeys(name for each in series for name in each.parameters)
    for name in names:
        heading = name
        while heading in (*stored.columns, "counting") or (heading != name and heading in names):
            heading = f"agent_{heading}"
        columns.append(_column(heading, [each.parameters.get(name) for each in series]))
    widened = []
    for at, each in enumerate(series):
        own = (pl.lit(column[at], column.dtype).alias(column.name) for column in columns)
        widened.append(replace(each, runs=pl.concat([stored, each.runs], how="diagonal").with_columns(own)))
    return widened


def _column(heading: str, values: list[Value]) -> pl.Series:
    """Make a column of numbers or of true and false if all the values allow it, and otherwise of text."""
    kinds = {type(each) for each in values if each is not None}
    if any(type(each) is int and abs(each) >= 2**63 for each in values):  # No column of numbers holds it exactly.
        kinds.add(str)
    for allowed, dtype in (({int}, pl.Int64), ({int, float}, pl.Float64), ({bool}, pl.Boolean)):
        if kinds <= allowed:
            return pl.Series(heading, values, dtype)
    texts = [each if each is None or isinstance(each, str) else str(each).lower() for each in values]
    return pl.Series(heading, texts, pl.String)
