"""The route for any distance whose matrix is large: passes that list each cluster's nearest few.

A pass makes the merges that its lists prove, and the next starts again on the clusters that remain.
Once those are few enough, their distance matrix is stored, and the last merges are made on that.
For complete linkage of wide rows, complete.py gives the later lists and the matrix.
"""

import math

import numpy as np

from fastlinkage._agglomerative import footprints
from fastlinkage._agglomerative.merge_loops import run_reciprocal
from fastlinkage._agglomerative.merges import NO_MERGES, Merges
from fastlinkage._agglomerative.plan import Plan
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.complete import lists_from_means, merge_on_bounds
from fastlinkage._agglomerative.routes.heap import merge_on_matrix, with_linkage_distances
from fastlinkage._agglomerative.routes.lower_bounds import LowerBounds
from fastlinkage._agglomerative.routes.scan import merge_in_window
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.groups import GroupSpace
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.graph.components import component_labels
from fastlinkage._kernels.merge.hybrid_clusters import HybridClusters
from fastlinkage._kernels.merge.list_clusters import ListClusters
from fastlinkage._kernels.merge.reciprocal import survivors
from fastlinkage._neighbors.all_pairs import materialize, nearest_lists
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.log import logger
from fastlinkage._util.types import Indices, Mask

# After a pass that merges less than this share of the clusters, the heap is quicker than another.
_GOOD_SHARE_MERGED = 0.3
# After one that merges less than this, the passes would never end, so a window takes over.
_MIN_SHARE_MERGED = 0.1
# Leaving out the finished clusters takes new filters, which pay only if at most this share remain.
_MAX_SHARE_UNFINISHED = 0.7
# Lists reach this far beyond the threshold, which is more than the merge loops allow for rounding.
# The second margin is a share of the largest distance, and its square does not underflow.
_RELATIVE_MARGIN, _ABSOLUTE_MARGIN = 1e-9, 1e-150


def by_lists(problem: Problem, plan: Plan, job: Job, made: Merges = NO_MERGES) -> Merges:
    """All the merges, starting with those already `made`."""
    return merge_in_passes(with_linkage_distances(problem), plan, job, made)


def merge_in_passes(problem: Problem, plan: Plan, job: Job, merges: Merges) -> Merges:
    """Complete the merges made so far. The problem's distances must be linkage distances."""
    bounds, share_merged = LowerBounds(problem, plan, job), 1.0
    while len(merges.heights) < problem.space.size - 1:
        clusters, names = clusters_after(problem, merges)
        n = clusters.space.size
        # The means of so few clusters fit in the memory that the plan has for them.
        by_means = plan.bounds_clusters and 2 * n <= problem.space.size
        is_worth_a_pass = by_means and share_merged * n > tuning.current.min_merges_by_means
        if not is_worth_a_pass and _has_room_for_matrix(
            clusters, problem.space.size, plan, share_merged
        ):
            rest = _merge_stored(clusters, plan, bounds, share_merged, job)
            return merges.then(rest, names)
        if share_merged < _MIN_SHARE_MERGED:
            logger.debug("the lists have stalled, so a window merges half of %d clusters", n)
            found = merge_in_window(clusters, plan, bounds, n // 2, job)
            has_reached_threshold = n - len(found.heights) > n // 2
            unfinished = np.arange(0 if has_reached_threshold else n)
        else:
            found, unfinished = _merge_listed(clusters, plan, bounds, by_means, share_merged, job)
        merges, share_merged = merges.then(found, names), len(found.heights) / n
        if len(unfinished) < 2:
            break
        if problem.threshold < math.inf:
            labels = component_labels(problem.space.size, merges.pairs)
            is_unfinished = np.isin(labels, labels[names[unfinished]], kind="table")
            if is_unfinished.mean() < _MAX_SHARE_UNFINISHED:
                del bounds, clusters
                return _merge_unfinished(problem, plan, job, merges, is_unfinished)
    return merges


def clusters_after(problem: Problem, merges: Merges) -> tuple[Problem, Indices]:
    """The problem whose items are the clusters that these merges form, and the name of each."""
    if not len(merges.heights):
        return problem, np.arange(problem.space.size)
    groups = GroupSpace(problem.space, problem.method.linkage, problem.sizes, *merges)
    return problem._replace(space=groups, sizes=groups.sizes), groups.names


def neighbor_lists(clusters: Problem, plan: Plan, bounds: LowerBounds, job: Job) -> Candidates:
    """Each cluster's nearest few below the threshold, by their lower bounds."""
    space, length = clusters.space, min(plan.list_length, clusters.space.size - 1)
    limit = _list_limit(clusters)
    return nearest_lists(bounds.filtered(space), length, job, None, limit, clusters.is_shuffled)


def hybrid_clusters(
    problem: Problem, plan: Plan, in_memory_order: Indices, job: Job
) -> HybridClusters:
    """The clusters for one chain to search, which cannot wait for another pass."""
    space, bounds = problem.space, LowerBounds(problem, plan, job)
    return HybridClusters(
        space,
        bounds.tight(space),
        neighbor_lists(problem, plan, bounds, job),
        problem.method.linkage,
        problem.sizes,
        in_memory_order,
        plan.matrix_bytes,
    )


def _list_limit(clusters: Problem) -> float:
    return clusters.threshold * (1 + _RELATIVE_MARGIN) + _ABSOLUTE_MARGIN * clusters.space.magnitude


def _merge_listed(
    clusters: Problem,
    plan: Plan,
    bounds: LowerBounds,
    by_means: bool,
    share_merged: float,
    job: Job,
) -> tuple[Merges, Indices]:
    """The merges that one pass can prove, and the clusters that may yet merge."""
    space = clusters.space
    lower_bounds: Space
    if by_means and bounds.quantized is not None:
        limit, must_scan = _list_limit(clusters), share_merged < _GOOD_SHARE_MERGED
        lower_bounds, lists = lists_from_means(
            clusters, bounds.quantized, plan.list_length, limit, must_scan, job
        )
    else:
        lower_bounds, lists = bounds.tight(space), neighbor_lists(clusters, plan, bounds, job)
    listed = ListClusters(space, lower_bounds, lists, clusters.method.linkage, clusters.sizes)
    merges = run_reciprocal(listed, clusters.threshold, job)
    logger.debug("the lists of %d clusters prove %d merges", space.size, len(merges.heights))
    return merges, survivors(listed, np.arange(space.size))[0]


def _merge_unfinished(
    problem: Problem, plan: Plan, job: Job, merges: Merges, is_unfinished: Mask
) -> Merges:
    """Go on without the items of the clusters that have no neighbour below the threshold."""
    (items,) = is_unfinished.nonzero()
    is_own = is_unfinished[merges.pairs[:, 0]]
    made = Merges(items.searchsorted(merges.pairs[is_own]), merges.heights[is_own])
    pairs, heights = merge_in_passes(problem.among(items), plan, job, made)
    return merges.then(Merges(pairs[len(made.pairs) :], heights[len(made.pairs) :]), items)


def _matrix_cells(clusters: Problem) -> float:
    if clusters.space.is_matrix:
        return 0
    return clusters.n_pairs * (2 if clusters.space.is_streamed else 1)


def _has_room_for_matrix(clusters: Problem, n_items: int, plan: Plan, share_merged: float) -> bool:
    """Whether to store the matrix now. Lists always have one turn first, since it is cheap."""
    if share_merged >= _GOOD_SHARE_MERGED and not isinstance(clusters.space, GroupSpace):
        return False
    cells = _matrix_cells(clusters)
    is_small = 8 * cells <= tuning.current.max_matrix_bytes
    if clusters.space.is_stored or clusters.space.is_streamed:
        # A given matrix has already cost its square, and is slow to read a few rows at a time. So
        # that of the clusters may be as large, and larger if the alternative is a window.
        is_small = cells <= n_items**2 / 2 or share_merged < _MIN_SHARE_MERGED
    is_few = clusters.space.size <= tuning.current.max_clusters_for_heap
    n_bytes = footprints.heap_memory(clusters.space.size, cells)
    # The lists are gone by now, so their memory is free for the matrix too.
    freed = footprints.lists_memory(clusters.space.size, plan.list_length)
    return (is_small or is_few) and n_bytes <= plan.matrix_bytes + freed


def _merge_stored(
    clusters: Problem, plan: Plan, bounds: LowerBounds, share_merged: float, job: Job
) -> Merges:
    space, n = clusters.space, clusters.space.size
    logger.debug("storing the matrix of %d clusters", n)
    if clusters.method.is_complete and bounds.quantized is not None:
        merges, is_finished = merge_on_bounds(clusters, bounds.quantized, plan, job)
        if is_finished:
            return merges
        rest, names = clusters_after(clusters, merges)
        logger.debug("bounds tie, so the exact matrix of %d clusters takes over", rest.space.size)
        return merges.then(merge_on_matrix(rest, job), names)
    stored = clusters._replace(space=materialize(bounds.distances(space), job))
    spare = plan.matrix_bytes - 8 * _matrix_cells(clusters)
    is_few = n <= tuning.current.max_clusters_for_heap
    if is_few or share_merged < _GOOD_SHARE_MERGED or spare < footprints.heap_memory(n, 0):
        return merge_on_matrix(stored, job)
    # Passes read a stored matrix in order and on all threads, which is quicker than the heap.
    on_matrix = plan._replace(
        matrix_bytes=spare, quantizes=False, bounds_clusters=False, uses_products=False
    )
    return merge_in_passes(stored, on_matrix, job, NO_MERGES)
