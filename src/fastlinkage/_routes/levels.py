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
from fastlinkage._kernels.groups import GroupSpace
from fastlinkage._kernels.list_clusters import ListClusters
from fastlinkage._kernels.matrix import MatrixSpace
from fastlinkage._kernels.minimax import ScannedMinimax
from fastlinkage._kernels.row_clusters import RowClusters
from fastlinkage._kernels.space import Space
from fastlinkage._kernels.ward_space import WardSpace
from fastlinkage._merges import NO_MERGES, Merges
from fastlinkage._passes import is_streamed, materialize, nearest_lists
from fastlinkage._routes.products import by_products, on_matrix
from fastlinkage._routes.window import in_window
from fastlinkage._sketches import has_screen, screen_of_groups, sketch_of
from fastlinkage._tasks import Task

# With fewer clusters than this, the heap is done sooner than another pass would be.
HEAP_SIZE = 1200
# Lists that merge less than the first share of the clusters are slower than the heap on a small
# matrix. Below the second they have stalled.
_GOOD_YIELD, _LEAST_YIELD = 0.3, 0.1


def by_heap(task: Task, job: Job) -> Merges:
    return _by_heap(_between_clusters(task), job)


def by_lists(task: Task, job: Job, made: Merges = NO_MERGES) -> Merges:
    """All the merges, starting with those already `made`."""
    return in_levels(_between_clusters(task), made, job)


def by_scan(task: Task, job: Job) -> Merges:
    if task.method.name == "minimax":
        n = task.space.size
        may_copy = job.memory.allows(_plan.scan_memory(n) + _plan.copy_memory(task.space, n))
        return run_heap(ScannedMinimax(task.space, task.detour, may_copy), task.ceiling, job)
    task = _between_clusters(task)
    return _by_window(task, has_screen(task.space, job), 1, job)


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


def _by_window(level: Task, is_screened: bool, n_left: int, job: Job) -> Merges:
    floors = nearest_lists(_screen_of(level.space, is_screened, job), 1, job).arrays()[2]
    # The window has no way to restore the last bits of a height of complete linkage.
    if level.method.name != "complete":
        level = replace(level, space=by_products(level, is_screened))
    return in_window(level, floors, n_left, job)


def in_levels(task: Task, merges: Merges, job: Job) -> Merges:
    """Complete the merges made so far."""
    is_screened, last_yield = has_screen(task.space, job), 1.0
    while len(merges.heights) < task.space.size - 1:
        level, names = task, np.arange(task.space.size)
        if len(merges.heights):
            groups = GroupSpace(task.space, task.method.formula, task.sizes, *merges)
            level, names = replace(task, space=groups, sizes=groups.sizes), groups.names
        if (rest := _in_memory(level, last_yield, is_screened, job)) is not None:
            return merges.then(rest, names)
        n = level.space.size
        if last_yield < _LEAST_YIELD:
            found = _by_window(level, is_screened, n // 2, job)
            is_finished = n - len(found.heights) > n // 2
        else:
            found, is_finished = _by_lists(level, is_screened, job)
        merges = merges.then(found, names)
        if is_finished:
            break
        last_yield = len(found.heights) / n
    return merges


def _in_memory(level: Task, last_yield: float, is_screened: bool, job: Job) -> Merges | None:
    """Finish on a matrix. None if it is too large, or if lists should have their turn first."""
    space, n = level.space, level.space.size
    cells = 0 if isinstance(space, MatrixSpace) else n * n if is_streamed(space) else n * n / 2
    is_grouped, is_small = isinstance(space, GroupSpace), 8 * cells <= _plan.matrix_room(space)
    uses_heap = (
        (is_grouped and n <= HEAP_SIZE)
        or (is_small and last_yield < _GOOD_YIELD)
        # A given matrix is slow to read a few rows at a time, and has already cost its square.
        or (is_streamed(space) and last_yield < _LEAST_YIELD)
    )
    if uses_heap and job.memory.allows(_plan.heap_memory(n, cells)):
        return on_matrix(level, is_screened, partial(_by_heap, job=job), job)
    is_wanted = is_grouped and is_small and last_yield >= _LEAST_YIELD
    if not is_wanted or not job.memory.allows(8 * cells + _plan.lists_memory(n)):
        return None
    with job.memory.holding(8 * cells):
        return on_matrix(level, is_screened, partial(in_levels, merges=NO_MERGES, job=job), job)


def _by_lists(level: Task, is_screened: bool, job: Job) -> tuple[Merges, bool]:
    """The merges that one pass can prove, and whether they are all that are wanted."""
    screen = _screen_of(level.space, is_screened, job)
    lists = nearest_lists(screen, _plan.list_length(screen.size), job)
    clusters = ListClusters(level.space, lists, level.method.formula, level.sizes)
    return run_rounds(clusters, level.ceiling, job), clusters.is_finished()


def _screen_of(space: Space, is_screened: bool, job: Job) -> Space:
    if not is_screened:
        return space
    return screen_of_groups(space, job) if isinstance(space, GroupSpace) else sketch_of(space, job)
