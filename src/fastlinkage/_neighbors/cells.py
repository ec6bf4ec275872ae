"""Searches that skip most pairs, by the planes between k-means cells.

_kernels/filters/cells.pyx proves the bound. A trial on a seeded sample finds whether it pays. Every
answer is that of the pass over all pairs, to the bit, so the choice may depend on the memory left
and on the threads.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.close_pairs import PairList
from fastlinkage._kernels.distance.space import Filter, Space, Subspace
from fastlinkage._kernels.filters.cell_lists import ListSearch, Schedule
from fastlinkage._kernels.filters.cell_search import LinkSearch, PairSearch
from fastlinkage._kernels.filters.cells import Cells, Centers, blurs_of, max_term_of
from fastlinkage._kernels.filters.filtered import Filtered
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._kernels.graph.reachability import ReachabilitySpace
from fastlinkage._neighbors.cell_layouts import MIN_TRIAL_WORK, Layout, Search, layouts, max_members
from fastlinkage._neighbors.cell_trial import find_centers, sample_for_centers, try_cells
from fastlinkage._neighbors.filters import QuantizedSource, Query, filtered
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.log import logger
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Floats, Indices

# A trial finds where lists end from parts of the targets, whose hits take up to a megabyte.
_MAX_PART = 1024
# A scan has tiles of MAX_SIFTED columns.
_COLUMNS_OF_SCAN = 256
# Until the filters are chosen, a pair is taken to cost what it does on 64 axes.
COST_OF_FILTERED_PAIR = 1.5

# This returns quantized rows that hold some items, and their slots there.
Read = Callable[[Indices], tuple[QuantizedRows, Indices]]


class CellIndex(NamedTuple):
    """Queries and targets in cells. A task has a range of query cells, and reads the targets."""

    space: Space
    read: Read
    centers: Centers
    queries: Cells
    targets: Cells
    ranges: list[tuple[int, int]]
    bytes_per_task: float

    def list_pairs(self, limit: float, found: PairList, first: int, last: int) -> None:
        PairSearch(limit, found, *self.task(first, last)).run(tuning.current.cells_per_group)

    def link_pairs(self, limit: float, parents: Indices, first: int, last: int) -> None:
        LinkSearch(limit, parents, *self.task(first, last)).run(tuning.current.cells_per_group)

    def task(self, first: int, last: int) -> tuple[Space, Read, Centers, Cells, Cells, int, int]:
        return self.space, self.read, self.centers, self.queries, self.targets, first, last


def may_pay(space: Space, n_pairs: float) -> bool:
    """A quick test, which spares small searches and other distances any cost of cells."""
    min_work = tuning.current.min_cell_return * MIN_TRIAL_WORK
    return n_pairs * space.cost > min_work and rows_under(space) is not None


def filters_and_cells(space: Space, query: Query, job: Job) -> tuple[Space, CellIndex | None]:
    """Prepare a search for all the pairs within the query's limit, and keep its memory.

    Returns the filtered space, and cells if they pay. Their search needs no budget, since at the
    worst it visits each pair once, as the pass over all pairs does.
    """
    if not may_pay(space, query.n_pairs):
        return filtered(space, query, job), None
    items = np.arange(space.size)
    space = filtered_for_cells(space, items, items, query, job)
    return space, _cells_for(space, _within_limit(items, items, query, space.cost), job)


def filtered_for_cells(
    space: Space, queries: Indices, targets: Indices, query: Query, job: Job
) -> Space:
    """Choose filters for a search that cells may serve.

    Cells leave few pairs to filter, but nearly all those that pass a filter. So with cells a wider
    filter pays. It must leave room for them, since they save more than it does.
    """
    if not (query.limit < np.inf and space.euclidean_width and may_pay(space, query.n_pairs)):
        return filtered(space, query, job)
    cost = min(space.cost, COST_OF_FILTERED_PAIR)
    search = _within_limit(queries, targets, query, cost)
    trial = try_cells(QuantizedSource.of(space, job), search, cost, partial(_fits, job), job)
    if trial is None:
        return filtered(space, query, job)
    _, *smaller = layouts(space, search, trial.layout.n_centers)
    n_bytes = next((each.min_bytes for each in smaller if job.memory.allows(2 * each.min_bytes)), 0)
    job.memory.keep(n_bytes)
    space = filtered(space, query._replace(share_visited=trial.share_visited), job)
    job.memory.keep(-n_bytes)
    return space


class ListRequest(NamedTuple):
    """The lists to fill, and the pass over all pairs whose lists they must equal."""

    lists: Candidates  # Those of the queries must be empty. Their bounds limit the search.
    queries: Indices
    targets: Indices
    n_pairs: float  # that the pass visits
    schedule: Callable[[], Schedule]
    labels: Indices | None = None  # Pairs with equal labels are skipped.
    names: Indices | None = None  # What the lists call each item, if not by its number.
    stage: str | None = "neighbours"  # for the progress bar, or None to leave that as it is


def fill_lists(space: Space, request: ListRequest, job: Job) -> bool:
    """Fill the lists from cells, if they pay. If this returns False, the lists are still empty."""
    lists, queries, targets, n_pairs, schedule, labels, names, stage = request
    if not may_pay(space, n_pairs):
        return False
    names = np.arange(space.size) if names is None else names
    bounds, plain_work = lists.arrays()[2][names[queries]], n_pairs * space.cost

    def limits_of(places: Indices) -> Floats:
        return _sampled_limits(space, request, queries[places], bounds[places])

    with job.memory.holding(0):
        search = Search(queries, targets, limits_of, plain_work, list_length=lists.length)
        if (index := _cells_for(space, search, job)) is None:
            return False
        start = partial(ListSearch, lists, schedule(), names, labels)
        # A sample can mislead, so the tasks share a budget. Only the time depends on their order.
        budget, spent = tuning.current.cell_budget * plain_work, [0.0]

        def fill(first: int, last: int) -> bool:
            if sum(spent) > budget:
                return False
            task = start(*index.task(first, last))
            is_complete = task.run(tuning.current.cells_per_group, budget - sum(spent))
            spent.append(task.work)
            task.offer_in_turns()
            return is_complete

        if all(job.map(fill, index.ranges, stage, index.bytes_per_task)):
            logger.debug("cells took %.3g of the work of all pairs", sum(spent) / plain_work)
            return True
    logger.debug("the cells have spent their budget, so a pass over all pairs starts again")
    lists.empty(names[queries], bounds)
    return False


def scan_schedule(n: int, is_shuffled: bool) -> Schedule:
    """Describe a scan, in which each query meets the first `n` items a tile at a time."""
    tiles = np.arange(n, dtype=np.int32) // _COLUMNS_OF_SCAN
    turns = np.arange(tiles[-1] + 1, dtype=np.int32)
    shares = np.minimum((turns + 1) * _COLUMNS_OF_SCAN, n) / n
    return Schedule(
        np.zeros(n, np.int32), tiles, turns[None], shares if is_shuffled else np.ones(len(turns))
    )


def _sampled_limits(space: Space, request: ListRequest, items: Indices, bounds: Floats) -> Floats:
    """Estimate where lists end: the k-th nearest of n is about as far as the nearest of n / k."""
    n, limits, labels = len(request.targets), bounds.copy(), request.labels
    sample = request.targets[sample_of(max(n // request.lists.length, 1), n, seed=2)]
    # Each part is twice as long as the last, so that it has about one hit for each item.
    first = 0
    while len(part := sample[first : first + min(first + 16, _MAX_PART)]):
        first += len(part)
        hits = space.pairs_below(items, part, limits)
        own, other = items[hits["row"]], part[hits["column"]]
        hits = hits[own != other if labels is None else labels[own] != labels[other]]
        np.minimum.at(limits, hits["row"], hits["distance"])
    return limits


def _within_limit(queries: Indices, targets: Indices, query: Query, pair_cost: float) -> Search:
    def limits_of(places: Indices) -> Floats:
        return np.full(len(places), query.limit)

    return Search(queries, targets, limits_of, query.n_pairs * pair_cost, queries is targets)


def _fits(job: Job, layout: Layout) -> bool:
    return job.memory.allows(layout.min_bytes)


def _cells_for(space: Space, search: Search, job: Job) -> CellIndex | None:
    rows = rows_under(space)
    assert rows is not None
    source = QuantizedSource.of(rows, job)
    if (trial := try_cells(source, search, space.cost, partial(_fits, job), job)) is None:
        return None

    layout = trial.layout
    job.memory.keep(layout.n_bytes)
    if not layout.holds_rows:
        # Smaller tasks read the rows more often, but more of them can run at once.
        work_of_pairs = trial.share_visited * search.n_pairs * space.cost
        layout = min(
            (
                each
                for each in layouts(rows, search, layout.n_centers)
                if not each.holds_rows and each.cells_per_task <= layout.cells_per_task
            ),
            key=lambda each: (
                (each.fixed_work + work_of_pairs) / job.threads_that_fit(each.bytes_per_task)
            ),
        )
    read = _reader(source, layout.holds_rows)
    sample = sample_for_centers(search.targets, layout.n_centers)
    centers = find_centers(*read(sample), layout.n_centers, job)
    targets = _cells_of(centers, read, search.targets, layout, job)
    is_same = search.queries is search.targets
    queries = targets if is_same else _cells_of(centers, read, search.queries, layout, job)
    ranges = queries.ranges(layout.cells_per_task, layout.rows_per_task)
    return CellIndex(space, read, centers, queries, targets, ranges, layout.bytes_per_task)


def _reader(source: QuantizedSource, holds_rows: bool) -> Read:
    if not holds_rows:
        logger.debug("the cells' rows are quantized whenever they are read")
        return lambda items: (source.take(items), np.arange(len(items)))
    if isinstance(part := source.space, Subspace) and isinstance(part.whole, QuantizedRows):
        whole, slots = part.whole, part.chosen
        return lambda items: (whole, slots[items])
    points = source.all_rows()
    return lambda items: (points, items)


def rows_under(space: Filter) -> Space | None:
    """Find quantized rows that bound the space's distances, or else points to quantize."""
    if isinstance(space, QuantizedRows):
        return space
    if isinstance(space, Space) and space.euclidean_width:
        return space
    if isinstance(space, Filtered):
        return rows_under(space.coarse) or rows_under(space.fine)
    if isinstance(space, ReachabilitySpace):
        return rows_under(space.inner)
    if isinstance(space, Subspace) and (rows := rows_under(space.whole)):
        return Subspace(rows, space.chosen)
    return None


def _cells_of(centers: Centers, read: Read, items: Indices, layout: Layout, job: Job) -> Cells:
    """Give each item to its nearest centre. The rows are read in order, a batch at a time."""
    n = len(items)
    cells, squares, blurs = np.empty(n, np.int64), np.empty(n), np.empty(n)

    def assign(first: int, last: int) -> float:
        points, slots = read(items[first:last])
        cells[first:last], squares[first:last] = centers.assign(points, slots)
        blurs[first:last] = blurs_of(points, slots)
        return max_term_of(points, slots)

    # A batch is no larger than a group of target cells may be, so it fits in a task's bytes.
    most = max_members(n, centers.size)
    ranges = list(pairwise([*range(0, n, most * min(tuning.current.cells_per_group, 4)), n]))
    max_term = max(job.map(assign, ranges, None, layout.bytes_per_task))
    return Cells(items, cells, squares, blurs, max_term, most)
