"""k-center clustering: the public function and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from fastlinkage._api.flat import FlatResult
from fastlinkage._api.new_rows import (
    OldRows,
    called,
    checked_distances,
    columns_of,
    nearest_centers,
    nearest_columns,
)
from fastlinkage._input.arrays import Table, is_sparse
from fastlinkage._input.copies import Copies, find_many_copies
from fastlinkage._input.dataset import Dataset, Rows, describe, describe_features, values_of
from fastlinkage._input.kinds import Given, as_given
from fastlinkage._input.labels import NO_CLUSTER
from fastlinkage._input.measurement import Measurement
from fastlinkage._input.metrics import Metric, gower
from fastlinkage._input.questions import check_question
from fastlinkage._input.sparse_rows import SparseRows
from fastlinkage._neighbors.farthest_first import Traversal, traverse
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.cutoffs import limit_for
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, Indices, MetricLike

_BYTES_PER_ROW = 48
_BYTES_PER_CENTER = 100
# With fewer centres, finding the copies of rows would take longer than measuring them.
MIN_K_TO_MERGE = 24
# With so few, packing codes into bits would take longer than measuring the rows as they are.
_MAX_K_IN_PLACE = 100


@dataclass(frozen=True, eq=False)
class Centers(FlatResult):
    """The result of `gonzalez`.

    Attributes
    ----------
    centers : ndarray of shape (k,)
        The rows picked, in order.
    labels : ndarray of shape (n,)
        Each row's nearest centre, as a place in `centers`. The earlier centre wins a tie, but a
        centre always belongs to itself. It is -1 where one of the `existing` rows is as near.
    distances : ndarray of shape (n,)
        Each row's distance to that centre, or to that existing row.
    radii : ndarray of shape (k,)
        The covering radius after each pick.
    radius : float
        The greatest of `distances`, which is the last of `radii`.
    sizes : ndarray of shape (k,)
        The number of rows in each cluster.
    names : ndarray of shape (n,), or None
        The index of the frame that was clustered.
    metric : str, callable or None
        As for `Clustering`.
    """

    __module__ = "fastlinkage"

    centers: Indices
    distances: Floats
    radii: Floats
    _rows: Rows | None = field(repr=False)
    _metric: Metric | None = field(repr=False)
    _columns: list[Any] | None = field(repr=False)

    @property
    def radius(self) -> float:
        return float(self.radii[-1] if len(self.radii) else self.distances.max())

    def __repr__(self) -> str:
        return (
            f"<Centers: {len(self.centers):,} of {len(self.labels):,} rows, "
            f"radius {self.radius:.6g}>"
        )

    def assign(
        self,
        new_rows: Data,
        *,
        n_jobs: int | None = None,
        progress: bool | None = None,
        max_memory: float | None = None,
    ) -> Indices:
        """Label new rows with their nearest centre.

        Parameters
        ----------
        new_rows : array_like of shape (m, d) or (m, n)
            Rows of features, dense, sparse or packed, which are read a batch at a time. If the
            centres came from a distance matrix, each new row's distances to its n rows.
        n_jobs : int, optional
            The number of threads, as for `linkage`.
        progress : bool, optional
            Whether to show a bar, as for `linkage`.
        max_memory : float, optional
            The bytes that the call may allocate, as for `linkage`.

        Returns
        -------
        ndarray of shape (m,)
            Places in `centers`. The earlier centre wins a tie.
        """
        old_rows = OldRows(len(self.labels), self._rows, self._metric, self._columns)
        given = old_rows.read(new_rows, "new_rows", "the centres have")
        if not len(self.centers):
            return np.full(len(values_of(given)), NO_CLUSTER)
        with Job(n_jobs, progress, max_memory) as job, called("new_rows"):
            if self._rows is None or self._metric is None:
                return nearest_columns(given, self.centers, job)[0]
            return nearest_centers(given, self.centers, self._rows, self._metric, job)[0]

    def _to_state(self) -> dict[str, Any]:
        rows = self._rows.matrix if isinstance(self._rows, SparseRows) else self._rows
        metric = self._metric
        if metric is not None and metric.function is None and metric.name == "gower":
            assert isinstance(rows, np.ndarray)
            metric, rows = gower.keeping_only(metric, rows)
        fields = None if metric is None else dict(vars(metric))
        return {**super()._to_state(), "_rows": rows, "_metric": fields}

    @classmethod
    def _from_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        rows, metric = state["_rows"], state["_metric"]
        if version == 0 and metric is not None:
            rows, metric = getattr(rows, "matrix", rows), vars(metric)
        rows = SparseRows(rows) if is_sparse(rows) else rows
        metric = None if metric is None else Metric(**metric)
        state = {**super()._from_state(state, version), "_rows": rows, "_metric": metric}
        if version < 3:
            state["_measurement"] = Measurement.of_fitted(metric, rows)
        return state


@checks_spelling
def gonzalez(
    X: Data,
    k: int | None = None,
    *,
    radius: float | None = None,
    start: int | Sequence[int] | Indices | None = None,
    existing: Data = None,
    metric: MetricLike = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Centers:
    """Pick centres by Gonzalez's farthest-point traversal.

    Each new centre is the row farthest from the centres so far; the lowest row wins a tie. From
    one start, and in a metric, the covering radius is within twice the best possible.

    Parameters
    ----------
    X : array_like
        As for `linkage`.
    k : int, optional
        The number of centres, the starts included.
    radius : float, optional
        Instead of `k`: pick until every row is within this distance of a centre.
    start : int or sequence of int, optional
        The rows that are the first centres. The default is row 0, or the farthest from `existing`.
    existing : array_like of shape (m, d) or (m, n), optional
        Rows from outside `X` that are centres already, and do not count towards `k`. If `X` holds
        distances, each one's distances to its n rows. If they cover `X` within `radius`, no centre
        is picked.
    metric : str or callable, optional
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
    Centers
        The rows picked, each row's nearest, and the covering radius after each pick.

    See Also
    --------
    solve : A search for the best centres.
    fastlinkage.estimators.KCenter : The same, with scikit-learn's interface.

    Notes
    -----
    The traversal [1]_ measures at most n k distances. Every first part of its picks is the answer
    for that smaller `k`, and any two picks are at least the final radius apart, unless both are
    starts.

    References
    ----------
    .. [1] T. F. Gonzalez, "Clustering to minimize the maximum intercluster distance", Theoretical
       Computer Science 38, 1985.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> result = fl.gonzalez([[0], [1], [3], [7]], k=2)
    >>> result.centers, result.labels, result.radius
    (array([0, 3]), array([0, 0, 0, 1]), 3.0)
    >>> fl.gonzalez([[0], [1], [3], [7]], k=2, existing=[[8]]).centers
    array([0, 2])
    """
    arguments.exactly_one(k=k, radius=radius)
    limit = -np.inf if radius is None else limit_for("radius", radius)
    with Job(n_jobs, progress, max_memory) as job:
        given = as_given(X, metric)
        is_short = isinstance(k, Integral) and k <= _MAX_K_IN_PLACE and existing is None
        if is_short and isinstance(given, Table) and not callable(metric):
            given = replace(given, is_batch=True)
        dataset = describe(given, metric, metric_parameters, job)
        check_question(dataset, radius=radius)
        n = dataset.size
        max_picks = n if k is None else arguments.cluster_count(k, n, "radius")
        if start is None:
            starts = [0] if existing is None else []
        else:
            starts = checked_starts(start, n, max_picks)
        # The result keeps a copy of each centre's row.
        center_bytes = _BYTES_PER_CENTER + (0 if dataset.rows is None else dataset.rows[:1].nbytes)
        n_bytes = _BYTES_PER_ROW * n + center_bytes * (len(starts) if k is None else max_picks)
        job.memory.require(n_bytes, "Gonzalez's traversal", n, 1)
        job.memory.keep(n_bytes)
        gaps = None if existing is None else _gaps_to(existing, given, dataset, job)
        # With a radius the number of centres is not known, so a filter must leave room for them.
        with job.memory.holding(job.memory.room_for(center_bytes * n) / 2 if k is None else 0):
            found = _traverse_distinct(dataset, starts, max_picks, limit, job, gaps)
        if k is None:
            n_more = max(0, len(found.centers) - len(starts))
            job.memory.require(center_bytes * n_more, "A copy of the centres' rows", n, 1)
    rows = None if dataset.features is None else dataset.features[found.centers]
    return Centers(
        **found._asdict(),
        names=dataset.names,
        _measurement=Measurement.of(dataset, metric, metric_parameters),
        _rows=rows,
        _metric=dataset.metric,
        _columns=columns_of(given),
    )


def _traverse_distinct(
    dataset: Dataset, starts: list[int], k: int, radius: float, job: Job, gaps: Floats | None
) -> Traversal:
    """The traversal of all rows, from that of one row for each set of equal ones."""
    n, is_function = dataset.size, dataset.has_function
    copies = find_many_copies(dataset) if is_function or k >= MIN_K_TO_MERGE else Copies.none(n)
    if not copies.n_repeats:
        return traverse(dataset.space, starts, k, radius, job, gaps)
    if starts != [0] or gaps is not None:
        # A start is its own centre, but its copies go to any earlier centre that is as near.
        marks = np.zeros(n, np.int64)
        marks[starts] = 1 + np.arange(len(starts))
        copies = copies.split_by(marks)
    rows, places = copies
    found = traverse(
        copies.distinct_space(dataset.space),
        places[starts].tolist(),
        min(k, len(rows)),
        max(radius, 0),
        job,
        None if gaps is None else gaps[rows],
    )
    centers, labels, radii = rows[found.centers], found.labels[places], found.radii
    if radius < 0 and len(centers) < k:
        # Every row is at distance zero from a centre, so the lowest rows win the remaining ties.
        more = np.setdiff1d(np.arange(k), centers)[: k - len(centers)]
        labels[more] = np.arange(len(centers), k)
        centers, radii = np.append(centers, more), np.append(radii, np.zeros(len(more)))
    return Traversal(centers, labels, found.distances[places], radii)


def _gaps_to(existing: Data, given: Given, dataset: Dataset, job: Job) -> Floats:
    """Each row's distance to the nearest of the `existing` rows."""
    gaps, metric = np.full(dataset.size, np.inf), dataset.metric
    old_rows = OldRows(dataset.size, dataset.features, metric, columns_of(given))
    is_flat = isinstance(existing, list | tuple | range) or getattr(existing, "ndim", 2) == 1
    if is_flat and not len(existing):
        return gaps
    is_list = isinstance(existing, list | tuple | range | np.ndarray) and is_flat
    if is_list and all(isinstance(row, int | np.integer) for row in existing):
        raise ValueError(
            "existing must be a table of rows. For the numbers of rows of X, use start"
        )
    others = old_rows.read(existing, "existing", "X has")
    count = len(values_of(others))
    with called("existing"):
        if dataset.features is None or metric is None:
            for _, distances in checked_distances(others, job):
                np.minimum(gaps, distances.min(axis=0), out=gaps)
            return gaps
        if not count:
            return gaps
        # Checking these rows on their own lets an error name them as `existing`.
        rows = describe_features(others, metric, job).features
    assert rows is not None
    if isinstance(given, Table):
        shape = (dataset.size, *dataset.features.shape[1:])
        given = replace(given, values=given.values.reshape(shape), is_series=False)
    return nearest_centers(given, np.arange(count), rows, metric, job)[1]


def checked_starts(start: Any, n: int, k: int) -> list[int]:
    rows = np.atleast_1d(np.array(start, object)).tolist()
    starts = [arguments.integer("start", row, 0, n - 1) for row in rows]
    if len(set(starts)) < len(starts):
        raise ValueError("start must not name a row twice")
    if not 1 <= len(starts) <= k:
        raise ValueError(f"start must name from 1 to k = {k} rows, not {len(starts)}")
    return starts
