"""The routes of single linkage that need only distances."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fastlinkage._agglomerative import plan
from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.groups import GroupSpace
from fastlinkage._kernels.distance.matrix import MatrixSpace
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.graph.boruvka import Forest
from fastlinkage._kernels.graph.prim import locate_edges, prim
from fastlinkage._neighbors.all_pairs import condensed_places, materialize, nearest_lists
from fastlinkage._neighbors.filters import Query, filter_of_groups, filtered, lower_bounds_for
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Floats, Indices

# Bounds that have not settled the tree after so many tries are too loose.
_MOST_TRIES = 12
# The matrix of this many trees for each root of n takes linear memory.
TREES_PER_ROOT = 8
# Exact lists at least halve the trees that can still be joined. Bounds that leave more than this
# share have stalled.
_MOST_LEFT = 0.75


def by_prim(problem: Problem, job: Job) -> Merges:
    space, n = problem.space, problem.space.size
    if n <= plan.CACHED_SIZE and job.memory.allows(plan.heap_memory(n, n * n / 2)):
        space = materialize(space, job)
    return Merges(*prim(space))


def by_boruvka(problem: Problem, job: Job) -> Merges:
    """Grow a forest from candidate lists until the matrix of its trees takes linear memory."""
    space, n = problem.space, problem.space.size
    lower_bounds = lower_bounds_for(space, job)
    forest = Forest(n, math.nextafter(problem.threshold, math.inf))
    is_filtered = lower_bounds is not space and grow_forest(
        forest, partial(_lists, space, lower_bounds, job), job
    )
    is_open = is_filtered or grow_forest(forest, partial(_lists, space, space, job), job, 1)
    merges = Merges(*forest.edges())
    if not is_open or forest.n_components == 1:
        return merges
    groups = GroupSpace(space, problem.method.linkage, problem.sizes, *merges)
    bridges = _bridges_from_bounds(groups, job) if is_filtered else None
    if bridges is None:
        bridges = _located(groups, *prim(materialize(groups, job)), True, job)
    return merges.then(bridges, np.arange(n))


def _lists(space: Space, lower_bounds: Space, job: Job, forest: Forest) -> Candidates:
    labels = forest.labels if forest.n_components < space.size else None
    query = Query.nearest(space.size, plan.TREE_LIST_LENGTH)
    lists = nearest_lists(filtered(lower_bounds, query, job), plan.TREE_LIST_LENGTH, job, labels)
    if lower_bounds is not space:
        job.map(
            partial(lists.remeasure, space), even_ranges(space.size, 100 * space.size * space.cost)
        )
    return lists


def grow_forest(
    forest: Forest,
    find_lists: Callable[[Forest], Candidates],
    job: Job,
    most_left: float = _MOST_LEFT,
) -> bool:
    """Make passes until the matrix of the trees takes linear memory.

    Returns False as soon as a pass joins nothing, or leaves more than `most_left` of the trees.
    """
    n = len(forest.labels)
    while (before := forest.n_components) == n or before > TREES_PER_ROOT * math.isqrt(n):
        forest.consult(find_lists(forest))
        _grow_from_lists(forest, job)
        if forest.n_components > min(before - 1, most_left * before):
            return False
    return True


def _grow_from_lists(forest: Forest, job: Job) -> None:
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
    bounds = materialize(filter_of_groups(groups, job), job)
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
