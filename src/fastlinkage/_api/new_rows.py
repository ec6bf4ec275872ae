"""Measuring new rows against old ones, a batch at a time."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlinkage._input.arrays import Table
from fastlinkage._input.bit_rows import PackedBits, stack_bits
from fastlinkage._input.copies import find_many_copies_among
from fastlinkage._input.dataset import (
    Dataset,
    Rows,
    as_new_rows,
    checked_features,
    describe_features,
    values_of,
)
from fastlinkage._input.integers import exceeds_float64
from fastlinkage._input.kinds import Given
from fastlinkage._input.metrics import Metric
from fastlinkage._input.rounding import rounding_of
from fastlinkage._input.sparse_rows import BYTES_PER_ENTRY, SparseRows, stack_sparse
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._neighbors.nearest import find_nearest_targets
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.errors import InputError
from fastlinkage._util.types import Data, Floats, Indices, Numbers

BATCH_BYTES = 32 << 20
_MAX_CENTER_BYTES, _MIN_CENTERS = 2 << 30, 1024
_BYTES_PER_ROW = 96
_BYTES_PER_CELL = 16


@dataclass(frozen=True)
class OldRows:
    """The rows that new ones are measured against. Without features, new rows give distances."""

    size: int
    rows: Rows | None
    metric: Metric | None
    columns: list[Any] | None

    @property
    def has_items(self) -> bool:
        """Whether the user's function measures objects, such as series of unequal length."""
        has_function = self.metric is not None and self.metric.function is not None
        return has_function and self.rows is not None and len(self.rows.shape) == 1

    def read(self, new_rows: Data, name: str, owner: str) -> Given:
        """Read the argument `name`, which must have the columns of `owner`."""
        with called(name):
            given = as_new_rows(new_rows, self.metric)
        if self.has_items and isinstance(given, Table) and given.values.ndim > 1:
            given = _as_items(new_rows, given)
        elif isinstance(given, Table) and given.is_series and self.rows is not None:
            given = replace(given, values=given.values[:, None], is_series=False)
        shape, columns = values_of(given).shape, columns_of(given)
        width = (self.size,) if self.rows is None else self.rows.shape[1:]
        if shape[1:] != width:
            meaning = "distances to the original rows" if self.rows is None else "features"
            form = f"a table with {width[0]} columns of {meaning}" if width else "a list of items"
            raise ValueError(f"{name} must be {form}, but has shape {shape}")
        if None not in (columns, self.columns) and columns != self.columns:
            raise ValueError(f"{name} has the columns {columns}, but {owner} {self.columns}")
        if self.rows is None and not isinstance(given, Table):
            raise TypeError("distances to the original rows must be dense: pass .toarray()")
        if isinstance(given, Table) and self._would_round_codes(given.values):
            assert self.metric is not None
            if self.metric.name == "hamming":
                raise ValueError(
                    f"{name} and the original rows share no type for integers above 2**53: "
                    'give both one type, or use metric="mismatches"'
                )
            return replace(given, values=given.values.astype(object))
        return given

    def _would_round_codes(self, values: Numbers) -> bool:
        """Whether 64-bit hashes would become floats in one array of the old and the new rows."""
        has_codes = self.metric is not None and self.metric.name in ("mismatches", "hamming")
        if not has_codes or not isinstance(self.rows, np.ndarray):
            return False
        is_float = _common_type(values, self.rows).kind == "f"
        return is_float and (exceeds_float64(values) or exceeds_float64(self.rows))


def _as_items(new_rows: Data, table: Table) -> Table:
    """Series that happen to be equally long, as a single one is, are items all the same."""
    items = new_rows if isinstance(new_rows, list | tuple) else table.values
    return Table(np.fromiter(items, object, len(items)), table.names)


def columns_of(given: Given) -> list[Any] | None:
    return given.columns if isinstance(given, Table) else None


@contextmanager
def called(name: str) -> Iterator[None]:
    """Have the errors in this block say `name`, where the checks of input say X."""
    try:
        yield
    except ValueError as error:
        if type(error) is ValueError or isinstance(error, InputError):
            problem = re.sub(r"^X\b", name, error.args[0])
            error.args = (problem, *error.args[1:])
            if isinstance(error, InputError):
                error.problem = problem
        raise


def checked_distances(given: Given, job: Job) -> Iterator[tuple[slice, Numbers]]:
    """Batches of rows of distances to the original rows."""
    assert isinstance(given, Table)
    for first, last in _batches(given.values, given.values[:0], job):
        batch = _part_of(given, first, last)
        features = checked_features(batch, job)
        values = features.table.values
        if features.low < -rounding_of(values.dtype, features.high):
            row, column = divmod(int(values.argmin()), values.shape[1])
            raise ValueError(
                f"X holds {values[row, column]} at {batch.cell(row, column)}, but a distance "
                "cannot be negative"
            )
        yield slice(first, last), values if features.low >= 0 else values.clip(0)


def _part_of(table: Table, first: int, last: int) -> Table:
    names = None if table.names is None else table.names[first:last]
    return Table(table.values[first:last], names, table.columns, np.arange(first, last))


def nearest_columns(given: Given, centers: Indices, job: Job) -> tuple[Indices, Floats]:
    """Like `nearest_centers`, where each row holds its distances to the original rows."""
    n = len(values_of(given))
    labels, distances = np.empty(n, np.int64), np.empty(n)
    for batch, values in checked_distances(given, job):
        gaps = values[:, centers]
        labels[batch], distances[batch] = gaps.argmin(axis=1), gaps.min(axis=1)
    return labels, distances


def nearest_centers(
    given: Given,
    centers: Indices,
    center_rows: Rows,
    metric: Metric,
    job: Job,
    limit: float = math.inf,
    chosen: Indices | None = None,
) -> tuple[Indices, Floats]:
    """For each row of features, the place of its nearest centre, and that distance.

    The centres' features are `center_rows`, or the `chosen` ones of those, and messages call them
    by their numbers in `centers`. They may differ in form from the `given` rows. Beyond the `limit`
    the place is -1 and the distance is infinite.
    """
    rows, count = values_of(given), len(centers)
    labels = np.full(len(rows), -1)
    distances = np.full(len(rows), math.nextafter(limit, math.inf))

    def search(first_label: int, space: Space, labels: Indices, distances: Floats) -> None:
        find_nearest_targets(space, first_label, distances, labels, job)

    # The centres are copied beside each batch, so if they are many, a part is taken at a time.
    while count > 1:
        n_bytes = _working_bytes(center_rows, 0, count, center_rows)
        # Half the room is for the batch, or each would hold too few rows to be worth the copy.
        if n_bytes <= _MAX_CENTER_BYTES and count <= _MIN_CENTERS:
            job.memory.require(2 * n_bytes, "Assigning rows", len(centers), 1)
        if n_bytes <= _MAX_CENTER_BYTES and job.memory.allows(2 * n_bytes):
            break
        count = (count + 1) // 2
    for start in range(0, len(centers), count):
        part = slice(start, start + count)
        targets = center_rows[part if chosen is None else chosen[part]]
        results = labels, distances
        in_batches(partial(search, start), results, given, centers[part], targets, metric, job)
        del targets
    distances[labels < 0] = math.inf
    return labels, distances


def center_distances(
    given: Given, centers: Indices, center_rows: Rows, metric: Metric, job: Job
) -> Floats:
    """The distance from each row of features to each centre."""
    n, k = len(values_of(given)), len(centers)
    job.memory.require(8 * n * k, "The distances to the centres", n, 1)
    out = np.empty((n, k))

    def measure(space: Space, batch: Floats) -> None:
        places = np.arange(len(batch), space.size)

        def measure_band(top: int, bottom: int) -> None:
            batch[top:bottom] = space.distances(np.arange(top, bottom), places)

        job.map(measure_band, even_ranges(len(batch), batch.size * space.cost))

    with job.memory.holding(out.nbytes):
        in_batches(measure, [out], given, centers, center_rows, metric, job)
    return out


@dataclass(frozen=True)
class _Numbers:
    """What messages call the rows of a batch, and the centres that follow them."""

    batch: range
    centers: Indices

    def __getitem__(self, place: int) -> str:
        if place < len(self.batch):
            return str(self.batch[place])
        return f"{self.centers[place - len(self.batch)]} of the original rows"


def in_batches(
    visit: Callable[..., None],
    results: Sequence[NDArray[Any]],
    given: Given,
    centers: Indices,
    center_rows: Rows,
    metric: Metric,
    job: Job,
) -> None:
    """Fill the `results`, which are arrays with an entry for each of the `given` rows.

    `visit` is called with a space and with a part of each array. The space holds the rows of that
    part, and then the centres. Of a batch's equal rows, only one is visited.
    """
    rows = values_of(given)
    if isinstance(center_rows, PackedBits) and not isinstance(rows, PackedBits):
        center_rows = center_rows.toarray()

    def visit_distinct(dataset: Dataset, space: Space, first: int, last: int) -> None:
        parts, count = [array[first:last] for array in results], last - first
        copies = find_many_copies_among(dataset, np.arange(count))
        # The results of the distinct rows are a second copy, which must be small beside the batch.
        if not copies.n_repeats or sum(part.nbytes for part in parts) > _BYTES_PER_ROW * count:
            return visit(space, *parts)
        distinct_parts = [part[copies.distinct] for part in parts]
        items = np.append(copies.distinct, np.arange(count, space.size))
        visit(Subspace(space, items), *distinct_parts)
        for part, values in zip(parts, distinct_parts, strict=True):
            part[:] = values[copies.places]

    # These metrics scale each row on its own, so the centres need not be copied beside a batch.
    is_angle = (
        metric.is_plain and not metric.omits_blanks and metric.name in ("cosine", "correlation")
    )
    if is_angle and isinstance(given, Table) and isinstance(center_rows, np.ndarray):
        old = describe_features(Table(center_rows), metric, job).space
        for first, last in _batches(rows, center_rows, job):
            new: Any = describe_features(_part_of(given, first, last), metric, job)
            visit_distinct(new, new.space.followed_by(old), first, last)
        return
    for first, last in _batches(rows, center_rows, job):
        together = stacked(rows[first:last], center_rows, job)
        if isinstance(given, Table) and isinstance(together, Table):
            names = None if given.names is None else np.append(given.names[first:last], centers)
            together = replace(given, values=together.values, names=names)
        if isinstance(together, Table):
            together = replace(together, is_batch=True)
        numbers: Any = _Numbers(range(first, last), centers)
        dataset = describe_features(together, metric, job, numbers)
        visit_distinct(dataset, dataset.space, first, last)
        # This batch is freed before the next one is made.
        del together, dataset


def stacked(batch: Rows, center_rows: Rows, job: Job) -> Given:
    """The batch above the centres, in the centres' form."""
    if isinstance(center_rows, SparseRows):
        return stack_sparse(batch if isinstance(batch, SparseRows) else _dense(batch), center_rows)
    if isinstance(center_rows, PackedBits):
        assert isinstance(batch, PackedBits)
        return stack_bits(batch, center_rows)
    rows = _dense(batch)
    dtype = _common_type(rows, center_rows)
    together = np.empty((len(rows) + len(center_rows), *rows.shape[1:]), dtype)
    together[: len(rows)], rest = rows, together[len(rows) :]

    def copy(first: int, last: int) -> None:
        rest[first:last] = center_rows[first:last]

    job.map(copy, even_ranges(len(rest), rest.size))
    return Table(together)


def _common_type(a: Numbers, b: Numbers) -> np.dtype[Any]:
    # NumPy would make floats of signed and unsigned integers together.
    if {a.dtype.kind, b.dtype.kind} == {"i", "u"} and min(a.min(initial=0), b.min(initial=0)) >= 0:
        return np.dtype(np.uint64)
    return np.result_type(a, b)


def _dense(rows: Rows) -> Numbers:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def _batches(rows: Rows, center_rows: Rows, job: Job) -> Iterator[tuple[int, int]]:
    """Ranges of rows that fit the memory, together with the centres and the labels."""
    n, k, first = len(rows), len(center_rows), 0
    center_bytes = _working_bytes(center_rows, 0, k, center_rows)
    # The centres are prepared again for each batch, so a batch may be as large as they are.
    fixed, max_bytes = 16 * n + center_bytes, max(BATCH_BYTES, center_bytes)
    job.progress.begin("assigning", n, lambda: first)
    while first < n:
        count = min(n - first, max_bytes // _BYTES_PER_ROW + 1)
        while True:
            needed = _working_bytes(rows, first, first + count, center_rows)
            if count == 1 or (needed <= max_bytes and job.memory.allows(fixed + needed)):
                break
            count //= 2
        job.memory.require(fixed + needed, "Assigning rows", n, 1)
        yield first, first + count
        first += count


def _working_bytes(rows: Rows, first: int, last: int, center_rows: Rows) -> int:
    """The bytes that these rows take while they are put in the centres' form and measured."""
    count, width = last - first, math.prod(rows.shape[1:])
    if isinstance(center_rows, PackedBits):
        cells = count * 8 * int(center_rows.words.shape[1])
    elif isinstance(center_rows, SparseRows):
        starts = rows.matrix.indptr if isinstance(rows, SparseRows) else None
        n_entries = count * width if starts is None else int(starts[last] - starts[first])
        cells = 2 * BYTES_PER_ENTRY * n_entries
    else:
        cells = _BYTES_PER_CELL * count * width
    return cells + _BYTES_PER_ROW * count
