from fastlinkage._util.types import Floats, Indices, Reals

def smallest_ball(points: Floats) -> tuple[Floats, float, Indices]: ...
def distances_to(
    features: Reals,
    origin: Floats,
    scale: float,
    center: Floats,
    is_cityblock: bool,
    items: Indices,
) -> Floats: ...
def column_ranges(features: Reals, items: Indices) -> tuple[Floats, Floats]: ...
