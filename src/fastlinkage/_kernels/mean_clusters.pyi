from fastlinkage._kernels.kdtree import KdTree
from fastlinkage._kernels.lance_williams import Method
from fastlinkage._kernels.space import Space
from fastlinkage._kernels.tree_clusters import TreeClusters
from fastlinkage._types import Floats

class MeanClusters(TreeClusters):
    def __init__(self, tree: KdTree, method: Method, sizes: Floats) -> None: ...

class AverageClusters(MeanClusters):
    space: Space
