"""The edges of a dataset's threshold graph."""

from functools import partial

import numpy as np

from fastlinkage._inputs import Dataset
from fastlinkage._job import Job, triangle_ranges
from fastlinkage._kernels.close_pairs import sweep_close_pairs
from fastlinkage._types import Floats, Indices


def threshold_edges(dataset: Dataset, limit: float, job: Job) -> tuple[Indices, Floats]:
    """The pairs i < j at most `limit` apart, in ascending order, and their distances."""
    space = dataset.space
    ranges = triangle_ranges(space.size, space.cost)
    parts = job.map(partial(sweep_close_pairs, space, limit), ranges, "pairs")
    edges, weights = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    order = np.argsort(edges[:, 0] * space.size + edges[:, 1])
    return edges[order], weights[order]
