"""Raw merges, and the one routine that makes a linkage matrix of them."""

from typing import NamedTuple

import numpy as np

from fastlinkage._kernels import linkage_matrix
from fastlinkage._methods import Method
from fastlinkage._types import Floats, Indices


class Merges(NamedTuple):
    """Each pair names two clusters by an item of each; the union keeps the first name.

    A merge comes after those that it contains. Single linkage is looser: its pairs are the
    edges of a spanning tree, in any order.
    """

    pairs: Indices
    heights: Floats

    def then(self, later: "Merges", names: Indices) -> "Merges":
        """Append merges that were made among clusters with these `names`."""
        return Merges(
            np.concatenate([self.pairs, names[later.pairs]]),
            np.concatenate([self.heights, later.heights]),
        )


NO_MERGES = Merges(np.empty((0, 2), np.int64), np.empty(0))


def to_linkage_matrix(merges: Merges, method: Method) -> Floats:
    pairs, heights = merges
    if heights.size and not np.isfinite(heights.max()):
        raise ValueError(f"{method.name} heights of X are outside the range of float64: rescale X")
    if method.is_reducible:
        if method.name != "single":
            linkage_matrix.level_heights(len(pairs) + 1, pairs, heights)
        order = heights.argsort(kind="stable")
        pairs, heights = pairs.take(order, axis=0), heights[order]
    return linkage_matrix.build(pairs, heights)
