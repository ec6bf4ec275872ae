from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices, Numbers

class PointSpace(Space):
    def __init__(
        self,
        features: Numbers,
        formula: int,
        magnitude: float,
        *,
        p: float = 2,
        scale: float = 1,
        normalizers: Floats | None = None,
        weights: Floats | None = None,
        constants: Floats | None = None,
        column_map: Floats | None = None,
    ) -> None: ...
    def middle(self, rows: Indices) -> Floats: ...

def tile_bytes(n_rows: int, dimension: int) -> int: ...
def formula_named(name: str, *, with_weights: bool = False, with_blanks: bool = False) -> int: ...
def unit_normalizers(features: Numbers, center: bool, weights: Floats | None = None) -> Floats: ...
def share_normalizers(features: Numbers) -> Floats: ...
