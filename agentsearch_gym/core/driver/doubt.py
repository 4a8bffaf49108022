"""When the driver looks whether an agent is shut in.

Not every agent can tell: LSS-LRTA* would raise its h for ever. So the driver searches the sightings itself, at
intervals that double, and each time about as far as the interval is long. That costs a few expansions a move.
"""

from agentsearch_gym.core.briefing import AnySightings
from agentsearch_gym.core.paths import PathSearch

FIRST_INTERVAL = 64  # moves
LONG_INTERVAL = 1024
_NO_LIMIT = 2**56


class Looks:
    """The looks of one trial.

    Attributes:
        interval: The moves between the last look and the next.
        next_look: The move at which the next is due.
    """

    def __init__(self, moves: int) -> None:
        self.interval = FIRST_INTERVAL
        self.next_look = moves + FIRST_INTERVAL

    def is_due(self, moves: int) -> bool:
        return moves >= self.next_look

    def drags_on(self, moves: int) -> bool:
        """Tell whether a look is due after a long interval."""
        return self.is_due(moves) and self.interval >= LONG_INTERVAL

    def look(
        self, sightings: AnySightings, search: PathSearch, ends: tuple[int, int], moves: int, to_the_end: bool
    ) -> bool:
        """Doubt the walls that keep the agent from its goal, and tell whether it is shut in all the same.

        Args:
            sightings: They forget those of the walls that are out of sight.
            search: Working memory.
            ends: The agent's cell and its goal.
            moves: The moves of the trial so far.
            to_the_end: Search as far as it takes, because the agent itself has found no route.
        """
        surprises = sightings.surprises
        is_shut_in = sightings.doubt(search, *ends, limit=_NO_LIMIT if to_the_end else self.interval)
        if is_shut_in:
            self.interval = max(FIRST_INTERVAL, 2 * int(search.state.reached))  # enough to find this enclosure again
        elif sightings.surprises != surprises:  # it was shut in, and may soon be again
            self.interval = FIRST_INTERVAL
        elif self.is_due(moves):
            self.interval *= 2
        else:
            return False
        self.next_look = moves + self.interval
        return is_shut_in
