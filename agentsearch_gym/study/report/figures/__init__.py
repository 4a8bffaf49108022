"""The figures of a report. There is one of each kind, with a panel for each set of problems, stage and budget."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from agentsearch_gym.study.document.page import Plot
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.figures import charts, sweeps
from agentsearch_gym.study.report.figures.lines import LineChart
from agentsearch_gym.study.report.figures.panels import figure_of
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.names import capitalised, listed
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.report.stages import SPL, Measure, Stage

_MOST_SWEEPS = 4


def _contests(groups: Sequence[Group]) -> list[Group]:
    return [contest for group in groups for contest in group.contests]


def _measure(results: Results) -> Measure:
    return _contests(results.sets)[-1].stages[0].measure


def _averages(results: Results) -> str:
    """Say what the marks are, and who has none."""
    if _measure(results) is SPL:
        return "Means over the problems, with 95% intervals."
    note = "Geometric means over the problems, with 95% intervals."
    if missing := dict.fromkeys(
        f"{each.spoken} ({each.missing_runs})" for each in results.entries if each.missing_runs
    ):
        note += f" Not drawn, since runs are missing: {listed(list(missing))}."
    return note


def comparison(results: Results) -> Iterator[Plot]:
    panels = []
    for contest in _contests([*results.pools, *results.sets]):
        stages = results.main_stages(contest)
        shown = {each.key for stage in stages for each in charts.best_settings(results, stage)}
        panels.append(charts.comparison(results, contest, stages, shown))
    measure = _measure(results)
    if measure is SPL:
        note = "Mean differences, problem by problem, with 95% intervals. Right of the line is better."
    else:
        note = "Geometric means of the ratios, problem by problem, with 95% intervals. Left of the line is better."
    yield from figure_of("ratios", f"{capitalised(measure.name)} against the baseline", note, panels, len(panels))


def ranking(results: Results) -> Iterator[Plot]:
    contests = _contests(results.headlines)
    rounds = [(contest, stage) for contest in contests for stage in results.main_stages(contest)]
    panels = [charts.ranking(results, contest, stage) for contest, stage in rounds if len(stage.entries) > 1]
    note = f"The best is at the top, and # gives an algorithm's place. {_averages(results)}"
    note += " Places come from comparing agents problem by problem, so two may differ although their intervals overlap."
    yield from figure_of("ranking", "The agents in order", note, panels, across=2)


def curves(results: Results) -> Iterator[Plot]:
    panels = []
    for contest in _contests([*results.pools, *results.sets]):
        if any(each.fixed_trials != 1 for each in contest.entries):
            shown = charts.best_settings(results, charts.stage_of_curves(contest))
            panels.append(charts.curves(results, contest, shown))
    note = _averages(results)
    if any(each.fixed_trials is None for each in results.entries):
        note += " A converged run goes on as it ended, and a line ends once a tenth of its runs are stopped."
    if any(group.recovering for group in results.sets):
        note += " The trials after a change are left out."
    yield from figure_of("curves", f"{capitalised(_measure(results).score)}, by trial", note, panels, len(panels))


def sweep_figures(results: Results) -> Iterator[Plot]:
    """Chart the measure against the few parameters and settings that are varied most."""
    measure = _measure(results)
    swept = sum((sweeps.swept_keys(group.entries) for group in results.sets), Counter[str]())
    for number, (key, _) in enumerate(swept.most_common(_MOST_SWEEPS)):
        is_setting = key in results.entries[0].series.settings
        groups = results.headlines if is_setting else _contests(results.headlines)
        varied = [each for each in groups if key in sweeps.swept_keys(each.entries)]
        rounds = [(each, stage) for each in varied for stage in results.main_stages(each)]
        rounds.sort(key=lambda round_: results.main_stages(round_[0]).index(round_[1]))
        panels = [sweeps.sweep(results, group, stage, key) for group, stage in rounds]
        note = _averages(results)
        if any(line.is_level for each in panels for line in each.lines):
            note += f" An agent that has no {key.replace('_', ' ')} is a level, dashed line."
        name = f"{measure.quantity.replace('_', '-')}-by-{key if key.isascii() and key.isidentifier() else number}"
        title = f"{capitalised(measure.score)}, by {key.replace('_', ' ')}"
        yield from figure_of(name, title, note, panels, len(varied))


def distributions(results: Results) -> Iterator[Plot]:
    """Yield the figures that look behind the averages."""
    score, averages = capitalised(_measure(results).score), _averages(results)
    note = (
        "The share of problems on which an agent came within so many times the best of these agents. Higher is "
        "better. A run that was cut off is within no factor."
    )
    yield from _by_round(results, charts.profile, "profile", "Performance profile", note)
    if not results.fair:
        yield from _by_round(results, charts.computation, "computation", f"{score}, against computation", averages)
        note = f"{averages} The problems are grouped by length, and each group is drawn at its median."
        yield from _by_round(results, charts.by_length, "by-length", f"{score}, by problem length", note)


def _by_round(
    results: Results,
    chart: Callable[[Results, Group, Stage, Sequence[Entry]], LineChart],
    name: str,
    title: str,
    note: str,
) -> Iterator[Plot]:
    rounds = results.rounds(results.headlines)
    panels = [chart(results, contest, stage, charts.best_settings(results, stage)) for contest, stage in rounds]
    yield from figure_of(name, title, note, panels, len(_contests(results.headlines)))
