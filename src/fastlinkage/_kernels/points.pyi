from fastlinkage._kernels.simd import Formula
from fastlinkage._kernels.space import Space
from fastlinkage._types import Floats, Numbers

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

def unit_normalizers(features: Numbers, center: bool) -> Floats: ...
