from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices

def prim(space: Space) -> tuple[Indices, Floats]: ...
def locate_edges(
    space: Space,
    members: Indices,
    starts: Indices,
    edges: Indices,
    weights: Floats,
    are_exact: bool,
) -> None: ...
