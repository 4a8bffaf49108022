"""The small worlds that `check_agent` plays, and variants of them that an honest agent cannot tell apart."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import agentsearch_gym as asg
from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.core.space import GRAPH, GRID
from agentsearch_gym.envs.graph_env import GraphEnv
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.envs.settings import Settings
from agentsearch_gym.graph.choosing import graph_problem_on
from agentsearch_gym.graph.network import Edges, Network
from agentsearch_gym.grid.rendering import Scene
from agentsearch_gym.problems.generators.shapes import corner_trap
from agentsearch_gym.problems.generators.workshop import FAMILIES

_Keywords = dict[str, Any]
_SETTINGS: list[_Keywords] = [
    {"sensing_radius": 1},
    {"sensing_radius": 2, "diagonal_cost": 1.5},
    {"sensing_radius": None},
    {"sensing_radius": 3, "line_of_sight": True},
    {"sensing_radius": 2, "connectivity": 4},
    {"sensing_radius": 1, "diagonal_cost": 1},
]
_GRID_SIZE = 14
_TERRAIN_SIZE = 10
_TOWN_SIDE = 7


def check_world(space: str, number: int, settings: _Keywords | None = None) -> tuple[str, BaseProblem, _Keywords]:
    """Return the Python that makes a problem, the problem, and its environment's settings."""
    if space != GRAPH:
        if space == GRID:
            family, size = FAMILIES[number % len(FAMILIES)], _GRID_SIZE
        else:
            family, size = "terrain", _TERRAIN_SIZE
        recipe = f"generate_problem({family!r}, {size}, {number})"
        return recipe, asg.generate_problem(family, size, number), settings or _SETTINGS[number % len(_SETTINGS)]
    known = Settings.checked(**settings).sensing_radius is None if settings else number % 2 == 0
    name = f"streets-{_TOWN_SIDE}-{number}"
    graph = asg.load_graph(name)
    recipe = repr(name)
    if number % 3 == 2:  # no first estimate, and many ties
        graph = asg.load_graph(graph.matrix().sign())
        recipe = f"load_graph({name!r}).matrix().sign()"
    return f"Graph-v0 with graph={recipe}", graph_problem_on(graph), {"sensing_radius": None if known else 1}


def growing_problems(space: str) -> Iterator[BaseProblem]:
    """Yield three problems with a detour, each with sixteen times the cells of the one before."""
    for side in (32, 128, 512):
        if space == GRAPH:
            yield graph_problem_on(asg.load_graph(f"streets-{side // 4}-0"))
        else:
            trap = corner_trap(side)
            costs = None if space == GRID else np.ones((side, side), int)
            yield asg.Problem(trap.map, trap.start, trap.goal, costs=costs)


def other_grids(env: GridEnv) -> Iterator[asg.Problem]:
    """Yield problems that differ from the environment's only in what has not been sensed on it."""
    problem = env.problem
    blocked, costs = problem.map.blocked, problem.map.costs
    hidden = ~Scene(problem, env.world).sensed
    other_costs = None if costs is None else np.where(hidden, 1 + (costs + 4) % 9, costs)
    hidden[problem.goal[::-1]] = False
    for walls in (blocked & ~hidden, blocked | hidden, blocked ^ hidden):
        yield asg.Problem(asg.GridMap(walls, costs=other_costs), problem.start, problem.goal)


def other_graphs(env: GraphEnv) -> Iterator[asg.GraphProblem]:
    """As `other_grids`. Edges only get dearer or go, so the first estimate, which the agent is given, still holds."""
    if env.settings.sensing_radius is None:
        return
    problem, network = env.problem, env.network
    stood_on = env.world.last_trial > 0
    sources, targets, costs = network.edges.sources(), network.edges.targets, network.edges.costs
    hidden = ~stood_on[sources] & ~stood_on[targets]
    dearer = np.where(hidden, 3 * costs, costs)
    for kept in (np.ones_like(hidden), ~hidden | ((sources + targets) % 3 != 0), ~hidden):
        tails, heads = sources[kept], targets[kept]  # still sorted by tail and then by head
        first = tails.searchsorted(np.arange(network.size + 1)).astype(np.int64)
        reverse = (tails * network.size + heads).searchsorted(heads * network.size + tails)
        moves_back = (reverse - first[heads]).astype(np.uint8)
        edges = Edges(first, heads, dearer[kept], moves_back)
        other = Network(network.name, network.ids, edges, network.estimator, network.xy)
        yield asg.GraphProblem(other, problem.start, problem.goal)
