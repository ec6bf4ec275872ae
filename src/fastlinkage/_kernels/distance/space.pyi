from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastlinkage._util.types import Floats, Indices

HIT: np.dtype[np.void]

class Space:
    size: int
    magnitude: float
    cost: float
    pair_cost: float
    tile_rows: int
    def __init__(self, size: int, magnitude: float, cost: float) -> None: ...
    def distances(self, rows: Indices, columns: Indices) -> Floats: ...
    def pairs_below(self, rows: Indices, columns: Indices, limits: Floats) -> NDArray[np.void]: ...

class Subspace(Space):
    whole: Space
    chosen: Indices
    def __init__(self, whole: Space, items: Indices) -> None: ...

def whole_of(space: Space) -> Space: ...
def rows_of(space: Space) -> Indices: ...

class CallbackSpace(Space):
    def __init__(
        self,
        size: int,
        magnitude: float,
        cost: float,
        function: Callable[[Indices, Indices], Floats],
        by_row: bool,
    ) -> None: ...
