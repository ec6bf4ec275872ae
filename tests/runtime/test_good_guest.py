"""Threads, interrupts, forks, memory limits and progress bars."""

import io
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from forms import peak_memory
from samples import METHODS, sample

import fastlinkage as fl
from fastlinkage import hierarchy
from fastlinkage._runtime import machine
from fastlinkage._runtime.job import Job
from fastlinkage._solver.searches import PartitionSearch


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_importing_loads_no_optional_library():
    loaded = run_python("import sys, fastlinkage; print(*sys.modules)").stdout.split()
    assert "fastlinkage" in loaded
    assert not {"scipy", "pandas", "sklearn", "matplotlib", "dask", "tqdm"} & set(loaded)


def slow_batches(A, B):
    time.sleep(0.001 * len(A) * len(B))
    return np.abs(A[:, None, 0] - B[:, 0])


ENDLESS_CALLS = {
    "boruvka": lambda X: fl.linkage(X, "single", "minkowski", p=2.5),
    "prim": lambda X: fl.linkage(X, "single", "minkowski", p=2.5, algorithm="prim"),
    "lists": lambda X: fl.linkage(X, "average", "minkowski", p=2.5),
    "core distances": lambda X: fl.linkage(X, min_samples=10_000),
    "core distances in a kd-tree": lambda X: fl.linkage(X[:, :2], min_samples=30_000),
    "drop-in": lambda X: hierarchy.linkage(X[:20_000], "complete", "cityblock"),
    "ranks with blanks": lambda X: fl.pdist(
        np.where(X < 0.05, np.nan, X).reshape(-1, 400), "spearman", nan_policy="omit"
    ),
    "strings": lambda X: fl.linkage(list(map(str, X[:, 0].tolist())), "average", "jaro_winkler"),
    "index of strings": lambda X: fl.cluster(
        list(map("{:.9f}".format, X[:, :5].ravel().tolist())), threshold=3, metric="osa"
    ),
    "slow batches": lambda X: fl.pdist(X[:1000], fl.Batched(slow_batches), n_jobs=2),
    "jensenshannon": lambda X: fl.linkage(X, "complete", "jensenshannon"),
    "gonzalez": lambda X: fl.gonzalez(X, len(X), metric="minkowski", p=2.5),
}


@pytest.mark.parametrize("name", ENDLESS_CALLS)
def test_ctrl_c_ends_a_call_and_its_threads(name):
    X = np.random.default_rng(0).random((40_000, 50))
    threads, sent = threading.active_count(), []

    def interrupt():
        sent.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)

    # A shell's background jobs start with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, interrupt)
    timer.start()
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        for _ in range(100):
            ENDLESS_CALLS[name](X)
    assert time.monotonic() - sent[0] < 0.5
    timer.join()
    signal.signal(signal.SIGINT, previous)
    assert threading.active_count() == threads


@pytest.mark.parametrize("failing", [0, 1, 39])
def test_an_error_on_any_thread_reaches_the_caller(failing):
    def task(number):
        time.sleep(0.001)
        return 1 / (number - failing)

    with pytest.raises(ZeroDivisionError), Job(n_jobs=4) as job:
        job.map(task, [(number,) for number in range(40)])


@pytest.mark.parametrize("method", ["single", "average"])
def test_an_error_in_a_callable_metric_reaches_the_caller(method):
    with pytest.raises(ZeroDivisionError):
        fl.linkage(sample("blobs", 20, 2), method, lambda a, b: 1 / 0)


def threaded_call(method):
    return fl.linkage(sample("blobs", 1500, 8), method, n_jobs=3).tobytes()


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_calls_work_after_fork_and_at_once():
    expected = [threaded_call(method) for method in METHODS]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(threaded_call, METHODS).get(60) == expected
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(threaded_call, METHODS)) == expected


@pytest.mark.parametrize(
    "call",
    [
        fl.pdist,
        lambda X: fl.linkage(X, "centroid", algorithm="heap"),
        lambda X: fl.linkage(X, optimal_ordering=True),
    ],
)
def test_a_job_too_large_is_refused_before_it_allocates(call):
    X = sample("blobs", 2_000_000, 1)

    def refused():
        with pytest.raises(MemoryError, match=r"needs [\d.]+ TB.*About [\d,]+ rows would fit"):
            call(X)

    assert peak_memory(refused) < 10 * X.nbytes


def test_the_rows_that_would_fit_do_fit():
    X = sample("blobs", 3000, 2)
    with pytest.raises(MemoryError, match=r"36 MB.*max_memory allows 1 MB. About 500 rows"):
        fl.pdist(X, max_memory=1e6)
    assert len(fl.pdist(X[:500], max_memory=1e6))


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_a_process_limit_is_respected():
    result = run_python(
        "import resource, numpy, fastlinkage\n"
        "resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))\n"
        "fastlinkage.pdist(numpy.zeros((30_000, 1)))"
    )
    assert "needs 3.6 GB for 30,000 rows, but this process has room for" in result.stderr


@pytest.mark.parametrize("method", ["complete", "ward"])
def test_less_memory_gives_the_same_tree(method):
    X = sample("blobs", 5000, 12)
    expected = fl.linkage(X, method)

    def limited():
        np.testing.assert_allclose(fl.linkage(X, method, max_memory=7e6), expected, rtol=1e-9)

    assert peak_memory(limited) < 7e6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("method", METHODS)
def test_a_given_matrix_is_read_in_place(method, dtype):
    y = fl.pdist(sample("blobs", 4000, 16)).astype(dtype)
    share = 0.1 if method == "single" else 0.75
    assert peak_memory(lambda: fl.linkage(y, method)) < share * 8 * len(y)


def test_float32_features_get_no_float64_copy():
    X = sample("blobs", 3000, 400).astype(np.float32)
    assert peak_memory(lambda: fl.gonzalez(X, 20, metric="cosine")) < X.nbytes / 4


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/app\n",
            "sys/fs/cgroup/pod/app/memory.max": "max\n",
            "sys/fs/cgroup/pod/app/cpu.max": "max 100000\n",
            "sys/fs/cgroup/pod/memory.max": "1000\n",
            "sys/fs/cgroup/pod/memory.current": "700\n",
            "sys/fs/cgroup/pod/memory.stat": "anon 600\ninactive_file 100\n",
            "sys/fs/cgroup/pod/cpu.max": "50000 100000\n",
        },
        {
            "proc/self/cgroup": "0::/\n",
            "sys/fs/cgroup/memory.max": "2000\n",
            "sys/fs/cgroup/memory.high": "1000\n",
            "sys/fs/cgroup/memory.current": "1000\n",
            "sys/fs/cgroup/memory.stat": "anon 600\nactive_file 390\ninactive_file 10\n",
            "sys/fs/cgroup/cpu.max": "100000 100000\n",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
            "sys/fs/cgroup/memory/memory.usage_in_bytes": "1000\n",
            "sys/fs/cgroup/memory/memory.stat": "total_active_file 300\ntotal_inactive_file 100\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "100000\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
        },
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="needs control groups")
def test_container_limits_are_read(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert machine.free_memory(tmp_path) == 400
    assert machine.usable_cores(tmp_path) == 1


def test_omp_num_threads_caps_the_default(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    # The Dask cluster of another test may have left its variables behind.
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert Job().n_threads == 1
    assert Job(n_jobs=3).n_threads == 3


def test_negative_n_jobs_count_back_from_all_cores(monkeypatch):
    monkeypatch.setattr("fastlinkage._runtime.job.usable_cores", lambda: 8)
    assert [Job(n_jobs).n_threads for n_jobs in (-1, -2, -8, -99)] == [8, 7, 1, 1]


@pytest.mark.parametrize(
    "setting",
    [
        "os.environ['TQDM_DISABLE'] = '1'",
        "sys.stderr = None",
        "sys.stderr = io.StringIO(); sys.stderr.close()",
    ],
)
def test_a_bar_that_cannot_show_is_left_out(setting):
    result = run_python(
        f"import io, os, sys, numpy, fastlinkage\n{setting}\n"
        "print(len(fastlinkage.linkage(numpy.eye(600), 'average', progress=True)))"
    )
    assert (result.stdout, result.stderr) == ("599\n", "")


def test_centres_keep_the_settings_of_their_call(monkeypatch):
    X, stream = sample("blobs", 3000, 8), io.StringIO()
    quiet = fl.cluster(X, 2, progress=False, max_memory=1e9, n_jobs=1)
    jobs, enter = [], Job.__enter__
    monkeypatch.setattr(Job, "__enter__", lambda job: jobs.append(job) or enter(job))
    stream.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr("fastlinkage._runtime.progress._PATIENCE_SECONDS", 0)
    assert len(quiet.centers) == 2
    assert (stream.getvalue(), jobs[0].memory.limit, jobs[0].n_threads) == ("", 1e9, 1)


@pytest.mark.parametrize("on_owner", [False, True])
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_job_goes_on_after_an_error(on_owner, is_nested):
    running = set()

    def failing(number):
        running.add(number)
        time.sleep(0.002)
        running.discard(number)
        if (threading.current_thread() is threading.main_thread()) == on_owner:
            raise MemoryError

    def nested(number):
        job.map(failing, [((number, inner),) for inner in range(40)])

    with Job(n_jobs=3) as job:
        with pytest.raises(MemoryError):
            job.map(nested if is_nested else failing, [(number,) for number in range(200)])
        assert not running
        assert job.map(abs, [(-number,) for number in range(9)]) == list(range(9))


@pytest.mark.parametrize("n_spared", [0, 3, 5, 9])
def test_solve_keeps_its_answer_when_a_worker_runs_out_of_memory(
    monkeypatch, small_pieces, n_spared
):
    X, share, calls = sample("blobs", 300, 6), Job._share, []
    offer = PartitionSearch.offer

    def offer_and_count(search, labels):
        cost = offer(search, labels)
        calls.append(cost)
        return cost

    def failing_share(job, work, n_helpers):
        def fail_on_helpers():
            if threading.get_ident() != job._owner:
                raise MemoryError
            time.sleep(0.005)
            work()

        share(job, fail_on_helpers if len(calls) > n_spared else work, n_helpers)

    monkeypatch.setattr(PartitionSearch, "offer", offer_and_count)
    monkeypatch.setattr(Job, "_share", failing_share)
    found = fl.solve(X, 12, time_limit=0.5, n_jobs=3)
    assert found.lower_bound <= found.cost == min(calls) == fl.cost(X, found.labels, n_jobs=1)


@pytest.mark.parametrize(
    ("progress", "is_terminal", "patience", "is_shown"),
    [
        (True, False, 60, True),
        (False, True, 0, False),
        (None, True, 0, True),
        (None, True, 60, False),
        (None, False, 0, False),
    ],
)
def test_when_the_bar_shows(monkeypatch, progress, is_terminal, patience, is_shown):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr("fastlinkage._runtime.progress._PATIENCE_SECONDS", patience)
    threads = threading.active_count()
    fl.linkage(sample("blobs", 2000, 20), "average", progress=progress)
    assert ("%|" in stream.getvalue()) == is_shown
    assert threading.active_count() == threads
