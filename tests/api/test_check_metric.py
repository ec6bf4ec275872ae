import numpy as np
import pytest
from brute_force import random_matrix
from samples import SHAPES, line, sample, square
from scipy.spatial import distance

import fastlinkage as fl


@pytest.mark.parametrize("shape", SHAPES)
def test_a_metric_passes_despite_rounding(shape):
    X = sample(shape, 40, 2) / 1e30
    assert fl.check_metric(square(X)).ok
    assert fl.check_metric(distance.pdist(X).astype(np.float32)).ok
    assert fl.check_metric(X, "minkowski", p=3)


@pytest.mark.parametrize("is_symmetric", [True, False])
@pytest.mark.parametrize("n_jobs", [1, 5])
def test_worst_triangle(small_pieces, is_symmetric, n_jobs):
    D = random_matrix(70, 0) + square(sample("blobs", 70, 2))
    D = D if is_symmetric else D + np.tril(D)
    report = fl.check_metric(D, n_jobs=n_jobs)
    i, k, j = report.triangle.rows
    worst = (D[:, None, :] - (D[:, :, None] + D)).max()
    assert report.triangle.excess == D[i, j] - (D[i, k] + D[k, j]) == worst
    assert not report
    assert (report.symmetry is None) == is_symmetric


def test_each_axiom_names_its_worst_offender():
    D = square(line(0, 1, 3, 7))
    D[1, 1], D[2, 2], D[3, 0], D[0, 1] = 0.5, -2, 12, -1
    before = D.copy()
    report = fl.check_metric(D)
    assert report.diagonal == ((2,), 2)
    assert report.negativity == ((0, 1), 1)
    assert report.symmetry == ((3, 0), 5)
    assert fl.check_metric(D, tolerance=0.5).ok
    assert fl.check_metric([1, -4, 1]).negativity == ((0, 2), 4)
    assert not fl.check_metric(sample("blobs", 30, 3), "cosine").ok
    np.testing.assert_array_equal(D, before)


@pytest.mark.parametrize(
    ("D", "message"),
    [
        (np.ones((3, 2)), "must be square"),
        ([1, 2], "no number of rows"),
        ([1, np.inf, 2], r"D\[1\] is inf"),
        ([[0, 1], [np.nan, 0]], "row 1, column 0"),
        (np.empty((0, 0)), "no rows"),
    ],
)
def test_bad_input(D, message):
    with pytest.raises(ValueError, match=message):
        fl.check_metric(D)


def test_a_matrix_too_large_is_refused():
    with pytest.raises(MemoryError, match="rows would fit"):
        fl.check_metric(sample("blobs", 1000, 2), "cosine", max_memory=1e6)
