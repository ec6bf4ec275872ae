from fastlinkage._util.types import Floats

def worst_triangle(
    matrix: Floats, is_symmetric: bool, first: int, last: int
) -> tuple[float, int, int]: ...
