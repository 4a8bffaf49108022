"""How often a report's 95% intervals hold the value of a whole set: `python benchmarks/intervals.py`."""

import itertools
import tempfile
from collections import defaultdict
from functools import partial

import numpy as np

from agentsearch_gym import run_study
from agentsearch_gym.study.plan.evaluation import evaluation_study
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.report.stages import SPL
from agentsearch_gym.study.statistics import Sample, geometric_mean_of, mean_within, median_of
from agentsearch_gym.study.store.joining import read_folders

AGENTS = ["lrta", "lss-lrta", "lss-lrta:lookahead=100", "dalss-lrta", "flrta", "ribs"]
DRAWS, SEEDS = 400, 30


def entries_of(study):
    with tempfile.TemporaryDirectory() as folder:
        return Results.of(read_folders(run_study(study, folder, report=False)).series).entries


def pooled_cases():
    """Yield the differences in SPL between the agents of `evaluate neural`, over the whole suite."""
    with tempfile.TemporaryDirectory() as folder:
        (pool,) = Results.of_study(read_folders(run_study(evaluation_study("neural"), folder, report=False))).pools
        for stage in pool.stages:
            for one, other in itertools.combinations(pool.entries, 2):
                differences = stage.figures(one, SPL) - stage.figures(other, SPL)
                yield "SPL, or a difference in SPL", partial(mean_within, lowest=-1), differences


def cases(entries, keys):
    """Yield the kind of each interval, its statistic, and the figures of all the runs."""
    for key in keys:
        for each in entries:
            yield "One agent's geometric mean", geometric_mean_of, each.over_optimal(key)
            yield "A median or a median ratio", median_of, each.over_optimal(key)
        for one, other in itertools.combinations(entries, 2):
            yield "A geometric mean of ratios", geometric_mean_of, one.spent(key) / other.spent(key)
            yield "A median or a median ratio", median_of, one.spent(key) / other.spent(key)
    scores = [each.sample(1 / each.over_optimal("first_cost").most) for each in entries]
    yield from (("SPL, or a difference in SPL", mean_within, each) for each in scores)
    for one, other in itertools.combinations(scores, 2):
        yield "SPL, or a difference in SPL", partial(mean_within, lowest=-1), one - other


def whole_maps(sample, random, count):
    return sample[np.isin(sample.maps, random.choice(np.unique(sample.maps), count, replace=False))]


def problems(sample, random, count):
    return sample[random.choice(len(sample), count, replace=False)]


def of_each_set(sample, random, count):
    drawn = (
        random.choice(np.flatnonzero(sample.sets == each), count, replace=False) for each in np.unique(sample.sets)
    )
    return sample[np.concatenate(list(drawn))]


def three_seeds(sample, random):
    chosen = random.choice(SEEDS, 3, replace=False)
    return problems(Sample(sample.least[chosen], sample.most[chosen], maps=sample.maps), random, 50)


def print_worst(title, draw, found):
    worst = defaultdict(lambda: 1.0)
    for kind, statistic, sample in found:
        truth, random = statistic(sample).value, np.random.default_rng(0)
        drawn = [each for _ in range(DRAWS) if (each := statistic(draw(sample, random))).low is not None]
        worst[kind] = min(worst[kind], np.mean([each.low <= truth <= each.high for each in drawn]))
    print(title, *(f"  {kind}: {share:.1%}" for kind, share in worst.items()), sep="\n", flush=True)


if __name__ == "__main__":
    on_dao = entries_of({"scenario": "dao", "buckets": [40], "agents": AGENTS, "work_per_move": 10})
    found = list(cases(on_dao, ["first_cost", "total_game_time"]))
    print_worst("Ten whole maps", partial(whole_maps, count=10), found)
    print_worst("20 problems", partial(problems, count=20), found)
    seeded = {"agent": "random", "seed": list(range(SEEDS)), "trials": 1, "max_episode_steps": -1}
    on_caves = entries_of({"scenario": "caves", "size": 12, "sample": 200, "agents": [seeded]})
    print_worst("Three seeds and 50 problems", three_seeds, cases(on_caves, ["first_cost"]))
    pooled = list(pooled_cases())
    for count in (4, 100):
        print_worst(f"The suite, with {count} problems of each set", partial(of_each_set, count=count), pooled)
