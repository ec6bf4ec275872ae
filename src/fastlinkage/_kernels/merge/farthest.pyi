from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.filters.quantized import QuantizedRows

class Farthest:
    def __init__(self, space: Space, quantized: QuantizedRows | None) -> None: ...
