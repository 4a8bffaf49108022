"""Arrays that begin as zeros, and cost only as much time, memory and room in a pickle as gets written to them."""

import math
import mmap
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

_BLOCK = 256  # a pickle leaves out each block of this many bytes that holds only zeros


def lazy_zeros(length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Make an array of which, if it is large, only the pages that get used cost time or memory.

    A large `np.zeros` would not do: it asks for 2 MiB pages, and may be given used memory, which it clears whole.
    Below 8 MiB that is still quicker than to be given each page at its first use.
    """
    return _zeros(length, dtype, least_mapped=2**23)


def sparse_zeros(length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Do as `lazy_zeros` does from 64 KiB up, for an array of which little is likely to be used."""
    return _zeros(length, dtype, least_mapped=2**16)


def _zeros(length: int, dtype: DTypeLike, least_mapped: int) -> NDArray[Any]:
    size = length * np.dtype(dtype).itemsize
    if size <= _BLOCK:
        return np.zeros(length, dtype)
    if size < least_mapped:
        return np.zeros(length, dtype).view(_MostlyZeros)
    return _MostlyZeros(length, dtype, buffer=mmap.mmap(-1, size, access=mmap.ACCESS_COPY))


class _MostlyZeros(np.ndarray[Any, Any]):
    """An array whose pickles and deep copies skip its zeros. To kernels it is an ordinary array.

    Since each array sees to this itself, those that several agents share are still shared when they are loaded.
    """

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return _unpacked, self._packed()

    def __deepcopy__(self, memo: object) -> Any:
        return _unpacked(*self._packed())

    def __array_wrap__(self, array: Any, context: object = None, return_scalar: bool = False) -> Any:
        """Make the result of any arithmetic an ordinary array or number."""
        return array[()] if return_scalar else np.asarray(array)

    def _packed(self) -> tuple[tuple[int, ...], np.dtype[Any], NDArray[np.uint32], NDArray[np.uint64], bytes]:
        """Return the arguments for `_unpacked`."""
        blocks, rest = _in_blocks(np.ascontiguousarray(self))
        used = np.flatnonzero(np.bitwise_or.reduce(blocks, axis=1)).astype(np.uint32)
        return self.shape, self.dtype, used, blocks[used], rest.tobytes()


def _unpacked(
    shape: tuple[int, ...], dtype: np.dtype[Any], used: NDArray[np.uint32], contents: NDArray[np.uint64], rest: bytes
) -> NDArray[Any]:
    """Make an array from the numbers and the contents of its used blocks, and the bytes after its last block."""
    array = sparse_zeros(math.prod(shape), dtype).reshape(shape)
    blocks, end = _in_blocks(array)
    blocks[used] = contents
    if any(rest):
        end[:] = np.frombuffer(rest, np.uint8)
    return array


def _in_blocks(array: NDArray[Any]) -> tuple[NDArray[np.uint64], NDArray[np.uint8]]:
    """View a contiguous array as a row of words for each whole block, and the bytes that are left over."""
    raw = np.asarray(array).reshape(-1).view(np.uint8)
    whole = len(raw) - len(raw) % _BLOCK
    return raw[:whole].view(np.uint64).reshape(-1, _BLOCK // 8), raw[whole:]
