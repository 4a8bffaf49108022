"""`agentsearch run` and `agentsearch replay`: the trials of one problem."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import agentsearch_gym as asg
from agentsearch_gym.cli import options
from agentsearch_gym.cli.output import console, print_json, progress_bar, say
from agentsearch_gym.core.digits import counted, written
from agentsearch_gym.errors import InputError, whole_number

if TYPE_CHECKING:  # These load numba, which `--help` does without.
    from agentsearch_gym.core.problem import BaseProblem
    from agentsearch_gym.envs.base import SearchEnv
    from agentsearch_gym.problems.loader import Source

_ROWS_AT_EACH_END = 15
_COLUMNS = {  # the header and the format of each figure of a trial
    "cost": ("distance", ",.2f"),
    "moves": ("moves", ",d"),
    "expansions": ("expansions", ",d"),
    "learned": ("h learned", ",.1f"),
    "revisits": ("revisits a cell", ",.2f"),
}
_ENDINGS = {
    "converged": "Converged",
    "max_trials": "Stopped by the limit on trials",
    "max_moves": "Cut off by the move budget",
    "stalled": "Stalled (it was getting no further)",
}


def _picture_path(path: Path | None) -> Path | None:
    """Refuse a path at which no picture could be saved."""
    if path and path.suffix.lower() not in (".png", ".pdf", ".svg", ".gif"):
        raise InputError(f"{path}: a picture's name must end in .png, .pdf, .svg or .gif")
    if path and not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    return path


Save = Annotated[
    Path | None,
    typer.Option(
        callback=_picture_path,
        metavar="FILE",
        help="Save the walk and what was learned: a .png, .pdf or .svg, or an animated .gif.",
    ),
]
EveryTrial = Annotated[bool, typer.Option("--every-trial", help="Print all trials, however many.")]


def run(
    source: options.Source = None,
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            "-a",
            help="See `agentsearch agents`. Give it again to set another beside it.",
            show_default="flrta",
        ),
    ] = None,
    problem: Annotated[
        int | None,
        typer.Option(
            help="The problem's number in the scenario, from 0, as in a study's results.", show_default="the last"
        ),
    ] = None,
    start: options.Start = None,
    goal: options.Goal = None,
    map_folder: options.MapFolder = None,
    save: Save = None,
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
    every_trial: EveryTrial = False,
    json: options.Json = False,
) -> None:
    """Run an agent on one problem, trial by trial, or set several side by side."""
    from agentsearch_gym.envs.by_space import env_for
    from agentsearch_gym.problems.loader import Source

    names = agents or ["flrta"]
    players = [asg.make_agent(name) for name in names]
    origin = Source(source, costs=costs, cost=cost, undirected=undirected, map_folder=map_folder)
    settings = options.world_settings(radius, line_of_sight, diagonal_cost, connectivity, max_steps, origin)
    settings = options.with_slip(settings, slip)
    chosen = _chosen_problem(source, origin, settings, problem, start, goal)
    if save is not None:
        chosen.check_drawable()

    envs = [env_for(chosen, **settings) for _ in names]
    with progress_bar(total=max_trials) as update:

        def show(trials: int, moves: int) -> None:
            update(completed=trials, description=f"trials, {moves:,} moves")

        results = [
            asg.run_trials(
                env, player, max_trials=max_trials, max_moves=max_moves, work_per_move=work_per_move, progress=show
            )
            for env, player in zip(envs, players, strict=True)
        ]

    if json:
        about = {"settings": settings | options.loading(origin)} | chosen.description()
        if problem is not None:
            about["problem"] = problem
        _print_as_json(names, results, about)
    else:
        _print_runs(names, results, every_trial)
    if save is not None:
        _save_picture(save, names, envs, results)


def _chosen_problem(
    name: str | None,
    origin: "Source",
    settings: dict[str, Any],
    number: int | None,
    start: str | None,
    goal: str | None,
) -> "BaseProblem":
    """Return the problem with this number, or else the last, of those that the source and the ends give."""
    from agentsearch_gym.envs.settings import Settings
    from agentsearch_gym.problems.loader import Source

    movements = [Settings.checked(**settings).movement]
    if start is not None or goal is not None:
        offered = origin.between(start, goal, movements).problems
    elif origin.generated(count=0, seed=0):
        return Source(f"{name} 32x32").numbered(number or 0)
    elif name is not None and number is not None:
        return origin.numbered(number, movements)
    else:
        offered = origin.offer(count=1, seed=0, movements=movements).problems
    if number is None:
        return offered[-1]
    return offered[whole_number("--problem", number, 0, len(offered) - 1)]


def _save_picture(path: Path, names: list[str], envs: Sequence["SearchEnv"], results: list["asg.Trials"]) -> None:
    from agentsearch_gym.trials.pictures import save_race, save_walk
    from agentsearch_gym.trials.pictures.moment import Runner

    runners = [
        Runner(name=name, env=env, new_agent=partial(asg.make_agent, name), result=result)
        for name, env, result in zip(names, envs, results, strict=True)
    ]
    with progress_bar("drawing"):
        if len(runners) > 1:
            save_race(path, runners)
        else:
            save_walk(path, runners[0])
    say(f"Saved {path}")


def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study's folder. Replaying runs its agent's code.")],
    number: Annotated[int, typer.Argument(metavar="RUN", help="A row's number, from the column `run`.")],
    save: Save = None,
    every_trial: EveryTrial = False,
) -> None:
    """Play a row of a study's results again, with its agent, problem and settings."""
    import agentsearch_gym.study.replay

    picture = None if save is None else save.absolute()  # The agent is played in its study's working folder.
    with progress_bar():
        agent, result = agentsearch_gym.study.replay.replay(folder, number, picture)
    _print_trials(agent, result, every_trial)
    if save is not None:
        say(f"Saved {save}")


def _per_trial(result: "asg.Trials") -> list[dict[str, Any]]:
    columns = result.curve()
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _print_as_json(names: list[str], results: list["asg.Trials"], about: dict[str, object]) -> None:
    """Print one object for a single agent, and a list of them for several."""
    runs = [
        {"agent": name} | about | result.summary() | {"per_trial": _per_trial(result)}
        for name, result in zip(names, results, strict=True)
    ]
    print_json(runs if len(runs) > 1 else runs[0])


def _print_runs(names: list[str], results: list["asg.Trials"], every_trial: bool) -> None:
    for number, (name, result) in enumerate(zip(names, results, strict=True)):
        if number:
            console().print()
        _print_trials(name, result, every_trial)


def _print_trials(agent: str, result: "asg.Trials", every_trial: bool) -> None:
    from agentsearch_gym.cli.printing import print_lines, table_lines
    from agentsearch_gym.study.document.table import Column, Table

    problem = result.problem
    where = [f"{agent} on {problem.map.name}", options.cost_words(problem)]
    console().print(f"{', '.join(filter(None, where))}, from {problem.start} to {problem.goal}\n")
    rows = [
        [number, *(trial.get(key) for key in _COLUMNS), "" if trial["reached"] else "cut off"]
        for number, trial in enumerate(_per_trial(result), 1)
    ]
    columns = [Column("trial", ",d"), *(Column(*each) for each in _COLUMNS.values()), Column("", "")]
    if not every_trial and len(rows) > 2 * _ROWS_AT_EACH_END + 1:
        rows[_ROWS_AT_EACH_END:-_ROWS_AT_EACH_END] = [["…", *[""] * (len(columns) - 1)]]
    print_lines(*table_lines(Table("trials", "", columns, rows)))
    _print_totals(result)


def _print_totals(result: "asg.Trials") -> None:
    total = written(result.total_cost, ",.2f")
    optimum = written(result.optimal_cost, ",.2f")
    if result.problem.has_doors:
        optimum += " with every door open"
    ending = f"{_ENDINGS[result.stop]} after {counted(result.trials, 'trial')}"
    console().print(f"\n{ending}: distance {total} in all, optimal {optimum}, {result.seconds:.3f} s.", soft_wrap=True)
    summary = result.summary()
    if summary["total_game_time"] is not None:
        console().print(f"Game time {summary['total_game_time']:,.2f}, of which {summary['total_waits']:,} waiting.")
