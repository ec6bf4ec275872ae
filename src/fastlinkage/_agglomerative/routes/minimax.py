"""Minimax linkage from distances alone. `_kernels.minimax` defines the terms.

The fast way is a heap of the items with a short list of clusters for each. Where very many clusters
tie, the lists prove little, and the heap measures one row of distances after another. So it has a
budget, and then hands over to Bien and Tibshirani's algorithm. The two may break ties differently,
so the budget is counted in work that does not depend on the threads or on the room for rows.
"""

from functools import partial

import numpy as np

from fastlinkage._agglomerative import footprints
from fastlinkage._agglomerative.merge_loops import in_batches
from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.plan import Plan
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.lower_bounds import LowerBounds
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.merge.farthest import Farthest
from fastlinkage._kernels.minimax.agglomeration import Agglomeration
from fastlinkage._kernels.minimax.cover_lists import CoverLists
from fastlinkage._kernels.minimax.dmax_rows import DmaxRows
from fastlinkage._kernels.minimax.prototype_heap import PrototypeHeap
from fastlinkage._kernels.minimax.refined_bounds import RefinedBounds
from fastlinkage._neighbors.all_pairs import materialize, nearest_lists
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.log import logger
from fastlinkage._util.types import Indices

# A round renews so many lists for each merge that the last round allowed, but at most this share of
# them all.
_LISTS_PER_MERGE, _MAX_SHARE_RENEWED = 96, 1 / 48
# A tile is no quicker for having fewer rows or columns than these.
_MIN_TILE_ROWS, _MIN_TILE_COLUMNS = 32, 512
# Beyond its distance, an entry in a row of dmax values takes so many operations.
_WORK_PER_ENTRY = 4


def by_minimax(problem: Problem, plan: Plan, job: Job) -> Merges:
    """Take the route "heap", "lists" or "scan". The last is "lists" with the shortest lists."""
    clusters = Agglomeration(problem.space.size, problem.threshold)
    if plan.route == "scan":
        plan = plan._replace(list_length=footprints.MIN_ROWS)
    if plan.route == "heap":
        _merge_by_rows(materialize(problem.space, job), clusters, plan, job)
    elif not _merge_by_lists(problem, clusters, plan, job):
        _merge_by_rows(problem.space, clusters, plan, job)
    return Merges(*clusters.merges())


def _merge_by_lists(problem: Problem, clusters: Agglomeration, plan: Plan, job: Job) -> bool:
    """Return whether all the merges were made within the budget.

    One thread merges for as long as the lists prove which merge is next. Then all the threads renew
    the lists that are used up, of the items that could soon be a prototype.
    """
    space, bounds = problem.space, LowerBounds(problem, plan, job)
    nearest = nearest_lists(
        bounds.filtered(space), plan.list_length, job, None, clusters.limit, problem.is_shuffled
    )
    lower_bounds = space
    if bounds.quantized is not None:
        lower_bounds = RefinedBounds(space, bounds.quantized, nearest.arrays()[0][:, 0])
    lists = CoverLists(lower_bounds, nearest, clusters)
    heap = PrototypeHeap(lists, Farthest(space, bounds.quantized))

    max_count = 4 * _MIN_TILE_ROWS + int(_MAX_SHARE_RENEWED * space.size)
    count, n_before = _LISTS_PER_MERGE, 0
    budget = tuning.current.minimax_budget * space.size**2 * (space.cost + _WORK_PER_ENTRY)
    job.progress.begin("merging", space.size - 1, lambda: clusters.n_merges)
    while heap.merge_listed(budget):
        if heap.work > budget:
            logger.debug("minimax: the lists hand over after %d merges", clusters.n_merges)
            return False
        count = min(max_count, _LISTS_PER_MERGE * (clusters.n_merges - n_before) or 2 * count)
        n_before = clusters.n_merges
        _renew(lists, *heap.next_used_up(count), job)
    job.progress.end()
    return True


def _renew(lists: CoverLists, items: Indices, max_radius: float, job: Job) -> None:
    """Renew the lists of those items whose own radius is within `max_radius`.

    Most are too far from the middle of their own cluster to need a list yet.
    """
    n, cost = lists.lower_bounds.size, lists.lower_bounds.cost
    items, n_pairs = lists.sort_by_cluster(items)
    tasks = in_batches(items, _MIN_TILE_ROWS, 4 * cost * n_pairs / len(items))
    items = np.concatenate(job.map(partial(lists.measure_own_radii, max_radius), tasks))
    if not len(items):
        return
    # There are too few items to share, so each thread takes some of the clusters. A list holds the
    # least entries in the order of the clusters' names, so it is the same however they are split.
    max_parts = len(even_ranges(n, cost * n * max(len(items), _MIN_TILE_ROWS)))
    parts = lists.split_clusters(min(job.n_threads, max_parts))
    lists.renew(items, job.map(partial(lists.scan, items), [(part,) for part in parts]))


def _merge_by_rows(space: Space, clusters: Agglomeration, plan: Plan, job: Job) -> None:
    """Make the remaining merges by Bien and Tibshirani's algorithm."""
    n, sizes = space.size, clusters.sizes()
    # The largest come last, so that their rows are the ones that stay.
    names = sizes.argsort(kind="stable")[clusters.n_merges :]
    n_slots = min(len(names), footprints.MIN_ROWS + int(plan.matrix_bytes / (8 * n)))
    logger.debug("minimax: rows of dmax values for %d of %d clusters", n_slots, len(names))
    rows = DmaxRows(space, clusters, n_slots)
    n_first = len(names) % n_slots or n_slots
    if len(later := names[n_first:]):
        job.map(rows.measure_own_radii, _tasks(later, space.cost * (sizes[later] ** 2).sum()))
    for wave in np.split(names, range(n_first, len(names), n_slots)):
        rows.assign_slots(wave)
        # One cluster may hold most of the items, so the threads share the columns.
        columns = even_ranges(n, space.cost * n * sizes[wave].sum(), _MIN_TILE_COLUMNS)
        job.map(partial(rows.measure_rows, wave), columns, "distances")
        job.map(rows.search_each, _tasks(wave, _WORK_PER_ENTRY * n * len(wave)))
    job.progress.begin("merging", n - 1, lambda: clusters.n_merges)
    rows.merge_all()
    job.progress.end()


def _tasks(names: Indices, work: float) -> list[tuple[Indices]]:
    return in_batches(names, _MIN_TILE_ROWS, work / len(names))
