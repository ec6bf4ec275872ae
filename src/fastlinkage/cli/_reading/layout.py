"""Finding the table from the first and last rows: its header, and what lies around it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastlinkage.cli._reading.numerals import is_mostly_numbers, is_number, is_text, numbers
from fastlinkage.cli._reading.sheet import Row

# The layout of a very wide table is plain from its first columns.
_SAMPLE_COLUMNS = 200


@dataclass(frozen=True)
class Layout:
    titles: list[str] | None
    body: list[Row]  # the first rows of data
    margin: int  # the count of empty columns to its left
    width: int  # the most cells that a row may fill, with the margin
    notes: list[str]

    def title(self, place: int) -> str | None:
        return None if self.titles is None else at(self.titles, place)


def at(cells: Sequence[str], place: int) -> str:
    return cells[place] if place < len(cells) else ""


def trimmed(cells: list[str]) -> list[str]:
    """Without the spaces around each cell, and without the empty cells at the end."""
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def skipped(where: str, cells: list[str]) -> str:
    return f"skipped {where}: {' '.join(cells).strip()[:40]!r}"


def find_layout(head: list[Row], line_word: str, has_header: bool | None) -> Layout:
    """`head` holds trimmed rows, none of them empty."""
    if not head:
        raise ValueError("it is empty")
    margin = min(next(k for k, cell in enumerate(cells) if cell) for _, cells in head)
    rows = [cells[margin:] for _, cells in head]
    widths = Counter(len(cells) for cells in rows if any(map(is_number, cells)))
    widths = widths or Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width))
    top = 0
    while top + 1 < len(rows) and _is_preamble(rows[top], rows[top + 1], width):
        top += 1
    lines = f"{line_word} {head[0][0]}" + (f" to {head[top - 1][0]}" if top > 1 else "")
    notes = [skipped(f"{lines}, above the table", rows[top - 1])] if top else []

    first, body = rows[top], rows[top + 1 :] or rows[top:]
    places = range(min(width, _SAMPLE_COLUMNS))
    numeric = [k for k in places if is_mostly_numbers([at(cells, k) for cells in body])]
    if has_header is None:
        has_header = _is_header(first, body, numeric)
    if has_header is None:
        raise ValueError(
            f"{line_word} {head[top][0]} could be titles or data ({', '.join(first[:4])}): "
            "pass --header or --no-header"
        )
    if not has_header:
        return Layout(None, head[top:], margin, margin + width, notes)
    if top + 1 == len(rows):
        raise ValueError("it has a header, but no rows")
    # R gives the rows' names no title. A triangle has its full width only in its last row.
    is_short = 1 < len(first) == width - 1 and first[0] and _starts_with_names(body, numeric)
    if is_short or (len(body) > 1 and all(map(str.__eq__, first, (cells[0] for cells in body)))):
        first = ["", *first]
    # A last column of text may lack its title; one of numbers is likelier a split cell.
    is_split = is_mostly_numbers([cell for cells in body for cell in cells[len(first) :]])
    width = len(first) if is_split else max(width, len(first))
    return Layout([""] * margin + first, head[top + 1 :], margin, margin + width, notes)


def _is_preamble(cells: list[str], below: list[str], width: int) -> bool:
    """Whether a row is a title, a comment or group names, and neither the header nor data."""
    filled = [cell for cell in cells if cell]
    is_above_words = not any(map(is_number, below))
    is_like_data = len(cells) == width and any(map(is_number, cells))
    if cells[0].startswith("#") and (is_above_words or (below[0][:1] == "#" and not is_like_data)):
        return True
    if len(filled) >= max(width, len(below)) or is_number(filled[0]):
        return False
    if is_above_words:
        is_triangle = at(cells, 0 if cells[0] else 1) == below[0] and len(filled) > 1
        return not is_triangle and (len(filled) < sum(map(bool, below)) or 2 * len(filled) <= width)
    # Directly above numbers, it may be a header that lacks a title, or a row that lacks values.
    return len(cells) == 1 and (width > 2 or len(below) < width or " " in cells[0])


def count_footnotes(tail: list[Row], layout: Layout) -> int:
    """How many of the last rows are remarks. `tail` holds trimmed rows, none of them empty."""
    rows = [(line, cells[layout.margin :] or cells) for line, cells in tail]
    width, count = layout.width - layout.margin, 0
    for place in range(len(rows) - 1, 0, -1):
        (line, cells), (line_above, _) = rows[place], rows[place - 1]
        is_comment = cells[0].startswith("#") and len(cells) < width
        is_remark = len(cells) == 1 and width > 1 and is_text(cells[0])
        if not (is_comment or is_remark):
            break
        # A lone word right below the data may be a row that lacks its values.
        if is_comment or line > line_above + 1:
            count = len(rows) - place
    return count


def _starts_with_names(body: list[list[str]], numeric: list[int]) -> bool:
    firsts = [cells[0] for cells in body]
    return 0 not in numeric or any(
        firsts == [str(k) for k in range(start, start + len(body))] for start in (0, 1)
    )


def _is_header(top: list[str], body: list[list[str]], numeric: list[int]) -> bool | None:
    """Whether the top row holds titles; None if it could as well be data."""
    if not numeric:
        return True
    names = [cells[0] for cells in body]
    if len(top) > 2 and top[1 : len(names) + 1] == names:
        # A labelled matrix; unless its corner is a distance too, and it is just symmetric.
        return not is_number(top[0])
    cells = [at(top, k) for k in numeric]
    n_texts, n_numbers = sum(map(is_text, cells)), sum(map(is_number, cells))
    if n_texts > n_numbers or (not top[0] and all(names) and _starts_with_names(body, numeric)):
        return True
    if n_texts or _could_be_titles([[at(row, k) for k in numeric] for row in (top, *body)]):
        return None
    return False


def _could_be_titles(rows: list[list[str]]) -> bool:
    """Whether the top row rises, as years, times and wavelengths do, as no other does."""
    top, *body = rows
    values = numbers(pa.array([cell.replace(",", ".") for row in rows for cell in row]), ".")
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
