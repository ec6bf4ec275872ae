from fastlinkage._kernels.distance.space import Space

class Filtered(Space):
    coarse: Space
    fine: Space
    def __init__(self, coarse: Space, fine: Space) -> None: ...
