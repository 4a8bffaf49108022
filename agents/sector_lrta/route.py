"""A route from node to node, and the walk that takes the agent to its next node."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.astar import plan_route
from agentsearch_gym.agents.search.lookahead import ROOT
from agentsearch_gym.agents.search.plan import drop_plan, has_plan
from agentsearch_gym.agents.sector_lrta.space import SIDE, Sectors, covers, representative_of
from agentsearch_gym.core.estimate import OpenDistance
from agentsearch_gym.core.paths import NO_PATH, PathSearch, a_star
from agentsearch_gym.core.space import can_expand, without_move
from agentsearch_gym.grid.moves import step_of
from agentsearch_gym.jit import wide

MOST_CELLS_IN_WALK = 2 * SIDE**2


class Route(NamedTuple):
    nodes: NDArray[np.uint32]  # from the route's end back to its beginning
    search: PathSearch  # for the walks
    state: tk.Record  # the index of the node that the agent is `at`, and the cell at the `end` of the latest walk

    @classmethod
    def within(cls, search: tk.Lookahead, grid: tk.Lattice) -> "Route":
        walks = PathSearch(
            space=grid,
            labels=grid.zeros(np.int64),
            reached=np.zeros(MOST_CELLS_IN_WALK + 2, np.uint32),
            open=tk.Heap.empty(4 * MOST_CELLS_IN_WALK),
            state=tk.new_record(reached=0, expansions=0),
        )
        return cls(nodes=np.zeros(len(search.interior) + 1, np.uint32), search=walks, state=tk.new_record(at=0, end=0))


class TwoNodes(NamedTuple):
    """The belief as a walk's search sees it: only the cells of the agent's node and of the next."""

    belief: tk.Belief
    sectors: Sectors
    current: int
    following: int
    to_goal: bool  # whether the walk ends on the goal, and not on the first cell of `following` that it comes to


@tk.possible_moves.on(TwoNodes)
def _moves_within(nodes: TwoNodes, cell: int) -> int:
    sectors = nodes.sectors
    x, y = tk.position_of(nodes.belief.grid, cell)
    moves = tk.possible_moves(nodes.belief, cell)
    for move in tk.each_move(moves):
        dx, dy = step_of(move)
        if not (covers(sectors, nodes.current, x + dx, y + dy) or covers(sectors, nodes.following, x + dx, y + dy)):
            moves = without_move(moves, move)
    return moves


@can_expand.on(TwoNodes)
def _is_short_of_the_end(nodes: TwoNodes, cell: int) -> bool:
    x, y = tk.position_of(nodes.belief.grid, cell)
    return nodes.to_goal or not covers(nodes.sectors, nodes.following, x, y)


@tk.kernel
def take_route(route: Route, search: tk.Lookahead, index: int) -> None:
    """Make a route of the lookahead's path to the node with this index in its search."""
    reset_route_to(route, tk.cell_of(search, index))
    while index != ROOT:
        before = tk.neighbour(search.space, tk.cell_of(search, index), wide(search.nodes[index].way_back))
        route.state.at += 1
        route.nodes[route.state.at] = before
        index = wide(search.node_of[before])


@tk.kernel
def reset_route_to(route: Route, node: int) -> None:
    """Make a route that consists of this one node."""
    route.nodes[0] = node
    route.state.at = 0


@tk.kernel
def drop_route(route: Route) -> None:
    route.state.at = 0


@tk.kernel
def has_next_node(route: Route) -> bool:
    """Tell whether the route has a next node."""
    return bool(route.state.at > 0)


@tk.kernel
def passes_near(route: Route, sectors: Sectors, x: int, y: int) -> bool:
    """Tell whether a cell is close enough to the rest of the route to change its nodes, or the edges between them."""
    for node in route.nodes[: route.state.at + 1]:
        representative = sectors.nodes[node]
        if max(abs(representative.x - x), abs(representative.y - y)) <= SIDE:
            return True
    return False


@tk.kernel
def advance(route: Route, node: int) -> bool:
    """If the agent has entered the route's next node, move along the route and return True."""
    entered = has_next_node(route) and bool(route.nodes[route.state.at - 1] == node)
    if entered:
        route.state.at -= 1
    return entered


@tk.kernel
def plan_walk(plan: tk.Plan, route: Route, sectors: Sectors, belief: tk.Belief, here: int) -> None:
    """Plan the moves to the next node, or to the goal if that is in it, unless the plan already ends there.

    A* keeps to the two nodes. It aims at the node after them, so that it enters the next one at a useful place.
    It can expand only cells that lie short of the walk's end, so `can_expand` also tells that an old walk falls short.
    """
    at = route.state.at
    current = wide(route.nodes[at])
    following = wide(route.nodes[max(at - 1, 0)])
    aim = route.nodes[max(at - 2, 0)]
    to_goal = representative_of(sectors, following) == sectors.goal
    two_nodes = TwoNodes(belief=belief, sectors=sectors, current=current, following=following, to_goal=to_goal)
    if has_plan(plan, here):
        falls_short = route.state.end != sectors.goal and can_expand(two_nodes, route.state.end)
        if not falls_short:
            return
    route.state.end = a_star(route.search, two_nodes, OpenDistance(representative_of(sectors, aim)), here)
    tk.count_search(belief.tally, route.search.state.expansions, route.search.state.reached)
    if route.state.end == NO_PATH:  # the agent is walled in, on a cell that belongs to no node
        drop_plan(plan)
    else:
        plan_route(plan, route.search, belief, here, route.state.end)
