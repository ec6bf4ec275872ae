"""How a result was measured, so that every function that is handed it measures the same way."""

import copy
import math
import pickle
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from fastlinkage._input.arrays import Table
from fastlinkage._input.dataset import Dataset, Rows, describe, values_of
from fastlinkage._input.edge_list import EdgeList
from fastlinkage._input.graph import Graph
from fastlinkage._input.kinds import Kind, appearance, as_given, is_precomputed
from fastlinkage._input.labels import require_same_order, require_same_row_numbers
from fastlinkage._input.metrics import METRICS, Metric, full_name, is_string_metric
from fastlinkage._input.questions import check_question
from fastlinkage._runtime.job import Job
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, MetricLike

_NAME_THE_METRIC = Remedy("", 'name their metric, such as metric="euclidean"')


class Measurement(NamedTuple):
    """A metric and its parameters, as the user gave them. The fields are a pickle's keys."""

    metric: MetricLike = None  # None if a pickle did not keep it
    parameters: Mapping[str, Any] = {}
    n_columns: int | None = None  # None unless rows of features are known to have been measured

    @classmethod
    def of(cls, given: Dataset | Graph, metric: MetricLike, parameters: Mapping[str, Any]) -> Self:
        """The measurement of a call, whose `X` was described as `given`."""
        if isinstance(given, Graph) or given.features is None:
            return cls("precomputed")
        return cls.of_rows(metric, parameters, math.prod(given.features.shape[1:]))

    @classmethod
    def of_rows(cls, metric: MetricLike, parameters: Mapping[str, Any], n_columns: int) -> Self:
        # The user may write to an array or a list later.
        kept = {
            key: copy.deepcopy(value)
            if isinstance(value, np.ndarray) or not callable(metric)
            else value
            for key, value in parameters.items()
        }
        return cls("euclidean" if metric is None else metric, kept, n_columns)

    @classmethod
    def of_fitted(cls, metric: Metric | None, rows: Rows | None) -> Self:
        """The measurement that gave a metric, without what it then estimated from all the rows."""
        if metric is None or rows is None:
            return cls("precomputed")
        n_columns = math.prod(rows.shape[1:])
        if metric.function is not None:
            return cls(metric.function, metric.parameters, n_columns)
        keys = {*METRICS[metric.name].parameters}
        if metric.parameters.get("is_estimated"):
            keys -= {"V", "VI"}
        parameters = {key: value for key, value in metric.parameters.items() if key in keys}
        return cls("tanimoto" if metric.needs_bits else metric.name, parameters, n_columns)

    def to_state(self) -> dict[str, Any]:
        """Leave out a function that another process could not find, so that the pickle opens."""
        if callable(self.metric) and not _is_importable(self.metric, self.parameters):
            return self._replace(metric=None, parameters={})._asdict()
        return self._asdict()

    def is_by(self, metric: MetricLike) -> bool:
        """Whether `metric` is this one, under any of its names."""
        if isinstance(metric, str) and isinstance(self.metric, str):
            return full_name(metric) == full_name(self.metric)
        return metric == self.metric


# Older pickles of trees and of most flat results have no record of their metric.
UNRECORDED = Measurement()


def as_measured(
    result: Data, X: Data, metric: MetricLike, parameters: Mapping[str, Any], job: Job
) -> tuple[Data, MetricLike, Mapping[str, Any]]:
    """Fill in the metric and the parameters that a call left out, from the result it was handed.

    `result` may also be bare labels, which change nothing. `X` comes back too, since it may have
    had to be read.
    """
    require_same_row_numbers(X, labels=result)
    own: Measurement | None = getattr(result, "_measurement", None)
    if own is None or isinstance(X, EdgeList):
        return X, metric, parameters
    if metric is not None:
        return X, metric, {**own.parameters, **parameters} if own.is_by(metric) else parameters
    noun = type(result).__name__
    if own.metric is None and own.n_columns is None:
        problem = f"this {noun} was pickled without its metric, so the default is used"
        warnings.warn(str(InputError(problem, _NAME_THE_METRIC)), stacklevel=5)
        return X, None, parameters

    # An array of floats can be no strings, but it may be their distances.
    is_floats = isinstance(X, np.ndarray) and X.dtype.kind == "f"
    given = as_given(X, None if is_floats and is_string_metric(own.metric) else own.metric)
    shape = values_of(given).shape
    is_square = len(shape) == 2 and shape[0] == shape[1]
    # A sparse matrix that turns out to be a graph must stay in its own format.
    X = given if isinstance(given, Table) else X
    if is_precomputed(own.metric) and (is_square or len(shape) == 1):
        return X, own.metric, parameters
    if own.metric is None or is_precomputed(own.metric):
        source = "given distances" if own.metric else "a function that its pickle lacks"
        raise InputError(
            f"the {noun} was built from {source}, so it cannot say how to measure these rows",
            _NAME_THE_METRIC,
        )
    # X may hold the distances between the rows that were measured, and not the rows themselves.
    is_condensed = isinstance(given, Table) and given.is_flat_numbers
    may_be_matrix = is_square and shape[1] != own.n_columns
    if is_condensed or (may_be_matrix and appearance(given, job) is not Kind.FEATURES):
        return X, None, parameters
    return X, own.metric, {**own.parameters, **parameters}


def describe_for(
    result: Data, X: Data, metric: MetricLike, parameters: Mapping[str, Any], job: Job
) -> Dataset:
    """Describe and check the rows that a result, or bare labels, were handed in with."""
    dataset = describe(*as_measured(result, X, metric, parameters, job), job)
    require_same_order(dataset.names, result)
    check_question(dataset)
    return dataset


def _is_importable(function: object, parameters: Mapping[str, Any]) -> bool:
    try:
        return b"__main__" not in pickle.dumps((function, parameters))
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
