"""The nearest of one set of items to each of another."""

from functools import partial

import numpy as np

from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._kernels.kcenter.farthest_point import update_nearest
from fastlinkage._kernels.kdtree.nearest_target import NearestTargets
from fastlinkage._neighbors import kdtree_rule
from fastlinkage._neighbors.cells import (
    ListRequest,
    fill_lists,
    filtered_for_cells,
    may_pay,
    scan_schedule,
)
from fastlinkage._neighbors.filters import Query
from fastlinkage._neighbors.kdtree import kdtree_of, leaf_ranges
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.log import logger
from fastlinkage._util.types import Floats, Indices

# Each task loads all the targets, which only many queries repay.
_MIN_QUERIES = 128
# A kd-tree's searches may take this share of the time of a sweep, before they hand over to one.
MAX_TREE_SHARE = 1.0
# For each item, a list of one and the arrays that a request for it makes.
_BYTES_OF_LIST = 40 + 32


def nearest_items(
    space: Space, queries: Indices, targets: Indices, job: Job
) -> tuple[Indices, Floats]:
    """For each query, the place of its nearest target, and their distance."""
    places, distances = np.zeros(len(queries), np.int64), np.full(len(queries), np.inf)
    find_nearest_targets(Subspace(space, np.append(queries, targets)), 0, distances, places, job)
    return places, distances


def find_nearest_targets(
    space: Space, first_label: int, distances: Floats, labels: Indices, job: Job
) -> None:
    """Move each query to its nearest target, if that is closer than its entry in `distances`.

    The first `len(labels)` items are the queries, and the rest are the targets. Their labels count
    from `first_label`, and the earliest wins a tie.
    """
    n, n_queries = space.size, len(labels)
    # Times are in nanoseconds, as in `kdtree_rule`. A filter makes Euclidean pairs much cheaper.
    pair_time = 0.2 + space.cost / 75 if space.euclidean_width else 0.5 + space.cost / 7
    n_pairs = kdtree_rule.pairs_with_cells(space, n_queries * (n - n_queries))
    sweep_time = 100 * n + n_pairs * pair_time
    leaf_time = kdtree_rule.leaf_time(space)

    def tree_time(leaves: float) -> float:
        return 20 * n * space.cost + n_queries * leaves * leaf_time

    # The tree or the filter is freed afterwards, and a caller may ask for one batch after another.
    with job.memory.holding(0):
        if kdtree_rule.kdtree_is_faster(space, tree_time, sweep_time, job):
            scans_per_query = MAX_TREE_SHARE * sweep_time / (n_queries * leaf_time)
            _by_kdtree(space, first_label, distances, labels, scans_per_query, job)
        else:
            _by_sweep(space, first_label, distances, labels, job)


def _by_kdtree(
    space: Space,
    first_label: int,
    distances: Floats,
    labels: Indices,
    scans_per_query: float,
    job: Job,
) -> None:
    """The queries that run out of budget in the tree are handed over to a sweep."""
    n_queries, first_distances, first_labels = len(labels), distances.copy(), labels.copy()
    tree, is_unanswered = kdtree_of(space, job), np.zeros(n_queries, np.uint8)
    targets = NearestTargets(tree, first_label, distances, labels)
    search = partial(targets.search, scans_per_query, is_unanswered)
    job.map(search, leaf_ranges(tree, space), "assigning")
    del tree, targets, search
    (left,) = is_unanswered.nonzero()
    if len(left):
        logger.debug("the kd-tree hands %d of %d rows over to a sweep", len(left), n_queries)
        part = Subspace(space, np.append(left, np.arange(n_queries, space.size)))
        left_distances, left_labels = first_distances[left], first_labels[left]
        _by_sweep(part, first_label, left_distances, left_labels, job)
        distances[left], labels[left] = left_distances, left_labels


def _by_sweep(space: Space, first_label: int, distances: Floats, labels: Indices, job: Job) -> None:
    n_queries, n_targets = len(labels), space.size - len(labels)
    query = Query.nearest_center(n_queries, n_targets)._replace(limit=float(distances.max()))
    targets = np.arange(n_queries, space.size)
    space = filtered_for_cells(space, np.arange(n_queries), targets, query, job)
    if move_by_cells(space, first_label, distances, labels, job, "assigning"):
        return
    ranges = even_ranges(n_queries, n_queries * space.cost * (n_targets + 4), _MIN_QUERIES)
    task = partial(update_nearest, space, targets, first_label, distances, labels)
    job.map(task, ranges, "assigning")


def move_by_cells(
    space: Space,
    first_label: int,
    distances: Floats,
    labels: Indices,
    job: Job,
    stage: str | None = None,
) -> bool:
    """Do as `find_nearest_targets` does, if cells pay. Returns whether they did."""
    n, n_queries = space.size, len(labels)
    n_pairs = n_queries * (n - n_queries)
    if not (may_pay(space, n_pairs) and job.memory.allows(_BYTES_OF_LIST * n)):
        return False
    lists, queries, targets = Candidates(space, 1), np.arange(n_queries), np.arange(n_queries, n)
    lists.empty(queries, distances)
    schedule = partial(scan_schedule, n, False)
    request = ListRequest(lists, queries, targets, n_pairs, schedule, stage=stage)
    with job.memory.holding(_BYTES_OF_LIST * n):
        if not fill_lists(space, request, job):
            return False
    nearest, neighbors, _ = lists.arrays()
    (moved,) = (neighbors[:n_queries, 0] >= 0).nonzero()
    distances[moved] = nearest[moved, 0]
    labels[moved] = first_label + neighbors[moved, 0] - n_queries
    return True
