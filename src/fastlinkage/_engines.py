"""Driving the merge loops with a job's threads."""

import numpy as np

from fastlinkage._job import Job, even_ranges
from fastlinkage._kernels.clusters import Clusters
from fastlinkage._kernels.merge_heap import merge_by_heap
from fastlinkage._kernels.merge_rounds import merge_chains, merge_round, survivors
from fastlinkage._types import Indices

# A round that merges less than this share of the clusters hands over to the chain.
_LEAST_YIELD = 0.02


def run_heap(clusters: Clusters, job: Job) -> None:
    """Merge everything, the closest pair first."""
    _begin(clusters, job)
    _search(clusters, np.arange(clusters.n_items), job)
    merge_by_heap(clusters)


def run_rounds(clusters: Clusters, job: Job, n_left: int = 1) -> None:
    """Merge mutual neighbours until none is known, or at most `n_left` clusters remain."""
    _begin(clusters, job)
    live = stale = np.arange(clusters.n_items)
    while len(live) > n_left:
        _search(clusters, stale, job)
        merge_round(clusters, live)
        before = len(live)
        live, stale = survivors(clusters, live)
        if before - len(live) < _LEAST_YIELD * before:
            merge_chains(clusters, live, n_left)
            live, stale = survivors(clusters, live)
            if before - len(live) < _LEAST_YIELD * before:
                return


def _begin(clusters: Clusters, job: Job) -> None:
    job.progress.begin("merging", clusters.n_items - 1, lambda: clusters.n_merges)


def _search(clusters: Clusters, stale: Indices, job: Job) -> None:
    ranges = even_ranges(len(stale), len(stale) * clusters.search_cost)
    job.map(clusters.search_each, [(stale[first:last],) for first, last in ranges])
