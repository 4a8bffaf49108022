"""Machine operations for kernels. Each Python function says what the compiled form beneath it does.

A comment above each one says how much longer some work takes with a plain kernel in its place. Those are the best of
five CPU times, taken by turns on a Cortex-A78. The agents played the problems of benchmarks/speed_problems.csv.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, SupportsInt, TypeVar

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.imputils import RefType, impl_ret_borrowed, iternext_impl
from numba.core.typing import Signature
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from agentsearch_gym.jit.decorator import kernel
from agentsearch_gym.jit.records import Record

_Item = TypeVar("_Item", bound=np.generic)
_Values = Sequence[ir.Value]
_Build = Callable[..., ir.Value]
_WORD, _DOUBLE_WORD = ir.IntType(64), ir.IntType(128)


def _compiled_form(function: Callable[..., object], result: types.Type, arity: int) -> Callable[[_Build], None]:
    """Register `build(builder, *words)`, which emits LLVM code, for a function of whole numbers."""

    def register(build: _Build) -> None:
        def lower(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values) -> ir.Value:
            given = zip(args, signature.args, strict=True)
            return build(builder, *(context.cast(builder, value, kind, types.int64) for value, kind in given))

        typer = (lambda a: result) if arity == 1 else (lambda a, b, c, d: result)
        type_callable(function)(lambda context: typer)
        lower_builtin(function, *[types.Any] * arity)(lower)

    return register


def _as_32_bits(index: int) -> int:
    return int(index) % 2**32


unsigned: Callable[[int], int] = _as_32_bits if config.DISABLE_JIT else np.uint32  # type: ignore[assignment]
"""Promise that an index is from 0 to 2**32 - 1. Numba then drops its handling of negative indices.

Without the promise, LRTA* takes 30% longer and RIBS 20%.
"""

wide: Callable[[SupportsInt], int] = int if config.DISABLE_JIT else np.int64  # type: ignore[assignment]
"""Widen a number from an array to 64 bits with a sign, so that it mixes with any other and cannot wrap round."""


@kernel
def choose(condition: int, if_true: int, if_false: int) -> int:
    """Pick one of two whole numbers. Both are worked out beforehand, so the choice needs no branch."""
    return wide(if_true) if condition else wide(if_false)


# With a plain loop, the random walk takes 9% longer.
def lowest_bit(mask: int) -> int:
    """Return the position of the lowest set bit of a mask that is not 0."""
    return (int(mask) & -int(mask)).bit_length() - 1


# With a plain loop, the random walk takes 3.5% longer, and RIBS 2%.
def count_bits(mask: int) -> int:
    """Count the set bits."""
    return (int(mask) % 2**64).bit_count()


# With a comparison of tuples, A* takes 7% longer, and PRA* 5%.
def pair_less(a: int, a_tie: int, b: int, b_tie: int) -> bool:
    """Say whether (a, a_tie) is less than (b, b_tie), without a branch. The tie-breakers must not be negative."""
    return (a, a_tie) < (b, b_tie)


# With an `if`, LSS-LRTA* takes 59% longer at a lookahead of 10, and 84% longer at 100.
def lesser_pair(a: int, a_tie: int, b: int, b_tie: int) -> tuple[int, int]:
    """Return the lesser of two pairs without a branch. In a tight loop LLVM would turn `choose` back into one."""
    return min((a, a_tie), (b, b_tie))


# This is here for its 128-bit product, which numba lacks. Long multiplication would take f-LRTA* only 2% longer, but
# it is harder to read.
def weighted_sum(a: int, a_weight: int, b: int, b_weight: int) -> tuple[int, int]:
    """Return a·a_weight + b·b_weight without overflow, as a pair that compares as the sum does."""
    return divmod(int(a) * int(a_weight) + int(b) * int(b_weight), 2**63)


# With a numba generator, FALCONS takes 5.5% longer.
def bits(mask: int) -> Iterator[int]:
    """Yield the positions of the set bits, lowest first: `for move in bits(legal_moves)`."""
    width = (int(mask) % 2**64).bit_length()
    return (position for position in range(width) if (int(mask) >> position) & 1)


# With a loop over the bytes, a batch of environments takes 62% longer.
def copy_word(target: NDArray[np.generic], to: int, source: NDArray[np.generic], start: int) -> None:
    """Copy eight bytes between flat, contiguous arrays of bytes, as one load and one store at any alignment."""
    target[to : to + 8] = source[start : start + 8]


# Without it, a batch of environments with the belief takes 16% longer.
def prefetch(record: Record) -> None:
    """Start to bring a record of an array into the processor's cache, and go on without waiting for it."""


# This has no plain form, since numba has no atomic operations on the CPU.
def count_down(counter: NDArray[np.int64]) -> int:
    """Lower `counter[0]` by 1 and return it. Compiled, this is one atomic step, so no two threads get one number."""
    counter[0] -= 1
    return int(counter[0])


# This has no plain form, since a kernel that counts no references cannot return a slice.
def cut_out(array: NDArray[_Item], row: int, column: int, shape: tuple[int, ...]) -> NDArray[_Item]:
    """View a rectangle that lies within a 2-D array. Its bounds are not checked, so making it costs nothing."""
    return array[row : row + shape[0], column : column + shape[1]]


def _trailing_zeros(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    return builder.cttz(mask, cgutils.true_bit)


def _joined(builder: ir.IRBuilder, high: ir.Value, low: ir.Value) -> ir.Value:
    shifted = builder.shl(builder.sext(high, _DOUBLE_WORD), _DOUBLE_WORD(64))
    return builder.or_(shifted, builder.zext(low, _DOUBLE_WORD))


def _pair_less(builder: ir.IRBuilder, *words: ir.Value) -> ir.Value:
    return builder.icmp_signed("<", _joined(builder, *words[:2]), _joined(builder, *words[2:]))


def _lesser_pair(builder: ir.IRBuilder, *words: ir.Value) -> ir.Value:
    kind = ir.FunctionType(_DOUBLE_WORD, [_DOUBLE_WORD] * 2)
    minimum = builder.module.declare_intrinsic("llvm.smin", [_DOUBLE_WORD], kind)
    least = builder.call(minimum, [_joined(builder, *words[:2]), _joined(builder, *words[2:])])
    halves = builder.ashr(least, _DOUBLE_WORD(64)), least
    return cgutils.pack_array(builder, [builder.trunc(half, _WORD) for half in halves])


def _weighted_sum(builder: ir.IRBuilder, *factors: ir.Value) -> ir.Value:
    a, b, c, d = (builder.sext(factor, _DOUBLE_WORD) for factor in factors)
    total = builder.add(builder.mul(a, b), builder.mul(c, d))
    halves = builder.ashr(total, _DOUBLE_WORD(63)), builder.and_(total, _DOUBLE_WORD(2**63 - 1))
    return cgutils.pack_array(builder, [builder.trunc(half, _WORD) for half in halves])


def _copy_word(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values) -> ir.Value:
    def address(which: int) -> ir.Value:
        data = context.make_array(signature.args[which])(context, builder, args[which]).data
        offset = context.cast(builder, args[which + 1], signature.args[which + 1], types.int64)
        return builder.bitcast(builder.gep(data, [offset]), _WORD.as_pointer())

    builder.store(builder.load(address(2), align=1), address(0), align=1)
    return context.get_dummy_value()


def _prefetch(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values) -> ir.Value:
    address = builder.bitcast(args[0], cgutils.voidptr_t)
    number = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
    hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    builder.call(hint, [address, number(0), number(3), number(1)])  # for reading, into the nearest cache, as data
    return context.get_dummy_value()


def _count_down(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values) -> ir.Value:
    address = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.sub(builder.atomic_rmw("sub", address, _WORD(1), "monotonic"), _WORD(1))


def _cut_out(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values) -> ir.Value:
    kind, row_kind, column_kind, _ = signature.args
    whole = context.make_array(kind)(context, builder, args[0])
    row = context.cast(builder, args[1], row_kind, types.intp)
    column = context.cast(builder, args[2], column_kind, types.intp)
    first = cgutils.get_item_pointer(context, builder, kind, whole, [row, column])
    view = context.make_array(signature.return_type)(context, builder)
    kept = {name: getattr(whole, name) for name in ("strides", "itemsize", "meminfo", "parent")}
    context.populate_array(view, data=first, shape=args[3], **kept)
    return impl_ret_borrowed(context, builder, signature.return_type, view._getvalue())


class _BitsType(types.SimpleIteratorType):  # type: ignore[misc]
    """An iterator that is a pointer to the bits still to come."""


class _BitsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: DataModelManager, kind: _BitsType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


def _next_bit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values, result: Any) -> None:
    mask = builder.load(args[0])
    any_left = builder.icmp_unsigned("!=", mask, _WORD(0))
    result.set_valid(any_left)
    with builder.if_then(any_left):
        result.yield_(_trailing_zeros(builder, mask))
        builder.store(builder.and_(mask, builder.sub(mask, _WORD(1))), args[0])


type_callable(copy_word)(lambda context: lambda target, to, source, start: types.none)
lower_builtin(copy_word, types.Array, types.Integer, types.Array, types.Integer)(_copy_word)
type_callable(prefetch)(lambda context: lambda record: types.none)
lower_builtin(prefetch, types.Record)(_prefetch)
type_callable(count_down)(lambda context: lambda counter: types.int64)
lower_builtin(count_down, types.Array)(_count_down)
type_callable(cut_out)(lambda context: lambda array, row, column, shape: array.copy(layout="A"))
lower_builtin(cut_out, types.Array, types.Integer, types.Integer, types.UniTuple)(_cut_out)
register_model(_BitsType)(_BitsModel)
lower_builtin("iternext", _BitsType)(iternext_impl(RefType.UNTRACKED)(_next_bit))
_compiled_form(bits, _BitsType("agentsearch_bits", types.int64), 1)(cgutils.alloca_once_value)
_compiled_form(lowest_bit, types.int64, 1)(_trailing_zeros)
_compiled_form(count_bits, types.int64, 1)(lambda builder, mask: builder.ctpop(mask))
_compiled_form(pair_less, types.boolean, 4)(_pair_less)
_compiled_form(lesser_pair, types.UniTuple(types.int64, 2), 4)(_lesser_pair)
_compiled_form(weighted_sum, types.UniTuple(types.int64, 2), 4)(_weighted_sum)
