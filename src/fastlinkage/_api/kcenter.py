"""k-center clustering: the public function and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastlinkage._api.assignment import nearest_centers, nearest_columns
from fastlinkage._input.arrays import Table, is_sparse
from fastlinkage._input.dataset import Rows, as_new_rows, describe, values_of
from fastlinkage._input.kinds import Given, as_given
from fastlinkage._input.metrics import Metric
from fastlinkage._input.sparse_rows import SparseRows
from fastlinkage._neighbors.farthest_first import traverse
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.pickling import Versioned
from fastlinkage._util.types import Data, Floats, Indices, MetricLike, Names

_BYTES_PER_ROW = 48
_BYTES_PER_CENTER = 100


@dataclass(frozen=True, eq=False)
class Centers(Versioned):
    """The result of `gonzalez`.

    Attributes
    ----------
    centers : ndarray of shape (k,)
        The rows picked, in order.
    labels : ndarray of shape (n,)
        Each row's nearest centre, as a place in `centers`. The earlier centre wins a tie, but a
        centre always belongs to itself.
    distances : ndarray of shape (n,)
        Each row's distance to that centre.
    radii : ndarray of shape (k,)
        The covering radius after each pick.
    radius : float
        The last of `radii`.
    names : ndarray of shape (n,), or None
        The index of the frame that was clustered.
    """

    __module__ = "fastlinkage"

    centers: Indices
    labels: Indices
    distances: Floats
    radii: Floats
    names: Names | None
    _rows: Rows | None = field(repr=False)
    _metric: Metric | None = field(repr=False)
    _columns: list[Any] | None = field(repr=False)

    @property
    def radius(self) -> float:
        return float(self.radii[-1])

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
        given = as_new_rows(new_rows, self._metric)
        if isinstance(given, Table) and given.is_series and self._rows is not None:
            given = replace(given, values=given.values[:, None], is_series=False)
        self._check_columns(given)
        with Job(n_jobs, progress, max_memory) as job:
            if self._rows is not None and self._metric is not None:
                return nearest_centers(given, self.centers, self._rows, self._metric, job)
            if not isinstance(given, Table):
                raise TypeError("distances to the original rows must be dense: pass .toarray()")
            return nearest_columns(given, self.centers, job)

    def _to_state(self) -> dict[str, Any]:
        rows = self._rows.matrix if isinstance(self._rows, SparseRows) else self._rows
        metric = None if self._metric is None else dict(vars(self._metric))
        return {**vars(self), "_rows": rows, "_metric": metric}

    @classmethod
    def _from_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        rows, metric = state["_rows"], state["_metric"]
        if version == 0 and metric is not None:
            rows, metric = getattr(rows, "matrix", rows), vars(metric)
        rows = SparseRows(rows) if is_sparse(rows) else rows
        return {**state, "_rows": rows, "_metric": None if metric is None else Metric(**metric)}

    def _check_columns(self, given: Given) -> None:
        shape, columns = values_of(given).shape, _columns_of(given)
        width = (len(self.labels),) if self._rows is None else self._rows.shape[1:]
        if shape[1:] != width:
            meaning = "distances to the original rows" if self._rows is None else "features"
            form = f"a table with {width[0]} columns of {meaning}" if width else "a list of items"
            raise ValueError(f"new_rows must be {form}, but has shape {shape}")
        if None not in (columns, self._columns) and columns != self._columns:
            raise ValueError(
                f"new_rows has the columns {columns}, but the centres have {self._columns}"
            )


def _columns_of(given: Given) -> list[Any] | None:
    return given.columns if isinstance(given, Table) else None


def gonzalez(
    X: Data,
    k: int | None = None,
    *,
    radius: float | None = None,
    start: int | Sequence[int] | Indices = 0,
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
    start : int or sequence of int, default 0
        The rows that are the first centres.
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
    """
    arguments.exactly_one(k=k, radius=radius)
    reach = -np.inf if radius is None else arguments.non_negative("radius", radius)
    with Job(n_jobs, progress, max_memory) as job:
        given = as_given(X, metric)
        dataset = describe(given, metric, metric_parameters, job)
        n = dataset.size
        most = n if k is None else arguments.integer("k", k, 1, n)
        starts = checked_starts(start, n, most)
        # The result keeps a copy of each centre's row.
        center_bytes = _BYTES_PER_CENTER + (0 if dataset.rows is None else dataset.rows[:1].nbytes)
        n_bytes = _BYTES_PER_ROW * n + center_bytes * (len(starts) if k is None else most)
        job.memory.require(n_bytes, "Gonzalez's traversal", n, 1)
        found = traverse(dataset.space, starts, most, reach, job)
    rows = None if dataset.features is None else dataset.features[found.centers]
    return Centers(*found, dataset.names, rows, dataset.metric, _columns_of(given))


def checked_starts(start: Any, n: int, k: int) -> list[int]:
    rows = np.atleast_1d(np.array(start, object)).tolist()
    starts = [arguments.integer("start", row, 0, n - 1) for row in rows]
    if len(set(starts)) < len(starts):
        raise ValueError("start must not name a row twice")
    if not 1 <= len(starts) <= k:
        raise ValueError(f"start must name from 1 to k = {k} rows, not {len(starts)}")
    return starts
