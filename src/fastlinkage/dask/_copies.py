"""Setting equal rows aside, so that they cost no distances."""

import numpy as np

from fastlinkage._agglomerative.build import Distinct, among_firsts
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._input.copies import Copies, first_equals
from fastlinkage._kernels.base.duplicates import first_equal_words, row_hashes
from fastlinkage._kernels.distance.space import Space
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric
from fastlinkage.dask._scheduler import aligned, fetched, task


def find_copies(rows: BlockedRows) -> Copies:
    """Rows that share a hash meet, and are compared. Only one of a block's equal rows travels."""
    found = fetched(task(_hash_rows, rows.fitted, block) for block in rows.blocks)
    firsts, hashes = map(np.concatenate, zip(*found, strict=True))
    (heads,) = np.nonzero(firsts == np.arange(rows.size))
    labels = np.arange(rows.size)
    labels[heads] = heads[first_equal_words(hashes[heads])]
    for items, places in rows.map_clusters(_compare_rows, labels):
        firsts[items] = items[places]
    return Copies.from_firsts(firsts[firsts])


def distinct_problem(copies: Copies, method: Method, weights: Floats) -> Distinct:
    """The problem of the first of each set of equal rows, whose space measures nothing."""
    problem = Problem(Space(len(weights), 0, 0), method, weights)
    return among_firsts(problem, copies.distinct[copies.places])


def _hash_rows(fitted: FittedMetric, block: Block, job: Job) -> tuple[Indices, Indices]:
    """For each row, the first in the block that equals it, and its hash."""
    firsts, hashes = block.numbers.copy(), row_hashes(aligned(block.values))
    labels = first_equal_words(hashes)
    (suspects,) = np.nonzero(np.bincount(labels)[labels] > 1)
    if len(suspects):
        places = _compare_rows(fitted, block.take(suspects), labels[suspects], job)
        firsts[suspects] = firsts[suspects[places]]
    return firsts, hashes


def _compare_rows(fitted: FittedMetric, block: Block, labels: Indices, job: Job) -> Indices:
    firsts = first_equals(fitted.dataset([block], job))
    assert firsts is not None
    return firsts
