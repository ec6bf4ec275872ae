"""The metrics that ask only which cells are equal, and count them as bits.

These are `mismatches`, Hamming's distance, Gower's on categories, and the boolean metrics with
blanks. All but the first also have a formula, which gives the same bits and takes weights.
"""

import sys
import warnings
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fastlinkage._input.alignments import is_dna, number_characters
from fastlinkage._input.arrays import Table, tile_ranges
from fastlinkage._input.code_rows import require_one_length
from fastlinkage._input.integers import as_codes
from fastlinkage._input.metrics.blanks import BY_OMITTING, all_blank_error
from fastlinkage._input.metrics.dense import Features, checked, formula_space, undefined_error
from fastlinkage._input.metrics.planes import bytes_to_code, number_cells, pack_planes, pack_where
from fastlinkage._kernels.distance.bit_space import BitFormula
from fastlinkage._kernels.distance.code_space import CodeSpace
from fastlinkage._kernels.distance.masked_bits import MaskedBitSpace
from fastlinkage._kernels.distance.space import Space
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Floats, Numbers

if TYPE_CHECKING:
    from fastlinkage._input.metrics import Metric

# In fewer columns, a formula is about as quick as counting bits.
_MIN_WIDTH_TO_PACK = 48
# Most columns of a large alignment hold the insertions of a few rows, and gaps in all the others.
# A column that a smaller share of the rows fill does not count towards a row's blanks.
_MIN_SHARE_FILLED = 0.1
_N_ROWS_NAMED = 5


class MostlyBlankWarning(UserWarning):
    """Some rows have few values, so they are near to all others. Its argument is an InputError."""


def fit(metric: "Metric", features: Features) -> "Metric":
    """Decide once whether strings are DNA, so that new rows are read alike."""
    table = features.table
    if table.values.ndim == 2:
        return metric
    require_one_length(table)
    if not table.values[0]:
        raise ValueError("X has only empty strings")
    if "is_dna" in metric.parameters:
        return metric
    return replace(metric, parameters={**metric.parameters, "is_dna": is_dna(table.values)})


def mismatch_space(metric: "Metric", features: Features, job: Job) -> Space:
    table = features.table
    if table.values.ndim == 1:
        as_dna = metric.parameters["is_dna"]
        codes = number_characters(table.values, as_dna, metric.omits_blanks, job)
    else:
        codes = number_cells(table, job)
    if not codes.all():
        _check_blanks(metric, table, codes)
    words, n_planes = pack_planes(codes, job)
    job.memory.keep(words.nbytes)
    return CodeSpace(words, n_planes)


def _check_blanks(metric: "Metric", table: Table, codes: Numbers) -> None:
    if not metric.omits_blanks:
        row, column = divmod(int(codes.argmin()), codes.shape[1])
        raise InputError(f"X is blank at {table.cell(row, column)}", BY_OMITTING)
    shares = _blank_shares(codes)
    (rows,) = np.nonzero(shares > 0.5)
    if not len(rows):
        return
    if not (has_values := codes[rows].any(axis=1)).all():
        raise all_blank_error(table, rows[has_values.argmin()])
    worst = rows[np.argsort(-shares[rows], kind="stable")][:_N_ROWS_NAMED]
    named = ", ".join(f"{table.row(row)} is {shares[row]:.0%} blank" for row in worst)
    more = f", and {len(rows) - len(worst):,} more are over half" if len(rows) > len(worst) else ""
    problem = InputError(
        f"{named}{more}. A blank is never a mismatch, so such a row is near to every other, and "
        "can chain clusters together",
        Remedy("", "drop the rows that are mostly blank", "leave them out with --max-missing 0.5"),
    )
    warnings.warn(MostlyBlankWarning(problem), stacklevel=_depth_in_package())


def _depth_in_package() -> int:
    """The `stacklevel` at which the caller's warning points to the user's own line."""
    depth, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fastlinkage."):
        depth, frame = depth + 1, frame.f_back
    return depth


def blank_shares(table: Table, job: Job) -> Floats:
    """Each row's share of blanks, as `mismatches` counts them when it warns."""
    if table.values.ndim == 2:
        return _blank_shares(number_cells(table, job))
    require_one_length(table)
    return _blank_shares(number_characters(table.values, is_dna(table.values), True, job))


def _blank_shares(codes: Numbers) -> Floats:
    ranges = tile_ranges(*codes.shape)
    # A tile has too few rows to overflow 32 bits, and narrow sums are the quickest.
    n_filled = sum((codes[a:b] != 0).sum(axis=0, dtype=np.uint32) for a, b in ranges)
    counts = np.greater_equal(n_filled, _MIN_SHARE_FILLED * len(codes))
    counts |= not counts.any()
    n_blanks = [((codes[a:b] == 0) & counts).sum(axis=1, dtype=np.uint32) for a, b in ranges]
    shares: Floats = np.concatenate(n_blanks) / counts.sum()
    return shares


def hamming_space(metric: "Metric", features: Features, job: Job) -> Space:
    features = replace(features, table=as_codes(features.table))
    if pays_to_pack(metric, features.table, job):
        return share_space(metric, features, job)
    return formula_space(metric, features, job)


def pays_to_pack(metric: "Metric", table: Table, job: Job) -> bool:
    """Whether bits are quicker than the formula, and there is room for them."""
    n, width = table.values.shape
    is_large = n >= tuning.current.min_size_to_plan and width >= _MIN_WIDTH_TO_PACK
    # Rows that meet only a few centres would not repay the packing.
    if table.is_batch or not is_large or "w" in metric.parameters:
        return False
    return job.memory.allows(2 * bytes_to_code(n, width))


def share_space(metric: "Metric", features: Features, job: Job) -> Space:
    """The mismatches, as a share of the columns that both rows have."""
    codes = number_cells(features.table, job)
    words, n_planes = pack_planes(codes, job)
    job.memory.keep(words.nbytes)
    present = pack_where(codes, lambda tile: tile != 0, job) if features.has_blanks else None
    error = partial(undefined_error, metric, features.table)
    return CodeSpace(words, n_planes, codes.shape[1], present, error)


def boolean_space(metric: "Metric", features: Features, job: Job) -> Space:
    """For rows that are no plain bits, because of their blanks, weights or values."""
    values = features.table.values
    # Dice's formula reads other values than 0 and 1 as degrees of truth, and it may then fail.
    # Russell and Rao's puts a row at some distance from itself.
    needs_check = metric.name in ("dice", "russellrao")
    is_masked = features.has_blanks and pays_to_pack(metric, features.table, job)
    if not is_masked or (metric.name == "dice" and not _holds_only_bits(values)):
        return formula_space(metric, features, job, needs_check)
    ones = pack_where(values, lambda tile: np.abs(tile) > 0, job)
    present = pack_where(values, lambda tile: ~np.isnan(tile), job)
    job.memory.keep(ones.nbytes + present.nbytes)
    return checked(MaskedBitSpace(ones, present, BitFormula[metric.name.upper()]), metric, features)


def _holds_only_bits(values: Numbers) -> bool:
    tiles = (values[first:last] for first, last in tile_ranges(*values.shape))
    return all(((tile == 0) | (tile == 1) | np.isnan(tile)).all() for tile in tiles)
