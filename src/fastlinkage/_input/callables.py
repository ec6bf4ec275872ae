"""The user's own function as the metric. It alone says what a row may hold."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fastlinkage._input.arrays import Table
from fastlinkage._input.integers import exceeds_float64
from fastlinkage._kernels.distance.space import CallbackSpace, Space
from fastlinkage._util.types import Floats, Indices

_PYTHON_CALL_COST = 5000.0
_ROUNDING_BELOW_ZERO = 1e-12


def callable_space(
    function: Callable[..., Any], parameters: Mapping[str, Any], table: Table
) -> Space:
    name, values = getattr(function, "__name__", "the metric"), table.values
    is_exact = values.dtype != object and not exceeds_float64(values)
    dtype = np.dtype(np.float64) if is_exact else values.dtype
    takes_tables = _second_parameter(function) == "Y" and returns_matrix(function)

    def measure(first: int, second: int) -> float:
        if first == second:
            return 0.0
        # Copies, in SciPy's order: the function can neither change X nor break the symmetry.
        pair = values[[min(first, second), max(first, second)]].astype(dtype)
        if takes_tables:
            return float(function(pair[:1], pair[1:], **parameters)[0, 0])
        return float(function(pair[0], pair[1], **parameters))

    def tile(rows: Indices, columns: Indices) -> Floats:
        distances = np.array([[measure(a, b) for b in columns.tolist()] for a in rows.tolist()])
        return _checked(distances, rows, columns, name, table)

    return CallbackSpace(len(values), 1.0, _PYTHON_CALL_COST, tile, True)


def _checked(distances: Floats, rows: Indices, columns: Indices, name: str, table: Table) -> Floats:
    distances[rows[:, None] == columns] = 0
    is_valid = np.isfinite(distances) & (distances >= -_ROUNDING_BELOW_ZERO)
    if not is_valid.all():
        r, c = divmod(int(is_valid.argmin()), len(columns))
        raise ValueError(
            f"{name} gives {distances[r, c]} between {table.row(rows[r])} and "
            f"{table.row(columns[c])}, but a distance must be finite and not negative"
        )
    return np.maximum(distances, 0, out=distances)


def returns_matrix(function: Callable[..., Any]) -> bool:
    """Whether it can be called with one table, as scikit-learn's pairwise functions can."""
    parameters = _parameters(function)
    required = [
        parameter
        for parameter in parameters
        if parameter.default is parameter.empty
        and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    is_open_ended = any(parameter.kind == parameter.VAR_POSITIONAL for parameter in parameters)
    return len(required) == 1 and not is_open_ended


def _second_parameter(function: Callable[..., Any]) -> str | None:
    parameters = _parameters(function)
    return parameters[1].name if len(parameters) > 1 else None


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # a compiled function may have no signature
        return []
