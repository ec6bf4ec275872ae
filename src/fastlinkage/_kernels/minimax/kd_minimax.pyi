from fastlinkage._kernels.kdtree.kdtree import KdTree
from fastlinkage._kernels.minimax.rivals import MinimaxClusters

class KdMinimax(MinimaxClusters):
    tree: KdTree
    def __init__(self, tree: KdTree) -> None: ...
    def adopt(self, tree: KdTree) -> None: ...
