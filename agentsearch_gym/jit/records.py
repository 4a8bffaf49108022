"""Mutable scalars for kernels, whose state is otherwise immutable named tuples of arrays."""

from typing import Any, TypeAlias

import numpy as np

Record: TypeAlias = Any
"""A NumPy record. Its fields are attributes, in Python and in kernels, and it can be pickled."""


def new_record(**fields: float) -> Record:
    """Make a record with these fields. Each keeps the type of its first value: bool, int or float."""
    layout = np.dtype([(name, type(value)) for name, value in fields.items()], align=True)
    return np.rec.array([tuple(fields.values())], dtype=layout)[0]
