"""The tables that every study gets."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agentsearch_gym.problems.generators.suite import SUITE
from agentsearch_gym.study.document.page import NOTES
from agentsearch_gym.study.document.table import Cell, Column, Name, Row, Table
from agentsearch_gym.study.plan.information import Information
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.groups import RATIO, Group, Stage, measure_of
from agentsearch_gym.study.report.names import BUDGET, listed
from agentsearch_gym.study.statistics import AT_LEAST, Comparison, Estimate, Sample, Values, mean_of, median_of

AGENT = Column("agent")
CPU, MEMORY = "CPU ms", "memory kB"

_WORK = ("expansions", "generated", "updates", "work", "waits", "game_time")
_CLAIMS = {True: "yes", False: "no", None: "not stated"}
_MOST_FAILURES_LISTED = 20


def summary(groups: Sequence[Group], resources: Collection[str] = (CPU, MEMORY)) -> Table:
    """Make a table like Table 1 of the 2011 paper, with the planning time and the memory that the paper asks for."""
    home = {each: group for group in groups for each in group.entries}
    cells = {each: _summary_cells(home[each], each, resources) | final_paths([*home], each) for each in home}
    notes = ["Means, of the first trial and in total.", *dict.fromkeys(map(_about_totals, groups))]
    if CPU in resources and any(each.series.runs["setup_seconds"].sum() for each in home):
        notes.append("CPU time leaves out set-up that serves a whole map.")
    return summary_of(groups, cells, " ".join(filter(None, notes)))


def summary_of(groups: Sequence[Group], cells: Mapping[Entry, Row], note: str) -> Table:
    """Make the one compact table of a report, which the commands print too.

    Each agent's rows stand together, so that a table that is cut short still has the first agents on every set.
    """
    places = [(place, each, group) for group in groups for place, each in enumerate(_in_order(group))]
    rows, shared = [], groups[0].terms * all(group.terms == groups[0].terms for group in groups)
    for _, each, group in sorted(places, key=lambda row: row[0]):
        where = group.scenario.removeprefix(f"{SUITE}/") + f", with {group.terms}" * (group.terms != shared)
        name = Name(*(text + f" ({each.missing_runs})" * bool(each.missing_runs) for text in each.name))
        figures = cells[each] if each.has_results else {}  # with none, its bounds would look like the best figures
        rows.append({AGENT: name, **({Column("problems"): where} if len(groups) > 1 else {}), **figures})
    return Table.of_rows("summary", "Summary" + f", with {shared}" * bool(shared), rows, note)


def _in_order(group: Group) -> Iterator[Entry]:
    """Keep the study's order, unless there are budgets. Then rank the agents under each, by their latest stage."""
    if len(group.entries) == 1 or not all(each.budget for each in group.entries):
        yield from group.entries
        return
    for budget in sorted({each.budget or 0 for each in group.entries}):
        field = [each for each in group.entries if each.budget == budget]
        recovering = {after: each for each, after in group.recoveries.items() if each in field}
        ranked = [recovering[each] for each in group.stages[-1].ranked([*recovering])]
        for stage in (*group.stages[1:], group.stages[0]):  # by its totals, if an entry has any
            ranked += stage.ranked([each for each in field if each in stage.entries])
        yield from dict.fromkeys([*ranked, *field])


def _summary_cells(group: Group, entry: Entry, resources: Collection[str]) -> Row:
    effort = "game_time" if any(each.budget for each in group.entries) else "expansions"
    cells: Row = {}
    for stage in ["first"] if entry.fixed_trials == 1 else ["first", "total"]:
        for quantity in ("cost", effort):
            cells[Column(f"{stage} {group.words(quantity)}", ",.0f")] = mean_of(entry.spent(f"{stage}_{quantity}"))
    if entry.fixed_trials != 1:
        cells[Column("trials", ",.1f")] = mean_of(entry.spent("trials"))
    if after := group.recoveries.get(entry):
        for quantity in ("cost", effort):
            cells[Column(f"recovery {group.words(quantity)}", ",.0f")] = mean_of(after.spent(f"total_{quantity}"))
        count = f"{after.complete.sum():,}/{after.complete.size:,}"
        cells[Column("recovered", "")] = count + f", {after.excess} longer" * bool(after.excess)
    used = {CPU: in_thousandths(mean_of(entry.spent("cpu_seconds"))), MEMORY: _kilobytes(entry)}
    return cells | {Column(header, ",.0f"): used[header] for header in resources if used[header]}


def headline_columns(group: Group) -> dict[str, Column]:
    """Return the columns of the medians and the means, by their keys in the results."""
    stages = {"first": "first-trial"} | ({"total": "total"} if len(group.stages) > 1 else {})
    columns = {}
    for prefix, stage in stages.items():
        for quantity in ("cost", "expansions"):
            columns[f"{prefix}_{quantity}"] = Column(f"{stage} {group.words(quantity)}", ",.1f")
    return columns | ({"trials": Column("trials", ",.1f")} if "total" in stages else {})


def comparisons(group: Group, stage: Stage) -> Iterator[Table]:
    """Compare each entry with the baseline's, problem by problem."""
    if not stage.pairs:
        return
    several = len({other for _, other in stage.pairs}) > 1
    rows = []
    for each, other in stage.pairs:
        measure = measure_of([each, other])
        found = stage.compare(each, other, measure)
        cells: Row = {AGENT: each.name, **({Column("baseline"): other.name} if several else {})}
        cells[Column(f"{group.words(measure)} ratio", RATIO)] = found.ratio
        cells[Column("verdict", "")] = stage.verdict(each, other)
        cells |= final_paths(stage.entries, each) if stage.converges else {}
        cells |= wins_and_losses(found)
        for quantity in filter(None, ["cost", group.effort]):
            if quantity != measure and stage.spent(other, quantity) is not None:
                cells[Column(f"{group.words(quantity)} ratio", RATIO)] = stage.compare(each, other, quantity).ratio
        if each.budget and (cpu := stage.compare(each, other, "cpu_seconds").ratio):
            cells[Column("CPU time ratio", RATIO)] = Estimate(cpu.value, bound=cpu.bound)
        rows.append(cells)
    note = "Geometric means of the agent's figure over the baseline's, problem by problem; below 1 is less. "
    judged = "game time where both have a budget, and otherwise of " * any(each.budget for each in stage.entries)
    note += f"The median, the wins and the verdict are of {judged}distance."
    title = group.titled(f"{stage.title}, against {baseline_name(stage)}")
    yield Table.of_rows(f"paired-{stage.name}{group.suffix}", title, rows, note)


def wins_and_losses(found: Comparison) -> Row:
    counts = {Column(header, ",d"): getattr(found, header) for header in ("wins", "ties", "losses", "undecided")}
    return {Column("median ratio", RATIO): found.median_ratio, **counts}


def baseline_name(stage: Stage) -> str:
    """Name the baseline, without whatever its entries differ in."""
    first, *others = dict.fromkeys(other for _, other in stage.pairs)
    differing = [key for key, words in first.details.items() if any(each.details.get(key) != words for each in others)]
    like = " at the nearest lookahead" * ("lookahead" in differing)
    return stage.named(first.without(*differing)) + like


def final_paths(entries: Sequence[Entry], entry: Entry) -> Row:
    """Return the cell that says whether an entry ended on longer paths than the optimum, if any in its table did."""
    if not any(each.excess for each in entries):
        return {}
    optimal = entry.fixed_trials is None and entry.complete.all()  # a run that was cut off might yet end longer
    return {Column("final paths", ""): f"{entry.excess} longer" if entry.excess else "optimal" if optimal else None}


def medians(group: Group) -> Table:
    entries = group.entries
    rows = [{AGENT: each.name, **_headlines(group, each, median_of), **final_paths(entries, each)} for each in entries]
    return Table.of_rows(f"medians{group.suffix}", group.titled("Medians"), rows, _about_totals(group))


def means(group: Group) -> Table:
    rows = []
    for each in group.entries:
        cells: Row = {AGENT: each.name, Column("complete runs", ""): f"{each.complete.sum():,}/{each.complete.size:,}"}
        cells |= _headlines(group, each, mean_of)
        cells[Column(f"peak {group.words('expansions')}", ",d")] = peak(each, "expansions")
        rows.append(cells | final_paths(group.entries, each))
    note = "A few long runs rule a mean, so it has no interval. A peak is the most for one move."
    return Table.of_rows(f"means{group.suffix}", group.titled("Means"), rows, f"{note} {_about_totals(group)}".strip())


def _headlines(group: Group, entry: Entry, statistic: Callable[[Sample | None], Estimate | None]) -> Row:
    """An entry that played a single trial has no totals."""
    return {
        column: statistic(entry.spent(key)) if entry.fixed_trials != 1 or key.startswith("first_") else None
        for key, column in headline_columns(group).items()
    }


def work(group: Group, stage: Stage) -> Iterator[Table]:
    """Yield the means of everything that the agents count, their own counters included."""
    names = dict.fromkeys(key for each in stage.entries for key in each.series.runs.columns)
    firsts = [key.removeprefix("first_") for key in names if key.startswith("first_")]
    own = [each for each in firsts if f"total_{each}" in names and each not in ("cost", "moves")]
    counted = {key: [mean_of(stage.spent(each, key)) for each in stage.entries] for key in (*_WORK, *own)}
    shown = {Column(group.words(quantity), ",.1f"): cells for quantity, cells in counted.items() if any(cells)}
    if len(shown) > 1:
        rows = list(zip([each.name for each in stage.entries], *shown.values(), strict=True))
        note = "Means. Work is expansions plus updates."
        if any(counted["game_time"]):
            note += " Game time is distance plus the waits for moves that took more than work_per_move."
        title = group.titled(f"{stage.title}: work")
        yield Table(f"work-{stage.name}{group.suffix}", title, [AGENT, *shown], rows, note)


def details(group: Group) -> Table:
    rows: list[Row] = [
        {
            AGENT: each.name,
            Column("first-trial revisits", ",.2f"): _revisits(each.column("first_revisits"), each.solved),
            Column("total revisits", ",.1f"): _revisits(each.column("revisits"), each.complete),
            Column("h learned", ",.0f"): mean_of(each.spent("learned")),
            Column("peak work", ",d"): peak(each, "work"),
            Column("first-trial seconds", ".3g"): mean_of(each.spent("first_seconds")),
            Column("total seconds", ".3g"): mean_of(each.spent("seconds")),
            Column("first-trial CPU seconds", ".3g"): mean_of(each.spent("first_cpu_seconds")),
            Column("total CPU seconds", ".3g"): mean_of(each.spent("cpu_seconds")),
            Column(MEMORY, ",.0f"): _kilobytes(each),
            Column("set-up seconds", ".3g"): mean_of(Sample.of(each.series.runs["setup_seconds"].drop_nulls())),
        }
        for each in group.entries
    ]
    return Table.of_rows(f"details{group.suffix}", group.titled("Scrubbing, learning and time"), rows, NOTES["details"])


def outcomes(group: Group) -> Table:
    rows: list[list[Cell]] = []
    for each in group.entries:
        runs, planned = each.series.runs, each.complete.size
        complete, failed = int(each.complete.sum()), each.failures
        counts = planned, complete, len(runs) - complete - failed, failed, planned - len(runs), int(each.solved.sum())
        rows.append([each.name, *counts, int(runs["final_optimal"].sum())])
    headers = "runs", "complete", "cut off", "failed", "not run", "first-trial solved", "ended optimal"
    columns = [AGENT, *(Column(header, ",d") for header in headers)]
    return Table(f"outcomes{group.suffix}", group.titled("How the runs ended"), columns, rows, NOTES["outcomes"])


def agents(groups: list[Group]) -> Table:
    """Spell out what the printed names leave out."""
    rows = []
    for name, series in {each.name: each.series for group in groups for each in group.entries}.items():
        kinds = [_CLAIMS[series.real_time], _CLAIMS[series.agent_centered]]
        parameters = ", ".join(f"{key}={value}" for key, value in series.parameters.items())
        rows.append([name.printed, name.typed, *kinds, parameters])
    columns = [AGENT, Column("in the results"), Column("real-time"), Column("agent-centered"), Column("parameters")]
    return Table("agents", "The agents", columns, rows)


def information(groups: list[Group]) -> Iterator[Table]:
    """Say what each agent sees, keeps and was trained on. Folders that do not store this get no table."""
    entries = [each for group in groups for each in group.entries]
    rows: dict[str, list[Cell]] = {}
    for each in entries:
        if (known := each.series.information) and each.series.agent not in rows:
            on_each_set = {one.series.scenario: one for one in entries if one.series.agent == each.series.agent}
            training = _training(known, sum(one.trained_problems for one in on_each_set.values()))
            rows[each.series.agent] = [each.without(BUDGET).name, known.sees, known.keeps, training]
    if rows:
        columns = [AGENT, Column("sees"), Column("keeps"), Column("trained on these maps")]
        yield Table("information", "What each agent sees and keeps", columns, [*rows.values()], NOTES["information"])


def _training(known: Information, problems: int) -> str | None:
    if known.trained_on is None:
        return None
    if problems:
        return f"yes: {problems:,} problems" if known.is_recorded else f"yes: {problems:,} problems or more"
    return "no" if known.is_recorded else "not recorded"


def failures(groups: list[Group]) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    for each in (entry for group in groups for entry in group.entries):
        failed = each.series.runs.drop_nulls("error").group_by("error", maintain_order=True)
        for error, count, name, run in failed.agg(pl.len(), pl.first("map", "run")).head(_MOST_FAILURES_LISTED).rows():
            rows.append([each.name, error, name, run, count])
    if rows:
        columns = [AGENT, Column("error"), Column("first on"), Column("first run", "d"), Column("runs", ",d")]
        note = f"Up to {_MOST_FAILURES_LISTED} errors of each agent. runs.csv has them all."
        yield Table("failures", "Failed runs", columns, rows, note)


def in_thousandths(estimate: Estimate | None) -> Estimate | None:
    """Turn seconds into milliseconds. Times get no interval, which would leave out how much the machine varies."""
    return estimate and Estimate(1000 * estimate.value, bound=estimate.bound)


def _kilobytes(entry: Entry) -> Estimate | None:
    """Return the mean of what the agent's learning occupied at the end of a run."""
    memory = mean_of(entry.spent("memory_bytes"))
    return memory and memory._replace(value=memory.value / 1000)


def peak(entry: Entry, quantity: str) -> Estimate | None:
    """Return the most that any one move took."""
    peaks = entry.column(f"peak_{quantity}")
    if np.isnan(peaks).all():
        return None
    return Estimate(int(np.nanmax(peaks)), bound="" if entry.complete.all() else AT_LEAST)


def _revisits(revisits: Values, finished: NDArray[np.bool_]) -> float | None:
    """Unlike the other figures this may fall as a run goes on, so a cut-off run does not bound it."""
    return float(revisits.mean()) if finished.all() else None


def _about_totals(group: Group) -> str:
    """Say how many trials the totals are over, and for which entries that differs."""
    totals = [stage for stage in group.stages[1:] if stage.name != "recovery"]
    if not (stages := sorted(totals, key=lambda stage: -len(stage.entries))):
        return ""
    usual, *others = stages
    kinds = [f"{stage.title.lower()} for {listed([each.name.printed for each in stage.entries])}" for stage in others]
    exceptions = f", but {'; '.join(kinds)}, which cannot be compared" if kinds else ""
    where = " among doors" * usual.entries[0].series.has_doors + " before the change" * usual.entries[0].series.then
    return f"Totals{where} are {usual.title.lower()}{exceptions}."
