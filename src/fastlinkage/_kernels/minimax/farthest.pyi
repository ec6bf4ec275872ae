from fastlinkage._kernels.distance.quantized import QuantizedRows
from fastlinkage._kernels.distance.space import Space

class Farthest:
    space: Space
    lower_bounds: Space
    def __init__(self, space: Space, quantized: QuantizedRows | None) -> None: ...
