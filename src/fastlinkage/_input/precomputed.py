"""Checking a given distance matrix, condensed, square or one triangle."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fastlinkage._input.arrays import Table, non_finite_cell_error, readable, value_range
from fastlinkage._input.kinds import (
    AS_FEATURES,
    Kind,
    appearance,
    as_similarities,
    as_symmetric,
    filled_triangle,
)
from fastlinkage._input.rounding import RELATIVE_ROUNDING, diagonal_rounding, rounding_of
from fastlinkage._kernels.distance.matrix import MatrixSpace, finite_extremes, worst_asymmetry
from fastlinkage._neighbors.all_pairs import condensed_places
from fastlinkage._runtime.job import Job, even_ranges, triangle_ranges
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Numbers, Reals


class InfiniteDistanceError(InputError):
    """A matrix is sound but for +inf, which only the functions that take a graph can read."""


def rows_with_pairs(n_pairs: int) -> int | None:
    """The number of rows that have exactly so many pairs, if there is one."""
    n = (1 + math.isqrt(1 + 8 * n_pairs)) // 2
    return n if n * (n - 1) // 2 == n_pairs else None


def condensed_space(table: Table, job: Job, *, allow_infinite: bool = False) -> MatrixSpace:
    length = len(table.values)
    if length == 0:
        raise ValueError("X is empty: it has no rows and no distances")
    if (n := rows_with_pairs(length)) is None:
        raise InputError(
            f"X is 1-D, so it is read as a condensed distance vector, but no number of rows has "
            f"{length} pairs",
            Remedy(
                "For points on a line",
                AS_FEATURES.python if table.is_series else "pass np.reshape(X, (-1, 1))",
                AS_FEATURES.command,
            ),
        )

    def cell(place: int, row: int, column: int) -> str:
        return f"X[{place}], between rows {row} and {column},"

    return _checked_condensed(table.values, n, cell, job, allow_infinite)


def _checked_condensed(
    given: Numbers, n: int, name: Callable[[int, int, int], str], job: Job, allow_infinite: bool
) -> MatrixSpace:
    values = readable(given, job)
    low, high, has_infinite = _finite_range(values, job)

    def cell(place: int) -> str:
        starts = condensed_places(n, np.arange(n - 1), np.arange(1, n))
        row = int(starts.searchsorted(place, "right")) - 1
        column = row + 1 + place - int(starts[row])
        return f"{name(place, row, column)} is {values[place]}"

    if not low >= -rounding_of(given.dtype, high):
        raise ValueError(f"distances must not be negative or NaN, but {cell(int(values.argmin()))}")
    if has_infinite and not allow_infinite:
        raise _infinite_error(cell(int(values.argmax())))
    return MatrixSpace(values, n, high, has_negatives=low < 0)


def square_space(table: Table, job: Job, *, allow_infinite: bool = False) -> MatrixSpace:
    """The space of a symmetric matrix, or of the one triangle that is filled."""
    values = table.values
    if len(values) != values.shape[1]:
        raise InputError(
            f"precomputed distances need a square matrix, but X has shape {values.shape}",
            AS_FEATURES,
        )
    try:
        return _matrix_space(table, job, allow_infinite)
    except InfiniteDistanceError:
        raise
    except ValueError as error:
        if appearance(table, job) is not Kind.SIMILARITIES:
            raise
        problem = error.problem if isinstance(error, InputError) else str(error)
        raise InputError(problem, as_similarities(table)) from None


def _matrix_space(table: Table, job: Job, allow_infinite: bool) -> MatrixSpace:
    values = table.values
    side = filled_triangle(values)
    if side is None:
        return _symmetric_space(table, job, allow_infinite)

    def cell(_: int, row: int, column: int) -> str:
        return table.cell(row, column) if side == "upper" else table.cell(column, row)

    triangle = upper_triangle(values if side == "upper" else values.T, job)
    space = _checked_condensed(triangle, len(values), cell, job, allow_infinite)
    _diagonal_noise(table, np.nan_to_num(values.diagonal().astype(float)), space.magnitude)
    return space


def upper_triangle(values: Numbers, job: Job) -> Numbers:
    """The cells above the diagonal, as a condensed vector."""
    n = len(values)
    dtype = values.dtype.newbyteorder("=") if values.dtype.kind == "f" else np.dtype(np.float64)
    job.memory.require(n * (n - 1) // 2 * dtype.itemsize, "A copy of one triangle of X", n, 2)
    return np.concatenate([values[row, row + 1 :] for row in range(n)], dtype=dtype)


def mirrored_upper_triangle(values: Numbers, job: Job) -> Numbers:
    """If the triangles of a square differ, a copy with the upper one in both; else `values`."""
    n = len(values)
    if values.shape != (n, n) or filled_triangle(values):
        return values
    stored = readable(values.T if values.flags.f_contiguous else values, job, any_row_stride=True)
    checks = job.map(partial(worst_asymmetry, stored, RELATIVE_ROUNDING), triangle_ranges(n, 4))
    if max(checks)[0] == 0:
        return values
    job.memory.require(values.nbytes, "A symmetric copy of X", n, 2)
    mirrored = np.array(values, order="C")
    for row in range(1, n):
        mirrored[row, :row] = values[:row, row]
    return mirrored


def _symmetric_space(table: Table, job: Job, allow_infinite: bool) -> MatrixSpace:
    is_column_major = table.values.strides[0] == table.values.itemsize < table.values.strides[1]
    stored = readable(table.values.T if is_column_major else table.values, job, any_row_stride=True)
    values = stored.T if is_column_major else stored
    low, high, has_infinite = _finite_range(stored, job)

    def lowest_cell() -> tuple[int, int]:
        row = int(values.min(axis=1).argmin())
        return row, int(values[row].argmin())

    def cell(row: int, column: int) -> str:
        return f"{table.cell(row, column)} is {values[row, column]:.9g}"

    if math.isnan(low):
        raise non_finite_cell_error(table, *lowest_cell())
    rounding = rounding_of(table.values.dtype, high)
    noise = _diagonal_noise(table, values.diagonal(), high)
    if low < -rounding:
        raise InputError(
            f"X is not a distance matrix: it must not be negative, but {cell(*lowest_cell())}"
        )
    checks = job.map(
        partial(worst_asymmetry, stored, RELATIVE_ROUNDING), triangle_ranges(len(stored), 4)
    )
    excess, row, column, _ = max(checks)
    # Rounding that moved the diagonal from zero may have moved each of two mirrored cells as far.
    if excess > max(rounding, 2 * noise):
        raise InputError(
            "X is not a distance matrix: it must be symmetric, but "
            f"{cell(row, column)} and {cell(column, row)}",
            as_symmetric(values),
        )
    if has_infinite and not allow_infinite:
        row = int(values.max(axis=1).argmax())
        raise _infinite_error(cell(row, int(values[row].argmax())))
    mirrored = all(is_exact for *_, is_exact in checks)
    return MatrixSpace(stored, len(stored), high, mirrored=mirrored, has_negatives=low < 0)


def _diagonal_noise(table: Table, diagonal: Reals, high: float) -> float:
    """The most by which the diagonal differs from zero, if rounding can explain that."""
    worst = int(np.abs(diagonal).argmax())
    noise = abs(float(diagonal[worst]))
    if noise <= diagonal_rounding(table.values.dtype, high):
        return noise
    advice = "set its diagonal to zero"
    raise InputError(
        "X is not a distance matrix: its diagonal must be zero, but "
        f"{table.cell(worst, worst)} is {diagonal[worst]:.9g}",
        Remedy("If it holds distances", advice, advice),
    )


def _finite_range(values: Reals, job: Job) -> tuple[float, float, bool]:
    """The least and the greatest value, ignoring +inf; and whether any value is not finite."""
    low, high = value_range(values, job)
    if not math.isnan(low):
        return low, high, False
    if values.ndim == 1:
        parts = [(values[first:last],) for first, last in even_ranges(len(values), len(values))]
    else:
        parts = [(row,) for row in values]
    lows, highs = np.transpose(job.map(finite_extremes, parts))
    return float(lows.min(initial=0)), float(highs.max(initial=0)), True


def _infinite_error(cell: str) -> InfiniteDistanceError:
    return InfiniteDistanceError(
        f"distances must be finite here, but {cell}",
        Remedy(
            'To read inf as "never join"',
            "use linkage, agglomerate, cluster, minimum_spanning_tree or threshold_graph",
            "use the command cluster or tree",
        ),
    )
