"""The one place that sets numba's options."""

import secrets
from collections.abc import Callable
from functools import cached_property, update_wrapper, wraps
from types import FunctionType
from typing import Generic, ParamSpec, TypeVar, cast, overload

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher

from agentsearch_gym.jit import cache, clock, parts

P = ParamSpec("P")
R = TypeVar("R")


class Kernel(Generic[P, R]):
    """A compiled function that Python and other kernels can both call.

    It is compiled in two forms, each on first use. Python calls `entry`, which is cached on disk. Kernels call
    a twin without the code that unpacks Python objects, which would take most of the compile time.
    """

    __qualname__: str

    def __init__(self, function: Callable[P, R], inline: bool, allocates: bool) -> None:
        update_wrapper(self, function)
        self.py_func = function  # `py_func` and `targetoptions` are named as in numba's own dispatchers
        # `_nrt` is a private option of numba's. Unless it is off, numba counts references to every array that is
        # passed to another function, which can make a search ten times slower.
        self.targetoptions = {"forceinline": inline, "_nrt": allocates}

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.entry(*args, **kwargs)

    def __reduce__(self) -> str:
        return self.__qualname__

    @cached_property
    def entry(self) -> Callable[P, R]:
        """Numba's dispatcher, which is quicker to call than the kernel. NUMBA_DISABLE_JIT makes it plain Python."""
        if numba.config.DISABLE_JIT:
            return _uncompiled(self.py_func)
        with clock.clock_stopped():
            dispatcher = self._dispatcher(forceinline=False)
            # Numba has no public way to give a function another cache.
            dispatcher._cache = cache.CodeCache(self)  # type: ignore[attr-defined]
        entry: Callable[P, R] = dispatcher
        return entry

    @cached_property
    def _twin(self) -> Dispatcher:
        return self._dispatcher(no_cpython_wrapper=True, pipeline_class=parts.PartCompiler)

    @property
    def _numba_type_(self) -> numba.types.Dispatcher:
        return numba.types.Dispatcher(self._twin)

    def _dispatcher(self, **options: bool | type) -> Dispatcher:
        # Machine code is linked by name, and numba tells namesakes apart only within one process. Two closures
        # of one function, cached by different processes, would be taken for each other.
        function = _copy(self.py_func, f"k{secrets.token_hex(4)}.{self.__qualname__}")
        options = self.targetoptions | options
        return cast(Dispatcher, numba.njit(function, error_model="numpy", nogil=True, no_cfunc_wrapper=True, **options))

    def calling(self, **callees: "Kernel[..., object]") -> "Kernel[P, R]":
        """Copy this kernel with some of the global names that it calls bound to other kernels.

        Numba cannot cache a function that takes functions as arguments. The copy has a cache of its own,
        so other copies never depend on these callees' modules.
        """
        name = ".".join([self.py_func.__name__, *(each.__qualname__ for each in callees.values())])
        copy = _copy(self.py_func, name, **callees)
        copy.__module__ = next(iter(callees.values())).__module__
        return Kernel(copy, inline=self.targetoptions["forceinline"], allocates=self.targetoptions["_nrt"])


@overload
def kernel(function: Callable[P, R], /) -> Kernel[P, R]: ...
@overload
def kernel(*, inline: bool = True, allocates: bool = False) -> Callable[[Callable[P, R]], Kernel[P, R]]: ...
def kernel(
    function: Callable[P, R] | None = None, /, *, inline: bool = True, allocates: bool = False
) -> Kernel[P, R] | Callable[[Callable[P, R]], Kernel[P, R]]:
    """Compile a function with numba, with a disk cache that edits and upgrades cannot leave stale.

    Args:
        function: The function to compile. It is compiled when it is first called.
        inline: Merge the kernel into those that call it. Turn it off for a long step that seldom runs.
        allocates: Let the kernel create and return arrays. Keep such kernels out of inner loops.

    Returns:
        The kernel, or a decorator with these options if no function was given.
    """
    if function is None:
        return lambda function: Kernel(function, inline, allocates)
    return Kernel(function, inline, allocates)


def _uncompiled(function: Callable[P, R]) -> Callable[P, R]:
    """Wrap a function so that it takes and returns Python's integers, since NumPy's small ones would overflow."""

    def widened(value: object) -> object:
        if type(value) is tuple:
            return tuple(map(widened, value))
        if isinstance(value, np.integer | np.bool_) and not isinstance(value, np.uint64):
            return value.item()
        return value

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(over="ignore"):  # hashes and random numbers wrap round on purpose
            return cast(R, widened(function(*map(widened, args), **kwargs)))  # type: ignore[arg-type]

    return call


def _copy(function: Callable[P, R], qualified_name: str, /, **rebound: Kernel[..., object]) -> FunctionType:
    names = function.__globals__  # shared if possible, so that the copy sees names that its module defines later
    if rebound:
        names = names | rebound
    copy = FunctionType(function.__code__, names, function.__name__, function.__defaults__, function.__closure__)
    copy.__module__ = function.__module__
    copy.__qualname__ = qualified_name
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
