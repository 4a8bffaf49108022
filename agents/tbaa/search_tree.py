"""A search's tree, in which an agent can find its way to any cell without tracing the path.

Beside its parent, each cell keeps a far ancestor, spaced as in Myers's "An Applicative Random-Access Stack" (1983).
The ancestor at any depth is then a logarithmic number of steps away. That holds until a cell that has children
changes its parent, which only an inconsistent estimate brings about. From then on the path is traced.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.space import Space, move_back, neighbour
from agentsearch_gym.jit import Record, kernel, new_record, record_type, unsigned, wide

_NODE = record_type(depth=np.int32, far=np.uint32, way_back=np.uint8)


class SearchTree(NamedTuple):
    """The parent and the far ancestor of each cell. The entries of cells outside the tree mean nothing."""

    space: Space
    nodes: NDArray[np.void]  # by cell
    state: Record  # the `root`, and `has_grafts` once a cell with children may have changed its parent

    @classmethod
    def on(cls, space: Space) -> "SearchTree":
        return cls(space=space, nodes=space.zeros(_NODE), state=new_record(root=0, has_grafts=False))


@kernel
def begin_tree(tree: SearchTree, root: int) -> None:
    """Forget the tree, and begin a new one that has only its root."""
    node = tree.nodes[unsigned(root)]
    node.depth = 0
    node.far = root
    tree.state.root = root
    tree.state.has_grafts = False


@kernel
def add_child(tree: SearchTree, cell: int, move: int) -> None:
    """Make a cell the parent of a move's target."""
    parent = tree.nodes[unsigned(cell)]
    child = tree.nodes[neighbour(tree.space, cell, move)]
    far = tree.nodes[parent.far]
    jumps_are_equal = parent.depth - far.depth == far.depth - tree.nodes[far.far].depth
    child.far = wide(far.far) if jumps_are_equal else cell
    child.depth = parent.depth + 1
    child.way_back = move_back(tree.space, cell, move)


@kernel
def parent_of(tree: SearchTree, cell: int) -> int:
    return wide(neighbour(tree.space, cell, wide(tree.nodes[unsigned(cell)].way_back)))


@kernel
def leads_to(tree: SearchTree, cell: int, other: int) -> bool:
    """Tell whether a cell is on the path from the root to another."""
    return cell == other or _child_towards(tree, cell, other) != cell


@kernel
def step_towards(tree: SearchTree, cell: int, other: int) -> tuple[int, int]:
    """Return the first move through the tree towards another cell, and whichever end of that move is the child."""
    below = _child_towards(tree, cell, other)
    if below != cell:
        return move_back(tree.space, below, wide(tree.nodes[unsigned(below)].way_back)), below
    return wide(tree.nodes[unsigned(cell)].way_back), cell


@kernel
def _child_towards(tree: SearchTree, cell: int, other: int) -> int:
    """Return the child of a cell that is on the path from the root to another, or the cell itself if none is."""
    below = other
    if tree.state.has_grafts:
        while below != tree.state.root and parent_of(tree, below) != cell:
            below = parent_of(tree, below)
    else:
        below = _ancestor(tree, other, tree.nodes[unsigned(cell)].depth + 1)
    is_child = below != tree.state.root and parent_of(tree, below) == cell
    return below if is_child else cell


@kernel
def _ancestor(tree: SearchTree, cell: int, depth: int) -> int:
    """Return a cell's ancestor at a depth, or the cell itself if it is no deeper."""
    while tree.nodes[unsigned(cell)].depth > depth:
        far = wide(tree.nodes[unsigned(cell)].far)
        cell = far if tree.nodes[unsigned(far)].depth >= depth else parent_of(tree, cell)
    return cell
