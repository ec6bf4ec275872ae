"""The user's own table with the results beside it, and any table as the bytes of a file."""

import datetime
import importlib
import io
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import count
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlinkage._util.extras import optional_import
from fastlinkage.cli._arrow import as_text, holds_floats_in_lists, spelt, without
from fastlinkage.cli._output import Content
from fastlinkage.cli._reading import numerals
from fastlinkage.cli._reading.numerals import Cells
from fastlinkage.cli._reading.sheet import Column, Sheet, Source
from fastlinkage.cli._reading.values import decimal_mark, read_numbers

ArrowTable: TypeAlias = Any

# A spreadsheet runs a cell that starts so, unless it is a number.
_FORMULA, _SIGNED_NUMBER = r"^\s*[=@+-]", r"\s*[+-][\d.,'$€£¥₹ ]*(?:%|[eE][+-]?\d+|[iI]nf)?\s*"
_UNFIT_FOR_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# The middle of what a spreadsheet would read as the code of a character, such as _x0041_.
_IN_ESCAPE = re.compile("(?<=_x)(?=[0-9A-Fa-f]{4}_)")
_MAX_SHEET_CELL_LENGTH = 32_767
_MAX_SHEET_ROWS, _MAX_SHEET_COLUMNS = 1_048_575, 16_384
_BATCH_CELLS, _GROUP_BYTES = 1 << 20, 32 << 20


def own_table(source: Source, suffix: str) -> ArrowTable:
    """The file's rows and columns, to be written in the format of `suffix`."""
    sheet = source.sheet
    if sheet is None:
        names = {} if source.labels is None else {"name": source.labels}
        if source.columns is None or not isinstance(source.values, np.ndarray):
            return pa.table({"name": source.name_cells})
        return pa.table([*names.values(), *source.values.T], [*names, *source.columns])
    table = sheet.original()
    if sheet.delimiter is None:
        return table
    is_typed, arrays = suffix in (".xlsx", ".parquet"), table.columns
    coded = zip(source.columns or (), source.codings, strict=False)
    categories = {label for label, (scale, _) in coded if scale.endswith("categories")}
    features = [column for column in source.used if column.label not in categories]
    features = [] if source.has_strings or source.words is not None else features
    mark, is_feature = decimal_mark(sheet, features), set(features).__contains__
    strings = source.used if source.has_strings else ()
    for place, column in enumerate(sheet.columns):
        # The results have decimal points, so the features must too, for the file to be read again.
        if is_feature(column) and (is_typed or mark == ","):
            arrays[place] = _as_numbers(replace(sheet, decimal=mark), column)
        elif is_typed and column.cells is not source.labels and column not in strings:
            arrays[place] = _typed_without_loss(column.data)
    return pa.table(arrays, table.column_names)


def _as_numbers(sheet: Sheet, column: Column) -> Any:
    """A feature of a text file, as the numbers that were clustered."""
    # A float would lose a code's zeros and a long number's digits, and true would become 1.0.
    if numerals.matching(column.cells, r"-?\d*|(?i:true|false)").all():
        return _typed_without_loss(column.cells)
    values = read_numbers(sheet, [column])
    if column.vectors is not None:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    return pa.array(values[:, 0], from_pandas=True)


def _typed_without_loss(cells: Cells) -> Any:
    """The cells as numbers or booleans if they can be written from those again, or else as text."""
    present = without(cells, pc.equal(cells, ""))
    distinct = present.unique().drop_null()
    for kind in (pa.int64(), pa.float64(), pa.bool_()) if len(distinct) else ():
        with suppress(pa.ArrowInvalid):
            distinct[:1].cast(kind)  # which fails quickly
            values = distinct.cast(kind)
            is_respelt = pc.not_equal(as_text(values), pc.utf8_lower(distinct))
            # Python and pandas write 2.0 and 1e-05, where Arrow writes 2 and 0.00001.
            spellings = map(repr, values.filter(is_respelt).to_pylist())
            is_kept = list(spellings) == distinct.filter(is_respelt).to_pylist()
            is_finite = np.isfinite(np.asarray(values)).all()
            if is_kept and is_finite and len(values.unique()) == len(distinct):
                return present.cast(kind)
    return cells


def appended(table: ArrowTable, results: Mapping[str, Any], notes: list[str]) -> ArrowTable:
    """If a title is taken, those of the results are all numbered, as cluster_2 is."""
    endings = ("" if k == 1 else f"_{k}" for k in count(1))
    taken = {title.lower() for title in table.column_names}
    ending = next(e for e in endings if taken.isdisjoint(title + e for title in results))
    if ending:
        notes.append(f"a title was taken, so the new columns' titles end in {ending}")
    for title, values in results.items():
        table = table.append_column(title + ending, values)
    return table


def table_content(table: ArrowTable, suffix: str, notes: list[str]) -> Content:
    if suffix == ".xlsx":
        return _workbook_bytes(table)
    if suffix != ".parquet":
        return _text_bytes(table, "\t" if suffix == ".tsv" else ",", notes)
    for place, field in enumerate(table.schema):
        # Parquet holds neither a worksheet's column of several types, nor a record of no fields.
        if pa.types.is_union(field.type) or "struct<>" in str(field.type):
            table = table.set_column(place, field.name, as_text(table[place]))
    settings = {}
    if lists := [column for column in table.columns if holds_floats_in_lists(column.type)]:
        # Vectors neither repeat nor compress, and the writer holds a whole group of rows.
        others = [field.name for field in table.schema if not holds_floats_in_lists(field.type)]
        n_rows = _GROUP_BYTES * len(table) // max(sum(column.nbytes for column in lists), 1)
        settings = {
            "use_dictionary": others,
            "write_statistics": others,
            "compression": dict.fromkeys(others, "snappy"),
            "row_group_size": max(n_rows, 1),
        }
    return partial(importlib.import_module("pyarrow.parquet").write_table, table, **settings)


def _text_bytes(table: ArrowTable, delimiter: str, notes: list[str]) -> bytes:
    """Arrow's own writer would quote every string, and so every number that it only copies."""
    formulas: list[str] = []

    def written(values: Any) -> Cells:
        cells = as_text(values)
        if pa.types.is_floating(values.type):
            return pc.replace_substring_regex(cells, r"^(-?\d+)$", r"\1.0")
        if pa.types.is_integer(values.type):
            return cells
        is_formula = np.asarray(pc.match_substring_regex(cells, _FORMULA))
        if is_formula.any():
            is_formula = is_formula & ~numerals.matching(cells, _SIGNED_NUMBER)
            formulas.extend(cells.filter(is_formula)[:1].to_pylist())
            cells = pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)
        needs_quotes = pc.match_substring_regex(cells, f'["\r\n{delimiter}]')
        if not pc.any(needs_quotes).as_py():
            return cells
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
        return pc.if_else(needs_quotes, quoted, cells)

    parts = [delimiter.join(written(pa.array(table.column_names)).to_pylist()).encode()]
    for batch in table.to_batches(max(_BATCH_CELLS // table.num_columns, 1024)):
        if lines := pc.binary_join_element_wise(*map(written, batch.columns), delimiter):
            parts.append(b"\n".join(lines.cast(pa.binary()).to_pylist()))
    if formulas:
        notes.append(
            f"an apostrophe keeps a spreadsheet from running text such as {formulas[0][:40]!r}; "
            "an .xlsx or .parquet file needs none"
        )
    return b"\n".join([*parts, b""])


def _workbook_bytes(table: ArrowTable) -> bytes:
    if table.num_rows > _MAX_SHEET_ROWS or table.num_columns > _MAX_SHEET_COLUMNS:
        raise ValueError(
            "{:,} rows of {:,} columns do not fit a worksheet: write a .csv or .parquet "
            "file".format(*table.shape)
        )
    openpyxl = optional_import("openpyxl", "xlsx", "Writing a workbook")
    rich_text = optional_import("openpyxl.cell.rich_text", "xlsx", "Writing a workbook")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("fastlinkage")
    sheet.freeze_panes = "A2"

    def cell_of(value: Any) -> Any:
        if not _is_text_in_a_sheet(value):
            if not isinstance(value, float) or float(f"{value:.16g}") == value:
                return value
            cell = openpyxl.cell.WriteOnlyCell(sheet, repr(value))  # openpyxl keeps 16 digits
            cell.data_type = "n"
            return cell
        text = spelt(value)
        if _UNFIT_FOR_XML.search(text) or len(text) > _MAX_SHEET_CELL_LENGTH:
            raise ValueError(f"a worksheet cannot hold the text {text[:40]!r}: write a .csv file")
        # Every program joins runs of text, though not all of them read escapes.
        runs = _IN_ESCAPE.split(text)
        # XML would read a carriage return as a line feed.
        runs = [run.replace("\r", "_x000D_") for run in runs]
        cell = openpyxl.cell.WriteOnlyCell(
            sheet, rich_text.CellRichText(runs) if runs[1:] else runs[0]
        )
        cell.data_type, cell.number_format = "s", "@"
        return cell

    data = io.BytesIO()
    try:
        sheet.append(list(map(cell_of, table.column_names)))
        for batch in table.to_batches(1024):
            for row in zip(*map(_python_values, batch.columns), strict=True):
                sheet.append([None if v in (None, "") or v != v else cell_of(v) for v in row])
        sheet.close()
        book.save(data)
    except Exception as error:
        # The sheet goes through a temporary file, which would fail again when it is collected.
        for _ in range(2):
            with suppress(Exception):
                sheet.close()
        if isinstance(error, ValueError):
            raise
        raise OSError(f"the workbook's temporary file could not be written ({error})") from error
    return data.getvalue()


def _python_values(column: Any) -> list[Any]:
    """A worksheet's times end at milliseconds, so a column of finer ones is given as text."""
    kind = column.type
    if getattr(kind, "unit", None) in ("us", "ns"):
        coarse = {
            "timestamp": pa.timestamp("ms", getattr(kind, "tz", None)),
            "duration": pa.duration("ms"),
        }
        try:
            column = column.cast(coarse.get(str(kind).partition("[")[0], pa.time32("ms")))
        except pa.ArrowInvalid:
            column = as_text(column)
    return list(column.to_pylist())


def _is_text_in_a_sheet(value: Any) -> bool:
    """A worksheet shows 15 digits of a number, and has no time zones and no times before 1900."""
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) > 15
    if isinstance(value, datetime.timedelta):
        return value < datetime.timedelta(0)
    if isinstance(value, datetime.date | datetime.time):
        return getattr(value, "tzinfo", None) is not None or getattr(value, "year", 1900) < 1900
    return not (isinstance(value, float) and math.isfinite(value))
