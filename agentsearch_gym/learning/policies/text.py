"""An observation as text, for language models. docs/learning.md describes it."""

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.briefing import BaseBriefing, Observation
from agentsearch_gym.grid.moves import MOVE_NAMES


def as_text(observation: Observation, mask: NDArray[np.bool_], briefing: BaseBriefing) -> tuple[str, list[str]]:
    """Return the observation in words, with the legal moves, and the name of each action."""
    if "window" in observation:
        lines, names = _grid_lines(observation, briefing), list(MOVE_NAMES[:: len(MOVE_NAMES) // len(mask)])
    else:
        lines, names = _graph_lines(observation, mask), [str(node) for node in observation["targets"][mask]]
    news = ["A new trial begins."] if observation.get("new_trial") else []
    legal = ", ".join(names[action] for action in np.flatnonzero(mask))
    return "\n".join([*news, *lines, f"Reply with one of these moves, and nothing else: {legal}"]), names


def quoted(reply: object) -> str:
    """Show the start of a reply on one line, with its control characters escaped."""
    if not isinstance(reply, str):
        return f"of type {type(reply).__name__}"
    return repr(reply[:80]) + "…" * (len(reply) > 80)


def _grid_lines(observation: Observation, briefing: BaseBriefing) -> list[str]:
    (x, y), (goal_x, goal_y) = observation["position"].tolist(), observation["goal"].tolist()
    key, cells = "A you, G goal, # wall, . free", np.full(observation["window"].shape, ".", object)
    if "costs" in observation:
        key = "A you, G goal, # wall, a number the cost of a cell"
        cells = observation["costs"].astype(str).astype(object)
    cells[observation["window"] != 0] = "#"
    if "visible" in observation:
        key, cells = f"{key}, ? unseen", np.where(observation["visible"], cells, "?")
    if radius := briefing.sensing_radius:
        left, top = x - radius, y - radius
    else:  # the window is the whole map, perhaps with padding
        left, top, cells = 0, 0, cells[: briefing.extent[0], : briefing.extent[1]]
    for mark, row, column in (("G", goal_y - top, goal_x - left), ("A", y - top, x - left)):
        if 0 <= row < len(cells) and 0 <= column < len(cells[0]):
            cells[row, column] = mark + cells[row, column].strip(".?")  # a cost stays beside its mark
    width = max(map(len, cells.flat))
    across = f"{abs(goal_x - x)} {'west' if goal_x < x else 'east'}"
    down = f"{abs(goal_y - y)} {'north' if goal_y < y else 'south'}"
    where = f"You are at ({x}, {y}). The goal is at ({goal_x}, {goal_y}): {across}, {down}."
    return [where, f"North is up. Key: {key}.", *(" ".join(cell.rjust(width) for cell in row) for row in cells)]


def _graph_lines(observation: Observation, mask: NDArray[np.bool_]) -> list[str]:
    edges = zip(*(observation[key][mask] for key in ("targets", "costs", "estimates")), strict=True)
    return [
        f"You are at node {observation['node'].item()}. The goal is node {observation['goal'].item()}.",
        *(f"Node {node}: {cost:g} from here, and at least {rest:g} from the goal." for node, cost, rest in edges),
    ]
