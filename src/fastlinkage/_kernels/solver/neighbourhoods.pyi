import numpy as np
from numpy.typing import NDArray

from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices

def mark_sites(
    space: Space, sites: Indices, limit: float, items: Indices, words: NDArray[np.uint64]
) -> float: ...
def add_shares(
    space: Space, sites: Indices, shares: Floats, limit: float, items: Indices, totals: Floats
) -> None: ...
