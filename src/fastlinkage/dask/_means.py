"""Ward's method and its like. The workers list the neighbours, and the driver merges."""

from functools import partial
from typing import Any, cast

import numpy as np

from fastlinkage._agglomerative.build import without_copies
from fastlinkage._agglomerative.engine import solve, take_route
from fastlinkage._agglomerative.merge_loops import run_reciprocal
from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.plan import Plan
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.means import mean_clusters, search_lists
from fastlinkage._agglomerative.rules import make_plan
from fastlinkage._input.metrics import Metric
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.merge.quantized_means import QuantizedMeans
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Blocks, even_blocks
from fastlinkage.dask._filters import FilteredBlock
from fastlinkage.dask._lists import Lister
from fastlinkage.dask._reading import Reading
from fastlinkage.dask._scheduler import fetched, local_threads, shared

_SQUARED = ("cosine", "correlation", "spearman", "sqeuclidean")
# The driver scans for fewer clusters than this sooner than it could send the quantized rows.
MIN_TO_SPREAD = 10_000


def is_reducible_with_means(method: Method, metric: Metric) -> bool:
    """Like `Problem.has_means`, but it must answer before any row has been read."""
    is_squared = metric.function is None and metric.name in _SQUARED
    return method.grows_with_size or (method.is_mean and is_squared)


def merges_by_means(reading: Reading, method: Method, weights: Floats, job: Job) -> Merges:
    rows = reading.rows
    # A local cluster sets OMP_NUM_THREADS=1 in this process too, but idles while the driver merges.
    job.n_threads = local_threads() or job.n_threads
    job.memory.require(
        2 * reading.n_bytes,  # the fetched blocks, and their stack
        f"Holding the rows on the driver, for {method.name} linkage,",
        rows.size,
        1,
        "Single linkage, and clustering by a threshold, leave them on the workers.",
    )
    dataset = rows.fitted.dataset(fetched(rows.blocks), job)
    distinct = without_copies(dataset, method, weights)
    plan = make_plan(distinct.problem, "auto", job)
    return distinct.whole_tree(solve(distinct.problem, plan, job, _with_workers))


def _with_workers(problem: Problem, plan: Plan, job: Job, made: Merges) -> Merges:
    """Only the means route uses the workers. Any other runs on the driver, which has the rows."""
    if plan.route != "means" or problem.space.size < MIN_TO_SPREAD:
        return take_route(problem, plan, job, made)
    clusters, lists = mean_clusters(problem, plan, job, made, fills_lists=False)
    prepare = partial(_relist, clusters, lists, problem.space.euclidean_width, job)
    return run_reciprocal(clusters, np.inf, job, prepare=prepare)


def _relist(
    clusters: QuantizedMeans, lists: Candidates, dimension: int, job: Job, stale: Indices
) -> Indices:
    """Have the workers scan the quantized rows for the clusters whose lists have run out."""
    waiting = search_lists(clusters, dimension, job, stale)
    if len(waiting) < MIN_TO_SPREAD:
        return waiting
    live = clusters.clusters_by_slot()
    slots, bounds = np.arange(len(live)), cast(Any, lists.space)

    def send(some: Indices) -> Blocks:
        parts = even_blocks(some, len(live))
        blocks = (FilteredBlock(bounds.take(p), 3 * dimension, {"numbers": p}) for p in parts)
        return Blocks([*map(shared, blocks)], np.cumsum([0, *map(len, parts)]))

    lister = Lister(send(slots), send, None, live)
    lister.renew(lists, np.flatnonzero(np.isin(live, waiting)), slots)
    return waiting
