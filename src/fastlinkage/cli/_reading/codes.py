"""Tables of codes, such as allele profiles, whose cells are only compared for equality."""

import re
import shlex
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlinkage._util.types import Floats
from fastlinkage.cli._arrow import as_text, reals, without
from fastlinkage.cli._reading import numerals, roles
from fastlinkage.cli._reading.lookup import words
from fastlinkage.cli._reading.request import Request
from fastlinkage.cli._reading.roles import EMPTY, IDENTIFIER, TEXT
from fastlinkage.cli._reading.sheet import Column, Sheet
from fastlinkage.cli._reading.values import without_codes

# chewBBACA writes these where it called no allele, and INF-7 where it first met allele 7.
_NO_CALL = re.compile("P?LNF|PLOT[35]?|LOTSC|NIPH(EM)?|ALM|ASM|PAMA")
_WHOLE = r"^(?:INF-)?(-?\d{1,15})(?:\.0*)?$"
# It writes *7 for an allele that the shared schema does not have yet.
_LOCAL_ALLELE = re.compile(r"\*\d+")
_LARGEST_WHOLE = 1e15
_SEQUENCE_TITLE = re.compile(r"(.* )?(seq|sequence|alignment|haplotype)")
# Genotypes and grades count from 0, but have few values. Alleles count from 1, and have many.
_MAX_GRADE = 9


def default_columns(sheet: Sheet, reasons: dict[Column, str | None]) -> list[Column]:
    """The columns of codes, where --columns does not choose them. `reasons` is corrected."""
    texts = [c for c, reason in reasons.items() if reason == TEXT and not roles.holds_dates(c)]
    if sequences := [c for c in texts if _SEQUENCE_TITLE.fullmatch(words(c.title))]:
        return sequences[:1]
    first = sheet.columns[0]
    if first in texts and len(reasons) > 1 and 2 * len(first.cells.unique()) > sheet.size:
        texts.remove(first)
    # A sequence type stands for the whole profile, so it would count each difference again.
    reasons |= {column: IDENTIFIER for column in reasons if column.title == "ST"}
    reasons |= {c: IDENTIFIER for c in reasons if words(c.title).split()[-1:] == ["year"]}
    codes = {column for column, reason in reasons.items() if reason in (None, EMPTY)}
    codes |= {column for column in texts if any(map(_is_allele, column.sample))}
    # Among numbered alleles, a column of words describes the rows, as a country does.
    codes |= set(texts) if len(set(texts) - codes) >= len(codes) else set()
    return [column for column in reasons if column in codes]


def _is_allele(cell: str) -> bool:
    return bool(re.match(_WHOLE, cell) or _NO_CALL.fullmatch(cell))


def read_codes(
    sheet: Sheet, columns: list[Column], known: Sequence[str], request: Request
) -> tuple[Floats, list[str]]:
    """A number for each cell, or NaN for a blank; and the codes that are not whole numbers.

    A whole number stands for itself. Any other code is its place in that list, plus a half. The
    list starts with `known`, so that two files can be compared.
    """
    request.refuse("read as codes", "decimal")
    places = {word: place for place, word in enumerate(known)}
    values = np.empty((sheet.size, len(columns)), order="F")
    for column, out in zip(columns, values.T, strict=True):
        if column.vectors is not None:
            raise ValueError(f"{column.label} holds lists: give each code a column of its own")
        if column.is_real:
            out[:] = reals(column.data)
        if not column.is_real or (abs(out) >= _LARGEST_WHOLE).any() or not roles.are_whole(out):
            out[:] = _numbered(column, places)
        whole = [code for code in column.na if re.match(_WHOLE, code)]
        out[:] = without_codes(out, whole)
    _question_blanks(sheet, values, list(places), request)
    return values, list(places)


def _numbered(column: Column, places: dict[str, int]) -> Floats:
    cells = pc.utf8_trim_whitespace(as_text(column.data))
    distinct = cells.unique()
    plain = numerals.in_ascii(distinct)
    is_whole = pc.match_substring_regex(plain, _WHOLE)
    digits = without(pc.replace_substring_regex(plain, _WHOLE, r"\1"), pc.invert(is_whole))
    numbers = np.array(digits.cast(pa.float64()))
    for k in np.flatnonzero(np.isnan(numbers) & ~column.are_missing(distinct)).tolist():
        numbers[k] = places.setdefault(distinct[k].as_py().removeprefix("INF-"), len(places)) + 0.5
    return np.asarray(numbers[np.asarray(pc.index_in(cells, distinct))])


def _question_blanks(sheet: Sheet, values: Floats, found: list[str], request: Request) -> None:
    """A code for a missing value would be counted as one more allele."""

    def with_codes(codes: list[str]) -> str:
        return f"pass --na {shlex.quote(','.join([*filter(None, request.na or ()), *codes]))}"

    if uncalled := sorted(filter(_NO_CALL.fullmatch, found)):
        raise ValueError(
            f"it has {', '.join(uncalled)}, which chewBBACA writes where it called no allele: "
            + with_codes(uncalled)
        )
    if request.na is None and (suspects := _suspects(sheet, values, found)):
        raise ValueError(
            f"it has the code {' and '.join(suspects)}, which would differ from every other. If "
            f"that stands for a missing value, {with_codes(suspects)}. If not, pass --na NA"
        )


def _suspects(sheet: Sheet, values: Floats, found: list[str]) -> list[str]:
    """The codes that are often written for a blank, and that stand out from the others here."""
    if {*"ACGTN"} <= {*found} <= {*"ACGTNRYSWKMBDHV"}:
        return ["N"]
    low, high = (extreme.reduce(values, axis=None) for extreme in (np.fmin, np.fmax))
    # chewBBACA titles its names FILE, and the tables of MLST have a sequence type.
    is_typing = sheet.columns[0].title == "FILE" or any(c.title == "ST" for c in sheet.columns)
    has_alleles = high > max(_MAX_GRADE, len(found)) or is_typing
    suspects = []
    # Signs, such as -1, 0 and 1, go as far below zero as above it.
    if low < 0 and low != -high and not ((values > low) & (values < 0)).any():
        suspects.append(f"{low:.0f}")
    if has_alleles and (low == 0 or (suspects and (values == 0).any())):
        suspects.append("0")
    if has_alleles and len(found) <= _MAX_GRADE and all(map(numerals.is_text, found)):
        suspects += [word for word in found if not _LOCAL_ALLELE.fullmatch(word)]
    return suspects
