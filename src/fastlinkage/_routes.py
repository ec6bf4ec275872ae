"""The routes from a space to its merges. `_plan` chooses among them."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fastlinkage import _plan
from fastlinkage._engines import run_heap, run_rounds
from fastlinkage._job import Job, even_ranges
from fastlinkage._kernels.groups import GroupSpace
from fastlinkage._kernels.list_clusters import ListClusters
from fastlinkage._kernels.matrix import MatrixSpace
from fastlinkage._kernels.row_clusters import RowClusters
from fastlinkage._kernels.space import Space
from fastlinkage._kernels.spanning_tree import Forest, locate_edges, prim
from fastlinkage._kernels.ward_space import WardSpace
from fastlinkage._merges import Merges
from fastlinkage._methods import Method
from fastlinkage._passes import is_streamed, materialize, nearest_lists
from fastlinkage._types import Floats, Indices

# With fewer clusters than this, the heap is done sooner than another pass would be.
HEAP_SIZE = 1200
_LEAST_SHRINKAGE = 0.9


def by_heap(space: Space, method: Method, sizes: Floats, job: Job) -> Merges:
    return _merge_by_heap(_as_clusters(space, method, sizes), method, sizes, job)


def _as_clusters(space: Space, method: Method, sizes: Floats) -> Space:
    """The linkage distances between points of these sizes. Only Ward's depend on them."""
    if method.name == "ward" and (sizes != 1).any():
        return WardSpace(space, sizes)
    return space


def _merge_by_heap(space: Space, method: Method, sizes: Floats, job: Job) -> Merges:
    clusters = RowClusters(materialize(space, job), method.formula, sizes)
    run_heap(clusters, job)
    return Merges(*clusters.merges())


def by_lists(space: Space, method: Method, sizes: Floats, job: Job) -> Merges:
    return _merge_in_levels(_as_clusters(space, method, sizes), method, sizes, job)


def _merge_in_levels(space: Space, method: Method, sizes: Floats, job: Job) -> Merges:
    """Merge what candidate lists can prove, and start again on the clusters that remain."""
    merges = _merge_by_lists(space, method, sizes, job)
    if len(merges.heights) > (1 - _LEAST_SHRINKAGE) * space.size:
        return _merge_rest(merges, space, method, sizes, job)
    cells = 0 if isinstance(space, MatrixSpace) else space.size**2 / 2
    job.memory.require(_plan.heap_memory(space.size, cells), "The heap", space.size, 2)
    return _merge_by_heap(space, method, sizes, job)


def _merge_rest(merges: Merges, space: Space, method: Method, sizes: Floats, job: Job) -> Merges:
    groups = GroupSpace(space, method.formula, sizes, *merges)
    n = groups.size
    if n == 1:
        return merges
    cells = n * n if is_streamed(groups) else n * n / 2
    fits = job.memory.allows(_plan.heap_memory(n, cells) + _plan.lists_memory(n))
    with job.memory.holding(8 * cells * fits):
        rest = materialize(groups, job) if fits else groups
        finish = _merge_by_heap if fits and n <= HEAP_SIZE else _merge_in_levels
        return merges.then(finish(rest, method, groups.sizes, job), _names(groups))


def _merge_by_lists(space: Space, method: Method, sizes: Floats, job: Job) -> Merges:
    lists = nearest_lists(space, _plan.list_length(space.size), job)
    clusters = ListClusters(lists, method.formula, sizes)
    run_rounds(clusters, job)
    return Merges(*clusters.merges())


def by_prim(space: Space, method: Method, sizes: Floats, job: Job) -> Merges:
    return Merges(*prim(materialize(space, job) if space.size <= _plan.CACHED_SIZE else space))


def by_boruvka(space: Space, method: Method, sizes: Floats, job: Job) -> Merges:
    """Grow a forest from candidate lists until the matrix of its trees takes linear memory."""
    forest = Forest(space.size)
    labels = None
    while labels is None or forest.n_components > 8 * math.isqrt(space.size):
        forest.grow(nearest_lists(space, _plan.TREE_LIST_LENGTH, job, labels))
        labels = forest.labels
    merges = Merges(*forest.edges())
    if forest.n_components == 1:
        return merges
    groups = GroupSpace(space, method.formula, sizes, *merges)
    edges, weights = prim(materialize(groups, job))
    ranges = even_ranges(len(edges), 4 * groups.cost * len(edges))
    job.map(
        partial(locate_edges, space, groups.members, groups.starts),
        [(edges[first:last], weights[first:last]) for first, last in ranges],
    )
    return merges.then(Merges(edges, weights), np.arange(space.size))


def _names(groups: GroupSpace) -> Indices:
    return groups.members[groups.starts[:-1]]


RUNNERS: dict[str, Callable[[Space, Method, Floats, Job], Merges]] = {
    "heap": by_heap,
    "lists": by_lists,
    "prim": by_prim,
    "boruvka": by_boruvka,
}
