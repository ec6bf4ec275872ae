"""The medoid of one large cluster, without measuring every pair."""

import math
from functools import partial

import numpy as np

from fastlinkage._input.dataset import Dataset
from fastlinkage._input.triangle import metric_power
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.kcenter.distance_sums import PairSums, sums_to
from fastlinkage._medoids.moments import lower_bounds, tangent_bounds
from fastlinkage._neighbors.all_pairs import block_rounds
from fastlinkage._neighbors.eccentricities import TRIANGLE_MARGIN
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.log import logger
from fastlinkage._util.types import Floats, Indices, Mask

# The search may try this share of the members, at up to an eighth of the cost of all pairs.
_MAX_SHARE_TRIED = 1 / 32
_MIN_BATCH, _MAX_BATCH = 4, 96
_CELLS_PER_TILE, _BYTES_PER_CELL = 1 << 14, 40
BYTES_PER_SEARCH = _BYTES_PER_CELL * _CELLS_PER_TILE
# A clump is the members within this many times the median distance from the best to a candidate,
# if that is below this share of the best's mean distance to the members.
_CLUMP_RADIUS, _MAX_CLUMP_SHARE = 1.5, 0.75
# Its bounds take about as long as trying so many members does, and so many more for each column.
_TRIES_FOR_CLUMP, _TRIES_PER_COLUMN = 64, 3


def medoid_of(dataset: Dataset, members: Indices, weights: Floats, job: Job) -> int:
    """The first of these ascending rows with the least weighted sum of distances to the others.

    The members with the lowest bounds are tried first, until every bound is above the best sum.
    """
    space, is_metric = dataset.space, metric_power(dataset) == 1
    bounds = lower_bounds(dataset, members, weights, job)
    budget = _MAX_SHARE_TRIED * len(members) if is_metric or bounds.any() else 0
    best, candidates, n_tried = (math.inf, -1), members, 0
    total, width = float(weights.sum()), 0 if space.is_squared else space.euclidean_width
    min_for_clump, max_for_clump = _TRIES_FOR_CLUMP + _TRIES_PER_COLUMN * width, len(members)
    while len(candidates):
        # One pass measures each pair once, so it costs as much as trying half of the members.
        if n_tried >= budget and 2 * len(candidates) > len(members):
            logger.debug("Measuring all pairs of %d members for their medoid", len(members))
            return int(members[_sums_of_all(space, members, weights, job).argmin()])
        count = _MIN_BATCH + n_tried // 4
        count = min(len(candidates), count, _MAX_BATCH if n_tried < budget else count)
        places = np.argpartition(bounds, count - 1)[:count]
        tried = candidates[places]
        ranges = even_ranges(count, count * len(members) * space.cost, _MIN_BATCH)
        tasks = [(tried[first:last],) for first, last in ranges]
        sums = np.concatenate(job.map(partial(sums_to, space, members, weights), tasks))
        best = min(best, *zip(sums.tolist(), tried.tolist(), strict=True))
        n_tried += count
        may_win = (bounds < best[0]) | ((bounds == best[0]) & (candidates < best[1]))
        may_win[places] = False
        candidates, bounds = candidates[may_win], bounds[may_win]
        if is_metric and n_tried < budget and len(candidates):
            bounds = np.maximum(
                bounds, _triangle_bounds(space, tried, sums, total, candidates, job)
            )
            candidates, bounds = candidates[bounds <= best[0]], bounds[bounds <= best[0]]
        if width and min_for_clump <= len(candidates) <= max_for_clump:
            distances = space.distances(np.array([best[1]]), members)[0]
            places = members.searchsorted(candidates)
            radius = _CLUMP_RADIUS * np.median(distances[places])
            if radius < _MAX_CLUMP_SHARE * best[0] / total:
                max_for_clump = len(candidates) // 2
                raised = _clump_bounds(dataset, members, weights, best[1], distances <= radius, job)
                bounds = np.maximum(bounds, raised[places])
                candidates, bounds = candidates[bounds <= best[0]], bounds[bounds <= best[0]]
    return best[1]


def _clump_bounds(
    dataset: Dataset, members: Indices, weights: Floats, pivot: int, is_near: Mask, job: Job
) -> Floats:
    """Bounds for the members near the pivot, in two parts: to each other, and to the rest.

    One bound for both would be loose, since their distances are of two sizes.
    """
    clump, others, bounds = members[is_near], members[~is_near], np.zeros(len(members))
    logger.debug("%d of %d members are in a clump about the medoid", len(clump), len(members))
    bounds[is_near] = lower_bounds(dataset, clump, weights[is_near], job) + np.maximum(
        lower_bounds(dataset, members, np.where(is_near, 0, weights), job)[is_near],
        tangent_bounds(dataset.space, pivot, others, weights[~is_near], clump, job),
    )
    return bounds


def _triangle_bounds(
    space: Space, tried: Indices, sums: Floats, total: float, candidates: Indices, job: Job
) -> Floats:
    """By the triangle inequality, the sum of x is at least |sum of t - total weight * d(t, x)|.

    This is the bound of Newling and Fleuret, "A sub-quadratic exact medoid algorithm", 2017.
    """

    def bounds_of(first: int, last: int) -> Floats:
        parts, step = [], _CELLS_PER_TILE // len(tried)
        for left in range(first, last, step):
            paths = total * space.distances(tried, candidates[left : min(left + step, last)])
            gaps = np.abs(paths - sums[:, None]) - TRIANGLE_MARGIN * (paths + sums[:, None])
            parts.append(gaps.max(axis=0))
        return np.concatenate(parts)

    ranges = even_ranges(len(candidates), len(tried) * len(candidates) * (space.cost + 8))
    return np.concatenate(job.map(bounds_of, ranges, None, BYTES_PER_SEARCH))


def _sums_of_all(space: Space, members: Indices, weights: Floats, job: Job) -> Floats:
    sums, rounds = PairSums(space, members, weights), block_rounds(len(members), space.cost)
    done = 0
    job.progress.begin("distances", len(rounds), lambda: done)
    for blocks in rounds:
        job.map(sums.add_blocks, [(np.array([block]),) for block in blocks])
        done += 1
    return sums.rounded()
