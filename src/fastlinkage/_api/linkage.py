"""Hierarchical clustering: the public functions, and the checks of their arguments."""

import math
import sys
from functools import partial
from typing import Any

from fastlinkage._agglomerative.apart import has_repeats
from fastlinkage._agglomerative.graph_hierarchy import (
    ROUTE,
)
from fastlinkage._agglomerative.low_tree import hierarchy_up_to
from fastlinkage._agglomerative.methods import METHODS, Method, resolve_method
from fastlinkage._agglomerative.threshold import labels_at_height
from fastlinkage._api.clustering import Clustering
from fastlinkage._api.graph_centers import center_finder
from fastlinkage._api.max_size import split_large
from fastlinkage._api.trees import as_dendrogram, hierarchy_of, ordered_hierarchy, tree_apart
from fastlinkage._dendrogram.cuts import checked_sizes, require_one_level, without_small
from fastlinkage._dendrogram.dendrogram import Dendrogram
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.graph import Graph, describe_with_gaps
from fastlinkage._input.labels import require_same_order, require_same_row_numbers
from fastlinkage._input.measurement import Measurement
from fastlinkage._input.metrics import is_metric_name
from fastlinkage._input.questions import check_question
from fastlinkage._input.sources import checked_sources
from fastlinkage._input.weights import checked_weights
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.cutoffs import limit_for, refuse_strict
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, MetricLike


@checks_spelling
def linkage(
    X: Data,
    method: str = "single",
    metric: MetricLike = None,
    optimal_ordering: bool = False,
    *,
    weights: Data = None,
    missing: float | str = math.inf,
    connectivity: Data = None,
    min_samples: int | None = None,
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
        a square distance matrix or one triangle of it. A function as `metric` may also be given
        text or other objects. `X` is never changed. A graph gives the distances of only some
        pairs: a SciPy sparse matrix with ``metric="precomputed"``, in which a stored zero is an
        edge and one triangle is enough; a `ThresholdGraph`; or distances with +inf for an absent
        pair. Graphs take single, complete, average and weighted linkage. Rows may also come from
        an Arrow stream, such as a DuckDB relation, or from a tensor on the CPU, by DLPack.
    method : str, default "single"
        "single", "complete", "average", "weighted", "minimax" (or "discrete_radius"), "ward",
        "centroid" or "median". The last three need Euclidean distances.
    metric : str or callable, optional
        Any name that SciPy's ``pdist`` takes; "pearson", "spearman", "haversine" or
        "precomputed"; "gower", for a frame of mixed types; "mismatches", for codes or aligned
        sequences; or a function, of two rows or `Batched`. The default is Euclidean. With a
        condensed vector, a name only says how that was measured.
    optimal_ordering : bool, default False
        Flip branches so that the distances between neighbouring leaves have the least sum.
    weights : array_like of shape (n,), optional
        How many rows each row stands for, from 1e-12 to 1e12. The tree is that of the repeated
        rows, so only average, Ward and centroid linkage change. `Z` still counts leaves.
    missing : float or "ignore", default inf
        The distance of a pair that is absent from a graph: no smaller than any edge. With
        "ignore", only the edges that are present count. What cannot be joined is joined last,
        at infinite height.
    connectivity : sparse matrix or array_like of shape (n, n), or ThresholdGraph, optional
        Two clusters may merge only if a cell other than zero, or an edge, joins a row of each.
        Distances between clusters are then scikit-learn's, and Ward's heights may fall.
    min_samples : int, optional
        For single linkage: no row joins another until it has so many rows, itself included, within
        the height. So a thin bridge of rows does not chain clusters together. The distances are
        then HDBSCAN's mutual reachability, and `weights` count towards this number.
    algorithm : str, default "auto"
        The route to take, such as "heap". Every route is exact.
    n_jobs : int, optional
        The number of threads. The default, or -1, is the cores that this process may use, capped by
        ``OMP_NUM_THREADS``; -2 is all but one. It never changes the result.
    progress : bool, optional
        Whether to show a bar. By default one appears, on a terminal or in a notebook, after
        two seconds.
    max_memory : float, optional
        The bytes that the call may allocate. The default is most of what is free.
    **metric_parameters
        The metric's own parameters: ``p``, ``w``, ``V`` or ``VI``, or a function's keywords.
        With ``nan_policy="omit"``, each pair is measured on the columns that both rows have.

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

    See Also
    --------
    agglomerate : The same tree, as an object that can be cut and drawn.
    cluster : Flat clusters in one call.
    fastlinkage.hierarchy.linkage : With SciPy's choice among tied merges.

    Notes
    -----
    Each merge joins a closest pair of clusters, to float64 rounding. The methods are those of Lance
    and Williams [1]_, as Müllner defines them [2]_, and minimax linkage [3]_. On data without ties
    the merges are SciPy's, in the same order.

    With no `metric`, a Series, or a square `X` that looks like distances, similarities or a graph,
    is an error that gives a call for each reading.

    References
    ----------
    .. [1] G. N. Lance and W. T. Williams, "A general theory of classificatory sorting strategies:
       1. Hierarchical systems", The Computer Journal 9(4), 1967.
    .. [2] D. Müllner, "Modern hierarchical, agglomerative clustering algorithms", arXiv:1109.2378,
       2011.
    .. [3] J. Bien and R. Tibshirani, "Hierarchical clustering with prototypes via minimax linkage",
       Journal of the American Statistical Association 106(495), 2011.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> fl.linkage([[0], [1], [3], [7]], method="complete")
    array([[0., 1., 1., 2.],
           [2., 4., 3., 3.],
           [3., 5., 7., 4.]])
    """
    resolved = checked_method(method, min_samples, connectivity)
    optimal_ordering = arguments.flag("optimal_ordering", optimal_ordering)
    require_same_row_numbers(X, weights=weights)
    with Job(n_jobs, progress, max_memory) as job:
        fill_for = None if optimal_ordering or min_samples or algorithm == ROUTE else resolved.name
        given = describe_with_gaps(X, metric, metric_parameters, job, missing, fill_for)
        check_question(given)
        build = partial(
            hierarchy_of, given, connectivity, resolved, algorithm, job, weights, min_samples
        )
        return (ordered_hierarchy(given, build, job) if optimal_ordering else build()).Z


@checks_spelling
def agglomerate(
    X: Data,
    method: str = "complete",
    metric: MetricLike = None,
    optimal_ordering: bool = False,
    *,
    weights: Data = None,
    missing: float | str = math.inf,
    connectivity: Data = None,
    min_samples: int | None = None,
    algorithm: str = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Dendrogram:
    """Cluster hierarchically, and return a tree that can be cut.

    Parameters
    ----------
    X : array_like
        Features or distances, as for `linkage`.
    method : str, default "complete"
        As for `linkage`.
    metric : str or callable, optional
        As for `linkage`.
    optimal_ordering : bool, default False
        As for `linkage`.
    weights : array_like of shape (n,), optional
        As for `linkage`.
    missing : float or "ignore", default inf
        As for `linkage`.
    connectivity : sparse matrix, array_like or ThresholdGraph, optional
        As for `linkage`.
    min_samples : int, optional
        As for `linkage`. It needs ``method="single"``.
    algorithm : str, default "auto"
        As for `linkage`.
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
    Dendrogram
        The tree, with the names of the rows, the method and the metric.

    See Also
    --------
    linkage : The bare linkage matrix, and the methods' sources.
    cluster : Flat clusters in one call.
    plot_costs : Help with choosing the number of clusters.

    Notes
    -----
    The default method is "complete", unlike that of `linkage`, so a height is a diameter.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> fl.agglomerate([[0], [1], [3], [7]]).cut(3)
    array([0, 0, 1, 2])
    """
    resolved = checked_method(method, min_samples, connectivity)
    optimal_ordering = arguments.flag("optimal_ordering", optimal_ordering)
    require_same_row_numbers(X, weights=weights)
    with Job(n_jobs, progress, max_memory) as job:
        fill_for = None if optimal_ordering or min_samples or algorithm == ROUTE else resolved.name
        given = describe_with_gaps(X, metric, metric_parameters, job, missing, fill_for)
        check_question(given)
        build = partial(
            hierarchy_of, given, connectivity, resolved, algorithm, job, weights, min_samples
        )
        built = ordered_hierarchy(given, build, job) if optimal_ordering else build()
    return as_dendrogram(built, given, connectivity, resolved, metric, metric_parameters)


@checks_spelling
def cluster(
    X: Data,
    k: int | None = None,
    *,
    threshold: float | None = None,
    strict: bool = False,
    min_size: int | None = None,
    max_size: int | None = None,
    method: str = "complete",
    metric: MetricLike = None,
    apart: Data = None,
    weights: Data = None,
    missing: float | str = math.inf,
    connectivity: Data = None,
    min_samples: int | None = None,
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
    min_size : int, optional
        The rows of smaller clusters are labelled -1, and those clusters do not count towards `k`.
    max_size : int, optional
        Split each larger cluster at its top merge, again and again, as `Dendrogram.cut` does. It
        may be given without `k` or `threshold`.
    method : str, default "complete"
        As for `linkage`.
    metric : str or callable, optional
        As for `linkage`.
    apart : array_like of shape (n,), optional
        A value for each row, such as the file that it came from. Rows with the same value never
        share a cluster: each merge joins the closest pair that may join. A missing value, or blank
        text, keeps its row from nothing. It needs `threshold`, and single, complete or average
        linkage.
    weights : array_like of shape (n,), optional
        As for `linkage`.
    missing : float or "ignore", default inf
        As for `linkage`.
    connectivity : sparse matrix, array_like or ThresholdGraph, optional
        As for `linkage`.
    min_samples : int, optional
        As for `linkage`. It needs ``method="single"``.
    algorithm : str, default "auto"
        As for `linkage`.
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
    Clustering
        Each row's label, and each cluster's size and most central row.

    See Also
    --------
    agglomerate : The whole tree, to cut more than once.
    gonzalez : Clusters around centres, with a proven factor.
    certify : How far the result can be from the best.

    Notes
    -----
    With `threshold`, no merge above it is made, which is often much faster than the whole tree.
    Rows in different clusters may still be within it. A `k` below the number of pieces that are
    infinitely far apart is an error.

    Ackermann and others [1]_ bound how far complete linkage can be from the least diameter.

    References
    ----------
    .. [1] M. R. Ackermann, J. Blömer, D. Kuntze and C. Sohler, "Analysis of agglomerative
       clustering", arXiv:1012.3697, 2010.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> fl.cluster([[0], [1], [3], [7]], threshold=3).labels
    array([0, 0, 0, 1])
    >>> fl.cluster([[0], [1], [3], [7]], threshold=4, apart=["a", "b", "b", "a"]).labels
    array([0, 0, 1, 1])
    """
    min_size, max_size = checked_sizes(min_size, max_size)
    if k is not None or max_size is None:
        arguments.exactly_one(k=k, threshold=threshold)
    require_one_level(k=k, threshold=threshold)
    if threshold is None:
        refuse_strict(strict, "threshold")
    else:
        limit = limit_for("threshold", threshold, strict)
    resolved = checked_method(method, min_samples, connectivity)
    if apart is not None:
        _check_apart(k, threshold, resolved, algorithm, connectivity, min_samples)
    require_same_row_numbers(X, weights=weights, apart=apart)
    with Job(n_jobs, progress, max_memory) as job:
        needs_edges = min_samples or algorithm == ROUTE or apart is not None
        fill_for = None if needs_edges else resolved.name
        given = describe_with_gaps(X, metric, metric_parameters, job, missing, fill_for)
        check_question(given, threshold=threshold)
        if k is not None:
            k = arguments.cluster_count(k, given.size, "threshold")
        is_plain = connectivity is None and min_samples is None
        sources = None if apart is None else checked_sources(apart, given.size, given.names)
        if sources is not None and has_repeats(sources):
            tree = tree_apart(given, resolved, limit, sources, job, weights)
            labels = tree.cut(height=sys.float_info.max, min_size=min_size, max_size=max_size)
        elif threshold is not None and type(given) is Dataset and is_plain:
            require_same_order(given.names, weights, "weights")
            sizes = checked_weights(weights, given.size)
            labels = labels_at_height(given, resolved, limit, algorithm, job, sizes)
            if max_size is not None:
                labels = split_large(given, labels, limit, max_size, resolved, job, sizes)
            if min_size > 1:
                labels = without_small(labels, min_size)
        else:
            built = hierarchy_of(
                given, connectivity, resolved, algorithm, job, weights, min_samples
            )
            tree = as_dendrogram(built, given, connectivity, resolved, metric, metric_parameters)
            labels = tree.cut(
                k, height=threshold, strict=strict, min_size=min_size, max_size=max_size
            )
        return Clustering(
            labels,
            names=given.names,
            _measurement=Measurement.of(given, metric, metric_parameters),
            _source=center_finder(given, job),
        )


def tree_up_to(
    given: Dataset | Graph, method: str, threshold: float, strict: bool, apart: Data, job: Job
) -> Dendrogram:
    """For the command's levels: a tree whose cuts are right up to the highest threshold."""
    resolved, limit = resolve_method(method), limit_for("threshold", threshold, strict)
    if apart is not None:
        _check_apart(None, threshold, resolved, "auto", None, None)
        if has_repeats(sources := checked_sources(apart, given.size, None)):
            return tree_apart(given, resolved, limit, sources, job, None)
    if isinstance(given, Graph):
        return Dendrogram(hierarchy_of(given, None, resolved, "auto", job).Z)
    weights = checked_weights(None, given.size)
    return Dendrogram(hierarchy_up_to(given, resolved, max(limit, 0), job, weights).Z)


def checked_method(name: str, min_samples: int | None, connectivity: Data) -> Method:
    if isinstance(name, str) and name not in METHODS and is_metric_name(name):
        raise InputError(
            f"{name!r} is a metric, but it was given as the method",
            Remedy("", f'pass metric="{name}"', f"pass --metric {name}"),
        )
    method = resolve_method(name)
    if min_samples is not None:
        arguments.integer("min_samples", min_samples, 1)
        if not method.is_single:
            raise InputError(
                f"min_samples is defined only for single linkage, not {method.name}",
                Remedy("", 'pass method="single"', "pass --method single"),
            )
        if connectivity is not None:
            raise ValueError("give min_samples or connectivity, not both")
    return method


def _check_apart(
    k: int | None,
    threshold: float | None,
    method: Method,
    algorithm: str,
    connectivity: Data,
    min_samples: int | None,
) -> None:
    if k is not None or threshold is None:
        raise InputError(
            "apart works under a threshold, and not for a number of clusters",
            Remedy("", "pass threshold=, and no k", "pass --threshold, and no -k"),
        )
    if not (method.is_single or method.is_complete or method.weighs_members):
        raise InputError(
            f"apart takes single, complete or average linkage, not {method.name}",
            Remedy("", 'pass method="average"', "pass --method average"),
        )
    others = {"connectivity": connectivity, "min_samples": min_samples}
    for name, value in (others | {"algorithm": None if algorithm == "auto" else algorithm}).items():
        if value is not None:
            raise InputError(
                f"apart cannot be used with {name}",
                Remedy("", f"leave {name} out", f"leave --{name.replace('_', '-')} out"),
            )
