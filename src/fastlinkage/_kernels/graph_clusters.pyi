from enum import IntEnum

from fastlinkage._kernels.clusters import Clusters
from fastlinkage._kernels.lance_williams import Method
from fastlinkage._types import Floats, Indices

class Rule(IntEnum):
    FILL = ...
    DILUTE = ...
    SKIP = ...
    POOL = ...

class GraphClusters(Clusters):
    def __init__(
        self,
        pairs: Indices,
        distances: Floats,
        method: Method,
        sizes: Floats,
        magnitude: float,
        rule: Rule,
        missing: float,
        hub_degree: int,
    ) -> None: ...
