"""Taylor and Butina's clustering: the public function and its result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastlinkage._api.flat import FlatResult
from fastlinkage._input.copies import Copies, find_many_copies, with_twins
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.graph import Graph, describe_with_gaps
from fastlinkage._input.measurement import Measurement
from fastlinkage._input.pair_order import in_pdist_order
from fastlinkage._input.questions import check_question
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._kernels.graph.adjacency import claim_neighbors
from fastlinkage._neighbors.adjacency import (
    NeighborCounts,
    NeighborLists,
    count_neighbors,
    lists_among,
)
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._neighbors.kdtree_rule import Effort, prefers_kdtree
from fastlinkage._runtime.job import Job
from fastlinkage._util.cutoffs import limit_for
from fastlinkage._util.log import logger
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Indices, MetricLike

# With more close pairs, none is kept, and each centre is measured against the free rows again.
MAX_PAIRS_PER_ROW = 128
_MAX_BATCH = 256
# A second search of a kd-tree, at a wide radius, must beat measuring, which takes one pass at most.
_LISTING_AGAIN = Effort(searches=3, passes=1)


@dataclass(frozen=True, eq=False)
class ButinaClusters(FlatResult):
    """The result of `butina`.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        Each row's cluster, as a place in `centers`.
    centers : ndarray of shape (k,)
        The row that made each cluster, in the order in which they did.
    sizes : ndarray of shape (k,)
        The number of rows in each cluster.
    names : ndarray of shape (n,), or None
        The index of the frame that was clustered.
    metric : str, callable or None
        As for `Clustering`.
    """

    __module__ = "fastlinkage"

    centers: Indices

    def __repr__(self) -> str:
        return f"<ButinaClusters: {len(self.labels):,} rows in {len(self.centers):,} clusters>"


@checks_spelling
def butina(
    X: Data,
    threshold: float,
    *,
    metric: MetricLike = None,
    order: str | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> ButinaClusters:
    """Cluster around the rows that have the most neighbours.

    The rows are taken in falling order of their count of neighbours, and the later row first on a
    tie. Each that is still free becomes a centre, and takes its free neighbours.

    Parameters
    ----------
    X : array_like
        As for `linkage`. A pair that is absent from a graph is never a pair of neighbours.
    threshold : float
        The greatest distance between neighbours. For a Tanimoto similarity of 0.6, it is 0.4.
    metric : str or callable, optional
        As for `linkage`. For fingerprints, pass "tanimoto".
    order : {"rdkit", "pdist"}, optional
        The order of the pairs, which a flat list of distances must state. RDKit's is (1, 0),
        (2, 0), (2, 1), (3, 0), ..., and that of `pdist` is (0, 1), (0, 2), (0, 3), ...
    n_jobs : int, optional
        The number of threads, as for `linkage`.
    progress : bool, optional
        Whether to show a bar, as for `linkage`.
    max_memory : float, optional
        The bytes that the call may allocate, as for `linkage`.
    **metric_parameters
        The metric's own parameters, as for `linkage`.

    Returns
    -------
    ButinaClusters
        Each row's label, and each cluster's centre and size.

    See Also
    --------
    cover : The fewest centres that reach every row.
    cluster : Clusters in which every two rows are within a threshold.

    Notes
    -----
    Each row is within `threshold` of its centre, and no two centres are within it of each other
    [1]_ [2]_. The clusters and their order are those of RDKit's ``Butina.ClusterData`` without
    reordering. Memory is linear, however many pairs are close.

    References
    ----------
    .. [1] R. Taylor, "Simulation analysis of experimental design strategies for screening random
       compounds as potential new drugs and agrochemicals", Journal of Chemical Information and
       Computer Sciences 35(1), 1995.
    .. [2] D. Butina, "Unsupervised data base clustering based on Daylight's fingerprint and
       Tanimoto similarity", Journal of Chemical Information and Computer Sciences 39(4), 1999.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> found = fl.butina([[0], [1], [2], [3.5], [7]], 1)
    >>> found.centers, found.labels
    (array([1, 4, 3]), array([0, 0, 0, 2, 1]))
    """
    limit = limit_for("threshold", threshold)
    with Job(n_jobs, progress, max_memory) as job:
        X = in_pdist_order(X, metric, order, job)
        given = describe_with_gaps(X, metric, metric_parameters, job)
        check_question(given, threshold=threshold)
        if isinstance(given, Graph):
            lists = NeighborLists.of_edges(given.size, given.edges[given.lengths <= limit])
            ranking = lists.sizes.argsort(kind="stable")[::-1].copy()
            labels, centers = _numbered(_owners_by_lists(lists, ranking), ranking)
        else:
            labels, centers = _cluster_rows(given, limit, job)
    measurement = Measurement.of(given, metric, metric_parameters)
    return ButinaClusters(labels, centers, names=given.names, _measurement=measurement)


def _cluster_rows(dataset: Dataset, limit: float, job: Job) -> tuple[Indices, Indices]:
    """The labels and the centres. One row is measured for each set with the same neighbours."""
    twins = with_twins(find_many_copies(dataset, limit), dataset, limit, job)
    space, sizes = twins.distinct_space(dataset.space), twins.sizes
    max_pairs = MAX_PAIRS_PER_ROW * dataset.size
    found = count_neighbors(space, limit, max_pairs, job, sizes if twins.n_repeats else None)
    measure = partial(_measure_again, space, found.degrees, limit, job)
    return cluster_twins(twins, found, measure)


def cluster_twins(
    twins: Copies, found: NeighborCounts, measure: Callable[[Indices], Indices]
) -> tuple[Indices, Indices]:
    """The labels and the centres of the rows, given the neighbours of each set of twins.

    Without their lists, ``measure(ranking)`` finds each set's centre.
    """
    n, sizes = len(twins.places), twins.sizes
    # The later row goes first on a tie, so a set is ranked by its last row, and only that row can
    # be a centre.
    last_rows = np.zeros(len(sizes), np.int64)
    np.maximum.at(last_rows, twins.places, np.arange(n))
    ranking = ((sizes + found.neighbor_sizes) * n + last_rows).argsort()[::-1].copy()
    if found.lists is None:
        logger.debug("too many pairs are close to list, so centres are measured again")
        owners = measure(ranking)
    else:
        owners = _owners_by_lists(found.lists, ranking)
    labels, centers = _numbered(owners, ranking)
    return labels[twins.places], last_rows[centers]


def _numbered(owners: Indices, ranking: Indices) -> tuple[Indices, Indices]:
    """The labels and the centres, given each item's centre."""
    centers = ranking[owners[ranking] == ranking]
    places = np.empty_like(owners)
    places[centers] = np.arange(len(centers))
    return places[owners], centers


def _owners_by_lists(lists: NeighborLists, ranking: Indices) -> Indices:
    owners = np.full(len(ranking), -1)
    claim_neighbors(ranking, *lists.take(ranking), owners)
    return owners


def _measure_again(
    space: Space, degrees: Indices, limit: float, job: Job, ranking: Indices
) -> Indices:
    """The crowded items are claimed first. A kd-tree can then list the few pairs among the rest."""
    n, has_tree = space.size, prefers_kdtree(space, _LISTING_AGAIN, job)
    max_pairs = MAX_PAIRS_PER_ROW * n if has_tree else 0
    near = filtered(space, Query.within(n // 2, limit), job)

    def list_rest(free: Indices) -> NeighborLists | None:
        return count_neighbors(Subspace(space, free), limit, max_pairs, job).lists

    search = partial(lists_among, near, limit=limit, job=job)
    return owners_by_measuring(search, list_rest, max_pairs, degrees, job, ranking)


def owners_by_measuring(
    search: Callable[[Indices, Indices], NeighborLists],
    list_rest: Callable[[Indices], NeighborLists | None],
    max_pairs: float,
    degrees: Indices,
    job: Job,
    ranking: Indices,
) -> Indices:
    """Measure a batch of centres at a time against the items that are still free.

    ``search(items, others)`` lists each item's neighbours among the others, which ascend. Once the
    free items have at most `max_pairs` pairs, `list_rest` lists those by place, if there is room.
    """
    n = len(degrees)
    owners = np.where(degrees == 0, np.arange(n), -1)
    free = ranking[owners[ranking] < 0]
    job.progress.begin("clustering", n, lambda: n - len(free))
    while len(free):
        if degrees[free].sum() <= max_pairs:
            if (lists := list_rest(free)) is not None:
                owners[free] = free[_owners_by_lists(lists, np.arange(len(free)))]
                break
            max_pairs = 0
        # Which of the next few items become centres depends on their own distances alone.
        batch = free[:_MAX_BATCH]
        claim_neighbors(batch, *search(batch, np.sort(batch)), owners)
        centers = batch[owners[batch] == batch]
        owners[batch] = -1
        # Those that are taken have at most n neighbours in all, so their lists take linear memory.
        centers = centers[: degrees[centers].cumsum().searchsorted(n, "right")]
        claim_neighbors(centers, *search(centers, np.sort(free)), owners)
        free = free[owners[free] < 0]
    return owners
