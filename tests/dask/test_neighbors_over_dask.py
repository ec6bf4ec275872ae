"""`butina`, `assign` and `min_samples`, against one machine."""

from unittest import mock

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from replay import replay
from samples import SHAPES, sample, square
from tuning import force_cells, prefer, tune

import fastlinkage as fl
import fastlinkage.dask as fld
from fastlinkage.dask import _blocks, _butina, _cells, _close_pairs, _lists, _reading

METRICS = [
    ("cosine", {}),
    ("minkowski", {"p": 3}),
    ("euclidean", {"w": np.arange(1, 13)}),
    ("seuclidean", {"V": np.arange(1, 13)}),
    ("jaccard", {}),
    ("russellrao", {}),
    (lambda a, b: abs(a[0] - b[0]), {}),
]


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(_blocks, "MAX_BLOCK_ROWS", 40)
    monkeypatch.setattr(_reading, "MAX_LOCAL_ROWS", 0)
    tune(monkeypatch, spanning_list_length=2)
    with dask.config.set(scheduler="synchronous"):
        yield


def chunked(X):
    return da.from_array(X, (35, -1))


def rows_for(metric, n, seed=0):
    X = sample("blobs", n, 12, seed=seed)
    return X > 0 if metric in ("jaccard", "russellrao") else X


def assert_same(ours, theirs, *names):
    for name in ("labels", "metric", *names):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize("search", ["by_cells", "by_sweep", "by_routes"])
@pytest.mark.parametrize("shape", ["blobs", "few values", "duplicates", "even line", "offset"])
def test_butina_by_each_search(monkeypatch, shape, search):
    X = sample(shape, 170, 6)
    threshold = fl.linkage(X)[155, 2]
    expected = fl.butina(X, threshold)
    prefer(monkeypatch, "tree" if search == "by_routes" else "boruvka")
    if search == "by_cells":
        force_cells(monkeypatch)
        monkeypatch.setattr(_cells, "MAX_SHARE_OF_GUESTS", 1)
    kind = _close_pairs.AllPairs
    with mock.patch.object(kind, search, autospec=True, side_effect=getattr(kind, search)) as s:
        assert_same(fld.butina(chunked(X), threshold), expected, "centers")
    assert s.called


@pytest.mark.parametrize(("metric", "parameters"), METRICS)
def test_butina_by_each_kind_of_metric(metric, parameters):
    X, options = rows_for(metric, 90), {"metric": metric, **parameters}
    threshold = fl.linkage(X, **options)[60, 2]
    ours = fld.butina(chunked(X), threshold, **options)
    assert_same(ours, fl.butina(X, threshold, **options), "centers")


@pytest.mark.parametrize("n", [1, 90])
def test_one_distinct_row(n):
    X = sample("one point", n, 3)
    assert_same(fld.butina(chunked(X), 0), fl.butina(X, 0), "centers")
    assert_array_equal(fld.linkage(chunked(X), min_samples=n), fl.linkage(X, min_samples=n))


@pytest.mark.parametrize("sample_misses", [False, True])
@pytest.mark.parametrize("max_memory", [1, 20_000])
@pytest.mark.parametrize("shape", ["blobs", "few values", "duplicates"])
def test_butina_keeps_no_pairs_if_they_are_too_many(monkeypatch, shape, max_memory, sample_misses):
    if sample_misses:
        monkeypatch.setattr(_butina, "share_within", lambda *_: 0)
    X = sample(shape, 150, 6)
    threshold = np.quantile(fl.pdist(X), 0.3)
    with mock.patch.object(_butina, "_counts", wraps=_butina._counts) as counts:
        ours = fld.butina(chunked(X), threshold, max_memory=max_memory)
    assert_same(ours, fl.butina(X, threshold), "centers")
    assert counts.called or shape == "duplicates"


@pytest.mark.parametrize("threshold", [None, 3])
@pytest.mark.parametrize("method", ["complete", "average", "centroid", "ward"])
def test_assign_by_each_method(method, threshold):
    new, X = np.split(sample("blobs", 260, 4), [60])
    # There is noise, a cluster that is larger than a block, and a block of lone rows.
    labels = np.append(fl.cluster(X[:150], 4).labels - 1, np.arange(10, 60))
    labels[:50] = 0
    options = {"method": method, "threshold": threshold}
    ours, theirs = (
        fld.assign(new, chunked(X), labels, **options),
        fl.assign(new, X, labels, **options),
    )
    assert_same(ours, theirs)
    assert_allclose(ours.distances, theirs.distances, rtol=1e-12)


def test_assign_gives_a_tie_to_the_cluster_that_begins_earliest():
    new, X = np.split(sample("few values", 260, 3), [60])
    labels = np.random.default_rng(0).integers(90, size=len(X))
    ours = fld.assign(new, chunked(X), labels, method="complete")
    assert_same(ours, fl.assign(new, X, labels, method="complete"), "distances")


@pytest.mark.parametrize("threshold", [None, 1])
@pytest.mark.parametrize("shape", ["blobs", "few values", "duplicates"])
def test_assign_breaks_ties_as_one_machine_does(shape, threshold):
    new, X = np.split(sample(shape, 450, 4), [60])
    numbers = np.arange(len(X)) % 7 - 1
    for labels in (None, numbers, numbers.astype(str)):
        ours = fld.assign(chunked(new), chunked(X), labels, threshold=threshold)
        assert_same(ours, fl.assign(new, X, labels, threshold=threshold), "distances")


@pytest.mark.parametrize(("metric", "parameters"), METRICS)
def test_assign_takes_the_metric_of_a_result(metric, parameters):
    new, X = rows_for(metric, 30, seed=1), rows_for(metric, 90)
    result = fl.cluster(X, 5, metric=metric, **parameters)
    assert_same(fld.assign(new, chunked(X), result), fl.assign(new, X, result), "distances")


def test_assign_names_the_fault_in_the_new_rows():
    X = sample("blobs", 90, 4)
    with pytest.raises(ValueError, match="new_rows has 3 columns, but X has 4"):
        fld.assign(X[:, :3], chunked(X))
    new = X.copy()
    new[77, 2] = np.nan
    with pytest.raises(ValueError, match=r"new_rows .*nan at row 77, column 2"):
        fld.assign(chunked(new), chunked(X))


@pytest.mark.parametrize("min_samples", [1, 4, 30])
@pytest.mark.parametrize("shape", SHAPES)
def test_min_samples_gives_a_tree_of_mutual_reachability(shape, min_samples):
    X = sample(shape, 100, 5)
    distances = square(X)
    cores = np.sort(distances)[:, min_samples - 1]
    reachability = np.maximum(distances, np.maximum.outer(cores, cores))
    np.fill_diagonal(reachability, 0)
    Z = fld.linkage(chunked(X), min_samples=min_samples)
    replay(Z, reachability, "single")
    assert_array_equal(Z[:, 2], fl.linkage(X, min_samples=min_samples)[:, 2])


@pytest.mark.parametrize("metric", ["cosine", "cityblock", "jaccard"])
def test_min_samples_with_weights_and_a_threshold(metric):
    X = rows_for(metric, 80)[np.arange(110) % 80]
    options = {"metric": metric, "min_samples": 6}
    heights = fl.minimum_spanning_tree(X, **options).weights
    assert_array_equal(fld.minimum_spanning_tree(chunked(X), **options).weights, heights)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(X))
    options |= {"threshold": heights[70], "method": "single", "weights": weights}
    assert_same(fld.cluster(chunked(X), **options), fl.cluster(X, **options))


@pytest.mark.parametrize(
    ("metric", "parameters"),
    [*METRICS[2:4], ("mahalanobis", {"VI": np.eye(12) + 0.1})],
    ids=["w", "V", "VI"],
)
def test_min_samples_fits_a_metric_as_one_machine_does(metric, parameters):
    X, options = rows_for(metric, 280), {"metric": metric, "min_samples": 4, **parameters}
    ours = fld.linkage(da.from_array(X, (100, -1)), **options)
    assert_array_equal(ours[:, 2], fl.linkage(X, **options)[:, 2])


@pytest.mark.parametrize("min_samples", [None, 4, 50])
@pytest.mark.parametrize("shape", ["blobs", "few values", "offset", "even line", "duplicates"])
def test_lists_from_groups_of_cells(monkeypatch, shape, min_samples):
    X = sample(shape, 130, 6)
    expected = fl.linkage(X, min_samples=min_samples)
    force_cells(monkeypatch, min_filter_return=0)
    prefer(monkeypatch, "boruvka")
    with mock.patch.object(_lists, "ListSearch", wraps=_lists.ListSearch) as searches:
        Z = fld.linkage(chunked(X), min_samples=min_samples)
    assert_array_equal(Z[:, 2], expected[:, 2])
    assert_array_equal(fld.linkage(da.from_array(X), min_samples=min_samples), Z)
    assert searches.called


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda X: fld.assign(X, X, [0] * 9, method="ward", max_task_rows=8),
            NotImplementedError,
            "not distributed: raise max_task_rows",
        ),
        (lambda X: fld.assign(X, X, method="ward", metric="cosine"), ValueError, "only for Euclid"),
        (lambda X: fld.assign(X, X, method="median"), ValueError, "method"),
        (lambda X: fld.linkage(X, "ward", min_samples=2), ValueError, "only for single"),
        (lambda X: fld.linkage(X, min_samples=10), ValueError, "at most the number"),
        (lambda X: fld.butina(X, -1), ValueError, "threshold"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(chunked(sample("blobs", 9, 2)))
