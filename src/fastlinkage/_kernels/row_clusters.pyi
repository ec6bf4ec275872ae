from fastlinkage._kernels.clusters import Clusters
from fastlinkage._kernels.lance_williams import Method
from fastlinkage._kernels.space import Space
from fastlinkage._types import Floats

def pool_size(n_items: int) -> int: ...

class RowClusters(Clusters):
    def __init__(self, space: Space, method: Method, sizes: Floats) -> None: ...
