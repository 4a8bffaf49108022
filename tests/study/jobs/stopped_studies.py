"""Stop studies by signals at random moments, and check that each ends cleanly and resumes to the same results.

    python -m tests.study.jobs.stopped_studies 200

The tests run one of these. The command also holds each to five seconds.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from agentsearch_gym import load_curves, load_results, run_study

MOST_SECONDS = 5
PATIENCE = 120  # seconds after which a process is taken to hang
WORKERS = (0, 1, 2)

STUDY = """
scenario = "maze-32"
sample = 24
agents = ["lrta", { agent = "dawdler:Dawdler", trials = 1, max_episode_steps = 20 }, "flrta"]
"""

AGENT = '''
import os, subprocess, sys

from agentsearch_gym import Agent


class Dawdler(Agent):
    """On some problems it first waits for a child process, for as long as the environment says."""

    converges = False

    def prepare(self, briefing):
        if sum(briefing.start) % 5 == 0 and "LONG_RUN" in os.environ:
            wait = f"import time; time.sleep({os.environ['LONG_RUN']})"
            subprocess.Popen([sys.executable, "-S", "-c", wait], stderr=subprocess.DEVNULL).wait()

    def act(self, observation):
        return 2
'''

# This is the `agentsearch` script, with a mark of when Python has imported the package. It can handle nothing earlier.
COMMAND = "from agentsearch_gym.cli import main; open('imported', 'w').close(); main()"


class Stop(NamedTuple):
    """How one study is run and stopped."""

    workers: int
    long_run: float  # seconds
    moment: float  # of the first signal, as a share of the time that the study takes with no run of an hour
    signals: tuple[signal.Signals, ...]
    gap: float  # seconds between two signals
    to_group: bool  # as from a terminal, and not to the command alone

    @classmethod
    def drawn(cls, seed):
        draw = random.Random(seed)
        return cls(
            workers=WORKERS[seed % len(WORKERS)],
            long_run=draw.choice([0.1, 3600]),
            moment=draw.random() ** 1.5,  # The report takes longest, so earlier moments are favoured.
            signals=tuple(draw.choices([signal.SIGINT, signal.SIGTERM], k=draw.choice([1, 2]))),
            gap=10 ** draw.uniform(-3.5, -0.3),
            to_group=draw.random() < 0.5,
        )


class Ending(NamedTuple):
    seconds: float  # from the first signal until the last process had gone
    stage: str
    faults: list[str]


def session_of(process):
    """List the living processes that a command has started, orphans too, and the command itself."""
    found = []
    for each in psutil.process_iter():
        with suppress(OSError, psutil.NoSuchProcess):
            if os.getsid(each.pid) == process.pid and each.status() != psutil.STATUS_ZOMBIE:
                found.append(each)
    return found


def survivors(process, seconds=PATIENCE):
    """Wait for a command and all that it started to end, and list the processes that have not."""
    deadline = time.monotonic() + seconds
    while (process.poll() is None or session_of(process)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return session_of(process)


@contextmanager
def started(arguments, home, **variables):
    """Run Python in a session of its own, with standard error in errors.txt. Nothing of it outlives the block."""
    with (home / "errors.txt").open("w") as errors:
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=home,
            env=os.environ | variables,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        for each in session_of(process):
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait(PATIENCE)


class Bench:
    """A folder with the study, its undisturbed results, and the time that it takes on each number of workers."""

    def __init__(self, home):
        self.home = home
        (home / "study.toml").write_text(STUDY)
        (home / "dawdler.py").write_text(AGENT)
        self.expected = self._finish(home / "undisturbed")
        self._seconds = {}

    def stop_and_resume(self, stop, out):
        delay = stop.moment * self._whole_time(stop.workers)
        with self._study(out, stop.workers, stop.long_run) as process:
            time.sleep(delay)
            stage = self._stage(process, out)
            began = time.monotonic()
            _send(process, stop)
            left = survivors(process)
            seconds = time.monotonic() - began
        faults = [f"it left {each}" for each in left]
        if stage != "importing":
            faults += _faults_in_ending(process.returncode, (self.home / "errors.txt").read_text(), stop, out)
        if self._finish(out) != self.expected:
            faults.append("it resumed to other results")
        return Ending(seconds, stage, faults)

    def _study(self, out, workers, long_run):
        (self.home / "imported").unlink(missing_ok=True)
        arguments = ["-c", COMMAND, "study", "study.toml", "--out", out, "--workers", workers]
        return started(arguments, self.home, LONG_RUN=str(long_run))

    def _whole_time(self, workers):
        if workers not in self._seconds:
            began = time.monotonic()
            with self._study(self.home / f"timed-{workers}", workers, 0.1) as process:
                assert process.wait(PATIENCE) == 0
            self._seconds[workers] = time.monotonic() - began
        return self._seconds[workers]

    def _stage(self, process, out):
        if process.poll() is not None:
            return "ended"
        if not (self.home / "imported").exists():
            return "importing"
        if not (out / "manifest.json").exists():
            return "planning"
        return "playing" if len(load_results(out)) < len(self.expected[0]) else "reporting"

    def _finish(self, out):
        run_study(self.home / "study.toml", out, workers=0, report=False)
        return load_results(out).drop("^.*seconds$").rows(), load_curves(out).rows()


def _send(process, stop):
    for number in stop.signals:
        if process.poll() is None:
            send = os.killpg if stop.to_group else os.kill
            send(process.pid, number)
        time.sleep(stop.gap)


def _faults_in_ending(status, errors, stop, out):
    """A signal that comes before the command has begun, or once it is done, may end it without a word."""
    lines = [line for line in errors.splitlines() if not line.startswith("The full report is")]
    if status - 128 in stop.signals:
        is_right = len(lines) == 1 and lines[0].startswith("Interrupted.")
    elif status == 0:
        is_right = not lines and (out / "report.html").exists()
    else:
        is_right = not lines and -status in stop.signals and (not out.exists() or (out / "report.html").exists())
    return [] if is_right else [f"it ended with status {status} and said {errors!r}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("count", type=int, help="how many studies to stop")
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # In a background job the studies would ignore it.
    endings = []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        for seed in range(given.first_seed, given.first_seed + given.count):
            ending = bench.stop_and_resume(Stop.drawn(seed), bench.home / f"stopped-{seed}")
            if ending.seconds > MOST_SECONDS:
                ending.faults.append("it was slow to end")
            print(seed, Stop.drawn(seed), ending, flush=True)
            endings.append(ending)
    faulty = sum(bool(each.faults) for each in endings)
    print(f"{faulty} of {len(endings)} had a fault. The slowest took {max(each.seconds for each in endings):.2f} s.")
    print("Stopped while:", dict(Counter(each.stage for each in endings)))
    return 1 if faulty else 0


if __name__ == "__main__":
    sys.exit(main())
