"""Reading rows that are compared cell by cell: codes of any type, or strings of one length."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fastlinkage._input.arrays import NotNumbersError, Table
from fastlinkage._input.integers import has_large_floats
from fastlinkage._input.strings import as_strings, cells_of
from fastlinkage._input.tables import as_objects, as_table
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, MetricLike

# A longer string, such as a gene, would be of no use as the name of its row.
_MAX_NAME_LENGTH = 80
_FOR_UNALIGNED = (
    Remedy("", "align them first", "align them first"),
    Remedy("To count edits instead", 'pass metric="levenshtein"', "pass --metric levenshtein"),
)


def is_mismatches(metric: MetricLike) -> bool:
    return isinstance(metric, str) and metric.lower() == "mismatches"


def as_code_rows(X: Data) -> Table:
    """Read a table of numbers, a table of other objects, or a 1-D array of strings."""
    if isinstance(X, Table):
        return _as_sequences(X) if _holds_strings(X.values) else X
    if _holds_strings(X):
        return _as_sequences(X)
    with suppress(NotNumbersError):
        table = as_table(X)
        if not _may_be_rounded(X, table):
            return table
    # In a list, a masked cell is None.
    table = as_objects(X.tolist() if np.ma.isMaskedArray(X) else X)
    if table.values.ndim == 2:
        return table
    for row, cells in enumerate(table.values):
        if not isinstance(cells, Sequence | np.ndarray):
            raise ValueError(f"X must hold rows of codes, but {table.row(row)} is {cells!r:.80}")
    require_one_length(table)
    return replace(table, values=np.stack([np.fromiter(row, object) for row in table.values]))


def _holds_strings(X: Data) -> bool:
    """Whether `X` is one column, which has some text in it."""
    shape = getattr(X, "shape", ())
    is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
    if is_numeric or shape[1:] not in ((), (1,)):
        return False
    return any(isinstance(cell, str | bytes) for cell in cells_of(X))


def _as_sequences(X: Data) -> Table:
    table = as_strings(X)
    assert table.names is not None
    if table.names[0] is table.values[0] and max(map(len, table.values)) > _MAX_NAME_LENGTH:
        table = replace(table, names=None)
    return table


def _may_be_rounded(X: Data, table: Table) -> bool:
    """Whether 64-bit hashes may have become floats, as they do beside a blank."""
    if table.values.dtype.kind != "f" or table.values.ndim != 2 or table.values is X:
        return False
    return has_large_floats(table.values)


def require_one_length(table: Table) -> None:
    """Check a 1-D array of strings, or of lists of codes."""
    lengths = np.fromiter(map(len, table.values), np.int64)
    if row := int((lengths != lengths[0]).argmax()):
        is_text = isinstance(table.values[0], str)
        raise InputError(
            f"mismatches compares rows of one length, but {table.row(0)} has {lengths[0]:,} "
            f"{'characters' if is_text else 'codes'} and {table.row(row)} has {lengths[row]:,}",
            *(_FOR_UNALIGNED if is_text else ()),
        )
