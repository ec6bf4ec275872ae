"""The spaces that metrics make of packed and of sparse rows."""

from collections.abc import Collection

import numpy as np

from fastlinkage._input.arrays import Table
from fastlinkage._input.bit_rows import PackedBits, pack
from fastlinkage._input.metrics import Metric
from fastlinkage._input.metrics.dense import (
    negative_error,
    no_direction_error,
    norm_magnitude,
    scale_for_sums,
)
from fastlinkage._input.sparse_rows import SparseRows
from fastlinkage._kernels.base.lance_williams import coordinate_scale
from fastlinkage._kernels.distance.bit_space import BitFormula, BitSpace
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.distance.sparse_space import SparseFormula, SparseSpace
from fastlinkage._runtime.job import Job
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Indices

BOOLEAN = ("dice", "hamming", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")


def packed_for(metric: Metric, table: Table, job: Job) -> PackedBits | None:
    """The table's bits, if they are all that the metric sees of it."""
    if not _is_one_of(metric, BOOLEAN):
        return None
    return pack(table, job, any_nonzero=metric.name == "jaccard")


def bit_space(metric: Metric, rows: PackedBits, numbers: Indices) -> Space:
    if metric.function is None and metric.name == "mismatches":
        return BitSpace(rows.words, rows.shape[1], BitFormula.CITYBLOCK)
    _require_one_of(metric, BitFormula.__members__, "packed")
    if metric.name == "cosine" and not (is_filled := rows.words.any(axis=1)).all():
        raise no_direction_error(metric, f"row {numbers[is_filled.argmin()]}")
    return BitSpace(rows.words, rows.shape[1], BitFormula[metric.name.upper()])


def sparse_space(metric: Metric, rows: SparseRows, numbers: Indices) -> Space:
    """The space of `cleaned` rows."""
    _require_one_of(metric, SparseFormula.__members__, "sparse")
    starts, columns, values = rows.parts()

    def cell(entry: np.intp) -> str:
        return f"row {numbers[starts.searchsorted(entry, 'right') - 1]}, column {columns[entry]}"

    if not (is_finite := np.isfinite(values)).all():
        entry = is_finite.argmin()
        raise ValueError(
            f"X holds {values[entry]} at {cell(entry)}. "
            "Drop or fill the missing and infinite values first."
        )
    formula, lengths = SparseFormula[metric.name.upper()], np.diff(starts)
    if metric.name == "cosine" and not lengths.all():
        raise no_direction_error(metric, f"row {numbers[lengths.argmin()]}")
    if metric.name in ("cosine", "jaccard"):
        return SparseSpace(starts, columns, values, formula, 2.0)
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if metric.name == "braycurtis":
        if low < 0:
            raise negative_error(metric, cell(values.argmin()), low)
        return SparseSpace(starts, columns, values, formula, 1.0, scale_for_sums(high))
    max_differing = min(rows.shape[1], 2 * int(lengths.max(initial=1)))
    magnitude = norm_magnitude(metric, low, high, max_differing)
    scale = coordinate_scale(max(-low, high)) if metric.name == "euclidean" else 1.0
    return SparseSpace(starts, columns, values, formula, magnitude, scale)


def _is_one_of(metric: Metric, names: Collection[str]) -> bool:
    return metric.function is None and not metric.parameters and metric.name in names


def _require_one_of(metric: Metric, formulas: Collection[str], form: str) -> None:
    names = [name.lower() for name in formulas]
    if not _is_one_of(metric, names):
        raise InputError(
            f"for {form} rows, metric must be one of {', '.join(names)}; not {metric}",
            Remedy("For any other", "pass X.toarray()"),
        )
