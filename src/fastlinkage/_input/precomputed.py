"""Checking a given distance matrix, condensed or square."""

import math
from functools import partial
from typing import Any

import numpy as np

from fastlinkage._input.arrays import Table, is_plain, readable, tile_ranges, value_range
from fastlinkage._kernels.distance.matrix import MatrixSpace, finite_extremes, worst_asymmetry
from fastlinkage._runtime.job import Job, even_ranges, triangle_ranges
from fastlinkage._util.types import Numbers, Reals

# How far two computations of one distance may differ, if either was made in float32.
RELATIVE_ROUNDING = 1e-6


class InfiniteDistanceError(ValueError):
    """A matrix is sound but for +inf, which only the functions that take a graph can read."""


def condensed_space(table: Table, job: Job, *, allow_infinite: bool = False) -> MatrixSpace:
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
    low, high, has_infinite = _finite_range(values, job)

    def cell(place: int) -> str:
        row = n - 1 - (1 + math.isqrt(1 + 8 * (length - 1 - place))) // 2
        column = place - row * (2 * n - row - 3) // 2 + 1
        return f"X[{place}], between rows {row} and {column}, is {values[place]}"

    if not low >= -rounding_of(table.values.dtype, high):
        raise ValueError(f"distances must not be negative or NaN, but {cell(int(values.argmin()))}")
    if has_infinite and not allow_infinite:
        raise _infinite_error(cell(int(values.argmax())))
    return MatrixSpace(values, n, high, has_negatives=low < 0)


def square_space(table: Table, job: Job, *, allow_infinite: bool = False) -> MatrixSpace:
    shape = table.values.shape
    if shape[0] != shape[1]:
        raise ValueError(f'metric="precomputed" needs a square matrix, but X has shape {shape}')
    verdict = _read_square(table, job, allow_infinite)
    if isinstance(verdict, str):
        raise ValueError(f"X is not a distance matrix: {verdict}")
    return verdict


def looks_like_distances(table: Table, job: Job) -> bool:
    values = table.values
    if not 1 < len(values) == values.shape[1]:
        return False
    if not is_plain(values) and _is_far_from_distances(values):
        return False
    return not isinstance(_read_square(table, job, allow_infinite=True), str)


def _is_far_from_distances(values: Numbers) -> bool:
    """Rule out square features a band at a time, since `_read_square` may copy them whole."""
    bands = tile_ranges(*values.shape)
    high = abs(float(np.max([values[first:last].max() for first, last in bands])))
    if not math.isfinite(high):
        return False
    slack = rounding_of(values.dtype, high) + 2 * RELATIVE_ROUNDING * high
    for first, last in bands:
        band = values[first:last].astype(np.float64)
        if band.min() < -slack or band.diagonal(first).max() > slack:
            return True
        if (band - slack > values[:, first:last].T).any():
            return True
    return False


def _read_square(table: Table, job: Job, allow_infinite: bool) -> MatrixSpace | str:
    """The space of a square matrix, or what is worst about it."""
    is_column_major = table.values.strides[0] == table.values.itemsize < table.values.strides[1]
    stored = readable(table.values.T if is_column_major else table.values, job, any_row_stride=True)
    values = stored.T if is_column_major else stored
    low, high, has_infinite = _finite_range(stored, job)
    if math.isnan(low):
        row = int(values.min(axis=1).argmin())
        column = int(values[row].argmin())
        raise ValueError(
            f"X holds {values[row, column]} at {table.cell(row, column)}. "
            "Drop or fill the missing and infinite values first."
        )
    rounding = rounding_of(table.values.dtype, high)

    def cell(row: int, column: int) -> str:
        return f"{table.cell(row, column)} is {values[row, column]:.9g}"

    diagonal = np.abs(values.diagonal())
    worst = int(diagonal.argmax())
    if diagonal[worst] > max(rounding, RELATIVE_ROUNDING * high):
        return (
            f"its diagonal must be zero, but {cell(worst, worst)}. "
            "If it holds similarities, pass distances such as 1 - X."
        )
    if low < -rounding:
        row = int(values.min(axis=1).argmin())
        return f"it must not be negative, but {cell(row, int(values[row].argmin()))}"
    checks = job.map(
        partial(worst_asymmetry, stored, RELATIVE_ROUNDING), triangle_ranges(len(stored), 4)
    )
    excess, row, column, _ = max(checks)
    if excess > rounding:
        return (
            f"it must be symmetric, but {cell(row, column)} and {cell(column, row)}. "
            "To average the two directions, pass (X + X.T) / 2."
        )
    if has_infinite and not allow_infinite:
        row = int(values.max(axis=1).argmax())
        raise _infinite_error(cell(row, int(values[row].argmax())))
    mirrored = all(is_exact for *_, is_exact in checks)
    return MatrixSpace(stored, len(stored), high, mirrored=mirrored, has_negatives=low < 0)


def _finite_range(values: Reals, job: Job) -> tuple[float, float, bool]:
    """Like `value_range`, but it passes over +inf. The flag is false if all values are finite."""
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
        f"distances must be finite here, but {cell}. Only linkage, agglomerate, cluster, "
        'minimum_spanning_tree and threshold_graph of fastlinkage read inf as "never join".'
    )


def rounding_of(dtype: np.dtype[Any], largest: float) -> float:
    """How far from zero a computed zero can be."""
    if dtype.kind != "f":
        return 0.0
    # Distances such as 1 - correlation round like numbers near one, however small they are.
    near_one = min(RELATIVE_ROUNDING, 1e-3 * largest)
    return max(4 * float(np.finfo(dtype).eps) * largest, near_one, 0.0)
