"""Finding the table among rows of cells: its header, and what lies above and below it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from fastlinkage.cli._numbers import is_mostly_numbers, is_number, is_text, number
from fastlinkage.cli._sheet import Column, Row, Sheet

_SAMPLE_ROWS = 60
_TOTAL = re.compile(r"(grand )?totals?:?|(sum|mean|average):?", re.IGNORECASE)


def find_table(rows: list[Row], line_word: str, has_header: bool | None) -> Sheet:
    rows = [row for row in rows if any(row[1])]
    if not rows:
        raise ValueError("it is empty")
    # A sheet's table need not start in its first column.
    widest = max(_extent(cells) for _, cells in rows)
    margin = next(k for k in range(widest) if any(any(cells[k : k + 1]) for _, cells in rows))
    rows = [(line, cells[margin : _extent(cells)]) for line, cells in rows]
    notes: list[str] = []

    def skip(place: int, what: str) -> None:
        line, cells = rows.pop(place)
        notes.append(f"skipped {line_word} {line}, {what}: {' '.join(cells).strip()[:40]!r}")

    width = _usual_width(rows)
    while len(rows) > 1 and _is_preamble(rows[0][1], rows[1][1], width):
        skip(0, "above the table")
    while len(rows) > 2 and _is_footnote(rows[-1], rows[-2], width):
        skip(-1, "below the table")

    body = [cells for _, cells in rows[1:_SAMPLE_ROWS] or rows]
    numeric = [k for k in range(width) if is_mostly_numbers([_at(cells, k) for cells in body])]
    if has_header is None:
        has_header = _is_header(rows[0][1], body, numeric)
    if has_header is None:
        raise ValueError(
            f"{line_word} {rows[0][0]} could be titles or data ({', '.join(rows[0][1][:4])}): "
            "pass --header or --no-header"
        )
    titles = rows.pop(0)[1] if has_header else None
    if len(rows) > 2 and _is_total(rows[-1][1], numeric):
        skip(-1, "a total")
    if not rows:
        raise ValueError("it has a header, but no rows")

    is_short = titles is not None and 1 < len(titles) == width - 1 and titles[0]
    if titles and is_short and _starts_with_names(body, numeric):
        titles = ["", *titles]  # as R writes a table
    if line_word == "line":
        # A last column of text may lack its title; one of numbers is likelier a split cell.
        is_split = titles and any(place >= len(titles) for place in numeric)
        _check_lengths(rows, len(titles or ()) if is_split else max(width, len(titles or ())))
    width = max(len(titles or ()), *(len(cells) for _, cells in rows))
    padded = (cells + [""] * (width - len(cells)) for _, cells in rows)
    columns = [
        Column(margin + k + 1, None if titles is None else _at(titles, k), cells)
        for k, cells in enumerate(zip(*padded, strict=True))
    ]
    columns = [column for column in columns if column.title or any(column.cells)]
    return Sheet(columns, [line for line, _ in rows], line_word, notes=notes)


def _at(cells: Sequence[str], place: int) -> str:
    return cells[place] if place < len(cells) else ""


def _extent(cells: Sequence[str]) -> int:
    extent = len(cells)
    while not cells[extent - 1]:
        extent -= 1
    return extent


def _usual_width(rows: list[Row]) -> int:
    with_numbers = [cells for _, cells in rows[:_SAMPLE_ROWS] if any(map(is_number, cells))]
    widths = Counter(map(len, with_numbers or [cells for _, cells in rows]))
    return max(widths, key=lambda width: (widths[width], width))


def _check_lengths(rows: list[Row], width: int) -> None:
    """In text, a cell too many means that the others may have moved to the wrong columns."""
    for line, cells in rows:
        if len(cells) > width:
            raise ValueError(
                f"line {line} has {len(cells)} cells, but the table has {width} columns. Quote "
                "any cell that holds the delimiter, such as 1,5, or pass another --delimiter"
            )


def _is_preamble(cells: list[str], below: list[str], width: int) -> bool:
    """Whether a row is a title, a comment or group names, and neither the header nor data."""
    filled = [cell for cell in cells if cell]
    is_above_words = not any(map(is_number, below))
    if cells[0].startswith("#") and (is_above_words or below[0].startswith("#")):
        return True
    if len(filled) >= max(width, len(below)) or is_number(filled[0]):
        return False
    if is_above_words:
        return len(filled) < sum(map(bool, below)) or 2 * len(filled) <= width
    # Directly above numbers, it may be a header that lacks a title, or a row that lacks values.
    return len(cells) == 1 and (width > 2 or len(below) < width or " " in cells[0])


def _is_footnote(row: Row, above: Row, width: int) -> bool:
    line, cells = row
    is_apart = line > above[0] + 1 or len(above[1]) == 1
    return (cells[0].startswith("#") and len(cells) < width) or (
        len(cells) == 1 and width > 1 and is_apart and is_text(cells[0])
    )


def _is_total(cells: list[str], numeric: list[int]) -> bool:
    words = [cell for k, cell in enumerate(cells) if cell and (k not in numeric or is_text(cell))]
    return len(words) == 1 and _TOTAL.fullmatch(words[0]) is not None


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
    cells = [_at(top, k) for k in numeric]
    n_texts, n_numbers = sum(map(is_text, cells)), sum(map(is_number, cells))
    if n_texts > n_numbers:
        return True
    if not top[0] and all(names) and _starts_with_names(body, numeric):
        return True
    if n_texts:
        return None
    return (
        None if _could_be_titles(cells, [[_at(row, k) for k in numeric] for row in body]) else False
    )


def _could_be_titles(top: list[str], body: list[list[str]]) -> bool:
    """Whether numbers rise, as years, times and wavelengths do, in a way that no row does."""

    def steps(cells: list[str]) -> list[float]:
        values = [number(cell.replace(",", "."), ".") for cell in cells]
        return [right - left for left, right in pairwise(values)]

    rises = steps(top)
    if not rises or not all(step > 0 for step in rises):
        return False
    if all(map(str.isdecimal, top)):
        if not any(cell.lstrip("-").isdecimal() for row in body for cell in row):
            return True
        is_count = len(top) > 2 or 1900 <= float(top[0]) <= 2100
        if is_count and len(set(rises)) == 1 and all(steps(row) != rises for row in body):
            return True
    return len(top) >= 7 and not any(all(step > 0 for step in steps(row)) for row in body)
