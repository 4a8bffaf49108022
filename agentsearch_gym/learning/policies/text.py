"""An observation as text, for language models. docs/learning.md describes it."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.briefing import BaseBriefing, Observation
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.moves import MOVE_NAMES

_AIM = "Reach the goal at the least cost."


def move_names(observation: Observation, mask: NDArray[np.bool_]) -> list[str]:
    """Name each action: on a grid by its compass point, and on a graph by the node that it leads to."""
    if "window" in observation:
        stride = len(MOVE_NAMES) // len(mask)  # four actions stand for every second move
        return list(MOVE_NAMES[::stride])
    return [str(node) for node in observation["targets"][mask]]


def as_text(observation: Observation, mask: NDArray[np.bool_], briefing: BaseBriefing, was_understood: bool) -> str:
    """Return the observation in words, with the aim and the legal moves.

    Args:
        was_understood: Whether the reply before this one named a move.
    """
    lines = []
    if not was_understood:
        lines.append("Your last reply named no move, so you stayed where you were.")
    if observation.get("new_trial"):
        lines.append("A new trial begins.")
    if "window" in observation:
        lines.append(f"{_AIM} {_cost_of_moves(observation, briefing)}")
        lines += _grid_lines(observation, briefing)
    else:
        lines.append(f"{_AIM} A move costs what its edge does.")
        lines += _graph_lines(observation, mask)
    names = move_names(observation, mask)
    legal = ", ".join(names[action] for action in np.flatnonzero(mask))
    lines.append(f"Reply with one of these moves, and nothing else: {legal}")
    return "\n".join(lines)


def _cost_of_moves(observation: Observation, briefing: BaseBriefing) -> str:
    movement = cast(Briefing, briefing).movement
    words = "A move costs 1"
    if movement.connectivity == len(MOVE_NAMES):
        words = f"A straight move costs 1 and a diagonal one {movement.diagonal_cost:.3g}"
    if "costs" in observation:
        words += ", times the mean of its two cells' costs"
    return f"{words}."


def _grid_lines(observation: Observation, briefing: BaseBriefing) -> list[str]:
    x, y = observation["position"].tolist()
    goal_x, goal_y = observation["goal"].tolist()
    across = f"{abs(goal_x - x)} {'west' if goal_x < x else 'east'}"
    down = f"{abs(goal_y - y)} {'north' if goal_y < y else 'south'}"
    return [
        f"You are at ({x}, {y}). The goal is at ({goal_x}, {goal_y}): {across}, {down}.",
        f"North is up. Key: {_key(observation)}.",
        *_drawn_window(observation, briefing),
    ]


def _key(observation: Observation) -> str:
    """Say what each symbol in the drawn window means."""
    meanings = ["A you", "G goal", "# wall"]
    meanings.append("a number the cost of a cell" if "costs" in observation else ". free")
    if "visible" in observation:
        meanings.append("? unseen")
    return ", ".join(meanings)


def _drawn_window(observation: Observation, briefing: BaseBriefing) -> list[str]:
    """Draw the window with a line for each row, and mark the agent and the goal in it."""
    cells = _symbols(observation)
    x, y = observation["position"].tolist()
    goal_x, goal_y = observation["goal"].tolist()
    radius = briefing.sensing_radius
    if radius:
        left, top = x - radius, y - radius
    else:  # the window is the whole map, perhaps with padding
        left, top = 0, 0
        cells = cells[: briefing.extent[0], : briefing.extent[1]]
    for mark, row, column in (("G", goal_y - top, goal_x - left), ("A", y - top, x - left)):
        if 0 <= row < len(cells) and 0 <= column < len(cells[0]):
            cells[row, column] = mark + cells[row, column].strip(".?")  # a cost stays beside its mark
    width = max(map(len, cells.flat))
    return [" ".join(cell.rjust(width) for cell in row) for row in cells]


def _symbols(observation: Observation) -> NDArray[Any]:
    """Return the text for each cell of the window."""
    cells = np.full(observation["window"].shape, ".", object)
    if "costs" in observation:
        cells[:] = observation["costs"].astype(str)
    cells[observation["window"] != 0] = "#"
    if "visible" in observation:
        cells[observation["visible"] == 0] = "?"
    return cells


def _graph_lines(observation: Observation, mask: NDArray[np.bool_]) -> list[str]:
    lines = [f"You are at node {observation['node'].item()}. The goal is node {observation['goal'].item()}."]
    for edge in np.flatnonzero(mask):
        node = observation["targets"][edge]
        cost = observation["costs"][edge]
        estimate = observation["estimates"][edge]
        lines.append(f"Node {node}: {cost:g} from here, and at least {estimate:g} from the goal.")
    return lines
