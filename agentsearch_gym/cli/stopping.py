"""How a command ends on Ctrl-C or SIGTERM: with one line, no traceback, and the status that a shell would give."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType

import typer

from agentsearch_gym.cli import output
from agentsearch_gym.study.jobs.signals import STOP_SIGNALS, can_handle, handle, is_being_handled

_SECONDS_BETWEEN_REPEATS = 0.5
_SECONDS_TO_EXIT = 2


class Stopping:
    """Turns signals into one `KeyboardInterrupt`, so that a second signal cannot break off the clearing up."""

    def __init__(self) -> None:
        self._signal: int | None = None
        self._raised: KeyboardInterrupt | None = None
        self._has_ended = False
        self._command_has_spoken = False
        self._usual_handlers = ExitStack()

    def listen_for(self, number: int) -> None:
        if can_handle(number):
            self._usual_handlers.callback(signal.signal, number, signal.getsignal(number))
            handle(number, self._interrupt)

    @contextmanager
    def around_command(self) -> Iterator[None]:
        """Note how the command ends. One that chooses its own status has said what it kept."""
        try:
            yield
        except typer.Exit:
            self._command_has_spoken = True
            raise
        except OSError:  # A disk that filled as the last results were stored must be named.
            raise
        except BaseException:  # An import or a compilation that is interrupted may raise an error of any kind.
            if self._signal is None:
                raise
            raise typer.Exit(output.INTERRUPTED) from None
        finally:
            self._has_ended = True

    def report(self) -> int:
        """Say that the command was interrupted, unless it has done so, and return the status that tells the signal."""
        if not self._command_has_spoken:
            output.say("Interrupted.")
        return 128 + (self._signal or signal.SIGINT)

    def end(self, owns_process: bool) -> None:
        """Make ready for Python's exit, or give the signals back to the program that called the command."""
        self._has_ended = True
        if not owns_process:
            self._usual_handlers.close()
        elif self._signal is not None:
            _leave_nothing_running(128 + self._signal)
        else:
            _end_quietly_on_signals()

    def _interrupt(self, number: int, _: FrameType | None) -> None:
        if self._has_ended or is_being_handled(self._raised):
            return
        if self._signal is None:
            self._signal = number
            self._usual_handlers.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
            sys.unraisablehook = _unless_interrupted
            if os.name == "posix":
                threading.Thread(target=self._repeat, args=(number,), daemon=True).start()
        self._raised = KeyboardInterrupt()
        raise self._raised

    def _repeat(self, number: int) -> None:
        """Send the signal until the command ends, since Python drops an exception in a finalizer or a C callback."""
        time.sleep(_SECONDS_BETWEEN_REPEATS)
        while not self._has_ended:
            os.kill(os.getpid(), number)
            time.sleep(_SECONDS_BETWEEN_REPEATS)


def _unless_interrupted(dropped: "sys.UnraisableHookArgs") -> None:
    if not isinstance(dropped.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(dropped)


def _leave_nothing_running(status: int) -> None:
    """End the children of an agent that played in this process, and do not let its threads hold up the exit."""
    import psutil

    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.terminate()
    deadline = threading.Timer(_SECONDS_TO_EXIT, os._exit, [status])
    deadline.daemon = True
    deadline.start()


def _end_quietly_on_signals() -> None:
    """The work is done, so a signal that comes while Python exits needs no handler, which might print a traceback."""
    for number in filter(can_handle, STOP_SIGNALS):
        signal.signal(number, signal.SIG_DFL)
