from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.kdtree.kdtree import KdTree
from fastlinkage._util.types import Floats

class ReachabilitySpace(Space):
    def __init__(self, inner: Space, cores: Floats) -> None: ...

def listed_cores(lists: Candidates, sizes: Floats, min_samples: float) -> Floats: ...
def relist(
    nearest: Candidates, cores: Floats, lists: Candidates, first: int, last: int
) -> None: ...
def find_cores(
    tree: KdTree,
    sizes: Floats,
    min_samples: float,
    length: int,
    cores: Floats,
    first_leaf: int,
    last_leaf: int,
) -> None: ...
