"""Every route builds a right tree, and the same one on any threads and instruction set."""

import numpy as np
import pytest
from replay import replay
from samples import METHODS, REDUCIBLE, SHAPES, sample, square
from scipy.cluster import hierarchy
from scipy.spatial import distance

import fastlinkage as fl

ROUTES = [
    *(("heap", method) for method in METHODS),
    *(("lists", method) for method in REDUCIBLE[1:]),
    ("prim", "single"),
    ("boruvka", "single"),
]
every_route = pytest.mark.parametrize(("algorithm", "method"), ROUTES)


def forms(X):
    """Each way to give the same distances: the input, its metric, and the square matrix."""
    D = square(X)
    yield X, "euclidean", D
    yield distance.squareform(D), None, D
    yield D, "precomputed", D
    if D.max() < 1e38:
        rounded = D.astype(np.float32)
        yield distance.squareform(rounded), None, rounded.astype(float)


@every_route
@pytest.mark.parametrize("shape", SHAPES)
def test_merges_are_closest_pairs(small_pieces, algorithm, method, shape):
    for seed, (n, d) in enumerate([(2, 1), (3, 2), (11, 1), (47, 2), (130, 5)]):
        for given, metric, D in forms(sample(shape, n, d, seed)):
            tree = fl.agglomerate(given, method, metric, algorithm=algorithm)
            assert tree.algorithm == algorithm
            replay(tree.Z, D, method)


@every_route
def test_any_matrix_will_do(small_pieces, algorithm, method):
    rng = np.random.default_rng(0)
    for high in (2, 5, 10**6):
        y = rng.integers(high, size=90 * 89 // 2) / 10
        replay(fl.linkage(y, method, algorithm=algorithm), distance.squareform(y), method)


@every_route
@pytest.mark.parametrize(("n", "d"), [(300, 2), (1100, 16)])
def test_equals_scipy_without_ties(algorithm, method, n, d):
    X = sample("blobs", n, d)
    expected = hierarchy.linkage(X, method)
    for given in (X, distance.pdist(X)):
        Z = fl.linkage(given, method, algorithm=algorithm)
        np.testing.assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
        np.testing.assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_auto_equals_scipy_on_a_large_input(method):
    X = sample("blobs", 3200, 12).astype(np.float32)
    y = distance.pdist(X)
    expected = hierarchy.linkage(y, method)
    np.testing.assert_allclose(fl.linkage(X, method), expected, rtol=1e-9)
    np.testing.assert_allclose(fl.linkage(y, method), expected, rtol=1e-9)


@every_route
@pytest.mark.parametrize("shape", ["blobs", "grid"])
def test_same_bits_everywhere(small_pieces, each_instruction_set, algorithm, method, shape):
    for given, metric, _ in forms(sample(shape, 333, 3)):

        def run(n_jobs=2, given=given, metric=metric):
            return fl.linkage(given, method, metric, algorithm=algorithm, n_jobs=n_jobs).tobytes()

        assert len({run(1), run(5), *each_instruction_set(run)}) == 1


@pytest.mark.parametrize(("algorithm", "method"), [r for r in ROUTES if r[1] in METHODS[:4]])
@pytest.mark.parametrize("metric", ["cityblock", "cosine", "hamming", "jaccard", "canberra"])
def test_other_metrics(small_pieces, algorithm, method, metric):
    X = sample("few values", 100, 6)
    X[:, 0] = 1
    Z = fl.linkage(X, method, metric, algorithm=algorithm)
    replay(Z, square(X, metric), method, absolute=1e-15)


@every_route
@pytest.mark.parametrize("scale", [1e200, 1e-200, 1e300])
def test_extreme_scales(small_pieces, algorithm, method, scale):
    for X in (np.array([[0.0], [1], [3], [7]]), sample("blobs", 80, 3)):
        expected = hierarchy.linkage(X, method) * [1, 1, scale, 1]
        for given in (X * scale, distance.pdist(X) * scale):
            Z = fl.linkage(given, method, algorithm=algorithm)
            np.testing.assert_allclose(Z, expected, rtol=1e-9)


@every_route
def test_tiny_gaps_beside_large_ones(algorithm, method):
    Z = fl.linkage([[0], [3e-200], [1e-200], [1]], method, algorithm=algorithm)
    np.testing.assert_allclose(Z[0], [0, 2, 1e-200, 2])


def test_the_update_keeps_the_mean_of_equal_distances():
    Z = fl.linkage(np.full(70 * 69 // 2, 0.1), "average", algorithm="heap")
    assert set(Z[:, 2]) == {0.1}


def test_a_route_that_cannot_serve_is_refused():
    with pytest.raises(ValueError, match=r'"lists" cannot do centroid.*heap'):
        fl.linkage(sample("blobs", 5, 2), "centroid", algorithm="lists")
    with pytest.raises(ValueError, match="algorithm must be one of auto, heap"):
        fl.linkage(sample("blobs", 5, 2), algorithm="quick")
