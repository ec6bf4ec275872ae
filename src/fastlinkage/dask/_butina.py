"""Butina's clusters: the workers find the neighbours, and the driver picks the centres."""

from functools import partial
from typing import Any

import numpy as np

import fastlinkage as fl
from fastlinkage._api.butina import MAX_PAIRS_PER_ROW, cluster_twins, owners_by_measuring
from fastlinkage._neighbors.adjacency import (
    NeighborCounts,
    NeighborLists,
    count_neighbors,
    lists_among,
)
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._neighbors.radius_graph import share_within
from fastlinkage._runtime.job import Job
from fastlinkage._util.cutoffs import limit_for
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Indices, MetricLike
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric
from fastlinkage.dask._close_pairs import AllPairs, close_pairs
from fastlinkage.dask._copies import find_copies
from fastlinkage.dask._reading import Source
from fastlinkage.dask._scheduler import Lazy, fetched, folded, task

# A pair takes 16 bytes as it arrives, and again in the copies that sorting and listing make.
_BYTES_PER_PAIR = 64
_SAMPLE_ROWS = 2000


@checks_spelling
def butina(
    X: Data,
    threshold: float,
    *,
    metric: MetricLike = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> fl.ButinaClusters:
    """Cluster the rows of a Dask array around those that have the most neighbours.

    Parameters
    ----------
    X : dask.array.Array of shape (n, d)
        As for `linkage`.
    threshold : float
        As for `fastlinkage.butina`.
    metric : str or callable, optional
        As for `linkage`.
    max_memory : float, optional
        The bytes that the driver may allocate for close pairs. If they are too many, it keeps none.
    **metric_parameters
        The metric's own parameters, as for `linkage`.

    Returns
    -------
    ButinaClusters
        What `fastlinkage.butina` returns, with or without ties.

    See Also
    --------
    fastlinkage.butina : The same on one machine.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastlinkage.dask as fld
    >>> found = fld.butina(da.from_array([[0], [1], [2], [3.5], [7]], chunks=2), 1)
    >>> found.centers, found.labels
    (array([1, 4, 3]), array([0, 0, 0, 2, 1]))
    """
    limit = limit_for("threshold", threshold)
    source = Source(X, metric, metric_parameters)
    if source.is_small(max_memory):
        return source.on_driver(fl.butina, threshold)
    with Job(1, max_memory=max_memory) as job:
        labels, centers = _cluster_rows(source.read(threshold=threshold).rows, limit, job)
    return fl.ButinaClusters(labels, centers, _measurement=source.measurement)


def _cluster_rows(rows: BlockedRows, limit: float, job: Job) -> tuple[Indices, Indices]:
    """Return the labels and the centres."""
    twins = find_copies(rows)
    firsts, sizes = twins.distinct, twins.sizes
    max_pairs = job.memory.room_for(_BYTES_PER_PAIR * MAX_PAIRS_PER_ROW * rows.size)
    max_pairs /= _BYTES_PER_PAIR

    def edges_among(items: Indices) -> Indices | None:
        """Each close pair once, by its places among these items, or None if they are too many."""
        n, order = len(items), items.argsort()
        chosen = firsts[items[order]]
        if (pairs := close_pairs(rows, chosen, AllPairs(limit, max_pairs))) is None:
            return None
        edges = order[chosen.searchsorted(pairs)]
        return np.column_stack(np.divmod(np.unique(edges.min(1) * n + edges.max(1)), n))

    def list_rest(free: Indices) -> NeighborLists | None:
        edges = edges_among(free)
        return None if edges is None else NeighborLists.of_edges(len(free), edges)

    def search(items: Indices, others: Indices) -> NeighborLists:
        seekers, parts = rows.gathered(firsts[items]), rows.pieces(firsts[others])
        hits = fetched(task(_search, rows.fitted, seekers, part, limit) for part in parts)
        lists = NeighborLists.of_hits(len(items), hits)
        return lists._replace(members=twins.places[lists.members].astype(np.int32))

    n = len(firsts)
    (share,) = fetched([task(_share_close, rows.fitted, rows.sample(firsts, _SAMPLE_ROWS), limit)])
    edges = edges_among(np.arange(n)) if share * n * n / 2 <= max_pairs else None
    if edges is None:
        degrees, totals = _counts(rows.among(firsts), sizes, limit)
        found = NeighborCounts(degrees, totals, None)
    else:
        lists = NeighborLists.of_edges(n, edges)
        totals = np.bincount(edges.ravel(), sizes[edges[:, ::-1]].ravel(), n).astype(np.int64)
        found = NeighborCounts(lists.sizes - 1, totals, lists)
    measure = partial(owners_by_measuring, search, list_rest, max_pairs, found.degrees, job)
    return cluster_twins(twins, found, measure)


def _counts(rows: BlockedRows, sizes: Indices, limit: float) -> Indices:
    """Count each item's neighbours, and sum their sizes, as one machine does in each two blocks."""
    slices = rows.slices_of(sizes)
    parts: list[list[Lazy]] = [[] for _ in slices]
    for sides in rows.sides():
        found = rows.task_on(sides, _count, [slices[side] for side in sides], limit)
        for place, side in enumerate(sides):
            # The union with each other block counts the pairs within this one again.
            parts[side].append(found[place] * (1 if len(sides) == 2 else 2 - len(slices)))
    return np.hstack(fetched(folded(_add, own) for own in parts))


def _count(
    fitted: FittedMetric, blocks: list[Block], sizes: list[Indices], limit: float, job: Job
) -> list[Indices]:
    found = count_neighbors(fitted.dataset(blocks, job).space, limit, 0, job, np.concatenate(sizes))
    return np.hsplit(np.stack([found.degrees, found.neighbor_sizes]), [len(blocks[0])])


def _add(parts: list[Indices], job: Job) -> Indices:
    return np.asarray(sum(parts))


def _share_close(fitted: FittedMetric, sample: Block, limit: float, job: Job) -> float:
    return share_within(fitted.dataset([sample], job).space, limit, _SAMPLE_ROWS // 2)


def _search(
    fitted: FittedMetric, seekers: Block, block: Block, limit: float, job: Job
) -> tuple[Indices, Indices]:
    """The close pairs, each as a place among the seekers and a row of X."""
    space = fitted.dataset([seekers, block], job).space
    space = filtered(space, Query(len(seekers) * len(block), limit), job)
    items, others = np.split(np.arange(space.size), [len(seekers)])
    lists = lists_among(space, items, others, limit, job)
    return items.repeat(lists.sizes), block.numbers[lists.members - len(seekers)]
