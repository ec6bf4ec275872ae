from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices

def least_margins(
    space: Space, is_squared: bool, pivots: Indices, items: Indices, cells: Indices
) -> Floats: ...
