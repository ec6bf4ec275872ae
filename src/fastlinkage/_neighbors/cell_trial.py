"""Finding the centres of cells, and whether they pay, by k-means on a seeded sample."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fastlinkage._kernels.filters.cells import Centers, blurs_of, max_term_of, reaches_of
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._neighbors.cell_layouts import (
    FURTHER_ROUNDS,
    ROWS_PER_CENTER,
    TRIAL_ROUNDS,
    TRIAL_ROWS_PER_CENTER,
    TRIAL_TARGETS,
    Layout,
    Search,
    count_centers,
    finer_counts,
    layouts,
    share_visited,
    work_of_trial,
)
from fastlinkage._neighbors.filters import QuantizedSource
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.log import logger
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Floats, Indices

# The trial counts the surviving pairs of so many queries and TRIAL_TARGETS targets.
_TRIAL_QUERIES = 64
# A task of k-means has at least so many rows.
_MIN_BATCH = 128
# So few centres are left in any order.
_MAX_UNORDERED = 8


class Trial(NamedTuple):
    """The layout that promises the least work, and the share of the pairs that it would visit."""

    layout: Layout
    share_visited: float


def try_cells(
    source: QuantizedSource,
    search: Search,
    pair_cost: float,
    fits: Callable[[Layout], bool],
    job: Job,
    sampled: Search | None = None,
) -> Trial | None:
    """Return None unless cells pay. If the source holds only a sample, `sampled` searches that."""

    def fitting(n_centers: int) -> Layout | None:
        return next(filter(fits, layouts(source.space, search, n_centers)), None)

    n_tried, limits = count_centers(len(search.queries), len(search.targets)), tuning.current
    if (
        (first := fitting(n_tried)) is None
        or first.fixed_work >= limits.max_cell_share * search.plain_work
        or work_of_trial(n_tried, first.dimension) * limits.min_cell_return > search.plain_work
    ):
        return None
    sampled = sampled or search
    points = source.take(_sample(sampled.targets, TRIAL_ROWS_PER_CENTER * n_tried))
    centers = _rough_centers(points, np.arange(points.size), n_tried, job)
    share = _share_surviving(source, centers, sampled)

    def share_of_work(trial: Trial) -> float:
        work = trial.layout.fixed_work + trial.share_visited * search.n_pairs * pair_cost
        return work / search.plain_work

    choices = filter(None, [first, *map(fitting, finer_counts(n_tried, search))])
    trials = (Trial(each, share_visited(share, n_tried, each.n_centers)) for each in choices)
    best = min(trials, key=share_of_work)
    logger.debug(
        "%d cells leave %.3g of the pairs of %d by %d rows, so %d would take %.3g of the work",
        *(n_tried, share, len(search.queries), len(search.targets)),
        *(best.layout.n_centers, share_of_work(best)),
    )
    return best if share_of_work(best) < limits.max_cell_share else None


def sample_for_centers(items: Indices, n_centers: int) -> Indices:
    return _sample(items, ROWS_PER_CENTER * n_centers)


def find_centers(points: QuantizedRows, sample: Indices, n_centers: int, job: Job) -> Centers:
    """Run k-means on these slots of the points, which must be in random order.

    Near centres get near numbers, so that a range of cells is compact.
    """
    centers = _rough_centers(points, sample[: TRIAL_ROWS_PER_CENTER * n_centers], n_centers, job)
    _improve(centers, points, sample, FURTHER_ROUNDS, job)
    return centers.take(_near_ones_together(centers, np.arange(n_centers)))


def _near_ones_together(centers: Centers, some: Indices) -> Indices:
    """Order these centres, by halving them between two far ones."""
    if len(some) <= _MAX_UNORDERED:
        return some

    def squares_from(place: int) -> Floats:
        return centers.squares_between(some[place : place + 1], some).ravel()

    from_one_end = squares_from(int(squares_from(0).argmax()))
    order = np.argsort(from_one_end - squares_from(int(from_one_end.argmax())))
    halves = np.array_split(some[order], 2)
    return np.concatenate([_near_ones_together(centers, half) for half in halves])


def _sample(items: Indices, count: int, seed: int = 0) -> Indices:
    return items[sample_of(min(count, len(items)), len(items), seed)]


def _rough_centers(points: QuantizedRows, sample: Indices, n_centers: int, job: Job) -> Centers:
    centers = Centers(points, sample[:n_centers])
    _improve(centers, points, sample, TRIAL_ROUNDS, job)
    return centers


def _improve(
    centers: Centers, points: QuantizedRows, sample: Indices, n_rounds: int, job: Job
) -> None:
    """Take some rounds of Lloyd's algorithm."""
    ranges = even_ranges(len(sample), len(sample) * centers.size * points.cost, _MIN_BATCH)
    batches = [(sample[first:last],) for first, last in ranges]
    for _ in range(n_rounds):
        found = job.map(partial(centers.assign, points), batches)
        centers.move_to_means(points, sample, np.concatenate([cells for cells, _ in found]))


def _share_surviving(source: QuantizedSource, centers: Centers, search: Search) -> float:
    """Estimate the share of the pairs that the planes do not rule out."""
    places = _sample(np.arange(len(search.queries)), _TRIAL_QUERIES, 3)
    rows = source.take(search.queries[places])
    columns = source.take(_sample(search.targets, TRIAL_TARGETS, 4))
    a, own_down = centers.assign(rows, np.arange(rows.size))
    b, own_across = centers.assign(columns, np.arange(columns.size))
    excesses = (centers.squares_to(b, rows) - own_down).T
    excesses += centers.squares_to(a, columns) - own_across
    max_term = max_term_of(columns, np.arange(columns.size))
    reaches = reaches_of(rows, search.limits_of(places), max_term)
    reaches += 2 * blurs_of(rows, np.arange(rows.size))
    return float(np.mean(excesses * centers.factors(a, b) <= reaches[:, None]))
