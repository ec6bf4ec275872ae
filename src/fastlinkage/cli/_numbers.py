"""Numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from fastlinkage._util.types import Floats

_MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "?", ".", "inf", "-inf", "infinity"}
_TRUTHS = {"true": 1.0, "false": 0.0}
# Typeset minus signs, full-width punctuation, and the spaces and apostrophes that group digits.
_TO_ASCII = str.maketrans(
    "\u2212\u2013\uff0d\uff0b\uff0e\uff0c\u00a0\u202f\u2009\u2019", "---+.,   '"
)
_PLAIN = re.compile(r"[0-9eE.+-]*")


def _grammar(decimal: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return re.compile(
        rf"(?P<sign>[+-]?[$€£¥₹]? ?|[$€£¥₹] ?-)(?=[{decimal}]?\d)(?P<whole>{grouped}|\d*)"
        rf"(?:[{decimal}](?P<fraction>\d*))?(?:[eE](?P<exponent>[+-]?\d{{1,4}}))? ?[%$€£¥₹]?"
    )


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Stored(str):
    """The text of a number that its file held as a number, whatever mark the typed ones use."""


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or (cell[0] == "#" and cell[-1] in "!?A" and cell.isupper())


def number(cell: str, decimal: str) -> float:
    """The value of a cell under this decimal mark, or NaN."""
    if isinstance(cell, Stored):
        return float(cell)
    text = cell.translate(_TO_ASCII)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    match = _GRAMMARS[decimal].fullmatch(text)
    if match is None:
        return _TRUTHS.get(cell.lower(), math.nan)
    whole = re.sub(r"\D", "", match["whole"])
    exponent = int(match["exponent"] or 0) - 2 * text.endswith("%")
    return float(f"{'-' * ('-' in match['sign'])}{whole}.{match['fraction'] or 0}e{exponent}")


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return any(not math.isnan(number(cell, decimal)) for decimal in _GRAMMARS)


def is_text(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def is_mostly_numbers(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_number, present)) >= len(present) > 0


def plain_numbers(cells: Sequence[str]) -> Floats | None:
    """The quick way, which serves if every cell is written as a program would write it."""
    if _PLAIN.fullmatch("".join(cells)):
        try:
            return np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            pass
    return None


def numbers(cells: Sequence[str], decimal: str) -> Floats:
    """The values of the cells, with NaN for each that is no number."""
    values = None
    if decimal == ".":
        values = plain_numbers(cells)
    elif not any("." in cell for cell in cells):
        values = plain_numbers([cell.replace(",", ".") for cell in cells])
    return np.array([number(cell, decimal) for cell in cells]) if values is None else values


def proven_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells need, or None if none tells: 1,234 does not."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        if "." in cell or "," in cell:
            possible = [mark for mark in votes if not math.isnan(number(cell, mark))]
            if len(possible) == 1:
                votes[possible[0]] += 1
                if votes[possible[0]] > 50:
                    break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None
