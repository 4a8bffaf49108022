"""The tables of details. There is one of each kind, with a column for the set of problems."""

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
import polars as pl

from agentsearch_gym.study.document.table import Column, Row, Table
from agentsearch_gym.study.plan.information import Information
from agentsearch_gym.study.report import layout
from agentsearch_gym.study.report.entries import Entry, Flags
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.layout import AGENT, CPU, FINAL_PATHS, STAGE
from agentsearch_gym.study.report.names import BUDGET, listed
from agentsearch_gym.study.report.ranking import Ranking
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.report.stages import DISTANCE, RECOVERY, SPL, score_of
from agentsearch_gym.study.statistics import AT_LEAST, Estimate, Sample, Values, mean_of, median_of
from agentsearch_gym.study.store.stored import Series

MEMORY = Column("memory kB", ",.0f")

_WORK = ("expansions", "generated", "updates", "work", "waits", "game_time")
_CLAIMS = {True: "yes", False: "no", None: "not stated"}
_MOST_FAILURES_LISTED = 20
_KINDS: dict[str, Callable[[Series], bool]] = {
    "any agent": lambda series: True,
    "real-time": lambda series: bool(series.real_time),
    "real-time and agent-centered": lambda series: bool(series.real_time and series.agent_centered),
}


def _of_entries(
    results: Results, cells: Callable[[Group, Entry], Row], groups: Sequence[Group] | None = None
) -> list[Row]:
    """Make a row for each entry. One with no result gets no figures, since its bounds would look like the best."""
    rows = []
    for group in results.sets if groups is None else groups:
        for each in group.entries:
            names = layout.set_cell(results, group) | {AGENT: layout.flagged_name(each)}
            rows.append(names | cells(group, each) if each.has_results else names)
    return rows


def ranking(results: Results) -> Iterator[Table]:
    """List the algorithms in order for each stage and budget, with the setting that got each its place."""
    rows = []
    for group in results.headlines:
        for contest in group.contests:
            for stage in contest.stages:
                order = Ranking(stage)
                for each in order.best:
                    cells = layout.set_cell(results, group)
                    cells[STAGE] = layout.stage_name(stage)
                    cells[Column("with")] = contest.terms or None
                    cells[Column("place", "d")] = order.place_of(each)
                    cells[AGENT] = layout.flagged_name(each)
                    cells[Column(stage.measure.score, stage.measure.score_format)] = stage.score(each)
                    cells[FINAL_PATHS] = stage.longer(each) or None
                    cells[CPU] = layout.cpu_milliseconds(stage, each)
                    rows.append(cells)
    note = "A place holds the best algorithm that is left, and those that it does not clearly beat. CPU time is a mean."
    if rows:
        yield Table.of_rows("ranking", "The algorithms in order, each at its best setting", rows, note)


def picks(results: Results) -> Iterator[Table]:
    """Name for each budget the quickest algorithms of each kind."""
    rows = []
    for contest, stage in results.rounds(results.headlines):
        if not contest.entries[0].budget or not Ranking(stage).is_tested:
            continue
        cells = layout.set_cell(results, contest)
        cells[STAGE] = layout.stage_name(stage)
        cells[Column("with")] = contest.terms
        for kind, admits in _KINDS.items():
            order = Ranking(stage, [each for each in stage.entries if admits(each.series)])
            leaders = order.best if len(order.best) == 1 else next(iter(order.places), [])
            cells[Column(kind)] = listed([stage.named(each) for each in leaders]) or None
        rows.append(cells)
    if rows:
        note = "The algorithm of each kind with the least game time, and then any that it does not clearly beat."
        yield Table.of_rows("picks", "What to pick", rows, note)


def scores(results: Results) -> Table:
    """Give every agent's scores in a fair report."""

    def cells(group: Group, entry: Entry) -> Row:
        row: Row = {}
        for stage in group.stages:
            spl = score_of(entry, stage.figures(entry, SPL), SPL)
            row[Column(stage.title, SPL.score_format, "SPL")] = spl and spl.value
        # The fewest steps that any agent was allowed on each problem, or NaN where none had a limit.
        limits = np.fmin.reduce(np.concatenate([each.column("max_episode_steps") for each in group.entries]))
        row[Column("solved", ".1%", "first trial")] = _share(entry, entry.solved)
        if not np.isnan(limits).all():
            in_limit = entry.solved & ~(entry.column("first_moves") > limits)
            row[Column("solved in limit", ".1%", "first trial")] = _share(entry, in_limit)
        cost = score_of(entry, entry.over_optimal("first_cost"), DISTANCE)
        row[Column(DISTANCE.score, DISTANCE.score_format, "first trial")] = cost and cost._replace(low=None, high=None)
        return row

    note = "Solved in limit holds every agent to the tightest step limit. Distance over optimal is a geometric mean."
    return Table.of_rows("scores", "Every agent's scores", _of_entries(results, cells, results.groups), note)


def _share(entry: Entry, runs: Flags) -> float | None:
    share = mean_of(entry.played(entry.sample(runs.astype(float))))
    return share and share.value


def effort(results: Results) -> Table:
    """Give what a move costs each agent in a fair report, and the means of its own counters."""

    def cells(group: Group, entry: Entry) -> Row:
        moves = entry.column("first_moves")
        moved = moves > 0
        if not moved.any():
            return {}
        row: Row = {}
        if expansions := np.nansum(entry.column("first_expansions")[moved]):  # A policy does not search.
            row[Column(f"{group.words('expansions')} a move", ",.1f")] = float(expansions / moves[moved].sum())
            row[Column(f"peak {group.words('expansions')}", ",d")] = _peak(entry, "expansions")
        row[Column("µs a move", ",.1f")] = float(1e6 * entry.column("first_seconds")[moved].sum() / moves[moved].sum())
        return row | {Column(name, ",.1f"): mean_of(entry.spent(f"first_{name}")) for name in _own_counters(entry)}

    note = "In the first trial. A policy's time is its share of a batch, and far less than one decision would take."
    return Table.of_rows("work", "Computation", _of_entries(results, cells, results.headlines), note)


def _own_counters(entry: Entry) -> list[str]:
    columns = entry.series.runs.columns
    firsts = [key.removeprefix("first_") for key in columns if key.startswith("first_")]
    return [name for name in firsts if f"total_{name}" in columns and name not in ("cost", "moves", *_WORK)]


def means(results: Results, resources: Collection[Column] = (CPU, MEMORY)) -> Table:
    """Make a table like Table 1 of the 2011 paper, with the planning time and the memory that the paper asks for."""
    is_timed = any(each.budget for each in results.entries)
    quantities = ("cost", "game_time" if is_timed else "expansions")
    any_longer = any(each.excess for each in results.entries)

    def cells(group: Group, entry: Entry) -> Row:
        row = _headlines(group, entry, quantities, mean_of)
        if CPU in resources:
            row[CPU] = layout.cpu_milliseconds(group.stages[min(1, len(group.stages) - 1)], entry)
        if MEMORY in resources:
            memory = mean_of(entry.spent("memory_bytes"))
            row[MEMORY] = memory and memory._replace(value=memory.value / 1000)
        return row | {FINAL_PATHS: layout.final_paths(entry)} if any_longer else row

    notes = list(dict.fromkeys(map(_about_totals, results.sets)))
    if CPU in resources and any(each.series.runs["setup_seconds"].sum() for each in results.entries):
        notes.append("CPU time leaves out set-up that serves a whole map.")
    return Table.of_rows("means", layout.titled("Means", results), _of_entries(results, cells), " ".join(notes).strip())


def medians(results: Results) -> Table:
    rows = _of_entries(results, lambda group, entry: _headlines(group, entry, ("cost", "expansions"), median_of))
    return Table.of_rows("medians", "Medians", rows, " ".join(dict.fromkeys(map(_about_totals, results.sets))).strip())


def _headlines(
    group: Group, entry: Entry, quantities: Sequence[str], statistic: Callable[[Sample | None], Estimate | None]
) -> Row:
    """An entry that played a single trial has no totals."""
    stages = {"first": (entry, "first")}
    if entry.fixed_trials != 1:
        stages["total"] = entry, "total"
    for after in group.recovering:
        if after.key == entry.key:
            stages[RECOVERY] = after, "total"
    row: Row = {}
    for name, (its, prefix) in stages.items():
        for quantity in quantities:
            row[Column(f"{name} {group.words(quantity)}", ",.0f")] = statistic(its.spent(f"{prefix}_{quantity}"))
        if name == "total":
            row[Column("trials", ",.1f")] = statistic(entry.spent("trials"))
    return row


def _about_totals(group: Group) -> str:
    """Say how many trials the totals are over, and for which entries that differs."""
    totals = [stage for stage in group.stages[1:] if stage.name != RECOVERY]
    if not totals:
        return ""
    usual, *others = sorted(totals, key=lambda stage: -len(stage.entries))
    series = usual.entries[0].series
    where = ""
    if series.has_doors:
        where = " among doors"
    elif series.then:
        where = " before the change"
    kinds = [f"{stage.title} for {listed([each.spoken for each in stage.entries])}" for stage in others]
    exceptions = f", but {'; '.join(kinds)}, which cannot be compared" if kinds else ""
    return f"Totals{where} are {usual.title}{exceptions}."


def work(results: Results) -> Table:
    """Give the means of everything that the agents count, their own counters included."""
    rows = []
    for group in results.sets:
        for stage in group.stages:
            for each in stage.entries:
                cells = layout.set_cell(results, group) | {STAGE: layout.stage_name(stage), AGENT: each.name}
                for quantity in (*_WORK, *_own_counters(each)):
                    cells[Column(group.words(quantity), ",.1f")] = mean_of(stage.spent(each, quantity))
                rows.append(cells)
    return Table.of_rows("work", layout.titled("Work", results), rows, "Means. Work is expansions plus updates.")


def details(results: Results) -> Table:
    def cells(group: Group, entry: Entry) -> Row:
        return {
            Column("first-trial revisits", ",.2f"): _revisits(entry.column("first_revisits"), entry.solved),
            Column("total revisits", ",.1f"): _revisits(entry.column("revisits"), entry.complete),
            Column("h learned", ",.0f"): mean_of(entry.spent("learned")),
            Column(f"peak {group.words('expansions')}", ",d"): _peak(entry, "expansions"),
            Column("peak work", ",d"): _peak(entry, "work"),
            Column("first-trial seconds", ".3g"): mean_of(entry.spent("first_seconds")),
            Column("total seconds", ".3g"): mean_of(entry.spent("seconds")),
            Column("first-trial CPU seconds", ".3g"): mean_of(entry.spent("first_cpu_seconds")),
            Column("total CPU seconds", ".3g"): mean_of(entry.spent("cpu_seconds")),
            Column("set-up seconds", ".3g"): mean_of(Sample.of(entry.series.runs["setup_seconds"].drop_nulls())),
        }

    note = (
        "Means, but for a peak, which is the most for one move. Revisits are returns to a cell, for each cell stood "
        "on, and are left out if any run was cut off. Set-up serves many problems on one map."
    )
    return Table.of_rows("details", "Scrubbing, learning and time", _of_entries(results, cells), note)


def _peak(entry: Entry, quantity: str) -> Estimate | None:
    """Return the most that any one move took."""
    peaks = entry.column(f"peak_{quantity}")
    if np.isnan(peaks).all():
        return None
    return Estimate(int(np.nanmax(peaks)), bound="" if entry.complete.all() else AT_LEAST)


def _revisits(revisits: Values, finished: Flags) -> float | None:
    """Unlike the other figures this may fall as a run goes on, so a cut-off run does not bound it."""
    return float(revisits.mean()) if finished.all() else None


def outcomes(results: Results) -> Table:
    rows = []
    for group in results.sets:
        recovered = {each.key: int(each.complete.sum()) for each in group.recovering}
        for each in group.entries:
            counts = {
                "runs": each.ended.size,
                "complete": int(each.complete.sum()),
                "cut off": each.cut_off,
                "failed": each.failures,
                "not run": int((~each.ended).sum()),
                "first-trial solved": int(each.solved.sum()),
                "ended optimal": int(each.series.runs["final_optimal"].sum()),
                "recovered": recovered.get(each.key),
            }
            cells = layout.set_cell(results, group) | {AGENT: each.name}
            rows.append(cells | {Column(header, ",d"): count for header, count in counts.items()})
    note = "A run is cut off by a limit on trials, moves or steps, or when it stalls."
    return Table.of_rows("outcomes", "How the runs ended", rows, note)


def agents(results: Results) -> Table:
    """Spell out what the printed names leave out, and what each agent sees, keeps and was trained on."""
    rows: list[Row] = []
    for label, its in results.entries_by_label().items():
        entry = its[0]
        series, known = entry.series, entry.series.information
        trained = sum(each.trained_problems for each in its)
        cells: Row = {
            AGENT: entry.without(BUDGET).name.printed,
            Column("in the results"): label,
            Column("real-time"): _CLAIMS[series.real_time],
            Column("agent-centered"): _CLAIMS[series.agent_centered],
        }
        if known:
            cells[Column("sees")] = known.sees
            cells[Column("keeps")] = known.keeps
            cells[Column("trained on these maps")] = _training(known, trained)
        cells[Column("parameters")] = ", ".join(f"{key}={value}" for key, value in series.parameters.items())
        rows.append(cells)
    note = "What an agent keeps lasts through the trials of a problem, unless the table says otherwise."
    return Table.of_rows("agents", "The agents", rows, note)


def _training(known: Information, problems: int) -> str | None:
    if known.trained_on is None:
        return None
    if problems:
        return f"yes: {problems:,} problems" if known.is_recorded else f"yes: {problems:,} problems or more"
    return "no" if known.is_recorded else "not recorded"


def failures(results: Results) -> Iterator[Table]:
    rows = []
    for group in results.sets:
        for each in group.entries:
            failed = each.series.runs.drop_nulls("error").group_by("error", maintain_order=True)
            kinds = failed.agg(pl.len(), pl.first("map", "run")).head(_MOST_FAILURES_LISTED)
            for error, count, map_name, run in kinds.rows():
                cells = layout.set_cell(results, group) | {AGENT: each.name, Column("error"): error}
                cells[Column("first on")] = map_name
                cells[Column("first run", "d")] = run
                cells[Column("runs", ",d")] = count
                rows.append(cells)
    if rows:
        note = f"Up to {_MOST_FAILURES_LISTED} errors of each agent. runs.csv has them all."
        yield Table.of_rows("failures", "Failed runs", rows, note)
