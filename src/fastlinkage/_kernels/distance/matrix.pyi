from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Reals

class MatrixSpace(Space):
    values: Reals
    def __init__(
        self,
        values: Reals,
        size: int,
        magnitude: float,
        *,
        mirrored: bool = False,
        has_negatives: bool = False,
    ) -> None: ...

def extremes(values: Reals) -> tuple[float, float]: ...
def finite_extremes(values: Reals) -> tuple[float, float]: ...
def worst_asymmetry(
    matrix: Reals, relative: float, first: int, last: int
) -> tuple[float, int, int, bool]: ...
