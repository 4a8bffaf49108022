"""The world of a graph. Move i takes edge i of the node that the walker stands on."""

import numpy as np

from agentsearch_gym.core.world import World, cost_so_far, leave_footprint, put_on_start, sense_around, take_move
from agentsearch_gym.graph.chart import SensedEdges
from agentsearch_gym.graph.network import Edges, Network
from agentsearch_gym.jit import Record, kernel, new_record, unsigned, wide
from agentsearch_gym.jit.zeros import lazy_zeros

_CARRY = 2**60  # units; more than any path without a loop costs


class GraphWorld(World):
    """The `World` of a problem on a graph."""

    ground: Edges

    @classmethod
    def of(cls, network: Network, start: int, goal: int) -> "GraphWorld":
        walker = new_record(
            start=start,
            goal=goal,
            unit=network.unit,
            cell=start,
            steps=0,
            diagonals=0,
            units=0,  # the trial's cost is `units` plus `carries` × _CARRY, so it is exact and cannot overflow
            carries=0,
            trial=0,
            cells=0,
        )
        return cls(walkers=np.array([walker]), ground=network.edges, last_trial=lazy_zeros(network.size, np.uint32))


@put_on_start.on(GraphWorld)
def _put_on_start(world: GraphWorld) -> None:
    walker = world.walkers[0]
    walker.cell = walker.start
    walker.steps = walker.units = walker.carries = walker.cells = 0
    walker.trial += 1
    leave_footprint(walker, world.last_trial)


@sense_around.on(GraphWorld)
def _sense_around(world: GraphWorld) -> SensedEdges:
    edges = world.ground
    node = unsigned(world.walkers[0].cell)
    begin, end = edges.first[node], edges.first[node + 1]
    return SensedEdges(wide(node), edges.targets[begin:end], edges.costs[begin:end])


@take_move.on(Edges)
def _take_move(edges: Edges, walker: Record, move: int) -> float:
    """A move for which the node has no edge costs as much as the node's dearest edge."""
    begin, end = edges.first[unsigned(walker.cell)], edges.first[unsigned(walker.cell + 1)]
    cost = 0
    if begin + move < end:
        walker.cell = wide(edges.targets[unsigned(begin + move)])
        cost = wide(edges.costs[unsigned(begin + move)])
    else:
        for entry in range(begin, end):
            cost = max(cost, edges.costs[entry])
    walker.steps += 1
    walker.units += cost
    if walker.units >= _CARRY:
        walker.units -= _CARRY
        walker.carries += 1
    return float(cost / walker.unit)


@cost_so_far.on(GraphWorld)
def _cost_so_far(world: GraphWorld) -> float:
    return cost_of(world.walkers[0])


@kernel
def cost_of(walker: Record) -> float:
    """Return the cost of the trial so far."""
    return float((walker.carries * float(_CARRY) + walker.units) / walker.unit)
