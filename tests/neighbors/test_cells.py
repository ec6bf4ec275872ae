"""Cells must give what the pass over all pairs gives, to the bit, wherever their bound is weak."""

import logging
import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist
from tuning import force_cells, prefer, shrink_pieces, tune

import fastlinkage as fl
from fastlinkage._kernels.base.simd import Formula
from fastlinkage._kernels.distance.close_pairs import PairList
from fastlinkage._kernels.distance.points import PointSpace
from fastlinkage._kernels.filters.cells import Cells, Centers, blurs_of
from fastlinkage._neighbors import cell_trial, cells, farthest_first
from fastlinkage._neighbors.all_pairs import nearest_lists, renew_lists
from fastlinkage._neighbors.cell_layouts import layouts
from fastlinkage._neighbors.filters import Query, quantize
from fastlinkage._runtime.job import Job

N = 400


def blobs(rng, n=N, width=6):
    return rng.normal(size=(n, width)) + 4 * rng.normal(size=(12, width))[rng.integers(12, size=n)]


# Of a grid, many rows lie on the planes between cells, and many pairs are exactly at a threshold.
# On a line, the bound is the distance itself.
ROWS = {
    "blobs": blobs,
    "grid": lambda rng: rng.integers(5, size=(N, 5)).astype(float),
    "line": lambda rng: rng.permutation(N)[:, None] * np.ones(4),
    "few distinct rows": lambda rng: blobs(rng, 9)[rng.integers(9, size=N)],
    "half in a clump": lambda rng: np.vstack([blobs(rng, N // 2), 1e-9 * blobs(rng, N // 2)]),
    "offset": lambda rng: 1e9 + blobs(rng),
    "half offset": lambda rng: blobs(rng) + 1e9 * rng.integers(2, size=(N, 1)),
    "outliers": lambda rng: blobs(rng) * np.where(np.arange(N) % 150, 1, 1e30)[:, None],
    "tiny": lambda rng: 1e-100 * blobs(rng),
}


@pytest.fixture(params=ROWS)
def X(request):
    return ROWS[request.param](np.random.default_rng(0))


def space_of(X):
    return PointSpace(X, Formula.EUCLIDEAN, float(np.ptp(X, axis=0).sum()))


def cells_within(space, limit, job):
    return cells.filters_and_cells(space, Query.within(space.size, limit), job)[1]


def low_distance(X, metric="euclidean"):
    return np.quantile(pdist(X, metric), 0.01, method="lower")


@pytest.fixture
def compare(monkeypatch, caplog):
    """Check that a call gives the same arrays without cells and with them, and that they ran."""
    shrink_pieces(monkeypatch)
    prefer(monkeypatch, "components", "boruvka", "means", "lists")
    caplog.set_level(logging.DEBUG, "fastlinkage")

    def smallest_first(*arguments):
        return reversed(list(layouts(*arguments)))

    def check(call, **changes):
        tune(monkeypatch, max_cell_share=0)
        expected = call(1)
        for n_jobs, centers_per_root, order in (1, 0.3, smallest_first), (2, 2, layouts):
            monkeypatch.setattr(cell_trial, "layouts", order)
            caplog.clear()
            force_cells(monkeypatch, centers_per_root=centers_per_root, **changes)
            for ours, theirs in zip(call(n_jobs), expected, strict=True):
                assert_array_equal(ours, theirs)
            assert "cells leave" in caplog.text

    return check


@pytest.mark.parametrize("placing", ["equal", "nearly equal", "far away", "among the rows"])
def test_any_centres_and_any_assignment_keep_every_pair(X, placing):
    rng, space, items, limit = np.random.default_rng(1), space_of(X), np.arange(N), low_distance(X)
    places = {
        "equal": X[[0, 0, 0, 1, 1, 1]],
        "nearly equal": X[0] * (1 + 1e-5 * rng.normal(size=(6, X.shape[1]))),
        "far away": X[:6] + 100 * X.std() * np.arange(6)[:, None],
        "among the rows": X[:6],
    }[placing]
    with Job(1) as job:
        points = quantize(space_of(np.vstack([X, places])), job)
    centers = Centers(points, N + np.arange(6))
    owners, squares = centers.assign(points, items)
    # A tenth of the rows are put with the last centre, whether or not that is their nearest.
    last, strays = Centers(points, np.array([N + 5])), items[::10].copy()
    owners[strays], squares[strays] = 5, last.assign(points, strays)[1]

    members = Cells(items, owners, squares, blurs_of(points, items), 0, 90)
    ranges = members.ranges(2, 150)
    index = cells.CellIndex(
        space, lambda items: (points, items), centers, members, members, ranges, 0
    )
    found = PairList(lambda count: None)
    for first, last in ranges:
        index.list_pairs(limit, found, first, last)
    expected = np.argwhere(np.triu(space.distances(items, items) <= limit, 1))
    assert sorted(found.arrays()[0].tolist()) == expected.tolist()


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("length", [1, 20])
def test_lists_are_those_of_the_plain_pass(X, compare, length, is_shuffled):
    def lists(n_jobs):
        with Job(n_jobs) as job:
            found = nearest_lists(space_of(X), length, job, is_shuffled=is_shuffled)
            first = [array.copy() for array in found.arrays()]
            limit = 3 * low_distance(X)
            renew_lists(found, np.arange(0, N, 3), np.arange(N) // 150, limit, is_shuffled, job)
        return *first, *found.arrays()

    compare(lists)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_searches_within_a_radius(X, compare, metric):
    limit = low_distance(X, metric)

    def results(n_jobs):
        options = {"metric": metric, "n_jobs": n_jobs}
        return (
            fl.cluster(X, threshold=limit, method="single", **options).labels,
            fl.threshold_graph(X, limit, **options).edges,
            fl.butina(X, limit, **options).labels,
            fl.assign(X[100:], X[:100], threshold=limit, **options).labels,
            fl.assign(X[100:], X[:100], **options).labels,
        )

    compare(results)


@pytest.mark.parametrize("name", ["blobs", "grid", "half in a clump", "outliers"])
@pytest.mark.parametrize(
    "options",
    [
        {"method": "single"},
        {"method": "single", "min_samples": 6},
        {"method": "ward"},
        {"method": "ward", "weights": 10.0 ** np.linspace(-3, 3, N)},
        {"method": "average", "metric": "cosine"},
        {"method": "complete"},
    ],
    ids=lambda options: "-".join([options["method"], *list(options)[1:]]),
)
def test_trees_are_the_same_to_the_bit(compare, name, options):
    X = ROWS[name](np.random.default_rng(2)) + 1
    compare(lambda n_jobs: [fl.linkage(X, n_jobs=n_jobs, **options)])


@pytest.mark.parametrize("stop", ["k", "radius"])
def test_gonzalez_makes_the_same_picks(X, compare, monkeypatch, stop):
    if len(np.unique(X, axis=0)) < 100:
        X = X + np.arange(N)[:, None] % 50
    monkeypatch.setattr(farthest_first, "_ITEMS_PER_LONG_LISTED", 2)
    options = {"k": 150} if stop == "k" else {"radius": low_distance(X) / 2}

    def results(n_jobs):
        found = fl.gonzalez(X, n_jobs=n_jobs, **options)
        return found.centers, found.labels, found.distances, found.radii

    tune(monkeypatch, shortlist=1)
    compare(results)


def test_lists_hand_over_when_the_budget_is_spent(compare, caplog):
    X = blobs(np.random.default_rng(3))
    compare(lambda n_jobs: [fl.linkage(X, "single", n_jobs=n_jobs)], cell_budget=0.05)
    assert "spent their budget" in caplog.text


def test_the_trial_takes_cells_only_where_they_skip_pairs(monkeypatch):
    tune(monkeypatch, min_cell_return=0, min_filter_return=1e9)
    rng = np.random.default_rng(4)
    with Job(1) as job:
        for X, pays in (blobs(rng, 6000, 60), True), (rng.normal(size=(6000, 60)), False):
            limit = low_distance(X[:500])
            assert (cells_within(space_of(X), limit, job) is not None) == pays


def test_cells_that_do_not_fit_are_left_out(monkeypatch):
    force_cells(monkeypatch)
    space = space_of(blobs(np.random.default_rng(5)))
    for max_memory, fits in (1e5, False), (1e7, True):
        with Job(1, max_memory=max_memory) as job:
            assert (cells_within(space, 1.0, job) is not None) == fits


def test_rows_that_outgrow_the_memory_are_read_a_few_cells_at_a_time(monkeypatch, caplog, tmp_path):
    np.save(tmp_path / "rows.npy", blobs(np.random.default_rng(6), 8000, 600).astype(np.float16))
    X = np.load(tmp_path / "rows.npy", mmap_mode="r")
    call = partial(fl.cluster, X, threshold=31.5, method="single", n_jobs=1)
    expected = call().labels
    assert 100 < expected.max() < 7900
    force_cells(monkeypatch, centers_per_root=0.5, min_filter_return=1e9)
    caplog.set_level(logging.DEBUG, "fastlinkage")
    tracemalloc.start()
    try:
        labels, peak = call(max_memory=1.2e7).labels, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(labels, expected)
    assert "whenever they are read" in caplog.text
    assert peak < 1.2e7


def test_a_sample_that_misses_the_structure(compare, monkeypatch):
    """Every sample comes from the first rows, which lie in one corner."""
    X = blobs(np.random.default_rng(7))
    X[: N // 2] = 20 + X[: N // 2] / 100
    monkeypatch.setattr(cell_trial, "_sample", lambda items, count, *_: items[: N // 2][:count])
    limit = low_distance(X[N // 2 :])

    def results(n_jobs):
        return fl.linkage(X, "ward", n_jobs=n_jobs), fl.threshold_graph(X, limit).edges

    compare(results)


def test_every_instruction_set_gives_the_same_lists(monkeypatch, each_instruction_set):
    space = space_of(ROWS["grid"](np.random.default_rng(8)))

    def neighbors():
        with Job(2) as job:
            return nearest_lists(space, 9, job, is_shuffled=True).arrays()[1]

    expected = neighbors()
    force_cells(monkeypatch)
    for found in each_instruction_set(neighbors):
        assert_array_equal(found, expected)
