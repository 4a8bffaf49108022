"""The usual report: the first trial, and the way to convergence."""

from collections.abc import Iterator

from agentsearch_gym.study.document.page import Block
from agentsearch_gym.study.document.table import Table
from agentsearch_gym.study.plan.study_file import Published
from agentsearch_gym.study.report import findings, growth, names, published, tables
from agentsearch_gym.study.report.budgets import MOST_CONTESTS, Budgets
from agentsearch_gym.study.report.figures import paired_plots, plots
from agentsearch_gym.study.report.groups import Group, Section


def section(group: Group, paper: Published | None) -> Section:
    budgets, fits = Budgets(group), [*growth.fits(group)]
    beside_paper = [*published.comparison(group, paper)] if paper else []
    found: list[str] = []
    body = [*fits[1:], *beside_paper[:1], *budgets.picks(), *budgets.tables()]
    if fits and isinstance(exponents := fits[-1], Table):
        found += growth.findings(group, exponents)
    elif len(group.contests) > MOST_CONTESTS:
        found.append(f"The tables compare the agents under {len(group.contests):,} choices of the settings.")
    else:
        for contest in group.contests:
            contested = [stage for stage in contest.stages if len(stage.entries) > 1] or contest.stages
            best = [findings.best(contest, stage) for stage in contested]
            opening = -1 if contest.recoveries else 0  # A study with `then` opens with the recovery alone.
            found, body = found + best[opening:], body + best[:opening]
            body += [each for stage in contest.stages for each in findings.against_the_baseline(contest, stage)]
    found += [each for each in beside_paper if isinstance(each, str)]
    has_runs = any(len(each.series.runs) for each in group.entries)
    figures = [*fits[:1], *budgets.figure(), *_figures(group)] if has_runs else []
    body += [table for stage in group.stages for table in tables.comparisons(group, stage)]
    body += [*figures[1:], tables.medians(group), tables.means(group), tables.outcomes(group)]
    body += [table for stage in group.stages for table in tables.work(group, stage)]
    return Section(found, figures[:1], [*body, tables.details(group)])


def at_the_middle_budget(group: Group) -> Group:
    """Return the contest that can stand for the rest, if only budgets differ and every algorithm played in it."""
    contests, series = group.contests, [each.series for each in group.entries]
    middle = contests[len(contests) // 2]
    everyone = {each.series.algorithm for each in middle.entries} == {each.algorithm for each in series}
    return middle if len(contests) > 1 and everyone and set(names.swept_settings(series)) <= {names.BUDGET} else group


def _figures(whole: Group) -> Iterator[Block]:
    group = at_the_middle_budget(whole)  # or each agent would be drawn once for every budget
    yield from paired_plots.ratios(group, group.stages)
    yield from plots.sweeps(group, group.stages)
    if group is not whole:
        yield from plots.sweeps(whole, whole.stages, [names.BUDGET])
    yield from paired_plots.profile(group, group.stages)
    for stage in group.stages:
        yield from paired_plots.scatter(group, stage)
    yield from (*plots.by_trial(group), *plots.against_effort(group), *plots.by_length(group))
