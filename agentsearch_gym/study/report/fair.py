"""The fair report: every problem counts in every figure, whether or not the agent solved it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.ticker import MaxNLocator

from agentsearch_gym.study import statistics
from agentsearch_gym.study.document import figures, page
from agentsearch_gym.study.document.table import Column, Row, Table
from agentsearch_gym.study.report import findings, names, tables
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.figures import paired_plots, plots
from agentsearch_gym.study.report.figures.marks import MOST_LINES, draw, finished
from agentsearch_gym.study.report.groups import RATIO, Group, Section, Stage, paired, quoted
from agentsearch_gym.study.report.tables import AGENT
from agentsearch_gym.study.statistics import Estimate, Sample, mean_of, mean_within, median_of, side_of

_MOST_TRIALS_DRAWN = 10


def on_equal_terms(group: Group) -> bool:
    """Tell whether each agent plays once, afresh on each problem, with the same settings but for step limits."""
    series = [each.series for each in group.entries]
    terms = {frozenset((each.settings | {"max_episode_steps": None}).items()) for each in series}
    return len(terms) == 1 and len({each.agent for each in series}) == len(series) and group.entries[0].independent


@dataclass(frozen=True, eq=False)
class FairStage(Stage):
    """A stage that goes by SPL as well as by distance, unless there is a budget.

    One cut-off run leaves a distance ratio without an upper end, but moves SPL only a little.
    """

    spl: dict[Entry, Sample] = field(default_factory=dict)  # as a mean over the stage's trials
    heading: str = ""  # what its columns begin with

    def spl_difference(self, one: Entry, other: Entry) -> Estimate | None:
        ours, theirs = paired([one, other], self.spl.get)
        return mean_within(ours - theirs, -1, 1, even=0)

    def verdict(self, one: Entry, other: Entry) -> str:
        usual = super().verdict(one, other)
        if usual in (statistics.BETTER, statistics.WORSE) or one.budget:
            return usual
        side = side_of(self.spl_difference(one, other), 0)
        return {1: statistics.BETTER_SPL, -1: statistics.WORSE_SPL, 0: usual}[side]

    def ranked(self, field: Sequence[Entry]) -> list[Entry]:
        if self.measure == "game_time":
            return super().ranked(field)
        return sorted(field, key=lambda each: -self.spl[each].least.mean())

    def may_lead(self, entry: Entry) -> bool:
        return self.measure == "cost" or super().may_lead(entry)

    def claim(self, entry: Entry) -> tuple[str, str]:
        if self.measure == "game_time":
            return super().claim(entry)
        return "does best", f"an SPL of {quoted(mean_of(self.spl[entry]), '.3f')}"


def sections_and_summary(groups: list[Group]) -> tuple[list[Section], Table]:
    """The summary gives each stage's verdict, beside its SPL or, under a budget, the game time that it rests on."""
    sections, scored = [], [_Scores(group) for group in groups]
    cells: dict[Entry, Row] = {each: {} for group in groups for each in group.entries}
    for group, scores in zip(groups, scored, strict=True):
        found = [findings.best(group, stage) for stage in scores.stages]
        sections.append(Section(found, [*paired_plots.ratios(group, scores.stages)], [*scores.body()]))
        for which, stage in zip(("first", "all", "last"), scores.stages, strict=False):
            for each in stage.entries:
                figure = stage.score(each) if each.budget else mean_of(stage.spl[each])
                cells[each][Column(f"{which} {'time over optimal' if each.budget else 'SPL'}", ".3f")] = figure
                cells[each][Column(f"{which} verdict")] = scores.verdict(stage, each).removesuffix(" often")
    judged = [each.first for each in scored if each.first.pairs]  # joined folders may differ in budget and baseline
    how = dict.fromkeys(f"on {groups[0].words(each.measure)}, against {tables.baseline_name(each)}" for each in judged)
    note = "SPL is optimal cost over distance walked. " * any(not each.budget for each in cells)
    return sections, tables.summary_of(groups, cells, (note + f"Verdicts are {', or '.join(how)}." * bool(how)).strip())


class _Scores:
    """The SPL of a group's entries in each trial and each stage, and the tables and figures made from it."""

    def __init__(self, group: Group) -> None:
        self.group, self.number = group, group.suffix or "-1"
        trials = group.entries[0].fixed_trials or 1
        self.spl = {each: [*map(spl, each.by_trial(range(1, trials + 1)))] for each in group.entries}
        self.first = self._stage("first", "First trial", "first", "", slice(1))
        self.stages, self.baselines = [self.first], dict(self.first.pairs)
        if trials > 1:
            whole = self._stage(f"{trials}-trials", f"Over {trials:,} trials", "total", "all-trials ", slice(None))
            self.stages += [whole, self._stage("last", "Last trial", "last", "last-trial ", slice(-1, None))]
        # The fewest steps that any agent was allowed on each problem, or NaN where none had a limit.
        self.limits = np.fmin.reduce(np.concatenate([each.column("max_episode_steps") for each in group.entries]))

    def body(self) -> Iterator[page.Block]:
        for each in self.group.entries:
            if len(errors := each.series.runs["error"].drop_nulls()):
                yield f"{len(errors):,} runs of {each.name.typed} raised, and count as unsolved. {errors[0]}"
        for stage in self.stages:
            yield from findings.against_the_baseline(self.group, stage)
        yield self._scores()
        if self.baselines:
            yield self._differences()
        for stage in self.stages[1:]:
            yield from tables.comparisons(self.group, stage)
        yield from plots.sweeps(self.group, [self.first])
        yield from paired_plots.profile(self.group, [self.first])
        if len(self.stages) > 1:
            yield self._curves()
        yield from tables.work(self.group, self.first)

    def _stage(self, name: str, title: str, prefix: str, heading: str, trials: slice) -> FairStage:
        means = {}
        for each, by_trial in self.spl.items():
            means[each] = by_trial[0].between(*np.mean([(one.least, one.most) for one in by_trial[trials]], axis=0))
        return FairStage(name, title, prefix, self.group.entries, self.group.baseline, means, heading)

    def verdict(self, stage: FairStage, entry: Entry) -> str:
        return stage.verdict(entry, self.baselines[entry]) if entry in self.baselines else "baseline"

    def _scores(self) -> Table:
        rows = []
        limited = not np.isnan(self.limits).all()
        for each in self.group.entries:
            cells: Row = {AGENT: each.name}
            baseline = self.baselines.get(each)
            for quantity in dict.fromkeys(["cost", self.first.measure]):
                ratio = self.first.compare(each, baseline, quantity).ratio if baseline else None
                cells[Column(f"{self.group.words(quantity)} ratio", RATIO)] = ratio
            cells[Column("verdict", "")] = self.verdict(self.first, each)
            runs = each.sample(each.optima)
            cells[Column("share solved", ".1%")] = mean_within(runs.between(each.solved, np.ones(each.solved.shape)))
            if limited:
                in_limit = each.solved & ~(each.column("first_moves") > self.limits)
                cells[Column("solved in limit", ".1%")] = mean_within(runs.between(in_limit, in_limit | ~each.ended))
            cells[Column("SPL", ".3f")] = mean_within(self.first.spl[each])
            cells[Column("cost over optimal", ".2f")] = mean_of(self.first.over_optimal(each))
            for stage in self.stages[1:]:
                cells[Column(f"{stage.heading}SPL", ".3f")] = mean_within(stage.spl[each])
                cells[Column(f"{stage.heading}verdict", "")] = self.verdict(stage, each)
            cells.setdefault(Column("last-trial SPL", ".3f"), cells[Column("SPL", ".3f")])
            rows.append(cells | _effort(each, self.group.words("expansions")))
        title = f"{self.group.scenario}: {self.group.entries[0].series.planned:,} problems, {self._limit_words()}"
        title += f", with {self.group.terms}" * bool(self.group.terms)
        note = "Solved in limit holds every agent to that step limit." if limited else ""
        return Table.of_rows(f"scores{self.number}", title, rows, note)

    def _limit_words(self) -> str:
        if np.isnan(limits := self.limits).all():
            return "no step limit"
        steps = " to ".join(f"{limit:,.0f}" for limit in sorted({np.nanmin(limits), np.nanmax(limits)}))
        held = [each.name.printed for each in self.group.entries if (each.column("max_episode_steps") == limits).any()]
        return f"at most {steps} steps a trial" + f" for {names.listed(held)}" * (len(held) < len(self.group.entries))

    def _differences(self) -> Table:
        measure, stages = self.group.words(self.first.measure), {each.heading: each for each in self.stages}
        stages.setdefault("last-trial ", self.first)
        rows = []
        for each, other in self.first.pairs:
            found = self.first.compare(each, other, self.first.measure)
            gaps = {Column(f"{key}SPL", "+.3f"): stage.spl_difference(each, other) for key, stage in stages.items()}
            cells: Row = {AGENT: each.name, Column(f"{measure} ratio", RATIO): found.ratio}
            rows.append(cells | tables.wins_and_losses(found) | gaps)
        note = f"Ratios are the agent's {measure} over the baseline's, and SPL is the agent's minus the baseline's."
        title = self.group.titled(f"Problem by problem, against {tables.baseline_name(self.first)}")
        return Table.of_rows(f"differences{self.number}", title, rows, note)

    def _curves(self) -> page.Plot:
        _, (axes,) = figures.grid_figure([2.4])
        for each, by_trial in list(self.spl.items())[:MOST_LINES]:
            trials = np.unique(np.linspace(1, len(by_trial), _MOST_TRIALS_DRAWN, dtype=int)).tolist()
            draw(axes, trials, [mean_within(by_trial[trial - 1]) for trial in trials], each.style, each.name.printed)
        axes.set(xlabel="trial", ylabel="SPL", ylim=(-0.03, 1.03))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        note = "Means over all the problems, with 95% intervals. An agent that keeps nothing has a level line."
        return finished(axes, self.group, "curves" if self.group.suffix else "curves-1", "SPL, trial by trial", note)


def spl(over_optimal: Sample) -> Sample:
    """A trial that was cut off scores from 0 up to what it would have scored by arriving just then."""
    return over_optimal.between(1 / over_optimal.most, 1 / over_optimal.least)


def _effort(entry: Entry, words: str) -> Row:
    """Return the first trial's expansions a move, their peak, and its microseconds a move."""
    moves = entry.column("first_moves")
    moved = moves > 0
    time = median_of(Sample.of(1e6 * entry.column("first_seconds")[moved] / moves[moved]))
    expansions = np.nansum(entry.column("first_expansions")[moved])  # none for a policy, which does not search
    return {
        Column(f"{words} a move", ",.1f"): float(expansions / moves[moved].sum()) if expansions else None,
        Column(f"peak {words}", ",d"): tables.peak(entry, "expansions") if expansions else None,
        Column("µs a move", ",.1f"): time and time.value,  # an interval would leave out how much the machine varies
    }
