from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.merge.clusters import Clusters
from fastlinkage._kernels.merge.row_clusters import RowClusters
from fastlinkage._kernels.merge.scipy_values import ScipyValues
from fastlinkage._util.types import Floats, Indices

def prim_path(space: Space, may_copy: bool) -> tuple[Indices, Floats]: ...
def prim_path_in_graph(
    starts: Indices, neighbors: Indices, weights: Floats
) -> tuple[Indices, Floats]: ...

class Chain:
    n_items: int
    n_merges: int
    clusters: Clusters
    def __init__(
        self, n_items: int, values: ScipyValues | None = None, successors: Indices | None = None
    ) -> None: ...
    def adopt(self, clusters: Clusters, names: Indices) -> None: ...
    def merges(self) -> tuple[Indices, Floats]: ...
    def merge_down_to(self, n_left: int) -> None: ...

class ChainClusters(RowClusters):
    def __init__(self, space: Space, method: Linkage, sizes: Floats, may_copy: bool) -> None: ...
