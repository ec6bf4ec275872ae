from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices

class ProductSpace(Space):
    def __init__(self, source: Space) -> None: ...

def remeasure_heights(
    rough: Space, exact: Space, leaves: Indices, spans: Indices, heights: Floats
) -> None: ...
