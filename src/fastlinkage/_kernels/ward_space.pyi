from fastlinkage._kernels.space import Space
from fastlinkage._types import Floats

class WardSpace(Space):
    def __init__(self, gaps: Space, sizes: Floats) -> None: ...
