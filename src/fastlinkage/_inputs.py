"""One checked description of whatever was given as `X`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fastlinkage._arrays import Table, as_table, non_finite_error, readable, value_range
from fastlinkage._job import Job
from fastlinkage._kernels.duplicates import first_equal_rows
from fastlinkage._kernels.space import Space
from fastlinkage._matrices import condensed_space, looks_like_distances, square_space
from fastlinkage._metrics import Features, Metric, check_keywords, resolve_metric
from fastlinkage._types import Data, Indices, MetricLike, Names, Reals


@dataclass(frozen=True)
class Dataset:
    """The items to cluster. `rows` and `metric` are None if distances were given."""

    space: Space
    names: Names | None = None
    rows: Reals | None = None
    metric: Metric | None = None

    @property
    def size(self) -> int:
        return self.space.size

    def first_equals(self) -> Indices | None:
        """For each row, the lowest that equals it; None if equal rows may not be at distance 0."""
        if self.rows is None or self.metric is None or not self.metric.has_kernel:
            return None
        return first_equal_rows(self.rows)


def describe(X: Data, metric: MetricLike, parameters: Mapping[str, Any], job: Job) -> Dataset:
    table = as_table(X)
    if table.values.ndim == 1:
        check_keywords(parameters, ("p", "w", "V", "VI"), "any metric")
        return Dataset(condensed_space(table, job))
    if isinstance(metric, str) and metric == "precomputed":
        check_keywords(parameters, (), "a precomputed matrix")
        _require_cells(table)
        return Dataset(square_space(table, job), table.names)

    resolved = resolve_metric(metric, parameters)
    if metric is None and looks_like_distances(table, job):
        raise ValueError(
            "X looks like a distance matrix: it is square, symmetric and not negative, with a zero "
            'diagonal. Say metric="precomputed", or metric="euclidean" if its rows are features.'
        )
    return describe_features(table, resolved, job)


def describe_features(table: Table, metric: Metric, job: Job) -> Dataset:
    features = checked_features(table, job)
    metric = metric.fitted(features)
    if metric.function is not None:
        # Nothing says that the user's function is safe to call from another thread.
        job.n_threads = 1
    return Dataset(metric.space(features), table.names, features.table.values, metric)


def checked_features(table: Table, job: Job) -> Features:
    _require_cells(table)
    values = readable(table.values, job)
    if values is not table.values:
        table = replace(table, values=values)
    low, high = value_range(values, job)
    if math.isnan(low):
        raise non_finite_error(table)
    return Features(table, low, high)


def _require_cells(table: Table) -> None:
    for count, what in zip(table.values.shape, ("rows", "columns"), strict=True):
        if count == 0:
            raise ValueError(f"X has no {what}")
