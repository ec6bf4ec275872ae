"""Checking a Dask array where its chunks lie."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import dask.array
import numpy as np

from fastlinkage._input.arrays import Table, readable_features
from fastlinkage._input.callables import similarity_error
from fastlinkage._input.dataset import describe_features, features_for
from fastlinkage._input.kinds import AS_FEATURES, Kind, appearance, diagonal_kind
from fastlinkage._input.metrics import Metric, resolve_metric
from fastlinkage._input.metrics.dense import Features
from fastlinkage._input.metrics.linear import CENTER_ROWS
from fastlinkage._input.questions import check_named_metric
from fastlinkage._input.tables import as_table
from fastlinkage._runtime.job import Job
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, Indices, MetricLike, Numbers
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric, stacked
from fastlinkage.dask._scheduler import Lazy, fetched, folded, kept, task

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


def checked_metric(metric: MetricLike, parameters: Mapping[str, Any]) -> Metric:
    if isinstance(metric, str) and metric == "precomputed":
        raise NotImplementedError(
            'metric="precomputed" is not distributed: pass rows of features, '
            "or give X.compute() to the function in fastlinkage"
        )
    resolved = resolve_metric(metric, parameters)
    if resolved.needs_strings or (resolved.function is None and resolved.name == "gower"):
        raise NotImplementedError(
            f'metric="{resolved.name}" is not distributed: give X.compute() to the function in '
            "fastlinkage"
        )
    key = _ESTIMATED.get(resolved.name) if resolved.function is None else None
    if key is not None and key not in resolved.parameters:
        raise NotImplementedError(
            f"estimating {key} for {resolved.name} is not distributed: pass {key}="
        )
    return resolved


class Bands(NamedTuple):
    """The chunks of X, computed once and joined into whole rows, which stay on the workers."""

    parts: list[Lazy]
    starts: Indices
    width: int

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    def if_small(self, metric: MetricLike, max_memory: float | None = None) -> Numbers | None:
        """The rows, if the driver would be done with them before the tasks were scheduled."""
        is_in_tree = self.width <= _MAX_TREE_WIDTH and metric in _TREE_METRICS
        most_rows = MAX_LOCAL_ROWS * (_MORE_ROWS_IN_A_TREE if is_in_tree else 1)
        is_small = self.size <= most_rows and self.size * self.width <= _MAX_LOCAL_CELLS
        # `read` refuses a square that may be a matrix, and `max_memory` may forbid fetching.
        is_in_doubt = metric is None and self.size == self.width
        if not is_small or is_in_doubt or callable(metric) or max_memory is not None:
            return None
        return np.concatenate(fetched(self.parts))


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


def read(
    bands: Bands,
    metric: MetricLike,
    parameters: Mapping[str, Any],
    fits_in_sorted_order: bool = False,
    **cutoffs: float | None,
) -> Reading:
    """Check the rows where they lie, and the question as `check_question` does.

    With `min_samples`, one machine fits a metric to the rows in sorted order.
    """
    resolved, starts = checked_metric(metric, parameters), bands.starts
    blocks, surveys = _surveyed(bands, resolved)
    lows, highs, have_blanks, are_packed, sizes, checksums = zip(*surveys, strict=True)
    if metric is None and bands.size == bands.width > 1:
        _require_features(blocks, min(lows), max(highs))
    resolved = replace(resolved, has_blanks=any(have_blanks))
    fitted = FittedMetric(resolved, min(lows), max(highs), all(are_packed))
    rows = BlockedRows(blocks, starts, fitted)
    head = rows.gathered(np.arange(min(rows.size, CENTER_ROWS)))
    if resolved.function is None and resolved.parameters:
        if fits_in_sorted_order:
            head = folded(_sorted_head, [task(_sorted_head, [block]) for block in blocks])
        rows = replace(rows, fitted=fetched([task(_fitted_to_head, fitted, head)])[0])
    if resolved.function is None:
        check_named_metric(resolved, bands.width, lambda: (fitted.low, fitted.high), cutoffs)
    elif (error := fetched([task(_similarity_error, head, resolved)])[0]) is not None:
        raise error
    return Reading(rows, sum(sizes), list(checksums))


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
        raise NotImplementedError(
            "a condensed vector is not distributed: pass rows of features, "
            "or give X.compute() to the function in fastlinkage"
        )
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
