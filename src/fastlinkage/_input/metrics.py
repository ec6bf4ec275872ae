"""The metrics by name, and the space that each makes of rows of features."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastlinkage._input import foreign_metrics
from fastlinkage._input.arrays import Table, tile_ranges
from fastlinkage._input.callables import callable_space
from fastlinkage._input.integers import as_codes
from fastlinkage._kernels.base.lance_williams import coordinate_scale
from fastlinkage._kernels.base.simd import Formula
from fastlinkage._kernels.distance.points import PointSpace, unit_normalizers
from fastlinkage._kernels.distance.space import Space
from fastlinkage._util import arguments
from fastlinkage._util.types import Floats, MetricLike, Numbers

_ALIASES = {
    "chebyshev": "chebychev cheby cheb ch",
    "cityblock": "manhattan l1 cblock cb c",
    "correlation": "co",
    "cosine": "cos",
    "euclidean": "l2 euclid eu e",
    "hamming": "matching hamm ha h",
    "jaccard": "tanimoto jacc ja j",
    "jensenshannon": "js",
    "mahalanobis": "mahal mah",
    "minkowski": "pnorm mi m",
    "seuclidean": "se s",
    "sqeuclidean": "sqeuclid sqe",
}
_FULL_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}
_NORMS = {1: "cityblock", 2: "euclidean", math.inf: "chebyshev"}


@dataclass(frozen=True)
class Features:
    """A table of finite `readable_features`, and their range."""

    table: Table
    low: float
    high: float

    @property
    def largest(self) -> float:
        return max(-self.low, self.high)


@dataclass(frozen=True)
class Metric:
    """A metric under its full name, with checked parameters."""

    name: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    function: Callable[..., float] | None = None
    # For the metrics that SciPy computes, a power of two that multiplies the features.
    scale: float | None = None
    # Tanimoto's distance is Jaccard's on bits, but means something else on other values.
    needs_bits: bool = False

    def __str__(self) -> str:
        if self.function is not None:
            return f"the function {self.name}"
        return f"weighted {self.name}" if "w" in self.parameters else self.name

    @property
    def has_kernel(self) -> bool:
        """Whether dense rows are measured without SciPy, whatever they hold."""
        return self.function is None and self.name in _KERNELS and "w" not in self.parameters

    def fitted(self, features: Features) -> "Metric":
        """Fix whatever is estimated from the rows, so that new rows are measured alike."""
        if self.has_kernel or self.function is not None or self.scale is not None:
            return self
        scale, parameters = foreign_metrics.fit(
            self.name, self.parameters, features.table, features.largest
        )
        return replace(self, parameters=parameters, scale=scale)

    def space(self, features: Features) -> Space:
        if self.function is not None:
            return callable_space(self.function, self.parameters, features.table)
        if self.name == "hamming":
            features = replace(features, table=as_codes(features.table))
        if self.scale is not None:
            if self.name in ("cosine", "correlation"):
                _require_weighed_directions(self, features.table)
            return foreign_metrics.scipy_space(
                self.name, self.parameters, self.scale, features.table, features.largest
            )
        return _KERNELS[self.name](self, features)


def resolve_metric(metric: MetricLike, parameters: Mapping[str, Any]) -> Metric:
    if callable(metric):
        return Metric(getattr(metric, "__name__", "callable"), parameters, metric)
    name = "euclidean" if metric is None else metric
    if isinstance(name, str):
        name = _FULL_NAMES.get(name.lower(), name.lower())
    name = arguments.one_of("metric", name, _PARAMETERS)
    check_keywords(parameters, _PARAMETERS[name], f"the {name} metric")
    given = {key: value for key, value in parameters.items() if value is not None}
    if name == "minkowski":
        p = arguments.non_negative("p", given.pop("p", 2))
        if p == 0:
            raise ValueError("p must be above zero")
        if p in _NORMS:
            return Metric(_NORMS[p], given)
        given["p"] = p
    return Metric(name, given, needs_bits=str(metric).lower() == "tanimoto")


def check_keywords(parameters: Mapping[str, Any], known: tuple[str, ...], owner: str) -> None:
    for key in parameters:
        if key not in known:
            raise TypeError(f"unexpected keyword argument {key!r}: it is no parameter of {owner}")


def _exponent(metric: Metric) -> float:
    named = {"cityblock": 1, "chebyshev": math.inf}.get(metric.name, 2)
    return float(metric.parameters.get("p", named))


def norm_magnitude(metric: Metric, low: float, high: float, dimension: int) -> float:
    """A bound on the distances between rows of values from `low` to `high`."""
    is_squared, spread = metric.name == "sqeuclidean", high - low
    magnitude = spread * math.exp(min(math.log(dimension) / _exponent(metric), 700))
    if is_squared:
        magnitude *= magnitude
    if math.isinf(magnitude) or (is_squared and spread and magnitude < 1e-270):
        raise ValueError(
            f"{metric.name} distances between values from {low:.3g} to {high:.3g} "
            "are outside the range of float64: rescale X"
        )
    return magnitude


def _norm_space(metric: Metric, features: Features) -> Space:
    values, formula = features.table.values, Formula[metric.name.upper()]
    magnitude = norm_magnitude(metric, features.low, features.high, values.shape[1])
    scale = coordinate_scale(features.largest) if formula == Formula.EUCLIDEAN else 1.0
    return PointSpace(values, formula, magnitude, p=_exponent(metric), scale=scale)


def _mismatch_space(metric: Metric, features: Features) -> Space:
    return PointSpace(features.table.values, Formula.HAMMING, 1.0)


def _angle_space(metric: Metric, features: Features) -> Space:
    values = features.table.values
    if metric.name == "spearman":
        values = _ranks(values)
    normalizers = _normalizers(metric, features.table, values)
    return PointSpace(values, Formula.COSINE, 2.0, normalizers=normalizers)


def _require_weighed_directions(metric: Metric, table: Table) -> None:
    for first, last in tile_ranges(*table.values.shape):
        weighed = table.values[first:last].compress(metric.parameters["w"] > 0, axis=1)
        _normalizers(metric, table, weighed, first)


def _normalizers(metric: Metric, table: Table, values: Numbers, first_row: int = 0) -> Floats:
    normalizers = unit_normalizers(values, metric.name != "cosine")
    if not normalizers[:, 2].all():
        raise no_direction_error(metric, table.row(first_row + int(normalizers[:, 2].argmin())))
    return normalizers


def no_direction_error(metric: Metric, row: str) -> ValueError:
    return ValueError(
        f"{row} is {'all zeros' if metric.name == 'cosine' else 'constant'}, so its "
        f"{metric.name} distance is undefined: drop that row, or choose another metric"
    )


def _ranks(values: Numbers) -> Numbers:
    """Twice each value's rank in its row. Equal values share their mean rank."""
    ranks = np.empty(values.shape, np.min_scalar_type(2 * values.shape[1]))
    for row, out in zip(values, ranks, strict=True):
        ordered = np.sort(row)
        out[:] = ordered.searchsorted(row, "left") + ordered.searchsorted(row, "right")
    return ranks


def _sphere_space(metric: Metric, features: Features) -> Space:
    table = features.table
    if table.values.shape[1] != 2:
        raise ValueError(
            f"haversine needs two columns, latitude and longitude; X has {table.values.shape[1]}"
        )
    angles = table.values.astype(np.float64)
    # The slack admits a pole that was rounded to float32.
    is_outside = np.abs(angles) > np.array([np.pi / 2, 2 * np.pi]) * (1 + 1e-6)
    if is_outside.any():
        row, column = divmod(int(is_outside.argmax()), 2)
        raise ValueError(
            f"haversine needs latitude, then longitude, in radians, but {table.cell(row, column)} "
            f"is {float(table.values[row, column])}. For degrees, pass np.radians(X)."
        )
    latitude, longitude = angles.T
    ring = np.cos(latitude)
    points = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
    return PointSpace(points, Formula.ARC, np.pi)


_KERNELS: dict[str, Callable[[Metric, Features], Space]] = {
    "euclidean": _norm_space,
    "sqeuclidean": _norm_space,
    "cityblock": _norm_space,
    "chebyshev": _norm_space,
    "minkowski": _norm_space,
    "cosine": _angle_space,
    "correlation": _angle_space,
    "spearman": _angle_space,
    "hamming": _mismatch_space,
    "haversine": _sphere_space,
}

_PARAMETERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys([*_KERNELS, *foreign_metrics.SCIPY_METRICS], ("w",)),
    "minkowski": ("p", "w"),
    "seuclidean": ("V",),
    "mahalanobis": ("VI",),
    "jensenshannon": (),
    "spearman": (),
    "haversine": (),
}
