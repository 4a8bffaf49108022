"""Calling kernels from Python without numba's dispatch, which works out the arguments' types at every call.

With large states that takes longer than a move does: it would make a `Navigator`'s tick some 70% dearer.
"""

from collections.abc import Callable
from typing import Any

import numba

from agentsearch_gym.jit.decorator import Kernel


def machine_code(kernel: Kernel[..., Any], *arguments: object) -> Callable[..., Any]:
    """Compile or load a kernel for arguments like these, without running it.

    What is returned checks no types, so it must be given the very types of these arguments. It cannot be pickled.
    """
    entry: Any = kernel.entry
    code: Callable[..., Any] = entry if numba.config.DISABLE_JIT else entry.compile(tuple(map(numba.typeof, arguments)))
    return code
