"""The pairs within a radius: by kd-trees, by cells, or by a pass over pairs of blocks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastlinkage._agglomerative.merges import NO_MERGES
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._agglomerative.threshold import merges_at_height
from fastlinkage._input.dataset import Dataset
from fastlinkage._kernels.distance.close_pairs import PairList, link_close_pairs, sweep_close_pairs
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.graph.components import component_labels
from fastlinkage._kernels.graph.spanning_forest import spanning_forest
from fastlinkage._neighbors.cells import CellIndex
from fastlinkage._neighbors.filters import Query
from fastlinkage._neighbors.radius_graph import close_pair_search
from fastlinkage._runtime.job import Job
from fastlinkage._util.log import logger
from fastlinkage._util.types import Indices
from fastlinkage.dask._blocks import (
    Block,
    BlockedRows,
    FittedMetric,
    block_size,
    bundles_of,
    pairs_between,
)
from fastlinkage.dask._cells import tasks_by_cells
from fastlinkage.dask._filters import FilteredBlock, joined, prepared
from fastlinkage.dask._plan import Plan, plan_for, suits_trees
from fastlinkage.dask._scheduler import Lazy, fetched, folded, task

# Measuring this share of copies costs less than moving all the rows to be rid of them.
_FEW_COPIES = 0.05


@dataclass(frozen=True)
class Links:
    """Asks for pairs that have the components of all the pairs within the limit.

    They may name a copy of an item in its place.
    """

    limit: float

    def by_routes(self, dataset: Dataset, job: Job) -> Indices:
        sizes = np.ones(dataset.size)
        return merges_at_height(dataset, METHODS["single"], self.limit, "auto", job, sizes).pairs

    def by_cells(self, index: CellIndex) -> Indices:
        parents = np.arange(index.space.size)
        for cells in index.ranges:
            index.link_pairs(self.limit, parents, *cells)
        return _edges_to(parents)

    def by_sweep(self, space: Space, first: int, last: int, first_column: int) -> Indices:
        parents = np.arange(space.size)
        link_close_pairs(space, self.limit, parents, first, last, first_column)
        return _edges_to(parents)

    def reduced(self, pairs: Indices) -> Indices:
        return _forest_of(pairs)


@dataclass(frozen=True)
class AllPairs:
    """Asks for each pair within the limit at least once, or for None if they are too many."""

    limit: float
    max_pairs: float

    def by_routes(self, dataset: Dataset, job: Job) -> Indices | None:
        search, ranges, _ = close_pair_search(dataset.space, self.limit, job)
        return self._listed(search, ranges)

    def by_cells(self, index: CellIndex) -> Indices | None:
        return self._listed(partial(index.list_pairs, self.limit), index.ranges)

    def by_sweep(self, space: Space, first: int, last: int, first_column: int) -> Indices | None:
        sweep = partial(sweep_close_pairs, space, self.limit, first_column=first_column)
        return self._listed(sweep, [(first, last)])

    def reduced(self, pairs: Indices) -> Indices | None:
        return pairs if len(pairs) <= self.max_pairs else None

    def _listed(
        self, search: Callable[[PairList, int, int], None], ranges: list[tuple[int, int]]
    ) -> Indices | None:
        def reserve(count: int) -> None:
            if len(found.arrays()[0]) > self.max_pairs:
                raise _TooManyPairs

        found = PairList(reserve)
        try:
            for first, last in ranges:
                search(found, first, last)
        except _TooManyPairs:
            return None
        return found.arrays()[0]


class _TooManyPairs(Exception):
    pass


Wanted = Links | AllPairs
# Some pairs of rows of X, or None; and links between the rows whose pairs are yet to be measured.
_Found = tuple[Indices | None, Indices]


def close_pairs(rows: BlockedRows, items: Indices, wanted: Wanted) -> Indices | None:
    """Find pairs of these rows, which ascend. No component depends on the blocks or the cells."""
    pairs, doubts = _collected(_searches(rows, items, wanted), wanted)
    if pairs is None or not len(doubts):
        return pairs
    doubtful, places = np.unique(doubts, return_inverse=True)
    logger.debug("the quantized rows leave %d of %d rows in doubt", len(doubtful), len(items))
    labels = component_labels(len(doubtful), places.reshape(-1, 2))
    bundles = (np.sort(doubtful[own]) for own in bundles_of(labels, block_size(rows.size)))
    others, _ = _collected([t for own in bundles for t in _by_routes(rows, own, wanted)], wanted)
    return None if others is None else np.concatenate([pairs, others])


def _collected(tasks: list[Lazy], wanted: Wanted) -> _Found:
    found: _Found = fetched([folded(_combine, tasks, wanted)])[0]
    return found


def _searches(rows: BlockedRows, items: Indices, wanted: Wanted) -> list[Lazy]:
    n, in_place = len(items), rows.in_place()
    if suits_trees(rows.fitted, in_place.blocks[np.diff(in_place.starts).argmax()]):
        return _by_routes(rows, items, wanted)
    plan = plan_for(rows, items, Query.within(n, wanted.limit))
    if plan.centers is not None:
        return tasks_by_cells(in_place, items, plan, partial(_search_cells, wanted))
    n_copies = _FEW_COPIES * rows.size if isinstance(wanted, Links) else 0
    blocks = prepared(in_place if n >= rows.size - n_copies else rows.among(items), plan)
    return [task(_sweep, plan.sent, [blocks.blocks[b] for b in s], wanted) for s in blocks.sides()]


def _by_routes(rows: BlockedRows, items: Indices, wanted: Wanted) -> list[Lazy]:
    # One machine's routes search each block again with every other, so the blocks must be few.
    rows = rows.among(items)
    return [rows.task_on(sides, _route, wanted) for sides in rows.unions()]


def _route(fitted: FittedMetric, blocks: list[Block], wanted: Wanted, job: Job) -> _Found:
    pairs = wanted.by_routes(fitted.dataset(blocks, job), job)
    return _renamed(pairs, NO_MERGES.pairs, np.concatenate([block.numbers for block in blocks]))


def _sweep(plan: Plan, blocks: list[FilteredBlock], wanted: Wanted, job: Job) -> _Found:
    both = joined(plan, blocks, job)
    pairs = wanted.by_sweep(both.space, *pairs_between(blocks)[:3])
    return _renamed(pairs, NO_MERGES.pairs, both.by_item["numbers"])


def _search_cells(wanted: Wanted, index: CellIndex, doubts: Indices, numbers: Indices) -> _Found:
    pairs = wanted.by_cells(index)
    return _renamed(pairs, _edges_to(doubts), numbers)


def _renamed(pairs: Indices | None, doubts: Indices, numbers: Indices) -> _Found:
    return None if pairs is None else numbers[pairs], numbers[doubts]


def _combine(parts: list[_Found], wanted: Wanted, job: Job) -> _Found:
    pairs, doubts = zip(*parts, strict=True)
    if any(part is None for part in pairs):
        return None, NO_MERGES.pairs
    return wanted.reduced(np.concatenate(pairs)), _forest_of(np.concatenate(doubts))


def _forest_of(pairs: Indices) -> Indices:
    rows, places = np.unique(pairs, return_inverse=True)
    return pairs[spanning_forest(len(rows) + 1, places.reshape(-1, 2), np.zeros(len(pairs)))]


def _edges_to(parents: Indices) -> Indices:
    (children,) = np.nonzero(parents != np.arange(len(parents)))
    return np.column_stack([parents[children], children])
