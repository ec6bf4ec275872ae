"""Blocks behind their lower-bound filters, ready for a pass over pairs of them.

One chain of filters is chosen for all the rows, and each block's part of it is built once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
class FilteredBlock:
    """A block that is ready to meet others."""

    # Points and their filters, in a space that can be pickled and `followed_by` another. Any other
    # rows are a `Block`, or packed bits, and each task stacks and filters those for itself.
    content: Any
    size: int
    n_bytes: int
    fitted: FittedMetric | None = None  # This and the query are for those other rows.
    query: Query | None = None
    cores: Floats | None = None  # With these, pairs are measured by mutual reachability.

    def __len__(self) -> int:
        return self.size

    def __sizeof__(self) -> int:
        return self.n_bytes


def joined(blocks: Sequence[FilteredBlock], job: Job) -> Space:
    """The items of one block, or of two, behind their filters."""
    head, parts = blocks[0], [block.content for block in blocks]
    if head.fitted is None or head.query is None:
        space: Space = parts[0].followed_by(parts[1]) if len(parts) > 1 else parts[0]
    else:
        if head.fitted.is_packed:
            # Stacking also aligns words that came over the network.
            bits = stack_bits(parts[0], parts[1] if len(parts) > 1 else parts[0][:0])
            space = describe_features(bits, head.fitted.metric, job).space
        else:
            space = head.fitted.dataset(parts, job).space
        n_pairs = len(head) * len(blocks[-1]) * len(blocks) / 2
        space = filtered(space, head.query._replace(n_pairs=n_pairs), job)
    cores = [block.cores for block in blocks if block.cores is not None]
    return ReachabilitySpace(space, np.concatenate(cores)) if cores else space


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


def _add_cores(block: FilteredBlock, cores: Floats, job: Job) -> FilteredBlock:
    return replace(block, cores=cores)


def sent(lower_bounds: Any, n: int, bytes_each: int, slots: Indices) -> Blocks:
    """Some of the `n` quantized rows that the driver holds, with their filter."""
    parts = even_blocks(slots, n)
    blocks = (FilteredBlock(lower_bounds.take(p), len(p), bytes_each * len(p)) for p in parts)
    return Blocks([*map(shared, blocks)], np.cumsum([0, *map(len, parts)]))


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
    n, n_bytes = len(block), block.__sizeof__()
    if fitted.is_packed:
        bits = fitted.dataset([block], job).compact
        return FilteredBlock(bits, n, block.values.size // 8, fitted, query)
    if chain is None:
        return FilteredBlock(block, n, n_bytes, fitted, query)
    space = chain.applied_to(fitted.dataset([block], job).space, job)
    return FilteredBlock(space, n, n_bytes + chain.bytes_each * n)
