"""Forests of pairs of blocks, and the forest of their union.

An edge that a pair of blocks can do without is not needed by the whole either.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fastlinkage._hierarchy import without_copies
from fastlinkage._job import Job
from fastlinkage._kernels.graph import joins_two_sets
from fastlinkage._merges import Merges, up_to_height
from fastlinkage._methods import METHODS
from fastlinkage._routes import by_best_route
from fastlinkage._trees import Price, tree_pays
from fastlinkage.dask._blocks import Block, Rows, Ruler
from fastlinkage.dask._scheduler import fetched, folded

# Higher than on one machine, since this way measures the pairs within a block many times.
TREE_PRICE = Price(200, 6)


def suits_trees(rows: Rows) -> bool:
    """Whether a kd-tree spares a block most of its pairs."""
    return bool(fetched([rows.task_on([0], _probe)])[0])


def forest_by_routes(rows: Rows, ceiling: float) -> Merges:
    """A minimum spanning forest with no edge above `ceiling`, by the routes of one machine.

    They measure the pairs within a block again with each other block, which doubles a full scan.
    """
    pairs = [sides for sides in rows.sides() if len(sides) == min(2, len(rows.blocks))]
    return forest_of_union(rows, pairs, _span, ceiling)


def forest_of_union(
    rows: Rows, all_sides: Sequence[tuple[int, ...]], span: Callable[..., Merges], limit: float
) -> Merges:
    """Reduce the forests that ``span(ruler, blocks, limit, job)`` finds among these blocks."""
    forests = [
        rows.task_on(sides, _find_forest, [rows.ranges[side] for side in sides], span, limit)
        for sides in all_sides
    ]
    forest: Merges = fetched([folded(lightest_forest, forests)])[0]
    return forest


def lightest_forest(parts: Sequence[Merges], job: Job | None = None) -> Merges:
    """The minimum spanning forest of these edges, by Kruskal's rule."""
    edges, weights = map(np.concatenate, zip(*parts, strict=True))
    order = weights.argsort(kind="stable")
    order = order[joins_two_sets(edges.max(initial=0) + 1, edges[order])]
    return Merges(edges[order], weights[order])


def _probe(ruler: Ruler, blocks: list[Block], job: Job) -> bool:
    return tree_pays(ruler.dataset(blocks, job).space, TREE_PRICE, job)


def _find_forest(
    ruler: Ruler,
    blocks: list[Block],
    ranges: list[tuple[int, int]],
    span: Callable[..., Merges],
    limit: float,
    job: Job,
) -> Merges:
    places, weights = span(ruler, blocks, limit, job)
    return Merges(np.concatenate([np.arange(*ends) for ends in ranges])[places], weights)


def _span(ruler: Ruler, blocks: list[Block], ceiling: float, job: Job) -> Merges:
    distinct = without_copies(ruler.dataset(blocks, job), METHODS["single"], None)
    task = replace(distinct.task, ceiling=ceiling)
    return distinct.restored(up_to_height(by_best_route(task, job), task.method, ceiling))
