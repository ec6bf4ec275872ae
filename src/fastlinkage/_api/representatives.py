"""A row that stands for each cluster: the public function."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from fastlinkage._api.clustering import centers_but_noise
from fastlinkage._api.graph_centers import GraphCenterFinder
from fastlinkage._input.graph import Graph, describe_with_gaps
from fastlinkage._input.labels import (
    NO_CLUSTER,
    checked_labels,
    is_all_noise,
    require_same_order,
    require_same_row_numbers,
)
from fastlinkage._input.measurement import as_measured
from fastlinkage._input.questions import check_question
from fastlinkage._input.weights import checked_weights
from fastlinkage._medoids.clusters import medoids
from fastlinkage._objectives.partition import Partition
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Indices, MetricLike


@checks_spelling
def representatives(
    X: Data,
    labels: Data,
    rule: str = "medoid",
    *,
    metric: MetricLike = None,
    weights: Data = None,
    missing: float | str = math.inf,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Indices:
    """Choose a member to stand for each cluster.

    Parameters
    ----------
    X : array_like
        Features, distances or a graph, as for `linkage`.
    labels : array_like of shape (n,)
        Each row's cluster: numbers, strings, or a result that has ``.labels``. Among integers,
        -1 marks a row in no cluster, which is left out.
    rule : {"medoid", "minimax"}, default "medoid"
        The medoid has the least sum of distances to the other members, so it is a typical one.
        The minimax centre is the member whose farthest member is nearest, as in
        ``Clustering.centers``, so the outliers decide it. A tie goes to the lowest row.
    metric : str or callable, optional
        As for `linkage`. If `labels` is a result, the default is its own, with its parameters.
    weights : array_like of shape (n,), optional
        How many rows each row stands for, as for `linkage`. They move only the medoids.
    missing : float or "ignore", default inf
        The distance of a pair that is absent from a graph. Unless it is finite, only the members
        that lack the fewest edges to the others compete, on the edges that they have.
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
    ndarray of shape (k,)
        A row number for each cluster, in ascending order of label; or in order of first
        appearance, if the labels cannot be sorted. ``labels[rows]`` says whose each one is.

    See Also
    --------
    gonzalez : Rows that stand for the whole of `X`, with no clusters given.
    butina : Centres that are all more than a threshold apart.

    Notes
    -----
    Both rules are exact. Under cosine, correlation and squared Euclidean distance, the sums follow
    from a cluster's mean, so the time is linear. Under other metrics, lower bounds [1]_ rule out
    most members of a large cluster; where they do not, each pair in it is measured once.

    References
    ----------
    .. [1] J. Newling and F. Fleuret, "A sub-quadratic exact medoid algorithm", AISTATS, 2017.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> X, labels = [[0], [1], [2], [6], [13], [40]], [0, 0, 0, 0, 0, 1]
    >>> fl.representatives(X, labels), fl.representatives(X, labels, "minimax")
    (array([2, 5]), array([3, 5]))
    """
    arguments.one_of("rule", rule, ("medoid", "minimax"))
    require_same_row_numbers(X, weights=weights)
    with Job(n_jobs, progress, max_memory) as job:
        measured = as_measured(labels, X, metric, metric_parameters, job)
        given = describe_with_gaps(*measured, job, missing)
        require_same_order(given.names, labels)
        require_same_order(given.names, weights, "weights")
        check_question(given)
        weights = checked_weights(weights, given.size)
        if is_all_noise(labels, given.size):
            return np.empty(0, np.int64)
        rows, numbers, values = checked_labels(labels, given.size)
        with suppress(TypeError):
            numbers = values.argsort().argsort()[numbers]
        row_numbers = np.full(given.size, NO_CLUSTER)
        row_numbers[rows] = numbers
        if rule == "medoid":
            return medoids(given, row_numbers, weights, job)
        if isinstance(given, Graph):
            return centers_but_noise(GraphCenterFinder(given), row_numbers)
        members = given if len(rows) == given.size else given.among(rows, job)
        return rows.take(Partition(members, numbers, job).centers())
