from fastlinkage._kernels.candidates import Candidates
from fastlinkage._kernels.clusters import Clusters
from fastlinkage._kernels.lance_williams import Method
from fastlinkage._kernels.sketch import Sketch
from fastlinkage._types import Floats, Indices

def single_terms(method: Method, sizes: Floats) -> Floats: ...

class SketchedMeans(Clusters):
    def __init__(
        self, sketch: Sketch, lists: Candidates, method: Method, sizes: Floats
    ) -> None: ...
    def clusters_by_slot(self) -> Indices: ...
    def unsettled(self, clusters: Indices) -> Indices: ...
