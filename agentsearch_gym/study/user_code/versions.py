"""Deciding whether the stored runs of a user's agent are still the runs that it would give.

A *version* is one state of the files that an agent has read, and its id is part of each run's key. A version's stored
runs *stand*, and are reused, only if those files are unchanged and the runs that are replayed come out the same.

Replays find a change that the hashes of files do not show, such as an environment variable, an upgraded library, a file
that was missing before, or a file that compiled code opens by itself.
"""

import json
import logging
import math
import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from agentsearch_gym.core.files import write_whole
from agentsearch_gym.problems.formats.text_files import is_file
from agentsearch_gym.study.jobs.folder import INPUTS, MANIFEST, ResultsFolder
from agentsearch_gym.study.jobs.pool import Pool
from agentsearch_gym.study.jobs.runner import Dispatcher
from agentsearch_gym.study.plan.plan import Runs, StudyPlan
from agentsearch_gym.study.playing import PlayRuns, rows_of
from agentsearch_gym.study.store.columns import RECOVERY
from agentsearch_gym.study.store.stored import VERSIONS_FILE, read_versions
from agentsearch_gym.study.user_code.portable import PortableAgent
from agentsearch_gym.study.user_code.watching import ABSENT, OUTPUT, REWRITTEN, file_digest, file_named

log = logging.getLogger(__name__)

SECONDS_OF_REPLAYS = 5.0  # All the agents of a study share this time.
LEAST_SHARE_REPLAYED = 0.05
_FIRST_ROUND = 4
_COMPARED = ("stop", "trials", "first_cost", "total_cost", "total_moves", "total_expansions", "revisits", "learned")
_DATA_SUFFIXES = (".npy", ".npz", ".csv", ".parquet", ".arrow", ".h5", ".bin", ".db", ".pt", ".onnx", ".safetensors")


@dataclass
class Version:
    """One state of the user's files, as an agent read them.

    Attributes:
        agent: The agent's digest.
        files: The hash of each file, by name.
        finished: Whether the latest study that used this version ran to its end.
        used_at: When that study ended, by `time.time`.
    """

    agent: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    files: dict[str, str] = field(default_factory=dict)
    finished: bool = False
    used_at: float = 0.0


class Versions:
    """The versions that a locked folder has seen, and the one in use for each of a plan's configurations."""

    def __init__(self, plan: StudyPlan, stored: ResultsFolder, pool: Pool) -> None:
        self._plan = plan
        self._stored = stored
        self._pool = pool
        self._file = stored.path / INPUTS / VERSIONS_FILE
        self._all = [Version(**each) for each in read_versions(stored.path)]
        by_agent: dict[str, list[int]] = {}
        for number, each in enumerate(plan.configurations):
            if each.agent.runs_users_code:
                by_agent.setdefault(plan.records[number].digest, []).append(number)
        self._in_use: dict[int, Version] = {}
        self._seconds_each = SECONDS_OF_REPLAYS / max(1, len(by_agent))
        self._replayed = 0  # how many stored runs were replayed and came out the same
        self._checked = 0  # how many stored runs those stand for
        self._outdated: dict[str, list[str]] = {}  # For each reason, this lists the agents whose runs do not stand.
        for digest, numbers in by_agent.items():
            self._in_use |= dict.fromkeys(numbers, self._choose(digest, numbers))
        self._log_findings()

    def _log_findings(self) -> None:
        for reason, (label, *others) in self._outdated.items():
            log.info("Running %s again: %s.", f"{label} and {len(others)} more" if others else label, reason)
        if self._checked:
            share = f"{self._replayed:,} of the {self._checked:,}"
            log.info("Replayed %s stored runs of your agents; none has changed.", share)

    def ids(self) -> list[str]:
        """Return the id of each configuration's version, which is empty if it runs no code of the user's."""
        return [self._in_use[at].id if at in self._in_use else "" for at in range(len(self._plan.configurations))]

    def note(self, configuration: int, files: Mapping[str, str]) -> str | None:
        """Record the files that a run read, before it is stored. Return any that other runs found different.

        A file that is new to the version is hashed here, so that a worker's other copy of it shows up. One that the
        agent writes is only marked as such, and is never reported as different.
        """
        version = self._in_use.get(configuration)
        if version is None or files.items() <= version.files.items():
            return None
        before = dict(version.files)
        home = self._plan.configurations[configuration].agent.home
        differing = None
        for name, digest in files.items():
            if name not in version.files:
                hash_here = file_digest(file_named(name, home))
                version.files[name] = digest if hash_here == ABSENT else hash_here
            known = version.files[name]
            if digest in (OUTPUT, REWRITTEN):
                version.files[name] = REWRITTEN if known == REWRITTEN else digest
            elif known not in (digest, OUTPUT, REWRITTEN):
                differing = str(file_named(name, home))
        if version.files != before:
            self._save()
        return differing

    def mark(self, finished: bool) -> None:
        """Record that a study with the versions in use has begun, or has finished."""
        for version in self._in_use.values():
            version.finished = finished
            version.used_at = time.time()
        if self._in_use:
            self._save()

    def _save(self) -> None:
        write_whole(self._file, json.dumps([asdict(each) for each in self._all], indent=1))

    def _choose(self, digest: str, numbers: list[int]) -> Version:
        """Return the most recently created version whose stored runs stand, or else a new one."""
        first = self._plan.configurations[numbers[0]]
        version = self._standing_version(digest, numbers)
        if version is None:
            version = Version(digest, files=dict(first.files))
            self._all.append(version)
        for name in first.agent.named_files - version.files.keys():
            file = file_named(name, first.agent.home)
            if is_file(str(file)) and file.stat().st_size:
                version.files[name] = file_digest(file)
        return version

    def _standing_version(self, digest: str, numbers: list[int]) -> Version | None:
        """Return the latest version whose stored runs stand. If none does, note why the latest with runs does not."""
        first = self._plan.configurations[numbers[0]]
        vouched = any(self._plan.configurations[number].vouched for number in numbers)
        its_versions = [each for each in self._all if each.agent == digest]
        reasons = []
        for version in reversed(its_versions):
            runs = self._runs_of(version, numbers)
            if runs.is_empty():
                continue
            if changed := _changed_file(version, first.files, first.agent.home, vouched):
                reasons.append(f"{changed} has changed")
            elif vouched or self._may_reuse(version, runs, first.agent):
                return version
            else:
                reasons.append("a replay differed (if it is random, give it vouched = true)")
        if reasons:
            self._outdated.setdefault(reasons[0], []).append(first.label)
        return None

    def _runs_of(self, version: Version, numbers: list[int]) -> pl.DataFrame:
        """Return the runs of the plan that this version has stored, each with its `configuration` and `problem`."""
        planned = pl.concat(
            pl.DataFrame({"task": self._plan.run_keys(number, version.id)})
            .with_row_index("problem")
            .with_columns(configuration=number, first_played=self._plan.first_played(number))
            for number in numbers
        )
        index = self._stored.index().filter(pl.col("error").is_null()).select("task", "part")
        return self._stored.scan("runs", planned.join(index, on="task")).collect()

    def _may_reuse(self, version: Version, runs: pl.DataFrame, agent: PortableAgent) -> bool:
        """Tell whether a version's runs stand, by playing some again, or all if the agent may have new data.

        They stand if the replays come out the same. They also do if the study was interrupted and the agent differs
        even from its own replays.
        """
        count = 0
        for some in _rounds(_shuffled(runs), self._seconds_each, lambda: _has_new_data(version, agent)):
            replayed = self._replay(version, some)
            if replayed != [_figures(row) for row in some.to_dicts()]:
                # The second replay imports the agent anew, since its module may draw a seed only as it is imported.
                may_resume = not version.finished and None not in replayed
                return may_resume and replayed != self._replay(version, some, anew=True)
            count += len(some)
        self._replayed += count
        self._checked += len(runs)
        return True

    def _replay(self, version: Version, runs: pl.DataFrame, anew: bool = False) -> list[tuple[str, ...] | None]:
        """Return what each run gives now, or None if it fails or reads other files.

        Args:
            anew: Whether to import the agent's modules again first, which a new token brings about.
        """

        def task(some: Runs) -> PlayRuns:
            made = self._plan.task(some)
            return replace(made, agent=replace(made.agent, token=uuid.uuid4().hex)) if anew else made

        by_configuration = runs.sort("problem").partition_by("configuration", as_dict=True)
        tasks = self._plan.divide((number, its["problem"].to_numpy()) for (number,), its in by_configuration.items())
        figures = {}
        for finished in Dispatcher(self._pool, self._plan.package, tasks, task):
            for (configuration, problems), outcome in finished.items():
                if outcome.error is None and not _differing(version, rows_of(outcome, "files")[0]):
                    for problem, row in zip(problems, rows_of(outcome, "runs"), strict=True):
                        figures[configuration, problem] = _figures(row)
        return [figures.get(each) for each in runs.select("configuration", "problem").rows()]


def _figures(row: Mapping[str, object]) -> tuple[str, ...]:
    names = *_COMPARED, *(RECOVERY[name] for name in _COMPARED if name in RECOVERY)
    return tuple(str(row.get(name)) for name in names)  # As text, NaN equals itself.


def _shuffled(runs: pl.DataFrame) -> pl.DataFrame:
    """Put runs in a fresh random order. Those that one agent played in a row, under `keep`, stay in their order."""
    draws = pl.Series(np.random.default_rng().permutation(len(runs)))
    in_order = runs.sort("problem").with_columns(draw=draws)
    return in_order.with_columns(pl.col("draw").sort().over("configuration", "first_played")).sort("draw")


def _rounds(runs: pl.DataFrame, seconds: float, is_suspect: Callable[[], bool]) -> Iterator[pl.DataFrame]:
    """Yield the first runs, in rounds that double: at least LEAST_SHARE_REPLAYED, and then more while time remains.

    The clock starts after the first round, which may have had to start the workers and compile the agent.
    Any runs that are left follow only if the agent `is_suspect`, which is slow to find out.
    """
    least = math.ceil(LEAST_SHARE_REPLAYED * len(runs))
    deadline = math.inf
    done = 0
    while done < len(runs):
        rest = runs[done:]
        time_left = min(seconds, deadline - time.monotonic())
        fitting = int((rest["seconds"].cum_sum() <= time_left).sum())
        wanted = max(fitting, least - done)
        size = min(wanted, max(done, _FIRST_ROUND))
        if size:
            yield rest[:size]
            done += size
            deadline = min(deadline, time.monotonic() + seconds)
        elif is_suspect():
            least = len(runs)
        else:
            return


def _has_new_data(version: Version, agent: PortableAgent) -> bool:
    """Tell whether a file of a kind that the agent's source mentions, such as `.npy`, is newer than the last study.

    Python does not see an agent test for a file that is missing, nor compiled code open one. So if such a file
    has appeared or changed, all the agent's runs are replayed, and not only a sample. A study that was interrupted
    has no time of ending to go by.
    """
    sources = [file_named(name, agent.home) for name in version.files if name.endswith(".py")]
    code = b"".join(each.read_bytes() for each in sources if each.is_file())
    suffixes = tuple(each for each in _DATA_SUFFIXES if each.encode() in code)
    if not (suffixes and version.finished):
        return False
    folders = [agent.home, *(file_named(name, agent.home) for name in agent.named_files)]
    for top in folders:
        for folder, inner, names in os.walk(top):
            if MANIFEST in names or "pyvenv.cfg" in names:  # This folder holds results or installed libraries.
                inner.clear()
                continue
            inner[:] = [name for name in inner if not name.startswith(".")]
            files = (Path(folder, name) for name in names if name.endswith(suffixes))
            if any(max(each.lstat().st_mtime, each.lstat().st_ctime) > version.used_at for each in files):
                return True
    return False


def _changed_file(version: Version, seen: Mapping[str, str], home: Path, vouched: bool) -> Path | None:
    """Return a file that is not as it was, among those that the agent read then and those that it has just read.

    An agent that is vouched for may start and update files of its own, such as a cache of answers that it paid for.
    """
    now = {name: file_digest(file_named(name, home)) for name, digest in version.files.items() if digest != OUTPUT}
    changed = _differing(version, now | dict(seen))
    if vouched:
        changed = [name for name in changed if version.files.get(name) not in (None, REWRITTEN)]
    return file_named(changed[0], home) if changed else None


def _differing(version: Version, files: Mapping[str, str]) -> list[str]:
    """List those of the files whose hashes are not the version's. What the agent only writes never differs."""
    read = [name for name in files if OUTPUT not in (files[name], version.files.get(name))]
    return [name for name in read if files[name] != version.files.get(name) or files[name] == REWRITTEN]
