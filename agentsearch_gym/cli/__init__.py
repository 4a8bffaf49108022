"""The `agentsearch` command: a thin layer over the library."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from agentsearch_gym.cli import abstractions, agents, compare, data, histories, output, run, study, train
from agentsearch_gym.errors import InputError
from agentsearch_gym.version import __version__

_EXPERIMENTS = compare.compare, run.run, abstractions.abstractions, study.study, study.report, run.replay
_LEARNING = train.train, study.evaluate, histories.histories

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _command in (*_EXPERIMENTS, *_LEARNING, agents.agents):
    app.command()(_command)
app.add_typer(data.data, name="data")


@app.callback(invoke_without_command=True)
def _top(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Real-time search on unknown grids, terrain and graphs. Start with `agentsearch compare`."""
    if version:
        print(__version__)
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends in one line on standard error and status 2."""
    # So that `module:Class` finds a user's file here. It goes last, where it can shadow nothing.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot encode every name
        sys.stdout.reconfigure(errors="replace")
    try:
        with output.notices_on_stderr():
            sys.exit(app(arguments, prog_name="agentsearch", standalone_mode=False) or 0)
    except typer.TyperException as error:
        if message := error.format_message():  # there is none where the help has been shown
            output.say(f"error: {message}")
        sys.exit(2)
    except (InputError, OSError) as error:
        output.say(f"error: {error}")
        sys.exit(2)
