"""Blocks behind their lower-bound filters, ready for a pass over pairs of them.

One chain of filters is chosen for all the rows, and each block's part of it is built once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlinkage._input.bit_rows import stack_bits
from fastlinkage._input.dataset import describe_features
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.graph.reachability import ReachabilitySpace
from fastlinkage._neighbors.filters import (
    ROWS_FOR_AXES,
    DenseFilters,
    Query,
    choose_filters,
    filtered,
)
from fastlinkage._neighbors.kdtree_rule import Effort, prefers_kdtree
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Block, BlockedRows, Blocks, FittedMetric, even_blocks
from fastlinkage.dask._scheduler import fetched, kept, shared, task

# Trees search each block again with every other, which doubles their work.
_SPANNING_TREE = Effort(searches=2.4, passes=1)


@dataclass(frozen=True)
class _Points:
    """Points and their filters, in a space that can be pickled and `followed_by` another."""

    space: Any
    n_bytes: int

    def __len__(self) -> int:
        return int(self.space.size)

    def __sizeof__(self) -> int:
        return self.n_bytes


@dataclass(frozen=True)
class _Rows:
    """Any other rows, which each task stacks and filters for itself. Bits are packed already."""

    rows: Any
    fitted: FittedMetric
    query: Query
    n_bytes: int

    def __len__(self) -> int:
        return len(self.rows)

    def __sizeof__(self) -> int:
        return self.n_bytes


@dataclass(frozen=True)
class _Reachable:
    """Either kind with its core distances, whose pairs are measured by mutual reachability."""

    block: _Points | _Rows
    cores: Floats

    def __len__(self) -> int:
        return len(self.cores)

    def __sizeof__(self) -> int:
        return self.block.n_bytes


FilteredBlock = _Points | _Rows | _Reachable


def joined(blocks: Sequence[Any], job: Job) -> Space:
    """The items of a `FilteredBlock`, or of two, behind their filters."""
    head, tail = blocks[0], blocks[-1]
    if isinstance(head, _Reachable):
        cores = np.concatenate([each.cores for each in blocks])
        return ReachabilitySpace(joined([each.block for each in blocks], job), cores)
    if isinstance(head, _Points):
        space: Space = head.space.followed_by(tail.space) if len(blocks) > 1 else head.space
        return space
    if head.fitted.is_packed:
        # Stacking also aligns words that came over the network.
        bits = stack_bits(head.rows, tail.rows if len(blocks) > 1 else head.rows[:0])
        space = describe_features(bits, head.fitted.metric, job).space
    else:
        space = head.fitted.dataset([block.rows for block in blocks], job).space
    n_pairs = len(head) * len(tail) * len(blocks) / 2
    return filtered(space, head.query._replace(n_pairs=n_pairs), job)


class BlockFilters:
    """The filters that answer a query about these `items` of the rows soonest."""

    def __init__(self, rows: BlockedRows, items: Indices, query: Query) -> None:
        self._query = query
        sample = rows.sample(items, ROWS_FOR_AXES)
        (self._chain,) = kept([task(_choose, rows.fitted, sample, len(items), query)])

    def dense(self) -> DenseFilters | None:
        """The choice, or None unless the rows are points."""
        chain: DenseFilters | None = fetched([self._chain])[0]
        return chain

    def applied_to(self, rows: BlockedRows) -> Blocks:
        """Keep a `FilteredBlock` on the workers for each block of these rows, or of some."""
        blocks = (task(_build, rows.fitted, b, self._chain, self._query) for b in rows.blocks)
        return Blocks(kept(blocks), rows.starts)


def suits_trees(rows: BlockedRows) -> bool:
    """Whether a kd-tree spares the largest block most of its pairs, so that it needs no filter."""
    return bool(fetched([rows.task_on([int(np.diff(rows.starts).argmax())], _probe)])[0])


def _probe(fitted: FittedMetric, blocks: list[Block], job: Job) -> bool:
    return prefers_kdtree(fitted.dataset(blocks, job).space, _SPANNING_TREE, job)


def with_cores(blocks: Blocks, cores: Floats) -> Blocks:
    """Measure these filtered blocks by mutual reachability."""
    parts = zip(blocks.blocks, blocks.slices_of(cores), strict=True)
    return Blocks(kept(task(_add_cores, *part) for part in parts), blocks.starts)


def _add_cores(block: _Points | _Rows, cores: Floats, job: Job) -> _Reachable:
    return _Reachable(block, cores)


def sent(lower_bounds: Any, n: int, bytes_each: int, slots: Indices) -> Blocks:
    """Some of the `n` quantized rows that the driver holds, with their filter."""
    parts = even_blocks(slots, n)
    blocks = [shared(_Points(lower_bounds.take(part), bytes_each * len(part))) for part in parts]
    return Blocks(blocks, np.cumsum([0, *map(len, parts)]))


def _choose(
    fitted: FittedMetric, sample: Block, n: int, query: Query, job: Job
) -> DenseFilters | None:
    """None unless the rows are points, whose scale is the same in every block."""
    space = fitted.dataset([sample], job).space
    # A metric with parameters maps the rows, and takes its scale from those that it is given.
    if fitted.metric.parameters or not space.euclidean_width:
        return None
    return choose_filters(space, n, query, job)


def _build(
    fitted: FittedMetric, block: Block, chain: DenseFilters | None, query: Query, job: Job
) -> FilteredBlock:
    if fitted.is_packed:
        return _Rows(fitted.dataset([block], job).compact, fitted, query, block.values.size // 8)
    if chain is None:
        return _Rows(block, fitted, query, block.__sizeof__())
    space = chain.applied_to(fitted.dataset([block], job).space, job)
    return _Points(space, block.__sizeof__() + chain.bytes_each * len(block))
