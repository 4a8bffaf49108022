"""Problems for a graph that comes without any."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.network import Network
from agentsearch_gym.graph.problem import GraphProblem


def graph_problem_on(network: Network, start: Hashable | None = None, goal: Hashable | None = None) -> GraphProblem:
    """Return the problem with these ends or, given neither, one whose ends lie far apart in the largest component.

    That start is the node farthest from the component's first node, and the goal is the node farthest from the start.

    Args:
        network: The graph, from `load_graph`.
        start: The start's id.
        goal: The goal's id.
    """
    if start is not None and goal is not None:
        return GraphProblem(network, start, goal)
    if start is not None or goal is not None:
        raise InputError("give both a start and a goal, or neither")
    far = _farthest_from(network, _largest_component(network)[0])
    return problem_between(network, far, _farthest_from(network, far))


def random_graph_problems(network: Network, count: int, seed: int) -> list[GraphProblem]:
    """Draw pairs of different nodes, evenly from the largest component.

    Args:
        network: The graph, from `load_graph`.
        count: How many problems to draw.
        seed: The same seed and count always give the same problems.
    """
    nodes = _largest_component(network)
    random = np.random.RandomState(seed)  # NumPy promises never to change this generator's sequence
    starts = random.randint(len(nodes), size=count)
    goals = (starts + random.randint(1, len(nodes), size=count)) % len(nodes)
    return [problem_between(network, start, goal) for start, goal in zip(nodes[starts], nodes[goals], strict=True)]


def _largest_component(network: Network) -> NDArray[np.intp]:
    """Return the numbers of the nodes in the largest component, of which there are at least two."""
    labels = network.components()
    return np.flatnonzero(labels == np.bincount(labels).argmax())


def problem_between(network: Network, start_node: int, goal_node: int) -> GraphProblem:
    """Make a problem from node numbers."""
    return GraphProblem(network, network.id_of(int(start_node)), network.id_of(int(goal_node)))


def _farthest_from(network: Network, node: int) -> int:
    from scipy.sparse.csgraph import dijkstra

    distances = dijkstra(network.matrix(), indices=[node])
    return int(np.nan_to_num(distances, posinf=-1).argmax())  # so that a node out of reach is never chosen
