from collections.abc import Callable
from typing import Any

from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices, Numbers

def bytes_to_remember(size: int) -> int: ...

class FunctionSpace(Space):
    max_distance: float
    def __init__(
        self,
        size: int,
        cost: float,
        measure: Callable[[Indices, Indices, Floats], None],
        error: Callable[[int, int, float], Exception],
        tile_rows: int,
        tile_columns: int,
        remembers: bool,
    ) -> None: ...

class Argument:
    def __init__(self, values: Numbers) -> None: ...

def call_on_pairs(
    function: Callable[..., Any],
    items: Numbers | Callable[[int], Any],
    rows: Indices,
    columns: Indices,
    out: Floats,
) -> None: ...
