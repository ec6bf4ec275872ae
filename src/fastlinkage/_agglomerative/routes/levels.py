"""The routes that need only distances.

Where the matrix is too large, they work in levels: merge what can be proven without it, and start
again on the clusters that remain.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from fastlinkage._agglomerative import plan
from fastlinkage._agglomerative.merge_loops import run_generic, run_reciprocal
from fastlinkage._agglomerative.merges import NO_MERGES, Merges
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.products import by_products, on_matrix
from fastlinkage._agglomerative.routes.window import in_window
from fastlinkage._kernels.distance.groups import GroupSpace
from fastlinkage._kernels.distance.matrix import MatrixSpace
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.distance.ward_space import WardSpace
from fastlinkage._kernels.merge.list_clusters import ListClusters
from fastlinkage._kernels.merge.minimax import ScannedMinimax
from fastlinkage._kernels.merge.row_clusters import RowClusters
from fastlinkage._neighbors.all_pairs import is_streamed, materialize, nearest_lists
from fastlinkage._neighbors.filters import Query, filter_of_groups, filtered, has_filter, quantize
from fastlinkage._runtime.job import Job

# With fewer clusters than this, the heap is done sooner than another pass would be.
HEAP_SIZE = 1200
# Lists that merge less than the first share of the clusters are slower than the heap on a small
# matrix. Below the second they have stalled.
_GOOD_YIELD, _LEAST_YIELD = 0.3, 0.1


def by_heap(problem: Problem, job: Job) -> Merges:
    return _by_heap(_between_clusters(problem), job)


def by_lists(problem: Problem, job: Job, made: Merges = NO_MERGES) -> Merges:
    """All the merges, starting with those already `made`."""
    return in_levels(_between_clusters(problem), made, job)


def by_scan(problem: Problem, job: Job) -> Merges:
    if problem.method.name == "minimax":
        n = problem.space.size
        may_copy = job.memory.allows(plan.scan_memory(n) + plan.copy_memory(problem.space, n))
        return run_generic(
            ScannedMinimax(problem.space, problem.triangle_factor, may_copy), problem.threshold, job
        )
    problem = _between_clusters(problem)
    return _by_window(problem, has_filter(problem.space, job), 1, job)


def _between_clusters(problem: Problem) -> Problem:
    """The problem over the linkage distances between its points. Only Ward's depend on sizes."""
    if problem.method.name == "ward" and (problem.sizes != 1).any():
        return replace(problem, space=WardSpace(problem.space, problem.sizes))
    return problem


def _by_heap(problem: Problem, job: Job) -> Merges:
    matrix = materialize(problem.space, job)
    if problem.method.name == "minimax":
        return run_generic(
            ScannedMinimax(matrix, problem.triangle_factor, False), problem.threshold, job
        )
    return run_generic(
        RowClusters(matrix, problem.method.linkage, problem.sizes), problem.threshold, job
    )


def _by_window(level: Problem, is_filtered: bool, n_left: int, job: Job) -> Merges:
    floors = nearest_lists(_filter_of(level.space, 1, is_filtered, job), 1, job).arrays()[2]
    # The window has no way to restore the last bits of a height of complete linkage.
    if level.method.name != "complete":
        level = replace(level, space=by_products(level, is_filtered))
    return in_window(level, floors, n_left, job)


def in_levels(problem: Problem, merges: Merges, job: Job) -> Merges:
    """Complete the merges made so far."""
    is_filtered, last_yield = has_filter(problem.space, job), 1.0
    while len(merges.heights) < problem.space.size - 1:
        level, names = problem, np.arange(problem.space.size)
        if len(merges.heights):
            groups = GroupSpace(problem.space, problem.method.linkage, problem.sizes, *merges)
            level, names = replace(problem, space=groups, sizes=groups.sizes), groups.names
        if (rest := _in_memory(level, last_yield, is_filtered, job)) is not None:
            return merges.then(rest, names)
        n = level.space.size
        if last_yield < _LEAST_YIELD:
            found = _by_window(level, is_filtered, n // 2, job)
            is_finished = n - len(found.heights) > n // 2
        else:
            found, is_finished = _by_lists(level, is_filtered, job)
        merges = merges.then(found, names)
        if is_finished:
            break
        last_yield = len(found.heights) / n
    return merges


def _in_memory(level: Problem, last_yield: float, is_filtered: bool, job: Job) -> Merges | None:
    """Finish on a matrix. None if it is too large, or if lists should have their turn first."""
    space, n = level.space, level.space.size
    cells = 0 if isinstance(space, MatrixSpace) else n * n if is_streamed(space) else n * n / 2
    is_grouped, is_small = isinstance(space, GroupSpace), 8 * cells <= plan.matrix_room(space)
    uses_heap = (
        (is_grouped and n <= HEAP_SIZE)
        or (is_small and last_yield < _GOOD_YIELD)
        # A given matrix is slow to read a few rows at a time, and has already cost its square.
        or (is_streamed(space) and last_yield < _LEAST_YIELD)
    )
    if uses_heap and job.memory.allows(plan.heap_memory(n, cells)):
        return on_matrix(level, is_filtered, partial(_by_heap, job=job), job)
    is_wanted = is_grouped and is_small and last_yield >= _LEAST_YIELD
    if not is_wanted or not job.memory.allows(8 * cells + plan.lists_memory(n)):
        return None
    with job.memory.holding(8 * cells):
        return on_matrix(level, is_filtered, partial(in_levels, merges=NO_MERGES, job=job), job)


def _by_lists(level: Problem, is_filtered: bool, job: Job) -> tuple[Merges, bool]:
    """The merges that one pass can prove, and whether they are all that are wanted."""
    length = plan.list_length(level.space.size)
    lists = nearest_lists(_filter_of(level.space, length, is_filtered, job), length, job)
    clusters = ListClusters(level.space, lists, level.method.linkage, level.sizes)
    return run_reciprocal(clusters, level.threshold, job), clusters.is_finished()


def _filter_of(space: Space, length: int, is_filtered: bool, job: Job) -> Space:
    if isinstance(space, GroupSpace):
        return filter_of_groups(space, job) if is_filtered else space
    query = Query.nearest(space.size, length)
    return filtered(quantize(space, job) if is_filtered else space, query, job)
