from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices

class GroupSpace(Space):
    base: Space
    labels: Indices
    members: Indices
    starts: Indices
    sizes: Floats
    names: Indices
    def __init__(
        self, base: Space, method: Linkage, item_sizes: Floats, pairs: Indices, heights: Floats
    ) -> None: ...
    def over(self, base: Space) -> GroupSpace: ...
    def stream_rows(self, out: Floats, first: int, last: int) -> None: ...
    def join_halves(self, out: Floats, first: int, last: int) -> None: ...
