from fastlinkage._kernels.kdtree.kdtree import KdTree
from fastlinkage._util.types import Floats, Indices

class NearestTargets:
    def __init__(
        self, tree: KdTree, first_label: int, distances: Floats, labels: Indices
    ) -> None: ...
    def search(self, first_leaf: int, last_leaf: int) -> None: ...
