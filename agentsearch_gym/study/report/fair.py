"""The fair report: every problem counts in every mean, whether or not the agent solved it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import polars as pl
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from agentsearch_gym.study.document import (
    Column,
    Estimate,
    Plot,
    Table,
    add_legend,
    line_style,
    mean_of,
    median_of,
    new_figure,
    paired_difference,
    paired_ratio,
    plain,
    share_of,
)
from agentsearch_gym.study.document.page import Block
from agentsearch_gym.study.document.table import Cell
from agentsearch_gym.study.report.series import Series
from agentsearch_gym.study.report.tables import AGENT

_MEANINGS = (
    "SPL is success weighted by path length: the optimal cost over the distance walked, and 0 for a problem that "
    "was not solved. In cost over optimal, an unsolved problem counts with the distance walked up to the step limit, "
    "which understates it. Figures are for the first trial unless they say otherwise. The time for a move is the "
    "median over the problems, with the agent's set-up; a policy's is its share of a batch, and far less than one "
    "decision alone would take. Ranges are 95% intervals over the problems. Paired SPL is better or worse than "
    "the baseline's if the interval of the difference excludes 0."
)
_SCORES = [Column("share solved", ".1%"), Column("SPL", ".3f"), Column("cost over optimal", ".2f")]
_LAST = Column("last-trial SPL", ".3f")
_EFFORT = [Column("expansions a move", ",.1f"), Column("peak expansions", ",d"), Column("µs a move", ",.1f")]


@dataclass(frozen=True)
class Scores:
    """One agent on one set. Each array is indexed [problem, trial], and a run that raised solved nothing."""

    series: Series
    solved: NDArray[np.bool_]
    over_optimal: NDArray[np.float64]  # NaN for a run that raised

    @classmethod
    def of(cls, series: Series, curves: pl.LazyFrame) -> "Scores":
        runs = series.runs
        played = curves.filter(pl.col("run").is_between(runs["run"][0], runs["run"][-1])).collect()
        shape = series.planned, series.settings["fixed_trials"]
        solved, costs = np.zeros(shape, bool), np.full(shape, np.nan)
        where = (played["run"] - runs["run"][0]).to_numpy(), (played["trial"] - 1).to_numpy()
        solved[where], costs[where] = played["reached"], played["cost"]
        optima = runs["optimal_cost"].to_numpy()[:, None]
        return cls(series, solved, np.divide(costs, optima, out=np.ones(shape), where=optima != 0))

    @property
    def spl(self) -> NDArray[np.float64]:
        return np.where(self.solved, 1 / self.over_optimal, 0)

    def measures(self) -> list[NDArray[np.float64]]:
        """Return each problem's figure for the columns _SCORES and _LAST."""
        return [self.solved[:, 0].astype(float), self.spl[:, 0], self.over_optimal[:, 0], self.spl[:, -1]]

    def effort(self) -> list[Cell]:
        runs = self.series.runs.filter(pl.col("first_moves") > 0)
        expansions, moves = runs["first_expansions"], runs["first_moves"]
        time = median_of(1e6 * runs["first_seconds"] / moves)
        if not expansions.sum():  # a policy does not search
            return [None, None, time]
        return [paired_ratio(expansions, moves), int(runs["peak_expansions"].to_numpy().max()), time]


def fair_blocks(series: list[Series], curves: pl.LazyFrame, baseline: str) -> Iterator[Block]:
    """Yield each set's scores, their paired differences from the baseline's, and their curves over the trials."""
    yield _MEANINGS
    for number, (scenario, group) in enumerate(groupby(series, lambda each: each.scenario), 1):
        listed = list(group)
        if missing := sum(each.planned - len(each.runs) for each in listed):
            yield f"{scenario}: {missing:,} runs have yet to be made, so there are no figures. Resume the study."
            continue
        for each in listed:
            if len(errors := each.runs["error"].drop_nulls()):
                yield f"{scenario}: {len(errors):,} runs of {each.agent} raised, and count as unsolved. {errors[0]}"
        scores = [Scores.of(each, curves) for each in listed]
        other = next(each for each in scores if each.series.agent == baseline)
        yield _scores_table(f"scores-{number}", scenario, scores, other)
        if len(scores) > 1:
            yield _differences_table(f"differences-{number}", scenario, scores, other)
        if other.solved.shape[1] > 1:
            yield _curves(f"curves-{number}", scenario, scores)


def _scores_table(name: str, scenario: str, scores: list[Scores], baseline: Scores) -> Table:
    rows: list[list[Cell]] = []
    for each in scores:
        solved, *others = each.measures()
        means = [share_of(solved), *(None if np.isnan(values).any() else mean_of(values) for values in others)]
        verdict = "baseline" if each is baseline else _verdict(paired_difference(each.spl[:, 0], baseline.spl[:, 0]))
        rows.append([each.series.agent, *means, *each.effort(), verdict])
    limits = baseline.series.runs["max_episode_steps"].to_numpy()
    steps = " to ".join(f"{limit:,}" for limit in sorted({limits.min(), limits.max()}))
    title = f"{scenario}: {baseline.series.planned:,} problems, at most {steps} steps a trial"
    return Table(name, title, [AGENT, *_SCORES, _LAST, *_EFFORT, Column("paired SPL", "")], rows)


def _verdict(difference: Estimate | None) -> str:
    if difference is None or difference.low is None or difference.high is None:
        return "unclear"
    return "better" if difference.low > 0 else "worse" if difference.high < 0 else "unclear"


def _differences_table(name: str, scenario: str, scores: list[Scores], baseline: Scores) -> Table:
    rows: list[list[Cell]] = []
    for each in scores:
        if each is not baseline:
            pairs = zip(each.measures(), baseline.measures(), strict=True)
            differences = [None if np.isnan(pair).any() else paired_difference(*pair) for pair in pairs]
            rows.append([each.series.agent, *differences])
    columns = [column._replace(format=f"+{column.format}") for column in (*_SCORES, _LAST)]
    title = f"{scenario}: paired differences from {baseline.series.agent}"
    note = "The mean of the agent's figure minus the baseline's, problem by problem."
    return Table(name, title, [AGENT, *columns], rows, note, in_terminal=False)


def _curves(name: str, scenario: str, scores: list[Scores]) -> Plot:
    figure, panels = new_figure(2)
    trials = np.arange(1, scores[0].solved.shape[1] + 1)
    spacing = max(1, len(trials) // 10)
    for index, each in enumerate(scores):
        for axes, values in zip(panels, (each.spl, each.solved), strict=True):
            axes.plot(
                trials, values.mean(axis=0), label=plain(each.series.agent), markevery=spacing, **line_style(index)
            )
    for axes, label in zip(panels, ("SPL", "share solved"), strict=True):
        axes.set(xlabel="trial", ylabel=label, ylim=(-0.03, 1.03))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(figure)
    note = "Means over all the problems. An agent that keeps nothing between trials has a level line."
    return Plot(name, f"{scenario}: trial by trial", figure, note)
