"""`agentsearch data`: the MovingAI data sets."""

from typing import Annotated

import typer

from agentsearch_gym.cli.output import console, say
from agentsearch_gym.errors import InputError
from agentsearch_gym.problems.datasets import catalog, downloads

data = typer.Typer(no_args_is_help=True, help="List and fetch the MovingAI data sets.")


@data.command("list")
def list_sets() -> None:
    """List the sets, and which of them are on this machine."""
    from agentsearch_gym.cli.printing import print_lines, table_lines
    from agentsearch_gym.study.document.table import Column, Table

    rows = [[name, what, _state(name)] for name, what in catalog.DATA_SETS.items()]
    print_lines(*table_lines(Table("sets", "", [Column("set"), Column("what"), Column("here")], rows)))
    console().print(f"\nSets are looked for in {' and '.join(map(str, catalog.data_folders()))}.", soft_wrap=True)
    console().print(downloads.CREDIT)


@data.command()
def fetch(sets: Annotated[list[str], typer.Argument(metavar="SET...", help="See `agentsearch data list`.")]) -> None:
    """Download sets into the cache."""
    for name in sets:
        if downloads.fetch_data_set(name):
            say(f"Fetched {name}: {_state(name)}.")
        else:
            say(f"{name} is already here: {_state(name)}. {downloads.credit_for(name)}")


def _state(name: str) -> str:
    try:
        maps, problem_files = (len(catalog.data_set_files(name, kind)) for kind in ("map", "scen"))
    except InputError as error:  # one damaged archive must not hide the other sets
        return str(error)
    return f"{maps} maps, {problem_files} problem files" if maps or problem_files else "no"
