"""Compiling with numba: the `kernel` decorator, its cache, and the few machine operations that numba lacks."""

from agentsearch_gym.jit.clock import running_cpu_seconds as running_cpu_seconds
from agentsearch_gym.jit.clock import running_seconds as running_seconds
from agentsearch_gym.jit.decorator import Kernel as Kernel
from agentsearch_gym.jit.decorator import kernel as kernel
from agentsearch_gym.jit.generic import generic as generic
from agentsearch_gym.jit.intrinsics import bits as bits
from agentsearch_gym.jit.intrinsics import choose as choose
from agentsearch_gym.jit.intrinsics import copy_word as copy_word
from agentsearch_gym.jit.intrinsics import count_bits as count_bits
from agentsearch_gym.jit.intrinsics import count_down as count_down
from agentsearch_gym.jit.intrinsics import cut_out as cut_out
from agentsearch_gym.jit.intrinsics import lesser_pair as lesser_pair
from agentsearch_gym.jit.intrinsics import lowest_bit as lowest_bit
from agentsearch_gym.jit.intrinsics import pair_less as pair_less
from agentsearch_gym.jit.intrinsics import prefetch as prefetch
from agentsearch_gym.jit.intrinsics import unsigned as unsigned
from agentsearch_gym.jit.intrinsics import weighted_sum as weighted_sum
from agentsearch_gym.jit.intrinsics import wide as wide
from agentsearch_gym.jit.records import Record as Record
from agentsearch_gym.jit.records import new_record as new_record
from agentsearch_gym.jit.records import record_type as record_type
