"""Ward's method and its like. The workers list the neighbours, and the driver merges."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fastlinkage._agglomerative import plan
from fastlinkage._agglomerative.build import without_copies
from fastlinkage._agglomerative.merge_loops import run_reciprocal
from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.islands import by_islands
from fastlinkage._agglomerative.routes.means import quantize_means, search_lists
from fastlinkage._input.metrics import Metric
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.quantized import QuantizedRows
from fastlinkage._kernels.distance.space import rows_of
from fastlinkage._kernels.merge.quantized_means import QuantizedMeans
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric, even_blocks, pairs_between
from fastlinkage.dask._lists import Lists, fill_lists, lists_across, nearest_lists
from fastlinkage.dask._reading import Reading
from fastlinkage.dask._scheduler import fetched, shared, task

_SQUARED = ("cosine", "correlation", "spearman", "sqeuclidean")
# The driver scans fewer pairs than this sooner than it could send the quantized rows.
LEAST_PAIRS_TO_SPREAD = 20_000_000


@dataclass(frozen=True)
class _Points:
    """Some clusters, as the driver's quantized rows hold them."""

    names: Indices
    quantized: QuantizedRows

    def __sizeof__(self) -> int:
        return self.names.nbytes + self.quantized.words.nbytes


def is_reducible_with_means(method: Method, metric: Metric) -> bool:
    """Like `Problem.has_means`, but it must answer before any row has been read."""
    if method.is_mean:
        return metric.is_plain and metric.name in _SQUARED
    return method.grows_with_size and metric.is_plain


def merges_by_means(reading: Reading, method: Method, weights: Floats, job: Job) -> Merges:
    rows = reading.rows
    job.memory.require(
        2 * reading.n_bytes,  # the fetched blocks, and their stack
        f"Holding the rows on the driver, for {method.name} linkage,",
        rows.size,
        1,
        "Single linkage, and clustering by a threshold, leave them on the workers.",
    )
    dataset = rows.fitted.dataset(fetched(rows.blocks), job)
    distinct = without_copies(dataset, method, weights)
    return distinct.whole_tree(_solve(rows, distinct.problem, job))


def _solve(rows: BlockedRows, part: Problem, job: Job) -> Merges:
    route = plan.choose_route(part, "auto", job)
    if route.name == "islands":
        return by_islands(partial(_solve, rows), part, job)
    if route.name == "means" and part.space.size**2 >= LEAST_PAIRS_TO_SPREAD:
        return _spread(rows, part, job)
    # The rows are on the driver by now, and any other route is run there.
    return plan.run_route(route, part, job)


def _spread(rows: BlockedRows, part: Problem, job: Job) -> Merges:
    space, method, sizes = part.space, part.method, part.sizes
    rows = rows.among(rows_of(space))
    lists = nearest_lists(rows, _scan, sizes, tuning.current.means_list_length, method)
    quantized = quantize_means(space, sizes, method, job)
    lower_bounds = filtered(quantized, Query.nearest(space.size, lists.length), job)
    clusters = QuantizedMeans(lower_bounds, lists, method.linkage, sizes)
    return run_reciprocal(
        clusters, np.inf, job, prepare=partial(_relist, clusters, quantized, lists, job)
    )


def _relist(
    clusters: QuantizedMeans, quantized: QuantizedRows, lists: Candidates, job: Job, stale: Indices
) -> Indices:
    """Have the workers scan the quantized rows for the clusters whose lists have run out."""
    waiting = search_lists(clusters, quantized.dimension, job, stale)
    if len(waiting) * clusters.n_live < LEAST_PAIRS_TO_SPREAD:
        return waiting
    live = clusters.clusters_by_slot()
    seekers = even_blocks(np.flatnonzero(np.isin(live, waiting)), clusters.n_live)
    sides = [
        [shared(_Points(live[slots], quantized.take(slots))) for slots in blocks]
        for blocks in (seekers, even_blocks(np.arange(len(live)), clusters.n_live))
    ]
    parts = [[task(_scan_points, a, b, lists.length) for b in sides[1]] for a in sides[0]]
    fill_lists(lists, [live[slots] for slots in seekers], parts)
    return waiting


def _scan_points(seekers: _Points, others: _Points, length: int, job: Job) -> Lists:
    space = seekers.quantized.followed_by(others.quantized)
    return lists_across(space, np.append(seekers.names, others.names), others.names, length, job)


def _scan(
    fitted: FittedMetric, blocks: list[Block], sizes: Floats, length: int, method: Method, job: Job
) -> Candidates:
    quantized = quantize_means(fitted.dataset(blocks, job).space, sizes, method, job)
    lists = Candidates(filtered(quantized, Query.nearest(quantized.size, length), job), length)
    lists.scan(*pairs_between(blocks))
    return lists
