from typing import final

from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._util.types import Indices

@final
class CertainPairs(Space):
    def __init__(
        self, bounds: Space, points: QuantizedRows, limit: float, doubts: Indices
    ) -> None: ...
