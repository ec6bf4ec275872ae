"""Cuts by size and by stability."""

import pickle

import numpy as np
import pandas as pd
import pytest
from samples import ALL_METHODS, chain, line, same_partition, sample, square
from scipy.cluster import hierarchy
from sklearn.cluster import HDBSCAN

import fastlinkage as fl


def clusters(labels):
    return {frozenset(np.flatnonzero(labels == c)) for c in range(labels.max() + 1)}


def assert_numbered_in_order(labels):
    assert list(dict.fromkeys(labels[labels >= 0])) == list(range(labels.max() + 1))


def pieces(*sizes):
    """A tree of chains that are infinitely far apart."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    gaps = np.abs(np.subtract.outer(*2 * [np.arange(len(owners)) ** 1.1]))
    return fl.agglomerate(
        np.where(owners == owners[:, None], gaps, np.inf), "single", "precomputed"
    )


@pytest.mark.parametrize("method", ALL_METHODS)
@pytest.mark.parametrize("shape", ["uneven", "duplicates"])
def test_k_clusters_of_a_least_size_undo_the_fewest_merges(method, shape):
    tree = fl.agglomerate(sample(shape, 60, 2), method)
    large = [{c for c in clusters(tree.cut(j)) if len(c) >= 4} for j in range(1, 61)]
    most = max(map(len, large))
    for k in range(1, most + 1):
        labels = tree.cut(k, min_size=4)
        assert clusters(labels) == next(found for found in large if len(found) == k)
        assert_numbered_in_order(labels)
    with pytest.raises(ValueError, match=f"never has {most + 1} .* the most is {most}"):
        tree.cut(most + 1, min_size=4)


@pytest.mark.parametrize("method", ["single", "ward", "centroid"])
@pytest.mark.parametrize("cut", [{}, {"k": 3}, {"height": 2.0}])
def test_large_clusters_are_split_from_the_top(method, cut):
    tree = fl.agglomerate(sample("blobs", 80, 2), method)
    before = tree.cut(**cut) if cut else np.zeros(80, int)
    expected, nodes = set(), [hierarchy.to_tree(tree.Z)]
    for node in nodes:
        if node.count > 7 or len(set(before[node.pre_order()])) > 1:
            nodes += node.left, node.right
        else:
            expected.add(frozenset(node.pre_order()))
    assert clusters(tree.cut(**cut, max_size=7)) == expected
    if "k" not in cut:
        labels = tree.cut(**cut, min_size=3, max_size=7)
        assert clusters(labels) == {c for c in expected if len(c) >= 3}
        assert_numbered_in_order(labels)


def test_no_cut_pools_pieces_that_are_infinitely_far_apart():
    tree = pieces(1, 2, 5, 1, 2, 4)
    expected = [-1] * 3 + [0] * 5 + [-1] * 3 + [1] * 4
    assert tree.cut(2, min_size=3).tolist() == tree.stable_cut(3).tolist() == expected
    assert tree.cut(max_size=99).max() == 5
    assert (pieces(2, 2, 2, 2).stable_cut(3) == -1).all()
    with pytest.raises(ValueError, match=r"2 of the tree's 6 pieces.*k=2"):
        tree.cut(1, min_size=3)


@pytest.mark.parametrize("shape", ["blobs", "uneven", "hubs", "far clusters"])
@pytest.mark.parametrize("min_size", [2, 5, 20])
def test_the_stable_cut_of_single_linkage_is_scikit_learn_s(shape, min_size):
    X = sample(shape, 300, 3)
    expected = HDBSCAN(min_size, min_samples=1, copy=True).fit_predict(X)
    labels = fl.agglomerate(X, "single").stable_cut(min_size)
    assert clusters(labels) == clusters(expected)
    assert_numbered_in_order(labels)


@pytest.mark.parametrize("method", ALL_METHODS)
def test_the_stable_cut_takes_any_tree_at_any_scale(method):
    truth = np.arange(90) % 3
    X = 50.0 * np.eye(3)[truth] + np.random.default_rng(0).random((90, 3))
    Z = fl.linkage(X, method)
    for scale in (1, 1e-310, 1e300):
        assert same_partition(fl.Dendrogram(Z * [1, 1, scale, 1]).stable_cut(16), truth)


def test_equal_rows_are_never_parted():
    Z = [[0, 1, 0, 2], [2, 3, 0, 2], [6, 7, 0, 4], [4, 5, 1, 2], [8, 9, 5, 6]]
    assert fl.Dendrogram(Z).stable_cut(2).tolist() == [0, 0, 0, 0, 1, 1]


def trees_with_copies(X):
    yield from (fl.agglomerate(X, method) for method in ALL_METHODS)
    for given, metric in (X, None), (square(X), "precomputed"), (fl.threshold_graph(X, 99), None):
        tree = fl.agglomerate(given, "single", metric, min_samples=6)
        yield from (tree, pickle.loads(pickle.dumps(tree.optimally_ordered(given))))


@pytest.mark.parametrize("seed", range(3))
def test_cuts_part_equal_rows_only_where_they_must(seed):
    rng = np.random.default_rng(seed)
    distinct = rng.permutation(np.argwhere(np.ones((6, 6))))[:15] ** 2.0
    sources = rng.permutation(np.arange(15).repeat(1 + np.arange(15) % 4))

    def n_parted(labels):
        return len(set(zip(sources, labels, strict=True))) - 15

    for tree in trees_with_copies(distinct[sources]):
        for k in range(1, 20):
            assert tree.cut(k).max() == k - 1
            assert n_parted(tree.cut(k)) == max(k - 15, 0)
        for k in range(1, 8):
            assert n_parted(tree.cut(k, min_size=3)) == 0
        for size in range(4, 12):
            assert n_parted(tree.cut(max_size=size)) == n_parted(tree.cut(3, max_size=size)) == 0


def test_choosing_k_scores_the_cuts_that_keep_equal_rows_together():
    X = line(0, 1, 2, 3, 10, 11, 12, 13, 50, 50)
    tree = fl.agglomerate(X, "single", min_samples=3)
    assert tree.cut(3).tolist() == [0] * 4 + [1] * 4 + [2] * 2
    choice = fl.choose_k(X, tree, 6)
    expected = [fl.silhouette(X, tree.cut(k)).mean() for k in choice.ks]
    np.testing.assert_allclose(choice.scores, expected)


def test_a_tree_with_no_two_large_parts_is_all_noise():
    for tree, size in (chain(50_000), 2), (fl.agglomerate([[0]]), 2), (chain(9), 10**30):
        assert (tree.stable_cut(size) == -1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_size": 2}, "give k or height"),
        ({"k": 2, "min_size": 0}, "min_size must be at least 1"),
        ({"k": 2, "min_size": 1.5}, "min_size must be an integer"),
        ({"max_size": 0}, "max_size must be at least 1"),
        ({"min_size": 3, "max_size": 2}, "max_size must be at least 3"),
        ({"k": 1, "min_size": 9}, "the most is 0"),
    ],
)
def test_bad_sizes_are_named(options, message):
    tree = fl.agglomerate(line(0, 1, 3, 7))
    with pytest.raises((TypeError, ValueError), match=message):
        tree.cut(**options)
    with pytest.raises(ValueError, match="min_size must be at least 2"):
        tree.stable_cut(1)


@pytest.mark.parametrize("method", ["single", "complete", "centroid"])
@pytest.mark.parametrize("sizes", [{}, {"min_size": 3}, {"max_size": 6}])
@pytest.mark.parametrize("form", [list, tuple, np.array, pd.Series])
def test_a_list_gives_a_column_for_each_single_cut(method, sizes, form):
    tree = fl.agglomerate(sample("duplicates", 60, 2), method)
    ks, heights = [5, 2, 7, 5], [tree.Z[50, 2], 0, np.inf, tree.Z[40, 2]]
    expected = np.column_stack([tree.cut(k, **sizes) for k in ks])
    np.testing.assert_array_equal(tree.cut(form(ks), **sizes), expected, strict=True)
    for strict in (False, True):
        columns = [tree.cut(height=height, strict=strict, **sizes) for height in heights]
        found = tree.cut(height=form(heights), strict=strict, **sizes)
        np.testing.assert_array_equal(found, np.column_stack(columns), strict=True)


def test_a_list_of_one_level_keeps_its_column():
    assert chain(5).cut(range(2, 3)).shape == (5, 1)
    assert fl.agglomerate([[0]]).cut(height=[0, 1]).tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: tree.cut([]), "k is an empty list"),
        (lambda tree: tree.cut([2, 2.5]), "k must be an integer, not 2.5"),
        (lambda tree: tree.cut([[2, 3]]), "k must be an integer"),
        (lambda tree: tree.cut(height="0,5"), "height must be a number"),
        (lambda tree: tree.cut(height=[1, -1]), "zero or more"),
        (lambda tree: tree.cut([3, 1]), "infinite"),
        (lambda tree: tree.plot([2, 3]), "k must be one number"),
        (lambda tree: tree.to_html(height=[2, 3]), "height must be one number"),
        (lambda tree: fl.cluster([[0], [1]], threshold=[1, 2]), r"cut\(height=\[...\]\)"),
    ],
)
def test_bad_levels_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(pieces(3, 3))


def test_more_levels_than_memory_holds_are_refused():
    with pytest.raises(MemoryError, match="300,000 cuts needs"):
        chain(1_000_000).cut(range(1, 300_001))


@pytest.mark.parametrize("method", ALL_METHODS)
@pytest.mark.parametrize(
    "sizes", [{"min_size": 3}, {"max_size": 4}, {"min_size": 2, "max_size": 5}]
)
def test_cluster_takes_sizes_as_cut_does(method, sizes):
    X, weights = sample("blobs", 80, 2), 1 + np.arange(80) % 3
    for given, metric in (X, None), (square(X), "precomputed"):
        options = {"method": method, "metric": metric, "weights": weights}
        tree = fl.agglomerate(given, **options)
        height = tree.Z[65:67, 2].mean()
        for k, threshold in [(3, None), (None, height)] + [(None, None)] * ("max_size" in sizes):
            found = fl.cluster(given, k, threshold=threshold, **options, **sizes)
            np.testing.assert_array_equal(found.labels, tree.cut(k, height=threshold, **sizes))
            members = [np.flatnonzero(found.labels == c) for c in range(len(found.sizes))]
            centers = [rows[square(X)[rows][:, rows].max(axis=1).argmin()] for rows in members]
            assert found.centers.tolist() == centers


@pytest.mark.parametrize("d", [2, 12])
def test_a_long_chain_is_split_along_its_close_pairs(d, small_pieces):
    X = np.random.default_rng(0).random((400, d))
    X = np.r_[X, X[:20]]
    tree = fl.agglomerate(X, "single")
    height = tree.Z[-20, 2]
    assert np.bincount(tree.cut(height=height)).max() > 100
    found = fl.cluster(X, threshold=height, method="single", max_size=9)
    np.testing.assert_array_equal(found.labels, tree.cut(height=height, max_size=9))


def test_every_cluster_may_be_too_small():
    found = pickle.loads(pickle.dumps(fl.cluster(line(0, 5, 9), threshold=1, min_size=2)))
    assert (found.labels.tolist(), len(found.centers), len(found.sizes)) == ([-1] * 3, 0, 0)
    assert repr(found) == "<Clustering: 0 rows in 0 clusters, and 3 in none>"
