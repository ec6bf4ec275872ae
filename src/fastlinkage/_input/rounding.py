"""How far given distances may stray from the axioms through rounding alone."""

import math
from typing import Any

import numpy as np

# How far two computations of one distance may differ, if either was made in float32.
RELATIVE_ROUNDING = 1e-6


def rounding_of(dtype: np.dtype[Any], largest: float) -> float:
    """How far from zero a computed zero can be."""
    if dtype.kind != "f":
        return 0.0
    # Distances such as 1 - correlation round like numbers near one, however small they are.
    near_one = min(RELATIVE_ROUNDING, 1e-3 * largest)
    return max(4 * float(np.finfo(dtype).eps) * largest, near_one, 0.0)


def diagonal_rounding(dtype: np.dtype[Any], largest: float) -> float:
    """How far from zero the root of a computed zero can be, as in sqrt((1 - r) / 2)."""
    if dtype.kind != "f" or largest <= 0:
        return 0.0
    root = math.sqrt(RELATIVE_ROUNDING)
    return max(rounding_of(dtype, largest), root * largest, min(root, 0.03 * largest))
