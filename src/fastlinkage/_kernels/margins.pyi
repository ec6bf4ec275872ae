from fastlinkage._kernels.space import Space
from fastlinkage._types import Floats, Indices

def least_margins(
    space: Space, is_squared: bool, pivots: Indices, items: Indices, cells: Indices
) -> Floats: ...
