"""The pairs within a radius, from groups of k-means cells and their guests.

Each row is quantized where it lies, and only that travels. The quantized rows are sorted by cell,
and cut into *groups*. Of two close rows in two groups, one is a *guest* of the other's group: see
`guests_of`. So a group need meet only its guests. A task searches its cells as one machine does,
and says which few pairs their bounds leave in doubt.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlinkage._kernels.filters.cell_search import guests_of
from fastlinkage._kernels.filters.cells import Cells, Centers, blurs_of
from fastlinkage._kernels.filters.certain import CertainPairs
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._neighbors.cell_layouts import MIN_TRIAL_WORK, ROWS_PER_CENTER, count_centers
from fastlinkage._neighbors.cells import CellIndex, centers_from_sample, rows_under
from fastlinkage._neighbors.filters import DenseFilters, Frame, QuantizedSource
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.log import logger
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Block, BlockedRows, Blocks, FittedMetric, block_size
from fastlinkage.dask._scheduler import Lazy, aligned, fetched, kept, local_threads, shared, task

# Each search copies its two sides into one space, which larger sides repay better.
BLOCKS_PER_GROUP = 2
# If more than this share of a group are another's guests, one search of the two whole groups costs
# less than a search of each one's guests. A sample of so many rows tells.
MAX_SHARE_OF_GUESTS, _SAMPLE_ROWS = 0.2, 256
# This bounds a search's scratch memory, where one centre has many of a group's rows.
_MAX_CELL_ROWS = 4096


@dataclass(frozen=True)
class _Plan:
    """What every group is prepared and searched with."""

    fitted: FittedMetric
    filters: DenseFilters
    centers: Centers
    limit: float


@dataclass(frozen=True)
class Group:
    """Some quantized rows, each with its centre and no less than its squared gap to that."""

    space: Any  # The quantized rows, perhaps behind a filter.
    numbers: Indices
    centers: Indices
    squares: Floats
    bytes_each: int

    def __len__(self) -> int:
        return len(self.numbers)

    def __sizeof__(self) -> int:
        return self.bytes_each * len(self)

    @property
    def points(self) -> QuantizedRows:
        points = rows_under(self.space)
        assert isinstance(points, QuantizedRows)
        return points

    def take(self, places: Indices) -> "Group":
        arrays = self.numbers[places], self.centers[places], self.squares[places]
        return Group(self.space.take(places), *arrays, self.bytes_each)

    def cells(self, slots: Indices) -> Cells:
        blurs = blurs_of(self.points, slots)
        return Cells(slots, self.centers[slots], self.squares[slots], blurs, 0, _MAX_CELL_ROWS)


def tasks_by_cells(
    rows: BlockedRows,
    items: Indices,
    limit: float,
    filters: DenseFilters | None,
    search: Callable[[CellIndex, Indices, Indices], object],
) -> list[Lazy] | None:
    """Return tasks that call ``search(index, doubts, numbers)``, or None unless cells pay.

    The numbers are the index's rows of X. Each pair of these items that is within the limit is
    found in one index or in two, or else is left in one set of the `doubts` of `CertainPairs`.
    """
    n = len(items)
    min_work = tuning.current.min_cell_return * MIN_TRIAL_WORK
    if filters is None or n <= block_size(n) or n * n / 2 * filters.cost <= min_work:
        return None
    sample = rows.sample(items, ROWS_PER_CENTER * count_centers(n, n))
    (found,) = fetched([task(_try_cells, rows.fitted, sample, n, limit, filters, local_threads())])
    if found is None:
        return None
    plan = shared(found)
    groups, hosts = _sorted_into_groups(rows, items, plan, found.centers)
    return [task(_meet, plan, sides, search) for sides in _meetings(groups, hosts, plan)]


def _sorted_into_groups(
    rows: BlockedRows, items: Indices, plan: Lazy, centers: Centers
) -> tuple[Blocks, list[Indices]]:
    """Return the groups, and the centres of each."""
    blocks = Blocks(kept(task(_quantize, plan, block) for block in rows.blocks), rows.starts)
    nearest = np.concatenate(fetched(block.centers for block in blocks.blocks))
    ranks = np.argsort(_near_ones_together(centers, np.arange(centers.size)))
    # NumPy sorts narrow integers by radix.
    ranks = ranks.astype(np.min_scalar_type(len(ranks)))
    in_order = items[ranks[nearest[items]].argsort(kind="stable")]
    parts = np.array_split(in_order, -(-len(items) // (BLOCKS_PER_GROUP * block_size(len(items)))))
    groups = kept(task(_join, blocks.pieces(np.sort(part))) for part in parts)
    starts = np.cumsum([0, *map(len, parts)])
    return Blocks(groups, starts), [np.unique(nearest[part]) for part in parts]


def _meetings(groups: Blocks, hosts: list[Indices], plan: Lazy) -> list[list[Lazy]]:
    """Each group alone, and with another whole group or with a bundle of its guests."""
    blocks, sent_hosts = groups.blocks, shared(hosts)
    lists = kept(task(_list_guests, plan, g, own, sent_hosts) for own, g in enumerate(blocks))
    counts = np.array(fetched(task(_lengths, own) for own in lists))
    is_whole = (counts < 0) | (counts.T < 0)
    meetings = [[blocks[a], blocks[b]] for a, b in np.argwhere(np.triu(is_whole))]
    counts[is_whole] = 0
    for host, group in enumerate(blocks):
        for homes in _bundles(counts[:, host], groups.size // len(blocks)):
            meetings.append([group, *(task(_invite, blocks[k], lists[k], host) for k in homes)])
        meetings.append([group])
    logger.debug(
        "%d groups of cells: %d pairs of them meet whole, and %d guests travel; %d searches",
        *(len(blocks), is_whole.sum() // 2, counts.sum(), len(meetings)),
    )
    return meetings


def _near_ones_together(centers: Centers, some: Indices) -> Indices:
    """Order these centres, by halving them between two far ones, so that groups are compact."""
    if len(some) <= 2:
        return some

    def squares_from(place: int) -> Floats:
        return centers.squares_between(some[place : place + 1], some).ravel()

    from_one_end = squares_from(int(squares_from(0).argmax()))
    order = np.argsort(from_one_end - squares_from(int(from_one_end.argmax())))
    halves = np.array_split(some[order], 2)
    return np.concatenate([_near_ones_together(centers, half) for half in halves])


def _bundles(counts: Indices, most_rows: int) -> Iterator[Indices]:
    """Divide the groups that have guests into runs, with about `most_rows` guests in each."""
    (homes,) = counts.nonzero()
    runs = counts[homes].cumsum() // most_rows
    return (homes[runs == run] for run in np.unique(runs))


def _try_cells(
    fitted: FittedMetric,
    sample: Block,
    n: int,
    limit: float,
    filters: DenseFilters,
    n_threads: int,
    job: Job,
) -> _Plan | None:
    # The other workers of a local cluster wait for this task, so it may use their cores.
    job.n_threads = n_threads or 1
    space = fitted.dataset([sample], job).space
    frame = filters.frame or Frame.of(space)
    centers = centers_from_sample(QuantizedSource(space, frame, job), n, limit, filters.cost, job)
    filters = filters._replace(is_quantized=True, frame=frame)
    return None if centers is None else _Plan(fitted, filters, centers, limit)


def _quantize(plan: _Plan, block: Block, job: Job) -> Group:
    filtered: Any = plan.filters.applied_to(plan.fitted.dataset([block], job).space, job)
    points = rows_under(filtered.coarse)
    assert isinstance(points, QuantizedRows)
    nearest = plan.centers.assign(points, np.arange(len(block)))
    return Group(filtered.coarse, block.numbers, *nearest, 3 * block.values.shape[1])


def _join(parts: list[Group], job: Job) -> Group:
    first, *others = parts
    if not others:
        return first
    return Group(
        first.space.followed_by(*(part.space for part in others)),
        np.concatenate([part.numbers for part in parts]),
        np.concatenate([part.centers for part in parts]),
        np.concatenate([part.squares for part in parts]),
        first.bytes_each,
    )


def _list_guests(
    plan: _Plan, group: Group, own: int, hosts: list[Indices], job: Job
) -> list[Indices | None]:
    """For each other group, given its centres, the places here of its guests, unless many."""
    n_sampled = min(_SAMPLE_ROWS, len(group))
    sample, whole = (
        group.cells(sample_of(n_sampled, len(group))),
        group.cells(np.arange(len(group))),
    )

    def guests(centers: Indices) -> Indices | None:
        question = aligned(centers), plan.limit, plan.centers, group.points
        is_many = len(guests_of(*question, sample)) > MAX_SHARE_OF_GUESTS * n_sampled
        return None if is_many else guests_of(*question, whole)

    return [np.arange(0) if k == own else guests(centers) for k, centers in enumerate(hosts)]


def _lengths(lists: list[Indices | None], job: Job) -> list[int]:
    return [-1 if places is None else len(places) for places in lists]


def _invite(group: Group, lists: list[Indices], host: int, job: Job) -> Group:
    return group.take(lists[host])


def _meet(plan: _Plan, sides: list[Group], search: Callable[..., object], job: Job) -> object:
    """Search within the first side if it is alone, and otherwise between it and the others."""
    both, n_hosts = _join(sides, job), len(sides[0])
    hosts = both.cells(np.arange(n_hosts))
    guests = both.cells(np.arange(n_hosts, len(both))) if len(sides) > 1 else hosts
    # Where columns were shrunk, a low bound does not show that a pair is close.
    is_shrunk = plan.filters.frame is not None and plan.filters.frame.factors is not None
    doubts = np.arange(len(both))
    space = CertainPairs(both.space, both.points, 0 if is_shrunk else plan.limit, doubts)
    ranges = hosts.ranges(tuning.current.cells_per_group, n_hosts)
    index = CellIndex(
        space, lambda items: (both.points, items), plan.centers, hosts, guests, ranges, 0
    )
    return search(index, doubts, both.numbers)
