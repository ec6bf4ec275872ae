from fastlinkage._kernels.distance.space import Filter
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._util.types import Floats, Indices, Numbers

def orthonormalize(vectors: Floats) -> None: ...

class ProjectedRows(Filter):
    width: int
    def __init__(
        self,
        size: int,
        like: QuantizedRows,
        axes: Numbers | None = None,
        axis_step: float = 1,
        distortion: float = 0,
    ) -> None: ...
    def take(self, slots: Indices) -> ProjectedRows: ...
    def followed_by(self, *others: ProjectedRows) -> ProjectedRows: ...
    def fill(self, quantized: QuantizedRows, shift: int, first: int, last: int) -> None: ...
