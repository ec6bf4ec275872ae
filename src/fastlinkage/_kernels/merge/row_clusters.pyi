from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.merge.clusters import Clusters
from fastlinkage._util.types import Floats

def pool_size(n_items: int) -> int: ...

class RowClusters(Clusters):
    def __init__(self, space: Space, method: Linkage, sizes: Floats) -> None: ...
