"""What a route is asked to do."""

import math
from dataclasses import dataclass, replace

from fastlinkage._agglomerative.methods import Method
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._util.types import Floats, Indices


@dataclass(slots=True)
class Problem:
    space: Space
    method: Method
    sizes: Floats
    # A route may leave out the merges above this height.
    threshold: float = math.inf
    # Two items within r of a third are within this many times r of each other.
    triangle_factor: float = math.inf
    # Each distance is a call of the user's function, so nothing counts but how many are measured.
    is_callable: bool = False
    # The items are in random order, so those met so far are a fair sample of them all.
    is_shuffled: bool = False

    def among(self, items: Indices) -> "Problem":
        return replace(self, space=Subspace(self.space, items), sizes=self.sizes[items])

    def least_height_per_distance(self) -> float:
        """Clusters whose items are all some way apart merge no lower than this share of it."""
        # Ward's distance between light points is less than their gap.
        return math.sqrt(min(1.0, self.sizes.min())) if self.method.name == "ward" else 1.0
