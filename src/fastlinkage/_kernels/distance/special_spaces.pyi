import numpy as np
from numpy.typing import NDArray

from fastlinkage._kernels.distance.points import PointSpace
from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices, Mask, Numbers

class MixtureSpace(PointSpace):
    def __init__(self, features: Numbers, normalizers: Floats) -> None: ...

class PairSpace(Space):
    def __init__(self, features: Numbers, magnitude: float, cost: float) -> None: ...

class GapSpace(PairSpace):
    def __init__(
        self, features: Numbers, factor: Floats, magnitude: float, is_squared: bool
    ) -> None: ...

class SharedAngleSpace(PairSpace):
    def __init__(self, features: Numbers, weights: Floats, center: bool) -> None: ...

class SharedRankSpace(Space):
    tile_bytes: int
    def __init__(self, orders: NDArray[np.int32]) -> None: ...

def encoded_orders(order: Indices, ends_tie: Mask, is_blank: Mask) -> Indices: ...
