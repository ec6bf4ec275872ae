"""A fast way that spends its budget hands over to the plain one, and the tree stays right."""

import logging

import numpy as np
import pytest
from replay import replay
from samples import ALL_METHODS, same_partition, square
from scipy.spatial import distance
from tuning import prefer, tune

import fastlinkage as fl
from fastlinkage._agglomerative import rules
from fastlinkage._agglomerative.routes import complete


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.DEBUG, "fastlinkage")
    return caplog


@pytest.mark.parametrize("method", ALL_METHODS)
def test_a_slow_kdtree_hands_over_on_any_threads(small_pieces, monkeypatch, log, method):
    prefer(monkeypatch, "tree")
    monkeypatch.setattr(rules, "_OPERATIONS_PER_NANOSECOND", 0.02)
    X = np.random.default_rng(0).integers(3, size=(150, 8)).astype(float)
    trees = [fl.linkage(X, method, n_jobs=n_jobs) for n_jobs in (1, 4)]
    assert log.text.count("has spent its budget") == 2
    np.testing.assert_array_equal(*trees)
    replay(trees[0], square(X), method)


def test_near_copies_that_pass_for_low_dimension_do_not_keep_the_kdtree(monkeypatch, log):
    prefer(monkeypatch, "tree")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 40)).repeat(10, axis=0) + 1e-3 * rng.normal(size=(1500, 40))
    tree = fl.agglomerate(X, "complete")
    assert "has spent its budget" in log.text
    assert tree.algorithm == "heap"
    np.testing.assert_array_equal(tree.Z, fl.linkage(X, "complete", algorithm="heap"))


def test_a_kdtree_that_suits_the_rows_is_within_its_budget(log):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 2)) @ rng.normal(size=(2, 6))
    assert {fl.agglomerate(X, method).algorithm for method in ALL_METHODS} == {"tree"}
    assert "has spent its budget" not in log.text


@pytest.mark.parametrize("threshold", [np.inf, 2.5])
def test_tied_bounds_hand_over_to_the_exact_matrix(monkeypatch, log, threshold):
    tune(monkeypatch, min_size_to_quantize=8, max_share_mistaken=1)
    monkeypatch.setattr(complete, "_MERGING_WORK_PER_PAIR", 0)
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(levels)[rng.integers(levels, size=400)] for levels in (3, 5, 10, 20)])
    if threshold == np.inf:
        replay(fl.linkage(X, "complete", algorithm="lists"), square(X), "complete")
    else:
        labels = fl.cluster(X, threshold=threshold, algorithm="lists").labels
        members = np.eye(labels.max() + 1, dtype=int)[labels]
        n_far_pairs = members.T @ (square(X) > threshold) @ members
        np.testing.assert_array_equal(n_far_pairs == 0, np.eye(len(n_far_pairs)))
    assert "the exact matrix" in log.text


@pytest.mark.parametrize("algorithm", ["auto", "tree", "lists"])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize("method", ["complete", "average", "weighted", "minimax"])
@pytest.mark.parametrize("spread", [1e-3, 0.02, 0.1])
def test_balls_of_near_copies_give_the_cut_of_the_whole_tree(
    small_pieces, log, algorithm, metric, method, spread
):
    """The wider balls come near to other rows, and to the threshold."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    X[::3] = X[0] + spread * rng.normal(size=X[::3].shape)
    X[1::3] = X[1] + spread * rng.normal(size=X[1::3].shape)
    found = fl.cluster(X, threshold=0.9, method=method, metric=metric, algorithm=algorithm)
    if spread == 1e-3 and method in ("complete", "average"):
        assert "lie in a ball" in log.text
    tree = fl.agglomerate(X, method, metric, algorithm="heap")
    assert same_partition(found.labels, tree.cut(height=0.9))


@pytest.mark.parametrize("method", ["weighted", "minimax"])
def test_rows_that_all_lie_in_one_ball_are_one_cluster(log, method):
    X = np.random.default_rng(0).normal(size=(3100, 30))
    assert not fl.cluster(X, threshold=40, method=method).labels.any()
    assert "3100 items lie in a ball" in log.text


def test_lists_that_stall_on_a_given_matrix_leave_it_to_the_heap(monkeypatch, log):
    """Half the items rank the others alike, so that each pass proves one merge."""
    tune(monkeypatch, max_size_for_heap=100, max_clusters_for_heap=100, max_matrix_bytes=1e5)
    D = np.full((600, 600), 2.0)
    D[:300, 300:] = np.random.default_rng(0).uniform(1, 1.5, 300)
    y = D[np.triu_indices(600, 1)]
    Z = fl.linkage(y, "average")
    assert "storing the matrix" in log.text
    assert "window" not in log.text
    replay(Z, distance.squareform(y), "average")
