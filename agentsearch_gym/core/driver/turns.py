"""The driver's kernels, which run at every move and tell when its Python must.

Where nothing can change, the compiled loop gives them None for the course and the sightings. They then compile to the
agent's own kernel and nothing more.
"""

from functools import cache
from typing import Any, Protocol

from agentsearch_gym.core.briefing import AnySightings
from agentsearch_gym.core.space import AnyView, Sensed, Space, has_move, neighbour, take_in, world_move
from agentsearch_gym.core.tally import settle_expansions
from agentsearch_gym.jit import Kernel, Record, generic, kernel, new_record

NO_ROUTE = -1
"""What `act_kernel` returns in place of a move, once it has proved the goal unreachable."""

NEEDS_ROOM = -2
"""What it returns when its arrays are full. `make_room` is then called, and `act_kernel` again with the same view."""

# What a turn gives in place of the world's number for a move. `Driver.attend` deals with each.
GAVE_NO_MOVE = -1  # the agent returned NO_ROUTE, NEEDS_ROOM or nonsense
CHOSE_A_WALL = -2  # it chose a move that it can see to be illegal
DECISION_IS_DUE = -3  # it was not asked

ASK_THE_AGENT = -1  # the course's `drivers_move` when the driver has none


class Memory(Protocol):
    """A compiled agent's state: a NamedTuple of arrays, records and numbers, with a class name of its own."""

    @property
    def tally(self) -> Record: ...


def new_course(start: int, goal: int, retraces: bool, avoids_walls: bool) -> Record:
    """Make the record through which the kernels and the driver's Python tell each other how a trial is going."""
    return new_record(
        start=start,
        goal=goal,
        retraces=retraces,  # whether the agent finds its way back by its own moves
        avoids_walls=avoids_walls,  # whether a move into a wall is refused
        # The kernels keep these up to date:
        trial_begins=True,  # until the driver has seen that it does
        moves=0,  # in this trial
        cell=start,  # where the agent stands
        heading_for=start,  # where the latest of its own moves should lead
        is_calm=True,  # whether this trial can show convergence: nothing surprised it, and no move went astray
        # Each decision sets these:
        surprises=0,  # how many the sightings had then counted
        next_decision=0,  # the move at which another is due, even if nothing happens
        drivers_move=ASK_THE_AGENT,  # the move to make in place of the agent's
    )


@kernel
def restart_course(course: Record | None) -> None:
    """Note that a trial begins."""
    if course is None:
        return
    course.trial_begins = True
    course.moves = 0
    course.heading_for = course.start
    course.is_calm = True
    course.next_decision = 0
    course.drivers_move = ASK_THE_AGENT


@generic
def record_sensed(sightings: AnySightings | None, sensed: Sensed) -> int:
    """Add what was sensed to the sightings, and return how many surprises they have had in all."""
    return 0


# `bound_to` fills in these three, in its copies of the kernels that call them.
act_kernel: Kernel[[Memory, AnyView], int]
review_kernel: Kernel[[Memory, bool], bool]
take_turn: Kernel[[Memory, Space, Record | None, Sensed, int], tuple[int, int]]


@kernel
def _take_turn(memory: Memory, space: Space, course: Record | None, sensed: Sensed, surprises: int) -> tuple[int, int]:
    """Take in what was sensed, see whether a decision is due, choose a move and check it. Every move is made so.

    Returns:
        The world's number for the move, or else one of the negative outcomes above; and what the agent returned.
    """
    view = take_in(space, sensed)
    if _is_decision_due(course, view.cell, surprises):
        return DECISION_IS_DUE, 0
    chosen = _drivers_move(course)
    if chosen == ASK_THE_AGENT:
        chosen = act_kernel(memory, view)  # noqa: F821
    move = world_move(space, view.cell, chosen)
    if move < 0:
        return GAVE_NO_MOVE, chosen
    if not _approve(course, space, view, chosen):
        return CHOSE_A_WALL, chosen
    return move, chosen


@kernel
def _is_decision_due(course: Record | None, cell: int, surprises: int) -> bool:
    """Note where the agent stands, and tell whether the driver must decide before it moves."""
    if course is None:
        return False
    course.cell = cell
    if cell != course.heading_for:
        course.is_calm = False
        if course.retraces and course.drivers_move == ASK_THE_AGENT:
            return True
    return bool(surprises != course.surprises or course.moves >= course.next_decision)


@kernel
def _drivers_move(course: Record | None) -> int:
    return ASK_THE_AGENT if course is None else int(course.drivers_move)


@kernel
def _approve(course: Record | None, space: Space, view: AnyView, move: int) -> bool:
    """Tell whether a move may be made, and if so note it."""
    if course is None:
        return True
    if course.drivers_move == ASK_THE_AGENT:
        if course.avoids_walls and not has_move(view.legal, move):
            return False
        course.heading_for = neighbour(space, view.cell, move)
    course.moves += 1
    return True


@kernel
def single_turn(memory: Memory, space: Space, course: Record, sensed: Sensed, surprises: int) -> tuple[int, int]:
    """Take a turn for a caller in Python, who may then read the tally."""
    turn = take_turn(memory, space, course, sensed, surprises)  # noqa: F821
    settle_expansions(memory.tally)
    return turn


@kernel
def end_course(course: Record | None, tally: Record, reached_goal: bool) -> bool:
    """Tell whether a trial that has just ended can show convergence. If it cannot, it is not quiet either."""
    if course is None:
        return True
    slipped_into_goal = reached_goal and course.heading_for != course.goal
    if course.is_calm and not slipped_into_goal:
        return True
    tally.changed = True
    return False


@kernel
def review_trial(memory: Memory, reached_goal: bool) -> bool:
    return review_kernel(memory, reached_goal)  # noqa: F821


@cache
def bound_to(template: Kernel[..., Any], act: Kernel[..., Any], review: Kernel[..., Any]) -> Kernel[..., Any]:
    """Return a copy of a kernel in which `take_turn` and `review_kernel` are those of one agent."""
    return template.calling(take_turn=_turn_with(act), review_kernel=review)


@cache
def _turn_with(act: Kernel[..., Any]) -> Kernel[..., Any]:
    return _take_turn.calling(act_kernel=act)
