"""The steps of Gonzalez's farthest-point traversal."""

from libc.math cimport INFINITY, nextafter

from fastlinkage._kernels.simd cimport Index, simd
from fastlinkage._kernels.space cimport TILE_COLUMNS, TILE_ROWS, Space

import numpy as np


def approach(Space space, Space screen, const Index[::1] centers, Index first_label,
             double[::1] distances, Index[::1] labels, Index first, Index last):
    """Give the items first to last to any of these new centres that is strictly closer.

    `screen` is the space itself, or holds lower bounds on its distances.
    """
    cdef double[:, ::1] tile = np.empty((min(centers.shape[0], TILE_ROWS), TILE_COLUMNS))
    cdef Index[TILE_COLUMNS] items
    cdef Index top, height, width, k
    cdef bint is_exact = screen is space
    with nogil:
        while first < last:
            width = min(last - first, TILE_COLUMNS)
            for k in range(width):
                items[k] = first + k
            top = 0
            while top < centers.shape[0]:
                height = min(centers.shape[0] - top, TILE_ROWS)
                screen.block(&centers[top], height, items, width, &tile[0, 0], TILE_COLUMNS)
                if not is_exact:
                    measure_winners(space, &centers[top], height, first, width, &tile[0, 0],
                                    &distances[first])
                for k in range(height):
                    simd().relax(&distances[first], &labels[first], &tile[k, 0],
                                 first_label + top + k, width)
                top += height
            first += width


cdef int measure_winners(Space space, const Index* centers, Index height, Index first, Index width,
                         double* tile, const double* distances) except -1 nogil:
    """Make a tile of lower bounds exact wherever it could be the least of its column."""
    cdef double[TILE_COLUMNS] least, limits
    cdef Index[TILE_COLUMNS] leaders
    cdef Index row, k
    for k in range(width):
        least[k], limits[k], leaders[k] = distances[k], distances[k], -1
    for row in range(height):
        simd().relax(least, leaders, tile + row * TILE_COLUMNS, row, width)
    # The least bound is nearly always the winner, and once it is measured it rules out the rest.
    cdef Index[TILE_COLUMNS] hits
    cdef Index count, turn
    cdef double[TILE_COLUMNS] measured
    cdef double* bounds
    for turn in range(2):
        for row in range(height):
            bounds = tile + row * TILE_COLUMNS
            count = 0
            if turn == 0:
                for k in range(width):
                    hits[count] = k
                    count += leaders[k] == row
            else:
                count = simd().select_below(bounds, limits, -INFINITY, leaders, row, width, hits)
            if count == 0:
                continue
            for k in range(count):
                hits[k] += first
            space.block(centers + row, 1, hits, count, measured, count)
            for k in range(count):
                bounds[hits[k] - first] = measured[k]
                limits[hits[k] - first] = min(limits[hits[k] - first],
                                              nextafter(measured[k], INFINITY))
    return 0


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
