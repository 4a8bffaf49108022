"""`agentsearch compare`: several agents on the same problems."""

from typing import Annotated

import typer

from agentsearch_gym.cli import options, output
from agentsearch_gym.core.digits import counted
from agentsearch_gym.errors import whole_number

USUAL_AGENTS = ["lrta", "lss-lrta", "ribs", "flrta"]


def compare(
    source: options.Source = None,
    agent: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            "-a",
            help="An agent, such as flrta:lookahead=10,weight=10. Repeat it for more; the first is the baseline. "
            "See `agentsearch agents`.",
            show_default="LRTA*, LSS-LRTA*, RIBS, f-LRTA*, and PRA* or else A*",
        ),
    ] = None,
    problems: Annotated[int, typer.Option("--problems", "-n", help="How many problems to draw.")] = 10,
    seed: Annotated[int, typer.Option(help="For drawing the problems.")] = 0,
    start: options.Start = None,
    goal: options.Goal = None,
    radius: options.AnyRadius = None,
    line_of_sight: options.LineOfSight = False,
    diagonal_cost: options.DiagonalCost = "sqrt2",
    connectivity: options.Connectivity = 8,
    slip: options.Slip = 0.0,
    costs: options.Costs = None,
    cost: options.Cost = None,
    undirected: options.Undirected = False,
    max_trials: options.MaxTrials = None,
    max_moves: options.MaxMoves = None,
    max_steps: options.MaxSteps = None,
    work_per_move: options.WorkPerMove = None,
    map_folder: options.MapFolder = None,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Also compare each agent with the first, with intervals and verdicts.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Compare agents on their first trial and on their way to convergence, or under doors or slips over 10 trials."""
    from agentsearch_gym.cli import comparison
    from agentsearch_gym.envs.settings import Settings
    from agentsearch_gym.problems.loader import MOST_PROBLEMS, Source

    whole_number("--problems", problems, highest=MOST_PROBLEMS)
    whole_number("--seed", seed, 0, 2**32 - 1)
    origin = Source(source, costs=costs, cost=cost, undirected=undirected, map_folder=map_folder)
    settings = options.world_settings(radius, line_of_sight, diagonal_cost, connectivity, max_steps, origin)
    limits = {"max_trials": max_trials, "max_moves": max_moves, "work_per_move": work_per_move, "slip": slip}
    movements = [Settings.checked(**settings).movement]
    if start is None and goal is None:
        offered = origin.generated(problems, seed) or origin.offer(problems, seed, movements)
    else:
        offered = origin.between(start, goal, movements)
    chosen = offered.sample(problems, seed).problems

    planner = "pra" if chosen[0].space == "grid" else "astar"  # PRA* explores plain grids only.
    results = comparison.play({"agents": agent or [*USUAL_AGENTS, planner]} | settings | limits, chosen)
    (group,) = results.sets
    if json:
        given = settings | options.loading(origin) | limits
        agents = [comparison.as_json(group, each, chosen) for each in group.entries]
        output.print_json({"settings": given, "edition": offered.edition, "agents": agents})
        return

    title = f"Means of {counted(len(chosen), 'problem')} on {group.scenario}"
    if source is not None:
        title += f" ({offered.edition})"
    if source is not None and len(chosen) < len(offered.problems):
        title += f", drawn with seed {seed}"
    terms = [options.cost_words(chosen[0]), f"sensing radius {settings['sensing_radius'] or 'all'}"]
    terms += [contest.terms for contest in group.contests]
    comparison.print_answer(results, ", ".join(filter(None, [title, *terms])), intervals)
