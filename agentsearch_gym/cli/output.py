"""What the commands print: results on standard output, and notices and progress on standard error."""

import json
import logging
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from agentsearch_gym.errors import InputWarning

if TYPE_CHECKING:
    from agentsearch_gym.study.jobs import runner

WIDEST = 100
INTERRUPTED = 130  # the exit status after Ctrl-C


def console(stderr: bool = False) -> Console:
    """Make a console that prints users' text as it is, with no markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(message: str) -> None:
    """Print one line on standard error."""
    console(stderr=True).print(" ".join(message.splitlines()), soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


@contextmanager
def progress_bar(description: str = "", total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show a bar on a terminal while work goes on, and give a function that takes the keywords of rich's `update`."""
    out = console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=out, transient=True, disable=not out.is_terminal) as bar:
        yield partial(bar.update, bar.add_task(description, total=total))


@contextmanager
def job_progress() -> Iterator[Callable[["runner.Progress"], None]]:
    """Give a `progress` for `run_tasks` that draws a bar, and on Ctrl-C say how to resume."""
    try:
        with progress_bar() as update:

            def show(count: "runner.Progress") -> None:
                failures = f"{count.failed:,} failed" if count.failed else ""
                update(completed=count.finished, total=count.total, description=failures)

            yield show
    except KeyboardInterrupt as interruption:
        notes = getattr(interruption, "__notes__", [])
        say(" ".join(["Interrupted. What has finished is kept, and the same command resumes.", *notes]))
        raise typer.Exit(INTERRUPTED) from None


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        for line in textwrap.wrap(record.getMessage(), WIDEST, break_long_words=False, break_on_hyphens=False):
            say(line)


@contextmanager
def notices_on_stderr() -> Iterator[None]:
    """Show the library's log messages and warnings as single lines."""
    log = logging.getLogger("agentsearch_gym")
    handler = _Notices()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", InputWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
