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

# A pair as it is found, and in the lists of both its items.
BYTES_PER_PAIR = 18
_BYTES_PER_ITEM = 256


class Lists(NamedTuple):
    """List k is ``members[starts[k]:starts[k + 1]]``."""

    starts: Indices
    members: Items

    @classmethod
    def of_pairs(cls, parts: list[Items], degrees: Indices) -> Self:
        """The list of each item, which holds itself too. This empties `parts`."""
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

    @property
    def sizes(self) -> Indices:
        return np.diff(self.starts)

    def take(self, items: Indices) -> "Lists":
        return Lists(*take_lists(self.starts, self.members, items))


def count_neighbors(
    space: Space, limit: float, most_pairs: float, job: Job
) -> tuple[Indices, Lists | None]:
    """How many others are within `limit` of each item; and their lists, if the pairs are few."""
    n = space.size
    job.memory.require(_BYTES_PER_ITEM * n, "Counting neighbours", n, 1)
    with job.memory.holding(_BYTES_PER_ITEM * n):
        search, ranges = close_pair_search(space, limit, job)
        if not job.memory.allows(2 * BYTES_PER_PAIR * most_pairs):
            most_pairs = job.memory.room() / (2 * BYTES_PER_PAIR)
    n_places = 0
    # Each thread borrows a total, so that none is shared and few are made.
    totals: list[Indices] = []

    def reserve(count: int) -> bool:
        nonlocal n_places
        n_places += count
        return n_places <= most_pairs

    def tally(first: int, last: int) -> Items:
        found = PairTally(n, reserve)
        search(found, first, last)
        pairs, degrees = found.arrays()
        try:
            totals.append(totals.pop() + degrees)
        except IndexError:
            totals.append(degrees.astype(np.int64))
        return pairs

    parts = job.map(tally, ranges, "pairs", 24 * n)
    degrees = np.sum(totals, axis=0)
    is_whole = 2 * sum(map(len, parts)) == degrees.sum()
    return degrees, Lists.of_pairs(parts, degrees) if is_whole else None


def lists_among(space: Space, items: Indices, others: Indices, limit: float, job: Job) -> Lists:
    """For each of `items`, those of `others` that are within `limit`."""
    limits = np.full(len(items), math.nextafter(limit, math.inf))

    def search(first: int, last: int) -> tuple[Items, Items]:
        hits = space.pairs_below(items, others[first:last], limits)
        return hits["row"].copy(), others[first + hits["column"]].astype(np.int32)

    ranges = even_ranges(len(others), len(items) * len(others) * space.cost)
    places, members = map(np.concatenate, zip(*job.map(search, ranges), strict=True))
    starts = np.append(0, np.bincount(places, minlength=len(items)).cumsum())
    return Lists(starts, members[places.argsort(kind="stable")])
