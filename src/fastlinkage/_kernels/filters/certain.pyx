"""Telling from quantized rows alone which pairs are within a distance."""

from cython cimport final

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport Hit, Index, Side
from fastlinkage._kernels.base.union_find cimport find_root, unite_sets
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.filters.quantized cimport QuantizedRows


@final
cdef class CertainPairs(Space):
    """Of the near pairs of the `bounds`, those that are certainly closer than `limit`.

    The bounds are the `points`, perhaps behind a filter. Any other near pair is in doubt, and its
    items' sets are united in `doubts`. The caller must measure the pairs within each of those sets,
    so some of them are left out here. Only one thread may search this space.
    """

    cdef Space bounds
    cdef QuantizedRows points
    cdef double limit
    cdef Index[::1] doubts

    def __init__(self, Space bounds, QuantizedRows points, double limit, Index[::1] doubts):
        super().__init__(bounds.size, bounds.magnitude, bounds.cost)
        self.bounds, self.points, self.limit, self.doubts = bounds, points, limit, doubts

    cdef Index near_pairs(self, Side rows, Side columns, Hit* hits) except -1 nogil:
        cdef Index k, a, b, n_kept = 0, root = find_root(&self.doubts[0], rows.items[0])
        # The bounds of a clump of near-copies may settle nothing, and are then not worth computing.
        if self.are_under(root, rows) and self.are_under(root, columns):
            return check_interrupt(rows.count + columns.count)
        for k in range(self.bounds.near_pairs(rows, columns, hits)):
            a, b = rows.items[hits[k].row], columns.items[hits[k].column]
            if hits[k].distance < self.points.min_bound(
                    self.points.looseness(&a, 1), self.points.looseness(&b, 1), self.limit):
                hits[n_kept] = hits[k]
                n_kept += 1
            else:
                unite_sets(&self.doubts[0], a, b)
        return n_kept

    cdef bint are_under(self, Index root, Side side) noexcept nogil:
        cdef Index k
        for k in range(side.count):
            if find_root(&self.doubts[0], side.items[k]) != root:
                return False
        return True
