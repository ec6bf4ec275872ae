from fastlinkage._kernels.graph_clusters import GraphClusters
from fastlinkage._kernels.lance_williams import Method
from fastlinkage._types import Floats, Indices, Reals

class AdjacentMeans(GraphClusters):
    def __init__(self, pairs: Indices, rows: Reals, method: Method, sizes: Floats) -> None: ...
