from itertools import product

import numpy as np
import pandas as pd
import pytest
from brute_force import ball_radius, partition_cost, random_matrix
from samples import SHAPES, line, sample, square
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial import distance

import fastlinkage as fl
from fastlinkage._objectives import balls, extents

OBJECTIVES = ["diameter", "radius", "discrete_radius", "spacing"]


@pytest.fixture(autouse=True)
def few_items(monkeypatch, small_pieces):
    monkeypatch.setattr(extents, "FEW_ITEMS", 12)
    monkeypatch.setattr(extents, "PROBES_BEFORE_TREE", 2)
    monkeypatch.setattr(balls, "CORE_GROWTH", 4)


def sphere(n, d, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, d))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def assert_extents(X, metric="euclidean", **parameters):
    reach = distance.squareform(fl.pdist(X, metric, **parameters)).max(axis=1)
    assert fl.diameter(X, metric, **parameters) == reach.max()
    assert fl.discrete_radius(X, metric, **parameters) == reach.min()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("d", [1, 3, 9])
def test_extents_are_those_of_the_matrix(shape, d):
    for metric in ["euclidean", "cityblock", "chebyshev", "hamming"]:
        assert_extents(sample(shape, 300, d), metric)


@pytest.mark.parametrize("d", [2, 3, 6, 20])
@pytest.mark.parametrize("offset", [0, 1e8])
def test_extents_of_a_sphere(d, offset):
    assert_extents(sphere(700, d) + offset)
    assert_extents(np.tile(sphere(50, d), (8, 1)).astype(np.float32))


@pytest.mark.parametrize(
    ("metric", "parameters"),
    [
        *[(name, {}) for name in ["sqeuclidean", "cosine", "correlation", "spearman", "jaccard"]],
        *[(name, {}) for name in ["canberra", "braycurtis", "seuclidean", "mahalanobis"]],
        ("minkowski", {"p": 0.4}),
        ("minkowski", {"p": 3}),
        ("euclidean", {"w": [1, 2, 3, 0]}),
        (lambda a, b: abs(a[0] - b[0]) ** 3, {}),
    ],
)
def test_extents_in_any_metric(metric, parameters):
    assert_extents(sample("blobs", 120, 4), metric, **parameters)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "cosine"])
def test_one_hot_rows_need_no_search(monkeypatch, metric):
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(k)[rng.integers(k, size=900)] for k in (3, 10, 40)])
    for odd_row in (2 * X[-1], -X[-1], X[-1] + X[-2], np.ones(53), np.eye(53)[0]):
        Y = np.vstack([X, odd_row])
        assert fl.diameter(Y, metric) == fl.pdist(Y, metric).max()
    monkeypatch.setattr(extents, "_min_path", None)
    assert fl.diameter(X, metric) == fl.pdist(X, metric).max()


def test_strings_that_share_nothing_end_the_search(monkeypatch):
    words = [f"a{number}" for number in range(600)]
    assert fl.diameter(words, "normalized_levenshtein") == 0.75
    monkeypatch.setattr(extents, "_among_all_pairs", None)
    assert fl.diameter([*words, "z"], "normalized_levenshtein") == 1


def test_extents_on_the_globe():
    places = np.random.default_rng(0).uniform(-1, 1, (600, 2)) * [np.pi / 2, np.pi]
    assert_extents(places, "haversine")


@pytest.mark.parametrize("k", [1, 2, 7, 60, 150])
def test_costs_of_a_matrix_that_is_no_metric(k):
    D, labels = random_matrix(150, k), np.arange(150) % k
    for objective in ["diameter", "discrete_radius", "spacing"]:
        expected = partition_cost(D, labels, objective)
        assert fl.cost(D, labels, objective, metric="precomputed") == expected
        assert fl.cost(distance.squareform(D).astype(np.float32), labels, objective) == expected


@pytest.mark.parametrize("shape", SHAPES)
def test_costs_of_clusters_of_all_sizes(shape):
    X = sample(shape, 300, 3)
    labels = np.random.default_rng(0).geometric(0.3, 300)
    for objective in ["diameter", "discrete_radius", "spacing"]:
        assert fl.cost(X, labels, objective) == partition_cost(square(X), labels, objective)
    assert fl.cost(X, labels, "radius") == max(fl.radius(X[labels == c]) for c in set(labels))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("d", [1, 2, 3, 12])
def test_radius_against_brute_force(shape, d):
    X = sample(shape, 8, d)
    assert fl.radius(X) == pytest.approx(ball_radius(X), rel=1e-9)


@pytest.mark.parametrize("d", [2, 3, 10, 60])
@pytest.mark.parametrize("noise", [0, 1e-15, 1e-12, 1e-10])
def test_radius_of_degenerate_sets(d, noise):
    rng = np.random.default_rng(d)
    turn = np.linalg.qr(rng.normal(size=(d + 3, d + 3)))[0][:d]
    cases = [
        (sphere(40 * d, d), 1),
        (np.tile(np.eye(d), (3, 1)), np.sqrt(1 - 1 / d)),
        (np.outer(np.linspace(-2, 2, 50), sphere(1, d)), 2),
        (np.vstack([np.ones(d), -np.ones(d), rng.choice([-1, 1], (200, d))]), np.sqrt(d)),
    ]
    for points, expected in cases:
        X = points @ turn + noise * rng.uniform(-1, 1, (len(points), d + 3))
        assert fl.radius(X, "euclidean") == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("shape", ["blobs", "few values", "one point", "offset"])
@pytest.mark.parametrize("d", [1, 2, 3, 5])
def test_radius_in_the_other_norms(shape, d):
    X = sample(shape, 60, d)
    assert fl.radius(X, "chebyshev") == np.ptp(X, axis=0).max() / 2
    signs = np.array(list(product([-1, 1], repeat=d)))
    faces = np.column_stack([-np.ones(len(signs)), -signs])
    best = linprog(np.eye(d + 1)[0], faces, -((X - X[0]) @ signs.T).max(axis=0), bounds=(None,) * 2)
    assert fl.radius(X, "cityblock") == pytest.approx(best.fun, rel=1e-9)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_extreme_scales_and_offsets(objective, metric):
    X, labels = np.round(64 * sphere(90, 3)), np.arange(90) % 2
    expected = fl.cost(X, labels, objective, metric=metric)
    for scale, offset in [(1e200, 0), (1e-200, 0), (1, 1e8)]:
        found = fl.cost(X * scale + offset, labels, objective, metric=metric)
        assert found / scale == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("d", [3, 10])
def test_threads_do_not_change_the_bits(d):
    X, labels = sphere(900, d), np.arange(900) % 2
    for objective in OBJECTIVES:
        proofs = [fl.certify(X, labels, objective, n_jobs=n_jobs) for n_jobs in (1, 2, 5)]
        assert len({(p.lower_bound, p.upper_bound, p.witnesses.tobytes()) for p in proofs}) == 1


@pytest.mark.parametrize("shape", SHAPES)
def test_most_pairs_are_never_measured(monkeypatch, shape):
    monkeypatch.undo()
    X, counts = sample(shape, 5000, 3), []

    def cdist(a, b, *arguments, measure=distance.cdist, **keywords):
        counts.append(len(a) * len(b))
        return measure(a, b, *arguments, **keywords)

    # Weights send the distances through SciPy, where they can be counted.
    monkeypatch.setattr(distance, "cdist", cdist)
    for function in (fl.diameter, fl.discrete_radius):
        assert function(X, w=[1, 1, 1]) == pytest.approx(function(X))
    assert sum(counts) < 40 * len(X)


def test_one_row():
    assert fl.diameter([[1, 2]]) == fl.radius([[1, 2]]) == fl.discrete_radius([[1, 2]]) == 0
    assert fl.cost([[1, 2]], [0], "spacing") == np.inf


@pytest.mark.parametrize(
    "labels",
    [
        list("aabb"),
        [7, 7, -2, -2],
        [1, 1, "1", "1"],
        np.array([0.5, 0.5, 2, 2]),
        np.array([True, True, False, False]),
        pd.Series(list("xxyy"), dtype="category"),
        fl.cluster(line(0, 1, 8, 9), 2),
    ],
)
def test_labels_of_any_kind(labels):
    assert fl.cost(line(0, 1, 3, 7), labels) == 4


@pytest.mark.parametrize("function", [fl.cost, fl.certify])
def test_bad_arguments_are_named(function):
    X = line(0, 1, 3)
    for labels in [[0, None, 1], np.array([0, np.nan, 1]), pd.array(["a", pd.NA, "b"])]:
        with pytest.raises(ValueError, match="label of row 1 is missing"):
            function(X, labels)
    with pytest.raises(ValueError, match="each of the 3 rows"):
        function(X, [0, 1])
    with pytest.raises(ValueError, match="objective must be one of"):
        function(X, [0, 1, 1], "width")
    with pytest.raises(ValueError, match="row 1"):
        function(line(0, np.nan, 3), [0, 1, 1])
    with pytest.raises(MemoryError, match="would fit"):
        function(X, [0, 1, 1], max_memory=100)


def test_radius_points_to_the_discrete_radius_where_it_has_no_meaning():
    X = sample("blobs", 5, 2)
    for data, keywords in [
        (distance.pdist(X), {}),
        (square(X), {"metric": "precomputed"}),
        (X, {"metric": "cosine"}),
        (X, {"w": [1, 2]}),
        (X, {"metric": distance.euclidean}),
    ]:
        with pytest.raises(ValueError, match="Use the discrete radius"):
            fl.radius(data, **keywords)


@pytest.mark.parametrize("objective", ["diameter", "radius", "discrete_radius", "spacing"])
@pytest.mark.parametrize("form", [np.array, list])
@pytest.mark.parametrize("d", [2, 30])
def test_rows_in_no_cluster_are_left_out(small_pieces, objective, form, d):
    X, labels = sample("duplicates", 400, d), np.arange(400) % 4 - 1
    X[labels < 0] *= 50
    (kept,) = np.nonzero(labels >= 0)
    for given, metric in ((X, None), (fl.pdist(X), None), (sparse.csr_array(X), "cosine")):
        if objective == "radius" and given is not X:
            continue
        expected = fl.certify(X[kept], labels[kept], objective, metric=metric)
        proof = fl.certify(given, form(labels.tolist()), objective, metric=metric)
        assert fl.cost(given, labels, objective, metric=metric) == proof.cost
        assert (proof.k, proof.cost, proof.ratio) == pytest.approx(
            (3, expected.cost, expected.ratio)
        )
        assert np.isin(proof.witnesses, kept).all()
    with pytest.raises(ValueError, match="every label is -1"):
        fl.cost(X, np.full(400, -1))
