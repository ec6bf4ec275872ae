"""Minimax linkage: its prototypes, and its rule for ties."""

import logging
from itertools import combinations

import numpy as np
import pytest
from replay import replay
from samples import sample, square
from tuning import tune

import fastlinkage as fl
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._agglomerative.plan import Plan
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes import minimax
from fastlinkage._kernels.distance.space import CallbackSpace
from fastlinkage._runtime.job import Job

every_route = pytest.mark.parametrize("algorithm", ["heap", "lists", "scan", "tree"])


def unions(Z):
    """The clusters before each merge, and the two that it joins."""
    clusters = {leaf: [leaf] for leaf in range(len(Z) + 1)}
    for step, (left, right) in enumerate(Z[:, :2]):
        yield list(clusters.values()), clusters[left], clusters[right]
        clusters[len(Z) + 1 + step] = clusters.pop(left) + clusters.pop(right)


def radius(D, members):
    return D[np.ix_(members, members)].max(axis=1).min()


@every_route
@pytest.mark.parametrize("shape", ["blobs", "grid", "duplicates", "uneven"])
def test_a_height_is_the_reach_of_the_prototype(small_pieces, algorithm, shape):
    X = sample(shape, 400, 2)
    D, tree = square(X), fl.agglomerate(X, "minimax", algorithm=algorithm)
    for (_, a, b), height, prototype in zip(
        unions(tree.Z), tree.Z[:, 2], tree.prototypes, strict=True
    ):
        assert prototype in a + b
        assert height == D[prototype, a + b].max() == radius(D, a + b)


def assert_follows_the_rule_for_ties(D, tree, start=0):
    def key(a, b):
        return radius(D, a + b), D[np.ix_(a, b)].max()

    steps = zip(unions(tree.Z), tree.Z[:, 2], tree.prototypes, strict=True)
    for (clusters, a, b), height, prototype in list(steps)[start:]:
        assert key(a, b) == min(key(*pair) for pair in combinations(clusters, 2))
        assert prototype in a + b
        assert height == D[prototype, a + b].max()


def rows_with_many_ties(shape, n):
    rng = np.random.default_rng(0)
    if shape == "simplex":
        return np.eye(n)
    if shape == "bits":
        return np.unique(rng.integers(2, size=(n, 9)), axis=0).astype(float)
    X = rng.normal(size=(n, 24))
    if shape == "clump":  # which quantized rows cannot resolve
        X[: 4 + n // 50] = X[0] + 1e-9 * X[: 4 + n // 50]
    return X


@every_route
@pytest.mark.parametrize("seed", range(6))
def test_ties_go_to_the_least_complete_linkage(monkeypatch, algorithm, seed):
    tune(monkeypatch, minimax_budget=np.inf)
    X = sample("grid" if seed % 2 else "blobs", 36, 2, seed)
    tree = fl.agglomerate(X, "minimax", "cityblock", algorithm=algorithm)
    assert_follows_the_rule_for_ties(square(X, "cityblock"), tree)


@pytest.mark.parametrize(("length", "budget"), [(2, np.inf), (8, np.inf), (8, 1)])
@pytest.mark.parametrize("shape", ["noise", "simplex", "bits", "clump"])
def test_short_lists_keep_the_rule_for_ties(small_pieces, monkeypatch, shape, length, budget):
    tune(monkeypatch, list_length=length, max_share_mistaken=1, minimax_budget=budget)
    X = rows_with_many_ties(shape, 28)
    assert_follows_the_rule_for_ties(square(X), fl.agglomerate(X, "minimax", algorithm="lists"))


@pytest.mark.parametrize("shape", ["noise", "bits", "clump"])
def test_neither_threads_nor_bounds_change_a_merge(small_pieces, monkeypatch, shape):
    X = rows_with_many_ties(shape, 400)
    tune(monkeypatch, max_share_mistaken=1, minimax_budget=np.inf)
    shared = fl.agglomerate(X, "minimax", algorithm="lists", n_jobs=3)
    tune(monkeypatch, min_size_to_quantize=np.inf, list_length=6)
    alone = fl.agglomerate(X, "minimax", algorithm="lists", n_jobs=1)
    replay(shared.Z, square(X), "minimax")
    np.testing.assert_array_equal(shared.Z, alone.Z)
    np.testing.assert_array_equal(shared.prototypes, alone.prototypes)


@pytest.mark.parametrize("algorithm", ["lists", "scan"])
def test_neither_threads_nor_room_change_a_hand_over(small_pieces, monkeypatch, caplog, algorithm):
    X = rows_with_many_ties("bits", 400)
    caplog.set_level(logging.DEBUG, "fastlinkage")
    monkeypatch.setattr(minimax, "_MIN_TILE_COLUMNS", 50)
    trees = []
    for n_jobs, max_matrix_bytes in [(1, 0), (2, 1e5), (5, 1e9)]:
        tune(monkeypatch, minimax_budget=2, max_matrix_bytes=max_matrix_bytes)
        trees.append(fl.agglomerate(X, "minimax", algorithm=algorithm, n_jobs=n_jobs))
    hand_overs = [record.args[0] for record in caplog.records if "hand over" in record.msg]
    assert hand_overs == hand_overs[:1] * 3
    assert 0 < hand_overs[0] < len(X) - 20
    replay(trees[0].Z, square(X), "minimax")
    for tree in trees[1:]:
        np.testing.assert_array_equal(tree.Z, trees[0].Z)
        np.testing.assert_array_equal(tree.prototypes, trees[0].prototypes)


def passes_over_the_matrix(D):
    """How many times minimax linkage measures each cell, on average, and its last height."""
    n, n_measured = len(D), 0

    def measure(rows, columns):
        nonlocal n_measured
        n_measured += len(rows) * len(columns)
        return D[np.ix_(rows, columns)]

    problem = Problem(CallbackSpace(n, D.max(), 1, measure, False), METHODS["minimax"], np.ones(n))
    with Job(1) as job:
        merges = minimax.by_minimax(problem, Plan("lists", 0, 8 * D.size, 8), job)
    return n_measured / D.size, merges.heights[-1]


def test_members_that_all_tie_cost_few_passes():
    # Each of the 120 rows is a prototype of the last union, whose parts have 3,600 pairs.
    X = sample("blobs", 120, 2)
    X[::2, 0] += 1e30
    n_passes, height = passes_over_the_matrix(square(X))
    assert height == 1e30
    assert n_passes < 8


def test_one_hot_rows_cost_few_passes():
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(levels)[rng.integers(levels, size=500)] for levels in (4, 7, 12, 30)])
    assert passes_over_the_matrix(square(X))[0] < 5


@every_route
def test_a_tie_among_distinct_distances(algorithm):
    X = [(9, 9), (3, 1), (5, 6), (14, 1), (18, 13)]
    Z = fl.linkage(X, "discrete_radius", algorithm=algorithm)
    np.testing.assert_allclose(Z[:, 2], [5, 5.385165, 10, 10], rtol=1e-6)
    replay(Z, square(X), "minimax")


def test_a_union_is_no_nearer_than_its_nearer_part_but_may_be_than_its_farther():
    D = np.array([[0, 1, 2], [1, 0, 9], [2, 9, 0.0]])
    np.testing.assert_array_equal(fl.linkage(D, "minimax", "precomputed")[:, 2], [1, 2])


def test_other_methods_have_no_prototypes():
    assert fl.agglomerate(sample("blobs", 9, 2), "complete").prototypes is None


def test_prototypes_follow_an_optimal_ordering():
    X = sample("blobs", 30, 2)
    plain, ordered = (fl.agglomerate(X, "minimax", None, flag) for flag in (False, True))
    np.testing.assert_array_equal(plain.prototypes, ordered.prototypes)


@pytest.mark.parametrize("algorithm", ["heap", "lists", "scan"])
def test_ties_at_the_diameter(small_pieces, algorithm):
    # As between short texts, most pairs are at the greatest distance.
    D = square(sample("blobs", 90, 2)).clip(max=0.5)
    D[:9, :9] = D[:9, :9].clip(max=0.45)
    tree = fl.agglomerate(D, "minimax", "precomputed", algorithm=algorithm)
    assert_follows_the_rule_for_ties(D, tree, start=40)
    for threshold, strict in [(0.5, False), (0.5, True), (0.49, False)]:
        found = fl.cluster(
            D,
            threshold=threshold,
            strict=strict,
            method="minimax",
            metric="precomputed",
            algorithm=algorithm,
        )
        assert found.labels.max() == tree.cut(height=threshold, strict=strict).max()
