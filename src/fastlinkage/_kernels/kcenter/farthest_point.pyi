from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices

RUN: int

def approach(
    space: Space,
    centers: Indices,
    first_label: int,
    distances: Floats,
    labels: Indices,
    first: int,
    last: int,
) -> None: ...
def catch_up(
    space: Space,
    centers: Indices,
    distances: Floats,
    labels: Indices,
    n_seen: Indices,
    tops: Floats,
    runs: Indices,
) -> None: ...
def pick_farthest(
    space: Space,
    shortlist: Indices,
    distances: Floats,
    rival_distance: float,
    rival: int,
    radius: float,
    most: int,
) -> tuple[Indices, Floats]: ...
