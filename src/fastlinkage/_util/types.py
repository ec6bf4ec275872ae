"""Names for the types that recur in signatures."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Reals: TypeAlias = NDArray[np.floating[Any]]
Numbers: TypeAlias = NDArray[Any]  # floats, integers or booleans
Names: TypeAlias = NDArray[Any]

# Anything that NumPy can make an array of, a frame, a SciPy sparse matrix, or PackedBits.
Data: TypeAlias = Any
MetricLike: TypeAlias = str | Callable[..., float] | None
