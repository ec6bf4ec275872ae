"""The pairs within a radius, from groups of k-means cells and their guests.

Each row is quantized where it lies, and only that travels. The quantized rows are sorted by cell,
and cut into *groups*. Of two close rows in two groups, one is a *guest* of the other's group: see
`guests_of`. So a group need meet only its guests. A task searches its cells as one machine does,
and says which few pairs their bounds leave in doubt.
"""

from collections.abc import Callable

import numpy as np

from fastlinkage._kernels.filters.cell_search import guests_of
from fastlinkage._kernels.filters.certain import CertainPairs
from fastlinkage._neighbors.cells import CellIndex
from fastlinkage._runtime.job import Job
from fastlinkage._util.log import logger
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Indices
from fastlinkage.dask._blocks import BlockedRows, Blocks, block_size
from fastlinkage.dask._filters import FilteredBlock, joined, prepared
from fastlinkage.dask._plan import Plan
from fastlinkage.dask._scheduler import Lazy, aligned, fetched, kept, shared, task

# Each search copies its two sides into one space, which larger sides repay better.
BLOCKS_PER_GROUP = 2
# If more than this share of a group are another's guests, one search of the two whole groups costs
# less than a search of each one's guests. A sample of so many rows tells.
MAX_SHARE_OF_GUESTS, _SAMPLE_ROWS = 0.2, 256

_Search = Callable[[CellIndex, Indices, Indices], object]


def tasks_by_cells(rows: BlockedRows, items: Indices, plan: Plan, search: _Search) -> list[Lazy]:
    """Return tasks that call ``search(index, doubts, numbers)``.

    The numbers are the index's rows of X. Each pair of these items that is within the limit is
    found in one index or in two, or else is left in one set of the `doubts` of `CertainPairs`.
    """
    blocks, size = prepared(rows, plan, keeps_rows=False), BLOCKS_PER_GROUP * block_size(len(items))
    order, nearest = order_by_cell(blocks, items, plan)
    parts = np.array_split(order, -(-len(items) // size))
    groups = kept(task(joined, None, blocks.pieces(items[np.sort(part)])) for part in parts)
    del blocks  # The workers now drop each as soon as it has been cut up.
    hosts = shared([np.unique(nearest[part]) for part in parts])
    lists = kept(task(_list_guests, plan.sent, g, own, hosts) for own, g in enumerate(groups))
    counts = np.array(fetched(task(_lengths, own) for own in lists))

    is_whole = (counts < 0) | (counts.T < 0)
    meetings = [[groups[a], groups[b]] for a, b in np.argwhere(np.triu(is_whole))]
    counts[is_whole] = 0
    for host, group in enumerate(groups):
        # A search takes about a group's worth of guests, from the groups that have any.
        (homes,) = counts[:, host].nonzero()
        runs = counts[homes, host].cumsum() // size
        for own in (homes[runs == run] for run in np.unique(runs)):
            meetings.append([group, *(task(_invite, groups[k], lists[k], host) for k in own)])
        meetings.append([group])
    logger.debug(
        "%d groups of cells: %d pairs of them meet whole, and %d guests travel; %d searches",
        *(len(groups), is_whole.sum() // 2, counts.sum(), len(meetings)),
    )
    return [task(_meet, plan.sent, sides, search) for sides in meetings]


def order_by_cell(blocks: Blocks, items: Indices, plan: Plan) -> tuple[Indices, Indices]:
    """Return the order of these items that keeps near cells together, and each one's centre."""
    assert plan.centers is not None
    nearest = np.concatenate(fetched(block.by_item["centers"] for block in blocks.blocks))[items]
    # Near centres have near numbers. NumPy sorts narrow integers by radix.
    return nearest.astype(np.min_scalar_type(plan.centers.size)).argsort(kind="stable"), nearest


def _list_guests(
    plan: Plan, group: FilteredBlock, own: int, hosts: list[Indices], job: Job
) -> list[Indices | None]:
    """For each other group, given its centres, the places here of its guests, unless many."""
    n, limit, centers, points = len(group), plan.query.limit, plan.centers, group.points
    assert centers is not None
    sampled = sample_of(min(_SAMPLE_ROWS, n), n)
    sample, whole = group.cells(sampled), group.cells(np.arange(n))

    def guests(host: Indices) -> Indices | None:
        share = len(guests_of(host, limit, centers, points, sample)) / len(sampled)
        return (
            None if share > MAX_SHARE_OF_GUESTS else guests_of(host, limit, centers, points, whole)
        )

    return [np.arange(0) if k == own else guests(aligned(host)) for k, host in enumerate(hosts)]


def _lengths(lists: list[Indices | None], job: Job) -> list[int]:
    return [-1 if places is None else len(places) for places in lists]


def _invite(group: FilteredBlock, lists: list[Indices], host: int, job: Job) -> FilteredBlock:
    return group.take(lists[host])


def _meet(plan: Plan, sides: list[FilteredBlock], search: _Search, job: Job) -> object:
    """Search within the first side if it is alone, and otherwise between it and the others."""
    frame = plan.filters and plan.filters.frame
    both = joined(plan, sides, job)
    doubts, (hosts, guests) = np.arange(len(both)), np.split(np.arange(len(both)), [len(sides[0])])
    # Where columns were shrunk, a low bound does not show that a pair is close.
    limit = plan.query.limit if frame and frame.factors is None else 0
    space = CertainPairs(both.space, both.points, limit, doubts)
    index = both.index(plan, space, hosts, guests if len(guests) else hosts)
    return search(index, doubts, both.by_item["numbers"])
