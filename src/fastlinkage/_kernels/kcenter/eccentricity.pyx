"""Greatest distances: from items, within small groups, and among all pairs."""

from libc.math cimport INFINITY

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport GREATEST, Index, simd
from fastlinkage._kernels.distance.space cimport TILE_COLUMNS, TILE_ROWS, Space
from fastlinkage._kernels.distance.sweep cimport Sweep

import numpy as np


cdef inline Index place_above(const double* values, Index count, double bar) noexcept nogil:
    """The first greatest value's place, or -1 if it is not above `bar`."""
    cdef double low, high
    cdef Index place = 0
    simd().extremes64(values, count, &low, &high)
    if not high > bar:
        return -1
    while values[place] != high:
        place += 1
    return place


cdef int reach_out(Space space, const Index* rows, Index n_rows, const Index* columns,
                   Index n_columns, double* tile, double* reach, Index* partners) except -1 nogil:
    """Raise the reach of up to TILE_ROWS rows to their farthest column, and note that column."""
    cdef Index left = 0, width, r, place
    while left < n_columns:
        width = min(n_columns - left, TILE_COLUMNS)
        space.block(rows, n_rows, columns + left, width, tile, TILE_COLUMNS)
        for r in range(n_rows):
            place = place_above(tile + r * TILE_COLUMNS, width, reach[r])
            if place >= 0:
                reach[r], partners[r] = tile[r * TILE_COLUMNS + place], columns[left + place]
        left += width
    return 0


def farthest_columns(Space space, const Index[::1] rows, const Index[::1] columns):
    """Each row's greatest distance to the columns, and the first column that is so far."""
    cdef Index count = rows.shape[0], top = 0
    reach_array, partner_array = np.full(count, -1.0), np.empty(count, np.int64)
    cdef double[::1] reach = reach_array, tile = np.empty(min(count, TILE_ROWS) * TILE_COLUMNS)
    cdef Index[::1] partners = partner_array
    with nogil:
        while top < count:
            reach_out(space, &rows[top], min(count - top, TILE_ROWS), &columns[0],
                      columns.shape[0], &tile[0], &reach[top], &partners[top])
            top += TILE_ROWS
    return reach_array, partner_array


def raise_reach(Space space, const Index[::1] probes, const Index[::1] items, double[::1] reach):
    """Raise each item's reach to its distance from the farthest probe."""
    cdef double[:, ::1] tile = np.empty((min(probes.shape[0], TILE_ROWS), TILE_COLUMNS))
    cdef Index left = 0, top, height, width, r
    with nogil:
        while left < items.shape[0]:
            width = min(items.shape[0] - left, TILE_COLUMNS)
            top = 0
            while top < probes.shape[0]:
                height = min(probes.shape[0] - top, TILE_ROWS)
                space.block(&probes[top], height, &items[left], width, &tile[0, 0], TILE_COLUMNS)
                for r in range(height):
                    simd().fold(GREATEST, &reach[left], &tile[r, 0], 0, 0, width)
                top += height
            left += width


def reach_in_groups(Space space, const Index[::1] members, const Index[::1] starts,
                    double[::1] reach, Index[::1] partners, const Index[::1] groups):
    """For each member of these groups, the farthest of its group and their distance.

    Group g is members[starts[g]:starts[g + 1]]. `reach` must start out negative.
    """
    cdef double[::1] tile = np.empty(TILE_ROWS * TILE_COLUMNS)
    cdef Index g, first, last, top
    with nogil:
        for g in range(groups.shape[0]):
            first, last = starts[groups[g]], starts[groups[g] + 1]
            top = first
            while top < last:
                reach_out(space, &members[top], min(last - top, TILE_ROWS), &members[first],
                          last - first, &tile[0], &reach[top], &partners[top])
                top += TILE_ROWS
            check_interrupt(100)


def sweep_farthest(Space space, Index first, Index last):
    """The greatest distance of a pair i < j with i from first to last, and that pair."""
    cdef Sweep sweep = Sweep(space, first, last, first, space.size)
    cdef double best = 0
    cdef Index a = 0, b = 0, place
    with nogil:
        while sweep.advance():
            place = place_above(sweep.values, sweep.count, best)
            if place >= 0:
                best, a, b = sweep.values[place], sweep.row, sweep.start + place
    return best, a, b


def nearest_two(Space space, const Index[::1] sites, Index first, Index last):
    """The least distance at which one of the items first to last reaches two of the sites."""
    cdef double[:, ::1] tile = np.empty((min(sites.shape[0], TILE_ROWS), TILE_COLUMNS))
    cdef Index[TILE_COLUMNS] items
    cdef double[TILE_COLUMNS] nearest, second
    cdef double best = INFINITY, value
    cdef Index top, height, width, r, k
    with nogil:
        while first < last:
            width = min(last - first, TILE_COLUMNS)
            for k in range(width):
                items[k] = first + k
                nearest[k] = second[k] = INFINITY
            top = 0
            while top < sites.shape[0]:
                height = min(sites.shape[0] - top, TILE_ROWS)
                space.block(&sites[top], height, items, width, &tile[0, 0], TILE_COLUMNS)
                for r in range(height):
                    for k in range(width):
                        value = tile[r, k]
                        second[k] = min(second[k], max(nearest[k], value))
                        nearest[k] = min(nearest[k], value)
                top += height
            for k in range(width):
                best = min(best, second[k])
            first += width
    return best
