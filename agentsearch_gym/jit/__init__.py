"""Compiling with numba: the `kernel` decorator, its cache, and the few machine operations that numba lacks."""

from agentsearch_gym.jit.clock import running_seconds
from agentsearch_gym.jit.decorator import Kernel, kernel
from agentsearch_gym.jit.intrinsics import (
    bits,
    choose,
    copy_word,
    count_bits,
    cut_out,
    lesser_pair,
    lowest_bit,
    pair_less,
    product_less,
    unsigned,
)
from agentsearch_gym.jit.records import Record, new_record

__all__ = [
    "Kernel",
    "Record",
    "bits",
    "choose",
    "copy_word",
    "count_bits",
    "cut_out",
    "kernel",
    "lesser_pair",
    "lowest_bit",
    "new_record",
    "pair_less",
    "product_less",
    "running_seconds",
    "unsigned",
]
