"""Two blocks are measured and filtered as if their rows had been stacked."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import squareform

import fastlinkage as fl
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


@pytest.mark.parametrize(
    ("metric", "key"),
    [("euclidean", "w"), ("sqeuclidean", "w"), ("seuclidean", "V"), ("mahalanobis", "VI")],
)
def test_a_mapped_distance_does_not_depend_on_the_rows_outside_the_blocks(metric, key):
    """Only the last row is too close to another for the fast formula."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 5))
    X[200:400] = X[:200] + 1e-6 * rng.normal(size=(200, 5))
    X[-1] = X[0] + 1e-13
    scales = rng.uniform(0.5, 2, 5)
    parameters = {key: np.diag(scales) + 0.1 if key == "VI" else scales}
    whole = squareform(fl.pdist(X, metric, **parameters))
    assert_array_equal(squareform(fl.pdist(X[:-1], metric, **parameters)), whole[:-1, :-1])
