"""Whether a distance is a metric: the public function and its result."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastlinkage._input.arrays import Table, first_non_finite
from fastlinkage._input.callables import distances_to_self
from fastlinkage._input.dataset import Dataset, checked_features, describe_as
from fastlinkage._input.kinds import Kind, as_given, kind_of
from fastlinkage._input.metrics import check_keywords
from fastlinkage._input.precomputed import rows_with_pairs
from fastlinkage._input.questions import check_question
from fastlinkage._input.sparse_rows import SparseRows
from fastlinkage._input.tables import as_table
from fastlinkage._kernels.distance.triangle_check import worst_triangle
from fastlinkage._neighbors.all_pairs import condensed
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util import arguments
from fastlinkage._util.pickling import Versioned
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, MetricLike, Reals

# A distance that sums thousands of float64 terms can be out by this share of the greatest.
_MIN_TOLERANCE = 1e-12


class Offence(NamedTuple):
    """The rows that break an axiom worst, and by how much."""

    rows: tuple[int, ...]
    excess: float


Offence.__module__ = "fastlinkage"


@dataclass(frozen=True)
class MetricReport(Versioned):
    """The result of `check_metric`. Each axiom is None if it holds, or else its worst offence.

    An offence has ``.rows`` and ``.excess``.

    Attributes
    ----------
    ok : bool
        Whether every axiom holds. It is also the truth value of the report.
    diagonal : Offence or None
        Row ``(i,)``, and ``abs(D[i, i])``.
    negativity : Offence or None
        Rows ``(i, j)``, and ``-D[i, j]``.
    symmetry : Offence or None
        Rows ``(i, j)``, and ``D[i, j] - D[j, i]``.
    triangle : Offence or None
        Rows ``(i, k, j)``, and ``D[i, j] - (D[i, k] + D[k, j])``.
    """

    __module__ = "fastlinkage"

    diagonal: Offence | None
    negativity: Offence | None
    symmetry: Offence | None
    triangle: Offence | None

    @property
    def ok(self) -> bool:
        return not (self.diagonal or self.negativity or self.symmetry or self.triangle)

    def __bool__(self) -> bool:
        return self.ok


@checks_spelling
def check_metric(
    D: Data,
    metric: MetricLike = "precomputed",
    *,
    tolerance: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> MetricReport:
    """Test a distance against the axioms of a metric. Different rows may be at distance zero.

    Every triple of rows is tested, which takes cubic time and a square matrix.

    Parameters
    ----------
    D : array_like
        A square matrix or a condensed vector of finite numbers; or, with a `metric`, rows of
        features. A function is then called in one direction only, so it counts as symmetric.
    metric : str or callable, default "precomputed"
        As for `linkage`.
    tolerance : float, optional
        Offences up to this share of the greatest distance count as rounding. The default is
        1e-12, or about 1e-6 for a float32 matrix.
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
    MetricReport
        The worst offence against each axiom. It is true if there is none.

    See Also
    --------
    certify : A bound that holds whether or not the distance is a metric.

    Notes
    -----
    No tree needs a metric to be exact. The factor of two of `gonzalez` does.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> report = fl.check_metric([[0], [1], [3]], "sqeuclidean")
    >>> report.ok, report.triangle
    (False, Offence(rows=(0, 1, 2), excess=4.0))
    """
    if tolerance is not None:
        tolerance = arguments.non_negative("tolerance", tolerance)
    with Job(n_jobs, progress, max_memory) as job:
        given = as_given(D, metric)
        kind = kind_of(given, metric, job)
        if kind is not Kind.FEATURES:
            table = as_table(given.matrix if isinstance(given, SparseRows) else given)
            check_keywords(metric_parameters, (), "a precomputed matrix")
            matrix, dtype = _given_matrix(table, job), table.values.dtype
        else:
            dataset = describe_as(kind, given, metric, metric_parameters, job)
            matrix, dtype = _measured_matrix(dataset, job), np.dtype(float)
        if tolerance is None:
            rounding = 8 * float(np.finfo(dtype).eps) if dtype.kind == "f" else 0.0
            tolerance = max(rounding, _MIN_TOLERANCE)
        allowed = tolerance * max(matrix.max(), -matrix.min())
        offences = _worst_offences(matrix, job)
    return MetricReport(*(worst if worst.excess > allowed else None for worst in offences))


def _require_room(n: int, job: Job) -> None:
    job.memory.require(12 * n * n, "Testing every triple", n, 2, "Test a sample of the rows.")


def _measured_matrix(dataset: Dataset, job: Job) -> Floats:
    """The square matrix, whose diagonal holds what a user's function gives for a row and itself."""
    metric, n = dataset.metric, dataset.size
    assert metric is not None
    # A similarity is not refused here, since the report says what is wrong with it.
    if metric.function is None:
        check_question(dataset)
    _require_room(n, job)
    matrix, rows = _as_square(condensed(dataset.space, job), n), np.arange(n)
    if metric.function is not None:
        assert dataset.rows is not None
        own = distances_to_self(metric.function, metric.parameters, dataset.rows, rows)
        matrix[rows, rows] = own
    return matrix


def _given_matrix(table: Table, job: Job) -> Floats:
    """A float64 copy. Unlike `describe`, this lets through what breaks the axioms."""
    values = table.values
    if values.ndim == 2:
        if len(values) != values.shape[1]:
            raise ValueError(
                f"D must be square, but has shape {values.shape}. For features, name a metric."
            )
        _require_room(len(values), job)
        return np.array(checked_features(table, job).table.values, np.float64)
    if not len(values) or (n := rows_with_pairs(len(values))) is None:
        raise ValueError(f"D is 1-D, but no number of rows has {len(values)} pairs")
    _require_room(n, job)
    if not np.isfinite(values).all():
        place = first_non_finite(values)
        raise ValueError(f"distances must be finite, but D[{place}] is {values[place]}")
    return _as_square(values, n)


def _as_square(values: Reals, n: int) -> Floats:
    matrix, start = np.zeros((n, n)), 0
    for row in range(n):
        matrix[row, row + 1 :] = matrix[row + 1 :, row] = values[start : start + n - row - 1]
        start += n - row - 1
    return matrix


def _worst_offences(matrix: Floats, job: Job) -> tuple[Offence, ...]:
    n = len(matrix)
    row = int(np.abs(matrix.diagonal()).argmax())
    diagonal = Offence((row,), abs(float(matrix[row, row])))
    np.fill_diagonal(matrix, 0)
    negativity = Offence(divmod(int(matrix.argmin()), n), -float(matrix.min()))
    row = int(np.argmax([(matrix[row] - matrix[:, row]).max() for row in range(n)]))
    gaps = matrix[row] - matrix[:, row]
    symmetry = Offence((row, int(gaps.argmax())), float(gaps.max()))
    task = partial(worst_triangle, matrix, symmetry.excess == 0)
    triangles = job.map(task, even_ranges(n, n**3 / 64), "triples")
    excess, start, end = max(triangles, key=lambda triangle: triangle[0])
    # The distances are halved so that their sum cannot overflow.
    middle = int((matrix[start] / 2 + matrix[:, end] / 2).argmin())
    return diagonal, negativity, symmetry, Offence((start, middle, end), excess)
