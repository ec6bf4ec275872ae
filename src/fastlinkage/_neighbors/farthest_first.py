"""Gonzalez's farthest-point traversal of a space."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._kernels.kcenter.farthest_point import pick_farthest, update_nearest
from fastlinkage._kernels.kcenter.kd_traversal import KdTraversal
from fastlinkage._neighbors import kdtree_rule
from fastlinkage._neighbors.all_pairs import materialize
from fastlinkage._neighbors.cells import may_pay
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._neighbors.kdtree import LEAF, kdtree_of
from fastlinkage._neighbors.nearest import move_by_cells
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Floats, Indices

# A centre has this distance while the traversal runs, so that it is never picked again.
PICKED = -1.0
# A long shortlist has one in so many of the items. On real rows it yields about three quarters as
# many picks as there are centres already.
_ITEMS_PER_LONG_LISTED = 16


class Traversal(NamedTuple):
    # The items that were picked, in order.
    centers: Indices
    # Each item's nearest centre, as a place in `centers`, and its distance from that centre.
    labels: Indices
    distances: Floats
    # The covering radius after each pick.
    radii: Floats


def traverse(
    space: Space,
    starts: Sequence[int],
    k: int,
    radius: float,
    job: Job,
    gaps: Floats | None = None,
) -> Traversal:
    """Pick centres until there are `k`, or until they cover everything within `radius`.

    Each pick is the item farthest from the centres so far, and the lowest on a tie. If there are
    earlier centres outside the space, `gaps` holds each item's distance from them. Their label is
    -1, and `starts` may then be empty.
    """
    if gaps is not None and not starts:
        if gaps.max() <= radius:
            return Traversal(np.empty(0, np.int64), np.full(space.size, -1), gaps, np.empty(0))
        starts = [int(gaps.argmax())]
    route = _by_kdtree if _prefers_kdtree(space, k, job) else _by_batches
    # The tree or the filter is freed with the traversal.
    with job.memory.holding(0):
        return route(space, starts, k, radius, gaps, job)


def _prefers_kdtree(space: Space, k: int, job: Job) -> bool:
    """Times are in nanoseconds, as in `kdtree_rule`."""
    n = space.size

    def time_with_tree(leaves: float) -> float:
        # A centre reaches farther than a neighbour does, so more of the leaves are in its range.
        share_measured = min(1.0, math.sqrt(LEAF * leaves / n))
        return n * (26 + 8 * space.cost) + k * n * share_measured * 1.6 * space.cost

    time_in_batches = k * (2700 + n * (0.12 + 0.1 * space.cost))
    return kdtree_rule.kdtree_is_faster(space, time_with_tree, time_in_batches, job)


def _by_batches(
    space: Space, starts: Sequence[int], k: int, radius: float, gaps: Floats | None, job: Job
) -> Traversal:
    n = space.size
    # With few rows a batch has few picks, and each batch reads every row. If the rows are wide and
    # many will be picked, it is quicker to read them once for the whole matrix.
    is_wide = space.is_dense and space.cost > n
    if is_wide and n <= min(tuning.current.cached_size, 4 * k) and job.memory.allows(4 * n * n):
        space = materialize(space, job)
    return traverse_in_batches(_StateInMemory(space, k, job, gaps), starts, k, radius, job)


def _by_kdtree(
    space: Space, starts: Sequence[int], k: int, radius: float, gaps: Floats | None, job: Job
) -> Traversal:
    tree = kdtree_of(space, job)
    traversal = KdTraversal(tree, k)
    if gaps is not None and not traversal.come_after(gaps):
        return _by_batches(space, starts, k, radius, gaps, job)
    job.progress.begin("picking centres", k, lambda: traversal.n_centers)
    traversal.start(starts)
    while n_picks := traversal.pick(radius):
        work = 30 * space.cost * space.size * n_picks / traversal.n_centers
        forks, branches = tree.top(len(even_ranges(tree.n_leaves, work)))
        job.map(traversal.catch_up, branches)
        traversal.finish_round(forks)
    centers, radii = traversal.centers_and_radii()
    labels, distances = np.empty(space.size, np.int64), np.empty(space.size)
    ranges = even_ranges(space.size, 10 * space.size)
    job.map(partial(traversal.assign, labels, distances), ranges)
    return Traversal(centers, labels, distances, radii)


class TraversalState(Protocol):
    """Each item's nearest centre so far. The items may be in memory, or on Dask's workers."""

    def start(self, starts: Sequence[int]) -> list[float]:
        """Make the first centres, and return the covering radius after each but the last."""

    def pick(self, radius: float, max_picks: int) -> tuple[Indices, Floats]:
        """Pick the next centres from a shortlist, as the kernel `pick_farthest` does."""

    def add(self, picks: Indices) -> None:
        """Make centres of the last picks."""

    def completed(self) -> tuple[Indices, Indices, Floats]:
        """The centres, and every item's label and distance."""


def traverse_in_batches(
    state: TraversalState, starts: Sequence[int], k: int, radius: float, job: Job
) -> Traversal:
    """Pick several centres for each pass over the items.

    A new centre only lowers distances. So while an item of the shortlist is still farther than the
    runner-up was, it is the farthest of all, and the other items need not be measured yet.
    """
    radii: list[float] = []
    job.progress.begin("picking centres", k, lambda: len(radii) + 1)
    _pick_until_covered(state, starts, k, radius, radii)
    centers, labels, distances = state.completed()
    distances[centers] = 0
    return Traversal(centers, labels, distances, np.array([*radii, distances.max()]))


def _pick_until_covered(
    state: TraversalState, starts: Sequence[int], k: int, radius: float, radii: list[float]
) -> None:
    """Append to `radii` the covering radius after each centre but the last."""
    radii += state.start(starts)
    while (n_left := k - 1 - len(radii)) > 0:
        picks, gaps = state.pick(radius, n_left)
        if not len(picks):
            break
        radii += gaps.tolist()
        state.add(picks)


class _StateInMemory:
    def __init__(self, space: Space, k: int, job: Job, gaps: Floats | None) -> None:
        self._unfiltered, self._job = space, job
        self._space = filtered(space, Query.nearest_center(space.size, k), job)
        self._centers, self._n_centers = np.empty(k, np.int64), 0
        self._distances = np.full(space.size, np.inf) if gaps is None else gaps.copy()
        self._labels = np.full(space.size, -1)
        self._has_cells = True  # until a trial finds that they do not pay

    def start(self, starts: Sequence[int]) -> list[float]:
        batches = np.array_split(np.array(starts), -(-len(starts) // tuning.current.shortlist))
        peaks = [self._add(batch, has_peaks=len(starts) > 1) for batch in batches]
        radii = np.append(np.concatenate(peaks)[1:], max(self._distances.max(), 0))
        return list(np.maximum.accumulate(radii[::-1])[:0:-1])

    def pick(self, radius: float, max_picks: int) -> tuple[Indices, Floats]:
        n, n_expected = self._space.size, min(self._n_centers, max_picks)
        if self._has_cells and n_expected >= tuning.current.min_centers_for_cells:
            found = may_pay(self._space, n * n_expected) and self._pick_many(radius, max_picks)
            if found:
                return found
            self._has_cells = False
        count = min(tuning.current.shortlist, 1 + n // 8)
        items, runner_up = farthest_items(self._distances, count)
        return pick_farthest(self._space, items, self._distances, runner_up, radius, max_picks)

    def _pick_many(self, radius: float, max_picks: int) -> tuple[Indices, Floats] | None:
        """Traverse a long shortlist, since only thousands of picks at once repay cells."""
        count = 1 + self._space.size // _ITEMS_PER_LONG_LISTED
        items, runner_up = farthest_items(self._distances, count)
        gaps, radius = self._distances[items], max(radius, self._distances[runner_up], 0)
        if gaps.max() <= radius:
            return None
        max_picks, radii = min(max_picks, count), list[float]()
        with self._job.memory.holding(0):  # until the shortlist's filter is dropped
            state = _StateInMemory(Subspace(self._unfiltered, items), max_picks, self._job, gaps)
            _pick_until_covered(state, [int(gaps.argmax())], max_picks, radius, radii)
        return items[state.completed()[0]], np.array([gaps.max(), *radii])

    def add(self, picks: Indices) -> None:
        if len(picks) > tuning.current.shortlist:
            both = Subspace(self._space, np.append(np.arange(self._space.size), picks))
            with self._job.memory.holding(16 * both.size):
                self._has_cells = move_by_cells(
                    both, self._n_centers, self._distances, self._labels, self._job
                )
            if self._has_cells:
                return self._record(picks)
        self._add(picks, has_peaks=False)

    def completed(self) -> tuple[Indices, Indices, Floats]:
        return self._centers[: self._n_centers].copy(), self._labels, self._distances

    def _add(self, centers: Indices, has_peaks: bool) -> Floats:
        """If asked, return the centres' peaks, which the kernel `NearestCenters` defines."""
        space, first_label = self._space, self._n_centers
        update = partial(update_nearest, space, centers, first_label, self._distances, self._labels)
        ranges = even_ranges(space.size, space.size * space.cost * (len(centers) + 4))
        peaks = np.zeros((len(ranges), len(centers) if has_peaks else 0))
        tasks = zip(ranges, peaks, strict=True)
        self._job.map(update, [(*span, own if has_peaks else None) for span, own in tasks])
        self._record(centers)
        return np.asarray(peaks.max(axis=0))

    def _record(self, centers: Indices) -> None:
        labels = np.arange(self._n_centers, self._n_centers + len(centers))
        self._centers[labels], self._labels[centers] = centers, labels
        self._distances[centers] = PICKED
        self._n_centers += len(centers)


def assign_nearest(
    space: Space, centers: Indices, first_label: int, distances: Floats, labels: Indices, job: Job
) -> None:
    """Move the first `len(labels)` items to whichever of these centres is closer."""
    with job.memory.holding(0):  # until the filter is dropped
        space = filtered(space, Query.nearest_center(len(labels), len(centers)), job)
        work = len(labels) * space.cost * (len(centers) + 4)
        task = partial(update_nearest, space, centers, first_label, distances, labels)
        job.map(task, even_ranges(len(labels), work))


def farthest_items(distances: Floats, count: int) -> tuple[Indices, int]:
    """The `count` farthest items in ascending order, and the runner-up. Lower items win ties."""
    cutoff = np.partition(distances, -count - 1)[-count - 1]
    above = np.flatnonzero(distances > cutoff)
    tied = np.flatnonzero(distances == cutoff)[: count + 1 - len(above)]
    return np.sort(np.concatenate([above, tied[:-1]])), int(tied[-1])
