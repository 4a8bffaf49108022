"""The `agentsearch` command: a thin layer over the library."""

import io
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from agentsearch_gym.cli import abstractions, agents, compare, data, histories, output, run, study, train
from agentsearch_gym.cli.stopping import Stopping
from agentsearch_gym.errors import InputError
from agentsearch_gym.version import __version__

_EXPERIMENTS = compare.compare, run.run, abstractions.abstractions, study.study, study.report, run.replay
_LEARNING = train.train, study.evaluate, histories.histories
# The others have nothing to save, so SIGTERM is left to end them at once, even within an agent's compiled code.
_SAVE_WHEN_STOPPED = ("study", "evaluate", "abstractions", "train")

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _command in (*_EXPERIMENTS, *_LEARNING, agents.agents):
    app.command()(_command)
app.add_typer(data.data, name="data")


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Real-time search on unknown grids, terrain and graphs. Start with `agentsearch compare`."""
    if version:
        print(__version__)
        raise typer.Exit
    stopping = context.ensure_object(Stopping)
    context.with_resource(stopping.around_command())
    if context.invoked_subcommand in _SAVE_WHEN_STOPPED:
        stopping.listen_for(signal.SIGTERM)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends in one line on standard error and status 2."""
    # So that `module:Class` finds a user's file here. It goes last, where it can shadow nothing.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot encode every name
        sys.stdout.reconfigure(errors="replace")
    stopping = Stopping()
    try:
        stopping.listen_for(signal.SIGINT)
        status = _run_command(arguments, stopping)
    except KeyboardInterrupt:  # The command had not begun.
        status = output.INTERRUPTED
    finally:
        stopping.end(owns_process=arguments is None)
    if status == output.INTERRUPTED:
        status = stopping.report()
    sys.exit(status)


def _run_command(arguments: list[str] | None, stopping: Stopping) -> int:
    try:
        with output.notices_on_stderr():
            return app(arguments, prog_name="agentsearch", standalone_mode=False, obj=stopping) or 0
    except typer.TyperException as error:
        if message := error.format_message():  # there is none where the help has been shown
            output.say(f"error: {message}")
        return 2
    except (InputError, OSError) as error:
        output.say(f"error: {error}")
        return 2
