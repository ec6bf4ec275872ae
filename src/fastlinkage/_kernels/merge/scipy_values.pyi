from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices

class TooManyTies(Exception): ...

class ScipyValues:
    def __init__(
        self,
        space: Space,
        method: Linkage,
        originals: Indices,
        tolerance: float,
        slack: float,
        call_cost: float,
        budget: float,
    ) -> None: ...
    def margins(self, heights: Floats) -> Floats: ...
    def settle_heights(self, merges: Indices, heights: Floats) -> None: ...
