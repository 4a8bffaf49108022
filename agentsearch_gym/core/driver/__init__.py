"""The driver, which owns a compiled agent's memory over time, for `act`, the compiled loop and `Navigator` alike.

An agent's kernel is written for a fixed world in which every move succeeds. The driver makes it serve in others:

1. What is sensed goes into the *sightings*, which the agent's belief follows.
2. `turns.py` asks the agent for its move and checks it. That is all that most moves need.
3. If anything has happened, it gives an outcome in place of a move. `Driver.attend` then finds out what it was,
   `watch.decide` chooses the response, the driver carries that out, and the turn is taken again.

Before it decides, the driver has the sightings forget walls that are out of sight, for two causes. At the start of a
trial they forget *doors*, since a door that is avoided is never seen to open. And whenever no route is left, they
*doubt* the walls that shut in the agent or its goal. The driver's own searches are not counted as the agent's work.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import singledispatch
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core import watch
from agentsearch_gym.core.briefing import AnySightings, BaseBriefing
from agentsearch_gym.core.driver import turns
from agentsearch_gym.core.driver.doubt import Looks
from agentsearch_gym.core.paths import PathSearch
from agentsearch_gym.core.space import INFINITY, Sensed, Space
from agentsearch_gym.core.watch import Events, OnSurprise, Response
from agentsearch_gym.errors import InputError, UnreachableGoalError
from agentsearch_gym.jit import Kernel, Record
from agentsearch_gym.jit.direct import machine_code

_NEVER = -1  # in place of the number of a move


class Driven(Protocol):
    """What the driver needs of a `CompiledAgent`. It is given the agent at each call, since the agent holds it."""

    printed_name: ClassVar[str]
    on_surprise: ClassVar[OnSurprise]
    retraces_its_moves: ClassVar[bool]
    tally: Record

    @property
    def memory(self) -> Any: ...
    def brief(self, briefing: BaseBriefing) -> BaseBriefing: ...
    def prepare(self, briefing: Any) -> None: ...
    def new_memory(self, briefing: Any, tally: Record) -> Any: ...
    def kept_memory(self, earlier: Any, new: Any) -> Any: ...
    def take_share_of(self, other: Any) -> bool: ...
    def make_room(self) -> None: ...
    @classmethod
    def bind(cls, template: Kernel[..., Any]) -> Kernel[..., Any]: ...


class Age(NamedTuple):
    """How old the parts of an agent's memory are, each by one of the counts that the sightings keep."""

    written: int = 0  # when the agent had last read all of their journal
    surprises: int = 0  # when its memory was made
    easings: int = 0  # when its h was made

    @classmethod
    def now(cls, sightings: AnySightings | None) -> "Age":
        if sightings is None:
            return cls()
        return cls(written=sightings.written, surprises=sightings.surprises, easings=sightings.easings)


@singledispatch
def cells_seen_by(memory: object) -> Iterator[NDArray[np.uint8]]:
    """Yield the `seen` of each belief about a grid in a memory, however deep it lies. `Belief` registers itself."""
    if isinstance(memory, tuple):
        for part in memory:
            yield from cells_seen_by(part)


class Driver:
    """The driver of one agent, on one problem.

    If the briefing has sightings, the driver *expects change*, and the agent's belief follows them. If it has none,
    the world is taken to be fixed, and the belief reads each window itself. The driver then keeps sightings only to
    test what `show` is given, and expects change from the first surprise on.

    Attributes:
        is_resting: Whether the latest move only passed the time, because there is no route.
    """

    def __init__(self, agent: Driven, briefing: BaseBriefing) -> None:
        """Take charge of an agent whose memory has just been made from this briefing."""
        self._briefing = briefing  # its start moves whenever the agent begins anew
        self._sightings: AnySightings | None = briefing.sightings
        self._belief_is_ahead = False  # whether the belief has read windows that no sightings were shown
        self._age = Age.now(briefing.sightings)
        self._search: PathSearch | None = None  # made when it is first needed, and shared by teammates
        self._loaded_turn: Callable[..., tuple[int, int]] | None = None  # see `load_kernels`
        self._course = turns.new_course(
            start=briefing.start_cell,
            goal=briefing.goal_cell,
            retraces=agent.retraces_its_moves,
            avoids_walls=self._expects_change,
        )
        self._reset_clocks()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_loaded_turn": None}

    def _reset_clocks(self) -> None:
        """Set all that is counted in the moves of a trial."""
        self.is_resting = False
        self._looks = Looks(moves=0)
        self._renewed_at = _NEVER  # when the agent last began anew
        self._blank_at = _NEVER  # when it last did so and kept nothing
        self._patience = 0  # for how many moves after `_renewed_at` it may go on with an outdated memory

    @property
    def _expects_change(self) -> bool:
        return self._briefing.sightings is not None

    # Trials and moves.

    def begin_trial(self) -> None:
        turns.restart_course(self._course)

    def end_trial(self, agent: Driven, reached_goal: bool) -> bool:
        """Have the agent review the trial, and tell whether it has converged."""
        was_calm = turns.end_course(self._course, agent.tally, reached_goal)
        return bool(agent.bind(turns.review_trial)(agent.memory, reached_goal)) and was_calm

    def show(self, agent: Driven, sensed: Sensed) -> tuple[Sensed, int]:
        """Add what was sensed to the sightings. The agent learns of it when it is next asked to move.

        Returns:
            What was sensed, and the sightings' count of surprises.
        """
        sightings = self._sightings_of(agent)
        return sensed, 0 if sightings is None else turns.record_sensed(sightings, sensed)

    def next_move(self, agent: Driven, look: Callable[[], tuple[Sensed, int]]) -> int:
        """Return the world's number for the next move.

        Args:
            agent: The agent.
            look: Brings the sightings up to date, and returns what `show` does. It is called again after each
                decision, which may have changed them.
        """
        single_turn = self._loaded_turn or agent.bind(turns.single_turn)
        while True:
            sensed, surprises = look()
            outcome, returned = single_turn(agent.memory, self._briefing.space, self._course, sensed, surprises)
            if outcome >= 0:
                return outcome
            self.attend(agent, outcome, returned)

    @property
    def space(self) -> Space:
        """The space of the agent's present memory, for `take_turn`."""
        return self._briefing.space

    def lend_to_loop(self) -> tuple[AnySightings | None, Record | None]:
        """Return the sightings and the course for a compiled loop to pass to `turns.py`, or None where it needs none.

        The loop's world is as the briefing says, so nothing that it shows has to be tested.
        """
        if self._expects_change:
            return self._sightings, self._course
        self._sightings = None
        self._belief_is_ahead = True
        return None, self._course if self._briefing.slippery else None

    def attend(self, agent: Driven, outcome: int, returned: int) -> None:
        """Deal with a turn that gave no move, so that it can be taken again. The two numbers are what it did give."""
        name = type(agent).__name__
        if outcome == turns.GAVE_NO_MOVE:
            if returned == turns.NEEDS_ROOM:
                agent.make_room()
                return
            if returned != turns.NO_ROUTE:
                raise InputError(f"{name} returned {returned}, which is not one of the moves that it has")
            if not self._expects_change:
                raise UnreachableGoalError(f"{name} found that goal {self._briefing.goal} is unreachable")

        if self._course.trial_begins:
            self._reset_clocks()
        sightings = self._sightings_of(agent)
        if sightings is not None and sightings.surprises and not self._expects_change:
            self._expect_change(agent, sightings)
        if sightings is not None and (self._expects_change or self._briefing.slippery):
            events = self._find_out(agent, sightings, outcome)
            self._respond(agent, sightings, events)
        elif self._is_astray():
            name = agent.printed_name or name
            raise InputError(f"{name} finds its way back by its own moves, so it cannot run where moves are altered")
        else:
            self._course.next_decision = INFINITY
        self._course.trial_begins = False

    # One decision.

    def _find_out(self, agent: Driven, sightings: AnySightings, outcome: int) -> Events:
        """Forget doors and doubt walls if there is cause, and then return all that has happened."""
        course = self._course
        moves, here, trial_begins = int(course.moves), int(course.cell), bool(course.trial_begins)
        if trial_begins:
            sightings.forget_doors()

        drags_on = self._looks.drags_on(moves)
        surprises = sightings.surprises
        is_shut_in = self._expects_change and self._is_shut_in(agent, sightings, outcome)
        forgot_walls = sightings.surprises != surprises

        is_astray = self._is_astray()
        was_surprised = sightings.surprises != self._age.surprises
        return Events(
            is_shut_in=is_shut_in,
            is_stuck=outcome == turns.CHOSE_A_WALL or (outcome == turns.GAVE_NO_MOVE and not forgot_walls),
            is_new=self._renewed_at == moves and not was_surprised,
            is_blank=self._blank_at == moves and not was_surprised,
            missed_news=sightings.has_lost_news(since=self._age.written),
            was_surprised=was_surprised,
            was_eased=sightings.easings != self._age.easings,
            trial_begins=trial_begins,
            is_off_start=here != self._briefing.start_cell,
            trial_drags_on=drags_on,
            is_out_of_patience=moves >= self._renewed_at + self._patience,
            is_astray=is_astray,
            has_way_back=is_astray and self._way_back(sightings) is not None,
        )

    def _is_shut_in(self, agent: Driven, sightings: AnySightings, outcome: int) -> bool:
        """Look for a route if the agent finds none, is resting, or has gone without a look for long enough.

        A look may forget walls. One to the end can search the whole map, so it waits until an outdated memory is not
        to blame.
        """
        course, moves = self._course, int(self._course.moves)
        if outcome == turns.DECISION_IS_DUE:
            finds_no_route = False
        elif self._renewed_at == moves:
            finds_no_route = True
        else:
            is_outdated = watch.is_outdated(self._changes_since_made(sightings), agent.on_surprise)
            finds_no_route = outcome == turns.GAVE_NO_MOVE and not is_outdated
        if not (finds_no_route or self.is_resting or self._looks.is_due(moves)):
            return False
        ends = int(course.cell), int(course.goal)
        return self._looks.look(sightings, self._searching(sightings), ends, moves, to_the_end=finds_no_route)

    def _respond(self, agent: Driven, sightings: AnySightings, events: Events) -> None:
        """Carry out the response to what has happened, and set when the next decision is due."""
        course, moves = self._course, int(self._course.moves)
        if course.surprises != sightings.surprises:
            course.surprises = sightings.surprises
            self._unsettle(agent)

        response = watch.decide(events, agent.on_surprise)
        self.is_resting = response is Response.REST
        course.drivers_move = turns.ASK_THE_AGENT
        course.next_decision = self._looks.next_look if self._expects_change else INFINITY
        match response:
            case Response.REST:
                self._move_for_it(sightings.idle_move(int(course.cell), int(course.goal)))
            case Response.WALK_BACK:
                self._move_for_it(self._way_back(sightings))
            case Response.ANEW_WITHOUT_H:
                self._begin_anew(agent, sightings, keeps_h=False)
            case Response.ANEW_WITH_H:
                self._begin_anew(agent, sightings, keeps_h=True)
                # Patience grows only once it has been used up, so it stays in proportion to the moves taken.
                has_used_it_up = events.is_out_of_patience and not events.is_stuck
                if agent.on_surprise == OnSurprise.CAN_PUT_IT_OFF and has_used_it_up:
                    self._patience += 1 + self._patience // 4
            case Response.CARRY_ON:
                self._age = self._age._replace(written=sightings.written)
                if watch.is_outdated(events, agent.on_surprise):
                    course.next_decision = min(course.next_decision, self._renewed_at + self._patience)
        assert course.next_decision > moves, "the same decision would be due for ever"

    def _move_for_it(self, move: int | None) -> None:
        """Make one move in place of the agent's."""
        self._course.drivers_move = move
        self._course.next_decision = self._course.moves + 1
        self._course.is_calm = False

    def _begin_anew(self, agent: Driven, sightings: AnySightings, keeps_h: bool) -> None:
        """Give the agent a new memory whose start is where it stands. Its belief stays, since that is the sightings."""
        course, earlier = self._course, agent.memory
        self._briefing = replace(self._briefing, start=sightings.position(course.cell))
        agent.prepare(self._briefing)
        if keeps_h and agent.take_share_of(earlier):
            self._age = Age.now(sightings)._replace(easings=self._age.easings)
        else:
            self._age = Age.now(sightings)
            self._blank_at = int(course.moves)
        self._renewed_at = int(course.moves)
        course.heading_for = course.cell
        self._unsettle(agent)

    def _unsettle(self, agent: Driven) -> None:
        """Note that this trial is not quiet. Unless it has yet to make a move, it cannot show convergence at all."""
        agent.tally.changed = True
        if self._course.moves > 0:
            self._course.is_calm = False

    def _expect_change(self, agent: Driven, sightings: AnySightings) -> None:
        """The briefing promised a fixed world, but a wrapper or a simulator has shown otherwise."""
        changing = replace(self._briefing, known_map=None, estimate=None, changing=True, sightings=sightings)
        self._briefing = agent.brief(changing)
        self._course.avoids_walls = True
        self._looks = Looks(int(self._course.moves))
        self._begin_anew(agent, sightings, keeps_h=False)

    def _changes_since_made(self, sightings: AnySightings) -> Events:
        was_surprised = sightings.surprises != self._age.surprises
        return Events(was_surprised=was_surprised, was_eased=sightings.easings != self._age.easings)

    def _is_astray(self) -> bool:
        return bool(self._course.retraces and self._course.cell != self._course.heading_for)

    def _way_back(self, sightings: AnySightings) -> int | None:
        return sightings.short_way(self._searching(sightings), int(self._course.cell), int(self._course.heading_for))

    def _sightings_of(self, agent: Driven) -> AnySightings | None:
        """Return the sightings. In a fixed world they are made only now, from what the belief already holds."""
        if self._sightings is None:
            seen = cells_seen_by(agent.memory) if self._belief_is_ahead else ()
            self._sightings = self._briefing.new_sightings(seen)
        return self._sightings

    def _searching(self, sightings: AnySightings) -> PathSearch:
        if self._search is None:
            self._search = PathSearch.on(sightings.grid)
        return self._search

    # Other problems, and teammates.

    def is_in_world_of(self, briefing: BaseBriefing) -> bool:
        """Tell whether the world is still as a briefing says. It is not if a fixed one has been seen to change."""
        return self._briefing.changing == briefing.changing

    def can_keep_memory(self, agent: Driven) -> bool:
        """Tell whether the agent's memory may be carried over to another problem, and not only the sightings."""
        if self._sightings is None:
            return True
        return not watch.h_may_be_too_high(self._changes_since_made(self._sightings), agent.on_surprise)

    def go_on_from(self, earlier: "Driver", kept_memory: bool) -> None:
        """Take over from another driver in the same world: the agent's own on its last problem, or a teammate's."""
        self._search = earlier._search
        self._loaded_turn = earlier._loaded_turn
        if kept_memory:
            self._age = earlier._age
            self._belief_is_ahead = True

    def share(self, agent: Driven, mate: Driven, mates_driver: "Driver") -> None:
        """Let the agent share what it can of a teammate's memory. What it shares is as old as the teammate's."""
        if agent.take_share_of(mate.memory):
            written = min(self._age.written, mates_driver._age.written)
            easings = min(self._age.easings, mates_driver._age.easings)
            self._age = self._age._replace(written=written, easings=easings)

    def believed_map(self, agent: Driven) -> NDArray[np.int8] | None:
        """Return the sightings as a map, or None if the agent keeps no belief about a grid."""
        if next(cells_seen_by(agent.memory), None) is None:
            return None
        sightings = self._sightings_of(agent)
        return None if sightings is None else sightings.believed_map()

    def load_kernels(self, agent: Driven, sensed: Sensed, search: PathSearch) -> None:
        """Compile or load the kernels that trials and moves need, so that none of them has to.

        `next_move` is quicker from then on, but whatever it is shown must have the very types of `sensed`.
        The driver's own searches will use `search`, which teammates share.
        """
        agent.kept_memory(agent.memory, agent.new_memory(self._briefing, agent.tally))  # as for a new goal
        self._search = search
        single_turn = agent.bind(turns.single_turn)
        self._loaded_turn = machine_code(single_turn, agent.memory, self.space, self._course, sensed, 0)
        machine_code(agent.bind(turns.review_trial), agent.memory, False)
        machine_code(turns.restart_course, self._course)
        machine_code(turns.end_course, self._course, agent.tally, False)
