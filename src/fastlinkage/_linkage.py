"""Hierarchical clustering: the public functions."""

import math
from typing import Any

from fastlinkage import _arguments
from fastlinkage._clustering import Clustering, Source
from fastlinkage._dendrogram import Dendrogram
from fastlinkage._flat import labels_at_height
from fastlinkage._hierarchy import build_hierarchy
from fastlinkage._inputs import describe
from fastlinkage._job import Job
from fastlinkage._leaf_order import optimally_ordered, require_room_for_ordering
from fastlinkage._methods import resolve_method
from fastlinkage._types import Data, Floats, MetricLike
from fastlinkage._weights import checked_weights


def linkage(
    X: Data,
    method: str = "single",
    metric: MetricLike = None,
    optimal_ordering: bool = False,
    *,
    weights: Data = None,
    algorithm: str = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Floats:
    """Cluster hierarchically, and return SciPy's linkage matrix.

    Parameters
    ----------
    X : array_like
        Rows of features; a 1-D condensed distance vector; or, with ``metric="precomputed"``,
        a square distance matrix. It is never changed.
    method : str, default "single"
        "single", "complete", "average", "weighted", "minimax" (or "discrete_radius"), "ward",
        "centroid" or "median". The last three need Euclidean distances.
    metric : str or callable, optional
        Any name that SciPy's ``pdist`` takes; "haversine", "spearman" or "precomputed"; or a
        function of two rows. The default is Euclidean. A condensed vector ignores it.
    optimal_ordering : bool, default False
        Flip branches so that the distances between neighbouring leaves have the least sum.
    weights : array_like of shape (n,), optional
        How many rows each row stands for, from 1e-12 to 1e12. The tree is that of the repeated
        rows, so only average, Ward and centroid linkage change. `Z` still counts leaves.
    algorithm : str, default "auto"
        The route to take, such as "heap". Every route is exact.
    n_jobs : int, optional
        The number of threads. The default, or -1, is the cores that this process may use,
        capped by ``OMP_NUM_THREADS``. It never changes the result.
    progress : bool, optional
        Whether to show a bar. By default one appears, on a terminal or in a notebook, after
        two seconds.
    max_memory : float, optional
        The bytes that the call may allocate. The default is most of what is free.
    **metric_parameters
        The metric's own parameters: ``p``, ``w``, ``V`` or ``VI``, or a function's keywords.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        Row ``i`` joins two nodes into node ``n + i``, and holds their numbers, the height of
        the merge and its count of leaves.

    Raises
    ------
    ValueError
        If the input has no right answer. The message names the row, cell or argument.
    MemoryError
        If the job would not fit. The message gives its size, and what would fit.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> fl.linkage([[0], [1], [3], [7]], method="complete")
    array([[0., 1., 1., 2.],
           [2., 4., 3., 3.],
           [3., 5., 7., 4.]])
    """
    return agglomerate(
        X,
        method,
        metric,
        optimal_ordering,
        weights=weights,
        algorithm=algorithm,
        n_jobs=n_jobs,
        progress=progress,
        max_memory=max_memory,
        **metric_parameters,
    )._Z


def agglomerate(
    X: Data,
    method: str = "complete",
    metric: MetricLike = None,
    optimal_ordering: bool = False,
    *,
    weights: Data = None,
    algorithm: str = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Dendrogram:
    """Cluster hierarchically, and return a tree that can be cut.

    The parameters are those of `linkage`, but the default method is "complete".

    Examples
    --------
    >>> import fastlinkage as fl
    >>> fl.agglomerate([[0], [1], [3], [7]]).cut(3)
    array([0, 0, 1, 2])
    """
    resolved = resolve_method(method)
    with Job(n_jobs, progress, max_memory) as job:
        dataset = describe(X, metric, metric_parameters, job)
        if optimal_ordering:
            require_room_for_ordering(dataset.size, job)
        sizes = checked_weights(weights, dataset.size)
        Z, route, prototypes = build_hierarchy(dataset, resolved, algorithm, job, sizes)
        if optimal_ordering:
            Z = optimally_ordered(Z, dataset.space, job)
    return Dendrogram._built(Z, route, prototypes, dataset.names)


def cluster(
    X: Data,
    k: int | None = None,
    *,
    threshold: float | None = None,
    strict: bool = False,
    method: str = "complete",
    metric: MetricLike = None,
    weights: Data = None,
    algorithm: str = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Clustering:
    """Split the rows into `k` clusters, or into clusters that merge no higher than `threshold`.

    Parameters
    ----------
    X : array_like
        As for `linkage`.
    k : int, optional
        The exact number of clusters.
    threshold : float, optional
        The greatest height of a merge. With complete linkage, no cluster is wider than this.
    strict : bool, default False
        Leave out the merges at exactly `threshold`.
    method : str, default "complete"
        As for `linkage`.
    metric, weights, algorithm, n_jobs, progress, max_memory, **metric_parameters
        As for `linkage`.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> fl.cluster([[0], [1], [3], [7]], threshold=3).labels
    array([0, 0, 0, 1])
    """
    _arguments.exactly_one(k=k, threshold=threshold)
    if threshold is not None:
        threshold = _arguments.non_negative("threshold", threshold)
    resolved = resolve_method(method)
    with Job(n_jobs, progress, max_memory) as job:
        dataset = describe(X, metric, metric_parameters, job)
        sizes = checked_weights(weights, dataset.size)
        if threshold is None:
            k = _arguments.integer("k", k, 1, dataset.size)
            hierarchy = build_hierarchy(dataset, resolved, algorithm, job, sizes)
            labels = Dendrogram._built(*hierarchy).cut(k)
        else:
            limit = math.nextafter(threshold, -math.inf) if strict else threshold
            labels = labels_at_height(dataset, resolved, limit, algorithm, job, sizes)
        return Clustering(labels, dataset.names, Source(dataset, job))
