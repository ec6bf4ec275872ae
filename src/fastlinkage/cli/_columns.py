"""Deciding which columns are features and which names the rows, and reading the features."""

import difflib
import re
from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from fastlinkage._util.types import Reals
from fastlinkage.cli import _numbers
from fastlinkage.cli._sheet import Column, Sheet, Source, numbered

_SAMPLE_ROWS = 200
_IDENTIFIER_TITLE = re.compile(
    r"(.* )?(id|identifier|uuid|code|zip|zipcode|postcode|sku)|id .*|#|no|nr|number|key|name"
    r"|row ?(names?|no|number)?|index|idx|index level \d+|unnamed \d+"
)
TEXT, EMPTY, IDENTIFIER, ROW_NUMBERS = "text", "empty", "an identifier", "row numbers"


def choose_features(sheet: Sheet, options: Namespace) -> Source:
    name_column = None if options.names is None else _only(sheet, options.names)
    others = [column for column in sheet.columns if column is not name_column]
    reasons = {column.place: _reason_to_leave(sheet, column) for column in others}
    notes = list(sheet.notes)
    if options.columns is not None:
        used = _chosen(sheet, options.columns)
    elif _is_bare_matrix(sheet, options):
        used = sheet.columns
    else:
        used = [column for column in others if reasons[column.place] is None]
        notes += [
            f"{column.label} is used, but may be an identifier: if so, pass --names or --columns"
            for column in used
            if len(used) > 1 and _may_be_identifier(sheet, column)
        ]
    places = {column.place for column in used}
    unused = [column for column in others if column.place not in places]
    if not used:
        found = ", ".join(f"{column.label}: {reasons[column.place]}" for column in unused[:6])
        raise ValueError(
            f"no column holds features ({found}). Check --delimiter, or choose with --columns"
        )
    name_column = name_column or _names_among(sheet, unused, reasons)
    values = read_numbers(sheet, used, options.decimal)
    names = numbered(len(values)) if name_column is None else name_column.texts()
    if options.metric == "precomputed" and name_column is None and len(used) == len(values):
        names = [column.title or name for column, name in zip(used, names, strict=True)]
    return Source(
        values,
        names,
        None if options.metric == "precomputed" else [column.label for column in used],
        None if name_column is None else name_column.label,
        {c.label: reasons[c.place] or "not chosen" for c in unused if c is not name_column},
        notes,
    )


def _is_bare_matrix(sheet: Sheet, options: Namespace) -> bool:
    """Whether every column may hold distances, even one that reads 0, 1, 2 and so on."""
    if len(sheet.columns) != len(sheet.lines):
        return False
    top = [column.texts()[0] for column in sheet.columns]
    across, down = (_numbers.numbers(cells, ".") for cells in (top, sheet.columns[0].texts()))
    return options.metric == "precomputed" or np.array_equal(across, down)


def _reason_to_leave(sheet: Sheet, column: Column) -> str | None:
    if column.values is not None:
        return None
    cells = column.cells
    is_plain = _numbers.plain_numbers(cells[:_SAMPLE_ROWS]) is not None
    if not is_plain:
        present = [cell for cell in cells if not _numbers.is_missing(cell)]
        if not present:
            return EMPTY
        cells = present
        if not _numbers.is_mostly_numbers(present[:: 1 + len(present) // _SAMPLE_ROWS]):
            return TEXT
    whole = [cell.removesuffix(".0") for cell in cells]
    if len(sheet.columns) == 1 or any("." in cell or "," in cell for cell in whole):
        return None
    is_first = column is sheet.columns[0]
    may_count = len(whole) > 2 and re.fullmatch(r"\d{1,18}" if is_first else "[01]", whole[0])
    if may_count and all(cell == str(k) for k, cell in enumerate(whole, int(whole[0]))):
        return ROW_NUMBERS
    is_titled_so = _IDENTIFIER_TITLE.fullmatch(_words(column.title or ""))
    is_index = is_first and column.title == ""
    has_zeros = any(cell[0] == "0" and cell[1:].isdecimal() for cell in whole if cell)
    return IDENTIFIER if is_titled_so or is_index or has_zeros else None


def _may_be_identifier(sheet: Sheet, column: Column) -> bool:
    cells = column.cells
    if len(cells) < 5 or not all(map(str.isdecimal, cells)) or len(set(cells)) < len(cells):
        return False
    lengths = set(map(len, cells))
    return column is sheet.columns[0] or (len(lengths) == 1 and min(lengths) > 4)


def _words(title: str) -> str:
    """A title without its case and punctuation: "SampleID" and "sample_id" are alike."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower()))


def _names_among(
    sheet: Sheet, unused: list[Column], reasons: dict[int, str | None]
) -> Column | None:
    """The first column that tells the rows apart; row numbers only if nothing else does."""
    candidates = [c for c in unused if reasons[c.place] in (TEXT, IDENTIFIER)]
    distinct = [c for c in candidates if len(set(c.cells)) == len(c.cells)]
    leading = [c for c in candidates if c is sheet.columns[0]]
    counters = [c for c in unused if reasons[c.place] == ROW_NUMBERS]
    # A repeated name does not make a leading column of names any less so.
    mostly_distinct = [c for c in leading if 2 * len(set(c.cells)) > len(c.cells)]
    return next(iter(mostly_distinct + distinct + counters + leading), None)


def _chosen(sheet: Sheet, text: str) -> list[Column]:
    parts = [text] if _titled(sheet, text) else [part.strip() for part in text.split(",")]
    columns = [column for part in parts for column in _matching(sheet, part)]
    if len({column.place for column in columns}) < len(columns):
        raise ValueError(f"--columns {text} names a column twice")
    return columns


def _only(sheet: Sheet, text: str) -> Column:
    columns = _matching(sheet, text)
    if len(columns) > 1:
        raise ValueError(f"--names must be one column, but {text!r} is {len(columns)}")
    return columns[0]


def _titled(sheet: Sheet, text: str) -> list[Column]:
    titled = [column for column in sheet.columns if column.title]
    key = _words(text).replace(" ", "")
    return [column for column in titled if column.title == text] or [
        column
        for column in titled
        if "," not in text and key and _words(column.label).replace(" ", "") == key
    ]


def _matching(sheet: Sheet, text: str) -> list[Column]:
    span = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text)
    found = [c for c in sheet.columns if c.title == text] if span else _titled(sheet, text)
    if len(found) > 1:
        places = " and ".join(str(column.place) for column in found)
        raise ValueError(f"columns {places} are both titled {text!r}: choose by number")
    if span and not found:
        first, last = int(span[1]), int(span[2] or span[1])
        if first >= 1 and last <= sheet.columns[-1].place:
            found = [column for column in sheet.columns if first <= column.place <= last]
    # The parts of a column of vectors.
    found = found or [c for c in sheet.columns if (c.title or "").startswith(f"{text}[")]
    if not found:
        labels = [column.label for column in sheet.columns]
        shown = difflib.get_close_matches(text, labels) if len(labels) > 12 else labels
        raise ValueError(
            f"it has no column {text!r}; its {len(labels)} columns include "
            + ", ".join(shown or labels[:12])
        )
    return found


def read_numbers(sheet: Sheet, columns: Sequence[Column], decimal: str | None) -> Reals:
    """The columns side by side. Raises ValueError, naming the cell, unless all are numbers."""
    decimal = decimal or _decimal_mark(sheet, columns)
    arrays = []
    for column in columns:
        values = _numbers.numbers(column.cells, decimal) if column.values is None else column.values
        is_bad = ~np.isfinite(values)
        if is_bad.any():
            raise ValueError(_complaint(sheet, column, int(is_bad.argmax()), int(is_bad.sum())))
        if "%" in "".join(column.cells):
            _require_all_percentages(sheet, column)
        arrays.append(values)
    return np.column_stack(arrays)


def _decimal_mark(sheet: Sheet, columns: Sequence[Column]) -> str:
    has_commas = any("," in "".join(column.cells) for column in columns)
    # Those who separate by semicolons may write a thousand as 1.000.
    if not has_commas and sheet.delimiter != ";":
        return "."
    if mark := _numbers.proven_mark(cell for column in columns for cell in column.cells):
        return mark
    for column in columns:
        for row, cell in enumerate(column.cells):
            if cell.isdecimal():
                continue
            by_point, by_comma = (_numbers.number(cell, mark) for mark in ".,")
            if abs(by_point - by_comma) > 0:
                raise ValueError(
                    f"{sheet.cell(row, column)} holds {cell!r}, which could be "
                    f"{by_point:g} or {by_comma:g}: "
                    "pass --decimal . or --decimal ,"
                )
    return "."


def _complaint(sheet: Sheet, column: Column, row: int, count: int) -> str:
    cell = column.texts()[row]
    if not cell:
        fault = "is empty"
    elif _numbers.is_number(cell) and ("," in cell or "." in cell):
        fault = f"holds {cell[:40]!r}, whose decimal mark is not that of the other cells"
    else:
        fault = f"holds {cell[:40]!r}, which is no finite number"
    more = f" (and {count - 1:,} more in that column)" if count > 1 else ""
    return (
        f"{sheet.cell(row, column)} {fault}{more}. "
        "Correct it, delete that row, or choose other --columns"
    )


def _require_all_percentages(sheet: Sheet, column: Column) -> None:
    marks = [cell.endswith("%") for cell in column.cells]
    if not all(marks):
        with_sign, without = marks.index(True), marks.index(False)
        raise ValueError(
            f"{sheet.cell(with_sign, column)} holds {column.cells[with_sign]!r}, but "
            f"{sheet.line_word} {sheet.lines[without]} {column.cells[without]!r}: "
            "write all of them as percentages, or none"
        )
