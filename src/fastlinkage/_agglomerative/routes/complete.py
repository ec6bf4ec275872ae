"""Complete linkage of wide rows, which bounds two clusters without measuring all their pairs.

The clusters' means give lists of neighbours, and witnesses give bounds that are nearly exact.
_kernels/filters/group_bounds.pyx explains both. Only a pair that is about to merge is measured.
"""

from functools import partial

import numpy as np

from fastlinkage._agglomerative.merge_loops import run_generic
from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.groups import GroupSpace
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
    clusters: Problem, quantized: QuantizedRows, n_entries: int, limit: float, job: Job
) -> tuple[GroupBounds, Candidates]:
    """The bounds of the clusters, and lists of those below the limit, with `n_entries` in all.

    The larger the clusters, the looser the bounds of their means, and the longer the lists can be.
    """
    assert isinstance(clusters.space, GroupSpace)
    bounds, n = _group_bounds(clusters.space, quantized, job), clusters.space.size
    length, square = min(n_entries // n, n - 1, MAX_LIST_LENGTH), bounds.square_above(limit)
    with job.memory.holding(0):
        means = filtered(bounds.means(), Query.nearest(n, length, square), job)
        lists = nearest_lists(means, length, job, None, square, clusters.is_shuffled)
    job.map(partial(bounds.tighten, lists), even_ranges(n, 4 * n * length * bounds.cost))
    return bounds, lists


def merge_on_bounds(clusters: Problem, quantized: QuantizedRows, job: Job) -> tuple[Merges, bool]:
    """Merge on a matrix of lower bounds. Returns the merges, and whether none is missing.

    Pairs that tie must all be measured, so this may spend only a part of what the exact matrix
    would take.
    """
    has_witnesses = _MIN_MEMBERS * clusters.space.size <= quantized.size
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
