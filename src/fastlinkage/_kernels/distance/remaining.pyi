from fastlinkage._kernels.distance.space import Space

class Remaining:
    def __init__(self, space: Space) -> None: ...
