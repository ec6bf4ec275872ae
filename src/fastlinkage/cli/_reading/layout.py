"""Finding the table in a grid of cells: its header, and the titles and footnotes around it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlinkage._util.types import Indices
from fastlinkage.cli._reading import numerals
from fastlinkage.cli._reading.blocks import joined
from fastlinkage.cli._reading.numerals import Cells, is_mostly_numbers, is_number, is_text
from fastlinkage.cli._reading.request import Request
from fastlinkage.cli._reading.sheet import COMMENT_MARK, Column, Sheet, advice_to_skip, runs
from fastlinkage.cli._reading.totals import without_totals

# The layout is plain from the first rows, and in a very wide table from their first cells.
_HEAD_ROWS, _HEAD_CELLS, _MIN_HEAD_ROWS, _MAX_HEAD_ROWS = 100, 10_000, 6, 2000
_SAMPLE_COLUMNS = 200
_BATCH_ROWS = 8
_MAX_SLICES = 20


@dataclass(frozen=True)
class Grid:
    """Every cell of a text file or a worksheet, as text."""

    table: Any  # an Arrow table, whose titles are its columns' places from 0
    lines: Indices  # each row's line in the file, or its row in the worksheet
    delimiter: str | None = None  # None for a worksheet
    is_last: bool = True  # whether it is the last piece of the file

    def where(self, row: int) -> str:
        return f"{'line' if self.delimiter else 'row'} {self.lines[row]}"

    def rows(self, first: int = 0) -> Iterator[list[str]]:
        """Each row from this one on, without the spaces around cells or empty cells at the end."""
        for start in range(first, len(self.lines), _BATCH_ROWS):
            batch = self.table.slice(start, _BATCH_ROWS)
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                cells = list(map(str.strip, row))
                while cells and not cells[-1]:
                    cells.pop()
                yield cells

    def widened(self, width: int) -> "Grid":
        table = self.table
        for place in range(table.num_columns, width):
            table = table.append_column(str(place), pa.repeat("", len(table)))
        return replace(self, table=table)

    def only(self, rows: Indices) -> "Grid":
        return replace(self, table=rows_of(self.table, rows), lines=self.lines[rows])


def rows_of(table: Any, rows: Indices) -> Any:
    """These rows of an Arrow table, with no copy if they lie in a few runs."""
    if 0 < np.count_nonzero(np.diff(rows, prepend=-2) != 1) <= _MAX_SLICES:
        return pa.concat_tables(table[first : last + 1] for first, last in runs(rows))
    return table.take(rows)


def table_in(grids: Iterable[Grid], request: Request) -> Sheet:
    """The table in a worksheet, or in the pieces of a text file. The first shows the layout."""
    grids = (grid for grid in map(_without_empty_rows, grids) if len(grid.lines))
    if (grid := next(grids, None)) is None:
        raise ValueError("it is empty")
    margin = next(k for k, cells in enumerate(grid.table.columns) if not _is_empty(cells))
    head = _head(grid, margin)
    width, top = _usual_width(head), 0
    has_numbers = any(is_number(cell) for cells in head[::-1] for cell in cells)
    # In one column of strings, nothing tells a comment from the rest, such as a hashtag.
    last = 0 if request.has_strings and width == 1 and request.header is not None else len(head) - 1
    while top < last and _is_preamble(head[top], head[top + 1], width, has_numbers):
        top += 1
    above = grid.where(0) + (f" to {grid.lines[top - 1]}" if top > 1 else "")
    notes = [_skipped(f"{above}, above the table", head[top - 1])] if top else []
    headings = _headings(grid, head, top, width, request.header)
    width = margin + (width if headings is None else len(headings))
    body = grid.only(np.arange(top + (headings is not None), len(grid.lines)))
    if not len(body.lines):
        raise ValueError("it has a header, but no rows")

    def pieces() -> Iterator[tuple[Any, Indices]]:
        for piece in chain([body], grids):
            piece = piece.widened(width)
            # In one column of strings, nothing tells a footnote from the rest.
            if piece.is_last and not (request.has_strings and width == margin + 1):
                piece = _without_footnotes(piece, margin, width, notes)
            _require_rows_of_data(piece, margin, width)
            table = piece.table
            yield table.select(range(width)) if table.num_columns > width else table, piece.lines

    rest = pieces()
    table, lines = next(rest)
    columns, titles = [], None if headings is None else [""] * margin + headings
    for k, (name, data) in enumerate(zip(table.column_names, table.columns, strict=True)):
        title = None if titles is None else titles[k]
        place, na = int(name) + 1, request.na or ()
        columns.append(Column(place, _without_mark(title), data, heading=title, na=na))
    sheet = Sheet(columns, len(lines), lines, grid.delimiter, request.decimal, notes=notes)
    if not body.is_last:
        sheet = joined(sheet, chain([(table, lines)], rest), request)
    sheet.columns = [c for c in sheet.columns if c.title or c.is_real or not _is_empty(c.data)]
    return without_totals(sheet)


def _at(cells: Sequence[str], place: int) -> str:
    return cells[place] if place < len(cells) else ""


def _skipped(where: str, cells: list[str]) -> str:
    return f"skipped {where}: {' '.join(cells).strip()[:40]!r}"


def _are_blank(cells: Cells) -> np.typing.NDArray[np.bool_]:
    return np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), ""))


def _is_empty(cells: Cells) -> bool:
    return not cells[0].as_py().strip() and bool(_are_blank(cells).all())


def _blank_rows(table: Any, first: int) -> Indices:
    """The rows that have nothing from this column on."""
    rows = np.arange(len(table))
    for place in range(first, table.num_columns):
        cells = table[place] if place == first else table[place].take(rows)
        if not len(rows := rows[_are_blank(cells)]):
            break
    return rows


def _without_empty_rows(grid: Grid) -> Grid:
    empty = _blank_rows(grid.table, 0)
    return grid.only(np.delete(np.arange(len(grid.lines)), empty)) if len(empty) else grid


def _is_comment(cells: list[str]) -> bool:
    """Whether a row starts with a comment mark, and is not data with a name such as #1 or % fat."""
    is_apart = cells[0] == "#" or cells[0] != _without_mark(cells[0])
    # A row of data may have no number, if its values are blank.
    is_data = any(map(is_number, cells)) or (len(cells) > 1 and cells[0][1:2].isdecimal())
    return bool(COMMENT_MARK.match(cells[0])) and (is_apart or not is_data)


def _head(grid: Grid, margin: int) -> list[list[str]]:
    head, n_rows, n_cells = [], 0, 0
    for row in grid.rows():
        head.append(cells := row[margin:])
        if len(cells) > 1 and not _is_comment(cells):
            n_rows, n_cells = n_rows + 1, n_cells + len(cells)
        is_enough = n_rows >= (_HEAD_ROWS if n_cells < _HEAD_CELLS else _MIN_HEAD_ROWS)
        if is_enough or len(head) == _MAX_HEAD_ROWS:
            break
    return head


def _usual_width(head: list[list[str]]) -> int:
    rows = [cells for cells in head if not _is_comment(cells)] or head
    widths = Counter(len(cells) for cells in rows if any(map(is_number, cells)))
    widths = widths or Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def _is_preamble(cells: list[str], below: list[str], width: int, has_numbers: bool) -> bool:
    """Whether a row is a title, a comment or group names, and neither the header nor data."""
    filled = [cell for cell in cells if cell]
    is_above_words = not any(map(is_number, below))
    if _is_comment(cells) or (cells[0][:1] == below[0][:1] == "#" and len(cells) != width):
        # NumPy writes the titles as the last comment. Between spaces, the mark is a cell too.
        n_titles = len(cells) - (cells[0] == "#" and len(cells) > width)
        is_last = (
            _is_comment(cells) and not _is_comment(below) and not (has_numbers and is_above_words)
        )
        return not (is_last and n_titles in (width, len(below)))
    if len(filled) >= max(width, len(below)) or is_number(filled[0]):
        return False
    if is_above_words:
        is_triangle = _at(cells, 0 if cells[0] else 1) == below[0] and len(filled) > 1
        return not is_triangle and (len(filled) < sum(map(bool, below)) or 2 * len(filled) <= width)
    # Directly above numbers, it may be a header that lacks a title, or a row that lacks values.
    return len(cells) == 1 and (width > 2 or len(below) < width or " " in cells[0])


def _without_mark(title: str | None) -> str | None:
    """A title without the "# " that makes a header a comment. "# of rooms" is a title itself."""
    return title[2:].strip() if title and title[:2] == "# " and title[2:5] != "of " else title


def _headings(
    grid: Grid, head: list[list[str]], top: int, width: int, has_header: bool | None
) -> list[str] | None:
    """A title for each column of the table that starts at this row, if that row holds titles."""
    first, body = head[top], head[top + 1 :] or head[top:]
    places = range(min(width, _SAMPLE_COLUMNS))
    numeric = [k for k in places if is_mostly_numbers([_at(cells, k) for cells in body])]
    if has_header is None:
        has_header = _is_comment(first) or _is_header(first, body, numeric)
        for row, cells in enumerate(() if has_header else body[:_MIN_HEAD_ROWS], top + 1):
            if all(is_text(_at(cells, k)) for k in numeric) and len(numeric) > 1:
                between = grid.lines[top + 1 if has_header is None else row : row + 1]
                raise ValueError(
                    f"{grid.where(row)} has words where the rows above it have numbers. If it "
                    f"holds the titles, pass --skip-rows {grid.lines[row] - 1}"
                    + advice_to_skip(between, "")
                    + " --header" * (has_header is None)
                )
    if has_header is None:
        raise ValueError(
            f"{grid.where(top)} could be titles or data ({', '.join(first[:4])}): "
            "pass --header or --no-header"
        )
    if not has_header:
        return None
    if first[0] == "#" and len(first) > width and grid.delimiter == " ":
        first = first[1:]
    # R gives the rows' names no title. A triangle has its full width only in its last row.
    is_short = 1 < len(first) == width - 1 and _starts_with_names(body, numeric)
    is_matrix = len(body) > 1 and all(map(str.__eq__, first, (cells[0] for cells in body)))
    if first[0] and (is_short or is_matrix):
        first = ["", *first]
    # A last column of text may lack its title; one of numbers is likelier a split cell.
    is_split = is_mostly_numbers([cell for cells in body for cell in cells[len(first) :]])
    return first if is_split else first + [""] * (width - len(first))


def _starts_with_names(body: list[list[str]], numeric: list[int]) -> bool:
    firsts = [cells[0] for cells in body]
    return 0 not in numeric or any(
        firsts == [str(k) for k in range(start, start + len(body))] for start in (0, 1)
    )


def _is_header(top: list[str], body: list[list[str]], numeric: list[int]) -> bool | None:
    """Whether the top row holds titles; None if it could as well be data."""
    if not numeric:
        # A title does not come again in its own column, as a category or a code does.
        rows = [cells for cells in body if cells != top]
        n_repeated = sum(
            any(_at(cells, k) == top[k] for cells in rows) for k in range(len(top)) if top[k]
        )
        return None if 2 * n_repeated >= len(top) > 1 else True
    names = [cells[0] for cells in body]
    if len(top) > 2 and top[1 : len(names) + 1] == names:
        # A labelled matrix; unless its corner is a distance too, and it is just symmetric.
        return not is_number(top[0])
    cells = [_at(top, k) for k in numeric]
    n_texts, n_numbers = sum(map(is_text, cells)), sum(map(is_number, cells))
    if n_texts > n_numbers or (not top[0] and all(names) and _starts_with_names(body, numeric)):
        return True
    if n_texts or _could_be_titles([[_at(row, k) for k in numeric] for row in (top, *body)]):
        return None
    return False


def _could_be_titles(rows: list[list[str]]) -> bool:
    """Whether the top row rises, as years, times and wavelengths do, as no other does."""
    top, *body = rows
    values = numerals.numbers(pa.array([c.replace(",", ".") for row in rows for c in row]), ".")
    with np.errstate(all="ignore"):
        steps = np.diff(values.reshape(len(rows), -1))
    is_rising = np.asarray((steps > 0).all(axis=1))
    if len(top) < 2 or not is_rising[0]:
        return False
    if all(map(str.isdecimal, top)):
        if not any(cell.lstrip("-").isdecimal() for row in body for cell in row):
            return True
        is_count = (len(top) > 2 or 1900 <= values[0] <= 2100) and len(set(steps[0])) == 1
        if is_count and (steps[1:] != steps[0]).any(axis=1).all():
            return True
    return len(top) >= 7 and not is_rising[1:].any()


def _without_footnotes(body: Grid, margin: int, width: int, notes: list[str]) -> Grid:
    """The rows above the comments at the end, and above lone remarks that follow an empty row."""
    size = len(body.lines)
    for row in range(size - 1, max(size - _MAX_HEAD_ROWS, 0), -1):
        if is_number(body.table[margin][row].as_py().strip()):
            break
        cells = next(body.only(np.array([row])).rows())[margin:] or [""]
        is_comment = _is_comment(cells) and (len(cells) != width - margin or len(cells) == 1)
        if not (is_comment or (len(cells) == 1 < width - margin and is_text(cells[0]))):
            break
        # A lone word right below the data may be a row that lacks its values.
        if is_comment or body.lines[row] > body.lines[row - 1] + 1:
            size = row
    notes += [_skipped("a line below the table", cells) for cells in body.rows(size)]
    return body.only(np.arange(size))


def _require_rows_of_data(body: Grid, margin: int, width: int) -> None:
    """Raise ValueError for what may be a comment, and for a row with too many cells."""
    if width > margin + 1:
        for row in _blank_rows(body.table, margin + 1)[:_HEAD_ROWS]:
            if COMMENT_MARK.match(cell := body.table[margin][row].as_py().strip()):
                advice = advice_to_skip(body.lines[[row]], cell)
                raise ValueError(f"{body.where(row)} holds only {cell[:40]!r}{advice}")
    long = np.delete(np.arange(len(body.lines)), _blank_rows(body.table, width))
    for row in long[:1]:
        raise too_many_cells(body.where(row), body.lines[long], next(body.rows(row)), width)


def too_many_cells(where: str, lines: Indices, cells: list[str], width: float) -> ValueError:
    """The error for rows at these lines, of which the first has these cells."""
    return ValueError(
        f"{where} has {len(cells):,} cells, but the table has {width:,.0f} columns. Quote any cell "
        "that holds the delimiter, such as 1,5, or pass another --delimiter"
        + advice_to_skip(lines, cells[0])
    )
