"""Results as bytes, and files that appear whole or not at all."""

import csv
import errno
import io
import os
import re
import select
import shutil
import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastlinkage._util.extras import optional_import

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
NEWICK_SUFFIXES = (".nwk", ".newick", ".tre", ".tree")
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")

Columns = Mapping[str, Sequence[Any]]

_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?!\d*\.?\d*$))")
_UNFIT_FOR_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")
# The middle of what a spreadsheet would read as the code of a character, such as _x0041_.
_IN_ESCAPE = re.compile("(?<=_x)(?=[0-9A-Fa-f]{4}_)")
_MOST_SHEET_CELL_LENGTH = 32_767
_MOST_SHEET_ROWS = 1_048_576


def table_bytes(columns: Columns, suffix: str) -> bytes:
    rows = [tuple(columns), *zip(*columns.values(), strict=True)]
    if suffix == ".xlsx":
        return _workbook_bytes(rows)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",", lineterminator="\n")
    writer.writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue().encode()


def _inert(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    if not isinstance(cell, str):
        return cell
    # The writer quotes only the line end that it uses itself.
    text = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if _FORMULA.match(text) else text


def _workbook_bytes(rows: list[tuple[Any, ...]]) -> bytes:
    if len(rows) > _MOST_SHEET_ROWS:
        raise ValueError(f"{len(rows):,} rows do not fit a worksheet: write a .csv file")
    openpyxl = optional_import("openpyxl", "xlsx", "Writing a workbook")
    rich_text = optional_import("openpyxl.cell.rich_text", "xlsx", "Writing a workbook")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("fastlinkage")

    def as_text(text: str) -> Any:
        if _UNFIT_FOR_XML.search(text) or len(text) > _MOST_SHEET_CELL_LENGTH:
            raise ValueError(f"a worksheet cannot hold the name {text[:40]!r}: write a .csv file")
        # Every program joins runs of text, though not all of them read escapes.
        runs = _IN_ESCAPE.split(text)
        cell = openpyxl.cell.WriteOnlyCell(
            sheet, rich_text.CellRichText(runs) if runs[1:] else text
        )
        cell.data_type, cell.number_format = "s", "@"
        return cell

    data = io.BytesIO()
    try:
        for row in rows:
            sheet.append([as_text(cell) if isinstance(cell, str) else cell for cell in row])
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


def picture_bytes(ax: Any, path: Path, notes: list[str]) -> bytes:
    data = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        ax.figure.savefig(data, format=path.suffix[1:].lower(), dpi=150)
    if any("Glyph" in str(warning.message) for warning in caught):
        notes.append(f"the font lacks some letters of the names in {path}")
    optional_import("matplotlib.pyplot", "plot", "Plotting").close(ax.figure)
    return data.getvalue()


def check_targets(paths: Sequence[Path], source: str) -> None:
    """Refuse, before the work is done, what could not or should not be written after it."""
    taken = {Path(source).resolve(): "is the input"}
    for path in paths:
        target = path.resolve()
        if target in taken:
            raise ValueError(f"{path} {taken[target]}: choose another file")
        if not target.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "no such folder", str(path.parent))
        if target.is_dir():
            raise IsADirectoryError(errno.EISDIR, "is a folder", str(path))
        taken[target] = "is named twice"
        if path.suffix.lower() in PICTURE_SUFFIXES:
            optional_import("matplotlib", "plot", "Plotting").use("agg")
        elif path.suffix.lower() == ".xlsx":
            optional_import("openpyxl", "xlsx", "Writing a workbook")


def write_files(files: Mapping[Path, bytes]) -> None:
    """Write every file beside its place, and only then move them there."""
    drafts: dict[Path, Path] = {}
    try:
        for path, data in files.items():
            target = draft = path.resolve()
            # A pipe or a device cannot be replaced.
            if is_replaced := path.is_file() or not path.exists():
                draft = drafts[target] = target.with_name(f".{os.urandom(8).hex()}.part")
            try:
                (draft if is_replaced else path).write_bytes(data)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from error
            if path.is_file():
                shutil.copymode(target, draft)
        for target, draft in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def write_standard_output(data: bytes) -> None:
    """As bytes, so that names survive a locale that could not spell them."""
    try:
        if sys.stdout is None:
            raise OSError(errno.EBADF, "is closed")
        sys.stdout.flush()
        # Past Python's buffer, whose leftovers would fail again at exit.
        stream, rest = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer), memoryview(data)
        while rest:
            count = stream.write(rest)
            if count is None:  # it is full for now, and set not to block
                select.select([], [stream], [])
            rest = rest[count or 0 :]
    except OSError as error:
        raise OSError(error.errno, error.strerror, "standard output") from error


def report(text: str) -> None:
    # With standard error closed, `print` would put the text into the result.
    if text and sys.stderr is not None:
        print(text, file=sys.stderr)
