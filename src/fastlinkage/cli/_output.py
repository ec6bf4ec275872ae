"""Results as bytes, and files that appear whole or not at all."""

import csv
import errno
import io
import os
import re
import shutil
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fastlinkage._util.extras import optional_import

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
NEWICK_SUFFIXES = (".nwk", ".newick", ".tre", ".tree")
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")

Columns = Mapping[str, Sequence[Any]]

_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?!\d*\.?\d*$))")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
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
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("fastlinkage")

    def as_text(text: str) -> Any:
        # XML cannot hold control characters, so a workbook has an escape of its own for them.
        escaped = _CONTROLS.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
        cell = openpyxl.cell.WriteOnlyCell(sheet, escaped)
        cell.data_type, cell.number_format = "s", "@"
        return cell

    for row in rows:
        sheet.append([as_text(cell) if isinstance(cell, str) else cell for cell in row])
    data = io.BytesIO()
    book.save(data)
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
            target = path.resolve()
            draft = drafts[target] = target.with_name(f".{os.urandom(8).hex()}.part")
            try:
                draft.write_bytes(data)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from error
            if target.exists():
                shutil.copymode(target, draft)
        for target, draft in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
