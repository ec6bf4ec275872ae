from fastlinkage._kernels.kdtree.kdtree import KdTree
from fastlinkage._kernels.merge.clusters import Clusters

class KdClusters(Clusters):
    tree: KdTree
    def adopt(self, tree: KdTree) -> None: ...
