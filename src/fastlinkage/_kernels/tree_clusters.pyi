from fastlinkage._kernels.clusters import Clusters
from fastlinkage._kernels.kdtree import KdTree

class TreeClusters(Clusters):
    tree: KdTree
    def adopt(self, tree: KdTree) -> None: ...
