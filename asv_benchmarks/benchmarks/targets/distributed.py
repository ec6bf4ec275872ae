"""Two one-thread Dask workers, against two threads of one process."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest import mock

import dask
import dask.array as da
import numpy as np
from distributed import Client, get_client, wait

import fastlinkage as fl
import fastlinkage.dask as fld

from ..datasets import blobs, made_rows
from ..rows import Contest, row

MAX_ROUND_TRIPS = 100


def on_two_workers(X: np.ndarray) -> da.Array:
    """The rows, in the memory of a new cluster."""
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=scheduler)
    # The threads' process has imported it too, before its time is taken.
    client.run(import_module, "fastlinkage.dask")
    parts = np.array_split(X, 12)
    chunks = zip(client.scatter(parts), parts, strict=True)
    rows = da.concatenate([da.from_delayed(chunk, part.shape, X.dtype) for chunk, part in chunks])
    rows = rows.persist()
    wait(rows)
    return rows


def same_answers(ours: np.ndarray, theirs: np.ndarray) -> bool:
    # Judging is a row's last step, and the report does not wait for a process to tidy up.
    get_client().shutdown()
    return np.array_equal(ours, theirs)


def against_threads(ours: Callable[[], Any], peer: Callable[..., Any]) -> Contest:
    return Contest(ours, "two threads", partial(peer, n_jobs=2), same_answers, within=1.4)


@row("dask-single")
def single() -> Contest:
    X = made_rows("glosses", 60_000)
    return against_threads(partial(fld.linkage, on_two_workers(X)), partial(fl.linkage, X))


@row("dask-ward")
def ward() -> Contest:
    X = made_rows("glosses", 60_000)
    ours = partial(fld.linkage, on_two_workers(X), "ward")
    return against_threads(ours, partial(fl.linkage, X, "ward"))


def at_threshold(X: np.ndarray, method: str, height: float) -> Contest:
    def labels(cluster: Callable[..., fl.Clustering], rows: Any, **options: int) -> np.ndarray:
        return cluster(rows, threshold=height, method=method, metric="cosine", **options).labels

    ours = partial(labels, fld.cluster, on_two_workers(X))
    return against_threads(ours, partial(labels, fl.cluster, X))


@row("dask-threshold")
def threshold() -> Contest:
    return at_threshold(made_rows("glosses", 100_000), "average", 0.15)


@row("dask-sentences-million-threshold")
def threshold_by_cells() -> Contest:
    """No worker may grow by the size of the rows, nor the driver by a quarter of that."""
    X = made_rows("sentences")
    contest = at_threshold(X, "complete", 0.1)
    workers = [Path("/proc", str(pid)) for pid in get_client().run(os.getpid).values()]
    for worker in workers:
        (worker / "clear_refs").write_text("5")  # This resets the peak.
    before = peak_bytes(workers)

    def agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
        rises = peak_bytes(workers) - before
        print(
            f"dask-sentences-million-threshold: the workers held {before // 10**6} MB, and grew by "
            f"{rises // 10**6}, target < {X.nbytes // 10**6}",
            flush=True,
        )
        return same_answers(ours, theirs) and rises.max() < X.nbytes

    return replace(contest, agree=agree, most_bytes=X.nbytes / 4)


def peak_bytes(processes: list[Path]) -> np.ndarray:
    peaks = (re.findall(r"VmHWM:\s*(\d+)", (path / "status").read_text()) for path in processes)
    return np.array([1024 * int(peak) for (peak,) in peaks])


@row("dask-gonzalez")
def gonzalez() -> Contest:
    """The target is a count of round trips, which the row prints. Its time has none."""
    X = blobs(1_000_000, 32)
    rows = on_two_workers(X)

    def ours() -> tuple[np.ndarray, int]:
        with mock.patch.object(dask, "compute", wraps=dask.compute) as compute:
            return fld.gonzalez(rows, 1000).centers, compute.call_count

    def agree(answer: tuple[np.ndarray, int], theirs: np.ndarray) -> bool:
        centers, n_trips = answer
        print(f"dask-gonzalez: {n_trips} round trips, target <= {MAX_ROUND_TRIPS}", flush=True)
        return same_answers(centers, theirs) and n_trips <= MAX_ROUND_TRIPS

    return Contest(
        ours, "two threads", lambda: fl.gonzalez(X, 1000, n_jobs=2).centers, agree, within=np.inf
    )
