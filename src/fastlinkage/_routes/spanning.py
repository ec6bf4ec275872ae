"""The routes of single linkage that need only distances."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fastlinkage import _plan
from fastlinkage._job import Job, even_ranges
from fastlinkage._kernels.forest import Forest
from fastlinkage._kernels.groups import GroupSpace
from fastlinkage._kernels.matrix import MatrixSpace
from fastlinkage._kernels.space import Space
from fastlinkage._kernels.spanning_tree import locate_edges, prim
from fastlinkage._merges import Merges
from fastlinkage._passes import condensed_places, materialize, nearest_lists
from fastlinkage._sketches import screen_for, screen_of_groups
from fastlinkage._tasks import Task
from fastlinkage._types import Floats, Indices

# Bounds that have not settled the tree after so many tries are too blunt.
_MOST_TRIES = 12
# The matrix of this many trees for each root of n takes linear memory.
TREES_PER_ROOT = 8
# Exact lists at least halve the trees that can still be joined. Bounds that leave more than this
# share have stalled.
MOST_LEFT = 0.75


def by_prim(task: Task, job: Job) -> Merges:
    space, n = task.space, task.space.size
    if n <= _plan.CACHED_SIZE and job.memory.allows(_plan.heap_memory(n, n * n / 2)):
        space = materialize(space, job)
    return Merges(*prim(space))


def by_boruvka(task: Task, job: Job) -> Merges:
    """Grow a forest from candidate lists until the matrix of its trees takes linear memory."""
    space, n = task.space, task.space.size
    screen = screen_for(space, job)
    forest = Forest(n, math.nextafter(task.ceiling, math.inf))
    while forest.n_components == n or forest.n_components > TREES_PER_ROOT * math.isqrt(n):
        before = forest.n_components
        _grow(forest, space, screen, job)
        if screen is space and forest.n_components == before:
            return Merges(*forest.edges())
        if forest.n_components > MOST_LEFT * before:
            screen = space
    merges = Merges(*forest.edges())
    if forest.n_components == 1:
        return merges
    groups = GroupSpace(space, task.method.formula, task.sizes, *merges)
    bridges = None if screen is space else _bridges_from_bounds(groups, job)
    if bridges is None:
        bridges = _located(groups, *prim(materialize(groups, job)), True, job)
    return merges.then(bridges, np.arange(n))


def _grow(forest: Forest, space: Space, screen: Space, job: Job) -> None:
    labels = forest.labels if forest.n_components < space.size else None
    lists = nearest_lists(screen, _plan.TREE_LIST_LENGTH, job, labels)
    if screen is not space:
        job.map(
            partial(lists.remeasure, space), even_ranges(space.size, 100 * space.size * space.cost)
        )
    forest.consult(lists)
    grow_from_lists(forest, job)


def grow_from_lists(forest: Forest, job: Job) -> None:
    """Add the edges that the forest's lists prove."""
    while True:
        survey(forest, job)
        forest.drop_unproven()
        if not forest.join():
            return


def survey(forest: Forest, job: Job) -> None:
    job.map(forest.advance, even_ranges(len(forest.labels), 10 * len(forest.labels)))
    forest.survey()


def _bridges_from_bounds(groups: GroupSpace, job: Job) -> Merges | None:
    bounds = materialize(screen_of_groups(groups, job), job)
    return bridges_from_bounds(bounds, partial(_located, groups, are_exact=False, job=job))


def bridges_from_bounds(
    bounds: MatrixSpace, locate: Callable[[Indices, Floats], Merges]
) -> Merges | None:
    """Join the groups by their lower bounds, and measure the edges taken, until all are exact."""
    n = bounds.size
    measured: dict[int, Indices] = {}
    for _ in range(_MOST_TRIES):
        edges, weights = prim(bounds)
        low, high = np.sort(edges, axis=1).T
        cells = condensed_places(n, low, high)
        is_new = ~np.isin(cells, list(measured))
        if not is_new.any():
            return Merges(np.array([measured[cell] for cell in cells]), weights)
        found = locate(edges[is_new], weights[is_new])
        bounds.values[cells[is_new]] = found.heights
        measured.update(zip(cells[is_new], found.pairs, strict=True))
    return None


def _located(
    groups: GroupSpace, edges: Indices, weights: Floats, are_exact: bool, job: Job
) -> Merges:
    """The closest pair of members for each of these pairs of groups."""
    ranges = even_ranges(len(edges), 4 * groups.cost * len(edges))
    job.map(
        partial(locate_edges, groups.base, groups.members, groups.starts),
        [(edges[first:last], weights[first:last], are_exact) for first, last in ranges],
    )
    return Merges(edges, weights)
