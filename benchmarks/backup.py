"""A policy with a backup: the figures of docs/results/learning.md.

    python benchmarks/backup.py patience   # compares rules for handing over, on validation maps and `bg512`
    python benchmarks/backup.py results    # plays the pair on `suite-v1` and `dao`

A number after either, such as 20, takes only that many problems of each set, for a quick try.
"""

import sys
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from ratios import Ratio, show

from agentsearch_gym import Agent, Problem, Trials, generate_problem, load_scenario, make_agent, run_trials
from agentsearch_gym.core.agent import Observation
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.space import Sensed, open_distance
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.learning import BackedPolicy, run_batch_trials
from agentsearch_gym.study.statistics import Sample, mean_within

BACKUP = "sector-lrta"
FAMILIES = ("rooms", "caves", "traps", "random", "maze")


class Replay(Agent):
    """Repeats the network's walk, which is far quicker in a batch. The walk does not depend on the backup."""

    converges = False

    def __init__(self, walk: Trials) -> None:
        self.moves = np.asarray(walk.recorded_moves).tolist()

    def prepare(self, briefing: BaseBriefing) -> None:
        self.left = iter(self.moves)

    def act(self, observation: Observation) -> int:
        action: int | None = next(self.left, None)
        if action is None:
            raise RuntimeError("the network was cut off before the backup took over")
        return action


class OtherRule(BackedPolicy):
    """Counts the moves that `is_progress` finds wanting, in a row or in all."""

    in_a_row = True

    def prepare(self, briefing: BaseBriefing) -> None:
        super().prepare(briefing)
        self.stood_on: set[int] = set()
        self.nearest = np.inf
        self.wasted = 0

    def is_progress(self, sensed: Sensed) -> bool:
        return self._discoveries.add(sensed)

    def is_time_to_hand_over(self, sensed: Sensed) -> bool:
        if not self.is_progress(sensed):
            self.wasted += 1
        elif self.in_a_row:
            self.wasted = 0
        return self.wasted >= self.patience


class NothingNewInAll(OtherRule):
    in_a_row = False


class Revisits(OtherRule):
    in_a_row = False

    def is_progress(self, sensed: Sensed) -> bool:
        is_new = sensed.cell not in self.stood_on
        self.stood_on.add(sensed.cell)
        return is_new


class NoNearer(OtherRule):
    def is_progress(self, sensed: Sensed) -> bool:
        distance = open_distance(self.briefing.grid, sensed.cell, self.briefing.goal_cell)
        is_nearer = distance < self.nearest
        self.nearest = min(self.nearest, distance)
        return bool(is_nearer)


class Either(NoNearer):
    """Also hands over at the first move that shows no new free cell."""

    def is_time_to_hand_over(self, sensed: Sensed) -> bool:
        return super().is_time_to_hand_over(sensed) or not self._discoveries.add(sensed)


RULES: dict[str, tuple[type[BackedPolicy], Sequence[int]]] = {
    "no new free cell, in a row": (BackedPolicy, (1, 2, 4, 8, 16)),
    "no new free cell, in all": (NothingNewInAll, (4,)),
    "returns to a cell, in all": (Revisits, (1,)),
    "no nearer the goal than before, in a row": (NoNearer, (2, 4, 8)),
    "the same, or one move with no new free cell": (Either, (4, 8)),
}


def play(agent: Agent, problem: Problem, trials: int | None = 1) -> Trials:
    return run_trials(GridEnv(scenario=[problem]), agent, max_trials=trials)


def spl(results: Sequence[Trials]) -> Sample:
    maps = np.unique([each.problem.map.digest for each in results], return_inverse=True)[1]
    return Sample.of([each.reached[0] * each.optimal_cost / each.costs[0] for each in results], maps=maps)


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def compare_rules(most: int = 200) -> bool:
    generated = [generate_problem(family, 32, key, "validation") for family in FAMILIES for key in range(most)]
    sets = {"Validation maps": generated}
    for bucket in (25, 100):
        sets[f"`bg512` {bucket}"] = list(load_scenario("bg512", buckets=bucket).sample(most // 2, seed=0))
    walks = [run_batch_trials(each, make_agent("neural"), trials=1, record=True) for each in sets.values()]

    def score(name: str, player: Callable[[Trials], Trials]) -> None:
        means = [spl([player(walk) for walk in each]).least.mean() for each in walks]
        print_row(name, *(f"{mean:.3f}" for mean in (*means, np.mean(means))))

    print_row("Rule", *sets, "Mean")
    score("`neural` alone", lambda walk: walk)
    score(f"`{BACKUP}` alone", lambda walk: play(make_agent(BACKUP), walk.problem))
    for name, (rule, patiences) in RULES.items():
        for patience in patiences:
            score(
                f"{name}: {patience}",
                lambda walk, rule=rule, patience=patience: play(rule(Replay(walk), BACKUP, patience), walk.problem),
            )
    return True


def time_ratio(problems: Sequence[Problem]) -> Ratio:
    """Play to convergence by turns. The network's own `act` is timed, and left out."""
    pair, alone = make_agent("neural", backup=BACKUP), make_agent(BACKUP)
    assert isinstance(pair, BackedPolicy)
    timed = pair.policy = Timed(pair.policy)
    seconds = {"pair": 0.0, "alone": 0.0}
    for agent in (pair, alone):  # so that loading the kernels is not timed
        play(agent, problems[-1], trials=None)
    timed.seconds = 0.0
    for problem in problems:
        seconds["pair"] += play(pair, problem, trials=None).cpu_seconds
        seconds["alone"] += play(alone, problem, trials=None).cpu_seconds
    ratio = (seconds["pair"] - timed.seconds) / seconds["alone"]
    detail = f"{seconds['pair']:.2f} s, of which the network {timed.seconds:.2f} s; alone {seconds['alone']:.2f} s"
    return Ratio("CPU time to convergence on dao 100, over the backup's", ratio, 2, at_most=True, detail=detail)


class Timed(Agent):
    """Plays a policy, and adds up the CPU time of its moves."""

    converges = False
    seconds = 0.0

    def __init__(self, policy: Agent) -> None:
        self.policy = policy

    def prepare(self, briefing: BaseBriefing) -> None:
        self.policy.begin_trial(briefing)

    def act(self, observation: Observation) -> int:
        began = time.thread_time()
        action = self.policy.act(observation)
        self.seconds += time.thread_time() - began
        return action


def print_results(name: str, results: Mapping[str, list[Trials]]) -> None:
    pair = results["pair"]
    scores = [f"{spl(each).least.mean():.3f}" for each in results.values()]
    solved = np.mean([each.reached[0] for each in results["neural"]])
    share = sum(each.counters["policy_moves"][0] for each in pair) / sum(each.moves[0] for each in pair)
    gains = [mean_within(spl(pair) - spl(results[rival]), -1, 1) for rival in ("neural", BACKUP, "flrta")]
    print_row(name, *scores, f"{solved:.1%}", f"{share:.0%}", *(" ".join(each.shown("+.3f")) for each in gains))


def measure(most: int = 500) -> bool:
    sets = {name: list(load_scenario(f"suite-v1/{name}"))[:most] for name in FAMILIES}
    for bucket in (25, 100):
        sets[f"dao {bucket}"] = list(load_scenario("dao", buckets=bucket).sample(min(most, 300), seed=0))
    pair = make_agent("neural", backup=BACKUP)
    played = {}
    print_row("Set", "neural", "Pair", "f-LRTA*(10)", BACKUP, "neural solves", "Share", "Over neural, backup, f-LRTA*")
    for name, problems in sets.items():
        played[name] = {
            "neural": run_batch_trials(problems, make_agent("neural"), trials=1),
            "pair": [play(pair, each, trials=None) for each in problems],
            "flrta": [play(make_agent("flrta:lookahead=10"), each) for each in problems],
            BACKUP: [play(make_agent(BACKUP), each) for each in problems],
        }
        print_results(name, played[name])
    suite = {agent: [run for name in FAMILIES for run in played[name][agent]] for agent in played["rooms"]}
    print_results("suite-v1", suite)
    runs = [run for each in played.values() for run in each["pair"]]
    failures = sum(not (run.reached.all() and run.converged and run.summary()["final_optimal"]) for run in runs)
    detail = f"of {len(runs):,}; the median run has {np.median([run.trials for run in runs]):.0f} trials"
    return show(
        [
            Ratio("runs that miss the goal or the optimum", failures, 0, at_most=True, unit="", detail=detail),
            Ratio("first-trial SPL over suite-v1, in points", 100 * spl(suite["pair"]).least.mean(), 89, unit=""),
            time_ratio(sets["dao 100"]),
        ]
    )


if __name__ == "__main__":
    task = {"patience": compare_rules, "results": measure}[sys.argv[1]]
    sys.exit(not task(*map(int, sys.argv[2:])))
