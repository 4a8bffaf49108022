"""The rows of a report: each is one agent, under one choice of the settings, on one set of problems."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import polars as pl

from agentsearch_gym.study.jobs.folder import ResultsFolder
from agentsearch_gym.trials.limits import AUTO

_WORDS = {  # for each setting: with a value, and without
    "sensing_radius": ("radius {}", "map known"),
    "line_of_sight": ("line of sight", "no line of sight"),
    "diagonal_cost": ("diagonal {:.5g}", ""),
    "connectivity": ("{}-connected", ""),
    "max_episode_steps": ("at most {:,} moves a trial", "no step limit"),
    "max_trials": ("at most {:,} trials", "no limit on trials"),
    "max_moves": ("at most {:,} moves", "no move budget"),
    "fixed_trials": ("{:,} trials", "to convergence"),
}


@dataclass(frozen=True, eq=False)
class Series:
    name: str  # the agent, with whatever else tells this series from the others
    agent: str
    scenario: str
    settings: dict[str, Any]
    planned: int
    runs: pl.DataFrame  # those that have ended, failed ones included

    @cached_property
    def solved(self) -> pl.DataFrame:
        """The runs whose first trial reached the goal. Only these have a first-trial distance."""
        return self.runs.filter("first_solved")

    @cached_property
    def complete(self) -> pl.DataFrame:
        """The runs that have totals: they converged or, with a fixed number of trials, reached the goal in all."""
        if self.settings["fixed_trials"] is None:
            return self.runs.filter("converged")
        return self.runs.filter(stop="max_trials", cut_off_trials=0)

    def having(self, measure: str) -> pl.DataFrame:
        """Return the runs for which a column means what its name says."""
        return self.solved if measure.startswith("first_") else self.complete


def series_of(results: ResultsFolder, runs: pl.DataFrame) -> list[Series]:
    """Split the runs, which are in order, as `Plan` numbered them."""
    identity = results.identity
    contenders = [(each["label"], its) for each, its in zip(identity["agents"], identity["settings"], strict=True)]
    found, first = [], 0
    for problems, (agent, settings) in product(identity["problems"], contenders):
        swept = _varying(its for label, its in contenders if label == agent)
        details = [problems["scenario"]] * (len(identity["problems"]) > 1) + [_words(key, settings) for key in swept]
        name = f"{agent} ({', '.join(details)})" if details else agent
        begin, end = (runs["run"].search_sorted(number) for number in (first, first + problems["count"]))
        found.append(Series(name, agent, problems["scenario"], settings, problems["count"], runs[begin:end]))
        first += problems["count"]
    return found


def common_settings(series: list[Series]) -> str:
    """Say in words the settings that the series' names do not."""
    by_agent: dict[str, list[dict[str, Any]]] = {}
    for each in series:
        by_agent.setdefault(each.agent, []).append(each.settings)
    differing = _varying(each.settings for each in series)
    first = series[0].settings
    shared = [_words(key, first) for key in _WORDS if key not in differing and (first[key] or key == "sensing_radius")]
    agents_by_words: dict[str, list[str]] = {}
    for agent, settings in by_agent.items():
        if own := [_words(key, settings[0]) for key in differing if key not in _varying(settings)]:
            agents_by_words.setdefault(", ".join(own), []).append(agent)
    groups = sorted(agents_by_words.items(), key=lambda group: len(group[1]))
    parts = [", ".join(shared)] if shared else []
    for index, (words, agents) in enumerate(groups):
        is_the_rest = index == len(groups) - 1 > 0 and sum(len(each) for _, each in groups) == len(by_agent)
        parts.append(f"{words} for {'the others' if is_the_rest else ' and '.join(agents)}")
    return f"Settings: {'; '.join(parts)}. " if parts else ""


def _varying(settings: Iterable[dict[str, Any]]) -> list[str]:
    listed = list(settings)
    return [key for key in _WORDS if len({each[key] for each in listed}) > 1]


def _words(key: str, settings: dict[str, Any]) -> str:
    if settings[key] == AUTO:
        return "a step limit that grows with the problem"
    return _WORDS[key][0].format(settings[key]) if settings[key] else _WORDS[key][1]
