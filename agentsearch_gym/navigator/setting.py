"""What a `Navigator` and a `Team` do alike with the user's arguments: make the shared map, and report to it."""

from numpy.typing import ArrayLike

from agentsearch_gym.errors import InputError, true_or_false, whole_number
from agentsearch_gym.grid import moves, sensing
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.map import Position
from agentsearch_gym.navigator.reports import Cells, checked_cells, checked_shape, checked_window
from agentsearch_gym.navigator.shared_map import SharedMap
from agentsearch_gym.problems.costs import CostSource
from agentsearch_gym.problems.maps import MapSource, load_playable_map


def checked_map(
    shape: tuple[int, int] | None,
    *,
    map: MapSource | None,
    costs: CostSource,
    connectivity: int,
    diagonal_cost: float | str,
    forget_after: int | None,
    sensing_radius: int,
) -> SharedMap:
    """Check the arguments that describe the world, and return what is known of it at first."""
    movement = moves.make_movement(diagonal_cost, connectivity)
    prior = None
    if map is not None or costs is not None:
        prior = load_playable_map(map, costs, [movement])
    radius = whole_number("sensing_radius", sensing_radius, highest=sensing.LARGEST_RADIUS)
    if forget_after is not None:
        forget_after = whole_number("forget_after", forget_after)
    briefing = Briefing(
        start=(0, 0),  # each unit has a start and a goal of its own
        goal=(0, 0),
        sensing_radius=radius,
        map_id="",
        known_map=None,
        shape=checked_shape(shape, prior),
        movement=movement,
        line_of_sight=False,
        terrain=prior is not None and prior.costs is not None,
        changing=True,
    )
    return SharedMap(briefing, prior, forget_after)


def take_report(
    shared: SharedMap,
    blocked: Cells,
    corner: Position | None,
    free: Cells,
    visible: ArrayLike | None,
    costs: ArrayLike | None,
    lasting: bool,
) -> None:
    """Check the arguments of `see`, and add them to the map."""
    if lasting is not False:
        lasting = true_or_false("lasting", lasting)
    with shared.lock:
        if corner is not None:
            shared.see_window(*checked_window(shared.briefing, blocked, corner, free, visible, costs), lasting)
        elif visible is not None or costs is not None:
            raise InputError("`visible` and `costs` go with an array of walls and its corner=(x, y)")
        else:
            shared.see_cells(*checked_cells(shared.grid, blocked, free), lasting)
