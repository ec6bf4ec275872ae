"""Measuring new rows against centres, a batch at a time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from fastlinkage._input.arrays import Table
from fastlinkage._input.bit_rows import PackedBits, stack_bits
from fastlinkage._input.dataset import Rows, checked_features, describe_features, values_of
from fastlinkage._input.kinds import Given
from fastlinkage._input.metrics import Metric
from fastlinkage._input.sparse_rows import BYTES_PER_ENTRY, SparseRows, stack_sparse
from fastlinkage._kernels.distance.space import Space
from fastlinkage._neighbors.farthest_first import assign_nearest
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Floats, Indices, Numbers

BATCH_BYTES = 32 << 20
_BYTES_PER_ROW = 96
_BYTES_PER_CELL = 16


def nearest_columns(table: Table, centers: Indices, job: Job) -> Indices:
    """For each row of distances to the original rows, the place of its nearest centre."""
    labels = np.empty(len(table.values), np.int64)
    for first, last in _batches(table.values, table.values[:0], job):
        names = None if table.names is None else table.names[first:last]
        batch = Table(table.values[first:last], names, table.columns, np.arange(first, last))
        labels[first:last] = checked_features(batch, job).table.values[:, centers].argmin(axis=1)
    return labels


def nearest_centers(
    given: Given, centers: Indices, center_rows: Rows, metric: Metric, job: Job
) -> Indices:
    """For each row of features, the place of its nearest centre. The two may differ in form."""
    labels = np.zeros(len(values_of(given)), np.int64)

    def assign(space: Space, first: int, last: int) -> None:
        places = np.arange(last - first, space.size)
        assign_nearest(space, places, 0, np.full(last - first, np.inf), labels[first:last], job)

    _in_batches(assign, given, centers, center_rows, metric, job)
    return labels


def center_distances(
    given: Given, centers: Indices, center_rows: Rows, metric: Metric, job: Job
) -> Floats:
    """The distance from each row of features to each centre."""
    n, k = len(values_of(given)), len(centers)
    job.memory.require(8 * n * k, "The distances to the centres", n, 1)
    out = np.empty((n, k))

    def measure(space: Space, first: int, last: int) -> None:
        batch, places = out[first:last], np.arange(last - first, space.size)

        def measure_band(top: int, bottom: int) -> None:
            batch[top:bottom] = space.distances(np.arange(top, bottom), places)

        job.map(measure_band, even_ranges(len(batch), batch.size * space.cost))

    with job.memory.holding(out.nbytes):
        _in_batches(measure, given, centers, center_rows, metric, job)
    return out


def _in_batches(
    visit: Callable[[Space, int, int], None],
    given: Given,
    centers: Indices,
    center_rows: Rows,
    metric: Metric,
    job: Job,
) -> None:
    """Visit the space of each range of rows, in which the centres follow the rows."""
    rows = values_of(given)
    if isinstance(center_rows, PackedBits) and not isinstance(rows, PackedBits):
        center_rows = center_rows.toarray()
    for first, last in _batches(rows, center_rows, job):
        together = _stacked(rows[first:last], center_rows)
        if isinstance(given, Table) and isinstance(together, Table):
            names = None if given.names is None else np.append(given.names[first:last], centers)
            together = replace(given, values=together.values, names=names)
        numbers = np.append(np.arange(first, last), centers)
        visit(describe_features(together, metric, job, numbers).space, first, last)
        del together  # before the next batch is made


def _stacked(batch: Rows, center_rows: Rows) -> Given:
    """The batch above the centres, in the centres' form."""
    if isinstance(center_rows, SparseRows):
        return stack_sparse(batch if isinstance(batch, SparseRows) else _dense(batch), center_rows)
    if isinstance(center_rows, PackedBits):
        assert isinstance(batch, PackedBits)
        return stack_bits(batch, center_rows)
    rows = _dense(batch)
    # NumPy would make floats of signed and unsigned integers together.
    if {rows.dtype.kind, center_rows.dtype.kind} == {"i", "u"} and min(
        rows.min(), center_rows.min()
    ) >= 0:
        return Table(np.concatenate([rows, center_rows], dtype=np.uint64, casting="unsafe"))
    return Table(np.concatenate([rows, center_rows]))


def _dense(rows: Rows) -> Numbers:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def _batches(rows: Rows, center_rows: Rows, job: Job) -> Iterator[tuple[int, int]]:
    """Ranges of rows that fit the memory, together with the centres and the labels."""
    n, k, first = len(rows), len(center_rows), 0
    fixed = 8 * n + _working_bytes(center_rows, 0, k, center_rows)
    job.progress.begin("assigning", n, lambda: first)
    while first < n:
        count = min(n - first, BATCH_BYTES // _BYTES_PER_ROW + 1)
        while True:
            needed = _working_bytes(rows, first, first + count, center_rows)
            if count == 1 or (needed <= BATCH_BYTES and job.memory.allows(fixed + needed)):
                break
            count //= 2
        job.memory.require(fixed + needed, "Assigning rows", n, 1)
        yield first, first + count
        first += count


def _working_bytes(rows: Rows, first: int, last: int, center_rows: Rows) -> int:
    """The most that these rows take while they are put in the centres' form and measured."""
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
