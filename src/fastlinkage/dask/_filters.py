"""Blocks behind their lower-bound filters, and in their cells, ready to meet each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlinkage._input.bit_rows import stack_bits
from fastlinkage._input.dataset import describe_features
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.filters.cells import Cells, blurs_of
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._kernels.graph.reachability import ReachabilitySpace
from fastlinkage._neighbors.cells import CellIndex, rows_under
from fastlinkage._neighbors.filters import filtered
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Indices
from fastlinkage.dask._blocks import Block, BlockedRows, Blocks
from fastlinkage.dask._plan import Plan
from fastlinkage.dask._scheduler import kept, task

# This bounds a search's scratch memory, where one centre has many of a block's rows.
_MAX_CELL_ROWS = 4096


@dataclass(frozen=True)
class FilteredBlock:
    # Points and their filters, in a space that can be pickled and `followed_by` others. Any other
    # rows are a `Block`, or packed bits, and each task stacks and filters those for itself.
    content: Any
    bytes_each: int
    # Each item's row of X, under "numbers". In cells it has "centers", and "squares" that are no
    # less than its squared gap to its own. With "cores", distances are mutual reachability.
    by_item: dict[str, Any]

    def __len__(self) -> int:
        return len(self.by_item["numbers"])

    def __sizeof__(self) -> int:
        return self.bytes_each * len(self)

    @property
    def space(self) -> Space:
        cores = self.by_item.get("cores")
        return self.content if cores is None else ReachabilitySpace(self.content, cores)

    @property
    def points(self) -> QuantizedRows:
        points = rows_under(self.content)
        assert isinstance(points, QuantizedRows)
        return points

    def take(self, places: Indices) -> "FilteredBlock":
        by_item = {name: values[places] for name, values in self.by_item.items()}
        return FilteredBlock(self.content.take(places), self.bytes_each, by_item)

    def cells(self, items: Indices) -> Cells:
        centers, squares = self.by_item["centers"][items], self.by_item["squares"][items]
        return Cells(items, centers, squares, blurs_of(self.points, items), 0, _MAX_CELL_ROWS)

    def index(self, plan: Plan, space: Space, queries: Indices, targets: Indices) -> CellIndex:
        """Prepare one machine's search by cells, in this block's space or one that it bounds."""
        assert plan.centers is not None
        own = self.cells(queries)
        other = own if targets is queries else self.cells(targets)
        points, ranges = self.points, own.ranges(tuning.current.cells_per_group, len(queries))
        return CellIndex(space, lambda items: (points, items), plan.centers, own, other, ranges, 0)


def prepared(rows: BlockedRows, plan: Plan, keeps_rows: bool = True) -> Blocks:
    """Keep a `FilteredBlock` on the workers for each block. In cells, its bounds may do alone."""
    return Blocks(kept(task(_build, plan.sent, b, keeps_rows) for b in rows.blocks), rows.starts)


def joined(plan: Plan | None, blocks: Sequence[FilteredBlock], job: Job) -> FilteredBlock:
    """These blocks as one, whose content is a space. Only two may hold rows."""
    head, (first, *others) = blocks[0], (block.content for block in blocks)
    if plan is None or plan.filters is not None:
        space = first.followed_by(*others) if others else first
    else:
        if plan.fitted.is_packed:
            # Stacking also aligns words that came over the network.
            bits = stack_bits(first, others[0] if others else first[:0])
            space = describe_features(bits, plan.fitted.metric, job).space
        else:
            space = plan.fitted.dataset([first, *others], job).space
        n_pairs = len(head) * len(blocks[-1]) * len(blocks) / 2
        space = filtered(space, plan.query._replace(n_pairs=n_pairs), job)
    by_item = {name: np.concatenate([b.by_item[name] for b in blocks]) for name in head.by_item}
    return FilteredBlock(space, head.bytes_each, by_item)


def _build(plan: Plan, block: Block, keeps_rows: bool, job: Job) -> FilteredBlock:
    by_item, row_bytes = {"numbers": block.numbers}, block.values[0].nbytes
    if plan.fitted.is_packed:
        bits = plan.fitted.dataset([block], job).compact
        return FilteredBlock(bits, 8 + block.values.shape[1] // 8, by_item)
    if plan.filters is None:
        return FilteredBlock(block, row_bytes, by_item)
    space: Any = plan.filters.applied_to(plan.fitted.dataset([block], job).space, job)
    bytes_each = plan.filters.bytes_each + keeps_rows * row_bytes
    built = FilteredBlock(space if keeps_rows else space.coarse, bytes_each, by_item)
    if plan.centers is not None:
        nearest = plan.centers.assign(built.points, np.arange(len(block)))
        built.by_item["centers"], built.by_item["squares"] = nearest
    return built
