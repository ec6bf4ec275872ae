from fastlinkage._kernels.distance.space import Space

class ProductSpace(Space):
    def __init__(self, source: Space) -> None: ...
