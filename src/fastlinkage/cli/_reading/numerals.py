"""Numbers, and the lack of one, as people and spreadsheets write them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlinkage._util.types import Floats
from fastlinkage.cli._arrow import without

Cells: TypeAlias = Any  # an Arrow array of strings

# Each pattern is for Python, on a sample of cells, and for Arrow's RE2, on whole columns.
_MISSING = r"(?i:|na|n/a|nan|null|none|-|\?|\.|-?inf|infinity)|#[A-Z/0-9]+[!?A]"
_TRUTH = "(?i:true|false)"
# Typeset signs, the spaces and apostrophes that group digits, and full-width and Arabic digits.
_TO_ASCII = str.maketrans(
    "\u2212\u2013\uff0d\uff0b\uff0e\uff0c\u00a0\u202f\u2009\u2019", "---+.,   '"
) | {zero + k: ord("0") + k for zero in (0xFF10, 0x660, 0x6F0) for k in range(10)}


def _grammar(mark: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    digits = rf"(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    size = rf"{digits}(?: ?%|(?:[eE][+-]?\d{{1,4}})?(?: ?[$€£¥₹])?)"
    return rf"(?:[+-]?(?:[$€£¥₹] ?| )?|[$€£¥₹] ?-){size}|\((?:[$€£¥₹] ?)?{size}\)"


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_NUMBER = re.compile("|".join([*_GRAMMARS.values(), _TRUTH]), re.ASCII)
is_missing = re.compile(_MISSING).fullmatch


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return _NUMBER.fullmatch(cell if cell.isascii() else cell.translate(_TO_ASCII)) is not None


def is_text(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def is_mostly_numbers(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_number, present)) >= len(present) > 0


def matching(cells: Cells, pattern: str) -> np.typing.NDArray[np.bool_]:
    matches = pc.match_substring_regex(cells, f"^(?:{pattern})$")
    return np.asarray(pc.fill_null(matches, False))


def containing(cells: Cells, text: str) -> np.typing.NDArray[np.bool_]:
    return np.asarray(pc.fill_null(pc.match_substring(cells, text), False))


def are_missing(cells: Cells) -> np.typing.NDArray[np.bool_]:
    return matching(cells, _MISSING)


def in_ascii(cells: Cells) -> Cells:
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        for old, new in _TO_ASCII.items():
            cells = pc.replace_substring(cells, chr(old), chr(new))
    return cells


def plain_numbers(cells: Cells) -> Floats | None:
    """The values of the cells, if all are written as a program would write them."""
    with suppress(pa.ArrowInvalid):
        return np.asarray(cells.cast(pa.float64()))
    return None


def simple_numbers(cells: Cells, mark: str) -> Floats | None:
    """The same with NaN for a blank, and for either decimal mark."""
    cells = without(cells, pc.is_in(cells, pa.array(["", "NA"])))
    if mark == ".":
        return plain_numbers(cells)
    has_points = containing(cells, ".").any()
    return None if has_points else plain_numbers(pc.replace_substring(cells, ",", "."))


def numbers(cells: Cells, mark: str) -> Floats:
    """The values of the cells under this decimal mark, with NaN for each that is no number."""
    if (values := simple_numbers(cells, mark)) is not None:
        return values
    cells = in_ascii(cells)
    cells = without(cells, ~matching(cells, f"{_GRAMMARS[mark]}|{_TRUTH}"))
    steps = ("(?i)true", "1"), ("(?i)false", "0"), (r"\(", "-"), ("%", "e-2")
    for old, new in (*steps, (f"[^0-9eE{mark}-]", ""), (",", ".")):
        cells = pc.replace_substring_regex(cells, old, new)
    return np.asarray(cells.cast(pa.float64()))


def proven_mark(columns: Iterable[Cells]) -> str | None:
    """The decimal mark that most cells need, or None if none tells: 1,234 does not."""
    votes = {".": 0, ",": 0}
    for cells in map(in_ascii, columns):
        by_point, by_comma = (matching(cells, _GRAMMARS[mark]) for mark in votes)
        votes["."] += int((by_point & ~by_comma).sum())
        votes[","] += int((by_comma & ~by_point).sum())
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None
