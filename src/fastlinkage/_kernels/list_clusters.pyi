from fastlinkage._kernels.candidates import Candidates
from fastlinkage._kernels.clusters import Clusters
from fastlinkage._kernels.lance_williams import Method
from fastlinkage._kernels.space import Space
from fastlinkage._types import Floats

class ListClusters(Clusters):
    def __init__(self, space: Space, lists: Candidates, method: Method, sizes: Floats) -> None: ...
