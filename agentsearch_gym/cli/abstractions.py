"""`agentsearch abstractions`: the tables and figures of Sturtevant and Jansen (2007), on any maps or graphs."""

from pathlib import Path
from typing import Annotated

import typer

from agentsearch_gym.cli import options, output

_HELP = options.HELP["abstractions"]


def abstractions(
    sources: Annotated[list[str] | None, typer.Argument(**_HELP["sources"])] = None,
    variant: Annotated[list[str] | None, typer.Option("--variant", "-v", **_HELP["variant"])] = None,
    problems: Annotated[int, typer.Option("--problems", "-n", **_HELP["problems"])] = 200,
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
    page, failed = document.write(folder.path), len(folder.failures())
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
