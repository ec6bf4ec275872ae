from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.merge.clusters import Clusters

class MinimaxClusters(Clusters):
    def __init__(self, space: Space, triangle_factor: float) -> None: ...
