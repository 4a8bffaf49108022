"""An agent's belief: what it has sensed of the map, and which moves that allows.

A move is *possible* unless a cell that it needs is known to be blocked, and *certain* if all those cells are known to
be free. A cell is *surveyed* when all its possible moves are certain.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.driver import cells_seen_by
from agentsearch_gym.core.space import TERRAIN, AnyView, can_expand, possible_moves
from agentsearch_gym.graph.chart import Chart, GraphView
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.lattice import Lattice, cell_at
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.grid.moves import ALL_MOVES
from agentsearch_gym.grid.sensing import BLOCKED, HIDDEN, View
from agentsearch_gym.grid.sightings import SEEN_BLOCKED as SEEN_BLOCKED
from agentsearch_gym.grid.sightings import SEEN_FREE, Journal, Sightings, believed_moves, outdate_moves
from agentsearch_gym.jit import Record, generic, kernel, new_record, unsigned, wide

LOOKED_FROM = 4  # one more bit of `seen`, which a belief sets if it reads windows itself

_FAR_AWAY = -(2**30)
_NO_JOURNAL = Journal.of_length(0)
_NO_MAP = np.zeros(0, np.uint8)


class Belief(NamedTuple):
    """What an agent has sensed of a grid's walls. The costs of terrain are kept in the agent's space instead.

    It comes from one of three sources. One class serves them all, so that an agent is compiled only once.

    - The agent was given the whole map, and has nothing to learn. Only then are there `known_moves`.
    - It is a view of the `Sightings`, and learns which cells are fresh from their `journal`. Only then is there one.
    - The world is fixed, and the belief reads each window itself.
    """

    grid: Lattice
    seen: NDArray[np.uint8]  # by cell; this and `moves` are not used with a given map
    moves: NDArray[np.uint16]  # by cell: its sets of moves as `believed_moves` joins them, or 0 if not yet worked out
    known_moves: NDArray[np.uint8]  # by cell
    fresh: NDArray[np.uint32]  # the cells that the latest window added; `state.fresh` counts them
    state: Record  # see `empty`
    tally: Record
    journal: Journal

    @classmethod
    def empty(cls, briefing: BaseBriefing, tally: Record) -> Any:
        """Make a belief that has sensed nothing: a `Belief` on a grid, and a `GraphBelief` on a graph."""
        if not isinstance(briefing, Briefing):
            return GraphBelief.on(briefing.space, tally)
        state = new_record(
            fresh=0,
            left=_FAR_AWAY,  # this and `top` are the corner of the latest window read
            top=_FAR_AWAY,
            line_of_sight=briefing.line_of_sight,
            has_costs=briefing.kind == TERRAIN,
            read=0,  # this and `easings` are the journal's counts when it was last read
            easings=0,
            was_eased=False,
        )
        if briefing.known_map is not None:
            return cls._of_given_map(briefing.grid, briefing.known_map, state, tally)
        if briefing.sightings is not None:
            return cls._of_sightings(briefing.sightings, state, tally)
        return cls._of_own_windows(briefing, state, tally)

    @classmethod
    def _of_given_map(cls, grid: Lattice, given: GridMap, state: Record, tally: Record) -> "Belief":
        return cls(
            grid=grid,
            seen=np.zeros(0, np.uint8),
            moves=np.zeros(0, np.uint16),
            known_moves=given.legal_moves,
            fresh=np.zeros(0, np.uint32),
            state=state,
            tally=tally,
            journal=_NO_JOURNAL,
        )

    @classmethod
    def _of_sightings(cls, sightings: Sightings, state: Record, tally: Record) -> "Belief":
        state.read = sightings.written
        state.easings = sightings.easings
        return cls(
            grid=sightings.grid,
            seen=sightings.seen,
            moves=sightings.moves,
            known_moves=_NO_MAP,
            fresh=sightings.fresh,
            state=state,
            tally=tally,
            journal=sightings.journal,
        )

    @classmethod
    def _of_own_windows(cls, briefing: Briefing, state: Record, tally: Record) -> "Belief":
        grid = briefing.grid
        side = 2 * (briefing.sensing_radius or max(briefing.shape)) + 1
        return cls(
            grid=grid,
            seen=grid.zeros(np.uint8),
            moves=grid.zeros(np.uint16),
            known_moves=_NO_MAP,
            fresh=np.zeros(min(side * side, grid.size), np.uint32),
            state=state,
            tally=tally,
            journal=_NO_JOURNAL,
        )

    def kept_from(self, earlier: "Belief") -> "Belief":
        return self if len(self.journal.ring) else earlier


@cells_seen_by.register(Belief)
def _own_cells(belief: Belief) -> Iterator[NDArray[np.uint8]]:
    yield belief.seen


class GraphBelief(NamedTuple):
    """What an agent has sensed of a graph. The edges are in its chart, so this only notes where it has sensed."""

    chart: Chart
    sensed_at: NDArray[np.bool_]  # by node
    state: Record  # the `cell` of the latest `sense`, and whether that was `fresh`, which means new to the agent
    tally: Record

    @classmethod
    def on(cls, chart: Any, tally: Record) -> "GraphBelief":
        return cls(chart=chart, sensed_at=chart.zeros(np.bool_), state=new_record(fresh=False, cell=0), tally=tally)

    def catch_up(self) -> bool:
        """Count as sensed the nodes that were charted for it while another walked, and tell whether there were any."""
        charted = np.flatnonzero(self.chart.stood_on)
        was_behind = not self.sensed_at[charted].all()
        self.sensed_at[charted] = True
        return was_behind

    def kept_from(self, earlier: "GraphBelief") -> "GraphBelief":
        return earlier


AnyBelief = Belief | GraphBelief


@generic
def sense(belief: AnyBelief, view: AnyView) -> bool:
    """Add a view to the belief. Return whether it may spoil a plan, as a new wall, new terrain or a change may."""
    raise NotImplementedError


@generic
def certain_moves(belief: AnyBelief, cell: int) -> int:
    """Return the set of a cell's moves that are known to be legal. On a graph, those are all its known edges."""
    return possible_moves(belief, cell)


@generic
def is_surveyed(belief: AnyBelief, cell: int) -> bool:
    """Tell whether each of a cell's moves is known to be either legal or illegal."""
    return can_expand(belief, cell)


@generic
def was_eased(belief: AnyBelief) -> bool:
    """Tell whether the latest `sense` showed that a wall has gone or a cost has fallen."""
    return False


@kernel
def _was_given_map(belief: Belief) -> bool:
    return len(belief.known_moves) != 0


@kernel
def _follows_sightings(belief: Belief) -> bool:
    return len(belief.journal.ring) != 0


@kernel
def is_known_wall(belief: Belief, cell: int) -> bool:
    """Tell whether a cell of a grid is known to be blocked. On a given map, so is any cell that has no move."""
    if _was_given_map(belief):
        return bool(belief.known_moves[cell] == 0)
    return bool(belief.seen[cell] == SEEN_BLOCKED)


@kernel
def is_unseen(belief: Belief, cell: int) -> bool:
    """Tell whether a cell of a grid has never been seen."""
    return bool(not _was_given_map(belief) and belief.seen[cell] == 0)


@was_eased.on(Belief)
def _was_eased(belief: Belief) -> bool:
    return bool(belief.state.was_eased)


@sense.on(Belief)
def _sense_window(belief: Belief, view: View) -> bool:
    belief.state.fresh = 0
    if _was_given_map(belief) or belief.seen[unsigned(view.cell)] & LOOKED_FROM:
        return False
    return _read_window(belief, view)


@possible_moves.on(Belief)
def _possible_moves(belief: Belief, cell: int) -> int:
    return _moves(belief, cell) & ALL_MOVES


@certain_moves.on(Belief)
def _certain_moves(belief: Belief, cell: int) -> int:
    return _moves(belief, cell) >> 8


@is_surveyed.on(Belief)
def _is_surveyed(belief: Belief, cell: int) -> bool:
    if _was_given_map(belief):
        return True
    moves = _moves(belief, cell)
    return moves & ALL_MOVES == moves >> 8


@sense.on(GraphBelief)
def _sense_node(belief: GraphBelief, view: GraphView) -> bool:
    fresh = len(belief.chart.stood_on) > 0 and not belief.sensed_at[view.cell]
    belief.state.fresh = fresh
    belief.state.cell = view.cell
    if fresh:
        belief.sensed_at[view.cell] = True
        belief.tally.changed = True
    return False


@possible_moves.on(GraphBelief)
def _edges(belief: GraphBelief, cell: int) -> int:
    return possible_moves(belief.chart, cell)


@can_expand.on(GraphBelief)
def _has_all_edges(belief: GraphBelief, cell: int) -> bool:
    return can_expand(belief.chart, cell)


@kernel
def _moves(belief: Belief, cell: int) -> int:
    if _was_given_map(belief):
        legal: int = wide(belief.known_moves[unsigned(cell)]) & belief.grid.moves
        return legal | legal << 8
    return believed_moves(belief.grid, belief.seen, belief.moves, cell)


@kernel(inline=False)
def _read_window(belief: Belief, view: View) -> bool:
    """Read the part of the window that lies on the map and outside the window read before."""
    grid, state = belief.grid, belief.state
    if _follows_sightings(belief):
        return _read_journal(belief)
    rows, columns = view.window.shape
    first, last = max(view.left, 0), min(view.left + columns, grid.width)
    may_spoil = False
    for y in range(max(view.top, 0), min(view.top + rows, grid.height)):
        begin, end = first, last
        if state.top <= y < state.top + rows:
            if state.left <= view.left:
                begin = max(first, state.left + columns)
            else:
                end = min(last, state.left)
        for x in range(begin, end):
            cell = cell_at(grid, x, y)
            shown = view.window[unsigned(y - view.top), unsigned(x - view.left)]
            if belief.seen[cell] == 0 and shown != HIDDEN:
                _learn_cell(belief, cell, shown == BLOCKED)
                may_spoil |= shown == BLOCKED or state.has_costs
    if not state.line_of_sight:  # with line of sight, cells that the earlier window covered may have been hidden
        state.left, state.top = view.left, view.top
    belief.seen[unsigned(view.cell)] |= LOOKED_FROM
    return may_spoil


@kernel
def _read_journal(belief: Belief) -> bool:
    ring, counts = belief.journal
    state = belief.state
    first = max(state.read, counts.written - len(ring))
    count = counts.written - first
    for index in range(count):
        belief.fresh[unsigned(index)] = ring[unsigned((first + index) & (len(ring) - 1))]
    state.fresh = count
    state.was_eased = state.easings != counts.easings
    state.easings = counts.easings
    state.read = counts.written
    belief.tally.changed |= state.fresh > 0
    return bool(state.fresh)


@kernel
def _learn_cell(belief: Belief, cell: int, blocked: bool) -> None:
    belief.seen[cell] = SEEN_BLOCKED if blocked else SEEN_FREE
    belief.fresh[unsigned(belief.state.fresh)] = cell
    belief.state.fresh += 1
    belief.tally.changed = True
    outdate_moves(belief.grid, belief.moves, cell)
