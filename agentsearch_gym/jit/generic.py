"""Operations whose implementation is chosen, at compile time, by the class of their first argument."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Generic, ParamSpec, TypeVar

from numba.core.types import Type
from numba.extending import overload

from agentsearch_gym.jit.decorator import Kernel, kernel
from agentsearch_gym.jit.parts import PartCompiler

P = ParamSpec("P")
R = TypeVar("R")


class Operation(Generic[P, R]):
    """What `@generic` makes of a function. That function serves every class that has no version of its own."""

    __qualname__: str

    def __init__(self, function: Callable[P, R]) -> None:
        update_wrapper(self, function)
        self.py_func = function
        self._plain = kernel(function)
        self.implementations: dict[type | None, Kernel[..., R]] = {}
        options = self._plain.targetoptions | {"error_model": "numpy", "pipeline_class": PartCompiler}
        overload(self, jit_options=options, strict=False)(self._function_for)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.implementations.get(type(args[0]), self._plain)(*args, **kwargs)

    def __reduce__(self) -> str:
        return self.__qualname__

    def on(self, kind: type) -> Callable[[Callable[..., R]], Kernel[..., R]]:
        """Make a function or a kernel the version for one class."""

        def register(function: Callable[..., R]) -> Kernel[..., R]:
            self.implementations[kind] = function if isinstance(function, Kernel) else kernel(function)
            return self.implementations[kind]

        return register

    def _function_for(self, *kinds: Type, **_: Type) -> Callable[..., R]:
        first_class = getattr(kinds[0], "instance_class", None)
        return self.implementations.get(first_class, self._plain).py_func


generic = Operation
"""Compile a function as `kernel` does, and let `@function.on(Class)` add versions. The choice costs nothing."""
