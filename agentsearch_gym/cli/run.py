"""`agentsearch run` and `agentsearch replay`: the trials of one problem."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import agentsearch_gym as asg
from agentsearch_gym.cli import options
from agentsearch_gym.cli.output import console, print_json, progress_bar, say
from agentsearch_gym.core.digits import written
from agentsearch_gym.errors import InputError, whole_number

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


Save = Annotated[Path | None, typer.Option(callback=_picture_path, **options.HELP["run"]["save"])]
EveryTrial = Annotated[bool, typer.Option("--every-trial", help="Print all trials, however many.")]


def run(
    source: options.Source = None,
    agents: Annotated[list[str] | None, typer.Option("--agent", "-a", **options.HELP["run"]["agent"])] = None,
    problem: Annotated[int | None, typer.Option(**options.HELP["run"]["problem"])] = None,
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
    from agentsearch_gym.envs.settings import Settings
    from agentsearch_gym.problems.loader import Source

    agents = agents or ["flrta"]
    players = [asg.make_agent(agent) for agent in agents]
    origin = Source(source, costs, cost, undirected, map_folder)
    settings = options.world_settings(radius, line_of_sight, diagonal_cost, connectivity, max_steps, origin)
    settings |= {"slip": slip} if slip else {}
    movements = [Settings.checked(**settings).movement]
    has_ends = start is not None or goal is not None
    if not has_ends and origin.generated(0, 0):
        chosen = Source(f"{source} 32x32").numbered(problem or 0)
    elif source is not None and problem is not None and not has_ends:
        chosen = origin.numbered(problem, movements)
    else:
        offered = (origin.between(start, goal, movements) if has_ends else origin.offer(1, 0, movements)).problems
        chosen = offered[-1 if problem is None else whole_number("--problem", problem, 0, len(offered) - 1)]
    if save is not None:
        chosen.check_drawable()
    envs = [env_for(chosen, **settings) for _ in agents]
    play = partial(asg.run_trials, max_trials=max_trials, max_moves=max_moves, work_per_move=work_per_move)
    with progress_bar(total=max_trials) as show:
        play = partial(play, progress=lambda done, moves: show(completed=done, description=f"trials, {moves:,} moves"))
        results = list(map(play, envs, players))
    if json:
        about = {"settings": settings | options.loading(origin)} | chosen.description()
        if problem is not None:
            about["problem"] = problem
        runs = [
            {"agent": agent} | about | result.summary() | {"per_trial": _per_trial(result)}
            for agent, result in zip(agents, results, strict=True)
        ]
        print_json(runs if len(runs) > 1 else runs[0])
    else:
        for number, (agent, result) in enumerate(zip(agents, results, strict=True)):
            if number:
                console().print()
            _print_trials(agent, result, every_trial)
    if save is not None:
        from agentsearch_gym.trials.pictures import save_race, save_walk
        from agentsearch_gym.trials.pictures.moment import Runner

        runners = list(map(Runner, agents, envs, [partial(asg.make_agent, agent) for agent in agents], results))
        with progress_bar("drawing"):
            if len(agents) > 1:
                save_race(save, runners)
            else:
                save_walk(save, runners[0])
        say(f"Saved {save}")


def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study's folder. Replaying runs its agent's code.")],
    number: Annotated[int, typer.Argument(metavar="RUN", help="A row's number, from the column `run`.")],
    save: Save = None,
    every_trial: EveryTrial = False,
) -> None:
    """Play a row of a study's results again, with its agent, problem and settings."""
    from agentsearch_gym.study.replay import replay as replay_run

    with progress_bar():
        agent, result = replay_run(folder, number, save and save.absolute())
    _print_trials(agent, result, every_trial)
    if save is not None:
        say(f"Saved {save}")


def _per_trial(result: "asg.Trials") -> list[dict[str, Any]]:
    columns = result.curve()
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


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
    total, optimum = (written(cost, ",.2f") for cost in (result.total_cost, result.optimal_cost))
    optimum += " with every door open" * problem.has_doors
    console().print(
        f"\n{_ENDINGS[result.stop]} after {result.trials:,} trial{'s' * (result.trials > 1)}: "
        f"distance {total} in all, optimal {optimum}, {result.seconds:.3f} s.",
        soft_wrap=True,
    )
    if (summary := result.summary())["total_game_time"] is not None:
        console().print(f"Game time {summary['total_game_time']:,.2f}, of which {summary['total_waits']:,} waiting.")
