"""Files that hold distances: labelled square matrices, and PHYLIP."""

import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fastlinkage._util.types import Floats
from fastlinkage.cli._columns import read_numbers
from fastlinkage.cli._numbers import is_number, numbers
from fastlinkage.cli._sheet import Column, Sheet, Source

_STRICT_NAME_LENGTH = 10
# The columns that each row of n holds: all, or a triangle without or with the diagonal.
_PHYLIP_SHAPES: tuple[Callable[[int, int], range], ...] = (
    lambda row, n: range(n),
    lambda row, n: range(row),
    lambda row, n: range(row + 1),
    lambda row, n: range(row + 1, n),
    lambda row, n: range(row, n),
)


def labelled_matrix(sheet: Sheet, options: Namespace) -> Source | None:
    """The distances, if the titles of the columns are the names of the rows."""
    n = len(sheet.lines)
    if not 2 <= n < 2 * len(sheet.columns) or options.columns is not None:
        return None
    # pandas puts a frame's index last in a Parquet file.
    for name_column in (sheet.columns[0], sheet.columns[-1]):
        names = name_column.texts()
        others = [column for column in sheet.columns if column is not name_column]
        matches = _titled_as(names, others)
        columns = [column for column in matches if column is not None]
        if 2 * len(columns) > n:
            break
    else:
        return None
    # The rows and the columns of a table of features can merely be counted alike.
    is_counted = all(map(str.isdecimal, names)) and options.metric != "precomputed"
    if len(columns) < n:
        if is_counted:
            return None
        raise ValueError(
            "its titles are the names of its rows, as in a distance matrix, but no column is "
            f"titled {names[matches.index(None)]!r}. If it holds features, pass --columns"
        )
    places = {column.place for column in columns}
    left_out = {column.label: "no row's name" for column in others if column.place not in places}
    if is_counted and left_out:
        return None
    if all(column.values is None for column in columns):
        columns = _with_both_triangles(columns)
    values = read_numbers(sheet, columns, options.decimal)
    if is_counted and not np.allclose(values, values.T):
        return None
    return Source(values, names, None, None, left_out, sheet.notes)


def _titled_as(names: Sequence[str], columns: list[Column]) -> list[Column | None]:
    """For each name, the column of that title. Repeated names are matched in order."""
    # R rewrites titles, but not row names, as identifiers: "1-a" becomes "X1.a".
    for key in (str, lambda name: re.sub(r"^x(?=\d)|[\W_]", "", name.lower())):
        by_title: dict[str, list[Column]] = {}
        for column in reversed(columns):
            if column.title:
                by_title.setdefault(key(column.title), []).append(column)
        matches = [found.pop() if (found := by_title.get(key(name))) else None for name in names]
        if all(matches):
            break
    return matches


def _with_both_triangles(columns: list[Column]) -> list[Column]:
    """Fill each empty cell from its mirror image, and the diagonal with zeros."""
    return [
        replace(
            column,
            cells=[
                "0" if i == j and cell in ("", "-") else cell or columns[i].cells[j]
                for i, cell in enumerate(column.cells)
            ],
        )
        for j, column in enumerate(columns)
    ]


def phylip_matrix(text: str, is_certain: bool) -> Source | None:
    """The distances, if the text is a count of rows, and then names with their distances."""
    start = re.match(r"\s*(\d{1,9})[ \t]*[\r\n]\s*([^\r\n]+)", text)
    if start is None and is_certain:
        raise ValueError("a PHYLIP distance matrix must start with its count of rows, alone")
    # The start of a single column of numbers, or of a table under a title such as 2024.
    if start is None or (not is_certain and re.search("[,;]", start[2])):
        return None
    lines = [(k, line) for k, line in enumerate(text.splitlines(), 1) if line.strip()][1:]
    if not is_certain and all(is_number(line.strip()) for _, line in lines[:3]):
        return None
    n = int(start[1])
    if not 0 < n <= len(lines):
        raise ValueError(f"it starts as a PHYLIP matrix of {n} rows, but has {len(lines)} lines")
    failures = []
    for is_strict in (False, True):
        for shape in _PHYLIP_SHAPES:
            found = _read_phylip(lines, n, shape, is_strict)
            if isinstance(found, Source):
                return found
            failures.append(found)
    # The reading that got furthest is likeliest to be the one meant.
    line, fault = max(failures, key=lambda failure: failure[0])
    raise ValueError(f"it starts as a PHYLIP matrix of {n} rows, but line {line} {fault}")


def _read_phylip(
    lines: list[tuple[int, str]], n: int, shape: Callable[[int, int], range], is_strict: bool
) -> Source | tuple[int, str]:
    """The matrix, or the line that does not fit this shape, and why."""
    names: list[str] = []
    rows: list[Floats] = []
    unread = lines[::-1]
    for row in range(n):
        if not unread:
            return lines[-1][0], f"ends it after {row} rows"
        place, line = unread.pop()
        if is_strict:
            name, cells = line[:_STRICT_NAME_LENGTH].strip(), line[_STRICT_NAME_LENGTH:].split()
        else:
            name, *cells = line.split()
        count = len(shape(row, n))
        while len(cells) < count and unread and is_number(unread[-1][1].split()[0]):
            cells += unread.pop()[1].split()
        values = numbers(cells, ".")
        if not np.isfinite(values).all():
            return place, f"holds {cells[np.isfinite(values).argmin()]!r}, which is no number"
        if len(cells) != count:
            return place, f"has {len(cells)} distances, not {count}"
        names.append(name)
        rows.append(values)
    if unread:
        return unread[-1][0], "comes after the last row"
    matrix = np.zeros((n, n))
    for row, values in enumerate(rows):
        span = shape(row, n)
        matrix[row, span.start : span.stop] = values
        if shape is not _PHYLIP_SHAPES[0]:
            matrix[span.start : span.stop, row] = values
    return Source(matrix, names, None)
