"""The worker's side of a study: playing one agent on some problems, and the rows that come of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.grid.problem import Problem
from agentsearch_gym.learning.batched import PROBLEMS_A_BATCH, plays_in_batches, run_batch_trials
from agentsearch_gym.learning.policies import Policy
from agentsearch_gym.study.conditions import Conditions
from agentsearch_gym.study.jobs.task import Tables, Task
from agentsearch_gym.study.portable import PortableAgent
from agentsearch_gym.trials import Trials, run_trials

RUN_COLUMNS: dict[str, type] = {
    "run": int,
    "agent": str,
    "scenario": str,
    "map": str,
    **dict.fromkeys(("problem", "start_x", "start_y", "goal_x", "goal_y", "bucket", "sensing_radius"), int),
    "line_of_sight": bool,
    "diagonal_cost": float,
    **dict.fromkeys(("connectivity", "max_episode_steps", "max_trials", "max_moves", "fixed_trials"), int),
    "converged": bool,
    "stop": str,
    "trials": int,
    "cut_off_trials": int,
    "optimal_cost": float,
    "first_solved": bool,
    "first_cost": float,
    "first_moves": int,
    "first_expansions": int,
    "first_revisits": float,
    "final_cost": float,
    "final_optimal": bool,
    "total_cost": float,
    **dict.fromkeys(("total_moves", "total_expansions", "peak_expansions"), int),
    "revisits": float,
    "learned": float,
    "g_updates": int,
    **dict.fromkeys(("first_seconds", "seconds", "setup_seconds"), float),
    "error": str,
}
CURVE_COLUMNS: dict[str, type] = {
    "run": int,
    "trial": int,
    "cost": float,
    "moves": int,
    "expansions": int,
    "learned": float,
    "revisits": float,
    "reached": bool,
}


@dataclass(frozen=True)
class Contender:
    """One agent under one choice of the settings."""

    label: str
    agent: PortableAgent
    conditions: Conditions
    batched: bool = False

    @classmethod
    def of(cls, label: str, agent: PortableAgent, conditions: Conditions) -> "Contender":
        made = agent.make()
        batched = plays_in_batches(made, conditions.max_moves)
        return cls(label, agent, conditions if made.converges else conditions.bounded(), batched)

    @property
    def problems_a_task(self) -> int:
        """How many problems `play` gets at once. It must not depend on the workers."""
        return PROBLEMS_A_BATCH if self.batched else 1

    def check(self, problem: Problem) -> None:
        """Refuse, before anything runs, a policy that was trained with other senses."""
        if isinstance(agent := self.agent.make(), Policy):
            agent.prepare(GridEnv(scenario=[problem], **self.conditions.on(problem).for_env()).briefing)

    def play(self, problems: Sequence[Problem]) -> list[Trials]:
        """Run a fresh agent on each problem."""
        conditions = self.conditions
        if self.batched:
            return run_batch_trials(problems, self.agent.make(), trials=conditions.trials, **conditions.for_env())
        envs = (GridEnv(scenario=[each], **conditions.on(each).for_env()) for each in problems)
        return [run_trials(env, self.agent.make(), **conditions.for_run_trials()) for env in envs]


@dataclass(frozen=True)
class Runs(Task):
    """One contender on consecutive problems of one set."""

    contender: Contender
    scenario: str
    problems: Sequence[Problem]
    first_problem: int
    first_run: int

    def compute(self) -> Tables:
        results = self.contender.play(self.problems)
        curves = [_curve(run, result) for run, result in enumerate(results, self.first_run)]
        return {
            "runs": [self._describe(index) | _measures(result) for index, result in enumerate(results)],
            "curves": {name: np.concatenate([curve[name] for curve in curves]) for name in CURVE_COLUMNS},
        }

    def rows_on_failure(self, error: str) -> Tables:
        failure = {"converged": False, "first_solved": False, "final_optimal": False, "stop": "failed", "error": error}
        return {"runs": [self._describe(index) | failure for index in range(len(self.problems))]}

    def _describe(self, index: int) -> dict[str, Any]:
        problem = self.problems[index]
        return {
            "run": self.first_run + index,
            "agent": self.contender.label,
            "scenario": self.scenario,
            "map": problem.map.name,
            "problem": self.first_problem + index,
            **dict(zip(("start_x", "start_y", "goal_x", "goal_y"), (*problem.start, *problem.goal), strict=True)),
            "bucket": problem.bucket,
            **self.contender.conditions.on(problem).columns(),
        }


def _measures(result: Trials) -> dict[str, Any]:
    summary = result.summary()
    return summary | {
        "first_moves": int(result.moves[0]),
        "first_revisits": float(result.revisits[0]),
        "revisits": (summary["total_moves"] + result.trials) / result.total_cells - 1,
        "learned": float(result.learned.sum()),
        "g_updates": int(result.g_updates.sum()),
    }


def _curve(run: int, result: Trials) -> dict[str, Any]:
    numbers = {"run": np.full(result.trials, run), "trial": np.arange(1, result.trials + 1), "cost": result.costs}
    return numbers | {name: getattr(result, name) for name in CURVE_COLUMNS.keys() - numbers.keys()}
