from fastlinkage._kernels.clusters import Clusters
from fastlinkage._kernels.space import Space

class MinimaxClusters(Clusters):
    def __init__(self, space: Space, detour: float) -> None: ...

class ScannedMinimax(MinimaxClusters):
    def __init__(self, space: Space, detour: float, may_copy: bool) -> None: ...
