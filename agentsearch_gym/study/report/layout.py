"""The columns and cells that several of a report's tables share."""

from agentsearch_gym.study.document.table import Column, Name, Row
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.names import BUDGET, setting_words
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.report.stages import Stage, paired
from agentsearch_gym.study.statistics import AT_MOST, Estimate, mean_of

AGENT = Column("agent")
PROBLEMS = Column("problems")
STAGE = Column("stage")
FINAL_PATHS = Column("final paths")
CPU = Column("CPU ms", ",.1f")


def set_cell(results: Results, group: Group) -> Row:
    """Begin a row with the set of problems, if the report has several."""
    return {PROBLEMS: Name(group.scenario, group.label)} if len(results.groups) > 1 else {}


def stage_name(stage: Stage) -> Name:
    return Name(stage.name, stage.title)


def flagged_name(entry: Entry) -> Name:
    """Name an entry, and say if some of its runs have no result."""
    if not entry.missing_runs:
        return entry.name
    return Name(entry.name.typed, f"{entry.name.printed} ({entry.missing_runs})")


def titled(title: str, results: Results) -> str:
    """Add the budget to a table's title, if every agent had the same. Otherwise the agents' names give it."""
    budget, *others = {each.budget for each in results.entries}
    return f"{title}, with {setting_words(BUDGET, budget)}" if budget and not others else title


def final_paths(entry: Entry) -> str | None:
    """Say how much longer than the optimum an entry's final paths are. A run that was cut off might yet end longer."""
    if entry.excess:
        return entry.longer
    return "optimal" if entry.fixed_trials is None and entry.complete.all() else None


def cpu_milliseconds(stage: Stage, entry: Entry) -> Estimate | None:
    """Return the mean CPU time of a run.

    Some clocks tick only every 16 ms, and then most runs take 0. The sum over the runs is still right, where their
    median or geometric mean would not be. A time has no interval, which would leave out how much the machine varies.
    """
    seconds = mean_of(stage.spent(entry, "cpu_seconds"))
    return seconds and seconds._replace(value=1000 * seconds.value)


def cpu_ratio(stage: Stage, one: Entry, other: Entry) -> Estimate | None:
    """Divide one entry's CPU time by another's, each summed over the problems that both have been run on."""
    ours, theirs = map(mean_of, paired([one, other], lambda each: stage.spent(each, "cpu_seconds")))
    if ours is None or theirs is None or not theirs.value or (ours.bound and theirs.bound):
        return None
    bound = AT_MOST if theirs.bound else ours.bound
    return Estimate(ours.value / theirs.value, bound=bound)
