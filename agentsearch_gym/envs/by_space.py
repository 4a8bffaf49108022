"""The environment that plays each kind of space."""

from typing import Any, TypeGuard

import numpy as np

from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.core.space import GRAPH
from agentsearch_gym.envs.graph_env import GraphEnv
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.problems.problem import Problem


def env_for(problem: BaseProblem, **settings: Any) -> GridEnv | GraphEnv:
    """Make the environment that plays just this problem. Its slips are those of seed 0, so its runs repeat."""
    settings["scenario"] = [problem]
    env = GraphEnv(**settings) if problem.space == GRAPH else GridEnv(**settings)
    if settings.get("slip"):
        env.np_random = np.random.default_rng(0)
    return env


def own_class_of(env: object) -> type[GridEnv | GraphEnv]:
    """Return the package's class whose methods an environment has, unless a user's subclass overrides them."""
    return GraphEnv if isinstance(env, GraphEnv) else GridEnv


def has_batch(problem: BaseProblem) -> TypeGuard[Problem]:
    """Tell whether `GridVectorEnv` can play the problem. Graphs have no compiled batch."""
    return isinstance(problem, Problem)
