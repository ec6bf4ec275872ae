"""Finding equal rows, so that one row of each set can be measured for all of them.

Equal rows are equally far from every other row. They need not be at distance zero from each
other: under Russell-Rao they are not, and a user's function may return anything. So a caller
says how close they must be. Rows that differ are never merged, even at distance zero, since with
blanks that relation is not transitive.
"""

import hashlib
import itertools
import math
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fastlinkage._input.bit_rows import PackedBits
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.integers import exceeds_float64
from fastlinkage._input.sparse_rows import SparseRows
from fastlinkage._kernels.base.duplicates import (
    first_equal_rows,
    first_equal_sparse_rows,
    first_equal_strings,
)
from fastlinkage._kernels.distance.space import Space, Subspace, rows_of, whole_of
from fastlinkage._kernels.distance.string_space import StringSpace
from fastlinkage._neighbors.clumps import first_twins
from fastlinkage._runtime.job import Job
from fastlinkage._util.log import logger
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Indices

# `_has_many_copies` looks at this many rows, and wants this share of them to be repeats.
_SAMPLE_SIZE = 512
_MIN_SHARE_OF_REPEATS = 0.01
# Containers that are nested deeper are compared by identity, since one may hold itself.
_MAX_DEPTH = 4


class Copies(NamedTuple):
    """A division of rows into sets, each of which is represented by its first row."""

    # The first row of each set, ascending.
    distinct: Indices
    # For each row, the place of its set in `distinct`.
    places: Indices

    @classmethod
    def none(cls, n_rows: int) -> Self:
        """Every row is a set of its own."""
        rows = np.arange(n_rows)
        return cls(rows, rows)

    @classmethod
    def from_firsts(cls, firsts: Indices) -> Self:
        """The sets in which row i is with row ``firsts[i]``, the lowest of its set."""
        is_first = firsts == np.arange(len(firsts))
        return cls(np.flatnonzero(is_first), (is_first.cumsum() - 1).take(firsts))

    @property
    def n_repeats(self) -> int:
        return len(self.places) - len(self.distinct)

    @property
    def sizes(self) -> Indices:
        return np.bincount(self.places)

    def distinct_space(self, space: Space) -> Space:
        return Subspace(space, self.distinct) if self.n_repeats else space

    def split_by(self, labels: Indices) -> Self:
        """Divide each set by the labels of its rows, which are small integers."""
        if not self.n_repeats:
            return self
        return self.from_firsts(first_equal_rows(np.column_stack([self.places, labels])))


def find_copies(dataset: Dataset, limit: float = 0.0) -> Copies:
    """The sets of equal rows that are within `limit` of each other."""
    firsts = first_equals(dataset, limit)
    copies = Copies.none(dataset.size) if firsts is None else Copies.from_firsts(firsts)
    logger.debug("%d of %d rows are copies of earlier ones", copies.n_repeats, dataset.size)
    return copies


def find_many_copies(dataset: Dataset, limit: float = 0.0) -> Copies:
    """Like `find_copies`, but none unless a sample shows many.

    Hashing every row costs as much as a few distances for each. That is too much for a caller that
    may measure only a few, and whose answer is the same either way.
    """
    has_many = _has_many_copies(dataset, None)
    return find_copies(dataset, limit) if has_many else Copies.none(dataset.size)


def find_many_copies_among(dataset: Dataset, items: Indices) -> Copies:
    """The same among the places of these rows, which will not be measured against each other."""
    if not _has_many_copies(dataset, items):
        return Copies.none(len(items))
    return Copies.from_firsts(first_equals_among(dataset, items))


def with_twins(copies: Copies, dataset: Dataset, limit: float, job: Job) -> Copies:
    """Also unite the near-copies in a large clump that have the same rows within `limit`."""
    power = None if dataset.metric is None else dataset.metric.power
    twins = Copies.from_firsts(first_twins(copies.distinct_space(dataset.space), limit, power, job))
    if not twins.n_repeats:
        return copies
    return Copies(copies.distinct[twins.distinct], twins.places[copies.places])


def first_equals(dataset: Dataset, limit: float = 0.0) -> Indices | None:
    """For each row, the lowest that equals it, if they are within `limit`; or else the row itself.

    Returns None if distances were given, so that there are no rows to compare.
    """
    if dataset.features is None:
        return None
    firsts = first_equals_among(dataset, None)
    if limit == math.inf or _puts_copies_at_zero(dataset):
        return firsts
    rows = np.arange(dataset.size)
    repeats = rows[firsts != rows]
    is_apart = np.zeros(dataset.size, bool)
    for second in repeats[np.unique(firsts[repeats], return_index=True)[1]]:
        gap = dataset.space.distances(firsts[second : second + 1], rows[second : second + 1])
        is_apart[firsts[second]] = gap[0, 0] > limit
    return np.where(is_apart[firsts], rows, firsts)


def first_equals_among(dataset: Dataset, items: Indices | None) -> Indices:
    """For each of these rows of features, or of all, the first place among them with an equal row.

    A blank equals a blank.
    """
    rows = dataset.features
    assert rows is not None
    if isinstance(rows, SparseRows):
        return first_equal_sparse_rows(*rows.parts(), items)
    # The kernel compares cells as float64, which holds half of a 64-bit word exactly.
    if isinstance(rows, PackedBits):
        return first_equal_rows(rows.words.view(np.uint32), items)
    whole = whole_of(dataset.space)
    if isinstance(whole, StringSpace):
        return first_equal_strings(*whole.byte_strings(), _rows_of_whole(dataset, items))
    if rows.dtype == object and not dataset.has_function:
        # Mismatches compares codes as Python does.
        chosen = (rows if items is None else rows[items]).tolist()
        return _first_equal_keys(chosen if rows.ndim == 1 else map(tuple, chosen))
    if dataset.has_function:
        return _first_equal_keys(map(_key_of, np.asarray(rows if items is None else rows[items])))
    if exceeds_float64(rows):
        return first_equal_rows(np.ascontiguousarray(rows).view(np.uint32), items)
    return first_equal_rows(rows, items)


def _rows_of_whole(dataset: Dataset, items: Indices | None) -> Indices:
    rows = rows_of(dataset.space)
    return rows if items is None else rows[items]


def _has_many_copies(dataset: Dataset, items: Indices | None) -> bool:
    # Beside the calls of a function, the search for copies costs nothing.
    if dataset.features is None or dataset.has_function:
        return dataset.features is not None
    size = dataset.size if items is None else len(items)
    count = min(size, _SAMPLE_SIZE)
    sample = sample_of(count, size)
    firsts = first_equals_among(dataset, sample if items is None else items[sample])
    return bool(np.count_nonzero(firsts != np.arange(count)) >= _MIN_SHARE_OF_REPEATS * count)


def _puts_copies_at_zero(dataset: Dataset) -> bool:
    """Whether that is known without measuring them. With blanks, they may have no distance."""
    metric = dataset.metric
    if metric is None or metric.function is not None or metric.has_blanks:
        return False
    # Dice's distance from a row to itself is zero only for a row of bits.
    return metric.name != "russellrao" and (metric.name != "dice" or dataset.rows is None)


def _first_equal_keys(keys: Iterable[Hashable]) -> Indices:
    firsts: dict[Hashable, int] = {}
    return np.fromiter(map(firsts.setdefault, keys, itertools.count()), np.int64)


def _key_of(item: object, depth: int = 0) -> Hashable:
    """A key that two items share only if no function could tell them apart by their values.

    Python's == will not do: it holds for 1 and True, and a class may define it on a few of its
    fields. So only built-in types and arrays are compared by value, and the rest by identity.
    """
    if depth == _MAX_DEPTH:
        return id(item)
    kind: Any = type(item)
    key_of_part = partial(_key_of, depth=depth + 1)
    if isinstance(item, np.generic) or kind in (np.ndarray, np.memmap):
        array = np.asarray(item)
        if array.dtype == object:
            return kind, array.shape, tuple(map(key_of_part, array.flat))
        # A digest stands for the cells, so that the keys are no second copy of X.
        return kind, array.shape, array.dtype, hashlib.sha256(array.tobytes()).digest()
    if kind in (str, bytes, int, bool):
        return kind, item
    if kind is float:
        return kind, repr(item)
    if isinstance(item, list | tuple) and kind in (list, tuple):
        return kind, tuple(map(key_of_part, item))
    if isinstance(item, set | frozenset) and kind in (set, frozenset):
        return kind, frozenset(map(key_of_part, item))
    if isinstance(item, dict) and kind is dict:
        return kind, tuple(map(key_of_part, [*item, *item.values()]))
    return id(item)
