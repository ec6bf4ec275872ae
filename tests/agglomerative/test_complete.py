"""Complete linkage of wide rows: the bounds on clusters, the search for far pairs, and islands."""

import logging

import numpy as np
import pytest
from replay import replay
from samples import same_partition
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from tuning import force_cells, tune
from weak_spots import WEAK_SPOTS, N, exact_and_space, rows

import fastlinkage as fl
from fastlinkage._agglomerative.islands import gap_between_islands
from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.complete import lists_from_means
from fastlinkage._agglomerative.routes.lists import clusters_after
from fastlinkage._input.dataset import describe
from fastlinkage._neighbors import far_pairs
from fastlinkage._neighbors.filters import quantize
from fastlinkage._runtime.job import Job

METRICS = ["euclidean", "sqeuclidean", "cosine"]


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.DEBUG, "fastlinkage")
    return caplog


def clusters_of(space, labels):
    firsts = np.unique(labels, return_index=True)[1][labels]
    (others,) = (firsts != np.arange(len(labels))).nonzero()
    merges = Merges(np.column_stack([firsts[others], others]), np.zeros(len(others)))
    return clusters_after(Problem(space, METHODS["complete"], np.ones(space.size)), merges)[0]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("shape", WEAK_SPOTS)
@pytest.mark.parametrize("must_scan", [False, True])
def test_no_bound_of_two_clusters_is_above_their_farthest_pair(shape, metric, must_scan):
    X = rows(shape, 24)
    with Job(1) as job:
        exact, space = exact_and_space(X, metric, job)
        tree = hierarchy.linkage(squareform(exact, checks=False), "single")
        clusters = clusters_of(space, hierarchy.cut_tree(tree, 40)[:, 0])
        bounds, lists = lists_from_means(clusters, quantize(space, job), 4, np.inf, must_scan, job)
    groups = np.arange(clusters.space.size)
    keys = clusters.space.distances(groups, groups)
    by_tiles = bounds.distances(groups, groups)
    assert (by_tiles <= keys).all()
    np.testing.assert_array_equal(bounds.distances(groups[:3], groups), by_tiles[:3])
    for group, (values, neighbors, bound) in enumerate(zip(*lists.arrays(), strict=True)):
        listed = neighbors[neighbors >= 0]
        assert (values[: len(listed)] <= keys[group, listed]).all()
        assert (bound <= np.delete(keys[group], [group, *listed])).all()


def test_witnesses_of_large_clusters_come_close_to_the_farthest_pair():
    rng = np.random.default_rng(0)
    labels = np.minimum(np.arange(1500) // 30, 30)
    X = (10 * rng.normal(size=(31, 3))[labels] + rng.normal(size=(1500, 3))) @ np.eye(3, 20)
    with Job(1) as job:
        space = describe(X, "euclidean", {}, job).space
        clusters = clusters_of(space, labels)
        bounds, _ = lists_from_means(clusters, quantize(space, job), 4, np.inf, False, job)
    groups = np.arange(31)
    shares = bounds.distances(groups, groups) / clusters.space.distances(groups, groups)
    assert shares.max() <= 1
    assert np.quantile(shares, 0.1) > 0.99


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("shape", WEAK_SPOTS)
@pytest.mark.parametrize("share_for_filter", [0, np.inf])
def test_the_search_finds_the_farthest_pair_from_any_bound(
    monkeypatch, shape, metric, share_for_filter
):
    tune(monkeypatch, min_filter_return=0)
    monkeypatch.setattr(far_pairs, "_SHARE_FOR_FILTER", share_for_filter)
    monkeypatch.setattr(far_pairs, "_BAND", 7)
    monkeypatch.setattr(far_pairs, "_MAX_WIDTH", 30)
    with Job(1) as job:
        exact, space = exact_and_space(rows(shape, 64), metric, job)
        search = far_pairs.FarthestSearch(space, quantize(space, job), job)
        for center, size in [(1, N), (0, 50), (7, 12), (90, 2)]:
            a, b = np.array_split(exact[center].argsort()[:size], 2)
            greatest = exact[np.ix_(a, b)].max()
            for bound in (np.nextafter(greatest, 0), greatest * 0.99, 0):
                assert search.between(a, b, bound)[0] == greatest


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("shape", WEAK_SPOTS)
def test_passes_by_means_make_closest_merges_on_any_threads_and_cells(
    small_pieces, monkeypatch, shape, metric
):
    tune(monkeypatch, max_share_mistaken=1, list_length=6)
    X = rows(shape, 24)
    Z = fl.linkage(X, "complete", metric, algorithm="lists", n_jobs=1)
    replay(Z, squareform(fl.pdist(X, metric)), "complete")
    force_cells(monkeypatch)
    np.testing.assert_array_equal(Z, fl.linkage(X, "complete", metric, algorithm="lists", n_jobs=3))


def test_scans_list_the_nearest_by_witnesses_where_the_means_do_not():
    """The clusters overlap, so more means pass than a scan holds at once."""
    X = np.random.default_rng(0).normal(size=(3000, 40))
    with Job(2) as job:
        space = describe(X, "euclidean", {}, job).space
        clusters = clusters_of(space, np.arange(3000) % 600)
        bounds, lists = lists_from_means(clusters, quantize(space, job), 8, np.inf, True, job)
    groups = np.arange(600)
    nearest = np.sort(bounds.distances(groups, groups) + np.diag(np.full(600, np.inf)))
    values, neighbors, _ = lists.arrays()
    assert (neighbors[:, :5] >= 0).all()
    np.testing.assert_array_equal(values[:, :5], nearest[:, :5])


@pytest.mark.parametrize("threshold", [7, 9, 11])
def test_passes_by_means_stop_at_a_threshold(small_pieces, threshold):
    X = np.random.default_rng(0).normal(size=(500, 30))
    labels = fl.cluster(X, threshold=threshold, algorithm="lists").labels
    tree = hierarchy.linkage(X, "complete")
    assert same_partition(labels, hierarchy.fcluster(tree, threshold, "distance"))


def blobs(n, n_blobs, spread):
    rng = np.random.default_rng(0)
    centers = spread * rng.normal(size=(n_blobs, 32))
    return centers[rng.integers(n_blobs, size=n)] + rng.normal(size=(n, 32))


@pytest.mark.parametrize("method", ["complete", "average", "weighted", "ward"])
def test_islands_are_solved_on_their_own(log, method):
    X = blobs(2100, 12, 4)
    Z = fl.linkage(X, method, algorithm="islands")
    assert "solving 12 components" in log.text
    np.testing.assert_allclose(Z, hierarchy.linkage(X, method), rtol=1e-9)


def test_many_small_islands_do_not_take_the_kdtree(log):
    assert fl.agglomerate(blobs(20_000, 400, 6), "complete").algorithm == "lists"
    assert "has spent its budget" not in log.text
    assert "solving 400 components" in log.text


@pytest.mark.parametrize("step", [1, 8])
def test_rows_that_the_sample_missed_may_join_the_islands(step):
    """A few rows on the line between two blobs bridge them, or lie alone in the gap."""
    X = blobs(2100, 2, 6)
    other = np.linalg.norm(X - X[0], axis=1).argmax()
    bridge = np.linspace(X[0], X[other], 18)[1:-1:step]
    X = np.vstack([X, bridge + 0.1 * np.random.default_rng(1).normal(size=bridge.shape)])
    Z = fl.linkage(X, "complete", algorithm="lists")
    np.testing.assert_allclose(Z, hierarchy.linkage(X, "complete"), rtol=1e-9)


@pytest.mark.parametrize("X", [blobs(4000, 1, 0), blobs(4000, 30, 0.5), np.eye(400)])
def test_rows_with_no_gaps_have_no_islands(X):
    with Job(1) as job:
        assert gap_between_islands(describe(X, "euclidean", {}, job).space, job) == 0


def test_rows_stay_quantized_where_the_bounds_of_clusters_do_not_fit(log):
    X = np.random.default_rng(0).normal(size=(3000, 400))
    expected = fl.linkage(X, "complete")
    assert "bounds_clusters=True" in log.text
    log.clear()
    np.testing.assert_array_equal(fl.linkage(X, "complete", max_memory=1.1e7), expected)
    assert "quantizes=True, bounds_clusters=False" in log.text
