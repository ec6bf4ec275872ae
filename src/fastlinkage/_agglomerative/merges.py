"""Raw merges, and the one routine that makes a linkage matrix of them."""

import math
from typing import NamedTuple

import numpy as np

from fastlinkage._agglomerative.methods import Method
from fastlinkage._kernels.dendrogram import linkage_matrix
from fastlinkage._util.types import Floats, Indices

_MIN_FOR_TWO_SORTS = 5000


class Merges(NamedTuple):
    """Each pair names two clusters by an item of each; the union keeps the first name.

    A merge comes after those that it contains. Single linkage is looser: its pairs are the
    edges of a spanning tree, in any order. In minimax linkage the first item is the prototype.
    """

    pairs: Indices
    heights: Floats

    def then(self, later: "Merges", names: Indices) -> "Merges":
        """Append merges that were made among clusters with these `names`."""
        return Merges(
            np.concatenate([self.pairs, names[later.pairs]]),
            np.concatenate([self.heights, later.heights]),
        )

    def renamed(self, names: Indices) -> "Merges":
        return Merges(names[self.pairs], self.heights)


NO_MERGES = Merges(np.empty((0, 2), np.int64), np.empty(0))


def merges_with_firsts(firsts: Indices) -> Merges:
    """Join each item i to item ``firsts[i]`` at height zero, unless that is itself."""
    (others,) = (firsts != np.arange(len(firsts))).nonzero()
    if not len(others):
        return NO_MERGES
    return Merges(np.column_stack([firsts[others], others]), np.zeros(len(others)))


def in_height_order(merges: Merges, method: Method) -> Merges:
    """The merges as the closest-pair rule would make them. This may change `merges.heights`."""
    pairs, heights = merges
    if linkage_matrix.are_finite_and_rising(heights):
        return merges
    if not math.isfinite(heights[heights.argmax()]):
        raise method.overflow_error()
    # Only the generic algorithm serves these methods, and it merges in order.
    if not method.is_reducible or method.has_prototypes:
        return merges
    if not method.is_single:
        linkage_matrix.remove_inversions(pairs.max() + 1, pairs, heights)
    order = stable_order(heights)
    return Merges(pairs.take(order, axis=0), heights[order])


def up_to_height(merges: Merges, method: Method, height: float) -> Merges:
    """The merges before the first that is above this height."""
    pairs, heights = in_height_order(merges, method)
    count = np.append(heights > height, True).argmax()
    return Merges(pairs[:count], heights[:count])


def stable_order(heights: Floats) -> Indices:
    n = len(heights)
    if n < _MIN_FOR_TWO_SORTS:
        return heights.argsort(kind="stable")
    # NumPy's unstable sort uses vectors, and is faster even when the ties have to be sorted again.
    order = heights.argsort()
    ascending = heights[order]
    rises = ascending[1:] > ascending[:-1]
    if rises.all():
        return order
    order[1:] += n * rises.cumsum()
    order.sort()
    return order % n


def to_linkage_matrix(merges: Merges, method: Method) -> Floats:
    return linkage_matrix.build(*in_height_order(merges, method))
