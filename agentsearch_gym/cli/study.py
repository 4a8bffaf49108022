"""`agentsearch study`, `agentsearch evaluate` and `agentsearch report`."""

from pathlib import Path
from typing import Annotated

import typer

import agentsearch_gym as asg
from agentsearch_gym.cli import options, output
from agentsearch_gym.core.files import write_whole
from agentsearch_gym.errors import InputError


def study(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A TOML file, or a bundled study such as quick, ranking or changes.")
    ],
    out: options.Out = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Run a study and report on it. The status is 1 if any run failed."""
    _run_and_report(file, out, workers, scheduler)


def evaluate(
    context: typer.Context,
    agents: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="AGENT", help="A saved policy such as policy.zip, module:attribute or a name.", show_default=False
        ),
    ] = None,
    on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PROBLEMS",
            help="Such as suite-v1/rooms, dao/den312d, or a .scen or .map file. Repeat it for more.",
            show_default="suite-v1",
        ),
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AGENT",
            help="A rival. Repeat it for more; the first is the baseline. The word all stands for ten: three "
            "f-LRTA*, two daLSS-LRTA*, LSS-LRTA*, learned-lrta, PRA*, least-visited and greedy.",
            show_default="f-LRTA*(10), daLSS-LRTA*(100) and PRA*",
        ),
    ] = None,
    seeds_of: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The AGENTs are seeds of one recipe: judge them as one agent of this name."),
    ] = None,
    problems: Annotated[
        int | None, typer.Option("--problems", "-n", help="Take this many from each set.", show_default="all")
    ] = None,
    trials: Annotated[int, typer.Option(help="How often each agent plays each problem.")] = 10,
    radius: options.AnyRadius = None,
    line_of_sight: options.LineOfSight = False,
    diagonal_cost: options.DiagonalCost = "sqrt2",
    connectivity: options.Connectivity = 8,
    slip: options.Slip = 0.0,
    max_steps: Annotated[
        int | None,
        typer.Option(
            help="Cut every agent's trials off after this many moves; -1 for no limit.",
            show_default="a limit only for agents that never converge, such as policies",
        ),
    ] = None,
    work_per_move: options.WorkPerMove = None,
    map_folder: options.MapFolder = None,
    out: options.Out = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compare agents with f-LRTA* on the same problems, with the same senses."""
    from agentsearch_gym.cli.backup_hint import print_backup_hint
    from agentsearch_gym.problems.loader import leading_source
    from agentsearch_gym.study.plan.evaluation import evaluation_study
    from agentsearch_gym.study.store.keys import digest_of

    source = leading_source(on or [])
    settings = options.world_settings(radius, line_of_sight, diagonal_cost, connectivity, max_steps, source)
    settings |= {"work_per_move": work_per_move, "map_folder": map_folder, "slip": slip}
    agents = agents or []
    judged = [{"agent": agents, "label": seeds_of}] if seeds_of else agents
    keys = evaluation_study(judged, on, against, problems, trials=trials, **settings)
    # The folder is named after the study, so that a repeat runs only what is missing or has changed.
    folder = out or Path("results", f"evaluation-{digest_of(keys)[:8]}")
    _run_and_report(keys, folder, workers, scheduler)
    print_backup_hint(context, folder)


def _run_and_report(
    file: str | dict[str, object], out: Path | None, workers: int | None, scheduler: str | None
) -> None:
    """End with status 1 if any of the study's runs failed."""
    with output.job_progress() as show:
        from agentsearch_gym.study.store.older_formats import open_study

        folder = asg.run_study(file, out, workers=workers, scheduler=scheduler, report=False, progress=show)
    report([folder])
    traceback = folder / "traceback.txt"
    traceback.unlink(missing_ok=True)
    if failure := open_study(folder).first_failure():
        error, details = failure
        write_whole(traceback, details or error)
        output.say(f"error: some runs failed; run again to retry. See {traceback}")
        raise typer.Exit(1)


def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="A study's folder, finished or not, or several to join.")
    ],
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT",
            help="Compare the others with this one, at the nearest lookahead if it has several.",
            show_default="the study's, or its first",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="Where the report goes.", show_default="the study's folder"),
    ] = None,
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", "-a", metavar="AGENT", help="Report only on this agent. Repeat it for more."),
    ] = None,
) -> None:
    """Print a study's answer, and write its report as Markdown, LaTeX, CSV and one HTML page."""
    from agentsearch_gym.cli.printing import print_document
    from agentsearch_gym.study.abstractions import KIND
    from agentsearch_gym.study.document.escaping import one_line
    from agentsearch_gym.study.store.older_formats import open_results

    stored = open_results(folders[0])
    if stored.kind == KIND:
        if len(folders) > 1 or out is not None:
            raise InputError("the results of `agentsearch abstractions` are reported alone, in their own folder")
        from agentsearch_gym.study.abstractions import report, summary

        document = report.report(summary.Results(stored))  # A folder holds no maps, so this draws no hierarchies.
        document.write(stored.path)
    else:
        document = asg.write_report(folders, baseline, out, agents or None)
    print_document(document)
    output.say(one_line(f"The report, with intervals and pictures: {(out or folders[0]) / 'report.html'}"))
