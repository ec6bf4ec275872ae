"""Which of a few sites each item is within a limit of."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.space cimport TILE_COLUMNS, TILE_ROWS, Space

import numpy as np


def mark_sites(Space space, const Index[::1] sites, double limit, const Index[::1] items,
               uint64_t[::1] words):
    """Set bit s of an item's word if it is within `limit` of sites[s], of which there are up to 64.

    Returns the least of the distances beyond the limit.
    """
    cdef double[:, ::1] tile = np.empty((sites.shape[0], TILE_COLUMNS))
    cdef double[::1] beyond = np.full(TILE_COLUMNS, np.inf)
    cdef Index left = 0, width, site, k
    cdef uint64_t bit
    cdef double gap
    with nogil:
        while left < items.shape[0]:
            width = min(items.shape[0] - left, TILE_COLUMNS)
            space.block(&sites[0], sites.shape[0], &items[left], width, &tile[0, 0], TILE_COLUMNS)
            for site in range(sites.shape[0]):
                bit = <uint64_t>1 << site
                for k in range(width):
                    words[left + k] |= bit * (tile[site, k] <= limit)
                for k in range(width):
                    gap = tile[site, k] if tile[site, k] > limit else INFINITY
                    beyond[k] = min(beyond[k], gap)
            left += width
    return np.min(beyond)


def add_shares(Space space, const Index[::1] sites, const double[::1] shares, double limit,
               const Index[::1] items, double[::1] totals):
    """Add to each item's total the shares of the sites within `limit` of it."""
    cdef double[:, ::1] tile = np.empty((TILE_ROWS, TILE_COLUMNS))
    cdef Index left = 0, top, height, width, r, k
    cdef double share
    with nogil:
        while left < items.shape[0]:
            width = min(items.shape[0] - left, TILE_COLUMNS)
            top = 0
            while top < sites.shape[0]:
                height = min(sites.shape[0] - top, TILE_ROWS)
                space.block(&sites[top], height, &items[left], width, &tile[0, 0], TILE_COLUMNS)
                for r in range(height):
                    share = shares[top + r]
                    for k in range(width):
                        totals[left + k] += share if tile[r, k] <= limit else 0.0
                top += height
            left += width
