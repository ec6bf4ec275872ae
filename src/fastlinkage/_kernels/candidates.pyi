from fastlinkage._kernels.space import Space
from fastlinkage._types import Indices

class Candidates:
    space: Space
    length: int
    def __init__(self, space: Space, length: int, labels: Indices | None = None) -> None: ...
    def scan(self, first_row: int, last_row: int, first_column: int, last_column: int) -> None: ...
