import pickle
from itertools import product

import numpy as np
import pytest
from samples import METHODS, chain, line, same_partition, sample, square
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import fastlinkage as fl


def test_a_cut_through_an_inversion():
    X = [[0, 0], [10, 0], [5, 9]]
    assert fl.cluster(X, 2, method="centroid").labels.tolist() == [0, 0, 1]
    assert fl.cluster(X, threshold=9.5, method="centroid").labels.tolist() == [0, 1, 2]


@pytest.mark.parametrize("k", range(1, 7))
def test_ties_still_give_exactly_k_clusters(k):
    result = fl.cluster(line(0, 1, 2, 3, 4, 5), k, method="single")
    assert len(result.sizes) == k
    assert list(dict.fromkeys(result.labels)) == list(range(k))


def test_a_height_includes_equality_unless_strict():
    X = line(0, 1, 3, 7)
    tree = fl.agglomerate(X, "single")
    assert tree.cut(height=1).tolist() == [0, 0, 1, 2]
    assert tree.cut(height=1, strict=True).tolist() == [0, 1, 2, 3]
    assert fl.cluster(X, threshold=1, method="single").sizes.tolist() == [2, 1, 1]
    assert fl.cluster(X, threshold=1, method="single", strict=True).sizes.tolist() == [1] * 4


@pytest.mark.parametrize("method", METHODS)
def test_cuts_and_leaves_equal_scipy(method):
    tree = fl.agglomerate(sample("blobs", 200, 3), method)
    np.testing.assert_array_equal(tree.leaves(), hierarchy.leaves_list(tree.Z))
    for height in tree.Z[::9, 2]:
        expected = hierarchy.fcluster(np.asarray(tree), height, "distance")
        assert same_partition(tree.cut(height=height), expected)


@pytest.mark.parametrize(
    ("k", "limit", "error", "message"),
    [
        (0, None, ValueError, "k must be from 1 to 4"),
        (5, None, ValueError, "k must be from 1 to 4"),
        (2.5, None, TypeError, "k must be an integer"),
        (True, None, TypeError, "k must be an integer"),
        (2, 1.0, ValueError, "give k or {}, not both"),
        (None, None, ValueError, "give k or {}"),
        (None, np.nan, ValueError, "{} must be zero or more"),
        (None, -1, ValueError, "{} must be zero or more"),
    ],
)
def test_bad_cuts_name_the_argument(k, limit, error, message):
    X = line(0, 1, 3, 7)
    with pytest.raises(error, match=message.format("height")):
        fl.agglomerate(X).cut(k, height=limit)
    with pytest.raises(error, match=message.format("threshold")):
        fl.cluster(X, k, threshold=limit)
    with pytest.raises(error, match=message.format("radius")):
        fl.gonzalez(X, k, radius=limit)


@pytest.mark.parametrize("build", [chain, lambda n: fl.agglomerate(np.ones((n, 3)))])
def test_deep_trees_need_no_recursion(build):
    tree = pickle.loads(pickle.dumps(build(100_000)))
    assert tree.cut(3).max() == 2
    assert (np.sort(tree.leaves()) == np.arange(100_000)).all()


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ((1, 2), np.nan, "row 1 .* NaN"),
        ((1, 2), -1, "row 1 .* negative height"),
        ((1, 0), 5, "row 1 .* out of range"),
        ((2, 0), -1, "row 2 .* out of range"),
        ((2, 0), np.inf, "row 2 .* out of range"),
        ((2, 0), 2.5, "row 2 .* whole number"),
        ((2, 0), 4, "used twice"),
        ((2, 3), 5, "row 2 .* wrong count"),
    ],
)
def test_a_damaged_matrix_is_refused(cell, value, message):
    Z = fl.linkage(line(0, 1, 3, 7))
    Z[cell] = value
    with pytest.raises(ValueError, match=message):
        fl.Dendrogram(Z)


def test_changing_the_matrix_leaves_the_tree_alone():
    tree = fl.agglomerate(line(0, 1, 3, 7))
    tree.Z[:] = np.asarray(tree)[:] = 1e9
    assert tree.cut(2).tolist() == [0, 0, 0, 1]


def order_length(Z, D):
    leaves = hierarchy.leaves_list(Z)
    return D[leaves[:-1], leaves[1:]].sum()


def test_the_order_that_scipy_misses():
    y = [13, 15, 12, 14, 10, 11]
    Z = fl.linkage(y, "complete", optimal_ordering=True)
    assert order_length(Z, squareform(y)) == 34


@pytest.mark.parametrize("method", ["single", "average", "centroid"])
@pytest.mark.parametrize("n", range(2, 10))
def test_the_leaf_order_equals_brute_force(small_pieces, method, n):
    X = sample("grid" if n % 2 else "blobs", n, 3, n)
    plain, ordered = fl.linkage(X, method), fl.linkage(X, method, optimal_ordering=True)
    best = min(
        order_length(np.where(np.array(flips)[:, None], plain[:, [1, 0, 2, 3]], plain), square(X))
        for flips in product([False, True], repeat=n - 1)
    )
    assert order_length(ordered, square(X)) == pytest.approx(best)
    np.testing.assert_array_equal(np.sort(ordered[:, :2]), plain[:, :2])


def test_a_long_leaf_order_is_no_worse_than_scipys(small_pieces):
    X = sample("blobs", 500, 4)
    ours = fl.linkage(X, "ward", optimal_ordering=True)
    theirs = hierarchy.linkage(X, "ward", optimal_ordering=True)
    assert order_length(ours, square(X)) <= order_length(theirs, square(X))
