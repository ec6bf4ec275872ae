"""Gower's distance (1971) between rows of mixed types, with the conventions of R's daisy.

It is the mean, over the columns that both rows have, of a gap from 0 to 1. Numbers and ordered
categories differ by a share of their column's range, and other values by 0 or 1. A boolean that
is false in both rows does not count.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from fastlinkage._input import arrow
from fastlinkage._input.arrays import Table, column_ranges
from fastlinkage._input.exchange import is_arrow, loaded
from fastlinkage._input.labels import is_blank
from fastlinkage._input.metrics.codes import pays_to_pack, share_space
from fastlinkage._input.metrics.dense import Features, checked, point_space, relative_weights
from fastlinkage._input.tables import as_table, column_of, index_names, is_frame, is_real
from fastlinkage._kernels.distance.space import Space
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Data, Floats, MetricLike

if TYPE_CHECKING:
    from fastlinkage._input.metrics import Metric

Scale: TypeAlias = Literal["numbers", "booleans", "categories", "ordered categories"]
# A column's scale, and the values that its codes 0, 1, ... stand for.
Coding: TypeAlias = tuple[Scale, list[Any]]
# The formula multiplies by one over a column's range, so both must be normal floats.
_MAX_RANGE = 1e300


@dataclass(frozen=True)
class CodedTable(Table):
    """A table in which categories, text and booleans are numbered."""

    codings: Sequence[Coding] = ()


def is_gower(metric: MetricLike) -> bool:
    return isinstance(metric, str) and metric.lower() == "gower"


def coded_table(X: Data, fitted: Sequence[Coding] | None = None) -> Table:
    """Read a frame or rows of objects. New rows are numbered as the `fitted` ones were."""
    X = loaded(X)
    if is_arrow(X) and arrow.has_vectors(X):
        X = as_table(X).values
    is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "iuf"
    if isinstance(X, Table) or (is_numeric and fitted is None):
        return as_table(X)
    if hasattr(X, "to_frame"):
        X = X.to_frame()
    columns: list[Any]
    if is_frame(X):
        names, labels = index_names(X), list(X.columns)
        columns = [column_of(X, k) for k in range(len(labels))]
    elif is_arrow(X, "Table", "RecordBatch"):
        labels, columns, names = arrow.columns_of(X)
    else:
        # In a list, a masked cell is None.
        rows = X.tolist() if np.ma.isMaskedArray(X) else X
        cells = as_table(X).values if is_numeric else np.array(rows, object)
        if cells.ndim != 2:
            return as_table(X)
        names, labels, columns = None, None, list(cells.T)
    values, codings = np.empty((len(X), len(columns))), []
    if fitted is not None and len(fitted) != len(columns):
        return Table(values, names, labels)  # The caller refuses this for its shape.
    for k, column in enumerate(columns):
        label = k if labels is None else labels[k]
        values[:, k], coding = _coded(column, label, None if fitted is None else fitted[k])
        codings.append(coding)
    return CodedTable(values, names, labels, codings=codings)


def _coded(column: Any, label: Any, fitted: Coding | None) -> tuple[Floats, Coding]:
    if is_arrow(column):
        if fitted is None and (categories := arrow.categories_of(column)):
            fitted = "ordered categories" if categories[1] else "categories", categories[0]
        column = arrow.as_cells(column)
    dtype = column.dtype
    is_numeric = dtype.is_numeric() if hasattr(dtype, "is_numeric") else dtype.kind in "iuf"
    if is_numeric and (fitted is None or fitted[0] == "numbers"):
        return as_table(column).values, ("numbers", [])
    # A blank is None in Polars. In pandas it can be several things, which are all made None.
    cells = column.to_numpy(object, na_value=None) if hasattr(column, "iloc") else column
    cells = cells.tolist() if isinstance(cells, np.ndarray) else cells.to_list()
    try:
        present = [cell for cell in dict.fromkeys(cells) if not is_blank(cell)]
    except TypeError:
        raise _mixed_error(label) from None
    scale, levels = fitted or _coding_of(dtype, present, label)
    if scale == "numbers":
        codes = {cell: float(cell) for cell in present if is_real(cell)}
    else:
        # Each new value of a plain category differs from all the others.
        known = dict.fromkeys([*levels, *present] if scale == "categories" else levels)
        codes = {cell: float(code) for code, cell in enumerate(known)}
    for cell in present:
        if cell not in codes:
            raise ValueError(f"column {label!r} holds {cell!r}, which is not among its {scale}")
    return np.array([codes.get(cell, np.nan) for cell in cells]), (scale, levels)


def _coding_of(dtype: Any, present: list[Any], label: Any) -> Coding:
    kind = type(dtype).__name__
    if kind == "Enum" or getattr(dtype, "ordered", False):
        return "ordered categories", list(dtype.categories)
    if kind.startswith("Categorical") or all(isinstance(cell, str | bytes) for cell in present):
        return "categories", present
    if all(isinstance(cell, bool | np.bool_) for cell in present):
        return "booleans", [False, True]
    if all(map(is_real, present)):
        return "numbers", []
    raise _mixed_error(label)


def _mixed_error(label: Any) -> ValueError:
    return ValueError(
        f"column {label!r} must hold only numbers, only text, only booleans or only categories "
        "for gower distance: convert it, or drop it"
    )


def fit(metric: "Metric", features: Features) -> "Metric":
    """Add each column's coding, and the constants that the formula reads, to the parameters."""
    if "codings" in metric.parameters:
        return metric
    table = features.table
    codings = list(table.codings) if isinstance(table, CodedTable) else []
    codings = codings or [("numbers", [])] * table.values.shape[1]
    scales = np.array([scale for scale, _ in codings])
    lows, highs = column_ranges(table.values)
    with np.errstate(over="ignore"):
        spreads = np.where((scales != "categories") & (lows < highs), highs - lows, 1)
    if not (is_in_range := (spreads > 1 / _MAX_RANGE) & (spreads < _MAX_RANGE)).all():
        column = int(is_in_range.argmin())
        label = column if table.columns is None else table.columns[column]
        raise ValueError(f"the range of column {label!r} is outside that of float64: rescale it")
    floors = np.where(scales == "booleans", 0, -np.inf)
    constants = np.column_stack([1 / spreads, floors]).reshape(-1)
    return replace(
        metric, parameters={**metric.parameters, "codings": codings, "constants": constants}
    )


def keeping_only(metric: "Metric", rows: Floats) -> tuple["Metric", Floats]:
    """The fitted metric and some coded rows, without the categories that only other rows have.

    A result keeps its centres, and must not keep the text of every row with them. A new row that
    has a forgotten category is numbered afresh, so it still differs from every centre.
    """
    rows, codings = rows.copy(), list(metric.parameters["codings"])
    for column, (scale, levels) in enumerate(codings):
        if scale == "categories":
            is_present = ~np.isnan(rows[:, column])
            kept, rows[is_present, column] = np.unique(
                rows[is_present, column], return_inverse=True
            )
            codings[column] = scale, [levels[int(code)] for code in kept]
    return replace(metric, parameters={**metric.parameters, "codings": codings}), rows


def space(metric: "Metric", features: Features, job: Job) -> Space:
    scales = {scale for scale, _ in metric.parameters["codings"]}
    if scales == {"categories"} and pays_to_pack(metric, features.table, job):
        return share_space(metric, features, job)
    weights, constants = relative_weights(metric), metric.parameters["constants"]
    return checked(
        point_space("gower", features, 1.0, weights, constants=constants), metric, features
    )
