from typing import final

from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._util.types import Floats, Indices

@final
class FarPairs:
    margins: Floats
    mirrored: QuantizedRows
    search: Space
    def __init__(self, space: Space, quantized: QuantizedRows) -> None: ...
    def fill(self, first: int, last: int) -> None: ...
    def gap_below(self, distance: float) -> float: ...
    def limit_for(self, distance: float) -> float: ...
    def greatest_between(
        self, rows: Indices, columns: Indices, least: float
    ) -> tuple[float, float]: ...
