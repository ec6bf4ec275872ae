"""Rows that stay on the workers, in blocks."""

import math
from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import Any, Self

import numpy as np

from fastlinkage._input.arrays import Table
from fastlinkage._input.dataset import Dataset, describe_features
from fastlinkage._input.metrics import Metric
from fastlinkage._input.metrics.dense import Features
from fastlinkage._runtime.job import Job
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Indices, Numbers
from fastlinkage.dask._scheduler import Lazy, aligned, fetched, kept, shared, task

MAX_BLOCK_ROWS = 50_000
# A task prepares its rows before it measures their pairs, which only large blocks repay.
_ROWS_PER_ROOT = 50


def block_size(n: int) -> int:
    """The most rows in a block. It ignores the workers and the chunks, so results do too."""
    return min(MAX_BLOCK_ROWS, _ROWS_PER_ROOT * math.isqrt(n))


def even_blocks(items: Indices, n: int) -> list[Indices]:
    """Split some of `n` items."""
    return np.array_split(items, -(-len(items) // block_size(n)))


@dataclass(frozen=True)
class Block:
    """Some rows of X, and their numbers there."""

    values: Numbers
    numbers: Indices

    def __len__(self) -> int:
        return len(self.numbers)

    def __sizeof__(self) -> int:
        # Dask places tasks, and spills to disk, by this.
        return self.values.nbytes + self.numbers.nbytes

    def take(self, places: Indices | slice) -> "Block":
        return Block(self.values[places], self.numbers[places])

    def table(self) -> Table:
        return Table(aligned(self.values), numbers=self.numbers)


def stacked(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    values, numbers = zip(*((block.values, block.numbers) for block in blocks), strict=True)
    return Block(np.concatenate(values), np.concatenate(numbers))


@dataclass(frozen=True)
class FittedMetric:
    """What a metric takes from the whole of X, so that any rows are measured to the same bits."""

    metric: Metric
    low: float
    high: float
    is_packed: bool

    def dataset(self, blocks: Sequence[Block], job: Job) -> Dataset:
        table = replace(stacked(blocks).table(), is_batch=True)
        if self.is_packed:
            return describe_features(table, self.metric, job)
        features = Features(table, self.low, self.high, self.metric.has_blanks)
        metric = self.metric.fitted(features)
        return Dataset(metric.space(features, job), None, table.values, metric)


@dataclass(frozen=True)
class Blocks:
    """Items numbered from zero. Block b, which is not empty, holds those from ``starts[b]`` on."""

    blocks: list[Lazy]
    starts: Indices

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def ranges(self) -> list[tuple[int, int]]:
        return list(pairwise(self.starts.tolist()))

    def sides(self) -> Iterator[tuple[int, ...]]:
        """Every two blocks, and every block alone."""
        for a, b in combinations_with_replacement(range(len(self.blocks)), 2):
            yield (a,) if a == b else (a, b)

    def unions(self) -> list[tuple[int, ...]]:
        """Every two blocks, or the only one. A search of all their pairs repeats some."""
        return [sides for sides in self.sides() if len(sides) == min(2, len(self.blocks))]

    def slices_of(self, values: Numbers) -> list[Lazy]:
        """Send each block's part of these values, of which each item has one."""
        return [shared(values[first:last].copy()) for first, last in self.ranges]

    def pieces(self, items: Indices) -> list[Lazy]:
        """These items, which are in the order of their blocks. Each is cut out where it lies."""
        owners = self.starts.searchsorted(items, "right") - 1
        sources, firsts = np.unique(owners, return_index=True)
        return [
            task(_take, self.blocks[source], _compact(own - self.starts[source]))
            for source, own in zip(sources, np.split(items, firsts[1:]), strict=True)
        ]


@dataclass(frozen=True)
class BlockedRows(Blocks):
    """Each of the blocks is a `Block`."""

    fitted: FittedMetric

    def task_on(self, sides: Sequence[int], function: Callable[..., Any], *arguments: Any) -> Lazy:
        """Have a worker call ``function(fitted, blocks, *arguments, job)`` on these blocks."""
        return task(function, self.fitted, [self.blocks[side] for side in sides], *arguments)

    def gathered(self, items: Indices) -> Lazy:
        """A block of these items. No other row moves."""
        owners = self.starts.searchsorted(items, "right")
        order = owners.argsort(kind="stable")
        is_in_order = (np.diff(owners) >= 0).all()
        return task(
            _interleave, self.pieces(items[order]), None if is_in_order else _compact(order)
        )

    def sample(self, items: Indices, count: int) -> Lazy:
        """A block of up to `count` of these items."""
        return self.gathered(items[np.sort(sample_of(min(count, len(items)), len(items)))])

    def among(self, items: Indices) -> Self:
        """These items, in this order and in even blocks."""
        parts = even_blocks(items, len(items))
        starts = np.cumsum([0, *map(len, parts)])
        return type(self)(kept(map(self.gathered, parts)), starts, self.fitted)

    def in_place(self) -> Self:
        """The same items, in blocks that are only cut up, unless they are too many and small."""
        most = block_size(self.size)
        counts = -(-np.diff(self.starts) // most)
        if counts.sum() > 2 * self.size / most:
            return self.among(np.arange(self.size))
        blocks, starts = [], [0]
        for block, (first, last), count in zip(self.blocks, self.ranges, counts, strict=True):
            for low, high in pairwise((np.arange(count + 1) * (last - first) // count).tolist()):
                blocks.append(block if count == 1 else task(_take, block, slice(low, high)))
                starts.append(first + high)
        return type(self)(kept(blocks), np.array(starts), self.fitted)

    def map_clusters(
        self,
        function: Callable[..., Any],
        labels: Indices,
        by_item: Sequence[Numbers] = (),
        *arguments: Any,
    ) -> Iterator[tuple[Indices, Any]]:
        """Bring each cluster of two or more items together on a worker. Small ones share a task.

        That calls ``function(fitted, block, labels, *by_item, *arguments, job)``, with its labels
        counted from zero and `by_item` cut down to its items. Yields those, and the result.
        """
        (chosen,) = np.nonzero(np.bincount(labels)[labels] > 1)
        bundles = [chosen[own] for own in bundles_of(labels[chosen], block_size(self.size) // 2)]
        tasks = []
        for items in bundles:
            own = np.unique(labels[items], return_inverse=True)[1]
            rest = [*(values[items] for values in by_item), *arguments]
            tasks.append(task(function, self.fitted, self.gathered(items), own, *rest))
        return zip(bundles, fetched(tasks), strict=True)


def pairs_between(blocks: Sequence[Sized]) -> tuple[int, int, int, int]:
    """The rows and columns that hold the pairs across two stacked blocks, or within one."""
    total = sum(map(len, blocks))
    return 0, len(blocks[0]), total - len(blocks[-1]), total


def bundles_of(labels: Indices, most_items: int) -> list[Indices]:
    """Sort the items by label, and cut them between labels into runs of up to `most_items`.

    A label that has more items is a run of its own.
    """
    order, ends = labels.argsort(kind="stable"), np.unique(np.bincount(labels).cumsum())
    bundles, first = [], 0
    while first < len(order):
        nearest, farthest = ends.searchsorted([first, first + most_items], "right")
        last = ends[max(nearest, farthest - 1)]
        bundles.append(order[first:last])
        first = last
    return bundles


def _compact(places: Indices) -> Numbers:
    # These travel in the graph, through the scheduler.
    return places.astype(np.min_scalar_type(places.max()))


def _take(block: Block, places: Indices | slice, job: Job) -> Block:
    return block.take(places)


def _interleave(parts: list[Block], places: Indices | None, job: Job) -> Block:
    """Put the parts' rows, one after another, in these places."""
    if places is None:
        return stacked(parts)
    dtype = np.result_type(*(part.values for part in parts))
    values = np.empty((len(places), parts[0].values.shape[1]), dtype)
    numbers = np.empty(len(places), np.int64)
    ends = np.cumsum([len(part) for part in parts])
    for part, own in zip(parts, np.split(places, ends[:-1]), strict=True):
        values[own], numbers[own] = part.values, part.numbers
    return Block(values, numbers)
