"""The steps of Gonzalez's farthest-point traversal."""

from fastlinkage._kernels.simd cimport Index, simd
from fastlinkage._kernels.space cimport TILE_COLUMNS, TILE_ROWS, Space

import numpy as np


def approach(Space space, const Index[::1] centers, Index first_label,
             double[::1] distances, Index[::1] labels, Index first, Index last):
    """Give the items first to last to any of these new centres that is strictly closer."""
    cdef double[:, ::1] tile = np.empty((min(centers.shape[0], TILE_ROWS), TILE_COLUMNS))
    cdef Index[TILE_COLUMNS] items
    cdef Index top, height, width, k
    with nogil:
        while first < last:
            width = min(last - first, TILE_COLUMNS)
            for k in range(width):
                items[k] = first + k
            top = 0
            while top < centers.shape[0]:
                height = min(centers.shape[0] - top, TILE_ROWS)
                space.block(&centers[top], height, items, width, &tile[0, 0], TILE_COLUMNS)
                for k in range(height):
                    simd().relax(&distances[first], &labels[first], &tile[k, 0],
                                 first_label + top + k, width)
                top += height
            first += width


def pick_farthest(Space space, const Index[::1] shortlist, const double[::1] distances,
                  double rival_distance, Index rival, double radius, Index most):
    """Pick centres from an ascending shortlist while no other item can be farther.

    `rival` is the farthest item outside it, lowest first. Picking also ends at `most` centres,
    or once `radius` covers everything. Returns the picks, and how far each was from the
    centres before it.
    """
    cdef Index count = shortlist.shape[0], n_picks = 0, best, k
    pick_array, gap_array = np.empty(min(most, count), np.int64), np.empty(min(most, count))
    cdef Index[::1] picks = pick_array
    cdef double[::1] gaps = gap_array, row = np.empty(count)
    # Negated, so that the first least value is the lowest of the farthest items.
    cdef double[::1] nearness = np.negative(np.take(distances, shortlist))
    cdef double gap
    with nogil:
        while n_picks < picks.shape[0]:
            best = simd().argmin(&nearness[0], count)
            gap = -nearness[best]
            if gap <= radius or gap < rival_distance or (
                    gap == rival_distance and shortlist[best] > rival):
                break
            picks[n_picks], gaps[n_picks] = shortlist[best], gap
            n_picks += 1
            space.block(&shortlist[best], 1, &shortlist[0], count, &row[0], count)
            for k in range(count):
                nearness[k] = max(nearness[k], -row[k])
            nearness[best] = 1
    return pick_array[:n_picks], gap_array[:n_picks]
