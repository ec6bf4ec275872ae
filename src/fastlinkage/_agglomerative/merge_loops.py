"""Driving the merge loops with a job's threads.

If the clusters have a `budget`, the loops that return merges stop once it is spent. They return the
merges made until then, and `clusters.is_over_budget` tells the route to hand over.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._kernels.merge.clusters import Clusters, OverBudget
from fastlinkage._kernels.merge.generic import merge_closest_pairs
from fastlinkage._kernels.merge.hybrid_clusters import HybridClusters
from fastlinkage._kernels.merge.kd_clusters import KdClusters
from fastlinkage._kernels.merge.nn_chain import FreeTieChain, NNChain
from fastlinkage._kernels.merge.reciprocal import merge_round, survivors
from fastlinkage._kernels.merge.scipy_bounds import BoundedComplete
from fastlinkage._kernels.merge.square import SquareClusters
from fastlinkage._kernels.minimax.kd_minimax import KdMinimax
from fastlinkage._neighbors.kdtree import built
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Indices

# A round that merges less than this share of the clusters hands over to the chain.
_MIN_SHARE_MERGED = 0.02
# A kd-tree is built again when no more than this share of its slots is in use, unless it is tiny.
_MIN_SHARE_IN_USE = 0.5
_MIN_SIZE_TO_REBUILD = 64
_IN_KDTREES = (KdClusters, KdMinimax)


def run_generic(clusters: Clusters, threshold: float, job: Job) -> Merges:
    """Merge the closest pair, for as long as there is one below the threshold."""
    _begin(clusters, threshold, job)
    with suppress(OverBudget):
        _search(clusters, np.arange(clusters.n_items), job)
        _merge_down_to(1, partial(merge_closest_pairs, clusters), clusters, job)
    return _end(clusters, job)


def run_generic_in_square(problem: Problem) -> Merges:
    """The same for a problem that `fits_square`, which is too small for threads or a bar."""
    clusters = SquareClusters(problem.space, problem.method.linkage, problem.sizes)
    clusters.stop_above(problem.threshold)
    merge_closest_pairs(clusters)
    return Merges(*clusters.merges())


def run_generic_in_turns(
    clusters: Clusters, prepare: Callable[[], Indices], threshold: float, job: Job, n_left: int
) -> Merges:
    """The generic algorithm, for clusters that can search only what has been prepared.

    Whenever the cluster at the top of the heap has no known neighbour, `prepare` is called. It
    returns the clusters that can now be searched.
    """
    _begin(clusters, threshold, job)
    with suppress(OverBudget):
        while clusters.n_live > n_left and not clusters.is_finished():
            _search(clusters, prepare(), job)
            merge_closest_pairs(clusters)
    return _end(clusters, job)


def run_reciprocal(
    clusters: Clusters,
    threshold: float,
    job: Job,
    n_left: int = 1,
    prepare: Callable[[Indices], Indices] | None = None,
) -> Merges:
    """Merge reciprocal neighbours until few are known, or at most `n_left` clusters remain.

    `prepare` is given the clusters that a round must search. It may search some of them itself,
    and returns the others.
    """
    clusters.stop_above(threshold)
    n = clusters.n_items
    live, stale = survivors(clusters, np.arange(n))
    # A cluster with no neighbour below the threshold is as good as merged.
    job.progress.begin("merging", n - 1, lambda: max(clusters.n_merges, n - len(live)))
    with suppress(OverBudget):
        while len(live) and clusters.n_live > n_left:
            _search(clusters, stale if prepare is None else prepare(stale), job)
            merge_round(clusters, live)
            n_before = len(live)
            live, stale = survivors(clusters, live)
            if n_before - len(live) < _MIN_SHARE_MERGED * n_before:
                # Chains use one thread, so rounds are tried again once half of these have merged.
                n_left_by_chains = max(n_left, clusters.n_live - len(live) // 2 - 1)
                FreeTieChain(clusters, live).merge_down_to(n_left_by_chains)
                live, stale = survivors(clusters, live)
                if n_before - len(live) < _MIN_SHARE_MERGED * n_before:
                    break
            _rebuild_kdtree(clusters, job)
    return _end(clusters, job)


def run_chains(clusters: Clusters, job: Job, threshold: float = np.inf) -> Merges:
    """Follow chains from every cluster until no more merge below the threshold."""
    _begin(clusters, threshold, job)
    live, n_merges_before = np.arange(clusters.n_items), -1
    with suppress(OverBudget):
        while clusters.n_merges > n_merges_before:
            n_merges_before = clusters.n_merges
            FreeTieChain(clusters, live).merge_down_to(1)
            live = survivors(clusters, live)[0]
    return _end(clusters, job)


def follow_chain(chain: NNChain, job: Job, n_left: int = 1) -> None:
    """Run a chain that has its own policy for ties. This lets `OverBudget` through."""
    clusters = chain.clusters
    _begin(clusters, np.inf, job)
    searched = clusters.bounds if isinstance(clusters, BoundedComplete) else clusters
    if isinstance(searched, HybridClusters):
        job.lead(searched.team, partial(chain.merge_down_to, n_left))
    else:
        _merge_down_to(n_left, chain.merge_down_to, clusters, job)
    job.progress.end()


def in_batches(items: Indices, batch: int, cost: float) -> list[tuple[Indices]]:
    """Split the items, which each take `cost`, into tasks of whole batches."""
    ranges = even_ranges(-(-len(items) // batch), len(items) * cost)
    return [(items[a * batch : b * batch],) for a, b in ranges]


def _begin(clusters: Clusters, threshold: float, job: Job) -> None:
    clusters.stop_above(threshold)
    job.progress.begin("merging", clusters.n_items - 1, lambda: clusters.n_merges)


def _end(clusters: Clusters, job: Job) -> Merges:
    job.progress.end()
    return Merges(*clusters.merges())


def _search(clusters: Clusters, stale: Indices, job: Job) -> None:
    batch = min(clusters.batch, 1 + len(stale) // 2)
    job.map(clusters.search_each, in_batches(stale, batch, clusters.search_cost))


def _merge_down_to(n_left: int, loop: Callable[[int], None], clusters: Clusters, job: Job) -> None:
    """Call `loop(n_left)`, with a pause whenever the clusters' kd-tree is due to be rebuilt."""
    while isinstance(clusters, _IN_KDTREES) and clusters.n_live > _MIN_SIZE_TO_REBUILD:
        n_at_pause = int(_MIN_SHARE_IN_USE * clusters.n_live)
        if n_at_pause <= n_left:
            break
        loop(n_at_pause)
        if clusters.n_live > n_at_pause:  # the threshold has been reached
            break
        _rebuild_kdtree(clusters, job)
    loop(n_left)


def _rebuild_kdtree(clusters: Clusters, job: Job) -> None:
    """If the clusters are in a kd-tree with many empty slots, give them one without."""
    if not isinstance(clusters, _IN_KDTREES):
        return
    if clusters.n_live <= _MIN_SHARE_IN_USE * clusters.tree.size:
        clusters.adopt(built(clusters.tree.pruned(clusters.n_live), job))
