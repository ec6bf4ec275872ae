from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._kernels.merge.clusters import Clusters
from fastlinkage._util.types import Floats

class BoundedComplete(Clusters):
    bounds: Clusters
    quantized: QuantizedRows
    heights: Floats
    def __init__(self, bounds: Clusters, space: Space, quantized: QuantizedRows) -> None: ...
    def measure_heights(self, first: int, last: int) -> None: ...
