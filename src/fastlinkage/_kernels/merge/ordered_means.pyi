from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.merge.quantized_means import QuantizedMeans
from fastlinkage._util.types import Floats, Indices

class OrderedMeans(QuantizedMeans):
    def __init__(
        self,
        lower_bounds: Space,
        lists: Candidates,
        method: Linkage,
        sizes: Floats,
        is_shuffled: bool,
        hub_length: int,
    ) -> None: ...
    def next_to_search(self) -> Indices: ...
