from collections.abc import Callable

from fastlinkage._kernels.distance.matrix import MatrixSpace
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.filters.far_pairs import FarPairs
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._kernels.merge.row_clusters import RowClusters
from fastlinkage._util.types import Floats, Indices

class RefinedComplete(RowClusters): ...

class CompleteOnMembers(RefinedComplete):
    def __init__(
        self,
        bounds: MatrixSpace,
        sizes: Floats,
        exact: Space,
        quantized: QuantizedRows,
        labels: Indices,
    ) -> None: ...

class CompleteOnWitnesses(RefinedComplete):
    def __init__(
        self,
        bounds: MatrixSpace,
        sizes: Floats,
        members: Indices,
        starts: Indices,
        far_pairs: FarPairs,
        measure_large: Callable[[Indices, Indices, float], tuple[float, float]],
        max_pairs: float,
    ) -> None: ...
