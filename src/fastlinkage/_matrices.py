"""Checking a given distance matrix, condensed or square."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from fastlinkage._arrays import Table, first_non_finite, non_finite_error, readable, value_range
from fastlinkage._job import Job, triangle_ranges
from fastlinkage._kernels.matrix import MatrixSpace, worst_asymmetry

# How far two computations of one distance may differ, if either was made in float32.
_RELATIVE_ROUNDING = 1e-6


def condensed_space(table: Table, job: Job) -> MatrixSpace:
    length = len(table.values)
    n = (1 + math.isqrt(1 + 8 * length)) // 2
    if length == 0:
        raise ValueError("X is empty: it has no rows and no distances")
    if n * (n - 1) // 2 != length:
        raise ValueError(
            f"X is 1-D, so it is read as a condensed distance vector, but no number of rows has "
            f"{length} pairs. For points on a line, pass X.reshape(-1, 1)."
        )
    values = readable(table.values, job)
    low, high = value_range(values, job)
    if not low >= -_rounding(table, high):
        place = first_non_finite(values) if math.isnan(low) else int(values.argmin())
        row = n - 1 - (1 + math.isqrt(1 + 8 * (length - 1 - place))) // 2
        column = place - row * (2 * n - row - 3) // 2 + 1
        raise ValueError(
            f"distances must be finite and not negative, but X[{place}], between rows {row} and "
            f"{column}, is {values[place]}"
        )
    return MatrixSpace(values, n, high, has_negatives=low < 0)


def square_space(table: Table, job: Job) -> MatrixSpace:
    shape = table.values.shape
    if shape[0] != shape[1]:
        raise ValueError(f'metric="precomputed" needs a square matrix, but X has shape {shape}')
    verdict = _read_square(table, job)
    if isinstance(verdict, str):
        raise ValueError(f"X is not a distance matrix: {verdict}")
    return verdict


def looks_like_distances(table: Table, job: Job) -> bool:
    values = table.values
    if not 1 < len(values) == values.shape[1]:
        return False
    return not isinstance(_read_square(table, job), str)


def _read_square(table: Table, job: Job) -> MatrixSpace | str:
    """The space of a square matrix, or what is worst about it."""
    is_column_major = table.values.strides[0] == table.values.itemsize < table.values.strides[1]
    stored = readable(table.values.T if is_column_major else table.values, job, any_row_stride=True)
    values = stored.T if is_column_major else stored
    low, high = value_range(stored, job)
    if math.isnan(low):
        raise non_finite_error(replace(table, values=values))
    rounding = _rounding(table, high)

    def cell(row: int, column: int) -> str:
        return f"{table.cell(row, column)} is {values[row, column]:.9g}"

    diagonal = np.abs(values.diagonal())
    worst = int(diagonal.argmax())
    if diagonal[worst] > max(rounding, _RELATIVE_ROUNDING * high):
        return (
            f"its diagonal must be zero, but {cell(worst, worst)}. "
            "If it holds similarities, pass distances such as 1 - X."
        )
    if low < -rounding:
        row = int(values.min(axis=1).argmin())
        return f"it must not be negative, but {cell(row, int(values[row].argmin()))}"
    checks = job.map(
        partial(worst_asymmetry, stored, _RELATIVE_ROUNDING), triangle_ranges(len(stored), 4)
    )
    excess, row, column, _ = max(checks)
    if excess > rounding:
        return (
            f"it must be symmetric, but {cell(row, column)} and {cell(column, row)}. "
            "To average the two directions, pass (X + X.T) / 2."
        )
    mirrored = all(is_exact for *_, is_exact in checks)
    return MatrixSpace(stored, len(stored), high, mirrored=mirrored, has_negatives=low < 0)


def _rounding(table: Table, largest: float) -> float:
    """How far from zero a computed zero can be."""
    if table.values.dtype.kind != "f":
        return 0.0
    # Distances such as 1 - correlation round like numbers near one, however small they are.
    near_one = min(_RELATIVE_ROUNDING, 1e-3 * largest)
    return max(4 * float(np.finfo(table.values.dtype).eps) * largest, near_one, 0.0)
