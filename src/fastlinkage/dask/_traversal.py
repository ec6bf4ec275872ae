"""Gonzalez's traversal: the driver picks among each block's farthest few."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastlinkage._kernels.kcenter.farthest_point import pick_farthest
from fastlinkage._neighbors.farthest_first import PICKED, Traversal, assign_nearest, farthest_items
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric, stacked
from fastlinkage.dask._scheduler import Lazy, fetched, kept, shared, task

# Rows fetched in a round trip, from all the blocks. More of them settle more centres.
SHORTLIST = 8192
_LEAST_PER_BLOCK = 32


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


def traverse(
    rows: BlockedRows, starts: list[int], k: int, radius: float, job: Job
) -> tuple[Traversal, Block]:
    """The picks of the plain scan, and their rows."""
    rows = rows.among(np.arange(rows.size))
    count = max(_LEAST_PER_BLOCK, SHORTLIST // len(rows.blocks))
    picked: list[Block] = fetched([rows.gathered(np.array(starts))])
    coverage = _covered(rows, [None] * len(rows.blocks), picked[0], 0)
    start_radii = np.max(fetched(state.radii for state in coverage), axis=0)
    gaps, n_centers = [start_radii[:-1]], len(starts)
    while n_centers < k:
        shortlists = fetched(
            task(_list_farthest, block, state, count)
            for block, state in zip(rows.blocks, coverage, strict=True)
        )
        picks, pick_gaps = _pick(rows.fitted, shortlists, radius, k - n_centers, job)
        if not len(picks):
            break
        coverage = _covered(rows, coverage, picks, n_centers)
        picked.append(picks)
        gaps.append(pick_gaps)
        n_centers += len(picks)

    states, centers = fetched(coverage), stacked(picked)
    distances = np.concatenate([state.distances for state in states])
    distances[centers.numbers] = 0
    labels = np.concatenate([state.labels for state in states])
    radii = np.concatenate([*gaps, [distances.max()]])
    return Traversal(centers.numbers, labels, distances, radii), centers


def _pick(
    fitted: FittedMetric, shortlists: list[_Shortlist], radius: float, most: int, job: Job
) -> tuple[Block, Floats]:
    candidates = stacked([shortlist.rows for shortlist in shortlists])
    distances = np.concatenate([shortlist.distances for shortlist in shortlists])
    offsets = np.cumsum([0, *(len(shortlist.rows) for shortlist in shortlists[:-1])])
    lasts = offsets + [shortlist.last for shortlist in shortlists]
    rival = lasts[distances[lasts].argmax()]
    space = fitted.dataset([candidates], job).space
    places, gaps = pick_farthest(
        space, np.arange(space.size), distances, distances[rival], rival, radius, most
    )
    return candidates.take(places), gaps


def _covered(
    rows: BlockedRows, coverage: list[Lazy], centers: Block, first_label: int
) -> list[Lazy]:
    new = shared(centers)
    return kept(
        rows.task_on([b], _approach, state, new, first_label) for b, state in enumerate(coverage)
    )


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
