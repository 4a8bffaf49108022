"""Which agent to pick for a budget of work a move: the agents in order of game time, with their kinds."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from matplotlib.axes import Axes

from agentsearch_gym.study.document.figures import TEXT, grid_figure, plain
from agentsearch_gym.study.document.page import NOTES, Plot
from agentsearch_gym.study.document.table import Cell, Column, Table
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.figures.marks import BOUND, MOST_LINES, draw, finished, remark, use_log_scale
from agentsearch_gym.study.report.groups import Group, Stage
from agentsearch_gym.study.report.names import listed
from agentsearch_gym.study.report.tables import AGENT, final_paths, in_thousandths
from agentsearch_gym.study.statistics import Estimate, geometric_mean_of
from agentsearch_gym.study.store.stored import Series

MOST_CONTESTS = 6
_MOST_ACROSS = 2
_ONE_LINE, _LETTERS_AN_INCH, _INCHES_BESIDE_NAMES = 80, 21, 2.4
_KINDS: dict[tuple[bool | None, bool | None], tuple[str, str]] = {  # by whether it is real-time, and agent-centered
    (True, True): ("real-time and agent-centered", "o"),
    (True, False): ("real-time, not agent-centered", "s"),
    **{(False, centered): ("not real-time", "D") for centered in (True, False, None)},
}
_FIELDS: dict[str, Callable[[Series], bool]] = {
    "any agent": lambda series: True,
    "real-time": lambda series: bool(series.real_time),
    "real-time and agent-centered": lambda series: bool(series.real_time and series.agent_centered),
}


class Budgets:
    """The contests of a group in which several agents were timed. There are none if there would be too many."""

    def __init__(self, group: Group) -> None:
        self.group = group
        self.rounds: list[tuple[Group, Stage]] = []  # each stage of each contest
        timed = [each for each in group.contests if each.entries[0].budget]
        for contest in timed if len(timed) <= MOST_CONTESTS else ():
            self.rounds += [(contest, stage) for stage in contest.stages if len(stage.ranked(stage.entries)) > 1]

    def figure(self) -> Iterator[Plot]:
        if not self.rounds:
            return
        across = min(_MOST_ACROSS, len({contest for contest, _ in self.rounds}))
        rows = [self.rounds[first : first + across] for first in range(0, len(self.rounds), across)]
        heights = [0.8 + 0.125 * min(MOST_LINES, max(len(stage.entries) for _, stage in row)) for row in rows]
        figure, panels = grid_figure(heights, across, spans_page=across > 1)
        played = [(stage, each) for _, stage in self.rounds for each in stage.entries]
        longest = max(len(plain(each.name.printed, _ONE_LINE)) for _, each in played)
        figure.set_figwidth(max(figure.get_figwidth(), across * (_INCHES_BESIDE_NAMES + longest / _LETTERS_AN_INCH)))
        for axes in panels[len(self.rounds) :]:
            axes.remove()
        for axes, (contest, stage) in zip(panels, self.rounds, strict=False):
            _rank(axes, stage)
            axes.set_title(f"{stage.title}\n{plain(contest.terms, 30)}", fontsize=TEXT, loc="right")
        for kind, marker in dict.fromkeys(_kind(each.series) for stage, each in played if stage.score(each)):
            panels[0].plot([], [], label=kind, linestyle="", color="0.3", marker=marker, markersize=3.5)
        note = "The quickest is at the top. Geometric means over the problems, with 95% intervals. "
        note += NOTES["game_time"]
        if any(each.excess for _, each in played):
            note += " A percentage says how much longer than the optimum an agent's final paths are."
        if untimed := dict.fromkeys(stage.named(each) for stage, each in played if not stage.score(each)):
            note += f" There is no game time for {listed(list(untimed))}."
        largest = max((contest for contest, _ in self.rounds), key=lambda contest: len(contest.entries))
        yield finished(panels[0], replace(largest, terms=""), "ranking", "Which agent for which budget", note)

    def picks(self) -> Iterator[Table]:
        rows: list[list[Cell]] = []
        for contest, stage in self.rounds:
            rows.append([f"{stage.title}, {contest.terms}"])
            for admits in _FIELDS.values():
                field = [each for each in stage.entries if admits(each.series)]
                rows[-1].append(listed([*map(stage.named, stage.leaders(field))]) or "undecided" if field else None)
        if rows:
            columns = [*map(Column, ["for", *_FIELDS])]
            yield Table(f"picks{self.group.suffix}", "What to pick", columns, rows, NOTES["picks"])

    def tables(self) -> Iterator[Table]:
        for name in dict.fromkeys(stage.name for _, stage in self.rounds):
            by_terms = {contest.terms: stage for contest, stage in self.rounds if stage.name == name}
            agents: dict[str, dict[str, Entry]] = {}
            for terms, stage in by_terms.items():
                for each in stage.ranked(stage.entries):
                    agents.setdefault(each.series.agent, {})[terms] = each
            rows, everyone = [], [each for stage in by_terms.values() for each in stage.entries]
            for entries in agents.values():
                worst = max(entries.values(), key=lambda each: each.longer_paths[2])
                cells: dict[Column, Cell] = {AGENT: worst.name}
                for terms, stage in by_terms.items():
                    entry = entries.get(terms)
                    cells[Column(terms, ",.2f")] = stage.score(entry) if entry else None
                    cells[Column(f"CPU ms, {terms}", ",.1f")] = _cpu_milliseconds(stage, entry) if entry else None
                rows.append(cells | (final_paths(everyone, worst) if stage.converges else {}))
            title, note = f"{stage.title}: game time over optimal", f"Geometric means. {NOTES['game_time']}"
            yield Table.of_rows(f"game-time-{name}{self.group.suffix}", title, rows, note)


def _cpu_milliseconds(stage: Stage, entry: Entry) -> Estimate | None:
    return in_thousandths(geometric_mean_of(stage.spent(entry, "cpu_seconds")))


def _rank(axes: Axes, stage: Stage) -> None:
    """Draw the agents in order, with their figures in a column at the right."""
    ordered, figures = stage.ranked(stage.entries)[:MOST_LINES], []
    for place, each in enumerate(ordered):
        time, cpu = stage.score(each), _cpu_milliseconds(stage, each)
        if each.missing_runs or time is None:
            remark(axes, each.missing_runs, place)
            figures.append("")
            continue
        draw(axes, [time], [place], each.style, marker=_kind(each.series)[1], markersize=3.5)
        parts = [time.shown(",.0f")[0], stage.excess(each) and f"+{each.excess}", cpu and f"{cpu.shown(',.0f')[0]} ms"]
        figures.append(", ".join(filter(None, parts)))
    axes.set_yticks(range(len(ordered)), [plain(each.name.printed, _ONE_LINE) for each in ordered], fontsize=6)
    axes.set(ylim=(len(ordered) - 0.4, -0.6), xlabel="game time over optimal")
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(range(len(ordered)), figures, fontsize=6)
    beside.tick_params(length=0)
    beside.spines["right"].set_visible(False)
    axes.margins(x=0.15 if any(line.get_gid() == BOUND for line in axes.lines) else 0.05)  # room for an arrow
    axes.xaxis.set_data_interval(1, max(1, axes.xaxis.get_data_interval()[1]))
    use_log_scale(axes, "x", narrow=True)


def _kind(series: Series) -> tuple[str, str]:
    """Return the words and the marker for what an agent declares itself to be."""
    return _KINDS.get((series.real_time, series.agent_centered), ("kind not stated", "v"))
