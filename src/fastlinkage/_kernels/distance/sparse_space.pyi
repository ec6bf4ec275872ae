from enum import IntEnum
from typing import final

from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices

class SparseFormula(IntEnum):
    BRAYCURTIS = ...
    CITYBLOCK = ...
    COSINE = ...
    EUCLIDEAN = ...
    JACCARD = ...
    SQEUCLIDEAN = ...

@final
class SparseSpace(Space):
    def __init__(
        self,
        starts: Indices,
        columns: Indices,
        values: Floats,
        formula: SparseFormula,
        magnitude: float,
        scale: float = 1,
    ) -> None: ...
