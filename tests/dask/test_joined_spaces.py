"""Two blocks are measured and filtered as if their rows had been stacked."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastlinkage._input.dataset import describe
from fastlinkage._kernels.filters.projected import ProjectedRows
from fastlinkage._neighbors.filters import quantize
from fastlinkage._runtime.job import Job


def space_of(X, metric="euclidean"):
    with Job(1) as job:
        return describe(X, metric, {}, job).space


@pytest.mark.parametrize("width", [3, 1100])
@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
def test_joined_points_have_the_distances_of_stacked_ones(metric, width):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(170, width)).astype(np.float32)
    head, tail = space_of(X[:100], metric), space_of(X[100:].astype(float), metric)
    joined = head.followed_by(pickle.loads(pickle.dumps(tail)))
    items = np.arange(170), rng.permutation(170)
    assert_array_equal(joined.distances(*items), space_of(X, metric).distances(*items))


def test_points_of_another_scale_are_refused():
    X = np.random.default_rng(0).normal(size=(20, 4))
    points = [space_of(X), space_of(1e200 * X)]
    with Job(1) as job:
        quantized = [quantize(space, job) for space in points]
    for head, tail in (points, quantized, [ProjectedRows(20, like) for like in quantized]):
        with pytest.raises(ValueError, match="cannot be compared"):
            head.followed_by(tail)
