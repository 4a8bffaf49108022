"""Moving many units at once: priority inheritance with backtracking (Okumura, Machida, Défago and Tamura 2019).

Units choose in order of priority. One that wants an occupied cell makes the occupant choose first, and tries its own
next choice if the occupant cannot move. In the paper a unit ranks cells by their true distance to its goal. Here its
first choice is its agent's, and only the rest are ranked.

A unit is named by the cell that it stands on. Two moves swap cells, or cross, just when they have the same midpoint.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import NamedTuple, TypeAlias

from agentsearch_gym.grid.map import Position

Choices: TypeAlias = Callable[[Position, Position | None], Iterable[Position]]
"""Given a unit, and the one that pushes it if any, yields the cells that it would take, the best first."""


class _Chooser(NamedTuple):
    here: Position
    choices: Iterator[Position]  # those that it has yet to try


def make_way(wishes: Mapping[Position, Position], choices: Choices, others: Set[Position]) -> dict[Position, Position]:
    """Return each unit's next cell. `wishes` has their first choices, in order of priority. None enters `others`."""
    tick = _Tick(units=wishes.keys(), choices=choices, others=others)
    for here, wish in wishes.items():
        if here in tick.moves:
            continue
        pushes_nobody = wish == here or wish not in wishes
        if pushes_nobody and tick.is_allowed(here, wish):
            tick.take(here, wish)
        else:
            tick.choose(here)
    return tick.moves


class _Tick:
    """The moves that have been chosen so far."""

    def __init__(self, units: Set[Position], choices: Choices, others: Set[Position]) -> None:
        self.moves: dict[Position, Position] = {}
        self._units = units
        self._choices = choices
        self._taken = set(others)
        self._midpoints: set[Position] = set()

    def choose(self, first: Position) -> None:
        """The paper's recursive procedure. It has a stack of its own, since a queue may be thousands of units long."""
        chain = [_Chooser(first, iter(self._choices(first, None)))]
        while chain:
            here, choices = chain[-1]
            there = next((cell for cell in choices if self.is_allowed(here, cell)), None)
            if there is None:
                self.take(here, here)  # so the unit that pushed it must choose again
                chain.pop()
                continue
            self.take(here, there)
            if there not in self._units or there in self.moves:
                return
            chain.append(_Chooser(there, iter(self._choices(there, here))))

    def is_allowed(self, here: Position, there: Position) -> bool:
        return there not in self._taken and _midpoint(here, there) not in self._midpoints

    def take(self, here: Position, there: Position) -> None:
        """Choose a cell. Any cell that the unit chose before stays taken, by the occupant that could not leave it."""
        if here in self.moves:
            self._midpoints.remove(_midpoint(here, self.moves[here]))
        self.moves[here] = there
        self._taken.add(there)
        self._midpoints.add(_midpoint(here, there))


def _midpoint(here: Position, there: Position) -> Position:
    """Return twice the midpoint of a move, which is a pair of whole numbers."""
    return here[0] + there[0], here[1] + there[1]
