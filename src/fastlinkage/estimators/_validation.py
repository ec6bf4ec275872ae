"""What the estimators share: scikit-learn's checks of `X`, fitted to the metric."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from fastlinkage._input.arrays import Table, is_sparse
from fastlinkage._input.bit_rows import PackedBits
from fastlinkage._input.code_rows import is_mismatches
from fastlinkage._input.exchange import exchanged, is_arrow
from fastlinkage._input.kinds import Kind, appearance, as_given, misreading
from fastlinkage._input.metrics import full_name, is_string_metric
from fastlinkage._input.metrics.compact import BOOLEAN
from fastlinkage._input.metrics.gower import is_gower
from fastlinkage._input.strings import as_strings
from fastlinkage._input.tables import as_table, holds_vectors, is_frame
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Data, Numbers


def omits_blanks(estimator: Any) -> bool:
    return (estimator.nan_policy or ("omit" if is_gower(estimator.metric) else "raise")) == "omit"


def metric_parameters(estimator: Any) -> dict[str, Any]:
    return {} if estimator.nan_policy is None else {"nan_policy": estimator.nan_policy}


def validated(estimator: Any, X: Data, *, reset: bool = True, **checks: Any) -> Data:
    """scikit-learn's checks of dense input, less those that the metric makes needless."""
    metric, X = estimator.metric, exchanged(X)
    if is_arrow(X, "RecordBatchReader"):
        X = as_table(X).values if holds_vectors(X) and not callable(metric) else X.read_all()
    if is_string_metric(metric):
        strings = as_strings(X).values
        validate_data(estimator, strings, reset=reset, skip_check_array=True)
        return strings
    if isinstance(X, PackedBits) and isinstance(metric, str) and full_name(metric) in BOOLEAN:
        # As floats, they would take 64 times the memory, only to be packed again.
        return validate_data(estimator, X, reset=reset, skip_check_array=True)
    if is_gower(metric) and not is_sparse(X):
        # A frame stays one, since its columns have types.
        X = X if is_frame(X) or is_arrow(X) or isinstance(X, np.ndarray) else np.array(X, object)
        return validate_data(estimator, X, reset=reset, skip_check_array=True)
    if omits_blanks(estimator):
        checks["ensure_all_finite"] = "allow-nan"
    reads_objects = callable(metric) or is_mismatches(metric)
    if holds_vectors(X) and not reads_objects:
        X = as_table(X).values
    dtypes: list[type] = [np.float64, np.float32]
    if reads_objects:
        table = as_given(X, metric)
        if isinstance(table, Table) and table.values.dtype == object:
            validate_data(estimator, X, reset=reset, skip_check_array=True)
            return table.values
        X = table.values if isinstance(table, Table) and holds_vectors(X) else X
        checks["ensure_all_finite"] = False
    if reads_objects or full_name(str(metric)) == "hamming":
        # Large integers that differ may be equal as floats.
        validate_data(estimator, X, reset=reset, dtype=dtypes, **checks)
        return as_table(X).values
    rows: Numbers = validate_data(estimator, X, reset=reset, dtype=dtypes, **checks)
    if reset and metric == "euclidean":
        kind = appearance(Table(rows), Job())
        if kind is not Kind.FEATURES:
            warnings.warn(misreading(Table(rows), kind), stacklevel=3)
    return rows
