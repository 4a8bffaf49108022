"""This tree against the latest release, by turns in one run: `python benchmarks/release.py SPEED_PROBLEMS.csv`.

It needs a git checkout, from which it takes the release, and POSIX for the CPU time of commands.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from ratios import Ratio, show
from realtime import HOG2_YARDSTICKS, converge, read_cases, usual_radius

RELEASE = "0d28be2"  # version 0.2.0
ROOT = Path(__file__).parent.parent
EVALUATE = ["evaluate", "--against", "flrta:lookahead=10", "--workers", "0", "--out"]


def measure(problems: Path) -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        trees = release_and_this_tree(scratch)
        return [*commands(trees, scratch), *small_problems(trees), *agents(trees, problems, list(HOG2_YARDSTICKS))]


def release_and_this_tree(scratch: Path) -> list[dict[str, str]]:
    """Unpack the release, and return the variables with which a process runs each tree from an empty cache."""
    (scratch / "release").mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=scratch / "release", check=True)
    return [
        os.environ | {"PYTHONPATH": str(tree), "AGENTSEARCH_CACHE": str(scratch / f"cache-{number}")}
        for number, tree in enumerate((scratch / "release", ROOT.absolute()))
    ]


def commands(trees: list[dict[str, str]], scratch: Path) -> list[Ratio]:
    """`compare` comes first, so that it finds nothing compiled."""

    def cpu_seconds(tree: dict[str, str], *arguments: str) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [sys.executable, "-m", "agentsearch_gym", *arguments]
        subprocess.run(command, env=tree, cwd=scratch, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    first = [cpu_seconds(tree, "compare") for tree in trees]
    later = [cpu_seconds(tree, "compare") for tree in trees]
    whole = np.min(
        [[cpu_seconds(tree, *EVALUATE, tempfile.mkdtemp(dir=scratch)) for tree in trees] for _ in range(3)], 0
    )
    return [
        _faster("`compare` on its first run", *first),
        _faster("`compare` on a later run", *later),
        _faster("A whole `evaluate` of f-LRTA*(10) on suite-v1", *whole),
    ]


def small_problems(trees: list[dict[str, str]]) -> list[Ratio]:
    """Compare the time outside the trials for a problem of suite-v1, which `overhead.py` takes in three ways."""
    command = [sys.executable, str(ROOT / "benchmarks" / "overhead.py")]
    times = [[json.loads(subprocess.check_output(command, env=tree)) for tree in trees] for _ in range(2)]
    then, now = np.min(times, axis=0)
    return [
        _faster("Outside a small problem's trials, with a new environment and agent", then[0], now[0], 2, "ms"),
        _faster("The same with one of each reused", then[1], now[1], unit="ms"),
        _faster("Reusing them, where the release makes new ones", then[0], now[1], unit="ms"),
        _faster("The same in a study, which now weighs each agent's memory too", then[2], now[2], unit="ms"),
    ]


def agents(trees: list[dict[str, str]], problems: Path, names: list[str], repeats: int = 4) -> list[Ratio]:
    """A process for each tree plays one problem at a time, and each problem counts with its best time."""
    with ExitStack() as stack:
        command = [sys.executable, __file__, str(problems), "--serve"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        players = [stack.enter_context(subprocess.Popen(command, env=tree, **pipes)) for tree in trees]

        def seconds(player: subprocess.Popen[str], agent: str, case: int) -> float:
            print(agent, case, file=player.stdin, flush=True)
            return float(player.stdout.readline())

        ratios, cases = [], range(len(read_cases(problems)))
        for name in names:
            times = [[[seconds(each, name, case) for each in players] for case in cases] for _ in range(repeats)]
            ratios.append(_faster(name, *np.min(times, axis=0).sum(axis=0), target=0.95))
    return [*ratios, Ratio("their geometric mean", geometric_mean(ratio.value for ratio in ratios), 0.98)]


def _faster(work: str, then: float, now: float, target: float | None = None, unit: str = "s") -> Ratio:
    return Ratio(f"{work}, against the release", then / now, target, detail=f"{now:.3f} {unit} against {then:.3f}")


def _serve(problems: Path) -> None:
    cases = read_cases(problems)
    for agent, case in map(str.split, sys.stdin):
        print(converge([cases[int(case)]], agent, usual_radius(agent)).seconds, flush=True)


if __name__ == "__main__":
    if "--serve" in sys.argv:
        _serve(Path(sys.argv[1]))
    else:
        sys.exit(not show(measure(Path(sys.argv[1]))))
