from fastlinkage._kernels.kdtree import KdTree
from fastlinkage._kernels.minimax import MinimaxClusters

class TreeMinimax(MinimaxClusters):
    tree: KdTree
    def __init__(self, tree: KdTree) -> None: ...
    def adopt(self, tree: KdTree) -> None: ...
