"""The public functions for trees and for their cuts."""

from typing import Any

import numpy as np

import fastlinkage as fl
from fastlinkage._agglomerative.build import Hierarchy
from fastlinkage._agglomerative.merges import to_linkage_matrix
from fastlinkage._agglomerative.methods import Method
from fastlinkage._api.clustering import Clustering
from fastlinkage._api.graphs import SpanningTree
from fastlinkage._api.linkage import checked_method
from fastlinkage._dendrogram.dendrogram import Dendrogram
from fastlinkage._input.metrics import Metric
from fastlinkage._input.weights import checked_weights
from fastlinkage._objectives.partition import lightest_first
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.cutoffs import limit_for, refuse_strict
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, MetricLike
from fastlinkage.dask._centers import DaskCenterFinder
from fastlinkage.dask._components import labels_at_height
from fastlinkage.dask._means import is_reducible_with_means, merges_by_means
from fastlinkage.dask._reading import Reading, Source, not_distributed
from fastlinkage.dask._spanning import reachability_tree, spanning_tree


@checks_spelling
def linkage(
    X: Data,
    method: str = "single",
    metric: MetricLike = None,
    optimal_ordering: bool = False,
    *,
    weights: Data = None,
    min_samples: int | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Floats:
    """Cluster the rows of a Dask array hierarchically, and return SciPy's linkage matrix.

    Parameters
    ----------
    X : dask.array.Array of shape (n, d)
        Rows of features. The chunks may be uneven, empty or of unknown size. An array of at most
        2²⁰ cells may be solved on the driver, unless `max_memory` is given.
    method : str, default "single"
        "single", which leaves the rows on the workers. Or "ward"; or "average" or "weighted"
        with the cosine, correlation, spearman or sqeuclidean metric. For those the workers find
        each row's neighbours, and **the driver fetches the rows** to merge them.
    metric : str or callable, optional
        As for `fastlinkage.linkage`, but not "precomputed". "seuclidean" needs ``V``, and
        "mahalanobis" needs ``VI``. Several workers may call a function at once.
    optimal_ordering : bool, default False
        It is not distributed, so it must be False.
    weights : array_like of shape (n,), optional
        As for `fastlinkage.linkage`.
    min_samples : int, optional
        As for `fastlinkage.linkage`. The heights are the same, but tied merges, of which there are
        many, may come in another order.
    max_memory : float, optional
        The bytes that the driver may allocate for fetched rows, and then for merging them.
    **metric_parameters
        As for `fastlinkage.linkage`.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        What `fastlinkage.linkage` returns: on data without ties, to the bit.

    Raises
    ------
    NotImplementedError
        If the job is not distributed.

    See Also
    --------
    fastlinkage.linkage : The same on one machine, for every method.
    cluster : Clusters under a threshold, for more methods.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastlinkage.dask as fld
    >>> fld.linkage(da.from_array([[0], [1], [3], [7]], chunks=2))
    array([[0., 1., 1., 2.],
           [2., 4., 2., 3.],
           [3., 5., 4., 4.]])
    """
    if arguments.flag("optimal_ordering", optimal_ordering):
        raise not_distributed("optimal_ordering")
    resolved = checked_method(method, min_samples, None)
    source = Source(X, metric, metric_parameters)
    _require_tree(resolved, source.metric)
    if source.is_small(max_memory):
        return source.on_driver(fl.linkage, method, weights=weights, min_samples=min_samples)
    return _hierarchy(source.read(min_samples), resolved, weights, min_samples, max_memory).Z


@checks_spelling
def cluster(
    X: Data,
    k: int | None = None,
    *,
    threshold: float | None = None,
    strict: bool = False,
    method: str = "complete",
    metric: MetricLike = None,
    weights: Data = None,
    min_samples: int | None = None,
    max_task_rows: int = 100_000,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Clustering:
    """Split the rows of a Dask array into `k` clusters, or at the height `threshold`.

    Parameters
    ----------
    X : dask.array.Array of shape (n, d)
        As for `linkage`.
    k : int, optional
        The exact number of clusters. This cuts the tree, so `linkage` must take the method.
    threshold : float, optional
        The greatest height of a merge, for any method but "centroid" and "median". The workers
        find the components of the pairs within it, and solve each as a task.
    strict : bool, default False
        As for `fastlinkage.cluster`.
    method : str, default "complete"
        As for `fastlinkage.cluster`.
    metric : str or callable, optional
        As for `linkage`.
    weights : array_like of shape (n,), optional
        As for `linkage`.
    min_samples : int, optional
        As for `fastlinkage.cluster`.
    max_task_rows : int, default 100,000
        The most rows of one component that a worker may be given, or of one cluster when
        ``.centers`` is read. Single linkage spreads a larger component; other methods refuse it.
    max_memory : float, optional
        As for `linkage`.
    **metric_parameters
        The metric's own parameters, as for `linkage`.

    Returns
    -------
    Clustering
        Reading or pickling its ``.centers`` computes `X` again, on the scheduler then in use.

    Raises
    ------
    NotImplementedError
        If the job is not distributed.

    See Also
    --------
    fastlinkage.cluster : The same on one machine.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastlinkage.dask as fld
    >>> fld.cluster(da.from_array([[0], [1], [3], [7]], chunks=2), threshold=3).labels
    array([0, 0, 0, 1])
    """
    arguments.exactly_one(k=k, threshold=threshold)
    max_task_rows = arguments.integer("max_task_rows", max_task_rows, 1)
    resolved = checked_method(method, min_samples, None)
    source = Source(X, metric, metric_parameters)
    if threshold is None:
        refuse_strict(strict, "threshold")
        _require_tree(resolved, source.metric)
    else:
        limit = limit_for("threshold", threshold, strict)
        resolved.check_metric(source.metric)
        if not resolved.is_reducible:
            raise not_distributed(f"{method} linkage, whose merges can cross any components,")

    if source.size <= max_task_rows and source.is_small(max_memory):
        options = {"method": method, "weights": weights, "min_samples": min_samples}
        return source.on_driver(fl.cluster, k, threshold=threshold, strict=strict, **options)
    reading = source.read(min_samples, threshold=threshold)
    if threshold is None or min_samples is not None:
        k = None if k is None else arguments.integer("k", k, 1, source.size)
        hierarchy = _hierarchy(reading, resolved, weights, min_samples, max_memory)
        labels = Dendrogram._built(*hierarchy).cut(k, height=threshold, strict=strict)
    else:
        sizes = checked_weights(weights, source.size)
        labels = labels_at_height(reading.rows, resolved, limit, sizes, max_task_rows)
    finder = DaskCenterFinder(
        lambda: Source(X, metric, metric_parameters).read(), reading.checksums, max_task_rows
    )
    return Clustering(labels, _measurement=source.measurement, _source=finder)


@checks_spelling
def minimum_spanning_tree(
    X: Data, metric: MetricLike = None, *, min_samples: int | None = None, **metric_parameters: Any
) -> SpanningTree:
    """Connect the rows of a Dask array by edges of the least total distance.

    Parameters
    ----------
    X : dask.array.Array of shape (n, d)
        As for `linkage`.
    metric : str or callable, optional
        As for `linkage`.
    min_samples : int, optional
        As for `linkage`.
    **metric_parameters
        The metric's own parameters, as for `linkage`.

    Returns
    -------
    SpanningTree
        What `fastlinkage.minimum_spanning_tree` returns: on data without ties, to the bit.

    See Also
    --------
    fastlinkage.minimum_spanning_tree : The same on one machine.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastlinkage.dask as fld
    >>> tree = fld.minimum_spanning_tree(da.from_array([[0], [7], [3], [1]], chunks=2))
    >>> tree.edges.tolist(), tree.weights
    ([[0, 3], [2, 3], [1, 2]], array([1., 2., 4.]))
    """
    checked_method("single", min_samples, None)
    source = Source(X, metric, metric_parameters)
    if source.is_small():
        return source.on_driver(fl.minimum_spanning_tree, min_samples=min_samples)
    rows = source.read(min_samples).rows
    if min_samples is None:
        edges = spanning_tree(rows)
    else:
        edges = reachability_tree(rows, min_samples, np.ones(rows.size)).edges
    return SpanningTree(rows.size, *lightest_first(edges))


def _hierarchy(
    reading: Reading,
    method: Method,
    weights: Data,
    min_samples: int | None,
    max_memory: float | None,
) -> Hierarchy:
    rows, sizes = reading.rows, checked_weights(weights, reading.rows.size)
    with Job(max_memory=max_memory) as job:
        if min_samples is not None:
            return reachability_tree(rows, min_samples, sizes).hierarchy()
        merges = (
            spanning_tree(rows)
            if method.is_single
            else merges_by_means(reading, method, sizes, job)
        )
        return Hierarchy(to_linkage_matrix(merges, method), "dask")


def _require_tree(method: Method, metric: Metric) -> None:
    method.check_metric(metric)
    if not method.is_single and not is_reducible_with_means(method, metric):
        raise NotImplementedError(
            f"the whole tree of {method.name} linkage by {metric} is not distributed. Single, Ward "
            "and average cosine linkage are, and so is cluster(X, threshold=...) for all methods "
            "but centroid and median. Or give X.compute() to the function in fastlinkage."
        )
