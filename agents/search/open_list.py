"""The lookahead's open list: a four-way tournament tree, in which each node of the search has a leaf of its own.

Each operation is a walk of fixed length from a leaf to the top. Unlike a heap's, that walk has no branch that
depends on the keys, and such branches are what a small heap spends most of its time on. With a binary heap,
LSS-LRTA* takes 15% longer at a lookahead of 10, and 20% longer at 100.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.space import INFINITY
from agentsearch_gym.jit import Record, kernel, lesser_pair, new_record, record_type, unsigned
from agentsearch_gym.jit.zeros import lazy_zeros

_EMPTY = 2 * INFINITY
_FIRST_HEIGHT = 2
_ENTRY = record_type(key=np.int64, tie=np.int64)


class OpenList(NamedTuple):
    """Keys are pairs, least first. Only the subtree over the first 4**height leaves is in use."""

    tree: NDArray[np.void]  # key and tie; entry i holds the least of entries 4i to 4i + 3
    leaves: int  # a power of four; node n's leaf is entry leaves + n
    state: Record  # height

    @classmethod
    def for_nodes(cls, count: int) -> "OpenList":
        leaves = 4 ** max(_FIRST_HEIGHT, (count.bit_length() + 1) // 2)
        return cls(tree=lazy_zeros(2 * leaves, _ENTRY), leaves=leaves, state=new_record(height=0))


@kernel
def clear_open(open_list: OpenList) -> None:
    open_list.state.height = _FIRST_HEIGHT
    for level in range(_FIRST_HEIGHT + 1):
        first = _first_of_level(open_list, level)
        for index in range(_power_of_four(_FIRST_HEIGHT - level)):
            open_list.tree[unsigned(first + index)].key = _EMPTY


@kernel
def make_room(open_list: OpenList, highest_node: int) -> None:
    """Add levels to the subtree in use until it has a leaf for this node."""
    tree = open_list.tree
    while highest_node >= _power_of_four(open_list.state.height):
        height = open_list.state.height
        for level in range(height + 1):
            first = _first_of_level(open_list, level)
            in_use = _power_of_four(height - level)
            for entry in range(first + in_use, first + 4 * in_use):
                tree[unsigned(entry)].key = _EMPTY
        top = _top(open_list)
        tree[top >> 2].key, tree[top >> 2].tie = tree[top].key, tree[top].tie
        open_list.state.height = height + 1


@kernel
def lower_key(open_list: OpenList, node: int, key: int, tie: int) -> None:
    """Add a node, or give it a lower key."""
    tree = open_list.tree
    entry = unsigned(open_list.leaves + node)
    top = _top(open_list)
    tree[entry].key, tree[entry].tie = key, tie
    while entry != top:
        entry = unsigned(entry >> 2)
        tree[entry].key, tree[entry].tie = lesser_pair(key, tie, tree[entry].key, tree[entry].tie)


@kernel
def remove(open_list: OpenList, node: int) -> None:
    tree = open_list.tree
    entry = unsigned(open_list.leaves + node)
    top = _top(open_list)
    tree[entry].key = _EMPTY
    least = (_EMPTY, 0)
    while entry != top:  # each parent gets the least of this entry and its three siblings
        a, b, c = tree[unsigned(entry ^ 1)], tree[unsigned(entry ^ 2)], tree[unsigned(entry ^ 3)]
        least = lesser_pair(least[0], least[1], c.key, c.tie)
        key, tie = lesser_pair(a.key, a.tie, b.key, b.tie)
        least = lesser_pair(least[0], least[1], key, tie)
        entry = unsigned(entry >> 2)
        tree[entry].key, tree[entry].tie = least


@kernel
def least_tie(open_list: OpenList) -> int:
    """Return the second half of the least key, or 0 if the list is empty."""
    top = open_list.tree[_top(open_list)]
    return 0 if top.key == _EMPTY else top.tie


@kernel
def _top(open_list: OpenList) -> int:
    return unsigned(_first_of_level(open_list, open_list.state.height))


@kernel
def _first_of_level(open_list: OpenList, level: int) -> int:
    """Return the first entry that lies so many levels above the leaves."""
    return open_list.leaves >> (2 * level)


@kernel
def _power_of_four(exponent: int) -> int:
    return 1 << (2 * exponent)
