from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats

def fill_condensed(space: Space, out: Floats, first: int, last: int) -> None: ...
