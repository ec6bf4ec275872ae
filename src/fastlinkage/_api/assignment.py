"""Placing new rows in old clusters: the public function and its result."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlinkage._agglomerative.methods import METHODS, Method
from fastlinkage._api.flat import Labelling
from fastlinkage._api.nearest_means import nearest_means
from fastlinkage._api.new_rows import (
    OldRows,
    called,
    checked_distances,
    columns_of,
    in_batches,
    nearest_centers,
    nearest_columns,
)
from fastlinkage._input.arrays import Table
from fastlinkage._input.callables import limit_for_sums
from fastlinkage._input.copies import Copies, find_many_copies_among
from fastlinkage._input.dataset import Dataset, Rows, describe_as, values_of
from fastlinkage._input.kinds import Given, as_given, kind_of
from fastlinkage._input.labels import NO_CLUSTER, Labels, checked_labels, require_same_order
from fastlinkage._input.measurement import Measurement, as_measured
from fastlinkage._input.questions import check_question
from fastlinkage._kernels.distance.groups import GroupSpace
from fastlinkage._kernels.distance.space import CallbackSpace, Space
from fastlinkage._neighbors.nearest import find_nearest_targets
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.cutoffs import limit_for
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, Indices, MetricLike, Numbers

ASSIGN_METHODS = ("single", "complete", "average", "centroid", "ward")
_BAND = 256


@dataclass(frozen=True, eq=False)
class Assignment(Labelling):
    """The result of `assign`.

    Attributes
    ----------
    labels : ndarray of shape (m,)
        Each new row's cluster, as the given labels call it; without those, its nearest row of `X`.
        It is -1 beyond the threshold.
    distances : ndarray of shape (m,)
        The distance to that cluster, by the method. It is infinite beyond the threshold.
    names : ndarray of shape (m,), or None
        The index of the frame of new rows.
    metric : str, callable or None
        As for `Clustering`.
    """

    __module__ = "fastlinkage"

    labels: NDArray[Any]
    distances: Floats

    def __repr__(self) -> str:
        n_beyond = np.count_nonzero(np.isinf(self.distances))
        beyond = f", {n_beyond:,} in no cluster" if n_beyond else ""
        return f"<Assignment: {len(self.labels):,} rows{beyond}>"


@checks_spelling
def assign(
    new_rows: Data,
    X: Data,
    labels: Data = None,
    *,
    method: str = "single",
    threshold: float | None = None,
    metric: MetricLike = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Assignment:
    """Find the cluster, or the row, that each new row is nearest to.

    Parameters
    ----------
    new_rows : array_like of shape (m, d) or (m, n)
        Rows of features: dense, sparse or packed, whatever `X` is. If `X` holds distances, each new
        row's distances to its n rows.
    X : array_like
        The old rows, as for `linkage`. What a metric estimates, it estimates from these alone.
    labels : array_like of shape (n,), optional
        Their clusters, as for `cost`. By default each row is its own.
    method : str, default "single"
        The distance from a row to a cluster: that to its nearest member ("single") or its farthest
        ("complete"); the mean ("average"); that to its mean ("centroid"); or the height at which
        Ward's method would merge them ("ward"). The last two need Euclidean distances.
    threshold : float, optional
        A row that is farther than this from every cluster is labelled -1. Searches are much faster
        under a small one.
    metric : str or callable, optional
        As for `linkage`. If `labels` is a result, the default is its own, with its parameters.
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
    Assignment
        Each new row's label and distance.

    See Also
    --------
    cluster : Makes the clusters.
    Centers.assign : The nearest of Gonzalez's centres, without `X`.

    Notes
    -----
    The new rows do not affect each other or the clusters, so the result may differ from clustering
    all the rows afresh. On a tie, the earliest row of `X` wins, or for a method other than "single"
    the cluster that begins earliest.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> X = [[0], [1], [3], [7]]
    >>> fl.assign([[2.5], [6]], X).labels
    array([2, 3])
    >>> found = fl.assign([[2.5], [6], [20]], X, [0, 0, 0, 1], method="complete", threshold=5)
    >>> found.labels, found.distances
    (array([ 0,  1, -1]), array([2.5, 1. , inf]))
    """
    rule = METHODS[arguments.one_of("method", method, ASSIGN_METHODS)]
    limit = math.inf if threshold is None else limit_for("threshold", threshold)
    with Job(n_jobs, progress, max_memory) as job:
        X, metric, parameters = as_measured(labels, X, metric, metric_parameters, job)
        old = as_given(X, metric)
        dataset = describe_as(kind_of(old, metric, job), old, metric, parameters, job)
        require_same_order(dataset.names, labels)
        check_question(dataset, threshold=threshold)
        rule.check(dataset)
        old_rows = OldRows(dataset.size, dataset.features, dataset.metric, columns_of(old))
        given = old_rows.read(new_rows, "new_rows", "X has")
        items = np.arange(dataset.size)
        clusters = (
            Labels(items, items, items) if labels is None else checked_labels(labels, len(items))
        )
        with called("new_rows"):
            numbers, distances = nearest_clusters(given, dataset, clusters, rule, limit, job)
    found = labels_within(clusters, numbers, distances, None if threshold is None else limit)
    names = given.names if isinstance(given, Table) else None
    measurement = Measurement.of(dataset, metric, parameters)
    return Assignment(found, distances, names=names, _measurement=measurement)


def labels_within(
    clusters: Labels, numbers: Indices, distances: Floats, limit: float | None
) -> NDArray[Any]:
    """Call these clusters what the user did. Distances beyond the limit are made infinite."""
    values = clusters.values
    if limit is not None and values.dtype.kind not in "if":
        is_integer = values.dtype.kind == "u" and values.max() < 2**63
        values = values.astype(np.int64 if is_integer else object)
    found: NDArray[Any] = values[numbers]
    if limit is not None:
        is_beyond = distances > limit
        found[is_beyond], distances[is_beyond] = NO_CLUSTER, math.inf
    return found


def _nearest_rows(
    given: Given, dataset: Dataset, items: Indices, limit: float, job: Job
) -> tuple[Indices, Floats]:
    """The place among `items` of each new row's nearest, and its distance."""
    rows = dataset.features
    if rows is None or dataset.metric is None:
        return nearest_columns(given, items, job)
    # The earliest row wins a tie, so its copies never do.
    places = find_many_copies_among(dataset, items).distinct
    kept = items[places]
    chosen = None if len(kept) == dataset.size else kept
    labels, distances = nearest_centers(given, kept, rows, dataset.metric, job, limit, chosen)
    return places[labels], distances


def nearest_clusters(
    given: Given, dataset: Dataset, clusters: Labels, method: Method, limit: float, job: Job
) -> tuple[Indices, Floats]:
    """Each new row's nearest cluster and its distance, which may be beyond the `limit`."""
    if method.is_single or len(clusters.values) == len(clusters.rows):
        places, distances = _nearest_rows(given, dataset, clusters.rows, limit, job)
        return clusters.numbers[places], distances
    rows, metric = dataset.features, dataset.metric
    if method.needs_euclidean and rows is not None and metric and not metric.omits_blanks:
        labels, distances = nearest_means(given, rows, clusters, metric, method, limit, job)
    else:
        labels, distances = _nearest_by_members(given, dataset, clusters, method, limit, job)
    if math.isinf(limit) and (labels < 0).any():
        raise method.overflow_error()
    distances[labels < 0] = math.inf
    return labels, distances


def _nearest_by_members(
    given: Given, dataset: Dataset, clusters: Labels, method: Method, limit: float, job: Job
) -> tuple[Indices, Floats]:
    """Measure every member, and combine the distances as the method does."""
    # The sums of squares in `_merges_of` have no weights.
    if method.needs_euclidean:
        copies = Copies.none(len(clusters.rows))
    else:
        copies = find_many_copies_among(dataset, clusters.rows).split_by(clusters.numbers)
    items, sizes = clusters.rows[copies.distinct], copies.sizes
    clusters = Labels(items, clusters.numbers[copies.distinct], clusters.values)
    pairs, heights = _merges_of(dataset.space, clusters, method)

    def search(space: Space, labels: Indices, distances: Floats) -> None:
        if method.is_mean:
            limit_for_sums(space)
        weights = np.append(np.ones(len(labels)), sizes.astype(np.float64))
        groups = GroupSpace(space, method.linkage, weights, pairs + len(labels), heights)
        find_nearest_targets(groups, 0, distances, labels, job)

    rows, metric, m = dataset.features, dataset.metric, len(values_of(given))
    labels, distances = np.full(m, NO_CLUSTER), np.full(m, math.nextafter(limit, math.inf))
    if rows is not None and metric is not None:
        in_batches(search, (labels, distances), given, items, _taken(rows, items, job), metric, job)
    else:
        for batch, values in checked_distances(given, job):
            space = _given_space(values, items, dataset.space.magnitude)
            search(space, labels[batch], distances[batch])
    return labels, distances


def _taken(rows: Rows, items: Indices, job: Job) -> Rows:
    if len(items) == len(rows):
        return rows
    if isinstance(rows, np.ndarray):
        job.memory.require(len(items) * rows[:1].nbytes, "A copy of rows of X", len(items), 1)
    return rows[items]


def _merges_of(space: Space, clusters: Labels, method: Method) -> tuple[Indices, Floats]:
    """Merges that make the clusters, among the places of their rows.

    `GroupSpace` reads the heights only for Ward's and centroid linkage, to find each cluster's sum
    of squares. So a cluster's last merge gets the height that gives the whole sum, and the rest 0.
    """
    order, sizes = clusters.numbers.argsort(kind="stable"), np.bincount(clusters.numbers)
    ends = sizes.cumsum()
    firsts, heights = order[ends - sizes].repeat(sizes), np.zeros(len(order))
    unit = space.magnitude or 1.0
    for end, size in zip(ends.tolist(), sizes.tolist(), strict=True):
        if size > 1 and method.needs_euclidean:
            members = clusters.rows[order[end - size : end]]
            bands = np.array_split(members, -(-size // _BAND))
            tiles = (space.distances(down, across) / unit for down in bands for across in bands)
            total = math.fsum(np.square(tile).sum() for tile in tiles)
            divisor = size if method.name == "ward" else 2 * (size - 1)
            heights[end - 1] = unit * math.sqrt(total / divisor)
    is_merge = firsts != order
    return np.column_stack([firsts, order])[is_merge], heights[is_merge]


def _given_space(distances: Numbers, items: Indices, magnitude: float) -> Space:
    """A space of the new rows and then the old `items`.

    It answers only for tiles whose rows are old and whose columns are new, as the search asks.
    """
    count = len(distances)

    def tile(rows: Indices, columns: Indices) -> Floats:
        return distances[columns, items[rows - count, None]].astype(np.float64)

    return CallbackSpace(count + len(items), max(magnitude, float(distances.max())), 8, tile, False)
