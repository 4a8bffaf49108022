"""The 8-puzzle: eight tiles and a blank in a 3×3 frame. A move slides a tile into the blank, and costs 1.

A state's id is its tiles row by row, with 0 for the blank, as in "123456780". All 9! states are nodes, so any goal
can be given. They fall into two halves that no path joins.
"""

import re
from functools import cache
from itertools import chain, permutations

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.graph.building import Arcs, Listing, build_network
from agentsearch_gym.graph.ids import Ids, words_of
from agentsearch_gym.graph.network import TILES, Network

PUZZLE = "8-puzzle"
_PLACE_VALUES = 10 ** np.arange(8, -1, -1)


class States(Ids):
    """The states, held as rising numbers of nine digits."""

    def __getitem__(self, node: int) -> str:
        return f"{self._values[node]:09d}"

    def matching(self, user_id: object) -> list[int]:
        """Take nine tiles in any brackets or rows, with 0, _, . or x for the blank."""
        tiles = "".join(words_of(user_id))
        tiles = re.sub("[/|;-]", "", tiles)  # what may stand between the rows
        tiles = re.sub("[_.xX]", "0", tiles)
        if isinstance(user_id, int | np.integer):  # a number loses a leading 0
            tiles = str(user_id).zfill(9)
        if sorted(tiles) != list("012345678"):
            return []
        return [int(np.searchsorted(np.asarray(self._values), int(tiles)))]

    def hint(self) -> str:
        return "whose states list each of the tiles 1 to 8 and a 0 for the blank, row by row, as in '123456780'"

    def as_text(self) -> str:
        return PUZZLE


@cache
def eight_puzzle() -> Network:
    """Make the puzzle's network. Its estimate is the sum of the tiles' Manhattan distances."""
    boards = np.fromiter(chain.from_iterable(permutations(range(9))), np.int8).reshape(-1, 9)
    states = boards @ _PLACE_VALUES
    squares = np.argsort(boards, axis=1).astype(np.int8)  # [state, tile]
    blank = squares[:, 0]
    tails, heads = [], []
    for step, possible in ((1, blank % 3 < 2), (3, blank < 6)):  # the blank goes right or down; the rest are reverses
        movers = np.flatnonzero(possible)
        source, target = blank[movers] + step, blank[movers]
        change: NDArray[np.int64] = boards[movers, source] * (_PLACE_VALUES[target] - _PLACE_VALUES[source])
        tails.append(movers)
        heads.append(np.searchsorted(states, states[movers] + change))
    arcs = Arcs(np.concatenate(tails), np.concatenate(heads), np.ones(sum(map(len, tails))))
    plain = build_network(Listing(PUZZLE, States(states), arcs), undirected=True)  # type: ignore[arg-type]
    rows, columns = np.divmod(squares[:, 1:], 3)
    estimator = plain.estimator._replace(kind=TILES, tiles=np.hstack([rows, columns]))
    network = Network(name=PUZZLE, ids=plain.ids, edges=plain.edges, estimator=estimator, xy=None)
    network.recipe = eight_puzzle, ()
    return network
