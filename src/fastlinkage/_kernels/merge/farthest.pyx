"""The greatest distance between two sets of items."""

from fastlinkage._kernels.base.simd cimport Index, simd
from fastlinkage._kernels.distance.hits cimport block_cost, measure_hits
from fastlinkage._kernels.distance.space cimport TILE_COLUMNS, TILE_ROWS, side_of

import numpy as np

from fastlinkage._kernels.distance.space import HIT

cdef enum:
    WORK_PER_TILE = 200  # operations that it takes to begin one


cdef class Farthest:
    """Given `quantized` rows, it measures only the pairs that may be the farthest.

    It has one tile, so threads cannot share it.
    """

    def __init__(self, Space space, QuantizedRows quantized):
        self.space = space
        self.quantized = quantized
        self.tile = np.empty(min(space.size, TILE_ROWS) * min(space.size, TILE_COLUMNS))
        if quantized is not None:
            self.hits = np.empty(self.tile.shape[0], HIT)

    cdef double between(self, MemberList a, MemberList b, double greatest,
                        double limit) except -1 nogil:
        """Raise `greatest` to the greatest distance, or else to any value above `limit`."""
        cdef Index top = 0, left = 0
        cdef MemberList rows, columns
        cdef double low, high
        while top < a.count and left < b.count and greatest <= limit:
            rows = MemberList(min(a.count - top, TILE_ROWS), a.items + top)
            columns = MemberList(min(b.count - left, TILE_COLUMNS), b.items + left)
            if self.quantized is None:
                self.space.block(rows.items, rows.count, columns.items, columns.count,
                                 &self.tile[0], columns.count)
                self.work += WORK_PER_TILE + block_cost(self.space, rows.count, columns.count)
            else:
                self.quantized.block(rows.items, rows.count, columns.items, columns.count,
                                     &self.tile[0], columns.count)
                self.work += WORK_PER_TILE + block_cost(self.quantized, rows.count, columns.count)
            simd().extremes64(&self.tile[0], rows.count * columns.count, &low, &high)
            greatest = max(greatest, high)
            if self.quantized is not None and greatest <= limit:
                greatest = self.refine(rows, columns, high, greatest)
            left += columns.count
            if left == b.count:
                top, left = top + rows.count, 0
        return greatest

    cdef double refine(self, MemberList rows, MemberList columns, double max_bound,
                       double greatest) except -1 nogil:
        """Measure those pairs of the tile of bounds that may be as far apart as `greatest`."""
        cdef double cutoff = self.quantized.min_bound(
            self.quantized.looseness(rows.items, rows.count),
            self.quantized.looseness(columns.items, columns.count), greatest)
        cdef Index r, c, k, count = 0
        if max_bound < cutoff:
            return greatest
        for r in range(rows.count):
            for c in range(columns.count):
                if self.tile[r * columns.count + c] >= cutoff:
                    self.hits[count] = Hit(r, c, 0)
                    count += 1
        measure_hits(self.space, side_of(rows.items, rows.count),
                     side_of(columns.items, columns.count), &self.hits[0], count)
        self.work += min(count * self.space.pair_cost,
                         block_cost(self.space, rows.count, columns.count))
        for k in range(count):
            greatest = max(greatest, self.hits[k].distance)
        return greatest
