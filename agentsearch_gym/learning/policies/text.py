"""An observation as text, and a reply as an action, for language models. docs/learning.md describes the text."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.briefing import BaseBriefing, Observation
from agentsearch_gym.grid.moves import MOVE_NAMES


class Prompt(NamedTuple):
    """What a function is shown before a move.

    Attributes:
        text: The observation in words, with the legal moves.
        names: The name of each action, legal or not, in capitals.
    """

    text: str
    names: list[str]

    @classmethod
    def of(cls, observation: Observation, mask: NDArray[np.bool_], briefing: BaseBriefing) -> "Prompt":
        if "window" in observation:
            lines, names = _grid_lines(observation, briefing), list(MOVE_NAMES[:: len(MOVE_NAMES) // len(mask)])
        else:
            lines, names = _graph_lines(observation, mask), [str(node) for node in observation["targets"][mask]]
        news = ["A new trial begins."] if observation.get("new_trial") else []
        legal = ", ".join(names[action] for action in np.flatnonzero(mask))
        return cls("\n".join([*news, *lines, f"Reply with one of these moves, and nothing else: {legal}"]), names)

    def action_named(self, reply: object) -> int | None:
        """Return the action that a reply names, in any case and with any space round it, or else None."""
        name = reply.strip().upper() if isinstance(reply, str) else None
        return self.names.index(name) if name in self.names else None


def quoted(reply: object) -> str:
    """Show the start of a reply on one line, with its control characters escaped."""
    if not isinstance(reply, str):
        return f"of type {type(reply).__name__}"
    return repr(reply[:80]) + "…" * (len(reply) > 80)


def _grid_lines(observation: Observation, briefing: BaseBriefing) -> list[str]:
    (x, y), (goal_x, goal_y) = observation["position"].tolist(), observation["goal"].tolist()
    key, cells = "A you, G goal, # wall, . free", np.full(observation["window"].shape, ".", object)
    if "costs" in observation:
        key, cells = (
            "A you, G goal, # wall, a number the cost of a cell",
            observation["costs"].astype(str).astype(object),
        )
    cells[observation["window"] != 0] = "#"
    if "visible" in observation:
        key, cells = f"{key}, ? unseen", np.where(observation["visible"], cells, "?")
    if radius := briefing.sensing_radius:
        left, top = x - radius, y - radius
    else:  # the window is the whole map, perhaps with padding
        left, top, cells = 0, 0, cells[: briefing.extent[0], : briefing.extent[1]]
    for mark, row, column in (("G", goal_y - top, goal_x - left), ("A", y - top, x - left)):
        if 0 <= row < cells.shape[0] and 0 <= column < cells.shape[1]:
            cells[row, column] = mark + cells[row, column].strip(".?")  # a cost stays beside its mark
    width = max(map(len, cells.flat))
    across = f"{abs(goal_x - x)} {'west' if goal_x < x else 'east'}"
    down = f"{abs(goal_y - y)} {'north' if goal_y < y else 'south'}"
    return [
        f"You are at ({x}, {y}). The goal is at ({goal_x}, {goal_y}): {across}, {down}.",
        f"North is up. Key: {key}.",
        *(" ".join(cell.rjust(width) for cell in row) for row in cells),
    ]


def _graph_lines(observation: Observation, mask: NDArray[np.bool_]) -> list[str]:
    edges = zip(*(observation[key][mask] for key in ("targets", "costs", "estimates")), strict=True)
    return [
        f"You are at node {observation['node'].item()}. The goal is node {observation['goal'].item()}.",
        *(f"Node {node}: {cost:g} from here, and at least {rest:g} from the goal." for node, cost, rest in edges),
    ]
