"""Metrics without a kernel, which SciPy computes a tile at a time."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from fastlinkage._input.arrays import Table, tile_ranges
from fastlinkage._kernels.distance.space import CallbackSpace, Space
from fastlinkage._util.extras import optional_import
from fastlinkage._util.types import Floats, Indices, Numbers

# For rows of bits, the boolean ones among these have a kernel, unless they are weighted.
SCIPY_METRICS = (
    "braycurtis", "canberra", "dice", "jaccard", "jensenshannon", "mahalanobis", "rogerstanimoto",
    "russellrao", "seuclidean", "sokalsneath", "yule",
)  # fmt: skip

# Multiplying the features by s multiplies these distances by s to this power.
_DEGREES = {
    "euclidean": 1, "sqeuclidean": 2, "minkowski": 1, "seuclidean": 1, "mahalanobis": 1,
    "cosine": 0, "correlation": 0,
}  # fmt: skip
_ROUNDING_BELOW_ZERO = 1e-12


def fit(
    name: str, given: Mapping[str, Any], table: Table, largest: float
) -> tuple[float, dict[str, Any]]:
    """A scale that keeps powers of the features in range, and every parameter of the metric."""
    n, dimension = table.values.shape
    is_extreme = name in _DEGREES and largest > 0 and not 1e-30 < largest < 1e30
    scale = math.ldexp(1, min(-math.frexp(largest)[1], 1000)) if is_extreme else 1.0
    parameters = dict(given)
    for key in given.keys() - {"p"}:
        parameters[key] = _checked_parameter(key, given[key], dimension)
    if name not in ("seuclidean", "mahalanobis") or given:
        return scale, parameters

    if n <= (1 if name == "seuclidean" else dimension):
        key = "V" if name == "seuclidean" else "VI"
        raise ValueError(f"{n} rows are too few to estimate {key} for {name}: pass {key}=")
    is_constant = table.values.min(axis=0) == table.values.max(axis=0)
    if is_constant.any():
        column = int(is_constant.argmax())
        label = column if table.columns is None else table.columns[column]
        raise ValueError(f"column {label!r} is constant, so {name} is undefined: drop it")
    if name == "seuclidean":
        squares = sum((tile * tile).sum(axis=0) for tile in _centred_tiles(table.values, scale))
        return scale, {"V": squares / (n - 1), "is_estimated": True}
    covariance = np.zeros((dimension, dimension))
    for tile in _centred_tiles(table.values, scale):
        covariance += tile.T @ tile
    covariance /= n - 1
    deviations = np.sqrt(covariance.diagonal())
    if np.linalg.matrix_rank(covariance / deviations / deviations[:, None]) < dimension:
        raise ValueError("the columns are linearly dependent: drop some, or pass VI=")
    return scale, {"VI": np.linalg.inv(covariance).T, "is_estimated": True}


def _centred_tiles(values: Numbers, scale: float) -> Iterator[Floats]:
    def tiles() -> Iterator[Floats]:
        for first, last in tile_ranges(*values.shape):
            yield np.multiply(values[first:last], scale, dtype=np.float64, order="C")

    mean = sum(tile.sum(axis=0) for tile in tiles()) / len(values)
    return (tile - mean for tile in tiles())


def _checked_parameter(key: str, value: Any, dimension: int) -> Floats:
    array = np.array(value, np.float64)
    shape = (dimension, dimension) if key == "VI" else (dimension,)
    if array.shape != shape:
        raise ValueError(f"{key} must have shape {shape}, to match X, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{key} must be finite")
    if (key == "w" and array.min() < 0) or (key == "V" and array.min() <= 0):
        raise ValueError(f"{key}[{array.argmin()}] is {array.min()}, but must be positive")
    if not array.any():
        raise ValueError(f"{key} must not be all zeros")
    return array


def scipy_space(
    name: str, parameters: Mapping[str, Any], scale: float, table: Table, largest: float
) -> Space:
    cdist = optional_import("scipy.spatial.distance", "scipy", f"The {name} metric").cdist
    keywords = dict(parameters)
    degree = 0 if keywords.pop("is_estimated", False) else _DEGREES.get(name, 0)
    if name == "sqeuclidean" and scale > 1e135:
        raise ValueError("sqeuclidean distances of X are outside the range of float64: rescale X")

    def tile(rows: Indices, columns: Indices) -> Floats:
        a, b = (np.multiply(table.values[part], scale, dtype=float) for part in (rows, columns))
        with np.errstate(all="ignore"):
            distances: Floats = cdist(a, b, name, **keywords)
            for _ in range(degree):
                distances /= scale
        return checked_distances(distances, rows, columns, name, table)

    n, dimension = table.values.shape
    return CallbackSpace(n, largest if degree == 1 else 1.0, 4.0 + dimension, tile, False)


def checked_distances(
    distances: Floats, rows: Indices, columns: Indices, name: str, table: Table
) -> Floats:
    distances[rows[:, None] == columns] = 0
    is_valid = np.isfinite(distances) & (distances >= -_ROUNDING_BELOW_ZERO)
    if not is_valid.all():
        r, c = divmod(int(is_valid.argmin()), len(columns))
        raise ValueError(
            f"{name} gives {distances[r, c]} between {table.row(rows[r])} and "
            f"{table.row(columns[c])}, but a distance must be finite and not negative"
        )
    return np.maximum(distances, 0, out=distances)
