from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._kernels.kdtree.kdtree import KdTree
from fastlinkage._kernels.merge.clusters import Clusters
from fastlinkage._util.types import Floats

class KdClusters(Clusters):
    tree: KdTree
    def __init__(self, tree: KdTree, method: Linkage, sizes: Floats) -> None: ...
    def adopt(self, tree: KdTree) -> None: ...
