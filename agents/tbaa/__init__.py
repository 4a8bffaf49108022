"""TBAA*: Hernández, Baier, Uras and Koenig (2012), which on a known map is TBA* (Björnsson, Bulitko, Sturtevant 2009).

It runs one A* in slices of `budget`, one before each move, taking unknown cells for free. The branch is the search
tree's path to the best open cell. On the branch the agent steps along it, and elsewhere back to its cell's parent.
When a wall cuts the branch, it starts again from where it stands. When a later search first generates a cell, its h
is raised, as Adaptive A* does, to the earlier search's least f less the cell's g. That is part of generating the cell,
so all of the agent's work is expansions.

Ties go as in `astar`, and cells are reopened as there, so on a known map the two expand the same cells. It departs
from the papers in these ways, the first two so that a move's work is bounded:

- The branch is never traced. Each cell keeps a far ancestor beside its parent, which finds the way in logarithmic time.
- A wall that was seen while the agent followed another branch restarts the search only when the agent comes to it.
- The search lasts into the next trial if its root is the start.
- On a graph that the agent does not know, a node that it has yet to stand on is taken to lead to the goal at a cost of
  its h. The search therefore ends at such a node, and starts again when the agent has seen the node's true edges.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.search import priority_queue
from agentsearch_gym.agents.search.belief import was_eased
from agentsearch_gym.agents.search.cell_queue import CellQueue, dequeue, is_empty, note_changes
from agentsearch_gym.agents.search.heuristic import raise_uncounted
from agentsearch_gym.agents.search.heuristic_agent import BudgetedAgent, EstimateSource
from agentsearch_gym.agents.search.lookahead import NO_CELL
from agentsearch_gym.agents.search.plan import moves_by_steps
from agentsearch_gym.agents.search.priority_queue import PriorityQueue
from agentsearch_gym.agents.tbaa.search_tree import SearchTree, add_child, begin_tree, leads_to, parent_of, step_towards
from agentsearch_gym.core.agent import NEEDS_ROOM, was_quiet
from agentsearch_gym.core.estimate import is_inflated
from agentsearch_gym.core.space import AnyView, can_expand, unit_of
from agentsearch_gym.jit import record_type, unsigned, wide

_NO_SEARCH = 0  # searches are numbered from 1
_HIGHEST_F = tk.INFINITY // 2
_NODE = record_type(g=np.int64, generated_in=np.uint32)


class Search(NamedTuple):
    nodes: NDArray[np.void]  # by cell
    tree: SearchTree
    open: PriorityQueue
    path_cost: NDArray[np.int64]  # by search: the last least f on its open list, a lower bound on the path's cost
    state: tk.Record  # this search's `number`, its `root` and its `expansions`


class TBAAMemory(NamedTuple):
    belief: tk.AnyBelief
    h: tk.Heuristic
    search: Search
    changed: CellQueue  # the cells whose edges have changed since the last move
    walk: tk.Record  # the `cell` that the latest move leads to, whether its edges were unknown, and the `way_back`
    allowance: tk.Record  # the `work` that one move may take
    tally: tk.Record


@tk.kernel
def initialize_state(search: Search, h: tk.Heuristic, cell: int) -> None:
    """Bring a cell into this search, and raise its h by what the last search that generated it has shown."""
    node = search.nodes[unsigned(cell)]
    if node.generated_in != _NO_SEARCH:
        raise_uncounted(h, cell, search.path_cost[node.generated_in] - node.g)
    node.g = tk.INFINITY
    node.generated_in = search.state.number
    tk.count_search(h.tally, 0, 1)


@tk.kernel(inline=False)
def start_new_search(search: Search, h: tk.Heuristic, here: int) -> None:
    state = search.state
    state.number += 1
    state.root = here
    state.expansions = 0
    initialize_state(search, h, here)
    search.nodes[unsigned(here)].g = 0
    begin_tree(search.tree, here)
    priority_queue.clear_queue(search.open)
    priority_queue.put(search.open, here, tk.h_value(h, here), 0)


@tk.kernel(inline=False)
def continue_search(search: Search, belief: tk.AnyBelief, h: tk.Heuristic, budget: int) -> int:
    """Go on with the search for a budget of work, or until the goal is best. Return the best open cell, or NO_CELL."""
    while True:
        best = priority_queue.first_cell(search.open)
        if best == NO_CELL:
            return NO_CELL
        f = priority_queue.key_of(search.open, best)
        search.path_cost[search.state.number] = min(f, _HIGHEST_F)
        if budget == 0 or best == h.target or not can_expand(belief, best):
            return best
        expand(search, belief, h, best, f)
        budget -= 1
        h.tally.changed = True


@tk.kernel
def expand(search: Search, belief: tk.AnyBelief, h: tk.Heuristic, cell: int, f: int) -> None:
    state = search.state
    node = search.nodes[unsigned(cell)]
    priority_queue.take_out(search.open, cell)
    state.expansions += 1
    tk.count_search(h.tally, 1, 0)
    first_is_chosen = cell == state.root  # the first child of equal f goes before its siblings, as in `astar`
    for move in tk.each_move(tk.possible_moves(belief, cell)):
        target = wide(tk.neighbour(h.space, cell, move))
        g = node.g + tk.edge_cost(h.space, cell, move)
        child = search.nodes[unsigned(target)]
        if child.generated_in != state.number:
            initialize_state(search, h, target)
        if g >= child.g:
            continue
        if child.g < tk.INFINITY and not priority_queue.is_queued(search.open, target):  # it was expanded too soon
            if is_inflated(h.first):
                continue
            search.tree.state.has_grafts = True
        child.g = g
        child_f = g + tk.h_value(h, target)
        add_child(search.tree, cell, move)
        goes_first = child_f == f and not first_is_chosen
        priority_queue.put(search.open, target, child_f, 2 * state.expansions + goes_first)
        first_is_chosen |= goes_first


@tk.kernel
def is_cut(search: Search, belief: tk.AnyBelief, cell: int) -> bool:
    """Tell whether the tree's edge to a cell has proved illegal, or dearer than the search took it to be."""
    tree = search.tree
    node = search.nodes[unsigned(cell)]
    if node.generated_in != search.state.number or cell == search.state.root:
        return False
    way_back = wide(tree.nodes[unsigned(cell)].way_back)
    assumed = node.g - search.nodes[parent_of(tree, cell)].g
    is_possible = tk.has_move(tk.possible_moves(belief, cell), way_back)
    return bool(not is_possible or tk.edge_cost(tree.space, cell, way_back) > assumed)


@tk.kernel(inline=False)
def next_step(search: Search, belief: tk.AnyBelief, here: int, best: int) -> int:
    """Return the move through the tree towards the best open cell, or NO_ROUTE if that move's edge is cut."""
    move, child = step_towards(search.tree, here, best)
    return tk.NO_ROUTE if is_cut(search, belief, child) else move


@tk.kernel
def must_start_again(memory: TBAAMemory, here: int) -> bool:
    """Tell whether the branch is cut between the agent and the best open cell, or the agent has left the tree.

    A branch that ended at a node with unknown edges is cut once the agent stands there. After a wall has gone, the
    tree may miss a better way.
    """
    belief, search, changed, walk = memory.belief, memory.search, memory.changed, memory.walk
    lost = here != walk.cell and here != search.state.root
    is_outdated = lost or walk.into_unknown or was_eased(belief)
    best = NO_CELL if is_outdated else priority_queue.first_cell(search.open)
    cut = best == NO_CELL
    if not cut and best != here:
        cut = next_step(search, belief, here, best) == tk.NO_ROUTE
    while not is_empty(changed):
        cell = wide(dequeue(changed))
        if not cut and is_cut(search, belief, cell):
            cut = leads_to(search.tree, cell, best) and not leads_to(search.tree, cell, here)
    return cut


@tk.kernel
def act(memory: TBAAMemory, view: AnyView) -> int:
    belief, h, search, walk = memory.belief, memory.h, memory.search, memory.walk
    here = wide(view.cell)
    if search.state.number + 1 == len(search.path_cost):
        return NEEDS_ROOM
    tk.sense(belief, view)
    note_changes(belief, h.space, memory.changed)
    if must_start_again(memory, here):
        start_new_search(search, h, here)
    best = continue_search(search, belief, h, memory.allowance.work)
    if best == NO_CELL:
        return tk.NO_ROUTE
    move = tk.NO_ROUTE if best == here else next_step(search, belief, here, best)
    if move == tk.NO_ROUTE:  # the search has not yet shown a way on, and the agent may not wait, so it steps back
        move = walk.way_back
    walk.cell = tk.neighbour(h.space, here, move)
    walk.way_back = tk.move_back(h.space, here, move)
    walk.into_unknown = not can_expand(belief, walk.cell)
    return move


@tk.kernel
def review(memory: TBAAMemory, reached_goal: bool) -> bool:
    memory.walk.cell = NO_CELL
    memory.walk.into_unknown = False
    return was_quiet(memory, reached_goal)


@tk.kernel
def _step_to_best(search: Search, cell: int) -> tuple[int, int]:
    """Return the move through the tree towards the best open cell and where it leads, or NO_ROUTE if there is none."""
    is_in_tree = search.state.number != _NO_SEARCH and search.nodes[cell].generated_in == search.state.number
    best = priority_queue.first_cell(search.open) if is_in_tree else NO_CELL
    if best in (NO_CELL, cell):
        return tk.NO_ROUTE, cell
    move = step_towards(search.tree, cell, best)[0]
    return move, wide(tk.neighbour(search.tree.space, cell, move))


class TBAAStar(BudgetedAgent, tk.HeuristicAgent[TBAAMemory]):
    """Walks while one A* runs in slices, and restarts that search with a better h when a wall cuts its way.

    Args:
        budget: The most work for one move. By default it is the run's `work_per_move`, or else 100.
        heuristic: The first estimate, as for `HeuristicAgent`.
        heuristic_weight: Multiplies it.
    """

    printed_name = "TBAA*"
    paper = "Hernández, Baier, Uras and Koenig (2012), Time-Bounded Adaptive A*"
    guarantee = "Reaches the goal or reports that it is unreachable, and converges on an optimal path."
    optimal = True
    spaces = tk.ALL_SPACES
    real_time = True
    agent_centered = False
    on_surprise = tk.OnSurprise.CARRIES_ON
    act_kernel = act
    review_kernel = review

    def __init__(
        self, budget: int | None = None, heuristic: EstimateSource = None, heuristic_weight: float = 1
    ) -> None:
        super().__init__(heuristic, heuristic_weight)
        self.set_budget(budget)

    def new_memory(self, briefing: tk.BaseBriefing, tally: tk.Record) -> TBAAMemory:
        space = briefing.space
        search = Search(
            nodes=space.zeros(_NODE),
            tree=SearchTree.on(space),
            open=PriorityQueue.on(space),
            path_cost=np.zeros(64, np.int64),
            state=tk.new_record(number=_NO_SEARCH, root=NO_CELL, expansions=0),
        )
        return TBAAMemory(
            belief=tk.Belief.empty(briefing, tally),
            h=tk.Heuristic.to_goal(briefing, tally),
            search=search,
            changed=CellQueue.with_room(space.size, space),
            walk=tk.new_record(cell=NO_CELL, into_unknown=False, way_back=0),
            allowance=self.allowance,
            tally=tally,
        )

    def kept_memory(self, earlier: TBAAMemory, new: TBAAMemory) -> TBAAMemory:
        """Keep the searches along with h, since they hold the raises that have yet to be made."""
        return earlier if earlier.h.target == new.h.target else new._replace(belief=earlier.belief)

    def planned_moves(self, cell: int) -> list[int]:
        """Follow the tree to the best open cell."""
        return moves_by_steps(partial(_step_to_best, self.memory.search), cell)

    def make_room(self) -> None:
        search = self.memory.search
        longer = np.pad(search.path_cost, (0, len(search.path_cost)))
        self.memory = self.memory._replace(search=search._replace(path_cost=longer))

    def learned(self) -> dict[str, NDArray[np.float64]]:
        """Return its h, including the raises that it has yet to make."""
        h, search = self.memory.h, self.memory.search
        nodes = h.space.as_map(search.nodes)
        adapted = (search.path_cost[nodes["generated_in"]] - nodes["g"]) / unit_of(h.space)
        return {"h": np.maximum(h.distances(), adapted)}
