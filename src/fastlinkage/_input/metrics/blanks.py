"""Missing cells, which are NaN: leaving them out, and saying how."""

import math

import numpy as np

from fastlinkage._input.arrays import Table, non_finite_cell_error, tile_ranges
from fastlinkage._input.metrics.dense import Features
from fastlinkage._runtime.job import Job
from fastlinkage._util.errors import InputError, Remedy

BY_OMITTING = Remedy(
    "To measure each pair on the columns that both have",
    'pass nan_policy="omit"',
    "pass --omit-missing",
)
FOR_BLANKS = (BY_OMITTING, Remedy("To do so with columns of mixed units", 'pass metric="gower"'))


def all_blank_error(table: Table, row: int) -> InputError:
    return InputError(f"{table.row(row)} is all blank", Remedy("", "drop it", "drop it"))


def features_with_blanks(table: Table, job: Job) -> Features:
    """The range of the cells that are present. None may be infinite, nor a row all blank."""
    values, low, high = table.values, math.inf, -math.inf
    for first, last in tile_ranges(*values.shape):
        job.check_in()
        tile = values[first:last]
        if (is_infinite := np.isinf(tile)).any():
            row, column = divmod(int(is_infinite.argmax()), tile.shape[1])
            raise non_finite_cell_error(table, first + row, column)
        if (is_empty := np.isnan(tile).all(axis=1)).any():
            raise all_blank_error(table, first + int(is_empty.argmax()))
        low = min(low, float(np.fmin.reduce(tile, axis=None)))
        high = max(high, float(np.fmax.reduce(tile, axis=None)))
    return Features(table, low, high, has_blanks=True)
