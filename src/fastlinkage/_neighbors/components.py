"""The connected components of a threshold graph, found without keeping its edges."""

from functools import partial
from itertools import pairwise

import numpy as np

from fastlinkage._kernels.distance.close_pairs import label_sets, link_close_pairs
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._neighbors.cells import filters_and_cells
from fastlinkage._neighbors.clumps import clump_pivots
from fastlinkage._neighbors.filters import Query
from fastlinkage._runtime.job import Job, triangle_ranges
from fastlinkage._util.log import logger
from fastlinkage._util.types import Indices

# A clump is the items within the limit of one item, its pivot.
_MIN_SIZE_FOR_CLUMPS, _MAX_CLUMP_SAMPLE, _MAX_CLUMPS = 64, 256, 16
_ITEMS_PER_BAND = 2048
# An item has a parent, a clump and a place in the order.
_BYTES_PER_ITEM = 24
# A tile of hits takes this many bytes for each item, up to its full size.
_BYTES_OF_HITS, _MAX_TILE_BYTES = 64, 1 << 20
# Each thread has its own label for it and, in a prefix index, an overlap.
_BYTES_PER_ITEM_OF_THREAD = 16


def threshold_components(space: Space, limit: float, job: Job) -> Indices:
    """Label the components of the graph of pairs at most `limit` apart, without keeping it.

    They are numbered in order of first appearance.
    """
    n, pivots = space.size, _pivots_of_clumps(space, limit)
    if not len(pivots):
        return _link_between_clumps(space, limit, np.arange(n), np.array([n]), job)
    # Each clump is connected through its pivot, so no pair within it need be visited. Its members
    # are put side by side, after the items that are in no clump and after the pivots.
    clumps = _clump_numbers(space, pivots, limit, job)
    order, ends = np.argsort(clumps, kind="stable"), np.bincount(clumps).cumsum()
    logger.debug("components: %d of %d rows are in %d clumps", n - ends[0], n, len(pivots))
    parents = np.arange(n)
    parents[ends[0] :] = order[: ends[0]].searchsorted(pivots)[clumps[order[ends[0] :]] - 1]
    labels = np.empty(n, np.int64)
    labels[order] = _link_between_clumps(Subspace(space, order), limit, parents, ends, job)
    firsts = np.unique(labels, return_index=True)[1]
    return label_sets(firsts[labels])


def _pivots_of_clumps(space: Space, limit: float) -> Indices:
    """Pick the pivots of the largest clumps, largest first."""
    if space.is_stored or space.size < _MIN_SIZE_FOR_CLUMPS:
        return np.arange(0)  # A stored matrix must be read in its own order.
    pivots = sorted(clump_pivots(space, limit, _MAX_CLUMP_SAMPLE), key=lambda p: -p.n_sampled)
    return np.array([pivot.item for pivot in pivots[:_MAX_CLUMPS]], np.int64)


def _clump_numbers(space: Space, pivots: Indices, limit: float, job: Job) -> Indices:
    """Number each item after its first pivot in reach, from 1. Pivots and other items get 0."""
    clumps = np.zeros(space.size, np.int64)

    def number(first: int, last: int) -> None:
        is_close = space.distances(pivots, np.arange(first, last)) <= limit
        clumps[first:last] = np.where(is_close.any(axis=0), 1 + is_close.argmax(axis=0), 0)

    job.map(number, list(pairwise([*range(0, space.size, _ITEMS_PER_BAND), space.size])))
    clumps[pivots] = 0
    return clumps


def _link_between_clumps(
    space: Space, limit: float, parents: Indices, ends: Indices, job: Job
) -> Indices:
    """Visit all pairs but those within a clump. Clump k runs from ends[k - 1] to ends[k]."""
    n, n_loose = space.size, int(ends[0])
    query = Query.within(n, limit)._replace(n_typical=n_loose if n_loose < n else None)
    with job.memory.holding(_BYTES_PER_ITEM * n + min(_BYTES_OF_HITS * n, _MAX_TILE_BYTES)):
        space, cells = filters_and_cells(space, query, job)
        if cells:
            link = partial(cells.link_pairs, limit, parents)
            job.map(link, cells.ranges, "pairs", cells.bytes_per_task)
            return label_sets(parents)
        edges = np.union1d([first for first, _ in triangle_ranges(n, space.cost)], ends)
        # The rows of a clump meet only the columns after it.
        tasks = [
            (first, last, 0 if first < n_loose else ends[ends.searchsorted(first, "right")])
            for first, last in pairwise(edges)
        ]
        link = partial(link_close_pairs, space, limit, parents)
        job.map(link, tasks, "pairs", _BYTES_PER_ITEM_OF_THREAD * n)
    return label_sets(parents)
