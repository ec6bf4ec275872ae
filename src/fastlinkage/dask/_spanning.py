"""The minimum spanning tree: Borůvka's rounds on the driver, over the workers' distances."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastlinkage._agglomerative import plan
from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.routes.spanning import bridges_from_bounds, grow_forest
from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.groups import GroupSpace
from fastlinkage._kernels.distance.matrix import MatrixSpace
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.graph.boruvka import Forest
from fastlinkage._kernels.graph.prim import locate_edges
from fastlinkage._neighbors.all_pairs import condensed, condensed_places
from fastlinkage._neighbors.filters import Query, filtered, lower_bounds_for
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric, pairs_between
from fastlinkage.dask._forests import forest_by_routes, lightest_forest, suits_trees
from fastlinkage.dask._lists import nearest_lists
from fastlinkage.dask._scheduler import Lazy, fetched, shared


def spanning_tree(rows: BlockedRows) -> Merges:
    is_plain = len(rows.blocks) == 1 or suits_trees(rows)
    tree = None if is_plain else _by_boruvka(rows)
    return forest_by_routes(rows, math.inf) if tree is None else tree


def _by_boruvka(rows: BlockedRows) -> Merges | None:
    """Each pass measures a pair once. None if the lower bounds are too loose to settle the tree."""

    def find_lists(forest: Forest) -> Candidates:
        return nearest_lists(rows, _scan, forest.labels, plan.TREE_LIST_LENGTH)

    forest = Forest(rows.size)
    with Job(1) as job:
        if not grow_forest(forest, find_lists, job):
            return None
    grown = Merges(*forest.edges())
    if forest.n_components == 1:
        return grown
    pieces = _Pieces(rows, forest.labels)
    bridges = bridges_from_bounds(pieces.bounds(), pieces.located)
    return None if bridges is None else lightest_forest([grown, bridges])


def _scan(
    fitted: FittedMetric, blocks: list[Block], labels: Indices, length: int, job: Job
) -> Candidates:
    space = fitted.dataset(blocks, job).space
    lower_bounds = lower_bounds_for(space, job)
    lists = Candidates(
        filtered(lower_bounds, Query.nearest(space.size, length), job), length, labels
    )
    lists.scan(*pairs_between(blocks))
    if lower_bounds is not space:
        lists.remeasure(space, 0, space.size)
    return lists


class _Pieces:
    """The rows sorted by tree. A piece is the part of a tree that lies in one block."""

    def __init__(self, rows: BlockedRows, labels: Indices) -> None:
        self.items = labels.argsort(kind="stable")
        self.rows = rows.among(self.items)
        labels = labels[self.items]
        self.starts = np.union1d(np.flatnonzero(np.diff(labels)) + 1, self.rows.starts)
        self.trees = labels[self.starts[:-1]]
        self.block_starts = self.starts.searchsorted(self.rows.starts)
        sizes = np.split(np.diff(self.starts), self.block_starts[1:-1])
        self.sizes = [shared(block_sizes) for block_sizes in sizes]

    def bounds(self) -> MatrixSpace:
        """Lower bounds on the gaps between pieces. Those of one tree are joined at no cost."""
        count, all_sides = len(self.trees), list(self.rows.sides())
        values = np.zeros(count * (count - 1) // 2)
        tiles = fetched(self._task_on(sides, _bound_gaps) for sides in all_sides)
        for sides, tile in zip(all_sides, tiles, strict=True):
            low, high = np.meshgrid(self._of(sides[:1]), self._of(sides[-1:]), indexing="ij")
            low, high = low[low < high], high[low < high]
            cells = condensed_places(count, low, high)
            values[cells] = np.where(self.trees[low] == self.trees[high], 0, tile)
        return MatrixSpace(values, count, values.max())

    def located(self, edges: Indices, bounds: Floats) -> Merges:
        """The closest two items for each of these pairs of pieces. In one tree, a loop."""
        found = Merges(np.zeros_like(edges), np.zeros_like(bounds))
        edges = np.sort(edges, axis=1)
        owners = self.rows.block_of(self.starts[edges])
        chosen: dict[tuple[int, ...], list[int]] = {}
        for edge in np.flatnonzero(np.not_equal(*self.trees[edges].T)).tolist():
            chosen.setdefault(tuple(np.unique(owners[edge]).tolist()), []).append(edge)
        answers = fetched(
            self._task_on(sides, _locate_gaps, self._of(sides).searchsorted(edges[wanted]))
            for sides, wanted in chosen.items()
        )
        for (sides, wanted), (places, weights) in zip(chosen.items(), answers, strict=True):
            items = np.concatenate([self.items[slice(*self.rows.ranges[b])] for b in sides])
            found.pairs[wanted], found.heights[wanted] = items[places], weights
        return found

    def _of(self, sides: Sequence[int]) -> Indices:
        return np.concatenate([np.arange(*self.block_starts[b : b + 2]) for b in sides])

    def _task_on(self, sides: Sequence[int], function: Callable[..., Any], *more: Any) -> Lazy:
        return self.rows.task_on(sides, function, [self.sizes[b] for b in sides], *more)


def _bound_gaps(
    fitted: FittedMetric, blocks: list[Block], sizes: list[Indices], job: Job
) -> Floats:
    """The gaps from the first block's pieces to the later pieces of the last, row by row."""
    pieces = _runs(lower_bounds_for(fitted.dataset(blocks, job).space, job), np.concatenate(sizes))
    if len(blocks) == 1:
        return condensed(pieces, job)
    return pieces.distances(*np.split(np.arange(pieces.size), [len(sizes[0])])).ravel()


def _locate_gaps(
    fitted: FittedMetric, blocks: list[Block], sizes: list[Indices], edges: Indices, job: Job
) -> Merges:
    space, found = fitted.dataset(blocks, job).space, Merges(edges.copy(), np.zeros(len(edges)))
    starts = np.append(0, np.concatenate(sizes).cumsum())
    locate_edges(space, np.arange(space.size), starts, *found, False)
    return found


def _runs(space: Space, sizes: Indices) -> GroupSpace:
    """The single-linkage distances between consecutive runs of these sizes."""
    heads = (sizes.cumsum() - sizes).repeat(sizes)
    (tails,) = np.nonzero(heads != np.arange(space.size))
    pairs = np.column_stack([heads[tails], tails])
    return GroupSpace(space, Linkage.SINGLE, np.ones(space.size), pairs, np.zeros(len(pairs)))
