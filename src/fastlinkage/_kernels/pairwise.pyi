from fastlinkage._kernels.space import Space
from fastlinkage._types import Floats

def fill_condensed(space: Space, out: Floats, first: int, last: int) -> None: ...
