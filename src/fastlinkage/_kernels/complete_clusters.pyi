from fastlinkage._kernels.kdtree import KdTree
from fastlinkage._kernels.tree_clusters import TreeClusters
from fastlinkage._types import Floats

class CompleteClusters(TreeClusters):
    def __init__(self, tree: KdTree, sizes: Floats) -> None: ...
