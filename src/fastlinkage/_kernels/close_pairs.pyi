from fastlinkage._kernels.space import Space
from fastlinkage._types import Floats, Indices

def sweep_close_pairs(
    space: Space, limit: float, first: int, last: int
) -> tuple[Indices, Floats]: ...
