"""`cluster(apart=)`, against its definition: each merge joins the closest pair that may join."""

import logging
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from rapidfuzz.distance import Levenshtein
from scipy import sparse
from scipy.spatial.distance import cdist
from tuning import tune

import fastlinkage as fl
from fastlinkage._agglomerative.apart import apart_hierarchy
from fastlinkage._agglomerative.methods import resolve_method
from fastlinkage._input.graph import describe_with_gaps
from fastlinkage._runtime.job import Job
from fastlinkage._util.cutoffs import limit_for

METHODS = ["single", "complete", "average"]
TOLERANCE = 1e-12


def linkage_distances(D, members, weights, method):
    """The distance of each two clusters. A NaN in D is a pair that does not count."""
    counts = ~np.isnan(D)
    if method == "average":
        shares = members * weights
        totals = shares @ np.nan_to_num(D, posinf=0) @ shares.T
        with np.errstate(invalid="ignore"):
            means = totals / (shares @ counts @ shares.T)
        return np.where((members @ np.isinf(D) @ members.T) | np.isnan(means), np.inf, means)
    fold = np.fmin if method == "single" else np.fmax
    to_rows = np.array([fold.reduce(D[rows]) for rows in members])
    between = np.array([fold.reduce(to_rows[:, rows], axis=1) for rows in members])
    return np.where(np.isnan(between), np.inf, between)


def replay(X, D, sources, method, threshold, weights=None, metric=None, missing=math.inf):
    """Check every merge, that none is left to make, and that `cluster` gives their labels."""
    n, limit = len(D), limit_for("threshold", threshold)
    weights = np.ones(n) if weights is None else weights
    with Job() as job:
        given = describe_with_gaps(X, metric, {}, job, missing)
        Z = apart_hierarchy(given, resolve_method(method), limit, sources, job, weights).Z
    clash = (sources[:, None] == sources) & (sources >= 0)
    clusters = dict(enumerate(np.eye(n, dtype=bool)))

    def allowed_distances():
        members = np.array(list(clusters.values()))
        distances = linkage_distances(D, members, weights, method)
        distances[members @ clash @ members.T] = np.inf
        np.fill_diagonal(distances, np.inf)
        return distances

    for node, (a, b, height, _) in enumerate(Z[np.isfinite(Z[:, 2])], n):
        distances, places = allowed_distances(), list(clusters)
        assert height <= limit
        assert distances[places.index(a), places.index(b)] == pytest.approx(height, rel=TOLERANCE)
        assert height <= distances.min() * (1 + TOLERANCE)
        clusters[node] = clusters.pop(a) | clusters.pop(b)
    nearest = allowed_distances().min()
    assert nearest > threshold or nearest == np.inf

    apart = [None if source < 0 else f"file {source}" for source in sources]
    labels = fl.cluster(
        X,
        threshold=threshold,
        method=method,
        metric=metric,
        apart=apart,
        weights=weights,
        missing=missing,
    ).labels
    expected = np.array(list(clusters.values())).argmax(axis=0)
    assert np.array_equal(labels[:, None] == labels, expected[:, None] == expected)
    return len(clusters)


def random_sources(rng, n, kind):
    if kind == "many":
        return rng.integers(n, size=n)
    if kind == "unequal":
        return rng.choice(3, n, p=[0.84, 0.1, 0.06])
    sources = rng.integers(2 if kind == "two" else 3, size=n)
    return np.where(rng.random(n) < {"blanks": 0.6}.get(kind, 0), -1, sources)


@pytest.fixture(params=["edges", "hubs", "rounds", "matrix"])
def route(request, monkeypatch):
    changes = {
        "hubs": {"hub_degree": 2},
        "rounds": {"max_degree_apart": 1.5},
        "matrix": {"max_degree_apart": 4},
    }
    tune(monkeypatch, **changes.get(request.param, {}))
    return request.param


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["two", "three", "unequal", "blanks", "many"])
def test_each_merge_is_the_closest_that_may_be_made(method, kind, route, caplog):
    caplog.set_level(logging.DEBUG, "fastlinkage")
    rng = np.random.default_rng(len(method + kind + route))
    for threshold in (0.2, 0.5, np.inf):
        X = rng.random((45, 2))
        sources, weights = random_sources(rng, 45, kind), rng.uniform(0.1, 5, 45)
        assert 1 < replay(X, cdist(X, X), sources, method, threshold, weights) < 45
    assert route == "rounds" or ("on their matrix" in caplog.text) == (route == "matrix")
    assert ("a round" in caplog.text) == (route == "rounds")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["two", "three", "unequal", "blanks", "many"])
def test_copies_and_ties(method, kind, route):
    rng = np.random.default_rng(len(method + kind + route))
    for threshold in (0, 1, 2):
        X = rng.integers(4, size=(50, 2))
        sources = random_sources(rng, 50, kind)
        replay(X, cdist(X, X, "cityblock"), sources, method, threshold, metric="cityblock")


@pytest.mark.parametrize("method", METHODS)
def test_a_late_copy_of_a_row_that_every_source_has(method, route):
    # The first two rows are set aside, so the last one stands for a row that came before the rest.
    X = np.array([[0.0], [0], [10], [11], [20], [21], [0]])
    sources = np.array([0, 1, 0, 1, 0, 1, 0])
    assert replay(X, cdist(X, X), sources, method, 2) == 4


@pytest.mark.parametrize("method", METHODS)
def test_strings(method, route):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abc"), rng.integers(2, 6))) for _ in range(50)]
    D = np.array([[Levenshtein.distance(a, b) for b in words] for a in words], float)
    assert replay(words, D, random_sources(rng, 50, "three"), method, 2, metric="levenshtein") < 40


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("missing", [np.inf, 1.0, "ignore"])
@pytest.mark.parametrize("hub_degree", [2, 256])
def test_graphs(method, missing, hub_degree, monkeypatch):
    tune(monkeypatch, hub_degree=hub_degree)
    rng = np.random.default_rng(1)
    for kind in ("three", "blanks", "many"):
        upper = np.triu(rng.random((40, 40)) * (rng.random((40, 40)) < 0.4), 1)
        D = np.where(upper + upper.T, upper + upper.T, np.nan if missing == "ignore" else missing)
        sources = random_sources(rng, 40, kind)
        graph = sparse.csr_array(upper)
        assert replay(graph, D, sources, method, 0.7, metric="precomputed", missing=missing) < 25


@pytest.mark.parametrize("method", METHODS)
def test_given_distances_with_and_without_gaps(method, route):
    rng = np.random.default_rng(2)
    X, sources = rng.random((40, 2)), random_sources(rng, 40, "blanks")
    for D in (cdist(X, X), np.where(cdist(X, X) > 0.5, np.inf, cdist(X, X))):
        replay(D, D, sources, method, 0.4, metric="precomputed")


@pytest.mark.parametrize("method", METHODS)
def test_a_dense_component_of_blanks_beside_one_with_sources(method, monkeypatch):
    tune(monkeypatch, max_degree_apart=2)
    X = np.random.default_rng(3).random((50, 2)) + np.repeat([0, 9], 25)[:, None]
    replay(X, cdist(X, X), np.r_[[-1] * 25, np.arange(25) % 3], method, 0.6)


@pytest.mark.parametrize("method", METHODS)
def test_large_input_is_the_same_on_every_route_and_thread_count(method, monkeypatch):
    rng = np.random.default_rng(4)
    X, sources = rng.random((1500, 3)), rng.integers(400, size=1500)
    found = []
    for n_jobs, max_degree, hub_degree in [(1, 10**6, 256), (2, 10**6, 8), (2, 8, 256)]:
        tune(monkeypatch, max_degree_apart=max_degree, hub_degree=hub_degree)
        found.append(fl.cluster(X, threshold=0.35, method=method, apart=sources, n_jobs=n_jobs))
    assert all(np.array_equal(other.labels, found[0].labels) for other in found)
    assert len(np.unique(np.c_[found[0].labels, sources], axis=0)) == 1500
    assert found[0].sizes.max() > 10


def test_a_great_many_copies_from_one_source_need_no_pairs():
    X = np.r_[np.zeros(30_000), 0.5, 0.6, 9][:, None]
    apart = ["a"] * 30_000 + ["b", "c", "c"]
    found = fl.cluster(X, threshold=1, apart=apart, max_memory=1e8)
    assert sorted(found.sizes[found.sizes > 1]) == [3]


@pytest.mark.parametrize("kind", ["two", "unequal", "blanks"])
def test_an_infinite_threshold_takes_linear_memory(kind):
    rng = np.random.default_rng(5)
    X, sources = rng.random((12_000, 2)), random_sources(rng, 12_000, kind)
    apart = np.where(sources < 0, np.nan, sources)
    # The matrix would take 576 MB.
    labels = fl.cluster(X, threshold=np.inf, apart=apart, max_memory=7e7).labels
    assert len(np.unique(np.c_[labels, sources][sources >= 0], axis=0)) == (sources >= 0).sum()
    if kind == "two":
        assert labels.max() + 1 == np.bincount(sources).max()


def test_a_dense_component_of_one_source_needs_no_pairs():
    X = np.random.default_rng(5).random((20_000, 2))
    X[10_000:] = 9 + 1000 * X[10_000:]
    apart = np.r_[np.zeros(10_000), np.arange(10_000) % 3]
    assert fl.cluster(X, threshold=2, apart=apart, max_memory=3e7).labels[9_999] == 9_999


def test_the_rows_beside_a_dense_component_may_all_have_one_source(small_pieces):
    rng = np.random.default_rng(0)
    X = np.r_[rng.random((150, 8)), 9 + 99 * rng.random((40, 8))]
    assert replay(X, cdist(X, X), np.r_[np.arange(150) % 2, np.zeros(40, int)], "single", 2) == 115


def test_a_dense_component_that_cannot_fit_is_refused():
    # The two sources lie apart, so the rounds find only pairs that may not merge.
    apart = np.arange(20_000) % 2
    X = np.random.default_rng(5).random((20_000, 2)) + 2 * apart[:, None]
    with pytest.raises(MemoryError, match="lower the threshold"):
        fl.cluster(X, threshold=5, apart=apart, max_memory=1e8)


BIG = 2**60


@pytest.mark.parametrize(
    "apart",
    [
        ["a", "a", None, None, "b"],
        ["a", "a", "", " ", "b"],
        (-1, -1, math.nan, math.nan, 0),
        np.array(["a", "a", "", "", "b"]),
        np.ma.array([1, 1, 1, 1, 2], mask=[0, 0, 1, 1, 0]),
        np.array(["2020", "2020", "NaT", "NaT", "2021"], "M8[ns]"),
        pd.Series([BIG, BIG, None, None, BIG + 1], dtype="Int64"),
        pd.Series(["a", "a", None, None, "b"], dtype="category"),
        pd.Series(pd.to_datetime(["2020", "2020", None, None, "2021"])),
        pl.Series([BIG, BIG, None, None, BIG + 1]),
        pa.chunked_array([["a", "a"], [None, None, "b"]]),
    ],
    ids=lambda apart: type(apart).__name__,
)
def test_a_blank_is_free_in_every_form(apart):
    found = fl.cluster([[0], [9], [1], [1.5], [2.5]], threshold=20, apart=apart)
    assert found.labels.tolist() == [0, 1, 0, 0, 0]


def test_with_nothing_to_keep_apart_it_is_the_plain_call():
    X = np.random.default_rng(6).integers(9, size=(200, 2))
    plain = fl.cluster(X, threshold=3).labels
    for apart in ([None] * 200, range(200)):
        assert np.array_equal(fl.cluster(X, threshold=3, apart=apart).labels, plain)


def test_sizes_apply_to_the_merges_that_keep_sources_apart():
    X, apart = [[0], [0.1], [1], [2.5], [9]], list("aabcc")
    keywords = {"threshold": 3, "apart": apart}
    assert fl.cluster(X, **keywords).labels.tolist() == [0, 1, 1, 1, 2]
    assert fl.cluster(X, **keywords, min_size=2).labels.tolist() == [-1, 0, 0, 0, -1]
    assert fl.cluster(X, **keywords, max_size=2).labels.tolist() == [0, 1, 1, 2, 3]


def test_strict_leaves_out_merges_at_the_threshold():
    X, apart = [[0], [0], [0], [2]], [1, 2, 1, 2]
    assert fl.cluster(X, threshold=2, apart=apart).labels.tolist() == [0, 0, 1, 1]
    assert fl.cluster(X, threshold=2, strict=True, apart=apart).labels.tolist() == [0, 0, 1, 2]
    assert fl.cluster(X, threshold=0, strict=True, apart=apart).labels.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"k": 2, "threshold": None}, ValueError, "under a threshold"),
        ({"method": "ward"}, ValueError, "single, complete or average"),
        ({"method": "weighted"}, ValueError, "single, complete or average"),
        ({"method": "single", "min_samples": 2}, ValueError, "Leave min_samples out"),
        ({"connectivity": np.ones((3, 3))}, ValueError, "Leave connectivity out"),
        ({"algorithm": "heap"}, ValueError, "Leave algorithm out"),
        ({"apart": [1, 1]}, ValueError, "each of the 3 rows, not 2"),
        ({"apart": "abc"}, ValueError, r"apart=frame\['abc'\]"),
        ({"apart": True}, TypeError, "of type bool"),
        ({"apart": np.ones((3, 2))}, TypeError, r"shape \(3, 2\)"),
        ({"apart": [[1], [1], [2]]}, TypeError, "one name or number"),
        ({"apart": pd.Series([1, 1, 2], list("cba"))}, ValueError, "another order"),
    ],
)
def test_what_it_cannot_do_is_an_error(keywords, error, message):
    X = pd.DataFrame({"x": [0, 1, 5]}, list("abc"))
    with pytest.raises(error, match=message):
        fl.cluster(X, **{"threshold": 2, "apart": [1, 1, 2], **keywords})


def test_absent_pairs_within_the_threshold_are_an_error():
    graph = fl.threshold_graph([[0], [1], [5]], 1)
    with pytest.raises(ValueError, match="raise missing"):
        fl.cluster(graph, threshold=2, missing=2, apart=[1, 1, 2])
