"""What the driver watches for in a world that changes, and how it responds. `decide` is the whole of that choice.

A *surprise* is a cell that is seen otherwise than it was last seen, or a wall that is forgotten. A first sighting is
none. A *look* is the driver's own search for a route, made when the agent finds none and at doubling intervals. If a
look finds none either, *doubt* forgets those of the enclosing walls that are out of sight.
"""

from enum import Enum, IntEnum, auto
from typing import NamedTuple

from agentsearch_gym.core.pickling import other_version


class OnSurprise(IntEnum):
    """What an agent needs after a surprise. Each needs less than the one before.

    Attributes:
        BEGINS_ANEW: It gets a new memory at once.
        CAN_PUT_IT_OFF: It can safely go on with its outdated memory until some moves after it last began anew. That
            *patience* is 0 at the start of a trial, and grows each time that it is used up: 1, 2, 3, 4, 6, 8 and so on.
        TAKES_IN_WALLS: Its kernel deals with new walls and higher costs. It begins anew when a wall goes.
        CARRIES_ON: Its kernel deals with both. After a wall went, it begins anew when the trial ends, to drop h.
        REPAIRS: Its kernel deals with both, and nothing in its memory stays wrong.
    """

    BEGINS_ANEW = 0
    CAN_PUT_IT_OFF = 1
    TAKES_IN_WALLS = 2
    CARRIES_ON = 3
    REPAIRS = 4


class Response(Enum):
    """What the driver does before a move. To *begin anew* is to get a new memory, whose start is the agent's cell.

    Attributes:
        CARRY_ON: Ask the agent for its move.
        WALK_BACK: Move it towards the cell that it meant to reach, without asking it.
        ANEW_WITH_H: Begin anew with what its `shared_memory` takes from the old memory, and ask it. That is h for an
            agent such as LSS-LRTA*, and nothing for one with a `kept_memory` of its own, such as f-LRTA*.
        ANEW_WITHOUT_H: Begin anew with nothing but the sightings, and ask it.
        REST: Pass the time without asking it, by the legal move that keeps it nearest the goal, since an environment
            has no action for waiting. Decide again before the next move.
    """

    CARRY_ON = auto()
    WALK_BACK = auto()
    ANEW_WITH_H = auto()
    ANEW_WITHOUT_H = auto()
    REST = auto()


class Events(NamedTuple):
    """What has happened to an agent, as of one move. A wall that is forgotten counts as a wall that went.

    Attributes:
        is_shut_in: A look at this move found no route to its goal, even after doubt had forgotten what it may.
        is_stuck: It has just given NO_ROUTE or a move into a wall, and doubt found no wall to forget.
        is_new: It has already begun anew at this move, and nothing has changed since.
        is_blank: It is new, and kept nothing of its old memory.
        missed_news: More cells were seen since it was last asked than the sightings' journal holds.
        was_surprised: Since its memory was made, a cell was seen otherwise than before.
        was_eased: Since its h was made, a wall went or a cost fell.
        trial_begins: This is the first move of a trial.
        is_off_start: It is not on the cell that its memory has for the start.
        trial_drags_on: A look for a route is due, and the last one was over a thousand moves ago.
        is_out_of_patience: It has put off beginning anew for as many moves as it may.
        is_astray: It finds its way back by its own moves, and is not where the last of them should have led.
        has_way_back: It is astray, and a short way leads to that cell.
    """

    is_shut_in: bool = False
    is_stuck: bool = False
    is_new: bool = False
    is_blank: bool = False
    missed_news: bool = False
    was_surprised: bool = False
    was_eased: bool = False
    trial_begins: bool = False
    is_off_start: bool = False
    trial_drags_on: bool = False
    is_out_of_patience: bool = False
    is_astray: bool = False
    has_way_back: bool = False


def decide(events: Events, needs: OnSurprise) -> Response:
    """Choose the response to what has happened. The first row that fits decides.

    | Row | What has happened                                      | Response       |
    |----:|--------------------------------------------------------|----------------|
    |   1 | It is shut in                                          | REST           |
    |   2 | It is stuck, even with a blank memory                  | REST           |
    |   3 | It is stuck, even with a new memory that kept h        | ANEW_WITHOUT_H |
    |   4 | It has missed news                                     | ANEW_WITHOUT_H |
    |   5 | `h_may_be_too_high`, and a trial begins or drags on    | ANEW_WITHOUT_H |
    |   6 | It is stuck                                            | ANEW_WITH_H    |
    |   7 | A trial begins off the start, and it `needs_its_start` | ANEW_WITH_H    |
    |   8 | Its memory `is_outdated`, and it is out of patience    | ANEW_WITH_H    |
    |   9 | It is astray, with a short way back                    | WALK_BACK      |
    |  10 | It is astray, with none                                | ANEW_WITH_H    |
    |  11 | Anything else                                          | CARRY_ON       |

    Only an agent that CAN_PUT_IT_OFF has any patience. An h that may be too high is kept in mid-trial, since a busy
    door would otherwise undo all the agent's progress out of a local minimum. But such an h can also trap the agent,
    so it goes if the trial drags on.
    """
    if events.is_shut_in or (events.is_stuck and events.is_blank):
        return Response.REST

    is_time_to_drop_h = h_may_be_too_high(events, needs) and (events.trial_begins or events.trial_drags_on)
    if (events.is_stuck and events.is_new) or events.missed_news or is_time_to_drop_h:
        return Response.ANEW_WITHOUT_H

    has_wrong_start = events.trial_begins and events.is_off_start and needs_its_start(needs)
    is_overdue = is_outdated(events, needs) and events.is_out_of_patience
    if events.is_stuck or has_wrong_start or is_overdue:
        return Response.ANEW_WITH_H

    if events.is_astray:
        return Response.WALK_BACK if events.has_way_back else Response.ANEW_WITH_H
    return Response.CARRY_ON


def is_outdated(events: Events, needs: OnSurprise) -> bool:
    """Tell whether the agent has had a surprise that its own kernel cannot deal with."""
    if needs in (OnSurprise.BEGINS_ANEW, OnSurprise.CAN_PUT_IT_OFF):
        return events.was_surprised
    if needs == OnSurprise.TAKES_IN_WALLS:
        return events.was_surprised and events.was_eased
    return False


def h_may_be_too_high(events: Events, needs: OnSurprise) -> bool:
    """Tell whether the agent may have learned distances that a shorter way has since made too long."""
    return events.was_eased and needs != OnSurprise.REPAIRS


def needs_its_start(needs: OnSurprise) -> bool:
    """Tell whether such an agent's memory may depend on the start. A planner's does not."""
    return needs not in (OnSurprise.TAKES_IN_WALLS, OnSurprise.REPAIRS)


def __getattr__(name: str) -> object:
    """Refuse a pickle of version 0.3.0 when it asks for this class, which it does before its agent can be checked."""
    if name == "Watch":
        raise other_version("agent", made_by=None)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
