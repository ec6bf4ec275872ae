from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.kdtree.kdtree import KdTree
from fastlinkage._kernels.merge.kd_clusters import KdClusters
from fastlinkage._util.types import Floats

class MeanClusters(KdClusters):
    def __init__(self, tree: KdTree, method: Linkage, sizes: Floats) -> None: ...

class AverageClusters(MeanClusters):
    space: Space
