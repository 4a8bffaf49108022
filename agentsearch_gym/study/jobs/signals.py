"""Putting off Ctrl-C and SIGTERM until a job can stop safely.

Python runs a signal's handler between any two steps of the main thread. An exception from there can leave a lock
held, a worker unrecorded or results half stored. So while a pool is open a signal is only noted, and the handler that
it had before is called when the dispatcher asks.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import TypeAlias

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

Handler: TypeAlias = Callable[[int, FrameType | None], object]


def can_handle(number: int) -> bool:
    """Tell whether to handle a signal here. One that is ignored, or handled outside Python, is left as it is."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    return in_main_thread and signal.getsignal(number) not in (signal.SIG_IGN, None)


def handle(number: int, handler: Handler) -> None:
    """Set a signal's handler for this process alone. A child that an agent forks behaves as if it had not been set."""
    owner = os.getpid()
    usual = signal.getsignal(number)

    def in_owner_only(number: int, frame: FrameType | None) -> None:
        if os.getpid() == owner:
            handler(number, frame)
        else:
            signal.signal(number, usual)
            signal.raise_signal(number)

    signal.signal(number, in_owner_only)


def is_being_handled(error: BaseException | None) -> bool:
    """Tell whether this thread is cleaning up after the error, in an `except`, a `finally` or the end of a `with`."""
    current = sys.exception()
    while current is not None:
        if current is error:
            return True
        current = current.__context__
    return False


class HeldSignals:
    """The signals that have come while a pool is open.

    Attributes:
        stop: The exception that is to end the job, once a handler has raised one.
    """

    def __init__(self) -> None:
        self.stop: BaseException | None = None
        self._usual: dict[int, Handler] = {}
        self._waiting: list[int] = []
        self._fatal: int | None = None  # a signal that had no handler, and would have ended the process
        self._at_once = False

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Hold signals within the block. Any that has not had its effect by the end has it then."""
        try:
            with ExitStack() as handlers:
                for number in filter(can_handle, STOP_SIGNALS):
                    usual = signal.getsignal(number)
                    self._usual[number] = usual if callable(usual) else self._end_process_later
                    handlers.callback(signal.signal, number, usual)
                    handle(number, self._receive)
                yield
        finally:
            self.heed()
            if self._fatal is not None:
                signal.raise_signal(self._fatal)
            if self.stop and not is_being_handled(self.stop):
                raise self.stop

    def heed(self) -> None:
        """Call the handlers of the signals that have come, until one of them stops the job."""
        while self._waiting and not self.stop:
            self._call_handler(self._waiting.pop(0))

    def raise_if_stopped(self) -> None:
        self.heed()
        if self.stop:
            raise self.stop

    @contextmanager
    def released(self) -> Iterator[None]:
        """Let a signal break off the block, which may be too long to wait for. The caller then finds `stop` set."""
        try:
            try:
                self._at_once = True
                yield
            finally:
                self._at_once = False
        except KeyboardInterrupt as error:
            self.stop = self.stop or error
        except BaseException:
            if not self.stop:  # Otherwise this is the stop, or an error that some library has made of it.
                raise

    def _receive(self, number: int, _: FrameType | None) -> None:
        if not self._at_once:
            self._waiting.append(number)
        elif not is_being_handled(self.stop):
            self._call_handler(number)
            if self.stop:
                raise self.stop

    def _call_handler(self, number: int) -> None:
        try:
            self._usual[number](number, None)
        except BaseException as error:
            self.stop = error

    def _end_process_later(self, number: int, _: FrameType | None) -> None:
        self._fatal = number
        raise SystemExit(128 + number)
