"""Setting equal rows aside, so that they cost no distances."""

from typing import NamedTuple

import numpy as np

from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.routes.parts import parts_of
from fastlinkage._kernels.base.duplicates import row_hashes
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Indices
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric
from fastlinkage.dask._scheduler import fetched


class DistinctRows(NamedTuple):
    """The first of each set of equal rows; their numbers in X; and the first for each row of X."""

    rows: BlockedRows
    numbers: Indices
    firsts: Indices

    def restored(self, merges: Merges) -> Merges:
        """Merges among the distinct rows, as merges of all."""
        (repeats,) = np.nonzero(self.firsts != np.arange(len(self.firsts)))
        copies = Merges(np.column_stack([self.firsts[repeats], repeats]), np.zeros(len(repeats)))
        return copies.then(merges, self.numbers)


def distinct_rows(rows: BlockedRows) -> DistinctRows:
    firsts = _first_equals(rows)
    (numbers,) = np.nonzero(firsts == np.arange(rows.size))
    return DistinctRows(rows.among(numbers), numbers, firsts)


def _first_equals(rows: BlockedRows) -> Indices:
    found = fetched(rows.task_on([b], _hash_rows) for b in range(len(rows.blocks)))
    if found[0] is None:
        return np.arange(rows.size)
    firsts, hashes = map(np.concatenate, zip(*found, strict=True))
    # Only one of a block's equal rows travels. Rows that share a hash meet, and are compared.
    (heads,) = np.nonzero(firsts == np.arange(rows.size))
    buckets = np.unique(hashes[heads], return_inverse=True)[1]
    suspects = [heads[places] for places in parts_of(buckets)]
    for items, places in rows.map_groups(_compare_rows, suspects):
        firsts[items] = items[places]
    earliest: Indices = firsts[firsts]
    return earliest


def _hash_rows(
    fitted: FittedMetric, blocks: list[Block], job: Job
) -> tuple[Indices, Indices] | None:
    (block,) = blocks
    places = fitted.dataset(blocks, job).first_equals()
    return None if places is None else (block.numbers[places], row_hashes(block.values))


def _compare_rows(fitted: FittedMetric, block: Block, labels: Indices, job: Job) -> Indices:
    return fitted.dataset([block], job).first_equals_among(None)
