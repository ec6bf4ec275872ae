from collections.abc import Callable

from fastlinkage._util.types import Floats, Indices

class Space:
    size: int
    magnitude: float
    cost: float
    tile_rows: int
    def __init__(self, size: int, magnitude: float, cost: float) -> None: ...
    def distances(self, rows: Indices, columns: Indices) -> Floats: ...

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
