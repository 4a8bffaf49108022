"""Compiling the package's own kernels for other kernels to call, in about a quarter less time.

Numba would optimise each such part and make machine code of it, and then do both again in every caller. Here a part
stays LLVM code until the kernel that Python calls is built. It gets no Python environment, so it cannot `print`, and
users' kernels are therefore compiled in the usual way.

With an empty cache, a first run of f-LRTA* takes 10.7 s of CPU time with this module, and 14.4 s without it.
"""

from types import FunctionType

from numba.core.codegen import Codegen, JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.environment import Environment


class PartCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: FunctionType) -> CompileResult:
        if function.__module__.startswith("agentsearch_gym."):
            self.state.library = _PartLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _PartLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A library of LLVM code that is neither optimised nor turned into machine code."""

    @property
    def codegen(self) -> "_WithoutEnvironments":
        return _WithoutEnvironments(self._codegen)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _WithoutEnvironments:
    """A code generator that skips the one step that would need the part's machine code."""

    def __init__(self, codegen: Codegen) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> object:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Environment) -> None:
        pass
