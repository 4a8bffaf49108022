"""Changing a hierarchy's graph, as building and repairing do: its abstract nodes, their children and their edges."""

from agentsearch_gym.agents.abstraction.graph import Graph, across, adjacent, centre, edge_slots, group_of, place_of
from agentsearch_gym.jit import kernel, unsigned, wide

FIRST_ROOM = 8
"""The slots that a new abstract node gets for its edges. They are doubled whenever it needs more."""


class OutOfRoomError(MemoryError):
    """A graph's arrays are full."""


@kernel
def new_node(graph: Graph) -> int:
    graph.used.nodes += 1
    return unsigned(graph.used.nodes - 1)


@kernel
def add_to_sums(graph: Graph, node: int, descendant: int, sign: int) -> None:
    """Add the level-0 nodes below a descendant to a node's sums. With a `sign` of -1, take them out."""
    group = group_of(graph, node)
    if descendant < graph.first_placed:
        weight = 1
        sum_x, sum_y = centre(graph, descendant)
    else:
        below = group_of(graph, descendant)
        weight, sum_x, sum_y = below.weight, below.sum_x, below.sum_y
    group.weight += sign * weight
    group.sum_x += sign * sum_x
    group.sum_y += sign * sum_y


@kernel
def recentre(graph: Graph, node: int) -> None:
    """Move a node to the centroid that its sums give."""
    group, place = group_of(graph, node), place_of(graph, node)
    if group.weight:
        place.x = group.sum_x // group.weight
        place.y = group.sum_y // group.weight


@kernel
def add_child(graph: Graph, node: int, child: int) -> None:
    """Put a child at the head of a node's list of children."""
    group = group_of(graph, node)
    graph.parent[child] = node
    graph.sibling[child] = group.first_child
    group.first_child = child


@kernel
def connect(graph: Graph, node: int, other: int) -> bool:
    """Join two abstract nodes, and tell whether the edge is new."""
    if node == other:
        return False
    is_hub = place_of(graph, node).degree > 2 * FIRST_ROOM  # the other end's edges are then quicker to search
    are_joined = adjacent(graph, other, node) if is_hub else adjacent(graph, node, other)
    if are_joined:
        return False
    _append_edge(graph, node, other)
    _append_edge(graph, other, node)
    return True


@kernel
def _append_edge(graph: Graph, node: int, other: int) -> None:
    place = place_of(graph, node)
    if place.degree == group_of(graph, node).room:
        reserve_slots(graph, node, max(2 * place.degree, FIRST_ROOM))
    graph.steps[unsigned(place.first_slot + place.degree)] = wide(other) - node
    place.degree += 1


@kernel
def reserve_slots(graph: Graph, node: int, room: int) -> None:
    """Move a node's edges to `room` fresh slots."""
    place = place_of(graph, node)
    first = graph.used.slots
    if first + room > len(graph.steps):
        raise OutOfRoomError("the hierarchy has no room for more edges")
    for index in range(place.degree):
        graph.steps[first + index] = graph.steps[place.first_slot + index]
    place.first_slot = first
    group_of(graph, node).room = room
    graph.used.slots += room


@kernel
def remove_edge_to(graph: Graph, node: int, other: int) -> None:
    """Remove one direction of an edge between abstract nodes. The node's other edges keep their order."""
    place = place_of(graph, node)
    kept = wide(place.first_slot)
    for slot in edge_slots(graph, node):
        if across(graph, node, slot) != other:
            graph.steps[kept] = graph.steps[slot]
            kept += 1
    place.degree = kept - place.first_slot
