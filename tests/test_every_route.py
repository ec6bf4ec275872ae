"""Every route is a good guest: interrupts, forks, threads, errors and memory."""

import gc
import itertools
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from calls import CALLS, CALLS_AND_FITS, call
from forms import peak_memory
from samples import sample

import fastlinkage as fl
from fastlinkage import hierarchy
from fastlinkage._kernels.distance.matrix import MatrixSpace
from fastlinkage._runtime import memory
from fastlinkage.estimators import KCenter

TILE_BYTES = 200_000  # each thread's, which the budget leaves out

every_call = pytest.mark.parametrize("name", CALLS)
every_call_and_fit = pytest.mark.parametrize("name", CALLS_AND_FITS)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and RLIMIT_AS")


def run_script(code):
    folder = Path(__file__).parent / "support"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def traced():
    """The bytes allocated and not yet freed. Freeing them must not wait for the collector."""
    gc.disable()
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    gc.enable()


@every_call_and_fit
def test_ctrl_c_leaves_no_thread_and_no_memory(name, traced):
    n = 12_000 if name.startswith("heap") else 40_000 if CALLS_AND_FITS[name][1] > 3 else 400_000
    run, sent = call(name, n, n_jobs=2), []
    call(name, 100)()
    threads, before = threading.active_count(), traced()

    def interrupt():
        sent.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)

    # A shell's background jobs start with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.1, interrupt)
    try:
        timer.start()
        while True:
            run()
    except KeyboardInterrupt:
        delay = time.monotonic() - sent[0]
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, previous)
    assert delay < 0.5
    assert threading.active_count() == threads
    assert traced() - before < 200_000


def test_ctrl_c_while_a_thread_starts_leaves_none(monkeypatch):
    start, threads = threading.Thread.start, threading.active_count()

    def interrupted_start(thread):
        start(thread)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", interrupted_start)
    with pytest.raises(KeyboardInterrupt):
        call("heap", 3000, n_jobs=2)()
    assert threading.active_count() == threads


def test_ctrl_c_while_numpy_reads_a_kernels_records_is_no_other_error():
    space, items = MatrixSpace(np.ones(3), 3, 1), np.arange(3)

    def interrupt(frame, event, argument):
        if event == "call" and "numpy" in frame.f_code.co_filename:
            raise KeyboardInterrupt

    sys.setprofile(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            space.pairs_below(items, items, np.full(3, 2.0))
    finally:
        sys.setprofile(None)


def test_ctrl_c_at_any_step_of_a_hand_over_ends_the_call():
    output = run_script("""
import faulthandler, itertools, sys, threading, time
from fastlinkage._runtime.job import Job

faulthandler.dump_traceback_later(60, exit=True)

def is_interrupted(step):
    steps = itertools.count()

    def interrupt(frame, event, argument):
        # A signal is handled when a call returns, as from taking a lock.
        if event == "c_return" and next(steps) == step:
            raise KeyboardInterrupt

    try:
        with Job(2) as job:
            job.map(time.sleep, [(0,), (0,)])
            sys.setprofile(interrupt)
            job.map(time.sleep, [(0.001,), (0.002,)])
            sys.setprofile(None)
    except KeyboardInterrupt:
        return True
    return False

n_steps = sum(1 for _ in itertools.takewhile(is_interrupted, itertools.count()))
print(n_steps > 5, threading.active_count())
""")
    assert output == "True 1\n"


@every_call_and_fit
def test_any_threads_and_instruction_set_give_the_same_bits(
    small_pieces, each_instruction_set, name
):
    results = each_instruction_set(call(name, 300, n_jobs=3))
    assert results[0].size
    assert {result.tobytes() for result in results} == {call(name, 300, n_jobs=1)().tobytes()}


@every_call_and_fit
def test_a_bad_thread_count_is_named(name):
    with pytest.raises((TypeError, ValueError), match="n_jobs"):
        call(name, 50, n_jobs=1.5)()


def test_calls_at_once_share_nothing(small_pieces):
    runs = [call(name, 400, n_jobs=2) for name in CALLS_AND_FITS for _ in range(2)]
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(lambda run: run().tobytes(), runs))
    assert results[::2] == results[1::2] == [run().tobytes() for run in runs[::2]]


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_forked_pool_works_after_our_threads_and_openmps():
    output = run_script("""
import multiprocessing
import numpy as np
from calls import CALLS_AND_FITS, call
from sklearn.cluster import KMeans

def result(name):
    return call(name, 800, n_jobs=3)().tobytes()

expected = list(map(result, CALLS_AND_FITS))
KMeans(4).fit(np.random.default_rng(0).random((3000, 8)))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(result, CALLS_AND_FITS).get(200) == expected)
""")
    assert output == "True\n"


@pytest.mark.parametrize(
    "name",
    [
        *("heap", "lists", "prim", "boruvka", "heap, minimax", "scan, minimax", "graph, average"),
        *("threshold by components", "gonzalez in batches", "threshold graph by a sweep"),
    ],
)
def test_a_callable_may_fail_at_any_stage(small_pieces, name):
    def run(last):
        counter = itertools.count()

        def metric(a, b):
            # A function may fail on a row and itself, which only the check for similarities asks.
            return 0 if (a == b).all() else abs(a[0] - b[0]) + 0 / (last - next(counter))

        call(name, 45)(metric=metric)
        return next(counter)

    count = run(-1)
    for last in np.linspace(0, count - 1, 6, dtype=int).tolist():
        with pytest.raises(ZeroDivisionError):
            run(last)


def assert_least_memory_is_enough(run):
    limit = 1e5
    while True:
        try:
            peak = peak_memory(lambda limit=limit: run(max_memory=limit))
            break
        except MemoryError:
            limit *= 1.2
    assert peak < limit + 2 * TILE_BYTES


@every_call
def test_the_least_memory_accepted_is_enough(name):
    n = 1400 if name.startswith(("scan", "heap")) else 3000
    n = 500 if name in ("batched", "newick distances", "tree of strings") else n
    assert_least_memory_is_enough(call(name, n, n_jobs=2))


def test_a_search_that_finds_few_pairs_counts_its_tiles():
    X = fl.PackedBits(np.random.default_rng(0).integers(256, size=(8000, 64), dtype=np.uint8), 512)
    assert_least_memory_is_enough(partial(fl.threshold_graph, X, 0.1, metric="jaccard", n_jobs=2))


@pytest.mark.parametrize("goal", [{"k": 2}, {"threshold": 0.5}])
def test_copies_of_rows_count_towards_memory(goal):
    X = sample("few values", 30_000, 2)
    assert_least_memory_is_enough(partial(fl.cluster, X, **goal))


@every_call_and_fit
def test_a_full_container_is_a_refusal(monkeypatch, name):
    monkeypatch.setattr(memory, "free_memory", lambda: 100_000)
    monkeypatch.setattr(memory, "_ALWAYS_AVAILABLE", 0)
    with pytest.raises(MemoryError, match=r"needs .* has room for 90 kB.* rows would fit"):
        call(name, 5000)()


@on_linux
def test_a_failed_allocation_is_a_memory_error():
    output = run_script("""
import os, resource
from calls import CALLS, call

def outcome(run, room):
    size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + room, resource.RLIM_INFINITY))
    try:
        run()
    except MemoryError:
        return 10
    except BaseException:
        return 11
    return 0

for name in CALLS:
    call(name, 50, n_jobs=1)()
    run = call(name, 2000, n_jobs=2, max_memory=1e12)
    for room in (0, 1 << 20, 9 << 20):
        if not os.fork():
            os._exit(outcome(run, room))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
""")
    assert set(output.split()) == {"0", "10"}


@on_linux
def test_a_process_limit_is_respected_by_threads():
    output = run_script("""
import resource, threading
from fastlinkage._runtime.job import Job

size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for room in (9 << 20, 2 << 30):
    resource.setrlimit(resource.RLIMIT_AS, (size + room, resource.RLIM_INFINITY))
    with Job(n_jobs=2) as job:
        print(max(job.map(threading.active_count, [(), ()])))
""")
    assert output.split() == ["1", "2"]


@pytest.mark.parametrize("dtype", ["f2", "u1", "i8"])
def test_square_features_are_not_copied_to_be_told_from_distances(dtype):
    X = np.random.default_rng(0).integers(100, size=(1500, 1500)).astype(dtype)
    assert peak_memory(lambda: fl.gonzalez(X, 2, n_jobs=1)) < X.size
    np.fill_diagonal(X, 0)
    with pytest.raises(ValueError, match="looks like a distance matrix"):
        fl.gonzalez(X + X.T, 2)


def test_transforming_rows_does_not_copy_them_whole(monkeypatch):
    monkeypatch.setattr("fastlinkage._api.new_rows.BATCH_BYTES", 1 << 20)
    X = sample("blobs", 20_000, 50)
    model = KCenter(3, n_jobs=1).fit(X)
    assert peak_memory(lambda: model.transform(X)) < X.nbytes / 2
    np.testing.assert_allclose(
        model.transform(X), np.linalg.norm(X[:, None] - model.cluster_centers_, axis=2)
    )


@pytest.mark.parametrize("method", ["single", "complete"])
def test_the_drop_in_copies_rows_only_if_there_is_room(monkeypatch, method):
    X = sample("few values", 300, 2000).astype(np.uint8)
    expected = hierarchy.linkage(X, method)
    monkeypatch.setattr(memory, "free_memory", lambda: 700_000)
    monkeypatch.setattr(memory, "_ALWAYS_AVAILABLE", 0)
    np.testing.assert_array_equal(hierarchy.linkage(X, method), expected)
    assert peak_memory(lambda: hierarchy.linkage(X, method)) < 4 * X.size


def test_pairs_are_found_past_two_to_the_32(tmp_path):
    n = 100_000
    # The file is sparse, so only the pages that are written take room.
    y = np.memmap(tmp_path / "y", np.float32, "w+", shape=n * (n - 1) // 2)
    items = np.array([0, 24_000, 46_341, 65_536, 70_000, n - 2, n - 1])
    expected = np.triu(np.arange(49.0).reshape(7, 7), 1)
    for (a, i), (b, j) in itertools.combinations(enumerate(items.tolist()), 2):
        y[len(y) - (n - i) * (n - i - 1) // 2 + j - i - 1] = expected[a, b]
    found = MatrixSpace(y, n, 49).distances(items, items)
    np.testing.assert_array_equal(found, expected + expected.T)
