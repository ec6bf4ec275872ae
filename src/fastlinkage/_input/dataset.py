"""One checked description of whatever was given as `X`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from fastlinkage._input.arrays import (
    Table,
    is_sparse,
    non_finite_error,
    readable_features,
    tile_ranges,
    value_range,
)
from fastlinkage._input.bit_rows import PackedBits
from fastlinkage._input.kinds import Given, Kind, as_given, kind_of
from fastlinkage._input.metrics import METRICS, Metric, check_keywords, compact, resolve_metric
from fastlinkage._input.metrics.blanks import FOR_BLANKS, features_with_blanks
from fastlinkage._input.metrics.dense import Features
from fastlinkage._input.metrics.gower import coded_table
from fastlinkage._input.precomputed import condensed_space, square_space
from fastlinkage._input.sparse_rows import SparseRows, cleaned
from fastlinkage._kernels.distance.points import tile_bytes
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._runtime.job import Job
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, Indices, MetricLike, Names, Numbers

Rows: TypeAlias = Numbers | PackedBits | SparseRows


@dataclass(frozen=True)
class Dataset:
    """The items to cluster, and the `space` that gives their distances.

    If distances were given, `metric`, `rows` and `compact` are None. Otherwise the features are in
    `rows` if they are dense, with any real type and strides, and in `compact` if they are packed
    bits or sparse. Strings are in `rows`, as a 1-D array of objects.
    """

    space: Space
    names: Names | None = None
    rows: Numbers | None = None
    metric: Metric | None = None
    compact: PackedBits | SparseRows | None = None

    @property
    def size(self) -> int:
        return self.space.size

    @property
    def features(self) -> Rows | None:
        return self.compact if self.rows is None else self.rows

    @property
    def has_function(self) -> bool:
        """Whether the user's own function gives the distances."""
        return self.metric is not None and self.metric.function is not None

    def among(self, items: Indices, job: Job) -> "Dataset":
        """A dataset of only these items. The metric is not fitted again, so no distance changes."""
        if self.rows is not None:
            n_bytes = len(items) * self.rows[:1].nbytes
            job.memory.require(n_bytes, "A copy of the labelled rows", len(items), 1)
        names, rows = (None if part is None else part[items] for part in (self.names, self.rows))
        compact = None if self.compact is None else self.compact[items]
        if isinstance(compact, SparseRows):
            compact = cleaned(compact, job)
        return Dataset(Subspace(self.space, items), names, rows, self.metric, compact)


def values_of(given: Given) -> Rows:
    return given.values if isinstance(given, Table) else given


def as_new_rows(X: Data, metric: Metric | None) -> Given:
    """Read `X` as the rows that `metric` was fitted to were read."""
    if metric is None or metric.function is not None:
        return as_given(X, None if metric is None else metric.function)
    if metric.needs_strings or metric.name == "mismatches":
        return as_given(X, metric.name)
    if "codings" in metric.parameters and not (isinstance(X, PackedBits) or is_sparse(X)):
        return coded_table(X, metric.parameters["codings"])
    return as_given(X)


def describe(X: Data, metric: MetricLike, parameters: Mapping[str, Any], job: Job) -> Dataset:
    given = as_given(X, metric)
    return describe_as(kind_of(given, metric, job), given, metric, parameters, job)


def describe_as(
    kind: Kind, given: Given, metric: MetricLike, parameters: Mapping[str, Any], job: Job
) -> Dataset:
    """Describe `given` as what `kind_of` found it to be."""
    if kind is Kind.FEATURES:
        if isinstance(given, Table) and given.is_series:
            given = replace(given, values=given.values[:, None], is_series=False)
        dataset = describe_features(given, resolve_metric(metric, parameters), job)
        if isinstance(dataset.compact, SparseRows):
            job.memory.keep(dataset.compact.working_bytes)
        return dataset
    if not isinstance(given, Table):
        raise TypeError(
            "this needs the distance of every pair, but a sparse X lacks some. Only linkage, "
            "agglomerate, cluster, minimum_spanning_tree, threshold_graph, butina and cover take "
            "a graph."
        )
    if kind is Kind.CONDENSED:
        check_keywords(parameters, (), "a condensed distance vector")
        return Dataset(condensed_space(given, job))
    check_keywords(parameters, (), "a precomputed matrix")
    _require_cells(given)
    return Dataset(square_space(given, job), given.names)


def describe_features(
    given: Given, metric: Metric, job: Job, numbers: Indices | None = None
) -> Dataset:
    """Check rows of features, and make their space. Errors call the rows by their `numbers`."""
    _require_cells(given)
    if not isinstance(given, Table):
        numbers = np.arange(len(given)) if numbers is None else numbers
        if isinstance(given, PackedBits):
            space = compact.bit_space(metric, given, numbers)
            return Dataset(space, metric=metric, compact=given)
        rows = cleaned(given, job)
        if metric.needs_bits:
            _require_sparse_bits(rows, numbers)
        space = compact.sparse_space(metric, rows, numbers)
        return Dataset(space, metric=metric, compact=rows)

    table = given if numbers is None else replace(given, numbers=numbers)
    if metric.needs_strings:
        space = metric.space(Features(table, -math.inf, math.inf), job)
        return Dataset(space, table.names, table.values, metric)
    if metric.needs_bits:
        _require_bits(table)
    if (bits := compact.packed_for(metric, table, job)) is not None:
        return replace(describe_features(bits, metric, job), names=table.names)
    features = features_for(metric, table, job)
    metric = metric.fitted(features)
    if metric.function is None and table.values.dtype != object:
        job.count_tiles(tile_bytes(*table.values.shape), len(table.values))
    return Dataset(metric.space(features, job), table.names, features.table.values, metric)


def features_for(metric: Metric, table: Table, job: Job) -> Features:
    """Checked features, unless the user's function measures them: it may cope with anything."""
    if metric.name == "mismatches" and table.values.dtype == object:
        # Any blanks among these are found when the cells are numbered.
        return Features(table, -math.inf, math.inf, metric.omits_blanks)
    if metric.function is None:
        remedies = FOR_BLANKS if "nan_policy" in METRICS[metric.name].parameters else ()
        return checked_features(table, job, metric.omits_blanks, remedies)
    if table.values.dtype != object:
        table = replace(table, values=readable_features(table.values, job))
    return Features(table, -math.inf, math.inf)


def checked_features(
    table: Table, job: Job, omits_blanks: bool = False, remedies: tuple[Remedy, ...] = ()
) -> Features:
    """Check that each value is finite, or a blank that is allowed. `remedies` are for blanks."""
    _require_cells(table)
    values = readable_features(table.values, job)
    if values is not table.values:
        table = replace(table, values=values)
    low, high = value_range(values, job)
    if math.isnan(low) and omits_blanks:
        return features_with_blanks(table, job)
    if math.isnan(low):
        raise non_finite_error(table, remedies)
    return Features(table, low, high)


def _require_bits(table: Table) -> None:
    for first, last in tile_ranges(*table.values.shape):
        tile = table.values[first:last]
        if (is_other := (tile != 0) & (tile != 1) & np.isfinite(tile)).any():
            row, column = divmod(int(is_other.argmax()), tile.shape[1])
            raise _not_bits_error(table.cell(first + row, column), tile[row, column])


def _require_sparse_bits(rows: SparseRows, numbers: Indices) -> None:
    starts, columns, values = rows.parts()
    if (is_other := (values != 1) & np.isfinite(values)).any():
        entry = is_other.argmax()
        row = numbers[starts.searchsorted(entry, "right") - 1]
        raise _not_bits_error(f"row {row}, column {columns[entry]}", values[entry])


def _not_bits_error(cell: str, value: object) -> InputError:
    return InputError(
        f"tanimoto needs zeros and ones, but {cell} is {value}",
        Remedy(
            "If each byte holds eight bits",
            "pass PackedBits(X, n_bits=8 * X.shape[1])",
            "pass --packed",
        ),
        Remedy("To count only what is present", 'pass metric="jaccard"', "pass --metric jaccard"),
    )


def _require_cells(given: Given) -> None:
    shape = values_of(given).shape
    if 0 in shape:
        raise ValueError(f"X has no {'columns' if shape[0] else 'rows'}")
