"""The drop-in on the fast routes, against SciPy."""

from unittest.mock import Mock

import numpy as np
import pytest
from forms import peak_memory
from samples import REDUCIBLE, needs_unfused_scipy
from scipy.cluster import hierarchy as theirs
from scipy.spatial import distance
from tuning import prefer, tune

from fastlinkage import hierarchy as ours
from fastlinkage._agglomerative import one_chain
from fastlinkage._agglomerative.plan import Plan
from fastlinkage._runtime import memory
from fastlinkage.hierarchy import _linkage, _near_ties
from fastlinkage.hierarchy._scipy_distances import ANGLES
from fastlinkage.hierarchy._to_the_bit import linkage_to_the_bit


def tied_rows(kind, n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) + 1
    some, others = rng.integers(n, size=(2, n // 3))
    if kind == "copies":
        X[some] = X[others]
        X[some[:40]] = X[others[0]]
    elif kind == "few rows":
        X = (0.1 * rng.integers(1, 9, (7, d)) + 0.05 * np.arange(d))[rng.integers(7, size=n)]
    elif kind == "near copies":
        X[some] = X[others] * (1 + 10.0 ** rng.integers(-16, -7, (len(some), 1)) * X[some])
    elif kind == "decimals":
        X = 0.1 * rng.integers(1, 3 + 40 // d**2, (n, d)) + 0.05 * np.arange(d)
    elif kind == "shifted":  # whole subtrees that tie but for rounding
        X = (X[: n // 8, None] / 9 + 3.3 * rng.permutation(8)[:, None] * np.eye(d)[0]).reshape(
            -1, d
        )
    elif kind == "mirrored":  # and some that tie exactly
        X = np.concatenate([X[: n // 2], -X[: n // 2]])
    return rng.permutation(X)


def assert_scipys_merges(X, method, metric="euclidean"):
    Z, expected = ours.linkage(X, method, metric), theirs.linkage(X, method, metric)
    np.testing.assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    slack = 1e-14 * (metric in ANGLES)
    np.testing.assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-11, atol=slack)
    assert (np.diff(Z[:, 2]) >= 0).all()


@pytest.fixture
def no_matrix(monkeypatch, small_pieces):
    """Settle every near-tie, however many there are."""
    monkeypatch.setattr(_linkage, "MAX_ROWS_TO_THE_BIT", 0)
    monkeypatch.setattr(_linkage, "linkage_to_the_bit", None)
    monkeypatch.setattr(_near_ties, "SHARE_FOR_NEAR_TIES", 1e9)
    monkeypatch.setattr(_near_ties, "SHARE_FOR_SEARCHES", 1e9)
    monkeypatch.setattr(_near_ties, "MAX_EDGES_PER_ROW", 1e9)


KINDS = ["clean", "copies", "few rows", "near copies", "decimals", "shifted", "mirrored"]


@pytest.mark.usefixtures("no_matrix")
@pytest.mark.parametrize("method", REDUCIBLE)
@pytest.mark.parametrize("kind", KINDS)
@needs_unfused_scipy
def test_in_a_kdtree(monkeypatch, kind, method):
    prefer(monkeypatch, "tree", "lists")
    metrics = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine"]
    for seed, metric in enumerate(metrics[: 1 if method == "ward" else None]):
        for d in (1, 2, 3)[metric == "cosine" :]:
            assert_scipys_merges(tied_rows(kind, 240, d, seed), method, metric)


@pytest.mark.usefixtures("no_matrix")
@pytest.mark.parametrize("length", [2, 32])
@pytest.mark.parametrize("kind", KINDS)
@needs_unfused_scipy
def test_among_means(monkeypatch, kind, length):
    prefer(monkeypatch, "means")
    tune(monkeypatch, means_list_length=length)
    for d in (4, 37):
        X = tied_rows(kind, 240, d, length)
        assert_scipys_merges(X, "ward")
        assert_scipys_merges(X.astype(np.float32), "average", "cosine")
        assert_scipys_merges(np.asfortranarray(X), "weighted", "correlation")
        assert_scipys_merges(X, "average", "sqeuclidean")


@pytest.mark.usefixtures("no_matrix")
@pytest.mark.parametrize("kind", KINDS)
@needs_unfused_scipy
def test_in_passes_over_the_pairs(monkeypatch, kind):
    prefer(monkeypatch, "lists", "boruvka")
    X = tied_rows(kind, 304, 24)
    for metric in ("euclidean", "canberra", "cosine", "correlation"):
        assert_scipys_merges(X, "single", metric)
    for method, metric in zip(REDUCIBLE[1:4], ["cosine", "euclidean", "canberra"], strict=True):
        assert_scipys_merges(X, method, metric)
    assert_scipys_merges(distance.pdist(X), "single")
    assert_scipys_merges(X, "average", "correlation")


@pytest.mark.usefixtures("no_matrix")
@pytest.mark.parametrize("route", ["heap", "lists"])
@pytest.mark.parametrize("kind", [*KINDS, "outlier"])
@needs_unfused_scipy
def test_complete_linkage_on_bounds(monkeypatch, kind, route):
    def plan(problem, job):
        length = min(8, problem.space.size - 1)
        return Plan(route, 0, matrix_bytes=1e9, list_length=length, quantizes=True)

    monkeypatch.setattr(_near_ties, "plan_for_chain", plan)
    for metric in ("euclidean", "sqeuclidean", "cosine"):
        X = tied_rows(kind, 304, 24)
        X[5] *= 1e9 if kind == "outlier" else 1
        assert_scipys_merges(X, "complete", metric)


@needs_unfused_scipy
def test_complete_linkage_of_wide_rows_searches_bounds(caplog):
    X = tied_rows("copies", 2800, 100)
    with caplog.at_level("DEBUG", "fastlinkage"):
        np.testing.assert_array_equal(ours.complete(X), theirs.complete(X))
    (chain,) = (line for line in caplog.messages if line.startswith("one chain"))
    assert "quantizes=True" in chain
    assert "gives up" not in caplog.text


def test_a_clump_is_not_searched_by_bounds(monkeypatch):
    X = tied_rows("clean", 2400, 100)
    X[::8] = X[1] + 1e-7 * X[::8]
    monkeypatch.setattr(one_chain, "_bounded_clusters", None)
    assert_scipys_merges(X, "complete")


@pytest.mark.parametrize("method", REDUCIBLE)
def test_many_copies_need_no_matrix(monkeypatch, method):
    monkeypatch.setattr(_linkage, "linkage_to_the_bit", None)
    X = tied_rows("clean", 2400, 2)
    X[::2] = X[1]
    assert_scipys_merges(X, method)


@pytest.mark.parametrize("method", ["single", "complete", "average"])
def test_many_copies_of_a_row_that_others_are_parallel_to(monkeypatch, method):
    monkeypatch.setattr(_linkage, "MAX_ROWS_TO_THE_BIT", 0)
    for seed in range(6):
        X = tied_rows("clean", 200, 5, seed)
        X[::5], X[3::40] = X[1], X[1] * np.arange(3, 8)[:, None]
        assert_scipys_merges(X, method, "cosine")


@pytest.mark.parametrize("method", REDUCIBLE)
def test_many_ties_are_left_to_the_matrix(monkeypatch, method):
    monkeypatch.setattr(_linkage, "MAX_ROWS_TO_THE_BIT", 0)
    prefer(monkeypatch, "tree", "lists")
    X = np.random.default_rng(0).permutation(np.eye(150)).repeat(2, axis=0) / 10
    monkeypatch.setattr(_linkage, "linkage_to_the_bit", spy := Mock(wraps=linkage_to_the_bit))
    np.testing.assert_array_equal(ours.linkage(X, method), theirs.linkage(X, method))
    assert spy.called


@pytest.mark.parametrize(
    ("offset", "scale"), [(1e12, 1), (0.1, np.arange(100)[:, None]), (0, 1e-120), (0, 1e120)]
)
def test_angles_of_unknown_error_are_left_to_scipy(monkeypatch, offset, scale):
    monkeypatch.setattr(_linkage, "MAX_ROWS_TO_THE_BIT", 0)
    X = offset + scale * tied_rows("clean", 100, 3)
    expected = theirs.linkage(X, "average", "correlation")
    np.testing.assert_array_equal(ours.linkage(X, "average", "correlation"), expected)


@needs_unfused_scipy
def test_heights_are_scipys_to_the_bit_up_to_2000_rows():
    X = tied_rows("clean", 2000, 2)
    np.testing.assert_array_equal(ours.ward(X), theirs.ward(X))


@pytest.mark.parametrize("method", ["complete", "average", "ward"])
@needs_unfused_scipy
def test_rounded_places_need_no_matrix(method):
    X = np.random.default_rng(0).normal(size=(4000, 2)).round(2)
    assert peak_memory(lambda: ours.linkage(X, method)) < 1500 * len(X)
    assert_scipys_merges(X, method)


@pytest.mark.parametrize("method", ["complete", "average"])
def test_many_columns_need_no_large_matrix(monkeypatch, method):
    tune(monkeypatch, max_matrix_bytes=50e6)
    X = tied_rows("copies", 4000, 8) @ np.random.default_rng(0).normal(size=(8, 30))
    prefer(monkeypatch, "lists")
    assert peak_memory(lambda: ours.linkage(X, method)) < len(X) ** 2
    assert_scipys_merges(X, method)


def test_rows_that_outgrow_their_memory_are_left_to_the_matrix(monkeypatch, small_pieces, caplog):
    monkeypatch.setattr(_linkage, "MAX_ROWS_TO_THE_BIT", 0)
    usual = one_chain._with_rows
    monkeypatch.setattr(one_chain, "_with_rows", lambda *a: usual(*a)._replace(matrix_bytes=1000))
    with caplog.at_level("DEBUG", "fastlinkage"):
        assert_scipys_merges(tied_rows("clean", 300, 30), "complete", "canberra")
    assert "gives up, since too many clusters need a row" in caplog.text


@needs_unfused_scipy
def test_searches_that_spend_their_budget_are_left_to_the_matrix(monkeypatch, small_pieces, caplog):
    monkeypatch.setattr(_linkage, "MAX_ROWS_TO_THE_BIT", 0)
    # In so many dimensions a list proves little, so nearly every row is measured on its own.
    X = tied_rows("clean", 600, 70)
    with caplog.at_level("DEBUG", "fastlinkage"):
        Z = ours.linkage(X, "complete", "cityblock")
    assert "gives up, since its searches have taken too long" in caplog.text
    np.testing.assert_array_equal(Z, theirs.linkage(X, "complete", "cityblock"))


@pytest.mark.parametrize("method", REDUCIBLE)
@needs_unfused_scipy
def test_a_few_distinct_rows_need_only_their_own_matrix(monkeypatch, method):
    monkeypatch.setattr(_linkage, "linkage_to_the_bit", None)
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(40, 30)).astype(float)[rng.integers(40, size=2400)]
    assert_scipys_merges(X, method)


@pytest.mark.parametrize("metric", ANGLES)
@needs_unfused_scipy
def test_angles_that_mostly_tie_are_scipys_to_the_bit(monkeypatch, caplog, metric):
    monkeypatch.setattr(_linkage, "MAX_ROWS_TO_THE_BIT", 0)
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(k)[rng.integers(k, size=500)] for k in (3, 10, 40)])
    for method in ("single", "average"):
        caplog.clear()
        with caplog.at_level("DEBUG", "fastlinkage"):
            Z = ours.linkage(X, method, metric)
        assert "a sample shows too many near-ties" in caplog.text
        np.testing.assert_array_equal(Z, theirs.linkage(X, method, metric))


def test_a_large_clump_goes_straight_to_the_matrix(caplog):
    X = tied_rows("clean", 2400, 100)
    X[::2] = X[1] + 1e-5 * X[::2]
    with caplog.at_level("DEBUG", "fastlinkage"):
        assert_scipys_merges(X, "ward")
    assert "route='means'" in caplog.text
    assert "one chain merges" not in caplog.text


def test_lists_that_would_not_fit_are_not_made(monkeypatch):
    X = tied_rows("clean", 3000, 30)
    monkeypatch.setattr(memory, "free_memory", lambda: 4e6)
    monkeypatch.setattr(memory, "_ALWAYS_AVAILABLE", 0)
    assert peak_memory(lambda: ours.linkage(X, "complete", "cityblock")) < 4e6
