"""Each item's neighbours within a radius: listed where there is room, or found when asked for."""

import math
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.graph.adjacency import PairTally, scatter_pairs, take_lists
from fastlinkage._neighbors.radius_graph import close_pair_search
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Indices

Items: TypeAlias = NDArray[np.int32]

# A pair takes 8 bytes and some spare room where it is found, and 8 in the lists of its two items.
BYTES_PER_PAIR = 18
_BYTES_PER_ITEM = 256


class NeighborLists(NamedTuple):
    """List k is ``members[starts[k]:starts[k + 1]]``."""

    starts: Indices
    members: Items

    @classmethod
    def of_pairs(cls, parts: list[Items], degrees: Indices) -> Self:
        """Each item's list of itself and its neighbours. To save memory, this empties `parts`."""
        starts = np.append(0, (degrees + 1).cumsum())
        members, ends = np.empty(starts[-1], np.int32), starts[:-1] + 1
        members[starts[:-1]] = np.arange(len(degrees))
        while parts:
            scatter_pairs(parts.pop(), ends, members)
        return cls(starts, members)

    @classmethod
    def of_edges(cls, size: int, edges: Indices) -> Self:
        pairs = edges.astype(np.int32, order="C")
        return cls.of_pairs([pairs], np.bincount(edges.ravel(), minlength=size))

    @classmethod
    def of_hits(cls, size: int, parts: list[tuple[Items, Items]]) -> Self:
        """Each part has the numbers of some lists, and a member for each."""
        places, members = map(np.concatenate, zip(*parts, strict=True))
        starts = np.append(0, np.bincount(places, minlength=size).cumsum())
        return cls(starts, members[places.argsort(kind="stable")])

    @property
    def sizes(self) -> Indices:
        return np.diff(self.starts)

    def take(self, items: Indices) -> "NeighborLists":
        return NeighborLists(*take_lists(self.starts, self.members, items))


class NeighborCounts(NamedTuple):
    # For each item, the number of other items within the limit, and the sum of their sizes.
    degrees: Indices
    neighbor_sizes: Indices
    # None if there were too many pairs to keep.
    lists: NeighborLists | None


def count_neighbors(
    space: Space, limit: float, max_pairs: float, job: Job, sizes: Indices | None = None
) -> NeighborCounts:
    """Count each item's neighbours. Without `sizes`, each item has size one."""
    n = space.size
    job.memory.require(_BYTES_PER_ITEM * n, "Counting neighbours", n, 1)
    with job.memory.holding(_BYTES_PER_ITEM * n):
        search, ranges, bytes_each = close_pair_search(space, limit, job)
        if not job.memory.allows(2 * BYTES_PER_PAIR * max_pairs):
            max_pairs = job.memory.room() / (2 * BYTES_PER_PAIR)
    n_places, weights = 0, None if sizes is None else sizes.astype(np.int32)
    # A task borrows an idle tally, so there is one for each thread and none is shared.
    idle: list[PairTally] = []

    def reserve(count: int) -> bool:
        nonlocal n_places
        n_places += count
        return n_places <= max_pairs

    def list_pairs(first: int, last: int) -> Items:
        try:
            tally = idle.pop()
        except IndexError:
            tally = PairTally(n, weights, reserve)
        search(tally, first, last)
        pairs = tally.take_pairs()
        idle.append(tally)
        return pairs

    parts = job.map(list_pairs, ranges, "pairs", bytes_each + 8 * n)
    totals = idle.pop().totals.astype(np.int64)
    while idle:
        totals += idle.pop().totals
    degrees = totals[:, 0]
    has_all = 2 * sum(map(len, parts)) == degrees.sum()
    lists = NeighborLists.of_pairs(parts, degrees) if has_all else None
    return NeighborCounts(degrees, totals[:, -1], lists)


def lists_among(
    space: Space, items: Indices, others: Indices, limit: float, job: Job
) -> NeighborLists:
    """For each of `items`, those of `others` that are within `limit`."""
    limits = np.full(len(items), math.nextafter(limit, math.inf))

    def search(first: int, last: int) -> tuple[Items, Items]:
        hits = space.pairs_below(items, others[first:last], limits)
        return hits["row"].copy(), others[first + hits["column"]].astype(np.int32)

    ranges = even_ranges(len(others), len(items) * len(others) * space.cost)
    return NeighborLists.of_hits(len(items), job.map(search, ranges))
