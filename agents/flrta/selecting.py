"""Listing the parts of the local space on which f-LRTA*'s steps work. `pruning.py` defines the terms.

Each entry is written before it is tested, so that the `if` only counts and compiles to no branch. The processor could
not predict such a branch. With branches here and in `enqueue`, f-LRTA* takes 7% longer at a lookahead of 10.
"""

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.search.belief import AnyBelief, is_surveyed
from agentsearch_gym.agents.search.g_costs import GCosts, can_pass_g_on, is_dead
from agentsearch_gym.agents.search.lookahead import Lookahead, all_nodes, cell_of, in_frontier
from agentsearch_gym.jit import kernel, unsigned


@kernel
def is_source(belief: AnyBelief, g: GCosts, cell: int) -> bool:
    """Tell whether a cell of the local space is a source."""
    return is_surveyed(belief, cell) and can_pass_g_on(g, cell)


@kernel
def select_sources(cells: NDArray[np.uint32], search: Lookahead, belief: AnyBelief, g: GCosts) -> int:
    """Fill `cells` with the sources, and return how many there are."""
    count = 0
    for node in all_nodes(search):
        cell = cell_of(search, node)
        cells[unsigned(count)] = cell
        if is_source(belief, g, cell):
            count += 1
    return count


@kernel
def select_unsettled(cells: NDArray[np.uint32], search: Lookahead, belief: AnyBelief, g: GCosts) -> int:
    """Fill `cells` with the surveyed cells that are not settled, and return how many there are."""
    count = 0
    for node in all_nodes(search):
        cell = cell_of(search, node)
        cells[unsigned(count)] = cell
        if is_surveyed(belief, cell) and not g.settled[cell]:
            count += 1
    return count


@kernel
def select_live_frontier(nodes: NDArray[np.uint32], search: Lookahead, g: GCosts) -> int:
    """Fill `nodes` with the frontier nodes whose cells are alive, and return how many there are."""
    count = 0
    for node in all_nodes(search):
        nodes[unsigned(count)] = node
        is_live = not is_dead(g, cell_of(search, node))
        if in_frontier(search, node) and is_live:
            count += 1
    return count
