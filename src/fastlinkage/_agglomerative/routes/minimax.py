"""Minimax linkage from distances alone, in linear memory.

One thread merges for as long as the items' lists settle which union is next. Then all the threads
renew the lists that are used up, of the items that could soon be a centre.
"""

from functools import partial

import numpy as np

from fastlinkage._agglomerative.merge_loops import in_batches
from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.shortcuts import Shortcuts
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.minimax.centers import Centers
from fastlinkage._kernels.minimax.cover_lists import CoverLists
from fastlinkage._kernels.minimax.farthest import Farthest
from fastlinkage._neighbors.all_pairs import nearest_lists
from fastlinkage._neighbors.probes import BOUNDS
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Indices

# A round renews at most this share of the lists, and so many for each merge that the last allowed.
_MOST_SHARE, _LISTS_PER_MERGE = 1 / 64, 32
# A scan is no quicker for fewer centres.
_LEAST_CENTERS = 32


def with_bounds(problem: Problem, length: int, job: Job) -> Merges:
    """Lists of this length, from the cheapest lower bounds that are tight."""
    shortcuts = Shortcuts(problem, length, job)
    if problem.profile[BOUNDS].are_often_blind:
        return with_distances(problem, length, job)
    farthest = Farthest(problem.space, shortcuts.quantized)
    return _in_rounds(problem, farthest, shortcuts.for_lists(problem.space), length, job)


def with_distances(problem: Problem, length: int, job: Job) -> Merges:
    return _in_rounds(problem, Farthest(problem.space, None), problem.space, length, job)


def _in_rounds(
    problem: Problem, farthest: Farthest, for_lists: Space, length: int, job: Job
) -> Merges:
    n, lower_bounds = problem.space.size, farthest.lower_bounds
    # Beyond what the merge loop allows for rounding.
    limit = problem.threshold * (1 + 1e-9) + 1e-300
    lists = nearest_lists(for_lists, length, job, None, limit, problem.is_shuffled)
    covers = CoverLists(lower_bounds, lists, limit)
    centers = Centers(covers, farthest)
    centers.stop_above(problem.threshold)
    job.progress.begin("merging", n - 1, lambda: centers.n_merges)
    count, n_before = _LISTS_PER_MERGE, 0
    while centers.merge_listed():
        count = _LISTS_PER_MERGE * (centers.n_merges - n_before) or 2 * count
        count, n_before = min(count, 4 * _LEAST_CENTERS + int(_MOST_SHARE * n)), centers.n_merges
        _renew(covers, *centers.next_used_up(count), lower_bounds, job)
    job.progress.end()
    return Merges(*centers.merges())


def _renew(covers: CoverLists, items: Indices, horizon: float, space: Space, job: Job) -> None:
    """Most items are too far from the middle of their own cluster to need a list yet."""
    items, n_pairs = covers.grouped(items)
    tasks = in_batches(items, _LEAST_CENTERS, 4 * space.cost * n_pairs / len(items))
    parts = job.map(partial(covers.measure_reaches, horizon), tasks)
    if len(items := np.concatenate(parts)):
        # The threads share the clusters, since there are too few centres. No merge depends on how.
        most_parts = len(even_ranges(space.size, space.cost * space.size * len(items)))
        parts = covers.split_clusters(min(job.n_threads, most_parts))
        covers.renew(items, job.map(partial(covers.scan, items), [(part,) for part in parts]))
