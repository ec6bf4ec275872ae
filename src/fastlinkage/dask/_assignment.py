"""Each new row's nearest cluster, from one machine's search of each two blocks."""

from typing import Any

import dask.array as da
import numpy as np

from fastlinkage._agglomerative.methods import METHODS, Method
from fastlinkage._api.assignment import ASSIGN_METHODS, Assignment, labels_within, nearest_clusters
from fastlinkage._api.new_rows import called
from fastlinkage._input.labels import Labels, checked_labels
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.cutoffs import limit_for
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, Indices, MetricLike
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric, block_size, bundles_of
from fastlinkage.dask._reading import Source, bands_of, read_like
from fastlinkage.dask._scheduler import fetched, folded, kept, shared, task

_Nearest = tuple[Indices, Floats]


@checks_spelling
def assign(
    new_rows: Data,
    X: Data,
    labels: Data = None,
    *,
    method: str = "single",
    threshold: float | None = None,
    metric: MetricLike = None,
    max_task_rows: int = 100_000,
    **metric_parameters: Any,
) -> Assignment:
    """Find the row of a Dask array, or its cluster, that each new row is nearest to.

    Parameters
    ----------
    new_rows : dask.array.Array or ndarray of shape (m, d)
        Rows of features.
    X : dask.array.Array of shape (n, d)
        The old rows, as for `linkage`.
    labels : array_like of shape (n,), optional
        As for `fastlinkage.assign`.
    method : str, default "single"
        As for `fastlinkage.assign`.
    threshold : float, optional
        As for `fastlinkage.assign`.
    metric : str or callable, optional
        As for `linkage`. If `labels` is a result, the default is its own, with its parameters.
    max_task_rows : int, default 100,000
        The most rows of one cluster that a worker may be given. "single" has no such limit.
    **metric_parameters
        The metric's own parameters, as for `linkage`.

    Returns
    -------
    Assignment
        What `fastlinkage.assign` returns. By "single" that holds to the bit, with or without ties.

    Raises
    ------
    NotImplementedError
        If the job is not distributed.

    See Also
    --------
    fastlinkage.assign : The same on one machine.

    Examples
    --------
    >>> import dask.array as da
    >>> import numpy as np
    >>> import fastlinkage.dask as fld
    >>> X = da.from_array([[0], [1], [3], [7]], chunks=2)
    >>> fld.assign(np.array([[2.5], [6], [20]]), X, [0, 0, 0, 1], threshold=5).labels
    array([ 0,  1, -1])
    """
    rule = METHODS[arguments.one_of("method", method, ASSIGN_METHODS)]
    max_task_rows = arguments.integer("max_task_rows", max_task_rows, 1)
    limit = np.inf if threshold is None else limit_for("threshold", threshold)
    source = Source(X, metric, metric_parameters)
    width, items = source.bands.width, np.arange(source.size)
    with called("new_rows"):
        new = bands_of(da.from_array(new_rows) if isinstance(new_rows, np.ndarray) else new_rows)
    if new.width != width:
        raise ValueError(f"new_rows has {new.width} columns, but X has {width}")
    source.measure_as(labels)
    rule.check_metric(source.metric)
    rows = source.read(threshold=threshold).rows
    clusters = Labels(items, items, items) if labels is None else checked_labels(labels, rows.size)
    if not rule.is_single and (largest := np.bincount(clusters.numbers).max()) > max_task_rows:
        raise NotImplementedError(
            f"assigning by {rule.name} linkage to a cluster of {largest:,} rows is not "
            f"distributed: raise max_task_rows from {max_task_rows:,} to let one worker measure it"
        )
    with called("new_rows"):
        numbers, distances = _nearest_clusters(read_like(new, rows), rows, clusters, rule, limit)
    found = labels_within(clusters, numbers, distances, None if threshold is None else limit)
    return Assignment(found, distances, _measurement=source.measurement)


def _nearest_clusters(
    new: BlockedRows, old: BlockedRows, clusters: Labels, method: Method, limit: float
) -> _Nearest:
    """Return the number of each new row's nearest cluster, and its distance."""
    items, numbers = clusters.rows, clusters.numbers
    if method.is_single:
        old = old.in_place() if len(items) == old.size else old.among(items)
        blocks, labels = old.blocks, old.slices_of(numbers)
    else:
        # A cluster is measured whole. Its rows keep their order, on which sums depend.
        bundles = [np.sort(places) for places in bundles_of(numbers, block_size(old.size))]
        blocks = kept(old.gathered(items[places]) for places in bundles)
        labels = [shared(numbers[places]) for places in bundles]
    targets = list(zip(blocks, labels, strict=True))
    found = fetched(
        folded(_nearest_of, [task(_search, old.fitted, block, *t, method, limit) for t in targets])
        for block in new.in_place().blocks
    )
    numbers, distances = map(np.concatenate, zip(*found, strict=True))
    return numbers, distances


def _search(
    fitted: FittedMetric,
    new: Block,
    old: Block,
    labels: Indices,
    method: Method,
    limit: float,
    job: Job,
) -> _Nearest:
    clusters, dataset = checked_labels(labels, len(old)), fitted.dataset([old], job)
    numbers, distances = nearest_clusters(new.table(), dataset, clusters, method, limit, job)
    return clusters.values[numbers], distances


def _nearest_of(parts: list[_Nearest], job: Job) -> _Nearest:
    """The parts are in the order of the old rows or clusters, so the earliest wins a tie."""
    numbers, distances = map(np.stack, zip(*parts, strict=True))
    best = distances.argmin(axis=0), np.arange(distances.shape[1])
    return numbers[best], distances[best]
