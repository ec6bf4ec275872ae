"""Choosing, from samples, how the pairs of all the rows are searched."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastlinkage._kernels.filters.cells import Centers
from fastlinkage._neighbors.cell_layouts import (
    ROWS_PER_CENTER,
    TRIAL_ROWS_PER_CENTER,
    Search,
    count_centers,
)
from fastlinkage._neighbors.cell_trial import find_centers, try_cells
from fastlinkage._neighbors.cells import COST_OF_FILTERED_PAIR
from fastlinkage._neighbors.filters import (
    ROWS_FOR_AXES,
    DenseFilters,
    QuantizedSource,
    Query,
    choose_filters,
    quantize,
)
from fastlinkage._neighbors.kdtree_rule import Effort, prefers_kdtree
from fastlinkage._runtime.job import Job
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric, block_size
from fastlinkage.dask._scheduler import Lazy, fetched, local_threads, shared, task

# Trees search each block again with every other, which doubles their work.
_SPANNING_TREE = Effort(searches=2.4, passes=1)


@dataclass(frozen=True)
class Plan:
    """What every block is prepared and searched with."""

    fitted: FittedMetric
    query: Query
    filters: DenseFilters | None = None  # None unless the rows are points of one scale
    centers: Centers | None = None  # None unless cells pay

    @cached_property
    def sent(self) -> Lazy:
        return shared(replace(self))


def suits_trees(fitted: FittedMetric, block: Lazy) -> bool:
    """Whether a kd-tree spares such a block most of its pairs, so that it needs no plan."""
    return bool(fetched([task(_probe, fitted, block)])[0])


def plan_for(rows: BlockedRows, items: Indices, query: Query, list_length: int = 0) -> Plan:
    """Plan a search of these items for the pairs within the limit, or for lists of neighbours."""
    n, plan = len(items), Plan(rows.fitted, query)
    # A metric with parameters maps the rows, and takes its scale from those that it is given.
    if rows.fitted.metric.parameters:
        return plan
    sample = rows.sample(items, max(ROWS_FOR_AXES, TRIAL_ROWS_PER_CENTER * count_centers(n, n)))
    ((filters, n_centers),) = fetched([task(_try, plan.sent, sample, n, list_length)])
    plan = replace(plan, filters=filters)
    if not n_centers:
        return plan
    sample = rows.sample(items, ROWS_PER_CENTER * n_centers)
    (centers,) = fetched([task(_find_centers, plan.sent, sample, n_centers, local_threads())])
    return replace(plan, centers=centers)


def _probe(fitted: FittedMetric, block: Block, job: Job) -> bool:
    return prefers_kdtree(fitted.dataset([block], job).space, _SPANNING_TREE, job)


def _try(
    plan: Plan, sample: Block, n: int, list_length: int, job: Job
) -> tuple[DenseFilters | None, int]:
    """Return the filters for `n` rows, and how many centres they should have, if any."""
    space, query, items = (
        plan.fitted.dataset([sample], job).space,
        plan.query,
        np.arange(len(sample)),
    )
    if not space.euclidean_width:
        return None, 0

    def limits_of(places: Indices) -> Floats:
        if not list_length:
            return np.full(len(places), query.limit)
        rank = min(1 + list_length * len(items) // n, len(items) - 1)
        return np.sort(space.distances(places, items))[:, rank].copy()

    # A trial reads only how many items there are in all.
    everyone, cost = np.broadcast_to(np.int64(0), n), min(space.cost, COST_OF_FILTERED_PAIR)
    search = Search(everyone, everyone, limits_of, query.n_pairs * cost, not list_length)
    source, sampled = QuantizedSource.of(space, job), search._replace(queries=items, targets=items)
    if n <= block_size(n) or not (
        trial := try_cells(source, search, cost, lambda _: True, job, sampled)
    ):
        return choose_filters(space, n, query, job), 0
    filters = choose_filters(space, n, query._replace(share_visited=trial.share_visited), job)
    bytes_each = filters.bytes_each + (0 if filters.is_quantized else 2 * space.euclidean_width)
    frame = filters.frame or source.frame
    return filters._replace(
        bytes_each=bytes_each, is_quantized=True, frame=frame
    ), trial.layout.n_centers


def _find_centers(plan: Plan, sample: Block, n_centers: int, n_threads: int, job: Job) -> Centers:
    # The other workers of a local cluster wait for this task, so it may use their cores.
    job.n_threads = n_threads or 1
    assert plan.filters is not None
    points = quantize(plan.fitted.dataset([sample], job).space, job, frame=plan.filters.frame)
    return find_centers(points, sample_of(points.size, points.size), n_centers, job)
