"""Gonzalez's traversal: the driver picks among each block's farthest few."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import fastlinkage as fl
from fastlinkage._api.kcenter import Centers, checked_starts
from fastlinkage._kernels.kcenter.farthest_point import pick_farthest
from fastlinkage._neighbors.farthest_first import (
    PICKED,
    assign_nearest,
    farthest_items,
    traverse_in_batches,
)
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.cutoffs import limit_for
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, Indices, MetricLike
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric, stacked
from fastlinkage.dask._reading import Source
from fastlinkage.dask._scheduler import Lazy, fetched, kept, shared, task

# Rows fetched in a round trip, from all the blocks. More of them settle more centres.
_MIN_PER_BLOCK = 32


@checks_spelling
def gonzalez(
    X: Data,
    k: int | None = None,
    *,
    radius: float | None = None,
    start: int | Sequence[int] | Indices = 0,
    metric: MetricLike = None,
    **metric_parameters: Any,
) -> Centers:
    """Pick centres among the rows of a Dask array by Gonzalez's farthest-point traversal.

    Parameters
    ----------
    X : dask.array.Array of shape (n, d)
        As for `linkage`.
    k : int, optional
        As for `fastlinkage.gonzalez`.
    radius : float, optional
        As for `fastlinkage.gonzalez`.
    start : int or sequence of int, default 0
        As for `fastlinkage.gonzalez`.
    metric : str or callable, optional
        As for `linkage`.
    **metric_parameters
        The metric's own parameters, as for `linkage`.

    Returns
    -------
    Centers
        What `fastlinkage.gonzalez` returns, to the bit, with or without ties.

    See Also
    --------
    fastlinkage.gonzalez : The same on one machine.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastlinkage.dask as fld
    >>> result = fld.gonzalez(da.from_array([[0], [1], [3], [7]], chunks=2), k=2)
    >>> result.centers, result.labels, result.radius
    (array([0, 3]), array([0, 0, 0, 1]), 3.0)
    """
    arguments.exactly_one(k=k, radius=radius)
    reach = -np.inf if radius is None else limit_for("radius", radius)
    source = Source(X, metric, metric_parameters)
    if source.is_small():
        return source.on_driver(fl.gonzalez, k, radius=radius, start=start)
    rows = source.read(radius=radius).rows
    most = rows.size if k is None else arguments.integer("k", k, 1, rows.size)
    starts = checked_starts(start, rows.size, most)
    with Job(1) as job:
        state = _StateOnWorkers(rows, job)
        found = traverse_in_batches(state, starts, most, reach, job)
        dataset = rows.fitted.dataset(state.centers, job)
    return Centers(
        **found._asdict(),
        _measurement=source.measurement,
        _rows=dataset.features,
        _metric=dataset.metric,
        _columns=None,
    )


@dataclass(frozen=True)
class _Coverage:
    """Each row's nearest centre in one block, and the block's radius after each new start."""

    distances: Floats
    labels: Indices
    radii: list[float]

    def __sizeof__(self) -> int:
        return self.distances.nbytes + self.labels.nbytes


class _Shortlist(NamedTuple):
    """A block's farthest rows. No other would be picked before the one at `last`."""

    rows: Block
    distances: Floats
    last: int


class _StateOnWorkers:
    """A `TraversalState` that stays on the workers. The driver keeps the centres' rows."""

    def __init__(self, rows: BlockedRows, job: Job) -> None:
        self._rows, self._job = rows.among(np.arange(rows.size)), job
        self._coverage: list[Lazy] = [None] * len(self._rows.blocks)
        self.centers: list[Block] = []

    def start(self, starts: Sequence[int]) -> list[float]:
        self._cover_with(fetched([self._rows.gathered(np.array(starts))])[0])
        return list(np.max(fetched(state.radii for state in self._coverage), axis=0)[:-1])

    def pick(self, radius: float, max_picks: int) -> tuple[Indices, Floats]:
        count = max(_MIN_PER_BLOCK, tuning.current.spread_shortlist // len(self._coverage))
        lists: list[_Shortlist] = fetched(
            task(_list_farthest, block, state, count)
            for block, state in zip(self._rows.blocks, self._coverage, strict=True)
        )
        self._candidates = stacked([part.rows for part in lists])
        distances = np.concatenate([part.distances for part in lists])
        offsets = np.cumsum([0, *(len(part.rows) for part in lists[:-1])])
        lasts = offsets + [part.last for part in lists]
        space = self._rows.fitted.dataset([self._candidates], self._job).space
        runner_up = lasts[distances[lasts].argmax()]
        return pick_farthest(space, np.arange(space.size), distances, runner_up, radius, max_picks)

    def add(self, picks: Indices) -> None:
        self._cover_with(self._candidates.take(picks))

    def completed(self) -> tuple[Indices, Indices, Floats]:
        states = fetched(self._coverage)
        return (
            np.concatenate([block.numbers for block in self.centers]),
            np.concatenate([state.labels for state in states]),
            np.concatenate([state.distances for state in states]),
        )

    def _cover_with(self, centers: Block) -> None:
        new, first_label = shared(centers), sum(map(len, self.centers))
        self._coverage = kept(
            self._rows.task_on([b], _approach, state, new, first_label)
            for b, state in enumerate(self._coverage)
        )
        self.centers.append(centers)


def _approach(
    fitted: FittedMetric,
    blocks: list[Block],
    before: _Coverage | None,
    centers: Block,
    first_label: int,
    job: Job,
) -> _Coverage:
    (block,) = blocks
    n, space = len(block), fitted.dataset([block, centers], job).space
    # Copies, since Dask may run a task twice on the same inputs.
    distances = np.full(n, np.inf) if before is None else before.distances.copy()
    labels = np.zeros(n, np.int64) if before is None else before.labels.copy()
    homes, radii = centers.numbers - block.numbers[0], []
    # Nobody has measured the gaps between the starts, so those come one at a time.
    for batch in np.split(np.arange(len(centers)), len(centers) if before is None else 1):
        assign_nearest(space, n + batch, first_label + batch[0], distances, labels, job)
        own = batch[(homes[batch] >= 0) & (homes[batch] < n)]
        distances[homes[own]], labels[homes[own]] = PICKED, first_label + own
        radii.append(float(distances.max()))
    return _Coverage(distances, labels, radii)


def _list_farthest(block: Block, coverage: _Coverage, count: int, job: Job) -> _Shortlist:
    places, last = farthest_items(coverage.distances, min(count, len(block) // 8))
    position = int(places.searchsorted(last))
    places = np.insert(places, position, last)
    return _Shortlist(block.take(places), coverage.distances[places], position)
