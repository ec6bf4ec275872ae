from enum import IntEnum

from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Floats, Indices

class SparseFormula(IntEnum):
    CITYBLOCK = ...
    COSINE = ...
    EUCLIDEAN = ...
    JACCARD = ...
    SQEUCLIDEAN = ...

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
