from fastlinkage._kernels.distance.bit_space import BitSpace
from fastlinkage._kernels.distance.space import Space
from fastlinkage._util.types import Indices

def foldable_words(space: Space) -> int: ...

class FoldedBits(Space):
    def __init__(self, whole: BitSpace, items: Indices, width: int) -> None: ...
