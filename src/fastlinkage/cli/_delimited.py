"""Splitting text into cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from fastlinkage.cli._numbers import is_number
from fastlinkage.cli._sheet import Row

# An earlier one wins a tie, since commas also occur inside numbers, and spaces anywhere.
_DELIMITERS = "\t;|, "
_SAMPLE_LINES = 60
_SAMPLE_CELLS = 40


def split_rows(text: str, delimiter: str | None, may_be_spaced: bool) -> tuple[list[Row], str]:
    """The rows, and the delimiter."""
    # Excel's hint, and the fence of a table that was copied from Markdown.
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', text):
        delimiter, text = delimiter or hint[1], text[hint.end() :]
    if re.match(r"\s*```", text):
        text = re.sub(r"(?m)^```.*", "", text)
    lines = io.StringIO(text, newline=None).readlines()
    delimiter = delimiter or _likeliest_delimiter(lines, may_be_spaced)
    return list(_rows(lines, delimiter)), delimiter


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and any(_holds_rows(cell, delimiter) for cell in cells):
                raise csv.Error
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} opens a quote that it does not close") from error


def _holds_rows(cell: str, delimiter: str) -> bool:
    """Whether a cell of several lines is really rows of the table, after a stray quote."""
    parts = cell.partition("\n")[0].split(delimiter)
    return "\n" in cell and delimiter != " " and any(is_number(part.strip()) for part in parts[1:])


def _likeliest_delimiter(lines: list[str], may_be_spaced: bool) -> str:
    """Of those that split the data, the one that leaves the most numbers."""
    wanted = (line for line in lines if line.strip() and not line.startswith("#"))
    sample = list(islice(wanted, _SAMPLE_LINES))

    def merit(delimiter: str) -> tuple[int, bool]:
        try:
            # Line by line, so that a stray quote spoils only its own.
            rows = [next(_rows([line], delimiter))[1] for line in sample]
        except ValueError:
            return 0, False
        split = [cells for cells in rows if len(cells) > 1]
        if not split or (2 * len(split) < len(rows) and len(rows[-1]) == 1):
            return 0, False
        return sum(is_number(cell) for cells in split for cell in cells[:_SAMPLE_CELLS]), True

    merits = {delimiter: merit(delimiter) for delimiter in _DELIMITERS}
    # Only commas can be there for another reason, and then only if the file is no CSV.
    rivals = "\t;|" if may_be_spaced else "\t;|,"
    if any(merits[delimiter][0] for delimiter in rivals):
        del merits[" "]
    return max(merits, key=merits.__getitem__)
