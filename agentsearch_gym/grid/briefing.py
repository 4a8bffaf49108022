"""What an agent knows before it has sensed anything."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from agentsearch_gym.grid.lattice import Lattice
from agentsearch_gym.grid.map import GridMap, Position
from agentsearch_gym.grid.moves import Movement
from agentsearch_gym.grid.problem import Problem


@dataclass(frozen=True)
class Briefing:
    """The map's size, the rules, the start and the goal. An agent keeps its memory while these stay the same."""

    shape: tuple[int, int]  # (height, width)
    movement: Movement
    start: Position
    goal: Position
    sensing_radius: int | None
    line_of_sight: bool
    map_id: str  # tells maps apart, and says nothing of their walls
    known_map: GridMap | None  # only where every observation shows all of it

    @classmethod
    def of(cls, problem: Problem, movement: Movement, radius: int | None, line_of_sight: bool) -> "Briefing":
        grid_map = problem.map
        known_map = grid_map if radius is None and not line_of_sight else None
        ends = problem.start, problem.goal
        return cls(grid_map.shape, movement, *ends, radius, line_of_sight, grid_map.digest, known_map)

    def seed_from(self, seed: int) -> int:
        """Mix an agent's seed with the problem, so that its luck on one problem says nothing of another."""
        return int.from_bytes(hashlib.sha256(f"{seed} {self.shape} {self.start} {self.goal}".encode()).digest()[:8])

    @cached_property
    def grid(self) -> Lattice:
        return Lattice.of(self.shape, self.movement)

    @property
    def start_cell(self) -> int:
        return self.grid.cell(self.start)

    @property
    def goal_cell(self) -> int:
        return self.grid.cell(self.goal)
