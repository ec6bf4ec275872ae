from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices, Numbers

class QuantizedRows(Space):
    dimension: int
    words: Numbers
    fields: Numbers
    def __init__(
        self,
        space: Space,
        center: Floats,
        spread: float,
        factors: Floats | None,
        *,
        in_rdists: bool = False,
        over_terms: bool = False,
    ) -> None: ...
    def take(self, slots: Indices) -> QuantizedRows: ...
    def followed_by(self, *others: QuantizedRows) -> QuantizedRows: ...
    def fill(self, terms: Floats | None, first: int, last: int) -> None: ...
