"""The figures of a study and of a run, each drawn on one pair of axes for you to finish or save.

A report draws the same charts. Every function returns its axes, and makes a new pyplot figure unless it is given `ax`.

```python
from agentsearch_gym import plots

ax = plots.curves("results/quick", agents=["lrta", "flrta"])
ax.figure.savefig("curves.pdf")
```

The figures of a study take these arguments:

- `folder`: a study's folder, or a list of folders to join.
- `agents`: the agents to draw, as `load_results` names them. A name that none has exactly, such as "flrta", stands for
  all its settings. By default all are drawn or, of more than twelve, the best setting of each algorithm.
- `ax`: the axes to draw on.
- `scenario`: the set of problems; by default the suite's sets together, or else the first.
- `stage`: as `compare_results` names it, such as "first" or "total"; by default the last that the report's answer
  speaks of, or in a fair report the first.
- Any setting that the study sweeps, such as `work_per_move=100`; by default its first value.

The title names whatever was chosen.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from agentsearch_gym.errors import InputError, unknown_name
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.figures import charts, marks, sweeps
from agentsearch_gym.study.report.figures.panels import Chart
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.results import Agents, Results, labels_named
from agentsearch_gym.study.report.stages import Stage
from agentsearch_gym.study.store.joining import Folders, read_folders
from agentsearch_gym.trials.pictures import plot_run as run

__all__ = ["by_length", "comparison", "computation", "curves", "profile", "ranking", "run", "sweep"]


def curves(
    folder: Folders, agents: Agents = None, ax: Axes | None = None, *, scenario: str | None = None, **settings: object
) -> Axes:
    """Draw learning curves: the report's measure by trial, with a pale band for each 95% interval."""
    choice = _Choice.of(folder, agents, scenario, settings)
    contest = choice.contest()
    entries = choice.entries(charts.stage_of_curves(contest))
    return _drawn(charts.curves(choice.results, contest, entries), ax)


def comparison(
    folder: Folders,
    agents: Agents = None,
    ax: Axes | None = None,
    *,
    baseline: str | None = None,
    scenario: str | None = None,
    stage: str | None = None,
    **settings: object,
) -> Axes:
    """Draw each agent's effect against the baseline with its interval, as `compare_results` gives them.

    Without a `stage`, each stage that the report's answer speaks of has a mark.
    """
    choice = _Choice.of(folder, agents, scenario, settings, baseline)
    contest = choice.contest()
    stages = [choice.stage(contest, stage)] if stage else choice.results.main_stages(contest)
    shown = {each.key for its in stages for each in choice.entries(its)}
    return _drawn(charts.comparison(choice.results, contest, stages, shown), ax)


def sweep(
    folder: Folders,
    parameter: str,
    agents: Agents = None,
    ax: Axes | None = None,
    *,
    scenario: str | None = None,
    stage: str | None = None,
    **settings: object,
) -> Axes:
    """Draw the report's measure against a parameter such as "lookahead", or a setting such as "work_per_move"."""
    choice = _Choice.of(folder, agents, scenario, settings)
    is_setting = parameter in choice.group.entries[0].series.settings
    group = choice.only_chosen(choice.group if is_setting else choice.contest())
    known = dict.fromkeys(key for each in group.entries for key in sweeps.choices(each))
    if parameter not in known:
        raise unknown_name("parameter of these agents", parameter, known)
    return _drawn(sweeps.sweep(choice.results, group, choice.stage(group, stage), parameter), ax)


def ranking(
    folder: Folders,
    agents: Agents = None,
    ax: Axes | None = None,
    *,
    scenario: str | None = None,
    stage: str | None = None,
    **settings: object,
) -> Axes:
    """Draw the agents in order, with their scores and places."""
    choice = _Choice.of(folder, agents, scenario, settings)
    contest = choice.only_chosen(choice.contest())
    return _drawn(charts.ranking(choice.results, contest, choice.stage(contest, stage)), ax)


def profile(
    folder: Folders,
    agents: Agents = None,
    ax: Axes | None = None,
    *,
    scenario: str | None = None,
    stage: str | None = None,
    **settings: object,
) -> Axes:
    """Draw a performance profile: the share of problems on which each agent is within a factor of the best."""
    return _drawn(charts.profile(*_Choice.of(folder, agents, scenario, settings).round(stage)), ax)


def by_length(
    folder: Folders,
    agents: Agents = None,
    ax: Axes | None = None,
    *,
    scenario: str | None = None,
    stage: str | None = None,
    **settings: object,
) -> Axes:
    """Draw the report's measure against the problems' optimal distance. It takes 40 problems of varied lengths."""
    return _drawn(charts.by_length(*_Choice.of(folder, agents, scenario, settings).round(stage)), ax)


def computation(
    folder: Folders,
    agents: Agents = None,
    ax: Axes | None = None,
    *,
    scenario: str | None = None,
    stage: str | None = None,
    **settings: object,
) -> Axes:
    """Draw the report's measure against the work that each agent did."""
    return _drawn(charts.computation(*_Choice.of(folder, agents, scenario, settings).round(stage)), ax)


@dataclass(frozen=True)
class _Choice:
    """The part of a study that a caller asks for. `labels` is None if the caller named no agents."""

    results: Results
    group: Group
    labels: list[str] | None

    @classmethod
    def of(
        cls,
        folder: Folders,
        agents: Agents,
        scenario: str | None,
        settings: dict[str, object],
        baseline: str | None = None,
    ) -> "_Choice":
        study = read_folders(folder)
        results = Results.of_study(study, baseline)
        groups = {name: each for each in results.groups for name in (each.scenario, each.label)}
        if scenario is not None and scenario not in groups:
            raise unknown_name("set of problems in this study", scenario, [each.scenario for each in results.groups])
        group = results.headlines[0] if scenario is None else groups[scenario]
        for key, value in settings.items():
            group = _under(group, key, value)
        return cls(results, group, None if agents is None else labels_named(agents, study.series))

    def is_chosen(self, entry: Entry) -> bool:
        return self.labels is None or entry.label in self.labels

    def contest(self) -> Group:
        """Return the first contest in which the most of the chosen agents played."""
        return max(self.group.contests, key=lambda each: sum(map(self.is_chosen, each.entries)) if self.labels else 0)

    def only_chosen(self, group: Group) -> Group:
        kept = group.keeping(self.is_chosen)
        if not kept.entries:
            raise InputError(f"none of these agents played {group.scenario} under these settings")
        return kept

    def stage(self, group: Group, name: str | None) -> Stage:
        stages = {each.name: each for each in group.stages}
        if name is None:
            return self.results.main_stages(group)[0 if group.fair else -1]
        if name not in stages:
            raise unknown_name("stage of this study", name, stages)
        return stages[name]

    def entries(self, stage: Stage) -> list[Entry]:
        if self.labels is None:
            return charts.best_settings(self.results, stage)
        return [each for each in stage.entries if self.is_chosen(each)]

    def round(self, stage_name: str | None) -> tuple[Results, Group, Stage, list[Entry]]:
        contest = self.contest()
        stage = self.stage(contest, stage_name)
        return self.results, contest, stage, self.entries(stage)


def _under(group: Group, key: str, value: object) -> Group:
    """Keep the entries that played under this value of a setting, as the results have it or a study file writes it."""
    if key not in group.entries[0].series.settings:
        raise unknown_name("setting", key, group.entries[0].series.settings)
    wanted = None if value in ("all", "none") else value
    kept = group.keeping(lambda each: each.series.settings[key] == wanted)
    if not kept.entries:
        raise InputError(f"no agent played with {key}={value!r}; the study has {_values(group.entries, key)}")
    return kept


def _values(entries: Iterable[Entry], key: str) -> str:
    return ", ".join(dict.fromkeys(repr(each.series.settings[key]) for each in entries))


def _drawn(chart: Chart, axes: Axes | None) -> Axes:
    if chart.is_empty:
        raise InputError("these agents and problems give nothing to draw in this kind of figure")
    if axes is None:
        _, axes = plt.subplots(layout="constrained")
    elif not isinstance(axes, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not {type(axes).__name__}")
    chart.draw(axes)
    if axes.get_legend_handles_labels()[1]:
        axes.legend(fontsize=marks.small_text(axes))
    return axes
