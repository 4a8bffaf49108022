"""Numbers as text."""

import math
import re


def written(number: float, spec: str) -> str:
    """Format a number. Under a spec such as ",.1f" a small one keeps two digits, since costs may be in any unit."""
    if number == math.inf:
        return "∞"
    fixed = re.fullmatch(r",\.(?P<decimals>\d)f", spec)
    if fixed and 0 < abs(number) < 10 ** (1 - int(fixed["decimals"])):
        spec = "#.2g"
    elif spec.endswith("g") and abs(number) >= 999.5:  # "g" would write it with an exponent
        spec = ",.0f"
    return format(number, spec).removesuffix(".")


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, such as "1 run" or "2,500 runs"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
