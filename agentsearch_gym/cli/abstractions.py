"""`agentsearch abstractions`: the tables and figures of Sturtevant and Jansen (2007), on any maps or graphs."""

from pathlib import Path
from typing import Annotated

import typer

from agentsearch_gym.cli import options, output


def abstractions(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SET, MAP or GRAPH",
            help="Data sets, .scen files or maps; or graphs with coordinates, as .graphml, .gr or streets. `bg512 "
            "wc3maps512` reproduces the paper.",
            show_default="the bundled maps",
        ),
    ] = None,
    variant: Annotated[
        list[str] | None,
        typer.Option(
            "--variant",
            "-v",
            metavar="NAME",
            help="CA(n), CA(i), SA(k), RA(r), STAR(r), NLA(k), LA(k,n) or LA(k,i), in quotes, with a number for k "
            "or r. CA(n), SA(k) and LA(k,n) need a grid. Repeat it for more.",
            show_default="the paper's 19, or 11 on graphs",
        ),
    ] = None,
    problems: Annotated[
        int, typer.Option("--problems", "-n", help="How many problems to draw on a bare map or graph.")
    ] = 200,
    sample: Annotated[int, typer.Option(help="The most problems to measure suboptimality on.")] = 20_000,
    seed: Annotated[int, typer.Option(help="For drawing problems and building hierarchies.")] = 0,
    map_folder: options.MapFolder = None,
    cost: options.Cost = None,
    undirected: options.Undirected = False,
    out: options.Out = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Measure map abstractions, and the work and path quality of planning over them."""
    from agentsearch_gym.cli.printing import print_document
    from agentsearch_gym.study.abstractions import report, summary
    from agentsearch_gym.study.abstractions.experiment import Experiment

    experiment = Experiment.on(sources or (), variant or (), problems, sample, seed, map_folder, cost, undirected)
    with output.job_progress() as progress:
        folder = experiment.run(out or Path("results", experiment.name), workers, scheduler, progress)
    results = summary.Results(folder)
    document = report.report(results, report.example_pictures(experiment))
    page = document.write(folder.path)
    failed = len(folder.failures())
    if json:
        found = summary.correlations(results.tables, cliques=results.cliques).items()
        rows = [{"refinement": refinement, "from": point, "r": r} for (refinement, point), r in found]
        variants = results.tables.to_dicts()
        output.print_json({"maps": results.maps, "failed": failed, "variants": variants, "correlations": rows})
    else:
        print_document(document)
    output.say(f"The report is in {page}")
    if failed:
        raise typer.Exit(1)
