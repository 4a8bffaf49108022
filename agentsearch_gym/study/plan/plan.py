"""All that a study asks for, checked before anything runs."""

import hashlib
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.envs.by_space import env_for
from agentsearch_gym.errors import InputError
from agentsearch_gym.learning.policies.backup import BackedPolicy
from agentsearch_gym.learning.policies.batched import PROBLEMS_A_BATCH, run_batch_trials
from agentsearch_gym.learning.policies.policy import Policy
from agentsearch_gym.study.jobs.folder import ResultsFolder, as_parquet
from agentsearch_gym.study.jobs.package import package_digest
from agentsearch_gym.study.plan.configurations import Configuration, configurations, find_label, find_labels
from agentsearch_gym.study.plan.information import information_of
from agentsearch_gym.study.plan.problem_sets import ProblemSet, problem_sets
from agentsearch_gym.study.plan.run_settings import GRID_SETTINGS, RunSettings
from agentsearch_gym.study.plan.study_file import ProblemKeys, StudyFile
from agentsearch_gym.study.playing import PlayRuns
from agentsearch_gym.study.store.columns import stored_tables
from agentsearch_gym.study.store.keys import AgentRecord, digest_of
from agentsearch_gym.study.store.stored import KIND
from agentsearch_gym.study.user_code.bytecode import THIS_PYTHON
from agentsearch_gym.study.user_code.module_values import refuse_changed_values

MOST_RUNS = 10_000_000
_COPIES_IN_PROBE_BATCH = 15

Runs: TypeAlias = tuple[int, tuple[int, ...]]
"""What one task stores: the number of a configuration, and the numbers of some problems."""


class StudyPlan:
    """The runs that a study asks for: every configuration on every problem.

    A configuration is one agent under one choice of the settings. Configurations are numbered from 0, and so are the
    problems, in one sequence through all their sets. Making a plan loads the problems and makes each agent, so that
    bad input is refused before any run is played.

    Args:
        file: The study's keys.
        circling: The labels of agents that claimed to converge but walked in circles. They get a step limit.
        sets: The problems, if they are not those that the file names.

    Attributes:
        package: The hash of this package's source.
        notes: What the report needs from the file, such as the title and the baseline.
        columns: The columns of each table that the study stores.
        keeps_walks: Whether each run's first walk is stored, for the report to draw.
        records: Each configuration as the manifest describes it, but for the version of the user's files.
        batched: For each configuration, whether it is a policy that may play many problems at once.
    """

    def __init__(self, file: StudyFile, circling: Collection[str] = (), sets: Sequence[ProblemSet] = ()) -> None:
        self.file = file
        self.package = package_digest()
        self.configurations = configurations(file.keys, file.folder, circling)
        self.notes = self._presentation()
        movements = {each.settings.movement for each in self.configurations if each.settings.movement}
        self.sets = sets or problem_sets(file.keys, file.folder, movements)
        if then := file.keys.then:
            self.sets = self._with_changes(then)
        self._set_starts = list(accumulate((len(each.problems) for each in self.sets), initial=0))
        if len(self) > MOST_RUNS:
            raise InputError(f"this makes {len(self):,} runs, over {MOST_RUNS:,}; give buckets or a sample")
        self.keeps_walks = file.keys.report == "fair"
        counters = [name for each in self.configurations for name in each.counters]
        self.columns = stored_tables(counters, has_recovery=bool(then), has_walks=self.keeps_walks)
        self._samples = [each.problems[0] for each in self.sets]  # A set's problems are all in one space.
        refuse_changed_values(self.configurations, self._samples[0])
        self._check_spaces()
        self.records = [self._record(each) for each in self.configurations]
        self.batched = [each.is_policy and self._may_batch(each) for each in self.configurations]

    def __len__(self) -> int:
        return self._set_starts[-1] * len(self.configurations)

    def run_keys(self, configuration: int, version: str) -> NDArray[np.int64]:
        """Return the key of a configuration's run on each problem, with this version of the user's files."""
        record = replace(self.records[configuration], version=version)
        return np.concatenate([record.run_keys(each.table) for each in self.sets])

    def first_played(self, configuration: int) -> NDArray[np.int64]:
        """Return for each problem the one that its agent starts with: itself, or under `keep` its map's first."""
        keeps = self.configurations[configuration].settings.keep
        return self._first_on_map if keeps else np.arange(self._set_starts[-1])

    def divide(self, wanted: Iterable[tuple[int, NDArray[np.int64]]]) -> Iterator[Runs]:
        """Divide some problems of each configuration into tasks, in a way that does not depend on the workers.

        A task is one run, or a batch of a policy's runs, or under `keep` the runs on one map.
        """
        for configuration, problems in wanted:
            if self.batched[configuration]:
                tasks = np.arange(len(problems)) // PROBLEMS_A_BATCH
            else:
                tasks = self.first_played(configuration)[problems]
            in_order = tasks.argsort(kind="stable").tolist()
            for _, places in groupby(in_order, key=tasks.item):
                yield configuration, tuple(problems.item(place) for place in places)

    def task(self, runs: Runs) -> PlayRuns:
        """Make a task. Under `keep` it also plays the problems that come before the wanted ones on their map."""
        configuration, wanted = runs
        chosen = self.configurations[configuration]
        played: Sequence[int] = wanted
        if chosen.settings.keep:
            first = self._first_on_map[wanted[0]]
            is_on_its_map = self._first_on_map[first : wanted[-1] + 1] == first
            played = (first + np.flatnonzero(is_on_its_map)).tolist()
        its_set, place = self._place_of(wanted[0])
        return PlayRuns(
            label=chosen.label,
            agent=chosen.agent,
            settings=chosen.settings,
            problems={number: self._problem(number) for number in played},
            wanted=wanted,
            batched=self.batched[configuration],
            change=its_set.changes[place] if its_set.changes else None,
            keeps_walks=self.keeps_walks,
        )

    def _problem(self, number: int) -> BaseProblem:
        its_set, place = self._place_of(number)
        return its_set.problems[place]

    def _place_of(self, number: int) -> tuple[ProblemSet, int]:
        """Return the set that has the problem of this number, and the problem's place in that set."""
        at = bisect_right(self._set_starts, number) - 1
        return self.sets[at], number - self._set_starts[at]

    def _with_changes(self, then: Sequence[str]) -> list[ProblemSet]:
        """Replace each set by one for each kind of change, and refuse the agents and settings that rule those out."""
        if all(each.problems[0].has_doors for each in self.sets):
            raise InputError("then does not apply among doors, where no agent converges")
        first = self.configurations[0].settings
        for each in self.configurations:
            if each.settings.trials or each.settings.max_trials == 1 or each.settings.keep:
                fault = "keeps what it learns" if each.settings.keep else "plays a fixed number of trials"
                raise InputError(f"then needs a fresh agent that plays until it converges, but {each.label} {fault}")
            if each.settings.movement != first.movement:
                raise InputError("then needs one diagonal_cost and one connectivity, since the wall depends on them")
        return [changed for each in self.sets for changed in each.changed(then, first)]

    def folder(self, path: Path, versions: Sequence[str]) -> ResultsFolder:
        """Describe the study so that it can be read, reported and replayed without its file."""
        sets = []
        for each, (file, _) in zip(self.sets, self._problem_files, strict=True):
            world = {"cost": each.problems[0].map.cost_attribute, "has_doors": each.problems[0].has_doors}
            sets.append({"name": each.name, "count": len(each.problems), "file": file} | world | each.facts)
        agents = [each.for_manifest() | {"version": its} for each, its in zip(self.records, versions, strict=True)]
        identity = {"package code": self.package, "agents": agents, "problems": sets}
        keys = self.file.keys.model_dump(include=set(ProblemKeys.model_fields))
        homes = [str(each.agent.home) for each in self.configurations]
        origin = {"folder": str(self.file.folder), "working folder": str(Path.cwd()), "keys": keys, "homes": homes}
        notes = self.notes | {"origin": origin, "python": THIS_PYTHON}
        return ResultsFolder.describing(path, KIND, identity, self.columns, len(self), **notes)

    def inputs(self) -> dict[str, bytes]:
        """Return the files that the manifest names."""
        scripts = (each.agent.script for each in self.configurations)
        pickles = {f"{script.digest}.pickle": script.pickled for script in scripts if script}
        return dict(self._problem_files) | pickles

    @cached_property
    def _first_on_map(self) -> NDArray[np.int64]:
        tables = pl.concat(each.table.select("map", set=at) for at, each in enumerate(self.sets))
        return tables.with_row_index().select(pl.min("index").over("set", "map")).to_series().cast(int).to_numpy()

    @cached_property
    def _problem_files(self) -> list[tuple[str, bytes]]:
        contents = (as_parquet(each.table) for each in self.sets)
        return [(f"{hashlib.sha256(content).hexdigest()}.parquet", content) for content in contents]

    def _check_spaces(self) -> None:
        """Refuse agents that cannot play one of the sets, and settings that would mean nothing on a graph."""
        for sample in self._samples:
            played = set[object]()
            for each in self.configurations:
                if sample.space_decides_fit and sample.space in each.spaces:
                    continue
                settings = each.settings.on(sample)
                with each.agent.in_use() as loaded:
                    agent = loaded.make()
                    agent.check_space(sample.space)
                    agent.begin_trial(env_for(sample, **settings.for_env()).briefing)
                if self._has_idle_setting(each.settings) or (each.label, settings) in played:
                    raise InputError(
                        f'on a graph, sensing_radius is 1 or "all", and {", ".join(GRID_SETTINGS)} do not apply; '
                        "to set or sweep them for grids, give the graphs a study of their own"
                    )
                played.add((each.label, settings))

    def _has_idle_setting(self, settings: RunSettings) -> bool:
        """Tell whether the study changes a setting that all of its problems override."""
        fixed = [each.fixed_settings(settings.sensing_radius) for each in self._samples]
        usual = vars(RunSettings(sensing_radius=None))
        given = vars(settings)
        overridden = set(given).intersection(*fixed)
        return any(given[name] not in (usual[name], fixed[0][name]) for name in overridden)

    def _record(self, chosen: Configuration) -> AgentRecord:
        """Complete a configuration's record, and refuse a policy or a backup that needs other senses."""
        with chosen.agent.in_use() as loaded:
            for problem in self._samples:
                agent = loaded.make()
                if not isinstance(agent, Policy | BackedPolicy):
                    break
                agent = agent.apart()  # This refuses a function that cannot be copied.
                agent.get_ready(chosen.settings.env_for(problem).briefing)  # It then knows what it sees.
            information = information_of(agent, (found for each in self.sets for found in each.maps))
        return replace(
            chosen.record,
            agent=chosen.label,
            information=information,
            settings=chosen.settings.columns(),
            digest=digest_of(chosen.record.digest, self.package),
            recipe_digest=digest_of(chosen.record.recipe_digest, self.package),
        )

    def _may_batch(self, chosen: Configuration) -> bool:
        """Tell whether a policy walks in a batch as it does alone. If not, a run would depend on the other problems.

        A policy cannot be asked this, since it may draw random numbers or share state between problems without saying
        so. It therefore plays the first problem briefly: alone, and in a batch that holds copies of that problem and
        one other problem. All its walks on the first problem must be the same. There are many copies because a policy
        that seldom draws would often walk two alike. One that is vouched for is not tried, since its user may have to
        pay for every move. Nor is one with a budget of moves, which a batch lacks.
        """
        settings = chosen.settings
        spaces = {each.space for each in self._samples}
        by_chance = settings.slip or any(each.has_doors for each in self._samples)  # A batch draws these differently.
        if chosen.vouched or settings.keep or settings.max_moves or by_chance or len(spaces) > 1:
            return False
        first = self.sets[0].problems[0]
        last = self.sets[0].problems[-1]
        short: dict[str, Any] = settings.for_env() | {"trials": 2, "max_episode_steps": 100}
        with chosen.agent.in_use() as loaded:
            policy = loaded.make(0)
            draws = not getattr(policy, "deterministic", True)
            if not (isinstance(policy, Policy) and policy.batched) or draws or policy.counters:
                return False
            try:
                _, *in_batch = run_batch_trials([last, *[first] * _COPIES_IN_PROBE_BATCH], policy, **short)
                alone = run_batch_trials([first], loaded.make(1), **short)
            except Exception:  # Played one at a time, only the runs that meet the error fail, and each stores it.
                return False
        walks = {(*each.costs, *each.cells, *each.reached) for each in in_batch + alone}
        return len(walks) == 1

    def _presentation(self) -> dict[str, object]:
        """Check and return the keys that concern only the report."""
        keys = self.file.keys
        labels = [each.label for each in self.configurations]
        terms, *others = {replace(each.settings, max_episode_steps=None) for each in self.configurations}
        if keys.report == "fair" and (others or not terms.trials or terms.max_moves):
            raise InputError("a fair report needs the same settings for every agent, with trials and without max_moves")
        for name in filter(None, [keys.baseline, *(keys.subject or ())]):
            find_labels(name, labels)
        notes = keys.model_dump(include={"description", "baseline", "subject", "published", "report"})
        if published := notes["published"]:
            published["means"] = {find_label(name, labels): means for name, means in published["means"].items()}
        return {"title": keys.title or self.file.name, **notes}
