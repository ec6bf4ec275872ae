"""Checking a Dask array where its chunks lie."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import dask.array
import numpy as np

from fastlinkage._input.arrays import Table, readable_features
from fastlinkage._input.callables import similarity_error
from fastlinkage._input.dataset import describe_features, features_for
from fastlinkage._input.kinds import AS_FEATURES, Kind, appearance, diagonal_kind
from fastlinkage._input.measurement import Measurement, as_measured
from fastlinkage._input.metrics import Metric, resolve_metric
from fastlinkage._input.metrics.dense import Features
from fastlinkage._input.metrics.linear import CENTER_ROWS
from fastlinkage._input.questions import check_named_metric
from fastlinkage._input.tables import as_table
from fastlinkage._runtime.job import Job
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, Indices, MetricLike, Numbers
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric, stacked
from fastlinkage.dask._scheduler import Lazy, fetched, folded, kept, local_threads, task

_Result = TypeVar("_Result")

# These are estimated from the rows. A sum by chunks would round otherwise than on one machine.
_ESTIMATED = {"seuclidean": "V", "mahalanobis": "VI"}
_MAX_FETCHED_ROWS = 1000
MAX_LOCAL_ROWS, _MAX_LOCAL_CELLS = 20_000, 1 << 20
# In a kd-tree, the time is nearly linear in the rows.
_TREE_METRICS = (None, "euclidean", "haversine")
_MAX_TREE_WIDTH, _MORE_ROWS_IN_A_TREE = 3, 25


class Reading(NamedTuple):
    rows: BlockedRows
    n_bytes: int
    checksums: list[int]


class _Survey(NamedTuple):
    low: float
    high: float
    has_blanks: bool
    is_packed: bool
    n_bytes: int
    checksum: int


class Bands(NamedTuple):
    """The chunks of X, computed once and joined into whole rows, which stay on the workers."""

    parts: list[Lazy]
    starts: Indices
    width: int


class Source:
    """A Dask array and its metric. No chunk is computed until the rows are asked about."""

    def __init__(self, X: Data, metric: MetricLike, parameters: Mapping[str, Any]) -> None:
        self._X, self._given, self._parameters = X, metric, parameters
        self.metric = _checked_metric(metric, parameters)

    @cached_property
    def bands(self) -> Bands:
        return bands_of(self._X)

    @property
    def size(self) -> int:
        return int(self.bands.starts[-1])

    @property
    def measurement(self) -> Measurement:
        return Measurement.of_rows(self._given, self._parameters, self.bands.width)

    def measure_as(self, result: Data) -> None:
        """Take the metric of a result, unless another was given."""
        # It applies to any rows of features. These are not square, and so no matrix.
        rows = np.broadcast_to(0.0, (self.bands.width + 1, self.bands.width))
        _, metric, parameters = as_measured(result, rows, self._given, self._parameters, Job(1))
        self._given, self._parameters = metric, parameters
        self.metric = _checked_metric(metric, parameters)

    def is_small(self, max_memory: float | None = None) -> bool:
        """Whether the driver would be done with the rows before the tasks were scheduled."""
        metric, n, width = self._given, self.size, self.bands.width
        is_in_tree = width <= _MAX_TREE_WIDTH and metric in _TREE_METRICS
        most_rows = MAX_LOCAL_ROWS * (_MORE_ROWS_IN_A_TREE if is_in_tree else 1)
        # `read` refuses a square that may be a matrix, and `max_memory` may forbid fetching.
        if (metric is None and n == width) or callable(metric) or max_memory is not None:
            return False
        return n <= most_rows and n * width <= _MAX_LOCAL_CELLS

    def on_driver(self, function: Callable[..., _Result], *more: Any, **options: Any) -> _Result:
        """Fetch the rows, and give them to a function of one machine."""
        options |= {"metric": self._given, "n_jobs": local_threads() or None, "progress": False}
        values = np.concatenate(fetched(self.bands.parts))
        return function(values, *more, **options, **self._parameters)

    def read(self, min_samples: int | None = None, **cutoffs: float | None) -> Reading:
        """Check the rows where they lie, and the question as `check_question` does."""
        blocks, surveys = _surveyed(self.bands, self.metric)
        lows, highs, have_blanks, are_packed, sizes, checksums = zip(*surveys, strict=True)
        if self._given is None and self.size == self.bands.width > 1:
            _require_features(blocks, min(lows), max(highs))
        metric = replace(self.metric, has_blanks=any(have_blanks))
        fitted = FittedMetric(metric, min(lows), max(highs), all(are_packed))
        rows = BlockedRows(blocks, self.bands.starts, fitted)
        head = rows.gathered(np.arange(min(rows.size, CENTER_ROWS)))
        if metric.function is None and metric.parameters:
            if min_samples is not None:  # One machine then fits the metric to the sorted rows.
                head = folded(_sorted_head, [task(_sorted_head, [block]) for block in blocks])
            rows = replace(rows, fitted=fetched([task(_fitted_to_head, fitted, head)])[0])
        if metric.function is None:
            check_named_metric(metric, self.bands.width, lambda: (fitted.low, fitted.high), cutoffs)
        elif (error := fetched([task(_similarity_error, head, metric)])[0]) is not None:
            raise error
        return Reading(rows, sum(sizes), list(checksums))


def not_distributed(what: str) -> NotImplementedError:
    return NotImplementedError(
        f"{what} is not distributed: give X.compute() to the function in fastlinkage"
    )


def _checked_metric(metric: MetricLike, parameters: Mapping[str, Any]) -> Metric:
    if isinstance(metric, str) and metric == "precomputed":
        raise not_distributed('metric="precomputed", in place of rows of features,')
    resolved = resolve_metric(metric, parameters)
    if resolved.needs_strings or (resolved.function is None and resolved.name == "gower"):
        raise not_distributed(f'metric="{resolved.name}"')
    key = _ESTIMATED.get(resolved.name) if resolved.function is None else None
    if key is not None and key not in resolved.parameters:
        raise NotImplementedError(
            f"estimating {key} for {resolved.name} is not distributed: pass {key}="
        )
    return resolved


def bands_of(X: Data) -> Bands:
    _require_table(X)
    bands = dask.persist(*(task(_join_columns, list(chunks)) for chunks in X.to_delayed()))
    shapes = fetched(band.shape for band in bands)
    filled = [(band, shape) for band, shape in zip(bands, shapes, strict=True) if shape[0]]
    if not filled:
        raise ValueError("X has no rows")
    widths = sorted({shape[1] for _, shape in filled})
    if len(widths) > 1:
        raise ValueError(f"X is not a table: its chunks have {widths[0]} and {widths[1]} columns")
    starts = np.cumsum([0, *(shape[0] for _, shape in filled)])
    return Bands([band for band, _ in filled], starts, widths[0])


def read_like(bands: Bands, old: BlockedRows) -> BlockedRows:
    """Check new rows, which will be measured against the old ones."""
    return BlockedRows(_surveyed(bands, old.fitted.metric)[0], bands.starts, old.fitted)


def _surveyed(bands: Bands, metric: Metric) -> tuple[list[Lazy], list[_Survey]]:
    firsts = bands.starts.tolist()
    blocks = kept(task(_number, *part) for part in zip(bands.parts, firsts, strict=False))
    surveys = fetched(task(_survey, block, metric) for block in blocks)
    for survey in surveys:
        if isinstance(survey, Exception):
            raise survey
    return blocks, surveys


def _similarity_error(head: Block, metric: Metric, job: Job) -> InputError | None:
    assert metric.function is not None
    return similarity_error(metric.function, metric.parameters, head.values)


def _sorted_head(parts: list[Block], job: Job) -> Block:
    """The first rows, in the order of their bytes."""
    block = stacked(parts)
    keys = block.values.view(f"V{block.values[0].nbytes}").ravel()
    return block.take(keys.argsort()[:CENTER_ROWS])


def _fitted_to_head(fitted: FittedMetric, head: Block, job: Job) -> FittedMetric:
    """With the centre that the metric would take from the whole of X."""
    features = Features(head.table(), fitted.low, fitted.high, fitted.metric.has_blanks)
    return replace(fitted, metric=fitted.metric.fitted(features))


def _require_features(blocks: list[Lazy], low: float, high: float) -> None:
    """Refuse a square that may hold a value for each pair. Only a small one is fetched to see."""
    diagonal = np.concatenate(fetched(task(_diagonal, block) for block in blocks))
    kind = diagonal_kind(diagonal.astype(np.float64), diagonal.dtype, low, high)
    if kind is not Kind.FEATURES and len(diagonal) <= _MAX_FETCHED_ROWS:
        bands = fetched(block.values for block in blocks)
        kind = appearance(Table(np.concatenate(bands)), Job(1))
    if kind is not Kind.FEATURES:
        noun = "similarity" if kind is Kind.SIMILARITIES else "distance"
        raise InputError(
            f"X could be a {noun} matrix, which is not distributed: it is square, and has the "
            "diagonal of one",
            Remedy("If it is one", "give X.compute() to the function in fastlinkage"),
            AS_FEATURES,
        )


def _diagonal(block: Block, job: Job) -> Numbers:
    return block.values[np.arange(len(block)), block.numbers]


def _require_table(X: Data) -> None:
    if not isinstance(X, dask.array.Array):
        raise TypeError(
            f"X must be a Dask array, not {type(X).__name__}: use dask.array.from_array(X), "
            "or a Dask frame's .to_dask_array()"
        )
    if X.ndim == 1:
        raise not_distributed("a condensed vector, in place of rows of features,")
    if X.ndim != 2:
        raise ValueError(f"X must be a table of rows, but it has {X.ndim} dimensions")
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers, not {X.dtype}: convert it with .astype()")


def _join_columns(chunks: list[Data], job: Job) -> Numbers:
    parts = [as_table(chunk).values for chunk in chunks]
    band = parts[0] if len(parts) == 1 else np.hstack(parts)
    return np.ascontiguousarray(readable_features(band, job) if band.size else band)


def _number(band: Numbers, first: int, job: Job) -> Block:
    return Block(band, np.arange(first, first + len(band)))


def _survey(block: Block, metric: Metric, job: Job) -> _Survey | ValueError:
    """An error is returned, so that the driver reports the first bad row, not the soonest."""
    table = block.table()
    try:
        features = features_for(metric, table, job)
        is_packed = describe_features(table, metric, job).compact is not None
    except ValueError as error:
        return error
    words = block.values.view(f"u{block.values.itemsize}").reshape(-1)
    return _Survey(
        features.low,
        features.high,
        features.has_blanks,
        is_packed,
        words.nbytes,
        zlib.crc32(words.data),
    )
