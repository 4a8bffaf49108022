"""Node-limit abstraction, NLA(k): grow breadth-first from random seeds until a group holds k nodes."""

from agentsearch_gym.agents.abstraction.graph import Graph
from agentsearch_gym.agents.abstraction.rules.level import Level, grow_breadth_first


def group_up_to_limit(graph: Graph, level: Level, k: int) -> None:
    grow_breadth_first(graph, level, level.in_random_order(), len(level.nodes), k)
