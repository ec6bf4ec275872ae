from fastlinkage._kernels.distance.close_pairs import PairList
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.kdtree.kdtree import KdTree
from fastlinkage._util.types import Floats

def sweep_tight_edges(
    space: Space, limits: Floats, found: PairList, first: int, last: int
) -> None: ...
def find_tight_edges(tree: KdTree, limits: Floats, found: PairList) -> None: ...
