"""Tables, and their values as arrays that the kernels can read."""

import mmap
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlinkage._kernels.distance.matrix import extremes
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, Floats, Indices, Names, Numbers, Reals

_TILE_CELLS = 1 << 16


class NotNumbersError(InputError):
    """`X` is no table of real numbers, so only the user's own function can measure it."""


@dataclass(frozen=True)
class Table:
    """Real numbers, with the names that a frame gave its rows and columns.

    For the user's own function, `values` may instead hold objects: rows of them, or one an item.
    """

    values: NDArray[Any]
    names: Names | None = None
    columns: list[Any] | None = None
    # What error messages call the rows, if this table holds some rows of a larger one.
    numbers: Indices | None = None
    # Unlike a 1-D array, a Series is as likely to be one column as to be condensed distances.
    is_series: bool = False
    # Whether some integers were too large for float64, and were rounded when they were read.
    is_rounded: bool = False
    # Whether each row will meet only a few others, as new rows that are stacked on centres do.
    is_batch: bool = False

    @property
    def is_flat_numbers(self) -> bool:
        """Whether this is a 1-D array or list of numbers, which is read as condensed distances."""
        return self.values.ndim == 1 and self.values.dtype != object and not self.is_series

    def row(self, row: int) -> str:
        number = row if self.numbers is None else self.numbers[row]
        return f"row {number}" + ("" if self.names is None else f" ({str(self.names[row])!r})")

    def cell(self, row: int, column: int) -> str:
        name = column if self.columns is None else self.columns[column]
        return f"{self.row(row)}, column {name!r}"


def is_sparse(X: Data) -> bool:
    return (
        hasattr(X, "tocsr")
        and "scipy.sparse" in sys.modules
        and sys.modules["scipy.sparse"].issparse(X)
    )


def readable(values: NDArray[Any], job: Job, *, any_row_stride: bool = False) -> Reals:
    """The same numbers as native, row-major float32 or float64: in place, if they are already."""
    if _is_ready(values):
        return values
    dtype = np.dtype(np.float32 if np.can_cast(values.dtype, np.float32) else np.float64)
    is_row_major = values.flags.c_contiguous or (
        any_row_stride and values.strides[-1] == dtype.itemsize
    )
    if values.dtype == dtype and values.flags.aligned and is_row_major:
        # Where long double is no wider, its type equals float64 but has another code.
        return np.asarray(values, dtype)
    return _copied(values, dtype, job)


def readable_features(values: Numbers, job: Job) -> Numbers:
    """The same numbers in a native type no wider than their own, copied only if that pays."""
    if _is_ready(values):
        return values
    kind = "u" if values.dtype == bool else values.dtype.kind
    dtype = np.dtype(f"{kind}{min(values.itemsize, 8)}")
    # Cells that are not adjacent are slow to read, but a mapped file may be too large to copy.
    has_adjacent_cells = values.shape[1] == 1 or values.strides[1] == values.itemsize
    if (
        values.dtype == dtype
        and values.flags.aligned
        and (has_adjacent_cells or _is_mapped(values))
    ):
        return np.asarray(values, dtype)
    return _copied(values, dtype, job)


def _is_mapped(values: Any) -> bool:
    while isinstance(values, np.ndarray):
        values = values.base
    return isinstance(values, mmap.mmap)


def _copied(values: Numbers, dtype: np.dtype[Any], job: Job) -> Numbers:
    job.memory.require(
        values.size * dtype.itemsize,
        f"A {dtype} copy of X",
        len(values),
        1,
        "A row-major float32 or float64 array is read without a copy.",
    )
    copy = np.empty(values.shape, dtype)

    def convert(first: int, last: int) -> None:
        with np.errstate(over="ignore"):
            copy[first:last] = values[first:last]

    job.map(convert, even_ranges(len(values), values.size))
    return copy


def tile_ranges(n_rows: int, n_columns: int) -> list[tuple[int, int]]:
    """Split the rows into ranges, each so small that a temporary copy of it stays in the cache."""
    step = max(1, _TILE_CELLS // n_columns)
    return [(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


def is_plain(values: Numbers) -> bool:
    """Whether the array is row-major float32 or float64, which every kernel reads."""
    return values.dtype.char in "fd" and values.flags.c_contiguous


def _is_ready(values: Numbers) -> bool:
    return is_plain(values) and values.dtype.isnative and values.flags.aligned


def value_range(values: Numbers, job: Job) -> tuple[float, float]:
    """The least and the greatest value; both NaN if any is not finite."""
    if values.size <= _TILE_CELLS and is_plain(values):
        return extremes(values.reshape(-1))

    def of_tile(first: int, last: int) -> tuple[float, float]:
        dtype = np.promote_types(values.dtype, np.float32)
        return extremes(np.ascontiguousarray(values[first:last], dtype).reshape(-1))

    if is_plain(values):
        flat = values.reshape(-1)
        parts = [(flat[first:last],) for first, last in even_ranges(flat.size, flat.size / 2)]
        ranges = job.map(extremes, parts)
    else:
        ranges = job.map(of_tile, tile_ranges(*values.shape))
    if len(ranges) == 1:
        return ranges[0]
    lows, highs = np.transpose(ranges)
    return float(lows.min()), float(highs.max())


def column_ranges(values: Numbers) -> tuple[Floats, Floats]:
    """Each column's least and greatest value, ignoring blanks; NaN if it is all blank."""
    lows, highs = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    return lows.astype(np.float64), highs.astype(np.float64)


def first_non_finite(values: Numbers) -> int:
    """The flat position of the first value that is not finite."""
    step = 1 << 20
    for start in range(0, values.size, step):
        is_finite = np.isfinite(values.flat[start : start + step])
        if not is_finite.all():
            return start + int(is_finite.argmin())
    raise AssertionError("every value is finite")


def non_finite_error(table: Table, for_blank: tuple[Remedy, ...] = ()) -> InputError:
    row, column = divmod(first_non_finite(table.values), table.values.shape[1])
    error = non_finite_cell_error(table, row, column)
    more = for_blank if np.isnan(table.values[row, column]) else ()
    return InputError(error.problem, *error.remedies, *more)


def non_finite_cell_error(table: Table, row: int, column: int) -> InputError:
    advice = "drop or fill the missing and infinite values first"
    return InputError(
        f"X holds {table.values[row, column]} at {table.cell(row, column)}",
        Remedy("", advice, advice),
    )
