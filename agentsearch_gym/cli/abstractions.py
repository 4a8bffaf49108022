"""`agentsearch abstractions`: the tables and figures of Sturtevant and Jansen (2007), on any maps."""

from pathlib import Path
from typing import Annotated

import typer

from agentsearch_gym.cli import jobs, options
from agentsearch_gym.cli.output import print_json, say


def abstractions(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SET or MAP",
            help="Data sets, .scen files or maps. `bg512 wc3maps512` reproduces the paper.",
            show_default="the bundled maps",
        ),
    ] = None,
    variant: Annotated[
        list[str] | None,
        typer.Option(
            "--variant",
            "-v",
            metavar="NAME",
            help="CA(n), CA(i), SA(k), RA(r), STAR(r), NLA(k), LA(k,n) or LA(k,i), in quotes, with a number for k or r."
            " Repeat it for more.",
            show_default="the paper's 19",
        ),
    ] = None,
    problems: Annotated[int, typer.Option("--problems", "-n", help="How many problems to draw on a bare map.")] = 200,
    sample: Annotated[int, typer.Option(help="The most problems to measure suboptimality on.")] = 20_000,
    seed: Annotated[int, typer.Option(help="For drawing problems and building hierarchies.")] = 0,
    out: jobs.Out = None,
    workers: jobs.Workers = None,
    scheduler: jobs.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Measure map abstractions, and the work and path quality of planning over them."""
    from agentsearch_gym.abstraction_study.experiment import Experiment
    from agentsearch_gym.abstraction_study.report import example_pictures, report
    from agentsearch_gym.abstraction_study.summary import PREDICTIONS, Results, correlations

    experiment = Experiment.on(sources or (), variant or (), problems=problems, sample=sample, seed=seed)
    with jobs.job_progress() as progress:
        place = out or Path("results", experiment.name)
        folder = experiment.run(place, workers=workers, scheduler=scheduler, progress=progress)
    results = Results.read(folder)
    document = report(results, example_pictures(experiment))
    page, failed = document.write(folder.path), len(folder.failures())
    if json:
        found = zip(PREDICTIONS, correlations(results.tables), strict=True)
        rows = [{"refinement": refinement, "from": point, "r": r} for (refinement, point), r in found]
        print_json(
            {"maps": results.maps, "failed": failed, "variants": results.tables.to_dicts(), "correlations": rows}
        )
    else:
        jobs.print_document(document)
    say(f"The report is in {page}")
    if failed:
        raise typer.Exit(1)
