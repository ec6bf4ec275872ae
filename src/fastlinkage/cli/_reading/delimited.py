"""Text with a delimiter, which Arrow splits into a grid of cells."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fastlinkage._util.types import Indices
from fastlinkage.cli._reading.layout import Grid, rows_of, table_in, too_many_cells
from fastlinkage.cli._reading.numerals import is_number
from fastlinkage.cli._reading.request import Request
from fastlinkage.cli._reading.sheet import MAX_COLUMNS, Sheet
from fastlinkage.cli._reading.text import MAX_ROW_BYTES, QUOTED, pieces_of

# An earlier one wins a tie, since commas also occur inside numbers, and spaces anywhere.
_DELIMITERS = "\t;|, "
_SAMPLE_LINES, _SAMPLE_LENGTH, _SAMPLE_CELLS = 100, 2000, 40
_SAMPLE_QUOTES, _SAMPLE_BYTES = 5000, 1 << 16
# Rows of unequal length are padded, up to this many times their own cells.
_MAX_PADDING = 100


def read_delimited(file: Any, request: Request, *, is_quoted: bool = True) -> Sheet:
    pieces = (piece for piece in pieces_of(file, request) if not piece[1].isspace())
    first, start = next(pieces, (1, b""))
    delimiter = request.delimiter
    if hint := re.match(rb'"?sep=([ -~\t])"? *(?=[\r\n])', start):  # Excel's
        start, delimiter = start[hint.end() :], delimiter or hint[1].decode()
    delimiter = delimiter or _likeliest_delimiter(start, request)

    def grids() -> Iterator[Grid]:
        for line, text in chain([(first, start)], pieces):
            text = _with_single_spaces(text, is_quoted) if delimiter == " " else text
            has_quotes = is_quoted and b'"' in text
            text, spans = _with_plain_quotes(text, delimiter, line) if has_quotes else (text, [])
            lines, lengths = _filled_rows(text, spans)
            if lengths.max(initial=0) > MAX_ROW_BYTES:
                line += lines[lengths.argmax()]
                raise ValueError(f"line {line} is past the limit of {MAX_ROW_BYTES:,} bytes")
            if len(lines):
                is_last = file.tell() == file.size()
                yield _grid(text, line + lines, delimiter, has_quotes, is_last)

    with ThreadPoolExecutor(1) as pool:
        return table_in(grids() if request.jobs == 1 else _one_ahead(grids(), pool), request)


def _one_ahead(grids: Iterator[Grid], pool: ThreadPoolExecutor) -> Iterator[Grid]:
    """Split the next piece in a thread, while the caller turns this one into numbers."""
    grid = next(grids, None)
    while grid is not None:
        following = pool.submit(next, grids, None)
        yield grid
        grid = following.result()


def _likeliest_delimiter(start: bytes, request: Request) -> str:
    """Of those that split the data, the one that splits the header too and leaves most numbers."""

    def blanked(cell: re.Match[bytes]) -> bytes:
        """Only whether a quoted cell is a number matters, and not the delimiters within it."""
        return b"0" if is_number(cell[0][1:-1].decode()) else b"text"

    rows = re.sub(QUOTED, blanked, start, count=_SAMPLE_QUOTES).splitlines()[: 20 * _SAMPLE_LINES]
    lines = [row[:_SAMPLE_LENGTH].decode(errors="ignore").rstrip() for row in rows if row.strip()]
    sample = ([line for line in lines if not line.startswith(("#", "!"))] or lines)[:_SAMPLE_LINES]

    def merit(delimiter: str) -> tuple[int, ...]:
        rows = [line.split(delimiter.strip(" ") or None)[:_SAMPLE_CELLS] for line in sample]
        n_split = sum(len(cells) > 1 for cells in rows)
        if not n_split or (2 * n_split < len(rows) and len(rows[-1]) < 2):
            return 0, 0
        counts = [sum(is_number(c.strip()) for c in cells) * (len(cells) > 1) for cells in rows]
        if not any(counts) or request.has_strings:
            return 0, 1, len(rows[0]) > 1, sum(len(cells) == len(rows[0]) for cells in rows)
        first = next(k for k, count in enumerate(counts) if count)
        is_headed = len(rows[first - 1]) > 1 if first else len(rows[0]) == len(rows[-1])
        # Numbers between commas are left in a cell by a semicolon that is part of a text.
        is_clean = not re.search(r",-?\d+\.\d|,-?\d+,-?\d", rows[first][0])
        # A number in the top row is no merit, since it may be cut out of a title such as "week 1".
        return 1, delimiter == "\t", is_headed, is_clean, sum(counts[1:] or counts)

    merits = {delimiter: merit(delimiter) for delimiter in _DELIMITERS}
    # Only commas can be there for another reason, and then only if the file is no CSV.
    rivals = "\t;|," if request.file.lower().endswith(".csv") else "\t;|"
    if request.has_strings or any(merits[rival][0] for rival in rivals):
        del merits[" "]
    return max(merits, key=merits.__getitem__)


def _with_single_spaces(text: bytes, is_quoted: bool) -> bytes:
    """The text with one space between its cells, however they were aligned."""
    changes = {b"\t": b" ", b"  ": b" "}
    changes |= {padded: padded.strip(b" ") for padded in (b" \n", b"\n ", b" \r", b"\r ")}
    if any(old in text for old in changes):
        parts = re.split(b"(%b)" % QUOTED, text) if is_quoted else [text]
        for place in range(0, len(parts), 2):
            for old, new in changes.items():
                while old in parts[place]:
                    parts[place] = parts[place].replace(old, new)
        text = b"".join(parts)
    return text.strip(b" ")


def _with_plain_quotes(text: bytes, delimiter: str, first_line: int) -> tuple[bytes, list[int]]:
    """The text with its quotes as in RFC 4180, and the ends of each cell of several lines.

    Arrow would take a quote after a space for text, drop those of a cell that only starts with a
    quotation, and let a stray one swallow rows.
    """
    ends = re.escape(delimiter).encode() + rb"\r\n"
    usual = re.compile(
        rb'(?:[^"]*+"(?<![^%b]")(?:[^"\r\n]++|"")*+"(?![^%b]))*+[^"]*+' % (ends, ends)
    )
    unusual = re.compile(rb'"((?:[^"]++|"")*+)("?)([^%b]*)' % ends)
    # Two ditto marks would pass for a quoted cell, and hide the rows between them.
    ditto = re.compile(rb"[%b][\d.%b-]+[\r\n]" % (ends, ends))
    result, spans, done, place = bytearray(), [], 0, 0
    while (passed := usual.match(text, place)) and passed.end() < len(text):
        start = place = passed.end()
        while start and delimiter != " " and text[start - 1] == ord(" "):
            start -= 1
        if start and text[start - 1] not in f"{delimiter}\r\n".encode():
            place += 1  # within a cell, as in 5" pipe
            continue
        cell = unusual.match(text, place)
        assert cell is not None
        inner, closing, rest = cell.groups()
        has_lines = b"\n" in inner or b"\r" in inner
        if not closing or (has_lines and (rest.strip() or ditto.match(inner))):
            line = first_line + len(text[: place + 1].splitlines()) - 1
            raise ValueError(f"line {line} opens a quote that it does not close")
        result += text[done:start]
        quoted = b'"%b"' % (cell[0].replace(b'"', b'""') if rest.strip() else inner)
        spans += [len(result), len(result) + len(quoted)] if has_lines else []
        result += quoted
        done = place = cell.end()
    return bytes(result + text[done:]) if done else text, spans


def _grid(text: bytes, lines: Indices, delimiter: str, is_quoted: bool, is_last: bool) -> Grid:
    misfits: list[Any] = []

    def set_aside(row: Any) -> str:
        misfits.append(row)
        return "skip"

    def split(text: bytes, width: int, line: int) -> Any:
        if width > MAX_COLUMNS:
            raise ValueError(f"line {line} is past the limit of {MAX_COLUMNS:,} columns")
        if text.startswith(codecs.BOM_UTF8):  # which Arrow would drop, though it is in a cell
            text = b"\n" + text
        read_options, convert_options = _as_strings(width)
        parse_options = pa.csv.ParseOptions(
            delimiter=delimiter,
            quote_char=is_quoted and '"',
            newlines_in_values=True,
            invalid_row_handler=set_aside,
        )
        return pa.csv.read_csv(pa.BufferReader(text), read_options, parse_options, convert_options)

    table = split(text, _usual_width(text, delimiter), lines[0])
    assert len(table) + len(misfits) == len(lines)
    if not misfits:
        return Grid(table, lines, delimiter, is_last)

    # Arrow takes only rows of one length. The others are padded, split, and put back in place.
    places = np.array([row.number - 1 for row in misfits])
    counts = np.array([row.actual_columns for row in misfits])
    width, widest = max(int(counts.max()), table.num_columns), places[counts.argmax()]
    if width * len(counts) > _MAX_PADDING * (len(text) + 10_000):
        cells = misfits[counts.argmax()].text.split(delimiter)
        raise too_many_cells(f"line {lines[widest]}", lines[[widest]], cells, np.median(counts))
    padded = "".join(f"{row.text}{delimiter * (width - row.actual_columns)}\n" for row in misfits)
    others = split(padded.encode(), width, lines[widest])
    blanks = [pa.repeat("", len(table))] * (width - table.num_columns)
    table = pa.concat_tables([pa.table([*table.columns, *blanks], others.column_names), others])
    order = np.append(np.delete(np.arange(len(lines)), places), places).argsort()
    return Grid(rows_of(table, order), lines, delimiter, is_last)


@lru_cache(maxsize=1)
def _as_strings(width: int) -> tuple[Any, Any]:
    """Arrow's options to read a piece as one block of so many columns of text."""
    names = list(map(str, range(width)))
    return (
        pa.csv.ReadOptions(column_names=names, block_size=2**31 - 1, use_threads=False),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )


def _filled_rows(text: bytes, spans: list[int]) -> tuple[Indices, Indices]:
    """The first line, from 0, and the length of each row. Arrow passes over those of no bytes."""
    codes = np.frombuffer(text, np.uint8)
    breaks = np.flatnonzero(codes <= ord("\r"))
    breaks = breaks[(codes[breaks] == ord("\n")) | (codes[breaks] == ord("\r"))]
    is_second = (codes[breaks] == ord("\n")) & (codes[breaks - 1] == ord("\r")) & (breaks > 0)
    next_lines = np.cumsum(~is_second)
    is_end = np.searchsorted(spans, breaks, side="right") % 2 == 0
    lengths = np.diff(breaks[is_end], prepend=-1, append=len(text)) - 1
    return np.append(0, next_lines[is_end])[lengths > 0], lengths[lengths > 0]


def _usual_width(text: bytes, delimiter: str) -> int:
    """The commonest count of cells in the first lines. A wrong count costs only time."""
    rows = re.sub(QUOTED, b"x", text[: text.find(b"\n", _SAMPLE_BYTES) + 1 or None]).splitlines()
    widths = Counter(row.count(delimiter.encode()) + 1 for row in rows if row)
    return max(widths, key=lambda width: (widths[width], width), default=1)
