"""The rules that make no random choice, against a slow and literal version of each on lists and dictionaries."""

from functools import partial
from itertools import combinations, count

import numpy as np
import pytest

from agentsearch_gym.agents.abstraction import build_hierarchy
from tests.agents.abstraction.checks import random_map


def cliques(near, over, level, aligned):
    groups, free = [], {node for node in near if near[node]}

    def take(nodes):
        if len(set(nodes) & free) == len(nodes) and all(a in near[b] for a, b in combinations(nodes, 2)):
            groups.append(list(nodes))
            free.difference_update(nodes)
            return True
        return False

    s = 2**level
    for x, y in sorted(over) if aligned else []:
        if x % (2 * s) == y % (2 * s) == 0:
            take([over.get(cell) for cell in ((x, y), (x + s, y), (x, y + s), (x + s, y + s))])
    for node in near:
        any(take([node, *others]) for size in (3, 2) for others in combinations(near[node], size))
    for node in reversed(near):
        if node in free and not any(take([node, other]) for other in near[node]):
            if len(near[node]) == 1:
                next(group for group in groups if near[node][0] in group).append(node)
                free.remove(node)
            else:
                take([node])
    return groups


def sectors(near, over, level, k):
    square = {node: (x // k ** (level + 1), y // k ** (level + 1)) for (x, y), node in over.items()}
    groups = []
    for seed in near:
        if near[seed] and not any(seed in group for group in groups):
            groups.append(group := [seed])
            for node in group:
                group += [other for other in near[node] if other not in group and square[other] == square[seed]]
    return groups


def literal_parents(blocked, rule):
    """Yield each level's list of parents."""
    over = {(x, y): node for node, (y, x) in enumerate(np.argwhere(~blocked).tolist())}
    edges = [
        (node, over[x + dx, y + dy])
        for (x, y), node in over.items()
        for dx, dy in ((-1, 0), (0, -1), (-1, -1), (1, -1))
        if {(x + dx, y + dy), (x + dx, y), (x, y + dy)} <= over.keys()
    ]
    size = len(over)
    for level in count():
        near = {node: [] for node in range(size)}
        for a, b in edges:
            near[a].append(b)
            near[b].append(a)
        groups = rule(near, over, level)
        parent = {node: number for number, group in enumerate(groups) for node in group}
        yield [parent.get(node, -1) for node in range(size)]
        if not edges:
            return
        edges = list(dict.fromkeys(frozenset((parent[a], parent[b])) for a, b in edges if parent[a] != parent[b]))
        over, size = {cell: parent[node] for cell, node in over.items() if node in parent}, len(groups)


@pytest.mark.parametrize(
    ("variant", "rule"),
    [
        ("CA(n)", partial(cliques, aligned=True)),
        ("CA(i)", partial(cliques, aligned=False)),
        ("SA(2)", partial(sectors, k=2)),
        ("SA(3)", partial(sectors, k=3)),
    ],
)
def test_every_node_gets_the_parent_that_the_literal_rule_gives(variant, rule):
    rng = np.random.default_rng(8)
    for _ in range(25):
        blocked = random_map(rng, largest=40)
        hierarchy = build_hierarchy(blocked, variant)
        found = [hierarchy.level(number).parents.tolist() for number in range(len(hierarchy.level_sizes))]
        assert found == list(literal_parents(blocked, rule))
