import numpy as np
from numpy.typing import NDArray

from fastlinkage._util.types import Floats

class FractionalCover:
    def __init__(self, sets: NDArray[np.uint64], shares: Floats, weights: Floats) -> None: ...
    def proves_more_than(self, k: int, n_runs: int) -> bool: ...
