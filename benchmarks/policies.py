"""The figures of docs/results/learning.md: `python benchmarks/policies.py policy.zip`.

The file is the saved policy from which `neural` was bundled, and every move of `neural` is checked against it.
A number after the file, such as 20, takes only that many problems of each set, for a quick try.
"""

import sys
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from ratios import Ratio, show

from agentsearch_gym import Agent, Problem, Trials, load_scenario, make_agent, run_trials
from agentsearch_gym.envs.aids.belief_view import LAYERS, RECENCY, ROUTE, VECTORS, VISITS
from agentsearch_gym.envs.episodes import Rows
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.grid.moves import DX, DY
from agentsearch_gym.learning import NeuralPolicy, Policy, run_batch_trials
from agentsearch_gym.learning.policies.models import load_model, one_thread
from agentsearch_gym.study.statistics import Estimate, Sample, mean_within

NEURAL, BASELINE = "`neural`", r"f-LRTA\*(10)"
FAMILIES = ("Rooms", "Caves", "Traps", "Random", "Maze")
TO_WIN = ("Rooms", "Caves", "Traps", "Random", "`dao` 25")
PLAYED_TEN_TIMES = 50  # problems of each set
NEAR_TIE = 1e-3  # between two logits


class Checked(NeuralPolicy):
    """`neural`, with a note for each move of how far its logit falls short of the best, by the PyTorch original."""

    def __init__(self, saved: str) -> None:
        super().__init__()
        self.original, self.shortfalls = load_model(saved).policy.mlp_extractor, list[float]()
        self.unchecked: list[tuple[NDArray[np.float32], NDArray[np.bool_], int]] = []

    def choose(
        self, inputs: NDArray[np.float32], masks: NDArray[np.bool_], rows: Rows, fresh: bool
    ) -> NDArray[np.intp]:
        if len(self.unchecked) > 500:  # PyTorch is far quicker on many moves at once
            self.check()
        actions = super().choose(inputs, masks, rows, fresh)
        self.unchecked += zip(inputs.copy(), masks.copy(), actions, strict=True)
        return actions

    def check(self) -> None:
        inputs, masks, actions = map(np.array, zip(*self.unchecked, strict=True))
        with torch.no_grad(), one_thread():
            logits = np.where(masks, self.original.forward_actor(torch.from_numpy(inputs)).numpy(), -np.inf)
        self.shortfalls += (logits.max(axis=1) - logits[np.arange(len(actions)), actions]).tolist()
        self.unchecked.clear()


def hand(views: NDArray[np.float32], action_mask: NDArray[np.bool_]) -> NDArray[np.int64]:
    """A rule on the network's inputs: follow the route, or else head for the goal, keep a heading and shun visits.

    Its weights were the best of seven tried on validation maps.
    """
    beside = views[:, : len(LAYERS) * 121].reshape(-1, len(LAYERS), 11, 11)[:, :, 5 + DY, 5 + DX]
    vectors = views[:, -2 * VECTORS :].reshape(-1, VECTORS, 2)
    pull = (vectors[:, 0] + 0.5 * vectors[:, 5]) @ (np.array([DX, DY]) / np.hypot(DX, DY))
    visits, route = 2 * beside[:, VISITS] / (1 - beside[:, VISITS]), beside[:, ROUTE] * action_mask
    prices = 3 * visits + 6 * beside[:, RECENCY] - pull - 1000 * ((route > 0) & (route == route.max(1, keepdims=True)))
    return np.where(action_mask, prices, np.inf).argmin(axis=1)


def play(agent: Agent, problems: list[Problem], trials: int) -> list[Trials]:
    """Only a policy has a step limit."""
    if isinstance(agent, Policy):
        return run_batch_trials(problems, agent, trials=trials)
    return [run_trials(GridEnv(scenario=[each]), agent, max_trials=trials, until_converged=False) for each in problems]


def spl(results: list[Trials], trial: int = 0) -> Sample:
    """Score a trial of each problem as a report does, where one that was cut off scores 0."""
    maps = np.unique([each.problem.map.digest for each in results], return_inverse=True)[1]
    return Sample.of([each.reached[trial] * each.optimal_cost / each.costs[trial] for each in results], maps=maps)


def gain(results: Mapping[str, list[Trials]], rival: str) -> Estimate:
    return mean_within(spl(results[NEURAL]) - spl(results[rival]), -1, 1)


def print_table(title: str, columns: list[str], rows: Mapping[str, list[str]]) -> None:
    print(f"\n{title}\n\n| Set | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def speeds(saved: str, problems: list[Problem]) -> Iterator[Ratio]:
    ways: dict[str, Callable[[Agent], list[Trials]]] = {
        "in batches": lambda agent: play(agent, problems, 1),
        "alone": lambda agent: [run_trials(GridEnv(scenario=[each]), agent, max_trials=1) for each in problems[::25]],
    }
    for way, run in ways.items():
        ours, theirs = (
            1e6 * sum(each.cpu_seconds for each in results) / sum(each.moves[0] for each in results)
            for results in (run(make_agent("neural")), run(make_agent(saved, deterministic=True)))
        )
        yield Ratio(f"speed {way}, over the saved policy's", theirs / ours, 1, detail=f"{ours:.0f} µs a move")


def measure(saved: str, most: int = 500) -> list[Ratio]:
    sets = {name: list(load_scenario(f"suite-v1/{name.lower()}"))[:most] for name in FAMILIES}
    for bucket in (25, 100):
        sets[f"`dao` {bucket}"] = list(load_scenario("dao", buckets=bucket).sample(min(most, 300), seed=0))
    agents = {
        NEURAL: (checked := Checked(saved)),
        "Hand rule": make_agent(hand, belief=True, batched=True),
        BASELINE: make_agent("flrta:lookahead=10"),
        "`sector-lrta`": make_agent("sector-lrta"),
    }
    rivals, ratios = [BASELINE, "`sector-lrta`"], []
    firsts, gains, tenths = {}, {}, {}
    for name, problems in sets.items():
        first = {label: play(agent, problems, 1) for label, agent in agents.items()}
        solved = np.mean([each.reached[0] for each in first[NEURAL]])
        firsts[name] = [*(f"{spl(each).least.mean():.3f}" for each in first.values()), f"{solved:.1%}"]
        gains[name] = [" ".join(gain(first, rival).shown("+.3f")) for rival in rivals]
        if name != "`dao` 100":  # there, a walk that is lost takes 8,000 steps in every trial
            few = problems[:: max(1, len(problems) // PLAYED_TEN_TIMES)]
            ten = [play(agent, few, 10) for agent in agents.values()]
            tenths[name] = [f"{spl(each).least.mean():.2f} → {spl(each, -1).least.mean():.2f}" for each in ten]
        if name in TO_WIN:
            least = 100 * (gain(first, BASELINE).low or -1)
            ratios.append(Ratio(f"{name}: least gain in SPL, in points, on f-LRTA*(10)", least, 0, unit=""))
        print(f"{name}: {len(problems)} problems on {spl(first[NEURAL]).maps.max() + 1} maps", flush=True)
    print_table("SPL of the first trial", [*agents, "`neural` solves"], firsts)
    print_table("The gain of `neural`", [f"Over {each}" for each in rivals], gains)
    print_table("SPL of the first and the tenth trial", [*agents], tenths)
    print(f"\nTrained for {checked.record['steps']:,} steps in {checked.record['curve'][-1]['seconds']:.0f} s.\n")
    checked.check()
    shortfalls = np.array(checked.shortfalls)
    detail = f"{np.count_nonzero(shortfalls):,} of {len(shortfalls):,} differ at all"
    beyond = np.count_nonzero(shortfalls > NEAR_TIE)
    ratios.append(Ratio("moves that differ by more than a near tie", beyond, 0, at_most=True, unit="", detail=detail))
    return [*ratios, *speeds(saved, [each for name in FAMILIES for each in sets[name][:100]])]


if __name__ == "__main__":
    sys.exit(not show(measure(sys.argv[1], *map(int, sys.argv[2:]))))
