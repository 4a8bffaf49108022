"""This tree against the latest release, by turns in one run: `python benchmarks/release.py SPEED_PROBLEMS.csv`.

Name agents after the file, such as `ribs flrta:lookahead=100`, to compare only those. It needs a git checkout, from
which it takes the release, and POSIX for the CPU time of commands.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import geometric_mean

import gymnasium as gym
import numpy as np
from ratios import Ratio, show
from realtime import HOG2_YARDSTICKS, Case, read_cases, usual_radius

from agentsearch_gym import make_agent, run_study, run_trials
from agentsearch_gym.core.registry import agent_entry_points

RELEASE = "213a215"
ROOT = Path(__file__).parent.parent
EVALUATE = ["evaluate", "--against", "flrta:lookahead=10", "--workers", "0", "--out"]
STUDY = {"scenario": "suite-v1", "agents": ["flrta"]}

MOST_MOVES = 200_000  # for an agent on one problem, since some never arrive and others take minutes to converge
REPEATS = 4
SLOWEST_AGENT = 1.05  # these three are the highest times allowed, as multiples of the release's
SLOWEST_MEAN = 1.02
SLOWEST_STUDY = 0.7

Tree = dict[str, str]
"""The environment variables with which a process runs one version of the package."""

Player = subprocess.Popen[str]
"""A process that runs this file with `--serve`. It does the work that each line names, and prints its CPU time."""


def measure(problems: Path) -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        trees = release_and_this_tree(scratch)
        ratios = commands(trees, scratch) + small_problems(trees)
        with players_of(trees, problems) as players:
            ratios.append(study(players))
        return ratios + agents(trees, problems, built_in_agents())


def measure_agents(problems: Path, names: list[str]) -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        return agents(release_and_this_tree(Path(folder)), problems, names)


def built_in_agents() -> list[str]:
    """Return the settings that are compared with HOG2, and then each other agent with its defaults."""
    covered = {spec.partition(":")[0] for spec in HOG2_YARDSTICKS}
    built_in = [name for name, place in agent_entry_points().items() if place.startswith("agentsearch_gym.agents.")]
    return [*HOG2_YARDSTICKS, *(name for name in built_in if name not in covered)]


def release_and_this_tree(scratch: Path) -> list[Tree]:
    """Unpack the release, and return it and this tree, each with an empty cache."""
    (scratch / "release").mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=scratch / "release", check=True)
    return [
        os.environ | {"PYTHONPATH": str(tree), "AGENTSEARCH_CACHE": str(scratch / f"cache-{number}")}
        for number, tree in enumerate((scratch / "release", ROOT.absolute()))
    ]


def commands(trees: list[Tree], scratch: Path) -> list[Ratio]:
    """Time whole commands. `compare` comes first, so that it finds nothing compiled."""

    def cpu_seconds(tree: Tree, *arguments: str) -> float:
        before = _cpu_seconds_of_children()
        command = [sys.executable, "-m", "agentsearch_gym", *arguments]
        subprocess.run(command, env=tree, cwd=scratch, check=True, capture_output=True)
        return _cpu_seconds_of_children() - before

    first = [cpu_seconds(tree, "compare") for tree in trees]
    later = [cpu_seconds(tree, "compare") for tree in trees]
    whole = [[cpu_seconds(tree, *EVALUATE, tempfile.mkdtemp(dir=scratch)) for tree in trees] for _ in range(3)]
    return [
        _time_ratio("`compare` on its first run", *first),
        _time_ratio("`compare` on a later run", *later),
        _time_ratio("A whole `evaluate` of f-LRTA*(10) on suite-v1", *np.min(whole, axis=0)),
    ]


def small_problems(trees: list[Tree]) -> list[Ratio]:
    """Compare the time outside the trials for a problem of suite-v1, which `overhead.py` takes in three ways."""
    command = [sys.executable, str(ROOT / "benchmarks" / "overhead.py")]
    times = [[json.loads(subprocess.check_output(command, env=tree)) for tree in trees] for _ in range(2)]
    then, now = np.min(times, axis=0)
    return [
        _time_ratio("Outside a small problem's trials, with a new environment and agent", then[0], now[0], unit="ms"),
        _time_ratio("The same with one of each reused", then[1], now[1], unit="ms"),
        _time_ratio("The same in a study", then[2], now[2], unit="ms"),
    ]


@contextmanager
def players_of(trees: list[Tree], problems: Path) -> Iterator[list[Player]]:
    command = [sys.executable, __file__, str(problems), "--serve"]
    with ExitStack() as stack:
        players = []
        for tree in trees:
            player = subprocess.Popen(command, env=tree, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            players.append(stack.enter_context(player))
        yield players


def study(players: list[Player]) -> Ratio:
    """Compare the best times for a study in one process. They leave out importing the package and loading kernels."""
    times = [_by_turns(players, "study") for _ in range(REPEATS)]
    then, now = np.min(times, axis=0)
    return _time_ratio("A study of f-LRTA* on suite-v1, without its report", then, now, target=SLOWEST_STUDY)


def agents(trees: list[Tree], problems: Path, names: list[str]) -> list[Ratio]:
    """The trees take turns at one problem at a time, and each problem counts with its best time.

    Each repeat has new processes, since the same code can be a tenth slower throughout the life of one.
    """
    cases = range(len(read_cases(problems)))
    times: dict[str, list[list[list[float]]]] = {name: [] for name in names}  # by repeat, problem and tree
    for _ in range(REPEATS):
        with players_of(trees, problems) as players:
            for name in names:
                _by_turns(players, f"{name} 0")  # this loads its kernels
                times[name].append([_by_turns(players, f"{name} {case}") for case in cases])
    ratios = []
    for name in names:
        then, now = np.min(times[name], axis=0).sum(axis=0)
        ratios.append(_time_ratio(name, then, now, target=SLOWEST_AGENT))
    mean = geometric_mean(ratio.value for ratio in ratios)
    return [*ratios, Ratio("their geometric mean", mean, SLOWEST_MEAN, at_most=True)]


def _by_turns(players: list[Player], work: str) -> list[float]:
    seconds = []
    for player in players:
        print(work, file=player.stdin, flush=True)
        answer = player.stdout.readline()
        if not answer:
            sys.exit(f"a process stopped at {work!r}, with the error above")
        seconds.append(float(answer))
    return seconds


def _time_ratio(work: str, then: float, now: float, target: float | None = None, unit: str = "s") -> Ratio:
    detail = f"{now:.3f} {unit} against {then:.3f}"
    return Ratio(f"{work}: time against the release's", now / then, target, at_most=True, detail=detail)


def _cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _serve(problems: Path) -> None:
    cases = read_cases(problems)
    for line in sys.stdin:
        if line.strip() == "study":
            seconds = _time_study()
        else:
            agent, case = line.split()
            seconds = _time_run(agent, cases[int(case)])
        print(seconds, flush=True)


def _time_study() -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        run_study(STUDY, folder, workers=0, report=False)
        return time.process_time() - began


def _time_run(agent: str, case: Case) -> float:
    """Time all that a user's run does. The map is given as a bare array, so that no repeat is spared its set-up."""
    began = time.process_time()
    env = gym.make(
        "AgentSearch/Grid-v0",
        map=case.map.blocked,
        start=case.start,
        goal=case.goal,
        sensing_radius=usual_radius(agent),
        diagonal_cost=1.5,
    )
    most_moves = None if agent in HOG2_YARDSTICKS else MOST_MOVES
    run_trials(env, make_agent(agent), max_moves=most_moves)
    return time.process_time() - began


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: release.py SPEED_PROBLEMS.csv [AGENT ...]")
    problems_file, names = Path(sys.argv[1]), sys.argv[2:]
    if names == ["--serve"]:
        _serve(problems_file)
    elif names:
        sys.exit(not show(measure_agents(problems_file, names)))
    else:
        sys.exit(not show(measure(problems_file)))
