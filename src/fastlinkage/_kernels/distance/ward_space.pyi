from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats

class WardSpace(Space):
    def __init__(self, gaps: Space, sizes: Floats) -> None: ...
