"""Whether the rows fall into groups that are far apart, judged by a seeded sample.

Such islands show as a jump in the heights of the sample's single linkage. The sample proves
nothing: it only proposes a distance, at which the components of all the rows are then found.
"""

import math

import numpy as np

from fastlinkage._agglomerative.merges import Merges, to_linkage_matrix
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._kernels.distance.matrix import MatrixSpace
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._kernels.graph.prim import prim
from fastlinkage._neighbors.filters import quantize
from fastlinkage._runtime.job import Job
from fastlinkage._util.sampling import sample_of

_ROWS_PER_ROOT, _MAX_SAMPLE_SHARE, _MIN_SAMPLE, _MAX_SAMPLE = 3, 1 / 16, 16, 1024
# A jump comes after at least the first share of the merges, and may span the second share of them.
_MIN_SHARE_BELOW, _MAX_SHARE_IN_JUMP = 1 / 4, 1 / 64
# Islands pay only if at most this share of the pairs lie within one.
_MAX_SHARE_WITHIN = 0.6
# All the rows come closer together than a sample's do, so the gap is this share of the sample's.
_SHRINKAGE = 0.8
_MIN_JUMP = 1.3


def gap_between_islands(space: Space, job: Job) -> float:
    """A distance that joins the rows of each island and few others, or zero if there are none."""
    n, power = space.size, 1 + space.is_squared
    count = int(min(_ROWS_PER_ROOT * math.sqrt(n), _MAX_SAMPLE_SHARE * n, _MAX_SAMPLE))
    if count < _MIN_SAMPLE or not job.memory.allows(
        count * (8 * count + 4 * space.euclidean_width)
    ):
        return 0
    sample, places = quantize(Subspace(space, sample_of(count, n)), job), np.arange(count)
    bounds = MatrixSpace(sample.distances(places, places), count, space.magnitude)
    Z = to_linkage_matrix(Merges(*prim(bounds, False, False)), METHODS["single"])
    part_sizes = np.append(np.ones(count), Z[:, 3])[Z[:, :2].astype(np.int64)]
    shares_within = 2 * part_sizes.prod(axis=1).cumsum() / count**2
    first, last = int(_MIN_SHARE_BELOW * count), shares_within.searchsorted(_MAX_SHARE_WITHIN)
    heights, span = Z[first : last + 1, 2], 1 + int(_MAX_SHARE_IN_JUMP * count)
    below, above = heights[:-span], heights[span:]
    (jumps,) = (above > _MIN_JUMP**power * below).nonzero()
    # Of the places in the highest jump, the first has the fewest merges between islands below it.
    starts = np.setdiff1d(jumps, jumps + 1)
    return float(above[starts[-1]]) * _SHRINKAGE**power if len(starts) else 0
