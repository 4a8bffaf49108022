"""How every compiled agent copes with a world that changes, or with moves that go astray.

A `Watch` stands between what is sensed and the agent's kernel. It keeps the latest sighting of each cell, and applies
three rules:

- **Surprise.** When a cell is seen otherwise than before, the agent keeps its belief and begins anew from where it
  stands, unless its `on_surprise` says that it needs less. It keeps h until the trial ends, since a busy door would
  otherwise undo all its progress out of a local minimum. It drops h then if a wall went or a cost fell.
- **Doubt.** When the agent finds no route, the walls that shut it in are forgotten if they are out of sight. If none
  is, it waits. Not every agent can tell that it is shut in, so the watch also looks for itself, at doubling intervals.
- **Safety.** A move into a wall that is in sight is never made. The agent begins anew instead.

The watch's own searches are not counted as the agent's work.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.paths import PathSearch
from agentsearch_gym.core.space import INFINITY, AnyView, Sensed, Space, has_move, neighbour, world_move
from agentsearch_gym.errors import InputError
from agentsearch_gym.jit import Record, generic, kernel, new_record

if TYPE_CHECKING:
    from agentsearch_gym.core.agent import CompiledAgent
    from agentsearch_gym.core.briefing import BaseBriefing

NO_ROUTE = -1
"""What `act_kernel` returns in place of a move, once it has proved the goal unreachable."""

NOT_IDLE = -1
FIRST_INTERVAL = 64  # the moves before the watch first looks whether the agent is shut in
LONG_INTERVAL = 1024  # from this interval on, each look also drops an h that may be too high, since that can trap it
_NO_LIMIT = 2**56


class OnSurprise(IntEnum):
    """What an agent needs after a cell is seen otherwise than it believed. Each needs less than the one before.

    Attributes:
        BEGINS_ANEW: It gets a new memory at once.
        CAN_PUT_IT_OFF: It can safely go on with its outdated memory, and does so for longer after each surprise.
        TAKES_IN_WALLS: Its kernel deals with new walls and higher costs. It begins anew when a wall goes.
        CARRIES_ON: Its kernel deals with both. After a wall went, it begins anew when the trial ends, to drop h.
        REPAIRS: Its kernel deals with both, and nothing in its memory stays wrong.
    """

    BEGINS_ANEW, CAN_PUT_IT_OFF, TAKES_IN_WALLS, CARRIES_ON, REPAIRS = range(5)


class AnySightings(Protocol):
    """The latest sighting of each cell. Only grids have them: see `grid/sightings.py`."""

    @property
    def grid(self) -> Space: ...

    @property
    def journal(self) -> tuple[NDArray[np.uint32], Record]: ...

    def believed_map(self) -> NDArray[np.int8]: ...

    def position(self, cell: int) -> Hashable: ...

    def doubt(self, search: PathSearch, here: int, goal: int, time_in_sight: int, limit: int) -> bool:
        """Apply the rule of doubt to enclosures of up to `limit` cells. Return whether the agent is still shut in."""

    def idle_move(self, here: int, goal: int) -> int:
        """Return a move that passes the time."""


class Lookout(NamedTuple):
    """The part of a watch that kernels use. Where nothing can change they get None, which compiles to nothing."""

    sightings: AnySightings | None
    state: Record


def new_watch_state(briefing: "BaseBriefing", retraces: bool) -> Record:
    return new_record(
        cell=0,  # where the agent stands
        heading_for=briefing.start_cell,  # where its latest move should lead
        moves=0,  # in this trial
        trials=0,  # how many have ended
        next_thought=0,  # the move at which `reconsider` is due, even without a surprise
        considered=False,  # whether `reconsider` has been called for this move
        surprises=0,  # how many the agent has dealt with
        idle_move=NOT_IDLE,  # the move to make in place of the agent's, while it is shut in
        was_illegal=False,  # whether its latest move was refused
        is_calm=True,  # whether this trial can show convergence: nothing surprised it, and no move went astray
        retraces=retraces,
        is_wary=briefing.sightings is not None,  # whether the rules of doubt and safety apply
        start=briefing.start_cell,
        goal=briefing.goal_cell,
    )


class Watch:
    """The watch over one agent, on one problem.

    Attributes:
        briefing: What the agent's memory was made from. If this has the sightings, the agent's belief follows them.
            If not, they only test what the agent is shown, until the first surprise.
        search: The memory for the watch's own searches, which teammates share.
        time_in_sight: How old a sighting may be, by the sightings' clock, and still count as in sight.
        is_outdated: Whether a surprise has spoiled the agent's memory, which it has yet to renew.
        is_lost: Whether it retraces its moves, and one of them has gone astray.
        read: How much of the sightings' journal the agent has certainly read.
        easings: The journal's count of easings when the agent's h began.
    """

    search: PathSearch | None = None
    time_in_sight = 1
    _interval: int  # this trial's moves between two looks at whether the agent is shut in
    _next_look: int  # this and the next two are numbers of moves in this trial
    _renewed_at: int  # when the agent last began anew
    _emptied_at: int  # when it last did so without its h
    _patience: int  # for how many moves after `_renewed_at` it puts off beginning anew

    def __init__(self, agent: "CompiledAgent[Any]", sightings: AnySightings | None) -> None:
        self.briefing: BaseBriefing = agent.briefing
        self.state = new_watch_state(self.briefing, agent.retraces_its_moves)
        self.lookout, self.has_belief = Lookout(sightings, self.state), any(beliefs_in(agent.memory))
        self.blind_lookout = Lookout(None, self.state)  # for kernels that record nothing
        self.is_outdated = self.is_lost = False
        self.read = self.easings = 0  # the journal's counts: as the agent has read it, and when its h began
        if sightings is not None:
            counts = sightings.journal[1]
            self.read, self.easings, self.state.surprises = counts.written, counts.easings, counts.surprises

    def take_over(self, earlier: "Watch") -> None:
        """Go on from another watch over the same sightings, because the agent has kept some of its memory."""
        self.is_outdated, self.read, self.easings = earlier.is_outdated, earlier.read, earlier.easings
        self.search, self.state.surprises = earlier.search, earlier.state.surprises

    def share_with(self, agent: "CompiledAgent[Any]", mate: "CompiledAgent[Any]") -> None:
        """Let the agent share what it can of a teammate's memory, along with what that has yet to take in."""
        assert mate.watch
        agent.memory = agent.shared_memory(mate.memory, agent.memory)
        self.read, self.easings = min(self.read, mate.watch.read), min(self.easings, mate.watch.easings)

    def reconsider(self, agent: "CompiledAgent[Any]", is_stuck: bool = False) -> None:
        """Apply the rules before a move, because `needs_thought` said so, or because the agent found no move."""
        state = self.state
        if state.moves == 0 and not state.considered:
            self._interval = self._next_look = FIRST_INTERVAL
            self._patience, self._renewed_at, self._emptied_at = 0, -1, -1
        state.considered = True
        self.is_lost |= state.retraces and state.cell != state.heading_for
        if self.is_lost and not (self.briefing.changing or self.briefing.slippery):
            name = agent.printed_name or type(agent).__name__
            raise InputError(f"{name} finds its way back by its own moves, so it cannot run where moves are altered")
        sightings = self.lookout.sightings
        if sightings is not None and not state.is_wary and sightings.journal[1].surprises:
            self._expect_changes(agent)
        if sightings is None or not state.is_wary:
            state.next_thought = INFINITY
            if self.is_lost:
                self.begin_anew(agent, keeps_h=True)
        elif is_stuck and (state.was_illegal or self.is_outdated) and self._renewed_at < state.moves:
            self.begin_anew(agent, keeps_h=True)
        else:
            self._mend(agent, sightings, is_stuck)

    def begin_anew(self, agent: "CompiledAgent[Any]", keeps_h: bool) -> None:
        """Give the agent a new memory whose start is where it stands. Its belief stays, since that is the sightings."""
        state, sightings, earlier = self.state, self.lookout.sightings, agent.memory
        assert sightings is not None
        self.briefing = replace(self.briefing, start=sightings.position(state.cell))
        agent.prepare(self.briefing)
        new = agent.memory
        if keeps_h:
            agent.memory = agent.shared_memory(earlier, new)
        if agent.memory is new:
            self.easings, self._emptied_at = sightings.journal[1].easings, state.moves
        self.is_outdated = self.is_lost = False
        self._renewed_at, agent.tally.changed = state.moves, True
        state.is_calm &= state.moves == 0

    def _expect_changes(self, agent: "CompiledAgent[Any]") -> None:
        """The briefing promised a fixed world, but a wrapper or a simulator has shown otherwise."""
        unknown = replace(self.briefing, known_map=None, estimate=None, changing=True, sightings=self.lookout.sightings)
        self.briefing = agent.brief(unknown)
        self.state.is_wary, self._next_look = True, self.state.moves + FIRST_INTERVAL
        self.begin_anew(agent, keeps_h=False)

    def _mend(self, agent: "CompiledAgent[Any]", sightings: AnySightings, is_stuck: bool) -> None:
        state, (ring, counts), needs = self.state, sightings.journal, agent.on_surprise
        has_waited_long = state.moves >= self._next_look and self._interval >= LONG_INTERVAL
        before = counts.surprises
        is_shut_in = self._doubt(sightings, is_stuck)
        is_baffled = is_stuck and counts.surprises == before  # it finds no route, though nothing was forgotten
        if is_shut_in or (is_baffled and self._emptied_at == state.moves):
            state.idle_move, state.is_calm = sightings.idle_move(state.cell, state.goal), False
            self.is_lost |= state.retraces
            return
        was_eased = counts.easings != self.easings and needs < OnSurprise.REPAIRS
        if state.surprises != counts.surprises:
            self.is_outdated |= needs < OnSurprise.TAKES_IN_WALLS or (needs == OnSurprise.TAKES_IN_WALLS and was_eased)
            state.surprises, agent.tally.changed = counts.surprises, True
            state.is_calm &= state.moves == 0
        has_missed_news = counts.written - self.read > len(ring)
        is_new_trial, due = state.moves == 0, self._renewed_at + self._patience
        began_elsewhere = state.cell != self.briefing.start_cell and needs not in _WITHOUT_START
        if is_baffled or has_missed_news or (was_eased and (has_waited_long or (is_new_trial and state.trials > 0))):
            self.begin_anew(agent, keeps_h=False)
        elif self.is_lost or (is_new_trial and began_elsewhere) or (self.is_outdated and state.moves >= due):
            self.begin_anew(agent, keeps_h=True)
            # Patience grows only once it has been used up, so it stays in proportion to the moves taken.
            if needs == OnSurprise.CAN_PUT_IT_OFF and state.moves >= due:
                self._patience += 1 + self._patience // 4
        state.idle_move, self.read = NOT_IDLE, counts.written
        state.next_thought = min(self._next_look, due) if self.is_outdated else self._next_look

    def _doubt(self, sightings: AnySightings, is_stuck: bool) -> bool:
        """Apply the rule of doubt if there is cause. Return whether walls that are in sight shut the agent in."""
        state, counts = self.state, sightings.journal[1]
        is_time, is_idle = state.moves >= self._next_look, state.idle_move != NOT_IDLE
        before, is_shut_in = counts.surprises, False
        if is_stuck or is_idle or (is_time and self.has_belief):
            search = self.search = self.search or PathSearch.on(sightings.grid)
            limit = _NO_LIMIT if is_stuck else self._interval
            is_shut_in = sightings.doubt(search, state.cell, state.goal, self.time_in_sight, limit)
        if is_shut_in:
            self._interval = max(FIRST_INTERVAL, 2 * search.state.reached)  # enough to find this enclosure again
        elif counts.surprises != before:
            self._interval = FIRST_INTERVAL
        elif is_time:
            self._interval *= 2
        else:
            return False
        self._next_look = state.moves + self._interval
        return is_shut_in


_WITHOUT_START = (OnSurprise.TAKES_IN_WALLS, OnSurprise.REPAIRS)  # such agents' memories suit any start


def beliefs_in(memory: object) -> Iterator[Any]:
    """Yield each part of a memory that is a belief about a grid, however deep it lies."""
    if hasattr(memory, "journal"):
        yield memory
    elif isinstance(memory, tuple):
        for part in memory:
            yield from beliefs_in(part)


@generic
def record(sightings: AnySightings | None, sensed: Sensed) -> int:
    """Add what was sensed to the sightings, and return how many surprises they have had in all."""
    return 0


@kernel
def needs_thought(lookout: Lookout | None, sensed: Sensed, cell: int) -> bool:
    """Record what was sensed, and tell whether `Watch.reconsider` must be called before the agent moves."""
    return False if lookout is None else is_due(lookout.state, cell, record(lookout.sightings, sensed))


@kernel
def is_due(state: Record, cell: int, surprises: int) -> bool:
    """Note where the agent stands, and tell whether it has cause to reconsider."""
    went_astray = cell != state.heading_for
    state.cell, state.is_calm = cell, state.is_calm and not went_astray
    has_news = surprises != state.surprises or (went_astray and state.retraces)
    return not state.considered and (has_news or state.idle_move != NOT_IDLE or state.moves >= state.next_thought)


@kernel
def idle_move(lookout: Lookout | None) -> int:
    """Return the move to make without asking the agent, or NOT_IDLE."""
    return NOT_IDLE if lookout is None else int(lookout.state.idle_move)


@kernel
def approved(lookout: Lookout | None, space: Space, view: AnyView, move: int) -> int:
    """Note the move that the agent is about to make, and return it. Return NO_ROUTE if it would hit a wall."""
    if lookout is None:
        return move
    state, exists = lookout.state, world_move(space, view.cell, move) >= 0
    state.was_illegal = exists and state.is_wary and state.idle_move == NOT_IDLE and not has_move(view.legal, move)
    if state.was_illegal:
        return NO_ROUTE
    if exists:
        state.heading_for, state.moves, state.considered = neighbour(space, view.cell, move), state.moves + 1, False
    return move


@kernel
def watch_new_trial(lookout: Lookout | None) -> None:
    """Note that the agent is back on the start."""
    if lookout is None:
        return
    state = lookout.state
    state.heading_for, state.moves, state.next_thought = state.start, 0, 0
    state.is_calm, state.considered, state.idle_move = True, False, NOT_IDLE


@kernel
def was_calm(lookout: Lookout | None, tally: Record, reached_goal: bool) -> bool:
    """Tell whether a trial that has just ended can show convergence. If it cannot, it is not quiet either."""
    if lookout is None:
        return True
    state = lookout.state
    is_calm = bool(state.is_calm and not (reached_goal and state.heading_for != state.goal))
    tally.changed |= not is_calm
    state.trials += 1
    return is_calm
