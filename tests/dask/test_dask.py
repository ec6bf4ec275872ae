import gc
import logging
import os
import pickle
import tracemalloc
from unittest import mock

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from distributed.diagnostics.plugin import WorkerPlugin
from numpy.testing import assert_array_equal
from replay import replay
from samples import REDUCIBLE, SHAPES, sample, square
from tuning import prefer, tune

import fastlinkage as fl
import fastlinkage.dask as fld
from fastlinkage._kernels.distance.close_pairs import link_close_pairs
from fastlinkage._kernels.filters.folded import FoldedBits
from fastlinkage._neighbors.filters import DenseFilters, Frame, quantize
from fastlinkage._neighbors.projection import principal_axes, rounded
from fastlinkage.dask import (
    _blocks,
    _close_pairs,
    _copies,
    _filters,
    _gonzalez,
    _lists,
    _means,
    _plan,
    _reading,
    _scheduler,
    _spanning,
)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """The driver chooses the blocks, so this holds on worker processes too."""
    monkeypatch.setattr(_blocks, "MAX_BLOCK_ROWS", 300)
    monkeypatch.setattr(_reading, "MAX_LOCAL_ROWS", 0)
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def tiny_blocks(monkeypatch, small_blocks, small_pieces):
    monkeypatch.setattr(_blocks, "MAX_BLOCK_ROWS", 40)
    tune(monkeypatch, spanning_list_length=2, trees_per_root=1)
    tune(monkeypatch, spread_shortlist=6)
    monkeypatch.setattr(_gonzalez, "_MIN_PER_BLOCK", 1)


@pytest.fixture(scope="module")
def two_workers():
    if "TESTS_ARE_EMULATED" in os.environ:
        pytest.skip("a LocalCluster hangs under Wine and under qemu")
    # Even with no dashboard the scheduler serves HTTP, and its usual port may be taken.
    options = {
        "host": "127.0.0.1",
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "silence_logs": logging.CRITICAL,
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as workers:
        yield workers


@pytest.fixture
def client(two_workers, small_blocks):
    with dask.config.set(scheduler=None), Client(two_workers) as client:
        yield client


def chunked(X):
    """Uneven chunks, some of them empty, that also split the columns."""
    n, d = X.shape
    return da.from_array(X, chunks=((0, 1, n // 3, 0, n - n // 3 - 1), (d // 2, d - d // 2)))


def assert_same_tree(ours, theirs):
    assert_array_equal(ours.edges, theirs.edges)
    assert_array_equal(ours.weights, theirs.weights)


def assert_same_centers(ours, theirs):
    for name in ("centers", "labels", "distances", "radii"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))


def test_workers_give_the_bits_of_one_machine(client, monkeypatch):
    monkeypatch.setattr(_means, "MIN_TO_SPREAD", 100)
    X = sample("blobs", 600, 24).astype(np.float32)
    rows = chunked(X)
    assert_array_equal(fld.linkage(rows, "ward"), fl.linkage(X, "ward"))
    ours, theirs = fld.cluster(rows, threshold=6), fl.cluster(X, threshold=6)
    assert_array_equal(ours.labels, theirs.labels)
    assert_array_equal(ours.centers, theirs.centers)
    assert_same_centers(fld.gonzalez(rows, 20), fl.gonzalez(X, 20))
    assert_array_equal(fld.butina(rows, 6).labels, fl.butina(X, 6).labels)
    assert_array_equal(fld.assign(X[:50] + 1, rows).distances, fl.assign(X[:50] + 1, X).distances)
    heights = fld.linkage(rows, min_samples=5)[:, 2]
    assert_array_equal(heights, fl.linkage(X, min_samples=5)[:, 2])


def test_a_task_keeps_the_results_in_its_lists_alive(client):
    (part,) = _scheduler.kept([_scheduler.task(lambda job: 2)])
    key, total = part.key, _scheduler.task(lambda parts, job: sum(parts), [part, 3])
    del part
    gc.collect()
    assert key in client.futures
    assert _scheduler.fetched([total]) == [5]


def test_chunks_of_unknown_size(client):
    X = sample("blobs", 900, 24)
    X[300:600, 0] = 0
    rows = da.from_array(X, chunks=(300, 24))
    rows = rows[rows[:, 0] != 0]
    assert np.isnan(rows.shape[0])
    assert_same_tree(fld.minimum_spanning_tree(rows), fl.minimum_spanning_tree(X[X[:, 0] != 0]))


def test_the_first_nan_is_reported_by_its_global_row(client):
    X = sample("blobs", 900, 4)
    X[[412, 800], 3] = np.nan
    rows = da.from_array(X, chunks=(100, 2))
    with pytest.raises(ValueError, match="nan at row 412, column 3"):
        fld.linkage(rows)
    with pytest.raises(ValueError, match="nan at row 402, column 3"):
        fld.gonzalez(rows[da.arange(900, chunks=100) >= 10], 2)


@pytest.mark.parametrize(
    ("function", "arguments", "step", "compare"),
    [
        ("minimum_spanning_tree", (), "list_neighbors", assert_same_tree),
        ("gonzalez", (20,), "approach", assert_same_centers),
    ],
)
def test_a_worker_that_dies_changes_nothing(client, tmp_path, function, arguments, step, compare):
    marker = tmp_path / "died"

    class DieOnce(WorkerPlugin):
        """End the first worker that starts this step for the third time."""

        count = 0

        def transition(self, key, start, finish, **details):
            self.count += finish == "executing" and str(key).startswith(step)
            if self.count == 3:
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os._exit(1)

    X = sample("blobs", 900, 24)
    client.wait_for_workers(2, timeout=60)
    client.register_plugin(DieOnce(), name="die-once")
    ours = getattr(fld, function)(chunked(X), *arguments)
    client.wait_for_workers(2, timeout=60)
    client.unregister_worker_plugin("die-once")
    assert marker.exists()
    compare(ours, getattr(fl, function)(X, *arguments))


def test_the_driver_never_holds_the_rows(client, monkeypatch):
    monkeypatch.setattr(_blocks, "MAX_BLOCK_ROWS", 400)
    tune(monkeypatch, spread_shortlist=64)
    rows = da.random.default_rng(0).normal(size=(800, 4000), chunks=(400, 4000))
    tracemalloc.start()
    try:
        fld.linkage(rows)
        fld.gonzalez(rows, 3)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < rows.nbytes / 3


def test_the_threaded_scheduler():
    X = sample("blobs", 900, 24)
    with dask.config.set(scheduler="threads"):
        assert_array_equal(fld.linkage(chunked(X)), fl.linkage(X))


@pytest.mark.parametrize("d", [2, 12])
@pytest.mark.parametrize("shape", SHAPES)
def test_single_linkage_is_right_with_ties(tiny_blocks, shape, d):
    X = sample(shape, 110, d)
    Z = fld.linkage(chunked(X))
    replay(Z, square(X), "single")
    assert_array_equal(Z[:, 2], fl.linkage(X)[:, 2])


def test_many_small_clusters_take_several_passes(monkeypatch, tiny_blocks):
    prefer(monkeypatch, "boruvka")
    X = sample("blobs", 40, 12).repeat(3, axis=0) + sample("blobs", 120, 12, seed=1) / 100
    with mock.patch.object(_spanning, "_span", side_effect=AssertionError):
        assert_same_tree(fld.minimum_spanning_tree(chunked(X)), fl.minimum_spanning_tree(X))


def test_a_tiny_first_chunk_does_not_hide_that_trees_pay(tiny_blocks):
    X = sample("blobs", 121, 2)
    with mock.patch.object(_close_pairs, "_sweep", side_effect=AssertionError):
        ours = fld.cluster(da.from_array(X, ((1, 40, 40, 40), 2)), threshold=1)
    assert_array_equal(ours.labels, fl.cluster(X, threshold=1).labels)


def test_low_dimension_takes_no_pass_over_all_pairs(tiny_blocks):
    X = sample("blobs", 120, 2)
    with mock.patch.object(_spanning, "Lister", side_effect=AssertionError):
        assert_same_tree(fld.minimum_spanning_tree(chunked(X)), fl.minimum_spanning_tree(X))


@pytest.mark.parametrize("shape", ["blobs", "few values", "duplicates", "one point", "even line"])
def test_gonzalez_breaks_ties_as_one_machine_does(tiny_blocks, shape):
    X = sample(shape, 90, 5)
    for options in ({"k": 12}, {"k": 9, "start": [70, 3, 41]}, {"radius": 4}):
        assert_same_centers(fld.gonzalez(chunked(X), **options), fl.gonzalez(X, **options))


def test_gonzalez_can_pick_every_row_and_assign_new_ones(tiny_blocks):
    X, new = sample("duplicates", 45, 3), sample("blobs", 20, 3, seed=1)
    ours, theirs = fld.gonzalez(chunked(X), 45), fl.gonzalez(X, 45)
    assert_same_centers(ours, theirs)
    assert_array_equal(ours.assign(new), theirs.assign(new))


def test_a_round_trip_settles_many_centres():
    with mock.patch.object(dask, "compute", wraps=dask.compute) as round_trips:
        fld.gonzalez(chunked(sample("blobs", 900, 16)), 200)
    assert 3 < round_trips.call_count < 40


@pytest.mark.parametrize(
    ("metric", "parameters"),
    [
        ("cosine", {}),
        ("spearman", {}),
        ("minkowski", {"p": 3}),
        ("euclidean", {"w": np.arange(1, 31)}),
        ("seuclidean", {"V": np.arange(1, 31)}),
        ("canberra", {}),
        (lambda a, b: abs(a[0] - b[0]), {}),
    ],
)
def test_metrics_give_the_same_bits(tiny_blocks, metric, parameters):
    X = sample("blobs", 90, 30)
    ours = fld.minimum_spanning_tree(chunked(X), metric, **parameters)
    assert_array_equal(ours.weights, fl.minimum_spanning_tree(X, metric, **parameters).weights)


@pytest.mark.parametrize("metric", ["jaccard", "hamming", "dice", "russellrao"])
def test_rows_of_bits(tiny_blocks, metric):
    X = np.random.default_rng(0).random((60, 20))[np.arange(90) % 60] < 0.5
    assert_array_equal(
        fld.linkage(chunked(X), "single", metric)[:, 2], fl.linkage(X, "single", metric)[:, 2]
    )
    assert_same_centers(
        fld.gonzalez(chunked(X), 6, metric=metric), fl.gonzalez(X, 6, metric=metric)
    )


def test_fingerprints_are_folded(monkeypatch):
    tune(monkeypatch, min_filter_return=0)
    rng = np.random.default_rng(0)
    X = (rng.random((200, 2048)) < 0.02)[np.arange(600) % 200] ^ (rng.random((600, 2048)) < 0.002)
    options = {"threshold": 0.2, "method": "single", "metric": "tanimoto"}
    expected = fl.cluster(X, **options).labels
    with mock.patch.object(_close_pairs, "link_close_pairs", wraps=link_close_pairs) as sweeps:
        assert_array_equal(fld.cluster(da.from_array(X, 300), **options).labels, expected)
    assert [type(call.args[0].coarse) for call in sweeps.call_args_list] == [FoldedBits] * 3


def use_chain(monkeypatch, **kinds):
    """Have every search take this chain of filters, on eight axes if it projects."""

    def chain(space, n, query, job):
        axes = rounded(principal_axes(quantize(space, job), 8, job), job)
        return DenseFilters(1, axes=axes, frame=Frame.of(space), **kinds)

    monkeypatch.setattr(_plan, "choose_filters", chain)


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
@pytest.mark.parametrize("is_projected", [False, True])
@pytest.mark.parametrize("is_quantized", [False, True])
def test_a_filter_changes_no_answer(monkeypatch, tiny_blocks, is_quantized, is_projected, metric):
    use_chain(monkeypatch, is_quantized=is_quantized, is_projected=is_projected)
    prefer(monkeypatch, "boruvka")
    build = _filters._build

    def built_elsewhere(*arguments):
        buffers = []
        message = pickle.dumps(build(*arguments), 5, buffer_callback=buffers.append)
        return pickle.loads(message, buffers=[memoryview(b"_" + b.raw())[1:] for b in buffers])

    monkeypatch.setattr(_filters, "_build", built_elsewhere)
    # Each block has a scale of its own.
    X = sample("blobs", 100, 13) * np.geomspace(1, 100, 100)[:, None]
    tree = fl.minimum_spanning_tree(X, metric)
    assert_same_tree(fld.minimum_spanning_tree(chunked(X), metric), tree)
    options = {"threshold": tree.weights[60], "method": "single", "metric": metric}
    assert_array_equal(fld.cluster(chunked(X), **options).labels, fl.cluster(X, **options).labels)


def test_each_block_is_put_behind_its_filter_once(monkeypatch, tiny_blocks):
    use_chain(monkeypatch, is_quantized=True, is_projected=True)
    prefer(monkeypatch, "boruvka")
    with mock.patch.object(
        DenseFilters, "applied_to", autospec=True, side_effect=DenseFilters.applied_to
    ) as builds:
        fld.cluster(da.from_array(sample("blobs", 160, 12), (40, 12)), threshold=2, method="single")
    assert [call.args[1].size for call in builds.call_args_list] == [40] * 4


@pytest.mark.parametrize("chunk", [3, 30, 120])
def test_a_threshold_with_ties_ignores_the_chunks(tiny_blocks, chunk):
    X = np.random.default_rng(0).integers(4, size=(120, 8))
    X[[50, 119]] = X[2]
    ours = fld.cluster(da.from_array(X, (chunk, 8)), threshold=2.5)
    assert_array_equal(ours.labels, fld.cluster(chunked(X), threshold=2.5).labels)
    assert ours.labels[2] == ours.labels[50] == ours.labels[119]


@pytest.mark.parametrize("metric", ["euclidean", "minkowski"])
def test_the_scale_is_that_of_all_the_rows(tiny_blocks, metric):
    X = sample("blobs", 90, 6) * np.repeat([1e100, 1e200], [80, 10])[:, None]
    parameters = {"p": 3} if metric == "minkowski" else {}
    ours = fld.minimum_spanning_tree(chunked(X), metric, **parameters)
    assert_array_equal(ours.weights, fl.minimum_spanning_tree(X, metric, **parameters).weights)


@pytest.mark.parametrize("d", [2, 12])
@pytest.mark.parametrize("method", [*REDUCIBLE, "minimax"])
def test_a_threshold_gives_the_clusters_of_one_machine(tiny_blocks, method, d):
    X = sample("blobs", 80, d)[np.arange(110) % 80]
    weights = np.random.default_rng(0).uniform(0.1, 2, len(X))
    for threshold in (d**0.5 / 2, 1.2 * d**0.5, 3 * d**0.5):
        options = {"threshold": threshold, "method": method, "weights": weights}
        assert_array_equal(
            fld.cluster(chunked(X), **options).labels, fl.cluster(X, **options).labels
        )


@pytest.mark.parametrize("threshold", [0, 1])
@pytest.mark.parametrize("strict", [False, True])
def test_a_threshold_includes_equality_unless_strict(tiny_blocks, threshold, strict):
    X = sample("few values", 110, 6)
    options = {"threshold": threshold, "strict": strict, "method": "single"}
    assert_array_equal(fld.cluster(chunked(X), **options).labels, fl.cluster(X, **options).labels)


def test_a_component_too_large_for_a_task(tiny_blocks):
    X = sample("blobs", 110, 12)
    options = {"threshold": 4.5, "max_task_rows": 10}
    with pytest.raises(NotImplementedError, match=r"not distributed.*max_task_rows"):
        fld.cluster(chunked(X), **options)
    result = fld.cluster(chunked(X), method="single", **options)
    assert_array_equal(result.labels, fl.cluster(X, threshold=4.5, method="single").labels)
    with pytest.raises(NotImplementedError, match="not distributed"):
        _ = result.centers
    assert_array_equal(pickle.loads(pickle.dumps(result)).labels, result.labels)


@pytest.mark.parametrize(
    ("method", "metric"), [("ward", None), ("average", "cosine"), ("weighted", "sqeuclidean")]
)
def test_the_workers_list_the_neighbours_of_means(monkeypatch, method, metric):
    # Blobs would be islands, which the driver solves on its own.
    X = np.random.default_rng(1).normal(size=(700, 24))[np.arange(900) % 700]
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    prefer(monkeypatch, "means")
    tune(monkeypatch, means_list_length=2)
    expected = fl.linkage(X, method, metric, weights=weights)
    monkeypatch.setattr(_means, "MIN_TO_SPREAD", 20)
    with mock.patch.object(_means, "Lister", wraps=_lists.Lister) as passes:
        assert_array_equal(fld.linkage(chunked(X), method, metric, weights=weights), expected)
    assert passes.call_count > 3


@pytest.mark.parametrize(("method", "metric"), [("ward", None), ("average", "cosine")])
def test_means_of_weighted_columns_and_of_near_copies(monkeypatch, method, metric):
    X = sample("blobs", 500, 24)
    X[:100] = X[0] + 1e-7 * np.random.default_rng(0).normal(size=(100, 24))
    prefer(monkeypatch, "means")
    monkeypatch.setattr(_means, "MIN_TO_SPREAD", 200)
    for options in ({}, {"w": np.arange(1, 25)}):
        ours = fld.linkage(chunked(X), method, metric, **options)
        assert_array_equal(ours, fl.linkage(X, method, metric, **options))


@pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler")
def test_the_driver_merges_with_the_threads_of_a_local_cluster(client):
    client.wait_for_workers(2, timeout=60)
    assert _scheduler.local_threads() == 2
    with dask.config.set(scheduler="threads"):
        assert _scheduler.local_threads() == 0


@pytest.mark.parametrize("method", ["single", "ward"])
@pytest.mark.parametrize("n", [1, 2, 700])
def test_cutting_into_k_clusters(method, n):
    X, k = sample("blobs", n, 3), min(n, 4)
    ours, theirs = fld.cluster(chunked(X), k, method=method), fl.cluster(X, k, method=method)
    assert_array_equal(ours.labels, theirs.labels)
    assert_array_equal(ours.centers, theirs.centers)


def test_a_block_at_an_odd_address_reaches_the_kernels_aligned():
    X = sample("blobs", 9, 3)
    values = np.frombuffer(b"_" + X.tobytes(), offset=1).reshape(X.shape)
    table = _blocks.Block(values, np.arange(9)).table()
    assert table.values.flags.aligned
    assert_array_equal(table.values, X)


def test_centres_are_refused_once_the_data_has_changed():
    X = sample("blobs", 50, 3)
    rows = da.from_delayed(dask.delayed(lambda: X.copy())(), X.shape, X.dtype)
    result = fld.cluster(rows, threshold=2)
    X[7] += 1
    with pytest.raises(RuntimeError, match="X has changed"):
        _ = result.centers


@pytest.mark.parametrize("collide", [False, True])
def test_equal_rows_are_measured_once(monkeypatch, collide):
    if collide:
        monkeypatch.setattr(_copies, "row_hashes", lambda rows: np.zeros(len(rows), np.int64))
    X = sample("blobs", 7, 3)[np.arange(1000) % 7]
    rows = _reading.Source(da.from_array(X, 90), None, {}).read().rows
    copies = _copies.find_copies(rows)
    assert copies.distinct.tolist() == list(range(7))
    assert_array_equal(copies.places, np.arange(1000) % 7)


@pytest.mark.parametrize(
    "call",
    [
        lambda X: fld.linkage(X, "complete"),
        lambda X: fld.linkage(X, "average"),
        lambda X: fld.linkage(X, optimal_ordering=True),
        lambda X: fld.linkage(X, metric="precomputed"),
        lambda X: fld.linkage(X[:, 0]),
        lambda X: fld.cluster(X, 2),
        lambda X: fld.cluster(X, threshold=1, method="centroid"),
        lambda X: fld.gonzalez(X, 2, metric="seuclidean"),
        lambda X: fld.minimum_spanning_tree(X, "mahalanobis"),
    ],
)
def test_what_is_not_distributed_is_refused_before_any_chunk_is_computed(call):
    X = da.from_delayed(dask.delayed(pytest.fail)("a chunk was computed"), (6, 3), float)
    with pytest.raises(NotImplementedError, match="not distributed"):
        call(X)


def test_ward_refuses_rows_that_the_driver_cannot_hold():
    with pytest.raises(MemoryError, match="Holding the rows on the driver"):
        fld.linkage(chunked(sample("blobs", 900, 24)), "ward", max_memory=200_000)


@pytest.mark.parametrize("route", ["lists", "scan", "heap"])
def test_ward_on_a_route_that_is_not_distributed_is_run_on_the_driver(monkeypatch, route):
    prefer(monkeypatch, route)
    X = np.random.default_rng(0).normal(size=(1500, 10))
    expected = fl.agglomerate(X, "ward")
    assert expected.algorithm == route
    assert_array_equal(fld.linkage(chunked(X), "ward"), expected.Z)


@pytest.mark.parametrize(
    ("X", "options", "error", "message"),
    [
        (np.ones((3, 2)), {}, TypeError, "must be a Dask array"),
        (da.ones((0, 2)), {}, ValueError, "no rows"),
        (da.ones((2, 0)), {}, ValueError, "no columns"),
        (da.ones((2, 2, 2)), {}, ValueError, "3 dimensions"),
        (da.ones((3, 2), dtype=complex), {}, ValueError, "real numbers"),
        (1 - da.eye(3), {}, ValueError, "could be a distance matrix"),
        (da.eye(4, chunks=2)[:, :3], {"metric": "cosine"}, ValueError, "row 3 is all zeros"),
        (da.ones((3, 2)), {"method": "ward", "metric": "cosine"}, ValueError, "only for Euclid"),
        (da.ones((3, 2)), {"n_jobs": 2}, TypeError, "n_jobs"),
    ],
)
def test_bad_input(X, options, error, message):
    with pytest.raises(error, match=message):
        fld.linkage(X, **options)


@pytest.mark.parametrize(
    ("most_rows", "width", "measure"),
    [(500, 4, {"metric": "minkowski", "p": 3}), (20, 3, {"w": [1, 2, 3]})],
)
def test_a_small_array_is_solved_on_the_driver(monkeypatch, most_rows, width, measure):
    monkeypatch.setattr(_reading, "MAX_LOCAL_ROWS", most_rows)
    X = sample("grid", 500, width)
    rows = chunked(X)
    with mock.patch.object(dask, "compute", wraps=dask.compute) as compute:
        assert_array_equal(fld.linkage(rows, "ward"), fl.linkage(X, "ward"))
        assert_same_tree(fld.minimum_spanning_tree(rows), fl.minimum_spanning_tree(X))
        assert_same_centers(fld.gonzalez(rows, 9, start=3), fl.gonzalez(X, 9, start=3))
        options = {"threshold": 2, "strict": True, **measure}
        assert_array_equal(fld.cluster(rows, **options).centers, fl.cluster(X, **options).centers)
    assert compute.call_count == 4 * 2
    with pytest.raises(NotImplementedError, match="not distributed"):
        fld.linkage(rows, "complete")
    with pytest.raises(NotImplementedError, match="max_task_rows"):
        fld.cluster(rows, threshold=2, max_task_rows=50)
    assert_array_equal(fld.linkage(rows, max_memory=100)[:, 2], fl.linkage(X)[:, 2])
    with pytest.raises(ValueError, match="matrix, which is not distributed"):
        fld.linkage(chunked(square(X[:20])))
