"""The user's function as the metric, for one pair at a time or as `Batched`."""

import pickle
import threading
import time
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from samples import same_partition
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist

import fastlinkage as fl
from fastlinkage import hierarchy
from fastlinkage._input.batched import PacedBatches
from fastlinkage.estimators import HDBSCAN, AgglomerativeClustering, KCenter

# The first column numbers the rows, and the second is measured.
ROWS = np.column_stack([np.arange(70), np.random.default_rng(0).random(70)])
LABELS = np.arange(70) % 3

CALLS = {
    "pdist": lambda X, **options: fl.pdist(X, **options),
    "single": lambda X, **options: fl.linkage(X, "single", **options),
    "minimax": lambda X, **options: fl.linkage(X, "minimax", **options),
    "lists": lambda X, **options: fl.linkage(X, "average", algorithm="lists", **options),
    "min_samples": lambda X, **options: fl.linkage(X, min_samples=5, **options),
    "cluster": lambda X, **options: fl.cluster(X, threshold=0.1, **options).labels,
    "cover": lambda X, **options: fl.cover(X, 0.1, **options).distances,
    "butina": lambda X, **options: fl.butina(X, 0.1, **options).labels,
    "gonzalez": lambda X, **options: fl.gonzalez(X, 9, **options).centers,
    "solve": lambda X, **options: fl.solve(X, 3, **options).cost,
    "silhouette": lambda X, **options: fl.silhouette(X, LABELS, **options),
    "certify": lambda X, **options: fl.certify(X, LABELS, **options).cost,
}


def gap(a, b):
    return abs(a[1] - b[1])


def gaps(A, B):
    return np.abs(A[:, None, 1] - B[:, 1])


def recording(is_batched, record):
    """The metric, which also calls `record` with the numbers of each pair."""

    def of_pair(a, b):
        record(a[0], b[0])
        return gap(a, b)

    def of_batches(A, B):
        return [[of_pair(a, b) for b in B] for a in A]

    return fl.Batched(of_batches) if is_batched else of_pair


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("is_batched", [False, True])
def test_no_pair_is_measured_twice(name, is_batched):
    pairs = []
    metric = recording(is_batched, lambda a, b: pairs.append((min(a, b), max(a, b))))
    found = CALLS[name](ROWS, metric=metric, n_jobs=3)
    assert max(Counter(pairs).values()) == 1
    np.testing.assert_array_equal(found, CALLS[name](ROWS, metric=gap))


def test_threads_that_want_the_same_pair_wait_for_each_other():
    pairs = []

    def record(a, b):
        pairs.append((a, b))
        time.sleep(1e-5)

    fl.linkage(ROWS, min_samples=40, algorithm="boruvka", metric=recording(False, record), n_jobs=4)
    assert max(Counter(pairs).values()) == 1


def test_distances_that_do_not_fit_are_not_kept():
    X = np.random.default_rng(0).random((1500, 2))
    tight = fl.gonzalez(X, 3, metric=gap, max_memory=3e6)
    np.testing.assert_array_equal(tight.labels, fl.gonzalez(X, 3, metric=gap).labels)


@pytest.mark.parametrize(
    ("is_batched", "n_jobs", "n_threads"),
    [(False, None, 1), (False, 1, 1), (False, 3, 3), (True, 1, 1), (True, 3, 3), (True, None, 2)],
)
def test_the_threads_that_call_it(monkeypatch, is_batched, n_jobs, n_threads):
    monkeypatch.setattr("fastlinkage._runtime.job.usable_cores", lambda: 2)
    threads, have_all_come = set(), threading.Event()

    def record(a, b):
        threads.add(threading.get_ident())
        if len(threads) == n_threads:
            have_all_come.set()
        assert a == b or have_all_come.wait(20)

    fl.linkage(ROWS, metric=recording(is_batched, record), n_jobs=n_jobs)
    assert len(threads) == n_threads


@pytest.mark.parametrize("is_batched", [False, True])
def test_an_error_in_any_thread_ends_the_call(is_batched):
    def record(a, b):
        if {a, b} == {30, 50}:
            raise KeyError("no such pair")

    with pytest.raises(KeyError, match="no such pair"):
        fl.silhouette(ROWS, LABELS, metric=recording(is_batched, record), n_jobs=3)


def test_a_function_may_change_or_keep_its_arguments():
    def in_place(a, b):
        a -= b
        return abs(a[1])

    X, kept = ROWS[:9].copy(), []
    np.testing.assert_array_equal(fl.pdist(X, in_place), pdist(ROWS[:9], gap))
    np.testing.assert_array_equal(X, ROWS[:9])
    fl.pdist(X, lambda a, b: kept.append((a, b[:1])) or 0)
    pairs = {(a[0], b[0]) for a, b in kept if a[0] != b[0]}
    assert pairs == set(zip(*np.triu_indices(9, 1), strict=True))


SERIES = np.random.default_rng(0).integers(9, size=(12, 5, 3))


@pytest.mark.parametrize("form", [np.asarray, list, np.ndarray.tolist, lambda X: pd.Series([*X])])
def test_items_may_be_arrays_of_any_shape(form):
    def of_pair(a, b):
        assert (a.shape, a.dtype) == ((5, 3), np.float64)
        return np.abs(a - b).sum()

    def of_batches(A, B):
        return np.abs(A[:, None] - B).sum(axis=(2, 3))

    flat = SERIES.reshape(12, -1)
    for metric in of_pair, fl.Batched(of_batches):
        np.testing.assert_array_equal(fl.pdist(form(SERIES), metric), pdist(flat, "cityblock"))
        centers = fl.gonzalez(form(SERIES), 3, metric=metric)
        np.testing.assert_array_equal(centers.assign(form(SERIES)), centers.labels)
        model = KCenter(3, metric=metric).fit(form(SERIES))
        np.testing.assert_array_equal(model.predict(form(SERIES)), model.labels_)


def test_batches_of_other_items_are_arrays_of_objects():
    def length_gaps(A, B):
        return [[abs(len(a) - len(b)) for b in B] for a in A]

    for items in ["a", "abc", "abcd"], [np.ones((n, 2)) for n in (1, 3, 4)]:
        assert fl.pdist(items, fl.Batched(length_gaps)).tolist() == [2, 3, 1]


def test_batched_serves_the_adapters_and_takes_parameters():
    metric = fl.Batched(gaps)
    expected = hierarchy.linkage(ROWS, "average", gap)
    np.testing.assert_array_equal(hierarchy.linkage(ROWS, "average", metric), expected)
    for model in AgglomerativeClustering(3, linkage="average"), HDBSCAN():
        labels = model.set_params(metric=metric).fit_predict(ROWS)
        assert same_partition(labels, model.set_params(metric=gap).fit_predict(ROWS))
    scaled = fl.Batched(lambda A, B, scale: scale * gaps(A, B))
    np.testing.assert_array_equal(fl.pdist(ROWS, scaled, scale=2), 2 * pdist(ROWS, gap))
    assert metric(ROWS[0], ROWS[1]) == gap(ROWS[0], ROWS[1])


def test_a_result_pickles_with_its_batched_function():
    result = pickle.loads(pickle.dumps(fl.cluster(ROWS, k=3, metric=fl.Batched(cdist))))
    assert result.metric == fl.Batched(cdist)
    assert fl.cost(ROWS, result) == pytest.approx(fl.cost(ROWS, result.labels))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda A, B: gaps(B, A), r"must give a row for each item.*but it gave \(\d+, \d+\)"),
        (lambda A, B: gaps(A, B).ravel(), r"here, but it gave \(\d+,\)"),
        (lambda A, B: -gaps(A, B), r"gives -0.\d+ between row \d+ and row \d+"),
        (lambda A, B: 1 - gaps(A, B), r"pass metric=Batched\(lambda a, b: 1 - f\(a, b\)\)"),
    ],
)
def test_wrong_batches_are_errors(function, message):
    with pytest.raises(ValueError, match=message):
        fl.linkage(ROWS, metric=fl.Batched(function))


def test_batched_needs_a_function():
    with pytest.raises(TypeError, match="takes a function"):
        fl.Batched("euclidean")


@pytest.mark.parametrize("is_batched", [False, True])
@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_new_series_of_one_length_are_measured_against_those_of_many(form, is_batched):
    def gap(a, b):
        return abs(sum(a) - sum(b))

    metric = fl.Batched(lambda A, B: [[gap(a, b) for b in B] for a in A]) if is_batched else gap
    old, new = [[1], [4, 5], [10, 10, 10]], form([[14, 14], [1, 1]])
    found = fl.assign(new, old, metric=metric)
    assert (found.labels.tolist(), found.distances.tolist()) == ([2, 0], [2, 1])
    assert fl.gonzalez(old, 3, metric=metric).assign(new[:1]).tolist() == [1]
    assert fl.cover(old, 7, candidates=new, metric=metric).labels.tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("per_call", "per_pair", "largest"), [(0, 1e-6, 4096), (5, 1e-6, 4096), (0, 1e-3, 64)]
)
def test_batches_grow_until_their_pairs_take_long(per_call, per_pair, largest, monkeypatch):
    sizes = []

    def gaps_and_sizes(A, B):
        sizes.append(len(A) * len(B))
        found, A[:], B[:] = cdist(A, B), 0, 0
        return found

    clock = SimpleNamespace(monotonic=lambda: per_call * len(sizes) + per_pair * sum(sizes))
    monkeypatch.setattr("fastlinkage._input.batched.time", clock)
    X = np.random.default_rng(0).random((700 if largest > 64 else 100, 2))
    assert fl.pdist(X, fl.Batched(gaps_and_sizes), n_jobs=1).tolist() == pdist(X).tolist()
    assert largest <= max(sizes) < 4 * largest


def test_no_batch_is_empty_after_another_thread_has_lowered_the_size(monkeypatch):
    def gaps_and_lower(A, B):
        assert len(A) * len(B) > 0
        batches._max_pairs = 1
        return cdist(A, B)

    # The first call is quick and the rest are slow, so the size does not grow again.
    times = iter([0, 0, *range(1000)])
    monkeypatch.setattr(
        "fastlinkage._input.batched.time", SimpleNamespace(monotonic=times.__next__)
    )
    batches = PacedBatches(fl.Batched(gaps_and_lower), {})
    batches._max_pairs = 64
    np.testing.assert_array_equal(batches(ROWS[:8], ROWS), cdist(ROWS[:8], ROWS))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda D: np.ma.masked_greater(D, 0), "gives nan between"),
        (lambda D: D + 1j, "real numbers"),
        (csr_array, "dense array"),
    ],
)
def test_a_batch_s_distances_are_not_reinterpreted(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fl.pdist(ROWS, fl.Batched(lambda A, B: change(cdist(A, B))))


def test_huge_distances_are_refused_only_where_they_are_added_up():
    X, labels = np.random.default_rng(0).random((40, 2)), np.arange(40) % 2

    def huge(a, b):
        return 1e308 * float(np.hypot(*(a - b)))

    heights = fl.linkage(X, "complete", huge)[:, 2]
    np.testing.assert_allclose(heights / 1e308, fl.linkage(X, "complete")[:, 2])
    for call in (
        lambda: fl.linkage(X, "average", huge),
        lambda: fl.representatives(X, labels, metric=huge),
        lambda: fl.silhouette(X, labels, metric=huge),
        lambda: fl.assign(X[:3] + 0.1, X, labels, method="average", metric=huge),
    ):
        with pytest.raises(ValueError, match=r"added up must be at most 1e\+260"):
            call()
