"""Random numbers for kernels: SplitMix64, whose whole state is one word.

The sequence is fixed here and not by a library's version, so a seed names the same map for good.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.jit import kernel

Stream: TypeAlias = NDArray[np.uint64]
"""An array with one element, which is the state of the generator."""


def new_stream(seed: int) -> Stream:
    return np.array([seed % 2**64], dtype=np.uint64)


@kernel
def scramble(word: np.uint64) -> np.uint64:
    """Mix a word so that each bit of the result depends on all of it."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def random_word(stream: Stream) -> np.uint64:
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    return scramble(stream[0])


@kernel
def random_below(stream: Stream, count: int) -> int:
    """Draw from 0 to `count` - 1, for a count below 2**32."""
    high_half = random_word(stream) >> np.uint64(32)
    drawn = (high_half * np.uint64(count)) >> np.uint64(32)
    return np.int64(drawn)  # type: ignore[return-value]
