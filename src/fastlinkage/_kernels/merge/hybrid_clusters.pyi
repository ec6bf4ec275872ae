from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.merge.list_clusters import ListClusters
from fastlinkage._util.types import Floats, Indices

class HybridClusters(ListClusters):
    def __init__(
        self,
        space: Space,
        lower_bounds: Space,
        lists: Candidates,
        method: Linkage,
        sizes: Floats,
        in_memory_order: Indices,
        most_bytes: float,
    ) -> None: ...
