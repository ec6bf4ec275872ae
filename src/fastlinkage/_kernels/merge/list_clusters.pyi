from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.merge.clusters import Clusters
from fastlinkage._util.types import Floats

class ListClusters(Clusters):
    def __init__(
        self, space: Space, lower_bounds: Space, lists: Candidates, method: Linkage, sizes: Floats
    ) -> None: ...
