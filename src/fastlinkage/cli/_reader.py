"""The one way from a file to something to cluster."""

import io
import math
import re
import sys
import warnings
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fastlinkage._util.extras import optional_import
from fastlinkage.cli._columns import choose_features
from fastlinkage.cli._delimited import split_rows
from fastlinkage.cli._distances import labelled_matrix, phylip_matrix
from fastlinkage.cli._layout import find_table
from fastlinkage.cli._numbers import Stored, is_number
from fastlinkage.cli._sheet import Column, Row, Sheet, Source, numbered


def read(options: Namespace) -> Source:
    suffix = Path(options.file).suffix.lower()
    if options.sheet is not None and suffix not in (".xlsx", ".xlsm"):
        raise ValueError("--sheet is only for an xlsx workbook")
    if suffix in (".xls", ".ods", ".numbers", ".npz", ".json", ".gz", ".zip"):
        raise ValueError(f"{suffix} files are not read: save it as CSV, xlsx, Parquet or .npy")
    try:
        with warnings.catch_warnings():
            # They are about styles and extensions, which do not change the cells.
            warnings.filterwarnings("ignore", module="openpyxl")
            found = _READERS.get(suffix, _read_text)(options)
        if isinstance(found, Source):
            return found
        return labelled_matrix(found, options) or choose_features(found, options)
    except ValueError as error:
        name = "standard input" if options.file == "-" else options.file
        raise ValueError(f"{name}: {error}") from error


def _read_text(options: Namespace) -> Sheet | Source:
    data = sys.stdin.buffer.read() if options.file == "-" else Path(options.file).read_bytes()
    try:
        text = data.decode(options.encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"line {line} is not {error.encoding.upper()} text: save the file as UTF-8, or name "
            "its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from error
    suffix = Path(options.file).suffix.lower()
    matrix = phylip_matrix(text, is_certain=suffix in (".phy", ".phylip"))
    if matrix is not None:
        return matrix
    rows, delimiter = split_rows(text, options.delimiter, may_be_spaced=suffix != ".csv")
    return replace(find_table(rows, "line", options.header), delimiter=delimiter)


def _read_workbook(options: Namespace) -> Sheet:
    openpyxl = optional_import("openpyxl", "xlsx", "Reading a workbook")
    data = io.BytesIO(Path(options.file).read_bytes())
    try:
        book = openpyxl.load_workbook(data, read_only=True, data_only=True)
    except Exception as error:  # a damaged file raises whatever its zip or XML reader does
        raise ValueError(f"it is no xlsx workbook, or it is damaged ({error})") from error
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if options.sheet not in (None, *sheets):
        raise ValueError(f"it has no sheet {options.sheet!r}, only {', '.join(map(repr, sheets))}")
    visible = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible"]
    titles = visible if options.sheet is None else [options.sheet]
    rows: list[Row] = []
    for title in titles:
        # Some programs record a wrong size, and rows beyond it would be lost.
        sheets[title].reset_dimensions()
        rows = [(line, list(map(_shown, row))) for line, row in enumerate(sheets[title].rows, 1)]
        # A cover sheet is passed over.
        if sum(any(map(is_number, cells)) for _, cells in rows[:100]) > 1:
            break
    table = find_table(rows, "row", options.header)
    if len(titles) > 1:
        table.notes.append(f"read the sheet {title!r}; --sheet chooses another")
    return table


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, float):
        return Stored(value)
    if type(value) is int and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value).strip()


def _read_parquet(options: Namespace) -> Sheet:
    parquet = optional_import("pyarrow.parquet", "parquet", "Reading Parquet")
    types = optional_import("pyarrow.types", "parquet", "Reading Parquet")
    with open(options.file, "rb") as file:
        table = parquet.ParquetFile(file).read()
    columns: list[Column] = []
    for title, data in zip(table.column_names, table.columns, strict=True):
        kind, place = data.type, len(columns) + 1
        if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
            vectors = data.to_numpy()
            if len({np.shape(vector) for vector in vectors}) == 1 and _is_real(vectors[0]):
                columns += [
                    Column(place + k, f"{title}[{k}]", values=values)
                    for k, values in enumerate(np.stack(vectors).T)
                ]
                continue
        if types.is_floating(kind):
            columns.append(Column(place, title, values=data.to_numpy()))
        else:
            cells = ["" if value is None else str(value) for value in data.to_pylist()]
            columns.append(Column(place, title, cells))
    if not table.num_rows:
        raise ValueError("it has no rows")
    return Sheet(columns, range(1, table.num_rows + 1))


def _is_real(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "biuf"


def _read_array(options: Namespace) -> Sheet | Source:
    try:
        values = np.lib.format.open_memmap(options.file, "r")
    except OSError:
        raise
    except Exception as error:  # a damaged header raises whatever Python's own parser does
        raise ValueError(f"it is no .npy array of numbers, or it is damaged ({error})") from error
    if not _is_real(values) or values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"it holds {values.dtype} of shape {values.shape}, not a table of numbers")
    if values.ndim == 1:
        if options.metric != "precomputed":
            raise ValueError(
                "it has one dimension: pass --metric precomputed if it is a condensed distance "
                "vector, or save it as a column"
            )
        return Source(values, numbered((1 + math.isqrt(1 + 8 * len(values))) // 2), None)
    if options.columns is None and options.names is None:
        titles = [f"column {place}" for place in numbered(values.shape[1])]
        is_matrix = options.metric == "precomputed"
        return Source(values, numbered(len(values)), None if is_matrix else titles)
    columns = [Column(place, None, values=column) for place, column in enumerate(values.T, 1)]
    return Sheet(columns, range(1, len(values) + 1))


_READERS = {
    ".xlsx": _read_workbook,
    ".xlsm": _read_workbook,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".npy": _read_array,
}
