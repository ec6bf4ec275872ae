from typing import final

from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._kernels.merge.graph_clusters import GraphClusters
from fastlinkage._util.types import Floats, Indices, Reals

@final
class AdjacentMeans(GraphClusters):
    def __init__(self, pairs: Indices, rows: Reals, method: Linkage, sizes: Floats) -> None: ...
