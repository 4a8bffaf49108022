"""What a team's units want at one tick, given each other and the strangers, and what they do if they cannot have it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

from agentsearch_gym.grid.map import Position
from agentsearch_gym.navigator.journey import Journey
from agentsearch_gym.navigator.making_way import make_way
from agentsearch_gym.navigator.shared_map import SharedMap

_TICKS_BETWEEN_TRIES = 16  # after a search has found no way round a stranger

# A parked unit does not always mind going straight on. If it did, two neighbours could push each other onto one
# another's goals for ever.
_CHANCE_OF_NOT_MINDING = 0.25


@dataclass
class Member:
    """A unit as its team knows it."""

    journey: Journey
    under_way: int = 0  # its ticks since it last had nowhere to go, which are its priority
    stranger: Position | None = None  # the cell of the stranger that it is going round
    detour: list[Position] = field(default_factory=list)  # the way round, from its aim back to its next cell
    next_try: int = 0  # the time before which it does not search for another


class Traffic:
    """One tick of a team.

    Args:
        shared: The team's map.
        members: The units that are on the map, by their cells.
        others: The strangers' cells.
        standing: Those of them that were reported at the last tick too.
        random: Breaks ties, so that units do not repeat one dance for ever.
    """

    def __init__(
        self,
        shared: SharedMap,
        members: Mapping[Position, Member],
        others: set[Position],
        standing: set[Position],
        random: Random,
    ) -> None:
        self._shared = shared
        self._members = members
        self._others = others
        self._standing = standing
        self._random = random
        self._wishes: dict[Position, Position] = {}
        self._gathered: set[Position] = set()  # the units that are in the crowd round their aim

    def moves(self, in_sight_since: int) -> dict[Position, Position]:
        """Return the next cell of each unit, by its present cell."""
        members = self._members
        wishes = {here: self._wish(here, member, in_sight_since) for here, member in members.items()}
        by_priority = sorted(members, key=lambda here: -members[here].under_way)
        self._wishes = {here: wishes[here] for here in by_priority}
        moves = make_way(self._wishes, self._choices, self._others)
        for here, member in members.items():
            journey, there = member.journey, moves[here]
            has_gathered = here in self._gathered
            journey.note_step(here, wishes[here], there, is_near_enough=has_gathered)
            if member.detour and there not in (here, wishes[here]):
                member.detour = []  # it was pushed off, and must find another
            member.under_way = 0 if has_gathered or there == journey.aim else member.under_way + 1
        return moves

    def _wish(self, here: Position, member: Member, in_sight_since: int) -> Position:
        journey = member.journey
        if self._has_gathered(here, journey):
            self._gathered.add(here)
            member.stranger = None
            return self._close_up(here, journey)
        if member.stranger is not None and self._keeps_to_detour(here, member):
            return member.detour[-1]
        member.stranger = None
        wish = journey.wish(here, in_sight_since)
        if wish != here and wish in self._standing and self._finds_detour(here, member):
            member.stranger = wish
            return member.detour[-1]
        return wish

    # Gathering round a cell that is taken.

    def _has_gathered(self, here: Position, journey: Journey) -> bool:
        """Tell whether a stranger or a unit with the same goal holds its aim, and it is in the crowd round that."""
        aim = journey.aim
        holder = self._members.get(aim)
        is_held = aim in self._others if holder is None else holder.journey.goal == journey.goal
        if not is_held or here in (aim, journey.goal):
            return False
        return journey.has_sound_aim() and here in self._crowd(journey)

    @cached_property
    def _count_by_goal(self) -> Counter[Position]:
        return Counter(member.journey.goal for member in self._members.values())

    def _crowd(self, journey: Journey) -> dict[Position, int]:
        """Return enough cells round a unit's aim for all that have its goal, each with its cost from the aim."""
        return self._shared.cells_round(journey.aim, self._count_by_goal[journey.goal])

    def _close_up(self, here: Position, journey: Journey) -> Position:
        """Return an empty neighbour that is nearer the middle of the crowd, or else the unit's own cell."""
        crowd = self._crowd(journey)
        empty = [cell for cell in self._shared.neighbours(here) if cell in crowd and self._is_empty(cell)]
        return min([here, *empty], key=crowd.__getitem__)

    def _is_empty(self, cell: Position) -> bool:
        return cell not in self._members and cell not in self._others

    # Going round strangers. The agent never learns of them, so the unit keeps to its detour while the stranger stays.

    def _keeps_to_detour(self, here: Position, member: Member) -> bool:
        journey, detour = member.journey, member.detour
        if member.stranger not in self._others or here == journey.aim or not journey.has_sound_aim():
            return False
        if detour and detour[-1] == here:
            detour.pop()
        leads_to_aim = bool(detour) and detour[0] == journey.aim
        if leads_to_aim and detour[-1] in self._shared.neighbours(here) and detour[-1] not in self._standing:
            return True
        return self._finds_detour(here, member)

    def _finds_detour(self, here: Position, member: Member) -> bool:
        shared, aim = self._shared, member.journey.aim
        if shared.now < member.next_try:
            return False
        member.detour = shared.way_round(self._standing, here, aim)
        if not member.detour:
            member.next_try = shared.now + _TICKS_BETWEEN_TRIES
        return bool(member.detour)

    # Making way.

    def _choices(self, here: Position, pusher: Position | None) -> Iterator[Position]:
        """Yield the cells that a unit would take, the best first. It stays if it can have none of them."""
        wish = self._wishes[here]
        if wish != here:
            yield wish
        if pusher is None and (wish == here or wish in self._others or here in self._gathered):
            return
        distance = self._shared.distance
        cells = self._shared.neighbours(here)
        is_head_on = self._wishes.get(wish) == here
        if pusher is None and not is_head_on:  # it had better wait than step back
            cells = [cell for cell in cells if distance(cell, wish) <= distance(here, wish)]
        yield from sorted(cells, key=lambda cell: self._rank(cell, here, pusher))

    def _rank(self, cell: Position, here: Position, pusher: Position | None) -> tuple[float, ...]:
        """A unit prefers an empty cell, then one aside rather than straight on from a push, then one near its wish.

        Above all it stays in its crowd. Otherwise those at the rim would push each other out by turns for ever.
        """
        wish = self._wishes[here]
        leaves_crowd = here in self._gathered and cell not in self._crowd(self._members[here].journey)
        is_straight_on = pusher is not None and cell == (2 * here[0] - pusher[0], 2 * here[1] - pusher[1])
        if is_straight_on and here == self._members[here].journey.aim:
            is_straight_on = self._random.random() >= _CHANCE_OF_NOT_MINDING
        off_course = 0 if wish == here else self._shared.distance(cell, wish)
        return leaves_crowd, cell in self._members, is_straight_on, off_course, self._random.random()
