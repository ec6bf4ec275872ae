"""Numbering each column's values, and packing those codes as a `CodeSpace` reads them.

Codes count from one, and zero is a blank.
"""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlinkage._input.arrays import Table, tile_ranges
from fastlinkage._input.labels import is_blank, is_blank_text
from fastlinkage._input.tables import is_real
from fastlinkage._kernels.distance.code_space import number_columns
from fastlinkage._runtime.job import Job
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Indices, Mask, Numbers

_WORD = 64
# A task reads at least a cache line of each row.
_MIN_COLUMNS_PER_TASK, _CELLS_PER_TASK = 8, 1 << 16
# For each row, a task holds those cells, their codes and its share of a hash table.
_TASK_BYTES_PER_ROW = 8 * (8 + 4) + 32
_N_SAMPLED_ROWS = 256


def bytes_to_code(n_rows: int, width: int) -> int:
    """The most that the codes of a table and their planes take, while they are made."""
    planes = 8 * _n_words(width) * (2 + n_rows.bit_length())
    return n_rows * (width * np.min_scalar_type(n_rows).itemsize + planes + _TASK_BYTES_PER_ROW)


def number_cells(table: Table, job: Job) -> Numbers:
    """A code for each cell of a table of numbers or of objects."""
    values, (n, width) = table.values, table.values.shape
    job.memory.require(bytes_to_code(n, width), "Numbering the codes", n, 1)
    codes = np.empty((n, width), np.min_scalar_type(n))
    if values.dtype == object:
        for column in range(width):
            job.check_in()
            codes[:, column] = _number_objects(table, column)
        return codes

    def number(columns: slice) -> None:
        cells = values[:, columns].astype(np.float64 if values.dtype.kind == "f" else np.int64, "C")
        numbered = np.empty(cells.shape, codes.dtype)
        number_columns(cells, numbered)
        codes[:, columns] = numbered

    step = max(_MIN_COLUMNS_PER_TASK, _CELLS_PER_TASK // n)
    tasks = [(slice(first, first + step),) for first in range(0, width, step)]
    job.map(number, tasks, None, _TASK_BYTES_PER_ROW * n)
    return codes


def _number_objects(table: Table, column: int) -> Indices:
    cells = table.values[:, column].tolist()
    label = column if table.columns is None else table.columns[column]
    try:
        distinct = dict.fromkeys(cells)
    except TypeError as error:
        raise ValueError(f"column {label!r} holds a value that cannot be a code: {error}") from None
    _require_one_spelling(distinct, label)
    numbers = count(1)
    codes = {
        cell: 0 if is_blank(cell) or is_blank_text(cell) else next(numbers) for cell in distinct
    }
    return np.fromiter(map(codes.__getitem__, cells), np.int64, len(cells))


def _require_one_spelling(distinct: dict[Any, None], label: object) -> None:
    """Refuse a column that has both 7 and "7", as pandas makes when it reads a file in pieces."""
    if all(isinstance(cell, str) for cell in distinct):
        return
    for cell in filter(is_real, distinct):
        if not is_blank(cell) and (text := str(cell).removesuffix(".0")) in distinct:
            raise InputError(
                f"column {label!r} holds both the number {cell} and the text {text!r}, which "
                "would count as a mismatch",
                Remedy("", "give its codes one type, as by dtype=str when the file is read"),
            )


def pack_planes(codes: Numbers, job: Job) -> tuple[NDArray[np.uint64], NDArray[np.uint8]]:
    """The rows as bit planes, and the number of planes in each group of 64 columns."""
    order, n_bits = _telling_columns(codes)
    n_planes, n = n_bits[::_WORD].copy(), len(codes)
    starts = np.append(0, np.cumsum(n_planes + 1, dtype=np.int64))
    n_bytes = 8 * n * int(starts[-1])
    job.memory.require(codes.nbytes + n_bytes, "Packing the codes", n, 1)
    words = np.empty((n, starts[-1]), np.uint64)

    def pack(first: int, last: int) -> None:
        tile = codes[first:last].take(order, axis=1)
        words[first:last, starts[:-1]] = _packed(tile != 0)
        tile -= 1
        for plane in range(n_planes[0]):
            n_groups = np.count_nonzero(n_planes > plane)
            bits = tile[:, : _WORD * n_groups] & (1 << plane) != 0
            words[first:last, starts[:n_groups] + 1 + plane] = _packed(bits)

    # A tile of codes is at most half the size of one of floats.
    job.map(pack, tile_ranges(n, 1 + len(order) // 4))
    return words, n_planes


def _telling_columns(codes: Numbers) -> tuple[Indices, NDArray[np.uint8]]:
    """The columns in which some rows differ, and the bits that their codes take, in falling order.

    Among columns of as many bits, those come first in which sampled rows differ most often. So the
    first few words of two rows show most of their mismatches.
    """
    highs, lows = codes.max(axis=0), codes[0] - 1
    for first, last in tile_ranges(*codes.shape):
        # Taking one from a blank wraps it around to the greatest value.
        np.minimum(lows, (codes[first:last] - 1).min(axis=0), out=lows)
    is_kept = np.maximum(highs, 1) - 1 > lows
    is_kept[0] |= not is_kept.any()  # A row needs at least one word.
    (kept,) = is_kept.nonzero()
    n_bits = np.frexp(np.maximum(highs[kept], 2) - 1.0)[1].astype(np.uint8)

    sample = codes[sample_of(min(len(codes), _N_SAMPLED_ROWS), len(codes))].take(kept, axis=1)
    above, below = sample[:-1], sample[1:]
    n_mismatches = ((above != below) & (above != 0) & (below != 0)).sum(axis=0)
    order = np.lexsort((n_mismatches, n_bits))[::-1]
    return kept[order], n_bits[order]


def pack_where(values: Numbers, test: Callable[[Numbers], Mask], job: Job) -> NDArray[np.uint64]:
    """A bit for each cell, which is set if the cell passes the test."""
    n, width = values.shape
    job.memory.require(8 * n * _n_words(width), "Packing the bits of X", n, 1)
    words = np.empty((n, _n_words(width)), np.uint64)

    def pack(first: int, last: int) -> None:
        words[first:last] = _packed(test(values[first:last]))

    job.map(pack, tile_ranges(n, width))
    return words


def _packed(bits: Mask) -> NDArray[np.uint64]:
    words = np.zeros((len(bits), _n_words(bits.shape[1])), np.uint64)
    octets = np.packbits(bits, axis=1)
    words.view(np.uint8)[:, : octets.shape[1]] = octets
    return words


def _n_words(n_bits: int) -> int:
    return -(-n_bits // _WORD)
