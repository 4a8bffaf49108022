"""The one place that sets numba's options."""

import threading
from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from pathlib import Path
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar, overload

import numba

from agentsearch_gym.jit.cache import frozen_digest, open_folder, save_safely, source_digest
from agentsearch_gym.jit.clock import clock_stopped

P = ParamSpec("P")
R = TypeVar("R")

_cache_setting = threading.Lock()


class Kernel(Generic[P, R]):
    """A compiled function that Python and other kernels can both call.

    It is compiled in two forms, each on first use. Python calls `entry`, which is cached on disk. Kernels call
    a twin without the code that unpacks Python objects, which would take most of the compile time.
    """

    __qualname__: str

    def __init__(self, function: Callable[P, R], digest: str | None, inline: bool, allocates: bool) -> None:
        update_wrapper(self, function)
        self.py_func = function  # under the name that numba's own dispatchers give it
        self._digest, self._inline, self._allocates = digest, inline, allocates

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.entry(*args, **kwargs)

    def __reduce__(self) -> str:
        return self.__qualname__

    @cached_property
    def entry(self) -> Callable[P, R]:
        """The dispatcher itself. Calling it saves a Python frame."""
        with clock_stopped():
            dispatcher = self._dispatcher()
            if self._digest and (folder := open_folder(self.py_func.__module__, self._digest)):
                _cache_in(dispatcher, folder, frozen_digest(self.py_func))
        entry: Callable[P, R] = dispatcher
        return entry

    @cached_property
    def _twin(self) -> Any:
        return self._dispatcher(no_cpython_wrapper=True, forceinline=self._inline)

    @property
    def _numba_type_(self) -> Any:
        return numba.types.Dispatcher(self._twin)

    def _dispatcher(self, **options: bool) -> Any:
        # `_nrt` is private to numba. Without it, each array passed on is reference-counted: ten times the cost.
        options |= {"nogil": True, "no_cfunc_wrapper": True, "_nrt": self._allocates}
        return numba.njit(self.py_func, error_model="numpy", **options)

    def calling(self, **callees: "Kernel[..., Any]") -> "Kernel[P, R]":
        """Copy this kernel with some of the global names that it calls bound to other kernels.

        Numba cannot cache a function that takes functions as arguments. The copy has a cache of its own,
        beside that of its first callee, so other copies never depend on these callees' modules.
        """
        template: Any = self.py_func
        copy = FunctionType(template.__code__, template.__globals__ | callees, template.__name__)
        copy.__module__ = next(iter(callees.values())).__module__
        copy.__qualname__ = ".".join([template.__name__, *(each.__qualname__ for each in callees.values())])
        digests = [self._digest, *(callee._digest for callee in callees.values())]
        digest = None if None in digests else "-".join(map(str, digests))
        return Kernel(copy, digest, self._inline, self._allocates)


@overload
def kernel(function: Callable[P, R], /) -> Kernel[P, R]: ...
@overload
def kernel(*, inline: bool = True, allocates: bool = False) -> Callable[[Callable[P, R]], Kernel[P, R]]: ...
def kernel(function: Any = None, /, *, inline: bool = True, allocates: bool = False) -> Any:
    """Compile a function with numba, with a disk cache that edits and upgrades cannot leave stale.

    Args:
        inline: Merge the kernel into those that call it. Turn it off for a long step that seldom runs.
        allocates: Let the kernel create and return arrays. Keep such kernels out of inner loops.
    """

    def compile_lazily(function: Callable[P, R]) -> Kernel[P, R]:
        digest = None if "<locals>" in function.__qualname__ else _module_digest(function)
        return Kernel(function, digest, inline, allocates)

    return compile_lazily if function is None else compile_lazily(function)


def _cache_in(dispatcher: Any, folder: Path, subfolder: str) -> None:
    with _cache_setting:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder / subfolder)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = usual
    dispatcher._cache.save_overload = partial(save_safely, dispatcher._cache.save_overload, folder)


def _module_digest(function: Any) -> str | None:
    """Hash a module's sources once for each import of it."""
    names = function.__globals__
    spec, digest = names.get("__kernel_digest__", (None, None))
    if spec is None or spec is not names.get("__spec__"):
        digest = source_digest(function.__module__)
        names["__kernel_digest__"] = (names.get("__spec__"), digest)
    result: str | None = digest
    return result
