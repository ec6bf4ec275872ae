"""Choosing the columns to cluster and the one that names the rows, and reading them."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlinkage._input.metrics import METRICS
from fastlinkage._input.metrics.gower import Coding
from fastlinkage._util.types import Numbers
from fastlinkage.cli._reading import codes, roles, strings
from fastlinkage.cli._reading.lookup import chosen, only
from fastlinkage.cli._reading.places import coordinates
from fastlinkage.cli._reading.request import Request
from fastlinkage.cli._reading.roles import IDENTIFIER, NOT_CHOSEN, TEXT, reason_to_leave
from fastlinkage.cli._reading.sheet import SAMPLE_ROWS, Column, Sheet, Source
from fastlinkage.cli._reading.values import read_numbers, rough_numbers

_MEASURE = re.compile(r"[<>~≈≤≥]? ?-?[.,]?\d[\d.,]* ?[^\d:]{0,8}")
# Other spellings of a missing number, such as "none" and "-", may well be categories.
_BLANK_CATEGORIES = "NA", "N/A", "#N/A", "NaN"


def choose_features(sheet: Sheet, request: Request, like: Source | None = None) -> Source:
    """`like` is an earlier file, whose features these must be."""
    name_column = None if request.names is None else only(sheet, request.names, "--names")
    others = [column for column in sheet.columns if column is not name_column]
    reasons = {column: reason_to_leave(sheet, column) for column in others}
    if request.apart and (apart := only(sheet, request.apart, "--apart")) in reasons:
        reasons[apart] = "for --apart"
    notes = list(sheet.notes)
    if like and like.used and any(column.title for column in sheet.columns):
        by_label = {column.label: column for column in others}
        used = [by_label.get(c.label) or only(sheet, c.label, "a feature") for c in like.used]
    elif request.may_have_text and len(sheet.columns) == 1 and (like or not request.columns):
        used = sheet.columns
    else:
        if request.columns is None:
            used = _default_features(sheet, reasons, request, notes)
        else:
            used = chosen(sheet, request.columns)
        if request.metric == "haversine":
            used = coordinates(sheet, used, request.columns)
    unused = sorted(set(others) - set(used), key=lambda column: column.place)
    is_one_text = len(used) == 1 and reason_to_leave(sheet, used[0]) == TEXT
    has_strings = request.has_strings or (request.metric == "mismatches" and is_one_text)
    namers = {column: reasons[column] for column in unused}
    namers = strings.naming_columns(namers, used[0]) if has_strings else namers
    name_column = name_column or roles.names_among(sheet, namers)
    left_out = {c: reasons[c] or NOT_CHOSEN for c in unused if c is not name_column}
    if (
        request.columns is None
        and like is None
        and request.metric != "haversine"
        and not has_strings
    ):
        notes += [
            f"{column.label} is left out, as {reason}: --columns can choose it"
            for column, reason in left_out.items()
            if reason == IDENTIFIER or (reason == TEXT and _may_be_measure(column))
        ]

    codings: list[Coding] = []
    labels, words = None if name_column is None else name_column.cells, None
    values: Any
    if has_strings:
        strings.require_known_header(sheet, request)
        values = strings.read_strings(sheet, used, request)
        labels = values if labels is None else labels
    elif request.metric == "mismatches":
        values, words = codes.read_codes(sheet, used, (like and like.words) or (), request)
    elif request.metric == "gower":
        values, codings = _coded_table(sheet, used, like, notes)
    else:
        definition = METRICS.get(request.metric or "euclidean")
        may_omit = definition is None or "nan_policy" in definition.parameters
        allows_gaps = bool(request.has_distances or request.omit_missing)
        values = read_numbers(sheet, used, allows_gaps, "--omit-missing" if may_omit else None)
    return Source(
        values,
        sheet.size,
        labels,
        [label for column in used for label in column.labels],
        None if name_column is None else name_column.label,
        {column.label: reason for column, reason in left_out.items()},
        notes,
        sheet,
        used,
        codings=codings,
        words=words,
    )


def _default_features(
    sheet: Sheet, reasons: dict[Column, str | None], request: Request, notes: list[str]
) -> list[Column]:
    """The features where --columns does not choose them."""
    if request.has_strings or sheet.is_fasta:
        return [strings.default_column(sheet, reasons)]
    numeric = [column for column, reason in reasons.items() if reason is None]
    vectors = [column for column in numeric if column.vectors is not None]
    if request.metric == "haversine" and len(numeric) > len(vectors) + 1:
        return [column for column in numeric if column not in vectors]
    if len(vectors) > 1:
        remedies = " or ".join(f"--columns {sheet.name_in_option(c)}" for c in vectors)
        raise ValueError(f"it has {len(vectors)} columns of vectors: pass {remedies}")
    if vectors:
        return vectors
    used = numeric
    if request.metric == "gower":
        used = [c for c, reason in reasons.items() if not reason or _is_category(sheet, c, reason)]
    elif request.metric == "mismatches":
        used = codes.default_columns(sheet, reasons)
    elif _is_bare_matrix(sheet, reasons, request):
        return list(reasons)
    if not used:
        found = ", ".join(f"{c.label}: {reason}" for c, reason in list(reasons.items())[:6])
        check = "Check --delimiter and --skip-rows, or choose" if sheet.delimiter else "Choose them"
        raise ValueError(
            f"no column holds features ({found}). {check} with --columns. To cluster text, pass "
            "--metric normalized_levenshtein"
        )
    for column in numeric[:SAMPLE_ROWS] if len(used) > 1 else ():
        is_first = column is sheet.columns[0]
        may_count = is_first and not sheet.is_typed and request.names is None
        if may_count and request.site_table and _may_number_customers(sheet, column):
            raise ValueError(
                f"{column.label!r} may number the customers or be a site: pass --names "
                f"{sheet.choice(column)} or --columns {sheet.choice(*used)}"
            )
        if may_count and is_counter(sheet, column):
            raise ValueError(
                f"{column.label!r} counts up by one, so it may number the rows or be a feature: "
                f"pass --names {sheet.choice(column)} or --columns {sheet.choice(*used)}"
            )
        if may_be_identifier(sheet, column):
            notes.append(
                f"{column.label} is used, but may be an identifier: if so, pass "
                f"--names {sheet.choice(column)}"
            )
    return used


def is_counter(sheet: Sheet, column: Column) -> bool:
    is_axis = column.title in ("x", "X", "y", "Y")
    return not is_axis and roles.counts_up(rough_numbers(sheet, column))


def _may_number_customers(sheet: Sheet, column: Column) -> bool:
    return roles.are_whole(rough_numbers(sheet, column)) and roles.is_distinct(column)


def may_be_identifier(sheet: Sheet, column: Column) -> bool:
    """Whether it has distinct whole numbers that come first, count up, or are all equally long."""
    top = rough_numbers(sheet, column, SAMPLE_ROWS).astype(float)
    if len(top) < 5 or not all(map(float.is_integer, top)) or len(set(top)) < len(top):
        return False
    is_long = top.min() >= 10_000 and len(f"{top.min():.0f}") == len(f"{top.max():.0f}")
    return bool(is_long) or column is sheet.columns[0] or is_counter(sheet, column)


def _may_be_measure(column: Column) -> bool:
    return 4 * sum(bool(_MEASURE.fullmatch(cell)) for cell in column.sample) > len(column.sample)


def _is_bare_matrix(sheet: Sheet, reasons: dict[Column, str | None], request: Request) -> bool:
    """Whether every column may hold distances, even one that reads 0, 1, 2 and so on."""
    columns = list(reasons)
    if len(columns) != sheet.size or reasons[columns[0]] == TEXT or request.site_table:
        return False
    if request.has_distances:
        return True
    across = [rough_numbers(sheet, column, 1)[0] for column in columns]
    return np.array_equal(across, rough_numbers(sheet, columns[0])) or not np.any(across)


def _is_category(sheet: Sheet, column: Column, reason: str) -> bool:
    """Whether it is text that repeats itself, and neither names nor dates."""
    if reason != TEXT or roles.holds_dates(column):
        return False
    filled = column.cells.filter(pc.not_equal(column.cells, ""))
    share = 0.9 if column is sheet.columns[0] else 1
    return column.levels is not None or len(filled.unique()) < share * len(filled)


def _coded_table(
    sheet: Sheet, used: list[Column], like: Source | None, notes: list[str]
) -> tuple[Numbers, list[Coding]]:
    """The columns for Gower's distance, with NaN for a blank, and what their numbers stand for."""
    codings = [_coding(sheet, column) for column in used for _ in column.labels]
    if like and len(like.codings) == len(codings):
        codings = list(like.codings)
    owners = [column for column in used for _ in column.labels]
    is_numeric = np.array([scale in ("numbers", "booleans") for scale, _ in codings])
    values = np.empty((sheet.size, len(owners)))
    if numeric := list(dict.fromkeys(owners[k] for k in np.flatnonzero(is_numeric))):
        values[:, is_numeric] = read_numbers(sheet, numeric)
    for k in np.flatnonzero(~is_numeric):
        column, (scale, levels) = owners[k], codings[k]
        found = column.cells.unique().to_pylist()
        spelt = [] if sheet.is_typed else [cell for cell in found if cell in _BLANK_CATEGORIES]
        notes += [f"{cell!r} in {column.label} is a blank, and no category" for cell in spelt[:1]]
        blanks = {"", *spelt, *column.na}
        known = list(dict.fromkeys([*levels, *(cell for cell in found if cell not in blanks)]))
        if scale == "ordered categories" and known != levels:
            raise ValueError(f"{column.label} holds {known[-1]!r}, which is not among its {scale}")
        values[:, k] = pc.index_in(column.cells, pa.array(known, pa.string())).cast(pa.float64())
        codings[k] = scale, known
    return values, codings


def _coding(sheet: Sheet, column: Column) -> Coding:
    if column.levels is not None:
        return "ordered categories", [level for level in column.levels if level not in column.na]
    if reason_to_leave(sheet, column) in (TEXT, IDENTIFIER):
        return "categories", []
    is_truth = column.vectors is None and all(c.lower() in ("true", "false") for c in column.sample)
    return ("booleans", [False, True]) if is_truth else ("numbers", [])
