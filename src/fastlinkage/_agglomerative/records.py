"""Items that have rows from some sources, and the pairs of them that are close. See `apart`."""

import math
from typing import NamedTuple, Self

import numpy as np

from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._input.graph import Graph
from fastlinkage._input.sources import NO_SOURCE
from fastlinkage._kernels.distance.close_pairs import PairList, sweep_close_pairs
from fastlinkage._kernels.distance.groups import GroupSpace
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._neighbors.radius_graph import BYTES_OF_HITS, threshold_edges
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Floats, Indices, Mask

ADVICE = "With apart, the pairs within the threshold are kept, so lower the threshold."
# Listing an edge takes this much, until it is merged along.
_BYTES_PER_EDGE = 90
# If a smaller share of the items lack the commonest source, only their pairs are visited. That is
# then under half of all pairs, which makes up for having no kd-tree and no cells.
_MAX_SHARE_TO_LEAD = 1 / 4
_MIN_SAMPLE, _MIN_ROWS_PER_TASK = 32, 64


class Sources(NamedTuple):
    """Item ``items[k]`` has a row from source ``numbers[k]``. An item may have several, or none."""

    items: Indices
    numbers: Indices

    @classmethod
    def of_rows(cls, sources: Indices, item_of_row: Indices) -> Self:
        has_source = sources != NO_SOURCE
        return cls(item_of_row[has_source], sources[has_source])

    def among(self, items: Indices) -> "Sources":
        """The sources of some items, which ascend."""
        places = items.searchsorted(self.items).clip(max=len(items) - 1)
        is_kept = items[places] == self.items
        return Sources(places[is_kept], self.numbers[is_kept])

    def lack_commonest(self, n_items: int) -> Mask:
        """Which items have no row from the commonest source. Two others can never merge."""
        lacks = np.ones(n_items, bool)
        lacks[self.items[self.numbers == np.bincount(self.numbers, minlength=1).argmax()]] = False
        return lacks

    def unfinished(self, n_items: int) -> Indices:
        """The items, but for some that share a source with each of the others."""
        items, sources = np.arange(n_items), self
        while sources.lack_commonest(len(items)).any():
            counts = np.bincount(sources.items, minlength=len(items))
            (kept,) = (counts < np.count_nonzero(np.bincount(sources.numbers))).nonzero()
            # An item that has every source can still merge with one that has none.
            if len(kept) == len(items) or counts.min() == 0:
                return items
            items, sources = items[kept], sources.among(kept)
        return items[:0]


class PairSample(NamedTuple):
    """The distances of a sample of the pairs that `Records.close_pairs` could list."""

    distances: Floats  # ascending
    pairs_each: float  # how many pairs each of them stands for

    def n_within(self, limit: float) -> float:
        return float(self.pairs_each * self.distances.searchsorted(limit, "right"))

    def limit_for(self, n_pairs: float) -> float | None:
        """The greatest sampled distance with at most so many pairs within it, out of more."""
        too_far = self.distances[int(n_pairs / self.pairs_each)]
        count = self.distances.searchsorted(too_far)
        return float(self.distances[count - 1]) if count else None


class Records(NamedTuple):
    """A problem with the sources of its items."""

    problem: Problem
    sources: Sources
    # Items with the same number are equal rows, which a source keeps apart.
    originals: Indices

    @property
    def size(self) -> int:
        return len(self.originals)

    def among(self, items: Indices) -> "Records":
        if len(items) == self.size:
            return self
        return Records(self.problem.among(items), self.sources.among(items), self.originals[items])

    def up_to(self, threshold: float) -> "Records":
        return self._replace(problem=self.problem._replace(threshold=threshold))

    def unfinished_after(self, merges: Merges) -> tuple["Records", Indices]:
        """The clusters that these merges form and that may merge again, and an item of each."""
        problem = self.problem
        groups = GroupSpace(problem.space, problem.method.linkage, problem.sizes, *merges)
        sources = self.sources._replace(items=groups.labels[self.sources.items])
        if not len(left := sources.unfinished(groups.size)):
            return Records(problem, Sources(left, left), left), left
        names, is_union = groups.names[left], np.diff(groups.starts)[left] > 1
        if is_union.any():
            problem = problem._replace(space=groups, sizes=groups.sizes).among(left)
        else:
            # Unlike groups, plain items keep their filters and their kd-tree.
            problem = problem.among(names)
        originals = np.where(is_union, -1 - names, self.originals[names])
        return Records(problem, sources.among(left), originals), names

    def without_copies(self) -> tuple[Space, Indices]:
        """The space of the distinct rows, and each item's place in it."""
        _, firsts, places = np.unique(self.originals, return_index=True, return_inverse=True)
        space = self.problem.space
        if len(firsts) == self.size:
            return space, np.arange(self.size)
        return Subspace(space, firsts), places

    def n_open_pairs(self) -> float:
        """About how many pairs there are, without those that share the commonest source."""
        n_lacking = np.count_nonzero(self.sources.lack_commonest(self.size))
        return float(n_lacking * (self.size - n_lacking / 2))

    def sample_pairs(self) -> PairSample:
        """Measure about as many pairs as there are items. There must be two items or more."""
        n, count = self.size, min(_MIN_SAMPLE + math.isqrt(self.size), self.size // 2)
        if (is_leading := self._leading()) is None:
            (rows, columns), n_pairs = sample_of(2 * count, n).reshape(2, -1), n * (n - 1) / 2
        else:
            (leading,) = is_leading.nonzero()
            rows = leading[sample_of(min(count, len(leading)), len(leading))]
            columns, n_pairs = sample_of(count, n), self.n_open_pairs()
        distances = self.problem.space.distances(rows, columns)
        is_listed = self.originals[rows, None] != self.originals[columns]
        return PairSample(np.sort(distances[is_listed]), n_pairs / max(distances.size, 1))

    def close_pairs(self, job: Job) -> Graph:
        """The pairs within the threshold, but for some that have a source in common."""
        (space, places), limit = self.without_copies(), self.problem.threshold
        with job.memory.holding(0):  # until the filters are dropped
            if (is_leading := self._leading()) is None:
                edges, lengths = threshold_edges(space, limit, job)
            else:
                edges, lengths = _edges_of(np.bincount(places, is_leading) > 0, space, limit, job)
        return Graph(self.size, *_between_copies(edges, lengths, places, job))

    def _leading(self) -> Mask | None:
        """The items that one end of every useful pair is among, if they are few."""
        lacks = self.sources.lack_commonest(self.size)
        return lacks if lacks.mean() < _MAX_SHARE_TO_LEAD else None


def counting_up_to(counts: Indices) -> Indices:
    """The numbers from 0 to just below each count, one run after another."""
    starts: Indices = (counts.cumsum() - counts).repeat(counts)
    return np.arange(len(starts)) - starts


def _edges_of(is_leading: Mask, space: Space, limit: float, job: Job) -> tuple[Indices, Floats]:
    """The pairs within the limit that have a leading item, in ascending order."""
    order, n, n_leading = np.argsort(~is_leading, kind="stable"), space.size, int(is_leading.sum())
    space = filtered(Subspace(space, order), Query(n_leading * n, limit), job)
    places: list[int] = []

    def reserve(count: int) -> None:
        places.append(count)
        job.memory.require(_BYTES_PER_EDGE * sum(places), "Listing the close pairs", n, 2, ADVICE)

    def list_pairs(first: int, last: int) -> tuple[Indices, Floats]:
        found = PairList(reserve)
        sweep_close_pairs(space, limit, found, first, last)
        pairs, lengths = found.arrays()
        # The order of a sweep depends on its filter, which must not decide a tie.
        ascending = np.argsort(pairs[:, 0] * n + pairs[:, 1])
        return np.sort(order[pairs[ascending]], axis=1), lengths[ascending]

    ranges = even_ranges(n_leading, n_leading * n * space.cost, _MIN_ROWS_PER_TASK)
    edges, lengths = zip(*job.map(list_pairs, ranges, "pairs", BYTES_OF_HITS * n), strict=True)
    return np.concatenate(edges), np.concatenate(lengths)


def _between_copies(
    edges: Indices, lengths: Floats, places: Indices, job: Job
) -> tuple[Indices, Floats]:
    """For each edge of distinct rows, the edges from each copy of one end to each of the other."""
    sizes, items = np.bincount(places), places.argsort(kind="stable")
    if len(sizes) == len(places):
        return edges, lengths
    counts = sizes[edges[:, 0]] * sizes[edges[:, 1]]
    n_bytes = _BYTES_PER_EDGE * int(counts.sum())
    job.memory.require(n_bytes, "Listing the close pairs of equal rows", len(places), 2, ADVICE)
    offsets = np.divmod(counting_up_to(counts), sizes[edges[:, 1]].repeat(counts))
    starts = (sizes.cumsum() - sizes)[edges].repeat(counts, axis=0)
    return items[starts + np.column_stack(offsets)], lengths.repeat(counts)
