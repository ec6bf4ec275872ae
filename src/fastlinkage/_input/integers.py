"""Integers that float64 cannot tell apart, such as hashes and identifiers."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fastlinkage._input.arrays import Table
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Numbers

LARGEST_EXACT = 2**53


def exceeds_float64(values: Numbers) -> bool:
    if values.dtype.kind not in "iu" or values.itemsize < 8 or values.size == 0:
        return False
    return max(-int(values.min()), int(values.max())) > LARGEST_EXACT


def has_large_floats(values: Numbers) -> bool:
    """Whether some of these floats may be integers that were rounded."""
    return bool((np.abs(values) >= float(LARGEST_EXACT)).any())


def integer_type(low: int, high: int) -> np.dtype[Any] | None:
    """The 64-bit type that holds this range, if one does."""
    types: Iterable[np.dtype[Any]] = map(np.dtype, (np.int64, np.uint64))
    return next((t for t in types if np.iinfo(t).min <= low and high <= np.iinfo(t).max), None)


def as_codes(table: Table) -> Table:
    """Replace large integers by small codes, for a metric that asks only which cells are equal."""
    if table.is_rounded:
        advice = "replace the values in each such column by small codes"
        raise InputError(
            "X holds integers above 2**53, but no integer type holds all of its values, so some "
            "that differ would be rounded to equality",
            Remedy("", f"{advice}, as from pandas.factorize", advice),
        )
    if not exceeds_float64(table.values):
        return table
    codes = np.empty(table.values.shape, np.min_scalar_type(len(table.values)))
    for column, out in zip(table.values.T, codes.T, strict=True):
        out[:] = np.unique(column, return_inverse=True)[1]
    return replace(table, values=codes)
