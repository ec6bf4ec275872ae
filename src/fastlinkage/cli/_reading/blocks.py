"""Joining the pieces of a long text file.

Cells of text take twice the memory of their numbers. So the columns that the first piece shows to
be features are turned into one block of numbers, piece by piece, for as long as that loses nothing.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlinkage._util.types import Floats, Indices
from fastlinkage.cli._arrow import as_text
from fastlinkage.cli._reading import numerals
from fastlinkage.cli._reading.lookup import only
from fastlinkage.cli._reading.request import Request
from fastlinkage.cli._reading.roles import reason_to_leave
from fastlinkage.cli._reading.sheet import Column, Sheet
from fastlinkage.cli._reading.values import sampled_mark

# Whole numbers that would be written otherwise from a float: codes, with zeros or many digits.
_CODE = r"^\s*(0\d|\d{11,}\s*$)"
# Where cells are only compared, 1.10 is another code than 1.1.
_CODE_OR_FRACTION = rf"{_CODE}|[.,eE]"
_SAMPLE_COLUMNS = 20


def joined(start: Sheet, pieces: Iterable[tuple[Any, Indices]], request: Request) -> Sheet:
    """`start` is the first piece. `pieces` are all of them, as Arrow tables with their lines."""
    mark, columns = _only_mark(start), start.columns
    options = {"--names": request.names, "--apart": request.apart}
    named = [only(start, text, option) for option, text in options.items() if text]
    tops = [column.data[0].as_py() for column in columns]

    def is_measure(place: int) -> bool:
        is_far = place >= _SAMPLE_COLUMNS and numerals.is_number(tops[place])
        return columns[place] not in named and (
            is_far or not reason_to_leave(start, columns[place])
        )

    keeps_text = request.append or request.pairs or request.has_strings or not mark
    numeric = [] if keeps_text else list(filter(is_measure, range(len(columns))))
    wholes = {place for place in numeric if tops[place].strip().isdecimal()}
    has_codes = request.metric == "mismatches"
    pattern, watched = (_CODE_OR_FRACTION, set(numeric)) if has_codes else (_CODE, wholes)

    def numbers(batch: Any, places: list[int]) -> Floats | None:
        """These columns of a piece, if all hold nothing but numbers and blanks."""
        arrays = batch.select(places).columns
        codes = pa.chunked_array(compress(arrays, map(watched.__contains__, places)), pa.string())
        if pc.any(pc.match_substring_regex(codes, pattern)).as_py():
            return None
        cells = pa.chunked_array(arrays)
        values = numerals.plain_numbers(cells) if mark == "." else None
        if values is None:
            values = numerals.simple_numbers(pc.ascii_trim_whitespace(cells), mark)
        return None if values is None else values.reshape(len(places), -1).T

    block, lines = np.empty((0, len(numeric))), []
    chunks: dict[int, list[Any]] = {k: [] for k in set(range(len(columns))) - set(numeric)}
    for table, piece_lines in pieces:
        (batch,) = table.combine_chunks().to_batches()
        if numeric and (values := numbers(batch, numeric)) is None:
            # A column with any other cell goes back to being text.
            is_kept = np.array([numbers(batch, [place]) is not None for place in numeric])
            for offset in np.flatnonzero(~is_kept).tolist():
                chunks[numeric[offset]] = [
                    pc.replace_substring(as_text(block[:, offset]), ".", mark)
                ]
            block, numeric = block[:, is_kept].copy(), list(compress(numeric, is_kept))
            values = numbers(batch, numeric) if numeric else None
        if numeric:
            block.resize((len(block) + len(batch), len(numeric)), refcheck=False)
            block[-len(batch) :] = values
        for place, parts in chunks.items():
            parts.append(batch.column(place))
        lines.append(piece_lines)

    columns = [Column(c.place, c.title, None, heading=c.heading, na=c.na) for c in columns]
    for place, parts in chunks.items():
        columns[place].data = pa.chunked_array(parts)
    for offset, place in enumerate(numeric):
        column = columns[place]
        column.data, column.offset, column.is_typed = block[:, offset], offset, True
        column.mark = None if place in wholes else mark
    every_line = np.concatenate(lines)
    return replace(start, columns=columns, size=len(every_line), lines=every_line, block=block)


def _only_mark(start: Sheet) -> str:
    """The decimal mark; or nothing, if it may depend on which columns are chosen."""
    if start.decimal:
        return start.decimal
    marks = {sampled_mark([column]) for column in start.columns[:_SAMPLE_COLUMNS]} - {None}
    if not marks:
        return "" if start.delimiter == ";" else "."
    return "" if len(marks) > 1 else str(marks.pop())
