"""The one way from a file to something to cluster. A file's first bytes give its format."""

import codecs
import errno
import importlib
import json
import re
import sys
import warnings
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastlinkage._dendrogram.dendrogram import Dendrogram
from fastlinkage.cli._reading import arrays, triangles, typed
from fastlinkage.cli._reading.columns import (
    choose_features,
    mark_results,
    read_numbers,
    without_totals,
)
from fastlinkage.cli._reading.delimited import Text, read_delimited
from fastlinkage.cli._reading.matrices import as_distances, labelled_matrix
from fastlinkage.cli._reading.numerals import is_number
from fastlinkage.cli._reading.pairs import pair_list
from fastlinkage.cli._reading.sheet import Sheet, Source
from fastlinkage.cli._reading.workbook import read_workbook

_CODECS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\x28\xb5\x2f\xfd": "zstd"}
_NEWICK = rb"\s*(\[&[RU]\]\s*)?\((\s*\(|[^()]*:[\d.e-]+\s*[,)]|[^()]*,\s*\(|[^()]*\)[^\n,]*;\s*\Z)"
_TREES = {_NEWICK: "a Newick tree", rb"left[,\t]right[,\t]height[,\t]size\s": "a linkage matrix"}
_UNREAD = {
    rb"PK\x03\x04": "a zip archive or an OpenDocument file",
    rb"\xfd7zXZ": "compressed by xz",
    rb"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password",
    rb"\x89HDF": "an HDF5 file",
    rb"SQLite format": "an SQLite database",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"RD[XA]\d\n|X\n\x00": "an R data file",
    rb"MATLAB \d\.\d MAT": "a MATLAB file",
    rb"%PDF|\x89PNG|\xff\xd8\xff": "a PDF file or a picture",
    rb"(?i)#NEXUS": "a NEXUS file",
    rb"#1\.3\s": "a GCT file of version 1.3",
    rb"##fileformat=VCF": "a VCF file",
    rb">[^\n]*\n[A-Za-z*-]+\s": "a FASTA file",
    rb"(?i)(%.*\n|\s)*+@relation\s": "an ARFF file",
    rb"(?i)\s*<(\?xml|!doctype|html|table)": "an XML or HTML file",
    rb"\s*(\[\s*[\[{]|\[[-\d.e\s]*,[-\d.,e\s]*(\]|\Z)|\{\s*\n)": "a JSON file, not JSON Lines",
    rb"[-+\d.]+( +\d+:[-+\d.e]+){2}": "a LIBSVM file",
}
_SIGNATURE_BYTES = 4096


def read(options: Namespace, like: Source | None = None) -> Source:
    """`like` is an earlier file, whose features this one must have."""
    with _naming(options.file):
        found = _read_format(_opened(options.file), options)
        if isinstance(found, Sheet):
            mark_results(sheet := without_totals(found))
            distances = None if like else _distances_in(sheet, options)
            found = distances or choose_features(sheet, options, like)
        if found.n_pairs is None and (found.columns is None or options.has_distances):
            return as_distances(found, options)
        return arrays.with_packed_bits(found, options)


def _distances_in(sheet: Sheet, options: Namespace) -> Source | None:
    matrix = None if options.pairs is not None else labelled_matrix(sheet, options)
    return matrix or pair_list(sheet, options)


def read_tree(options: Namespace) -> Dendrogram:
    """A tree as `fastlinkage tree` writes it, or a linkage matrix from elsewhere."""
    with _naming(options.file):
        file = _opened(options.file)
        start = file.read_at(_SIGNATURE_BYTES, 0).removeprefix(codecs.BOM_UTF8).lstrip()
        file.seek(0)
        if start.startswith((b"(", b"[")) or re.fullmatch(rb"[^,\n]*;\s*", start):
            return Dendrogram.from_newick(file.read().decode(options.encoding))
        if start.startswith(b"{"):
            with _reading("the JSON of a tree"):
                stored = json.loads(file.read())
                return Dendrogram(np.reshape(stored["linkage"], (-1, 4)), stored["names"])
        found = _read_format(file, options)
        if isinstance(found, Sheet) and len(found.columns) in (4, 5):  # pandas adds its index
            with suppress(ValueError):
                values = read_numbers(found, found.columns[-4:], options.decimal, True)
                found = Source(values, len(values), columns=["left", "right", "height", "size"])
        if isinstance(found, Source) and found.columns and len(found.columns) == 4:
            return Dendrogram(found.values)
        raise ValueError(
            "it is neither Newick nor a linkage matrix, as `fastlinkage tree` writes them. To "
            "cluster its rows, run `fastlinkage cluster`"
        )


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{'standard input' if path == '-' else path}: {error}") from error


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # They are about styles and extensions, which do not change the cells.
            warnings.filterwarnings("ignore", module="openpyxl")
            yield
    except (MemoryError, ModuleNotFoundError):
        raise
    except Exception as error:  # a damaged file raises whatever its library does
        if type(error) is ValueError:
            raise ValueError(f"read as {what}, {error}") from error
        raise ValueError(f"it is not {what}, or it is damaged ({error})") from error


def _opened(name: str) -> Any:
    """The file, which can be read at any place; in memory if it was a stream or compressed."""
    if name == "-":
        if sys.stdin is None:
            raise OSError(errno.EBADF, "is closed", "standard input")
        file = pa.BufferReader(sys.stdin.buffer.read())
    else:
        with open(name, "rb") as stream:
            is_regular = stream.seekable() and Path(name).stat().st_size
            file = pa.OSFile(name) if is_regular else pa.BufferReader(stream.read())
    for signature, codec in _CODECS.items():
        if re.match(signature, file.read_at(8, 0)):
            file.seek(0)
            with _reading(f"a {codec} file"):
                return pa.BufferReader(pa.CompressedInputStream(file, codec).read_buffer())
    return file


def _read_format(file: Any, options: Namespace) -> Sheet | Source:
    start = file.read_at(_SIGNATURE_BYTES, 0)
    suffix = Path(re.sub(r"\.(gz|bz2|zst)$", "", options.file.lower())).suffix
    file.seek(0)
    if start.startswith(b"PK\x03\x04") or suffix in (".xlsx", ".xlsm"):
        with _reading("an xlsx workbook or an .npz archive"):
            members = zipfile.ZipFile(file).namelist()
        file.seek(0)
        if "xl/workbook.xml" in members:
            with _reading("an xlsx workbook"):
                return read_workbook(file, options)
        if members and all(member.endswith(".npy") for member in members):
            with _reading("an .npz archive"):
                return arrays.read_archive(file, options)
    if options.sheet is not None:
        raise ValueError("--sheet is only for an xlsx workbook or an .npz archive")
    if start.startswith(b"\x93NUMPY") or suffix == ".npy":
        with _reading("an .npy array"):
            is_on_disk = isinstance(file, pa.OSFile)
            values = np.lib.format.open_memmap(options.file, "r") if is_on_disk else np.load(file)
        return arrays.array_source(values, options)
    if start.startswith(b"PAR1\x15") or suffix in (".parquet", ".pq"):
        with _reading("a Parquet file"):
            table = importlib.import_module("pyarrow.parquet").ParquetFile(file).read()
        return typed.typed_sheet(table)
    if start.startswith(b"ARROW1\0\0"):
        with _reading("a Feather file"):
            table = pa.ipc.open_file(file).read_all()
        return typed.typed_sheet(table)

    if options.encoding != "utf-8-sig":
        try:
            file = pa.BufferReader(file.read().decode(options.encoding).encode())
        except UnicodeError as error:
            raise ValueError(
                f"it is not {options.encoding} text: pass another --encoding"
            ) from error
    has_mark = file.read_at(3, 0) == codecs.BOM_UTF8
    start = file.read_at(_SIGNATURE_BYTES, 3 * has_mark)
    for signature, what in _TREES.items():
        if re.match(signature, start) and not options.delimiter and options.command != "cut":
            raise ValueError(f"it is {what}. To cut it, run `fastlinkage cut`")
    for signature, what in _UNREAD.items():
        if re.match(signature, start) and not (options.delimiter and start.isascii()):
            raise ValueError(f"it is {what}. The command reads tables: save it as CSV or Parquet")
    if start.count(0) > 2 and not start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ValueError(
            "it is binary, in no format that is read. If it is text, pass its --encoding"
        )
    return _read_text(Text(file, 3 * has_mark, file.size()), suffix, options)


def _read_text(text: Text, suffix: str, options: Namespace) -> Sheet | Source:
    def filled() -> Iterator[tuple[int, str]]:
        return ((k, line.rstrip()) for k, line in enumerate(text.lines(), 1) if line.strip())

    def table(skip: int, **settings: Any) -> Sheet:
        vars(options).update({k: v for k, v in settings.items() if vars(options)[k] is None})
        return read_delimited(text.from_line(skip + 1), options, suffix != ".csv")

    lines = [line for _, line in islice(filled(), 6)]
    head = [line[:_SIGNATURE_BYTES] for line in lines[:4]]
    first, second = [*head, "", ""][:2]
    if first.startswith("%%MatrixMarket"):
        with _reading("a Matrix Market file"):
            return arrays.read_matrix_market(text, options)
    if first.startswith("#FPS1") or suffix == ".fps":
        return arrays.read_fingerprints(text, options)
    if re.match(r'\s*\{\s*"[^"]*"\s*:', first) or suffix in (".jsonl", ".ndjson", ".json"):
        with _reading("a JSON Lines file of objects"):
            return typed.read_json_lines(text)
    if re.fullmatch(r"#1\.2\s*", first) and (size := re.fullmatch(r"(\d+)\t(\d+)", second)):
        columns = None if options.has_distances else f"3-{int(size[2]) + 2}"
        sheet = table(2, header=True, delimiter="\t", names="1-1", columns=columns)
        return _of_size(sheet, size[1], "GCT")
    # word2vec's counts of words and of components.
    size = re.fullmatch(r"(\d{1,18}) (\d{1,9})", first)
    parts = lines[1].split() if size and second else []
    if size and len(parts) == int(size[2]) + 1 and (len(parts) > 2 or suffix == ".vec"):
        text = replace(text, is_quoted=False)
        return _of_size(table(1, header=False, delimiter=" ", names="1"), size[1], "word2vec")

    count = re.fullmatch(r"\s*(\d{1,9})", first)
    is_phylip = suffix in (".phy", ".phylip")
    if is_phylip and not (count and second):
        raise ValueError("a PHYLIP distance matrix must start with its count of rows, alone")
    if not is_phylip and not options.delimiter and triangles.is_bare_triangle(lines):
        is_counted = count and int(count[1]) == sum(1 for _ in filled()) - 1
        if not is_counted and (len(lines) > 2 or options.has_distances):
            if not options.has_distances:
                raise ValueError(
                    "it looks like one triangle of a matrix. If it holds distances, pass "
                    "--metric precomputed"
                )
            return triangles.read_bare_triangle(list(filled()))
    # Not the start of a single column of numbers, or of a table under a title such as 2024.
    is_named = not all(is_number(line.strip()) for line in head[1:])
    if count and (is_phylip or (is_named and ("\t" in second or not re.search("[,;]", second)))):
        return triangles.read_phylip(list(filled())[1:], int(count[1]))
    return table(0)


def _of_size(sheet: Sheet, count: str, what: str) -> Sheet:
    if sheet.size != int(count):
        raise ValueError(f"it starts as a {what} file of {count} rows, but has {sheet.size}")
    return sheet
