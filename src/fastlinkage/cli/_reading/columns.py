"""Deciding which columns are features and which names the rows, and reading the features."""

import difflib
import re
from argparse import Namespace
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlinkage._input.metrics.gower import Coding
from fastlinkage._util.sampling import evenly_spaced
from fastlinkage._util.types import Numbers
from fastlinkage.cli._reading import numerals
from fastlinkage.cli._reading.sheet import (
    APPENDED,
    CLUSTER,
    EMPTY,
    IDENTIFIER,
    NOT_CHOSEN,
    RESULT,
    ROW_NUMBERS,
    TEXT,
    Column,
    Sheet,
    Source,
)

_SAMPLE_ROWS = 200
_IDENTIFIER_TITLE = re.compile(
    r"(.* )?(id|identifier|uuid|code|zip|zipcode|postcode|sku)|id .*|key|name"
    r"|row ?(names?|no|number)?|index level \d+|unnamed \d+"
)
# These are measures too, as NO is beside NO2, so the values must count the rows.
_COUNTER_TITLE = re.compile(r"#|n|no|nr|num|number|index|idx|(s|sl|sr|serial) ?(no|number)|")
_TOTAL = r"(?i:((grand )?totals?|sum|mean|average):?)"
_OMIT_ADVICE = ". To measure each pair of rows on the columns that both have, pass --omit-missing"
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}")
_MEASURE = re.compile(r"[<>~≈≤≥]? ?-?[.,]?\d[\d.,]* ?\D{0,8}")


def choose_features(sheet: Sheet, options: Namespace, like: Source | None = None) -> Source:
    """`like` is an earlier file, whose features these must be."""
    name_column = None if options.names is None else only(sheet, options.names, "--names")
    others = [column for column in sheet.columns if column is not name_column]
    reasons = {column: reason_to_leave(sheet, column) for column in others}
    vectors = list(dict.fromkeys(column.vector for column in others if column.vector))
    is_mixed = options.metric == "gower"
    if like and like.columns and any(column.title for column in sheet.columns):
        by_label = {column.label: column for column in others}
        used = [by_label.get(label) or only(sheet, label, "a feature") for label in like.columns]
    elif options.columns is not None:
        used = chosen(sheet, options.columns)
    elif len(vectors) > 1:
        remedies = " or ".join(f"--columns {vector}" for vector in vectors)
        raise ValueError(f"it has {len(vectors)} columns of vectors: pass {remedies}")
    elif vectors:
        used = [column for column in others if column.vector]
    elif is_mixed:
        used = [c for c in others if reasons[c] is None or _is_category(sheet, c, reasons[c])]
        _question_identifiers(sheet, [c for c in used if not reasons[c]], name_column is None)
    elif _is_bare_matrix(sheet, others, options):
        used = others
    else:
        used = [column for column in others if reasons[column] is None]
        if len(used) > 1:
            _question_identifiers(sheet, used, name_column is None)
    unused = sorted(set(others) - set(used), key=lambda column: column.place)
    if not used:
        found = ", ".join(f"{column.label}: {reasons[column]}" for column in unused[:6])
        raise ValueError(
            f"no column holds features ({found}). Check --delimiter, or choose with --columns"
        )
    name_column = name_column or _names_among(sheet, {c: reasons[c] for c in unused})
    left_out = {c: reasons[c] or NOT_CHOSEN for c in unused if c is not name_column}
    if options.columns is None and like is None:
        sheet.notes += [
            f"{column.label} is left out, as {reason}: --columns can choose it"
            for column, reason in left_out.items()
            if reason == IDENTIFIER or (reason == TEXT and _may_be_measure(column))
        ]
    labels = None if name_column is None else name_column.cells
    codings: list[Coding] = []
    if is_mixed:
        fitted = like.codings if like else [None] * len(used)
        parts = [_coded(sheet, c, old, options) for c, old in zip(used, fitted, strict=False)]
        values, codings = np.column_stack([part[0] for part in parts]), [part[1] for part in parts]
    else:
        allow_gaps = options.has_distances or options.omit_missing
        values = read_numbers(sheet, used, options.decimal, allow_gaps, _OMIT_ADVICE)
    return Source(
        values,
        sheet.size,
        labels,
        [column.label for column in used],
        None if name_column is None else name_column.label,
        {column.vector or column.label: reason for column, reason in left_out.items()},
        sheet.notes,
        sheet,
        codings=codings,
    )


def mark_results(sheet: Sheet) -> None:
    """What --append added to a table is no feature of it."""
    titles = [
        (column.title or "").rstrip("0123456789").removesuffix("_") for column in sheet.columns
    ]
    for place in (k for k, title in enumerate(titles) if title == CLUSTER):
        for added in APPENDED:
            if titles[place : place + len(added)] == added:
                for column in sheet.columns[place : place + len(added)]:
                    column.reason = RESULT


def _is_category(sheet: Sheet, column: Column, reason: str | None) -> bool:
    """Whether it is text that repeats itself, and neither names nor dates."""
    if reason != TEXT or all(map(_DATE.match, _sample(column))):
        return False
    filled = column.cells.filter(pc.not_equal(column.cells, ""))
    share = 0.9 if column is sheet.columns[0] else 1
    return column.levels is not None or len(filled.unique()) < share * len(filled)


def _coded(
    sheet: Sheet, column: Column, fitted: Coding | None, options: Namespace
) -> tuple[Numbers, Coding]:
    """A column for Gower's distance, with NaN for a blank, and what its numbers stand for."""
    if fitted:
        scale, levels = fitted
    elif column.levels is not None:
        scale, levels = "ordered categories", column.levels
    elif reason_to_leave(sheet, column) in (TEXT, IDENTIFIER):
        scale, levels = "categories", []
    else:
        is_truth = all(cell.lower() in ("true", "false") for cell in _sample(column))
        scale, levels = ("booleans", [False, True]) if is_truth else ("numbers", [])
    if scale in ("numbers", "booleans"):
        return read_numbers(sheet, [column], options.decimal, True)[:, 0], (scale, levels)
    blanks = {""} if sheet.is_typed else {"", "NA", "N/A", "#N/A", "NaN"}
    found = column.cells.unique().to_pylist()
    if spelt := [cell for cell in found if cell and cell in blanks]:
        sheet.notes.append(f"{spelt[0]!r} in {column.label} is a blank, and no category")
    known = list(dict.fromkeys([*levels, *(cell for cell in found if cell not in blanks)]))
    if scale == "ordered categories" and known != levels:
        raise ValueError(f"{column.label} holds {known[-1]!r}, which is not among its {scale}")
    codes = pc.index_in(column.cells, pa.array(known, pa.string())).cast(pa.float64())
    return np.asarray(codes.to_numpy(zero_copy_only=False)), (scale, known)


def _sample(column: Column) -> list[str]:
    """Some of the cells that are present, from all down the column."""
    cells = column.cells
    sample = cells.take(evenly_spaced(min(len(cells), _SAMPLE_ROWS), len(cells))).to_pylist()
    present = [cell for cell in sample if not numerals.is_missing(cell)]
    return present or cells.filter(~numerals.are_missing(cells))[:_SAMPLE_ROWS].to_pylist()


def _rough_values(sheet: Sheet, column: Column) -> Numbers:
    """Its numbers under the likeliest decimal mark, with NaN for what is none."""
    if column.values is not None:
        return column.values
    return numerals.numbers(column.cells, sheet.decimal or ".")


def without_totals(sheet: Sheet) -> Sheet:
    """Skip a first or last row that is titled as a total, if it is the sum or mean of the rest."""
    texts = [column for column in sheet.columns[:_SAMPLE_ROWS] if column.values is None][:3]

    def title(row: int) -> str | None:
        cells = (column.cells[row].as_py() for column in texts)
        return next((cell for cell in cells if re.fullmatch(_TOTAL, cell)), None)

    if sheet.size < 3 or sheet.is_typed:
        return sheet
    first, last = int(bool(title(0))), sheet.size
    while last > max(first + 2, sheet.size - 3) and title(last - 1):
        last -= 1
    rows = [*range(first), *range(last, sheet.size)]
    if not rows:
        return sheet
    values = np.column_stack([_rough_values(sheet, column) for column in sheet.columns])
    if all(_is_total(values[row], values[first:last]) for row in rows):
        sheet.notes += [f"skipped {sheet.where(row)}, a total: {title(row)!r}" for row in rows]
        return sheet.sliced(first, last)
    sheet.notes.append(
        f"{sheet.where(rows[-1])} is named {title(rows[-1])!r}, but is not the sum or the mean "
        "of the other rows, so it is clustered with them"
    )
    return sheet


@np.errstate(all="ignore")
def _is_total(totals: Numbers, values: Numbers) -> bool:
    def rounding(numbers: Numbers) -> Numbers:
        """Half a unit in the last decimal place of each column."""
        fits = [(np.round(numbers, k) == numbers).all(axis=0) for k in range(7)]
        return np.asarray(np.select(fits, [0.5 / 10**k for k in range(7)], 0))

    sums, means = np.nansum(values, axis=0), np.nansum(values, axis=0) / len(values)
    slack = rounding(totals[None]) + 1e-9 * abs(totals)
    # A sum is taken before its terms are rounded for show. Counts are exact.
    shown = rounding(np.nan_to_num(values)) % 0.5 * len(values) ** 0.5
    fits = (abs(totals - sums) <= slack + shown, abs(totals - means) <= slack)
    telling = np.isfinite(totals) & ((totals != 0) | (sums != 0))
    return any(2 * (fit & telling).sum() > telling.sum() for fit in fits)


def _is_bare_matrix(sheet: Sheet, columns: list[Column], options: Namespace) -> bool:
    """Whether every column may hold distances, even one that reads 0, 1, 2 and so on."""
    if len(columns) != sheet.size or reason_to_leave(sheet, columns[0]) == TEXT:
        return False
    across = [_rough_values(sheet, column)[0] for column in columns]
    down = _rough_values(sheet, columns[0])
    return options.has_distances or np.array_equal(across, down) or not np.any(across)


def reason_to_leave(sheet: Sheet, column: Column) -> str | None:
    if column.reason or column.vector:
        return column.reason
    if column.values is None:
        if not (sample := _sample(column)):
            return EMPTY
        if not numerals.is_mostly_numbers(sample):
            return TEXT
        if len(sheet.columns) > 1 and numerals.matching(column.cells, r"0\d+").any():
            return IDENTIFIER
    title, is_first = words(column.title or ""), column is sheet.columns[0]
    is_index = (is_first and column.title == "") or _IDENTIFIER_TITLE.fullmatch(title)
    may_count = column.title is not None and _COUNTER_TITLE.fullmatch(title)
    if len(sheet.columns) == 1 or not (is_index or may_count):
        return None
    values = _rough_values(sheet, column)
    if _counts(values):
        return ROW_NUMBERS
    return (
        IDENTIFIER
        if is_index and not (np.nan_to_num(values, posinf=0, neginf=0) % 1).any()
        else None
    )


def _counts(values: Numbers) -> bool:
    if len(values) < 3 or not float(values[0]).is_integer():
        return False
    return all(
        np.array_equal(part, float(values[0]) + np.arange(len(part)))
        for part in (values[:3], values)
    )


def _question_identifiers(sheet: Sheet, used: list[Column], may_ask: bool) -> None:
    """Ask about a first column that counts, and report others that may not be measures."""
    for column in used[:_SAMPLE_ROWS]:
        values, is_first = _rough_values(sheet, column), column is sheet.columns[0]
        is_counter = _counts(values) and column.title not in ("x", "X", "y", "Y")
        if is_counter and is_first and may_ask and not sheet.is_typed:
            raise ValueError(
                f"{column.label} counts up by one, so it may number the rows or be a feature: "
                f"pass --names {sheet.choice(column)} or --columns {sheet.choice(*used)}"
            )
        top = values[:_SAMPLE_ROWS].astype(float)
        is_code = len(top) > 4 and all(map(float.is_integer, top)) and len(set(top)) == len(top)
        is_long = top.min() >= 10_000 and len(f"{top.min():.0f}") == len(f"{top.max():.0f}")
        if (is_counter and len(top) > 4) or (is_code and (is_first or is_long)):
            sheet.notes.append(
                f"{column.label} is used, but may be an identifier: if so, pass "
                f"--names {sheet.choice(column)}"
            )


def _may_be_measure(column: Column) -> bool:
    sample = _sample(column)
    return 4 * sum(bool(_MEASURE.fullmatch(cell)) for cell in sample) > len(sample)


def words(title: str) -> str:
    """A title without its case and punctuation: "SampleID" and "sample_id" are alike."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower()))


def _names_among(sheet: Sheet, unused: dict[Column, str | None]) -> Column | None:
    """The first column that tells the rows apart; row numbers only if nothing else does."""
    candidates = [column for column, reason in unused.items() if reason in (TEXT, IDENTIFIER)]
    leading = [column for column in candidates if column is sheet.columns[0]]
    # A repeated name does not make a leading column of names any less so.
    if leading and 2 * len((top := leading[0].cells[:10_000]).unique()) > len(top):
        return leading[0]
    # A frame's index comes first, and dates last.
    candidates.sort(key=lambda c: (c.reason != IDENTIFIER, bool(_DATE.match(c.cells[0].as_py()))))
    distinct = (column for column in candidates if len(column.cells.unique()) == sheet.size)
    counters = [column for column, reason in unused.items() if reason == ROW_NUMBERS]
    return next(distinct, None) or next(iter(counters + leading), None)


def chosen(sheet: Sheet, text: str) -> list[Column]:
    parts = [text] if _titled(sheet, text) else [part.strip() for part in text.split(",")]
    columns = [column for part in parts for column in _matching(sheet, part)]
    if len(set(columns)) < len(columns):
        raise ValueError(f"{text} names a column twice")
    return columns


def only(sheet: Sheet, text: str, option: str) -> Column:
    columns = _matching(sheet, text)
    if len(columns) > 1:
        raise ValueError(f"{option} must be one column, but {text!r} is {len(columns)}")
    return columns[0]


def _titled(sheet: Sheet, text: str) -> list[Column]:
    titled = [column for column in sheet.columns if column.title]
    key = words(text).replace(" ", "")
    return [column for column in titled if column.title == text] or [
        column
        for column in titled
        if "," not in text and key and words(column.label).replace(" ", "") == key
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
    found = found or [column for column in sheet.columns if column.vector == text]
    if not found:
        labels = list(dict.fromkeys(column.vector or column.label for column in sheet.columns))
        shown = difflib.get_close_matches(text, labels) if len(labels) > 12 else labels
        raise ValueError(
            f"it has no column {text!r}; its {len(labels)} columns include "
            + ", ".join(shown or labels[:12])
        )
    return found


def read_numbers(
    sheet: Sheet,
    columns: Sequence[Column],
    decimal: str | None,
    allow_gaps: bool = False,
    for_gaps: str = "",
) -> Numbers:
    """The columns side by side. Raises ValueError, naming the cell, unless all are numbers.

    `for_gaps` is further advice for a cell that is blank.
    """
    start = columns[0].offset or 0
    if sheet.block is not None and all(c.offset == k for k, c in enumerate(columns, start)):
        values = sheet.block[:, start : start + len(columns)]
    else:
        mark = decimal or sheet.decimal or _decimal_mark(sheet, columns)
        values = np.column_stack(
            [numerals.numbers(c.cells, mark) if c.values is None else c.values for c in columns]
        )
    with np.errstate(all="ignore"):
        is_suspect = ~np.isfinite(values.sum(axis=0))
    for place, column in enumerate(columns):
        if is_suspect[place] and not (allow_gaps and column.values is not None):
            is_bad = ~np.isfinite(values[:, place])
            if allow_gaps:
                is_bad &= ~numerals.are_missing(column.cells)
            if is_bad.any():
                row = int(is_bad.argmax())
                advice = for_gaps if numerals.is_missing(column.cells[row].as_py()) else ""
                raise ValueError(_complaint(sheet, column, row, int(is_bad.sum())) + advice)
        if column.values is None:
            _require_all_percentages(sheet, column, np.isfinite(values[:, place]))
    return values


def _decimal_mark(sheet: Sheet, columns: Sequence[Column]) -> str:
    texts = [column for column in columns if column.values is None]
    has_commas = any(pc.any(pc.match_substring(c.cells, ",")).as_py() for c in texts)
    # Those who separate by semicolons may write a thousand as 1.000.
    if not has_commas and sheet.delimiter != ";":
        return "."
    if mark := numerals.proven_mark(column.cells for column in texts):
        return mark
    for column in texts:
        by_point, by_comma = (numerals.numbers(column.cells, mark) for mark in ".,")
        for row in np.flatnonzero((by_point < by_comma) | (by_point > by_comma))[:1].tolist():
            raise ValueError(
                f"{sheet.cell(row, column)} holds {column.cells[row].as_py()!r}, which could be "
                f"{by_point[row]:g} or {by_comma[row]:g}: pass --decimal . or --decimal ,"
            )
    return "."


def _complaint(sheet: Sheet, column: Column, row: int, count: int) -> str:
    cell = column.cells[row].as_py()
    if column.vector:
        fault = "has no finite number: the vector is missing, has a gap, or has another length"
    elif not cell:
        fault = "is empty"
    elif numerals.is_number(cell) and ("," in cell or "." in cell):
        fault = f"holds {cell[:40]!r}, whose decimal mark is not that of the other cells"
    else:
        fault = f"holds {cell[:40]!r}, which is no finite number"
    more = f" (and {count - 1:,} more in that column)" if count > 1 else ""
    return (
        f"{sheet.cell(row, column)} {fault}{more}. "
        "Correct it, delete that row, or choose other --columns"
    )


def _require_all_percentages(sheet: Sheet, column: Column, is_present: Numbers) -> None:
    marks = np.asarray(pc.match_substring(column.cells, "%"))
    if marks.any() and (is_present & ~marks).any():
        with_sign, without = int(marks.argmax()), int((is_present & ~marks).argmax())
        raise ValueError(
            f"{sheet.cell(with_sign, column)} holds {column.cells[with_sign].as_py()!r}, but "
            f"{sheet.where(without)} {column.cells[without].as_py()!r}: "
            "write all of them as percentages, or none"
        )
