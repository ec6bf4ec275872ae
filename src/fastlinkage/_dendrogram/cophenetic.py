"""The distances that a tree implies."""

from functools import partial

import numpy as np

from fastlinkage._kernels.dendrogram.linkage_matrix import first_positions
from fastlinkage._kernels.dendrogram.walks import fill_cophenetic
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Floats


def cophenetic_distances(Z: Floats, job: Job) -> Floats:
    n = len(Z) + 1
    job.memory.require(4 * n * (n - 1), "The cophenetic distance matrix", n, 2)
    parents = np.zeros(2 * n - 1, np.int64)
    parents[Z[:, :2].astype(np.int64)] = np.arange(n, 2 * n - 1)[:, None]
    out = np.empty(n * (n - 1) // 2)
    fill = partial(fill_cophenetic, Z, first_positions(Z), parents, out)
    job.map(fill, even_ranges(n, 2 * n * n), "distances")
    return out
