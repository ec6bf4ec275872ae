from fastlinkage._kernels.lance_williams import Method
from fastlinkage._kernels.row_clusters import RowClusters
from fastlinkage._kernels.space import Space
from fastlinkage._types import Floats, Indices

def prim_path(space: Space, may_copy: bool) -> tuple[Indices, Floats]: ...

class ChainClusters(RowClusters):
    def __init__(self, space: Space, method: Method, may_copy: bool) -> None: ...
    def merge_all(self) -> None: ...
