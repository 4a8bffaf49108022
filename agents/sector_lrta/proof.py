"""The proof of optimality: A* over the belief from the goal to the start, resumed for a little at each move.

Unknown cells are assumed passable, so the cost that a search finds is a lower bound on the optimum, even if walls
appeared while it ran. If a wall goes it is not, and the agent then gets a new proof before its next trial.

A finished search leaves a *tree* of cheapest ways to the goal, which the agent can follow. After new walls the tree's
path from the start is *checked*, and only if a wall has *cut* it does another search begin. The agent goes on following
the old tree while that one runs. A running search is never repaired or restarted: it finishes, and its tree is then
checked like any other.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.core import paths
from agentsearch_gym.core.estimate import first_estimate
from agentsearch_gym.core.space import NO_MOVES, with_move_if
from agentsearch_gym.grid.lattice import neighbour
from agentsearch_gym.grid.moves import octile, opposite
from agentsearch_gym.jit import record_type, unsigned, wide
from agentsearch_gym.jit.zeros import lazy_zeros, sparse_zeros

MOVES_CHECKED = 16  # how far ahead an agent that follows the tree looks for a cut
NO_MOVE = -1
_NO_CELL = -1

_ENTRY = record_type(g=np.int64, search=np.uint32, to_parent=np.uint8, closed=np.bool_)


class Proof(NamedTuple):
    """The latest finished search, and the one that is running. Searches are numbered from 1."""

    grid: tk.Lattice
    start: int
    goal: int
    entries: NDArray[np.void]  # two rows of an entry for each cell, which odd and even searches use by turns
    open: tk.Heap  # a cell that is reached more cheaply is pushed again, so each edge makes one entry at most
    state: tk.Record

    @classmethod
    def of(cls, briefing: tk.Briefing) -> "Proof":
        state = tk.new_record(
            finished=0,  # the number of the latest finished search, which left the tree
            lower_bound=0,  # the cost that it found
            running=False,  # whether another search has begun since
            pushes=0,  # how many cells the running search has put on the open list
            expansions=0,  # the running search's count for the current move
            generated=0,  # likewise
            needs_check=True,  # after a new wall; and at first, since checking no tree begins the first search
            checked_to=briefing.goal_cell,  # the cell that the check has come to, which is the goal when it is done
            cut_at=tk.INFINITY,  # the least g at which the agent has found the tree cut in this trial
        )
        grid = briefing.grid
        if briefing.changing:  # a proof is then made for each unit and each new goal, and most of them never begin
            entries = sparse_zeros(2 * grid.size, _ENTRY)
            heap = tk.Heap.sparse(4 * grid.size)
        else:
            entries = lazy_zeros(2 * grid.size, _ENTRY)
            heap = tk.Heap.empty(4 * grid.size)
        return cls(
            grid=grid,
            start=briefing.start_cell,
            goal=briefing.goal_cell,
            entries=entries.reshape(2, -1),
            open=heap,
            state=state,
        )


@tk.kernel(inline=False)
def advance_proof(proof: Proof, belief: tk.Belief, work: int) -> bool:
    """Spend up to `work` expansions on the proof. Return False if it shows the goal to be unreachable."""
    state = proof.state
    if not state.running:
        work -= _check_path(proof, belief, work)
    if state.running:
        _resume_search(proof, belief, work)
    return not state.running or tk.heap_size(proof.open) > 0


@tk.kernel
def _check_path(proof: Proof, belief: tk.Belief, work: int) -> int:
    """Go on along the tree's path from the start, and begin a search if it is cut. Return the work that this took."""
    state = proof.state
    steps = 0
    if state.needs_check and state.checked_to == proof.goal:
        state.needs_check = False
        state.checked_to = proof.start
    while steps < work and state.checked_to != proof.goal:
        steps += 1
        state.checked_to = _next_in_tree(proof, belief, state.checked_to) if state.finished else _NO_CELL
        if state.checked_to == _NO_CELL:
            _begin_search(proof)
        belief.tally.changed = True
    tk.count_search(belief.tally, steps, steps)
    return steps


@tk.kernel
def _begin_search(proof: Proof) -> None:
    state = proof.state
    number = state.finished + 1
    state.running = True
    state.needs_check = False
    state.checked_to = proof.goal
    state.pushes = 0
    root = proof.entries[_row_of(number), proof.goal]
    root.g = 0
    root.search = number
    root.closed = False
    tk.clear_heap(proof.open)
    tk.push(proof.open, 0, proof.goal)


@tk.kernel
def _resume_search(proof: Proof, belief: tk.Belief, work: int) -> None:
    state = proof.state
    number = state.finished + 1
    entries = proof.entries[_row_of(number)]
    search = TreeSearch(space=proof.grid, number=number, entries=entries, open=proof.open, state=state)
    state.expansions = state.generated = 0
    x, y = tk.position_of(proof.grid, proof.start)
    best = paths.resume(search, belief, ToStart(proof.start, x, y), proof.start, work)  # type: ignore[arg-type]
    if best == proof.start:
        _close(search, proof.start)
        state.finished = number
        state.running = False
        state.lower_bound = _cost_to(search, proof.start)
        state.cut_at = tk.INFINITY
    tk.count_search(belief.tally, state.expansions, state.generated)
    belief.tally.changed = True


@tk.kernel
def follow(proof: Proof, belief: tk.Belief, here: int) -> int:
    """Return the tree's move from here, or NO_MOVE if there is none or a wall cuts its path within MOVES_CHECKED moves.

    After a cut the agent may rejoin the tree only nearer the goal than that, so it cannot go round in circles.
    """
    if not _is_in_tree(proof, here) or _tree_entry(proof, here).g >= proof.state.cut_at:
        return NO_MOVE
    cell = wide(here)
    for _ in range(MOVES_CHECKED):
        before = cell
        cell = _next_in_tree(proof, belief, cell)
        if cell == proof.goal:
            break
        if cell == _NO_CELL:
            proof.state.cut_at = _tree_entry(proof, before).g
            return NO_MOVE
    return wide(_tree_entry(proof, here).to_parent)


@tk.kernel
def _row_of(search_number: int) -> int:
    return unsigned(search_number & 1)


@tk.kernel
def _tree_entry(proof: Proof, cell: int) -> tk.Record:
    return proof.entries[_row_of(proof.state.finished), unsigned(cell)]


@tk.kernel
def _is_in_tree(proof: Proof, cell: int) -> bool:
    if not proof.state.finished:  # there is no tree yet, and reading its entries would bring in their pages
        return False
    return bool(_tree_entry(proof, cell).closed and _tree_entry(proof, cell).search == proof.state.finished)


@tk.kernel
def _next_in_tree(proof: Proof, belief: tk.Belief, cell: int) -> int:
    """Return the cell's parent, or _NO_CELL if the move there is now known to be illegal."""
    move = wide(_tree_entry(proof, cell).to_parent)
    if not tk.has_move(tk.possible_moves(belief, cell), move):
        return _NO_CELL
    return wide(neighbour(proof.grid, cell, move))


class ToStart(NamedTuple):
    """The distance to the start on an empty map. Having the start's position at hand saves a division for each cell."""

    target: int
    x: int
    y: int


@first_estimate.on(ToStart)
def _distance_to_start(start: ToStart, grid: tk.Lattice, cell: int) -> int:
    x, y = tk.position_of(grid, cell)
    return octile(grid.straight, grid.diagonal, x - start.x, y - start.y)


class TreeSearch(NamedTuple):
    """The running search, in the form that `paths.resume` takes.

    An entry counts only for the search that it names. So nothing has to be cleared, which would not fit in one move.
    """

    space: tk.Lattice
    number: int
    entries: NDArray[np.void]  # by cell
    open: tk.Heap
    state: tk.Record  # the proof's


@paths.cost_to.on(TreeSearch)
def _cost_to(search: TreeSearch, cell: int) -> int:
    return wide(search.entries[unsigned(cell)].g)


@paths.is_closed.on(TreeSearch)
def _is_closed(search: TreeSearch, cell: int) -> bool:
    return bool(search.entries[unsigned(cell)].closed)


@paths.close.on(TreeSearch)
def _close(search: TreeSearch, cell: int) -> None:
    search.entries[unsigned(cell)].closed = True


@paths.reach.on(TreeSearch)
def _reach(search: TreeSearch, cell: int, g: int, move: int) -> None:
    entry = search.entries[unsigned(cell)]
    search.state.generated += entry.search != search.number
    entry.g = g
    entry.search = search.number
    entry.to_parent = opposite(move)
    entry.closed = False


@paths.cheaper_moves.on(TreeSearch)
def _cheaper_moves(search: TreeSearch, estimate: ToStart, cell: int) -> int:
    grid = search.space
    here = search.entries[cell]
    cheaper = NO_MOVES
    for move in range(8):
        there = search.entries[neighbour(grid, cell, move)]
        is_new = there.search != here.search
        is_cheaper = here.g + tk.move_cost(grid, move) < there.g
        cheaper = with_move_if(cheaper, move, is_new or is_cheaper)
    return cheaper


@paths.add_to_open.on(TreeSearch)
def _add_to_open(search: TreeSearch, estimate: ToStart, cell: int, f: int) -> None:
    """Among cells of equal f, the one that was added last comes first."""
    search.state.pushes += 1
    tk.push(search.open, f, paths.tie_and_cell(-search.state.pushes, cell))
