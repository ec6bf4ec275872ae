from fastlinkage._types import Floats

def worst_detour(
    matrix: Floats, is_symmetric: bool, first: int, last: int
) -> tuple[float, int, int]: ...
