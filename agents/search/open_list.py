"""The lookahead's open list: a tournament tree, in which each node of the search has a leaf of its own.

Adding a node, lowering its key and removing it are one operation, a walk of fixed length from its leaf to the
top. Unlike a heap's, that walk has no branch that depends on the keys.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.grid.moves import INFINITY
from agentsearch_gym.jit import Record, kernel, new_record, pair_less, unsigned

_EMPTY = 2 * INFINITY


class OpenList(NamedTuple):
    """Keys are pairs, least first. Only the subtree over the first 2**height leaves is in use."""

    tree: NDArray[np.int64]  # (2 × leaves, 2): entry i holds the lesser of 2i and 2i + 1
    leaves: int  # a power of two; node n's leaf is entry leaves + n
    state: Record  # height

    @classmethod
    def for_nodes(cls, count: int) -> "OpenList":
        leaves = max(16, 1 << count.bit_length())
        return cls(np.empty((2 * leaves, 2), np.int64), leaves, new_record(height=0))


@kernel
def clear_open(open_list: OpenList) -> None:
    open_list.state.height = 0
    open_list.tree[unsigned(open_list.leaves), 0] = _EMPTY


@kernel
def make_room(open_list: OpenList, highest_node: int) -> None:
    """Double the subtree in use until it has a leaf for this node."""
    while highest_node >> open_list.state.height:
        tree, height = open_list.tree, open_list.state.height
        for level in range(height + 1):
            count = 1 << (height - level)
            first = (open_list.leaves >> level) + count
            for entry in range(first, first + count):
                tree[unsigned(entry), 0] = _EMPTY
        top = unsigned(open_list.leaves >> height)
        tree[top >> 1, 0], tree[top >> 1, 1] = tree[top, 0], tree[top, 1]
        open_list.state.height = height + 1


@kernel
def set_key(open_list: OpenList, node: int, key: int, tie: int) -> None:
    tree, entry = open_list.tree, unsigned(open_list.leaves + node)
    top = unsigned(open_list.leaves >> open_list.state.height)
    tree[entry, 0], tree[entry, 1] = key, tie
    while entry != top:
        rival_key, rival_tie = tree[unsigned(entry ^ 1), 0], tree[unsigned(entry ^ 1), 1]
        beaten = pair_less(rival_key, rival_tie, key, tie)
        key, tie = (rival_key if beaten else key), (rival_tie if beaten else tie)
        entry = unsigned(entry >> 1)
        tree[entry, 0], tree[entry, 1] = key, tie


@kernel
def remove(open_list: OpenList, node: int) -> None:
    set_key(open_list, node, _EMPTY, 0)


@kernel
def least_tie(open_list: OpenList) -> int:
    """Return the second half of the least key, or -1 if the list is empty."""
    top = unsigned(open_list.leaves >> open_list.state.height)
    return -1 if open_list.tree[top, 0] == _EMPTY else open_list.tree[top, 1]
