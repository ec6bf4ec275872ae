"""Rows that are strings: the lines of a file, the records of FASTA, or columns of a table."""

import io
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlinkage._util.extras import optional_import
from fastlinkage.cli._arrow import without
from fastlinkage.cli._reading.lookup import words
from fastlinkage.cli._reading.numerals import Cells
from fastlinkage.cli._reading.request import OF_CELLS, OF_DISTANCES, Request
from fastlinkage.cli._reading.roles import IDENTIFIER, RESULT, TEXT, holds_dates, is_distinct
from fastlinkage.cli._reading.sheet import Column, Sheet
from fastlinkage.cli._reading.text import NO_DELIMITER, filled_lines, text_of

FASTA = rb"\s*>[^\r\n]*[\r\n]\s*[A-Za-z*.?-][A-Za-z*.? -]*(\s|\Z)"
FASTA_SUFFIXES = ".fasta", ".fa", ".fna", ".faa", ".fas"
FASTA_TITLES = "name", "description", "sequence"
# Besides letters and gaps, a star is a stop codon, and MACSE writes ! for a frameshift.
_NO_RESIDUE = re.compile(r"[^A-Za-z.?~*!-]")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
# The words of a title that a column of strings often has, and that few such strings have.
_USUAL_TITLE = re.compile(
    r"(\w+ )?(name|title|text|string|label|address|sequence|seq|id)s?"
    r"|company|city|place|product|description|word|query|cdr ?3\w*"
)
_ASK_FOR_HEADER = "could be a title or a string to cluster: pass --header or --no-header"


def has_one_string_a_line(head: list[str], suffix: str, request: Request) -> bool:
    """Whether a text file that starts with these lines is a list, and not a table."""
    if request.delimiter or suffix in _TABLE_SUFFIXES or not head:
        return request.delimiter == NO_DELIMITER
    marks = [mark for mark in "\t;|," if all(mark in line for line in head)]
    if request.metric == "mismatches":
        return not any(re.search(r"[\s;|,]", line.strip()) for line in head)
    if not marks or not request.has_strings:
        # The --columns of `assign` may be meant only for the file that was clustered.
        is_chosen = request.command != "assign" and (request.columns or request.names)
        return request.has_strings and not is_chosen
    if marks[0] == "\t" or request.columns or request.names:
        return False
    raise ValueError(
        f"each of its first lines has a {marks[0]!r}. If each line is one string, pass "
        f"--delimiter none. If it is a table, pass --delimiter {marks[0]!r}"
    )


def read_lines(file: Any, request: Request) -> Sheet:
    request.refuse("a list of strings", "decimal")
    lines, title = list(filled_lines(file, request)), None
    if lines and request.header is None and _USUAL_TITLE.fullmatch(lines[0][1].lower()):
        raise ValueError(f"line {lines[0][0]}, {lines[0][1]!r}, {_ASK_FOR_HEADER}")
    if lines and request.header:
        title = lines.pop(0)[1].strip()
    if not lines:
        raise ValueError("it has no rows")
    numbers, texts = zip(*lines, strict=True)
    column = Column(1, title, pa.chunked_array([texts]), reason=TEXT, na=request.na or ())
    return Sheet([column], len(texts), np.array(numbers), NO_DELIMITER)


def read_fasta(file: Any, request: Request) -> Sheet:
    """A table of each record's name, its description, and its sequence."""
    request.refuse("a FASTA file", *OF_CELLS, *OF_DISTANCES, "decimal", "na")
    if not request.has_strings and request.metric != "mismatches":
        raise ValueError(
            "it is a FASTA file. If its sequences are aligned, pass --metric mismatches. If not, "
            "pass --metric levenshtein"
        )
    parser = optional_import("Bio.SeqIO.FastaIO", "fasta", "Reading FASTA").SimpleFastaParser
    text = text_of(file, request).lstrip()
    if not text:
        raise ValueError("it is empty")
    if not text.startswith(">"):
        raise ValueError(
            f"it starts with {text[:20]!r}, but a FASTA record starts with a line such as >name. "
            "If that is a comment, pass --comment or --skip-rows"
        )
    records = list(parser(io.StringIO(text, newline=None)))
    for title, sequence in records:
        if stray := _NO_RESIDUE.search(sequence):
            raise ValueError(
                f"the sequence of {title[:40]!r} holds {sequence[stray.start() :][:20]!r}, but "
                "FASTA has only letters and gaps there. Correct it, or skip its line with --comment"
            )
    rows = [(*[*title.split(maxsplit=1), "", ""][:2], sequence) for title, sequence in records]
    columns = [
        Column(k + 1, FASTA_TITLES[k], pa.chunked_array([cells]), True, TEXT if k else IDENTIFIER)
        for k, cells in enumerate(zip(*rows, strict=True))
    ]
    return Sheet(columns, len(records), is_typed=True, is_fasta=True)


def default_column(sheet: Sheet, reasons: dict[Column, str | None]) -> Column:
    """The column of strings, where --columns does not choose it."""
    if sheet.is_fasta:
        return sheet.columns[FASTA_TITLES.index("sequence")]
    columns = [c for c in sheet.columns if c.reason != RESULT]
    texts = [column for column, reason in reasons.items() if reason == TEXT]
    texts = [c for c in texts if not (_is_titled_id(c) or holds_dates(c))] or texts
    if len(texts := texts or columns) > 1:
        remedies = " or ".join(f"--columns {sheet.name_in_option(c)}" for c in texts[:6])
        raise ValueError(
            f"{len(texts)} of its columns may hold the strings: pass {remedies}. To join two by a "
            f"space, pass --columns {','.join(map(sheet.name_in_option, texts[:2]))}"
        )
    return texts[0]


def _is_titled_id(column: Column) -> bool:
    return words(column.title).split()[-1:] == ["id"]


def naming_columns(unused: dict[Column, str | None], first: Column) -> dict[Column, str | None]:
    """Those that name the rows better than their strings do, which start in column `first`."""
    ids: dict[Column, str | None] = {
        c: why for c, why in unused.items() if why == IDENTIFIER or (why and _is_titled_id(c))
    }
    return ids or {
        column: reason
        for column, reason in unused.items()
        if reason != TEXT or (column.place < first.place and is_distinct(column))
    }


def require_known_header(sheet: Sheet, request: Request) -> None:
    """Raise ValueError if nothing shows that the top row of a table of text holds titles."""
    titles = [column.title for column in sheet.columns if column.title]
    if request.header is not None or sheet.is_typed or not titles:
        return
    is_named = re.search(r"[^\d,\s-]", f"{request.columns or ''} {request.names or ''}")
    is_shown = any(column.is_plain or column.reason == RESULT for column in sheet.columns)
    if not (is_named or is_shown or any(_USUAL_TITLE.fullmatch(words(t)) for t in titles)):
        raise ValueError(f"{titles[0][:40]!r}, in its top row, {_ASK_FOR_HEADER}")


def read_strings(sheet: Sheet, columns: list[Column], request: Request) -> Cells:
    """Each row's cells that are not blank, joined by a space."""
    request.refuse("read as strings", "decimal")
    parts = [
        without(c.cells, pc.is_in(c.cells, pa.array(c.na, pa.string()))).fill_null("")
        for c in columns
    ]
    strings = pc.utf8_trim_whitespace(parts[0])
    for part in map(pc.utf8_trim_whitespace, parts[1:]):
        strings = pc.utf8_trim_whitespace(pc.binary_join_element_wise(strings, part, " "))
    # Rows with no text are equal, and so would be one cluster.
    empty = np.flatnonzero(pc.equal(strings, ""))
    if len(empty) and request.max_missing is None:
        more = f" (and {len(empty) - 1:,} more rows)" if len(empty) > 1 else ""
        raise ValueError(
            f"{sheet.cell(empty[0], columns[0])} is blank{more}. To leave out the rows that have "
            "no text, pass --max-missing 0.5"
        )
    return strings
