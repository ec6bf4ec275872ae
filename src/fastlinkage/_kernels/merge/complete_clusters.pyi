from fastlinkage._kernels.kdtree.kdtree import KdTree
from fastlinkage._kernels.merge.kd_clusters import KdClusters
from fastlinkage._util.types import Floats

class CompleteClusters(KdClusters):
    def __init__(self, tree: KdTree, sizes: Floats) -> None: ...
