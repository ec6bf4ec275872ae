"""Telling from quantized rows alone which pairs are within a distance."""

from cython cimport final

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport Hit, Index, Side
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.filters.quantized cimport QuantizedRows

import numpy as np


@final
cdef class CertainPairs(Space):
    """Of the near pairs of the `bounds`, those that are certainly closer than `limit`.

    The bounds are the `points`, perhaps behind a filter. Any other near pair puts both its items in
    doubt. The caller must measure the pairs among those items, so some of them are left out here.
    Only one thread may search it.
    """

    cdef Space bounds
    cdef QuantizedRows points
    cdef double limit
    cdef unsigned char[::1] is_doubtful

    def __init__(self, Space bounds, QuantizedRows points, double limit):
        super().__init__(bounds.size, bounds.magnitude, bounds.cost)
        self.bounds, self.points, self.limit = bounds, points, limit
        self.is_doubtful = np.zeros(bounds.size, np.uint8)

    def doubtful_items(self):
        return np.flatnonzero(self.is_doubtful)

    cdef Index near_pairs(self, Side rows, Side columns, Hit* hits) except -1 nogil:
        cdef Index k, a, b, n_kept = 0
        # The bounds of a clump of near-copies may settle nothing, and are then not worth computing.
        if self.are_doubtful(rows) and self.are_doubtful(columns):
            return check_interrupt(rows.count + columns.count)
        for k in range(self.bounds.near_pairs(rows, columns, hits)):
            a, b = rows.items[hits[k].row], columns.items[hits[k].column]
            if a == b or hits[k].distance < self.points.min_bound(
                    self.points.looseness(&a, 1), self.points.looseness(&b, 1), self.limit):
                hits[n_kept] = hits[k]
                n_kept += 1
            else:
                self.is_doubtful[a] = self.is_doubtful[b] = True
        return n_kept

    cdef bint are_doubtful(self, Side side) noexcept nogil:
        cdef Index k
        for k in range(side.count):
            if not self.is_doubtful[side.items[k]]:
                return False
        return True
