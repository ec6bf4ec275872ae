"""Complete linkage of wide rows, which bounds two clusters without measuring all their pairs.

The clusters' means give lists of neighbours, and witnesses give bounds that are nearly exact.
_kernels/filters/group_bounds.pyx explains both. Only a pair that is about to merge is measured.
"""

import math
from functools import partial

import numpy as np

from fastlinkage._agglomerative.merge_loops import run_generic
from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.plan import Plan
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.groups import GroupSpace
from fastlinkage._kernels.filters.cells import Centers
from fastlinkage._kernels.filters.group_bounds import MAX_LIST_LENGTH, GroupBounds
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._kernels.merge.refined_complete import (
    CompleteOnMembers,
    CompleteOnWitnesses,
    RefinedComplete,
)
from fastlinkage._neighbors.all_pairs import materialize, nearest_lists
from fastlinkage._neighbors.far_pairs import FarthestSearch
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.sampling import sample_of

# The larger the clusters, the looser the bounds of their means. Up to this many members on average,
# longer lists make up for that. With more, a cluster scans all the means for its nearest.
_MAX_MEMBERS_FOR_LONG_LISTS = 6
# A scan looks far enough to fill about this share of a list.
_SHARE_TO_SCAN_FOR = 3 / 4
# A task scans the means for at least this many clusters.
_MIN_TASK = 256
# Merging on a matrix takes about this many operations for each pair of clusters, when few keys tie.
_MERGING_WORK_PER_PAIR = 16
# With fewer members to a cluster, the bounds of all their pairs cost less than witnesses and the
# searches that those leave.
_MIN_MEMBERS = 5
# Each pair of rows is in one merge. On real data, the pairs that then fail to merge add a fifth.
_MAX_PASSES = 2
# Two clusters are measured on all the threads if that would make this many tasks.
_MIN_TASKS_TO_SHARE = 4


def lists_from_means(
    clusters: Problem,
    quantized: QuantizedRows,
    length: int,
    limit: float,
    must_scan: bool,
    job: Job,
) -> tuple[GroupBounds, Candidates]:
    """The clusters' bounds, and their lists below the limit, in the memory of the rows' lists.

    Those had this `length`. Scans take longer than long lists, but are sure to list some clusters.
    """
    groups, n = clusters.space, clusters.space.size
    assert isinstance(groups, GroupSpace)
    if must_scan or quantized.size > _MAX_MEMBERS_FOR_LONG_LISTS * n:
        rank = math.ceil(_SHARE_TO_SCAN_FOR * length)
    else:
        length, rank = length * quantized.size // n, 0
    length, bounds = min(length, n - 1, MAX_LIST_LENGTH), _group_bounds(groups, quantized, job)
    means, square = bounds.means(), bounds.square_above(limit)
    # Clusters that are near each other read the same members, which then stay in the cache.
    cells, _ = Centers(means, sample_of(math.isqrt(n), n)).assign(means, np.arange(n))
    order = cells.argsort(kind="stable")
    with job.memory.holding(0):
        search = filtered(means, Query.nearest(n, length, square), job)
        lists = nearest_lists(search, length, job, None, square, clusters.is_shuffled)
        ranges = even_ranges(n, 16 * n * length * bounds.cost, _MIN_TASK)
        job.map(partial(bounds.relist, lists, rank, square), [(order[a:b],) for a, b in ranges])
    return bounds, lists


def merge_on_bounds(
    clusters: Problem, quantized: QuantizedRows, plan: Plan, job: Job
) -> tuple[Merges, bool]:
    """Merge on a matrix of lower bounds. Returns the merges, and whether none is missing.

    Pairs that tie must all be measured, so this may spend only a part of what the exact matrix
    would take.
    """
    has_witnesses = plan.bounds_clusters and _MIN_MEMBERS * clusters.space.size <= quantized.size
    with job.memory.holding(0):
        refined = (_on_witnesses if has_witnesses else _on_members)(clusters, quantized, job)
        refined.budget = clusters.n_pairs * (_MERGING_WORK_PER_PAIR + clusters.space.cost / 4)
        if has_witnesses:
            refined.budget += _MAX_PASSES * quantized.cost * quantized.size**2 / 2
        return run_generic(refined, clusters.threshold, job), not refined.is_over_budget


def _on_members(clusters: Problem, quantized: QuantizedRows, job: Job) -> RefinedComplete:
    space = clusters.space
    if isinstance(space, GroupSpace):
        matrix, labels = materialize(space.over(quantized), job), space.labels
    else:
        matrix, labels = materialize(quantized, job), np.arange(space.size)
    return CompleteOnMembers(matrix, clusters.sizes, space, quantized, labels)


def _on_witnesses(clusters: Problem, quantized: QuantizedRows, job: Job) -> RefinedComplete:
    groups = clusters.space
    assert isinstance(groups, GroupSpace)
    matrix = materialize(_group_bounds(groups, quantized, job), job)
    search = FarthestSearch(groups.base, quantized, job)
    max_pairs = _MIN_TASKS_TO_SHARE * tuning.current.work_per_task / quantized.cost
    return CompleteOnWitnesses(
        matrix,
        clusters.sizes,
        groups.members,
        groups.starts,
        search.pairs,
        search.between,
        max_pairs,
    )


def _group_bounds(groups: GroupSpace, quantized: QuantizedRows, job: Job) -> GroupBounds:
    bounds = GroupBounds(quantized, groups.members, groups.starts)
    job.map(bounds.fill, even_ranges(groups.size, 8 * quantized.size * quantized.dimension))
    return bounds
