"""Medoids and minimax centres, against exact sums of every distance."""

import logging
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from samples import line, sample
from scipy import sparse
from scipy.spatial.distance import squareform

import fastlinkage as fl
from fastlinkage._input.dataset import describe
from fastlinkage._input.metrics import METRICS
from fastlinkage._medoids import clusters
from fastlinkage._runtime.job import Job


@pytest.fixture(autouse=True)
def small_clusters_are_searched(monkeypatch):
    monkeypatch.setattr(clusters, "MAX_SMALL_WORK", 0)


def by_definition(distances, labels, total=math.fsum):
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]
    return [rows[np.argmin([total(distances[row, rows]) for row in rows])] for rows in groups]


def check(X, labels, metric, **parameters):
    distances = squareform(fl.pdist(X, metric, **parameters))
    found = fl.representatives(X, labels, metric=metric, **parameters)
    assert found.tolist() == by_definition(distances, labels)


def uneven_labels(n):
    """Half the rows in one cluster, the rest in ever smaller ones, and some in none."""
    labels = np.random.default_rng(0).geometric(0.5, n)
    return np.where(labels == 3, -1, 100 - 7 * labels)


@pytest.mark.parametrize("metric", [name for name in METRICS if not METRICS[name].needs_strings])
def test_every_metric(metric):
    X = np.random.default_rng(1).random((200, 2 if metric == "haversine" else 12))
    if METRICS[metric].greatest <= 2 and METRICS[metric].power != 0.5 and metric != "gower":
        X = np.c_[X > 0.5, np.ones(200), np.zeros(200)]
    check(X, uneven_labels(200), metric)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "cityblock"])
@pytest.mark.parametrize("d", [2, 20])
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.astype(np.float32),
        lambda X: X.round() + 0.5,
        lambda X: X + 1e9,
        lambda X: X * 1e-120,
        lambda X: X * 1e140,
        lambda X: np.r_[X[:-3], 1e12 * X[-3:]],
        lambda X: np.r_[1 + 1e-13 * X[:200], X[200:]],
        lambda X: np.r_[X[:150], X[:150]],
        lambda X: np.r_[X[:150], -X[:150]],
        lambda X: sparse.csr_array(np.where(np.minimum(X.max(axis=1)[:, None], 0) <= X, X, 0)),
    ],
)
def test_bounds_never_rule_out_the_medoid(metric, d, change):
    X = change(np.random.default_rng(d).normal(size=(300, d)))
    check(X, np.zeros(300, int), metric)
    check(X, np.arange(300) % 10, metric)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "cityblock"])
def test_members_that_all_tie_or_nearly(metric):
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    check(np.c_[np.cos(angles), np.sin(angles)], np.zeros(200, int), metric)
    assert fl.representatives(np.eye(90), np.arange(90) % 2, metric=metric).tolist() == [0, 1]


def test_distances_whose_sum_would_overflow():
    assert fl.representatives(line(*range(41)) * 1e306, [0] * 41).tolist() == [20]


def test_other_forms_of_x():
    rng, labels = np.random.default_rng(2), uneven_labels(90)
    X = rng.random((90, 6))
    check(fl.PackedBits(rng.integers(0, 256, (90, 3), np.uint8), 24), labels, "jaccard")
    check(["".join(rng.choice(list("abc"), 6)) for _ in X], labels, "levenshtein")
    check(np.where(X < 0.1, np.nan, X), labels, "euclidean", nan_policy="omit")
    check(X, labels, "cosine", w=np.arange(6))
    check(X, labels, lambda a, b: abs(a[0] - b[0]) ** 3)
    expected = fl.representatives(X, labels).tolist()
    for given in fl.pdist(X), squareform(fl.pdist(X)), fl.threshold_graph(X, 9):
        assert fl.representatives(given, labels, metric="precomputed").tolist() == expected


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
def test_weights_count_as_repeated_rows(metric):
    X, labels, counts = sample("blobs", 150, 3), uneven_labels(150), 1 + np.arange(150) % 25
    sources = np.arange(150).repeat(counts)
    distances = squareform(fl.pdist(X[sources], metric))
    expected = sources[by_definition(distances, labels[sources], sum)]
    assert fl.representatives(X, labels, metric=metric, weights=counts).tolist() == list(expected)


def test_equal_sums_tie_whatever_their_terms():
    # Added in turn, 0.1 + 0.2 + 0.3 is above 0.3 + 0.2 + 0.1.
    distances = squareform([9, 0.1, 0.2, 0.3, 0.3, 0.2, 0.1, 9, 9, 9])
    assert sum(map(Fraction, distances[0])) == sum(map(Fraction, distances[1]))
    for given in distances, sparse.csr_array(distances):
        assert fl.representatives(given, [0] * 5, metric="precomputed").tolist() == [0]


@pytest.mark.parametrize("missing", [np.inf, 0.45])
@pytest.mark.parametrize("rule", ["medoid", "minimax"])
def test_in_a_graph_an_absent_pair_counts_as_missing(missing, rule):
    X, labels = np.random.default_rng(3).random((80, 2)), uneven_labels(80)
    distances = squareform(fl.pdist(X))
    distances[distances > 0.4] = missing

    def key(lengths):
        finite = lengths[np.isfinite(lengths)]
        return 1000 * (len(lengths) - len(finite)) + (math.fsum if rule == "medoid" else max)(
            finite
        )

    found = fl.representatives(fl.threshold_graph(X, 0.4), labels, rule, missing=missing)
    assert found.tolist() == by_definition(distances, labels, key)


@pytest.mark.parametrize("min_size", [1, 9])
def test_minimax_gives_the_centres_of_a_result_by_its_own_metric(min_size):
    X = sample("uneven", 120, 3)
    found = fl.cluster(X, 4, metric="cityblock", min_size=min_size)
    assert fl.representatives(X, found, "minimax").tolist() == found.centers.tolist()
    expected = by_definition(squareform(fl.pdist(X, "cityblock")), found.labels)
    assert fl.representatives(X, found).tolist() == expected


@pytest.mark.parametrize("rule", ["medoid", "minimax"])
def test_rows_come_in_the_order_of_their_labels(rule):
    X = line(0, 1, 2, 9)
    assert fl.representatives(X, ["b", "b", "b", "a"], rule).tolist() == [3, 1]
    assert fl.representatives(X, ["b", "b", "b", 1], rule).tolist() == [1, 3]
    assert fl.representatives(X, [-1] * 4, rule).tolist() == []


def test_bad_arguments_are_named():
    frame = pd.DataFrame(line(0, 1, 2), index=list("abc"))
    with pytest.raises(ValueError, match='rule="medoid"'):
        fl.representatives(frame, [0, 0, 0], "medoids")
    with pytest.raises(ValueError, match="each of the 3 rows"):
        fl.representatives(frame, [-1, -1])
    with pytest.raises(ValueError, match="another order"):
        fl.representatives(frame[::-1], fl.cluster(frame, 2))


@pytest.mark.parametrize(
    ("metric", "d", "form"),
    [
        ("cosine", 40, np.array),
        ("cosine", 40, sparse.csr_array),
        ("euclidean", 40, np.array),
        ("cityblock", 2, np.array),
    ],
)
def test_an_outlier_or_copies_do_not_bring_back_all_pairs(metric, d, form, caplog):
    X = np.random.default_rng(4).normal(size=(3000, d))
    caplog.set_level(logging.DEBUG, "fastlinkage")
    for rows in X, np.r_[X, X[:1].repeat(3000, axis=0)], np.r_[X, 1e4 * X[:1]]:
        fl.representatives(form(rows), np.zeros(len(rows), int), metric=metric)
    assert "all pairs" not in caplog.text
    fl.representatives(np.eye(50), np.zeros(50, int), metric=metric)
    assert "all pairs" in caplog.text


@pytest.mark.parametrize("d", [1, 2, 30])
@pytest.mark.parametrize("spread", [1e-13, 1e-6, 0.1])
@pytest.mark.parametrize(
    ("share", "offset", "scale"), [(0.4, 0, 1), (0.9, 1e3, 1), (0.99, 0, 1e140)]
)
def test_a_clump_of_near_copies_about_the_medoid(d, spread, share, offset, scale, caplog):
    rng = np.random.default_rng(5)
    X, weights = rng.normal(size=(900, d)), rng.integers(1, 4, 900)
    X[: int(share * 900)] *= spread
    X = (X + offset) * scale
    caplog.set_level(logging.DEBUG, "fastlinkage")
    (found,) = fl.representatives(X, np.zeros(900, int), weights=weights)
    sums = squareform(fl.pdist(X)) @ weights
    rivals = np.flatnonzero(sums <= sums.min() * (1 + 1e-12))
    exact = [math.fsum(row.repeat(weights)) for row in squareform(fl.pdist(X))[rivals]]
    assert found == rivals[np.argmin(exact)]
    if (d, spread) == (30, 1e-6):
        assert "in a clump" in caplog.text or share == 0.99
        assert "all pairs" not in caplog.text


def test_a_shown_medoid_takes_bounded_work(monkeypatch):
    monkeypatch.setattr(clusters, "MAX_SAMPLE", 30)
    calls = []

    def gap(a, b):
        calls.append(1)
        return abs(a[0] - b[0])

    labels = np.r_[[8] * 1000, 3, 3, 3, -1]
    with Job() as job:
        dataset = describe(line(*range(1004)), gap, {}, job)
        small, large = clusters.shown_medoids(dataset, labels, job)
    assert small == 1001
    assert 300 < large < 700
    assert len(calls) < 30**2
