"""What a worker computes: a map's optimal costs, or one abstraction's measures and queries on one map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.abstraction import Measures, build_hierarchy
from agentsearch_gym.agents.abstraction.refinement import REFINEMENTS
from agentsearch_gym.grid.lattice import Lattice
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.grid.moves import make_movement
from agentsearch_gym.grid.paths import PathSearch, optimal_units
from agentsearch_gym.study.jobs.task import Tables, Task

OPTIMA_TABLES = {"optima": {"optimal_cost": float, "astar_nodes": int}}
TABLES: dict[str, dict[str, type]] = {
    "hierarchies": {"map": str, "variant": str, "levels": int, **Measures.__annotations__},
    "queries": {
        **dict.fromkeys(("start_x", "start_y", "goal_x", "goal_y"), int),
        **OPTIMA_TABLES["optima"],
        "long": bool,  # counts towards the mean number of nodes
        "sampled": bool,  # counts towards suboptimality and the curves
        **{f"{name}_{column}": kind for name in REFINEMENTS for column, kind in (("cost", float), ("nodes", int))},
    },
}


@dataclass(frozen=True)
class FindOptima(Task):
    """Listed lengths are not used, since those of wc3maps512 come from terrain with heights."""

    map: GridMap
    ends: NDArray[np.int32]  # rows of start x, start y, goal x, goal y

    def compute(self) -> Tables:
        movement = make_movement()
        grid = Lattice.of(self.map.shape, movement)
        search, costs, nodes = PathSearch.on(grid), [], []
        for x, y, goal_x, goal_y in self.ends.tolist():
            units = optimal_units(search, self.map.legal_moves, grid.cell((x, y)), grid.cell((goal_x, goal_y)))
            costs.append(movement.distance(units))
            nodes.append(search.state.expansions)
        return {"optima": {"optimal_cost": np.array(costs), "astar_nodes": np.array(nodes)}}


@dataclass(frozen=True)
class MeasureVariant(Task):
    map: GridMap
    variant: str
    seed: int
    problems: dict[str, NDArray[Any]]  # the columns of "queries" that are known beforehand

    def compute(self) -> Tables:
        hierarchy, queries = build_hierarchy(self.map, self.variant, self.seed), dict(self.problems)
        ends = np.stack([queries[name] for name in ("start_x", "start_y", "goal_x", "goal_y")], axis=1).tolist()
        for refinement in REFINEMENTS:
            costs, nodes = np.zeros(len(ends)), np.zeros(len(ends), np.int64)
            for index, (x, y, goal_x, goal_y) in enumerate(ends):
                # The paper's heap broke no ties, which costs more expansions than the default here.
                route = hierarchy.find_path((x, y), (goal_x, goal_y), refinement=refinement, ties="arbitrary")
                assert route is not None, "a scenario holds only problems that have a path"
                costs[index], nodes[index] = route.cost, route.expansions
            queries |= {f"{refinement}_cost": costs, f"{refinement}_nodes": nodes}
        about = {"map": self.map.name, "variant": self.variant, "levels": len(hierarchy.level_sizes)}
        return {"hierarchies": [about | hierarchy.measures._asdict()], "queries": queries}
