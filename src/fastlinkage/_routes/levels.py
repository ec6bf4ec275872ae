"""The routes that need only distances.

Where the matrix is too large, they work in levels: merge what can be proven without it, and start
again on the clusters that remain.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from fastlinkage import _plan
from fastlinkage._engines import run_heap, run_rounds
from fastlinkage._job import Job
from fastlinkage._kernels.clusters import Clusters
from fastlinkage._kernels.groups import GroupSpace
from fastlinkage._kernels.list_clusters import ListClusters
from fastlinkage._kernels.matrix import MatrixSpace
from fastlinkage._kernels.minimax import ScannedMinimax
from fastlinkage._kernels.row_clusters import RowClusters
from fastlinkage._kernels.space import Space
from fastlinkage._kernels.ward_space import WardSpace
from fastlinkage._merges import NO_MERGES, Merges
from fastlinkage._passes import is_streamed, materialize, nearest_lists
from fastlinkage._routes.products import on_matrix
from fastlinkage._sketches import has_screen, screen_of_groups, sketch_of
from fastlinkage._tasks import Task

# With fewer clusters than this, the heap is done sooner than another pass would be.
HEAP_SIZE = 1200
# Lists that merge less than this share of the clusters have stalled.
_LEAST_YIELD = 0.1


def by_heap(task: Task, job: Job) -> Merges:
    return _by_heap(_between_clusters(task), job)


def by_lists(task: Task, job: Job) -> Merges:
    return in_levels(_between_clusters(task), NO_MERGES, job)


def by_scan(task: Task, job: Job) -> Merges:
    if task.method.name == "minimax":
        may_copy = job.memory.allows(
            _plan.scan_memory(task.space.size) + _plan.copy_memory(task.space)
        )
        return run_heap(ScannedMinimax(task.space, task.detour, may_copy), task.ceiling, job)
    return in_levels(_between_clusters(task), NO_MERGES, job, uses_lists=False)


def _between_clusters(task: Task) -> Task:
    """The task over the linkage distances between its points. Only Ward's depend on sizes."""
    if task.method.name == "ward" and (task.sizes != 1).any():
        return replace(task, space=WardSpace(task.space, task.sizes))
    return task


def _by_heap(task: Task, job: Job) -> Merges:
    matrix = materialize(task.space, job)
    if task.method.name == "minimax":
        return run_heap(ScannedMinimax(matrix, task.detour, False), task.ceiling, job)
    return run_heap(RowClusters(matrix, task.method.formula, task.sizes), task.ceiling, job)


def in_levels(task: Task, merges: Merges, job: Job, uses_lists: bool = True) -> Merges:
    """Complete the merges made so far."""
    is_screened = uses_lists and has_screen(task.space, job)
    has_stalled = not uses_lists
    while len(merges.heights) < task.space.size - 1:
        level, names = task, np.arange(task.space.size)
        if len(merges.heights):
            groups = GroupSpace(task.space, task.method.formula, task.sizes, *merges)
            level, names = replace(task, space=groups, sizes=groups.sizes), groups.names
        if uses_lists and (rest := _in_memory(level, has_stalled, is_screened, job)) is not None:
            return merges.then(rest, names)

        if has_stalled:
            clusters = _rows_that_fit(level, job)
            found = run_heap(clusters, task.ceiling, job)
        else:
            clusters = _listed(level, is_screened, job)
            found = run_rounds(clusters, task.ceiling, job)
        merges = merges.then(found, names)
        if clusters.is_finished():
            break
        is_slow = len(found.heights) < _LEAST_YIELD * level.space.size
        has_stalled = not uses_lists or (is_slow and not has_stalled)
        del clusters
    return merges


def _in_memory(level: Task, has_stalled: bool, is_screened: bool, job: Job) -> Merges | None:
    """Finish on a matrix, if it is small or if lists have stalled. None if neither, or no room."""
    space, n = level.space, level.space.size
    cells = 0 if isinstance(space, MatrixSpace) else n * n if is_streamed(space) else n * n / 2
    is_grouped = isinstance(space, GroupSpace)
    uses_heap = has_stalled or (is_grouped and n <= HEAP_SIZE)
    if uses_heap and job.memory.allows(_plan.heap_memory(n, cells)):
        return on_matrix(level, is_screened, partial(_by_heap, job=job), job)
    is_wanted = is_grouped and not has_stalled and 8 * cells <= _plan.matrix_room(space)
    if not is_wanted or not job.memory.allows(8 * cells + _plan.lists_memory(n)):
        return None
    with job.memory.holding(8 * cells):
        return on_matrix(level, is_screened, partial(in_levels, merges=NO_MERGES, job=job), job)


def _listed(level: Task, is_screened: bool, job: Job) -> Clusters:
    screen: Space = level.space
    if is_screened and isinstance(screen, GroupSpace):
        screen = screen_of_groups(screen, job)
    elif is_screened:
        screen = sketch_of(screen, job)
    lists = nearest_lists(screen, _plan.list_length(screen.size), job)
    return ListClusters(level.space, lists, level.method.formula, level.sizes)


def _rows_that_fit(level: Task, job: Job) -> Clusters:
    n = level.space.size
    room = min(job.memory.room() - _plan.scan_memory(n), _plan.MOST_MATRIX_BYTES)
    most_rows = _plan.LEAST_ROWS + max(0, int(room / (8 * n)))
    return RowClusters(level.space, level.method.formula, level.sizes, most_rows)
