"""Calling kernels from Python without numba's dispatch, which works out the arguments' types at every call.

With large states that takes longer than a move does: it would make a `Navigator`'s tick some 70% dearer.
"""

from collections.abc import Callable
from typing import Any

import numba

from agentsearch_gym.jit.decorator import Kernel


class DirectCalls:
    """Calls each kernel's machine code for the types that it was first given. Later arguments must have those too."""

    def __init__(self) -> None:
        self._machine_code: dict[Kernel[..., Any], Callable[..., Any]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return DirectCalls, ()  # a copy loads the code again

    def call(self, kernel: Kernel[..., Any], *arguments: object) -> Any:
        code = self._machine_code.get(kernel) or self.load(kernel, *arguments)
        return code(*arguments)

    def load(self, kernel: Kernel[..., Any], *arguments: object) -> Callable[..., Any]:
        """Compile or load a kernel for arguments like these, without running it."""
        code: Any = kernel.entry
        if not numba.config.DISABLE_JIT:
            code = code.compile(tuple(map(numba.typeof, arguments)))
        self._machine_code[kernel] = code
        return self._machine_code[kernel]
