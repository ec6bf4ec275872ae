from fastlinkage._kernels.base.simd import Formula
from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices, Numbers

class PointSpace(Space):
    def __init__(
        self,
        features: Numbers,
        formula: Formula,
        magnitude: float,
        *,
        p: float = 2,
        scale: float = 1,
        normalizers: Floats | None = None,
    ) -> None: ...
    def middle(self, rows: Indices) -> Floats: ...

def unit_normalizers(features: Numbers, center: bool) -> Floats: ...
