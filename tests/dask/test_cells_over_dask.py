import pickle
from unittest import mock

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import SHAPES, sample
from tuning import force_cells, prefer, tune

import fastlinkage as fl
import fastlinkage.dask as fld
from fastlinkage._neighbors.filters import DenseFilters, Frame
from fastlinkage.dask import _blocks, _cells, _close_pairs, _plan, _reading, _scheduler


@pytest.fixture(autouse=True)
def meetings(monkeypatch):
    """Have every search use cells, in groups of 30 rows, and record its meetings."""
    monkeypatch.setattr(_blocks, "MAX_BLOCK_ROWS", 30)
    monkeypatch.setattr(_cells, "BLOCKS_PER_GROUP", 1)
    monkeypatch.setattr(_reading, "MAX_LOCAL_ROWS", 0)
    force_cells(monkeypatch, min_filter_return=0)
    prefer(monkeypatch, "boruvka")
    with (
        dask.config.set(scheduler="synchronous"),
        mock.patch.object(_cells, "_meet", autospec=True, side_effect=_cells._meet) as made,
    ):
        yield made


def assert_same_components(X, threshold, chunk=50, **options):
    options |= {"threshold": threshold, "method": "single"}
    ours = fld.cluster(da.from_array(X, (chunk, -1)), **options)
    merges = fl.linkage(X, metric=options.get("metric"), algorithm="prim")
    expected = fl.Dendrogram(merges).cut(height=threshold)
    assert_array_equal(ours.labels, expected)


@pytest.mark.parametrize("share_of_guests", [0.25, np.inf])
@pytest.mark.parametrize("shape", sorted(set(SHAPES) - {"one point"}))
def test_no_pair_at_the_threshold_is_lost(monkeypatch, meetings, shape, share_of_guests):
    monkeypatch.setattr(_cells, "MAX_SHARE_OF_GUESTS", share_of_guests)
    X = sample(shape, 130, 8)
    assert_same_components(X, fl.linkage(X)[110, 2])
    assert meetings.called


@pytest.mark.parametrize("centers_per_root", [0.01, 1, 20])
@pytest.mark.parametrize("chunk", [7, 150])
def test_the_cells_and_the_chunks_change_nothing(monkeypatch, meetings, centers_per_root, chunk):
    tune(monkeypatch, centers_per_root=centers_per_root)
    X = sample("blobs", 150, 24).astype(np.float32)
    assert_same_components(X, fl.linkage(X, metric="cosine")[90, 2], chunk, metric="cosine")
    assert meetings.called


def test_tasks_and_traffic_grow_with_the_pairs_that_survive(monkeypatch, meetings):
    monkeypatch.setattr(_cells, "MAX_SHARE_OF_GUESTS", np.inf)
    n_groups = 20
    assert_same_components(sample("even line", 30 * n_groups, 8), 1)
    groups = [call.args[1] for call in meetings.call_args_list]
    assert n_groups < len(groups) < 3 * n_groups
    # Pairs of blocks would send each row n_groups / 2 times.
    assert sum(len(guests) for sides in groups for guests in sides[1:]) < 2 * 30 * n_groups


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_pairs_that_the_quantized_rows_leave_in_doubt_are_measured(meetings, metric, offset):
    """Each row has a partner at about the threshold, on either side of it by up to a thousandth."""
    rng = np.random.default_rng(0)
    frames = np.linalg.qr(rng.normal(size=(80, 16, 2)))[0]
    angles = 0.1 * (1 + rng.choice([-1, 1], 80) * np.geomspace(1e-12, 1e-3, 80))[:, None]
    X = np.vstack(
        [frames[..., 0], np.cos(angles) * frames[..., 0] + np.sin(angles) * frames[..., 1]]
    )
    X = X if metric == "cosine" else X + offset
    threshold = fl.linkage(X, metric=metric)[40, 2]
    assert_same_components(X, threshold, metric=metric)
    ours = fld.butina(da.from_array(X, (50, -1)), threshold, metric=metric)
    assert_array_equal(ours.labels, fl.butina(X, threshold, metric=metric).labels)
    assert meetings.called


def test_only_the_rows_in_doubt_meet_unquantized(meetings):
    X = sample("blobs", 150, 24)
    with mock.patch.object(_close_pairs, "_by_routes", wraps=_close_pairs._by_routes) as exact:
        assert_same_components(X, fl.linkage(X)[90, 2])
    (call,) = exact.call_args_list
    assert 2 <= len(call.args[1]) <= 10


def test_rows_in_doubt_meet_only_those_that_they_are_near(meetings):
    """At so low a threshold the bounds settle no pair. One clump of such rows outgrows a block."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(101, 24)).repeat([70, *[2] * 100], axis=0)
    X += 1e-7 * rng.normal(size=X.shape)
    with mock.patch.object(_close_pairs, "_by_routes", wraps=_close_pairs._by_routes) as exact:
        assert_same_components(X, fl.linkage(X)[100, 2])
    assert [len(call.args[1]) for call in exact.call_args_list] == [70, *[30] * 6, 20]


def test_shrunk_columns_prove_no_pair_close(monkeypatch, meetings):
    def shrunk(space, n, query, job):
        factors = np.append(1e-3, np.ones(7))
        return DenseFilters(1, is_quantized=True, frame=Frame.of(space)._replace(factors=factors))

    monkeypatch.setattr(_plan, "choose_filters", shrunk)
    X = sample("blobs", 130, 8) * np.append(100, np.ones(7))
    assert_same_components(X, fl.linkage(X)[60, 2])
    assert meetings.called


def test_every_part_of_a_search_can_travel(monkeypatch, meetings):
    call = _scheduler._InJob.__call__

    def elsewhere(self, *arguments):
        buffers = []
        message = pickle.dumps(call(self, *arguments), 5, buffer_callback=buffers.append)
        odd = [memoryview(bytearray(b"_" + buffer.raw()))[1:] for buffer in buffers]
        return pickle.loads(message, buffers=odd)

    monkeypatch.setattr(_scheduler._InJob, "__call__", elsewhere)
    monkeypatch.setattr(_cells, "MAX_SHARE_OF_GUESTS", 1)
    X = sample("blobs", 150, 24)
    assert_same_components(X, fl.linkage(X)[90, 2])
    assert meetings.called


def test_pairs_of_blocks_remain_where_cells_do_not_pay(monkeypatch, meetings):
    tune(monkeypatch, max_cell_share=0.8)
    X = np.random.default_rng(0).normal(size=(100, 40))
    assert_same_components(X, fl.linkage(X)[50, 2])
    assert not meetings.called
