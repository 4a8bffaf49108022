"""`agentsearch train` against the latest release: `python benchmarks/training.py [STEPS] [--keep FOLDER]`.

It times each whole command by the clock, once the kernels are compiled, so it needs two idle cores. The default
8,000,000 steps take about 20 minutes for the two.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from ratios import Ratio, show
from release import release_and_this_tree

from agentsearch_gym import Agent, Problem, generate_problem, make_agent
from agentsearch_gym.learning import run_batch_trials
from agentsearch_gym.learning.training.dagger import USUAL_STEPS
from agentsearch_gym.problems.generators.workshop import FAMILIES

KEYS = range(1000, 1500)  # `train` chooses its way of play on validation problems with lower keys
LEAST_SHARE_OF_SPL = 0.99  # two seeds of one version can differ by about this much


def train(tree: dict[str, str], steps: int, out: Path) -> tuple[float, float]:
    """Return the command's wall time and its CPU time."""
    command = [sys.executable, "-m", "agentsearch_gym", "train", "--steps", str(steps), "--out", out.name]
    began, cpu_began = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, env=tree, cwd=out.parent, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_began


def spls(agent: Agent, problems: list[Problem]) -> np.ndarray:
    results = run_batch_trials(problems, agent, trials=1)
    return np.array([each.reached[0] * each.optimal_cost / each.costs[0] for each in results])


def scores(policies: list[Path]) -> list[Ratio]:
    """Compare the first trials of the release's policy and of this tree's, on the same validation problems."""
    agents, ratios = [make_agent(path) for path in policies], []
    sets = {family: [generate_problem(family, 32, key, "validation") for key in KEYS] for family in FAMILIES}
    played = {family: [spls(agent, problems) for agent in agents] for family, problems in sets.items()}
    for name, (then, now) in (played | {"all": np.hstack(list(played.values()))}).items():
        margin = 1.96 * np.std(now - then, ddof=1) / len(now) ** 0.5
        detail = f"{now.mean():.3f} against {then.mean():.3f}: {np.mean(now - then):+.3f} ± {margin:.3f}"
        target = LEAST_SHARE_OF_SPL if name == "all" else None
        ratios.append(Ratio(f"Its SPL on validation maps: {name}", now.mean() / then.mean(), target, detail=detail))
    return ratios


def measure(steps: int = USUAL_STEPS, keep: Path | None = None) -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        trees, policies = release_and_this_tree(scratch), [(keep or scratch) / name for name in ("old.zip", "new.zip")]
        policies[0].parent.mkdir(parents=True, exist_ok=True)
        for number, tree in enumerate(trees):
            train(tree, 1, scratch / f"compiling-{number}.zip")
        (then, cpu_then), (now, cpu_now) = map(train, trees, [steps] * 2, policies)
        detail = f"{now:.0f} s against {then:.0f}; CPU time {cpu_now:.0f} s against {cpu_then:.0f}"
        speed = Ratio(f"`train` for {steps:,} steps, against the release", then / now, 0.95, detail=detail)
        return [speed, *scores(policies)]


def main(
    steps: Annotated[int, typer.Argument()] = USUAL_STEPS,
    keep: Annotated[Path | None, typer.Option(help="Keep the policies here, as old.zip and new.zip.")] = None,
) -> None:
    raise typer.Exit(not show(measure(steps, keep)))


if __name__ == "__main__":
    typer.run(main)
