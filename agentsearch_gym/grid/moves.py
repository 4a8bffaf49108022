"""The eight moves, when each is legal, and what they cost in exact whole units."""

import math
from fractions import Fraction
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.problem import Movement as Movement
from agentsearch_gym.errors import InputError
from agentsearch_gym.jit import kernel

MOVE_NAMES = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
DX = np.array([0, 1, 1, 1, 0, -1, -1, -1])
DY = np.array([-1, -1, 0, 1, 1, 1, 0, -1])

# A set of moves is a byte with bit m for move m. Odd moves are diagonal.
ALL_MOVES = 0b11111111
STRAIGHT_MOVES = 0b01010101

ROOT_TWO = Fraction(768398401, 543339720)
"""This ratio orders sums of moves as √2 does, on any map that fits in memory."""

LARGEST_DENOMINATOR = 10_000


def make_movement(diagonal_cost: float | str = "sqrt2", connectivity: int = 8) -> Movement:
    """Check the user's settings and find the units for them."""
    if connectivity not in (4, 8):
        raise InputError(f"connectivity must be 4 or 8, not {connectivity!r}")
    cost = _diagonal_ratio(diagonal_cost)
    if connectivity == 4:
        return Movement(straight=1, diagonal=2, moves=STRAIGHT_MOVES)
    return Movement(straight=cost.denominator, diagonal=cost.numerator, moves=ALL_MOVES)


def _diagonal_ratio(cost: object) -> Fraction:
    if cost == "sqrt2":
        return ROOT_TWO
    if isinstance(cost, bool) or not isinstance(cost, Real) or not 1 <= cost <= 2:  # type: ignore[operator]
        raise InputError(f'diagonal_cost must be a number from 1 to 2 or "sqrt2", not {cost!r}')
    if math.isclose(cost, math.sqrt(2), abs_tol=5e-6):
        return ROOT_TWO
    ratio = Fraction(float(cost)).limit_denominator(LARGEST_DENOMINATOR)
    if not math.isclose(ratio, cost, rel_tol=1e-7):
        raise InputError(f'diagonal_cost must be a ratio with a denominator up to 10,000 or "sqrt2", not {cost!r}')
    return ratio


def _packed(steps: NDArray[np.int64]) -> int:
    """Pack each move's step of -1, 0 or 1 into two bits, as 0, 1 or 2."""
    return sum(int(step + 1) << (2 * move) for move, step in enumerate(steps))


_PACKED_DX = _packed(DX)
_PACKED_DY = _packed(DY)


@kernel
def step_of(move: int) -> tuple[int, int]:
    """Return (DX[move], DY[move]), from two bits of a constant each. Reading the arrays takes LRTA* 68% longer."""
    dx = ((_PACKED_DX >> (2 * move)) & 3) - 1
    dy = ((_PACKED_DY >> (2 * move)) & 3) - 1
    return dx, dy


@kernel
def legal_among(free: int) -> int:
    """Given the moves whose targets are free, drop the diagonals that would cut a corner."""
    before = (free << 1) | (free >> 7)
    after = (free >> 1) | (free << 7)
    return free & (STRAIGHT_MOVES | (before & after))


@kernel
def opposite(move: int) -> int:
    return move ^ 4


@kernel
def octile(straight: int, diagonal: int, dx: int, dy: int) -> int:
    """Return the cost of going (dx, dy) on an empty map."""
    shorter, longer = min(abs(dx), abs(dy)), max(abs(dx), abs(dy))
    return shorter * diagonal + (longer - shorter) * straight
