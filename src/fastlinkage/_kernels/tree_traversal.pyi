from collections.abc import Sequence

from fastlinkage._kernels.kdtree import KdTree
from fastlinkage._types import Floats, Indices

class TreeTraversal:
    n_centers: int
    def __init__(self, tree: KdTree, most: int) -> None: ...
    def run(self, starts: Sequence[int], radius: float) -> None: ...
    def result(self) -> tuple[Indices, Indices, Floats, Floats]: ...
