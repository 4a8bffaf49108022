"""Print every benchmark's ratios: `python benchmarks/run.py SPEED_PROBLEMS.csv`.

It needs the `benchmark` extra, the dao, bg512 and wc3maps512 data sets, and an idle machine.
"""

from functools import partial
from pathlib import Path

import batches
import graphs
import growth
import histories
import learned
import navigator
import peers
import planning
import realtime
import release
import rivals
import scale
import sectors
import studies
import teams
import typer
from ratios import show, yardstick_seconds


def main(problems: Path) -> None:
    """PROBLEMS is a CSV file of the dao problems on which HOG2 was timed."""
    print(f"One yardstick is {yardstick_seconds():.4f} s here.")
    parts = [partial(realtime.measure, problems), planning.measure, peers.measure, batches.measure, graphs.measure]
    parts += [rivals.measure, sectors.measure, learned.measure, scale.measure, growth.measure, studies.measure]
    parts += [navigator.measure, teams.measure, histories.measure, partial(release.measure, problems)]
    met = [show(measure()) for measure in parts]
    raise typer.Exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
