"""The options that several commands share."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from agentsearch_gym.core.problem import BaseProblem
    from agentsearch_gym.problems import loader

_world = partial(typer.Option, rich_help_panel="The world")
_limit = partial(typer.Option, rich_help_panel="Limits")

Source = Annotated[
    str | None,
    typer.Argument(
        metavar="MAP, SCEN or GRAPH",
        help="A .map, ROS .yaml, picture, .csv, .npy or problem file, a bundled name such as caves-128, a data "
        "set such as dao, dao/den520d, or table1; or a graph: a .graphml or .gr file, streets or "
        "8-puzzle.",
        show_default="a bundled map",
    ),
]
MapFolder = Annotated[
    str | None, typer.Option(metavar="DIR", help="Where a problem file's maps are, if not in a usual place.")
]
Start = Annotated[str | None, typer.Option(metavar="X,Y|ID", help="The start, on a map or a graph. Give --goal too.")]
Goal = Annotated[str | None, typer.Option(metavar="X,Y|ID", help="The goal, on a map or a graph.")]
_radius = partial(_world, "--radius", "--sensing-radius", metavar="N|all", help="How far the agent senses.")
Radius = Annotated[str, _radius()]
AnyRadius = Annotated[str | None, _radius(show_default="5, or 1 on a graph")]
Costs = Annotated[
    str | None,
    _world(metavar="S=3,W=8|FILE", help="Terrain: the cells' costs. With no map, a .npy or .csv of costs is the map."),
]
Cost = Annotated[str | None, _world(metavar="NAME", help="On a graph: the edges' attribute of cost, or hops.")]
Undirected = Annotated[bool, _world("--undirected", help="On a graph: make each arc two-way.")]
LineOfSight = Annotated[bool, _world("--line-of-sight", help="Hide what lies behind walls.")]
DiagonalCost = Annotated[str, _world(metavar="COST", help="From 1 to 2, or sqrt2.")]
Connectivity = Annotated[int, _world(metavar="4|8", help="The number of moves.")]
Slip = Annotated[float, _world(metavar="P", help="The chance that a move goes astray. Nothing then converges.")]
MaxTrials = Annotated[int | None, _limit(help="Stop a run after this many trials.")]
MaxMoves = Annotated[int | None, _limit(help="Stop a run after this many moves.")]
MaxSteps = Annotated[int | None, _limit(help="Cut each trial off after this many moves.")]
Out = Annotated[
    Path | None,
    typer.Option(
        "--out",
        "-o",
        metavar="DIR",
        help="The folder for the results. Give the same again to resume.",
        show_default="results/NAME",
    ),
]
Workers = Annotated[
    int | None,
    typer.Option("--workers", "-j", help="How many local processes; 0 runs in this one.", show_default="one a core"),
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
WorkPerMove = Annotated[
    int | None, typer.Option(metavar="B", help="Count game time too, allowing this much work in the time of a move.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]


def world_settings(
    radius: str | None,
    line_of_sight: bool,
    diagonal_cost: str,
    connectivity: int,
    max_steps: int | None,
    source: "loader.Source | None" = None,
) -> dict[str, Any]:
    """Return checked arguments for the environment that plays the source, which by default is a grid."""
    from agentsearch_gym.core.registry import parse_value
    from agentsearch_gym.envs.settings import Settings
    from agentsearch_gym.problems.loader import Source

    source = source or Source(None)
    source.check_options()
    sight = {"sensing_radius": parse_value(radius) if radius else source.usual_radius, "line_of_sight": line_of_sight}
    movement = {"diagonal_cost": parse_value(diagonal_cost), "connectivity": connectivity}
    settings: dict[str, Any] = sight | movement | {"max_episode_steps": max_steps}
    Settings.checked(**settings)
    return source.fitted(settings)


def with_slip(settings: dict[str, Any], slip: float) -> dict[str, Any]:
    """Add the chance of a slip only if there is one, since a graph takes no such setting."""
    return settings | {"slip": slip} if slip else settings


def loading(source: "loader.Source") -> dict[str, object]:
    """Return those of the options for loading that were given, for a command's JSON."""
    given = {"costs": source.costs, "cost": source.cost, "undirected": source.undirected or None}
    return {name: value for name, value in given.items() if value is not None}


def cost_words(problem: "BaseProblem") -> str:
    """Name the attribute that a graph's costs came from, if any."""
    attribute = problem.map.cost_attribute
    return f"with the edges' {attribute!r} as their cost" if attribute else ""
