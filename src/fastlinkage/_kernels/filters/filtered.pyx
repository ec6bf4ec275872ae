"""Filter and refine: cheap lower bounds choose the pairs that are worth measuring."""

from fastlinkage._kernels.base.simd cimport MAX_SIFTED, Hit, Index, Side
from fastlinkage._kernels.distance.sweep cimport is_wanted


cdef class Filtered(Space):
    """The `fine` space, which finds its near pairs among those that the `coarse` filter keeps.

    Every answer is that of the fine space, to the bit and in the same order, so no result depends
    on which filter was chosen.
    """

    def __init__(self, Filter coarse, Space fine):
        super().__init__(fine.size, fine.magnitude, coarse.cost)
        self.is_filtered = True
        self.coarse = coarse
        self.fine = fine
        self.pair_cost = fine.pair_cost
        self.tile_rows = MAX_SIFTED

    def __reduce__(self):
        return Filtered, (self.coarse, self.fine)

    def take(self, slots):
        """Restrict the filter and the space to these items. Both must have this method."""
        return Filtered(self.coarse.take(slots), self.fine.take(slots))

    def followed_by(self, *others):
        """Join these items and `others`, which are filtered alike, in one space."""
        return Filtered(self.coarse.followed_by(*[other.coarse for other in others]),
                        self.fine.followed_by(*[other.fine for other in others]))

    cdef int block(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                   double* out, Index out_stride) except -1 nogil:
        return self.fine.block(rows, n_rows, columns, n_columns, out, out_stride)

    cdef int measure_pairs(self, Side rows, Side columns, Hit* hits, Index count) except -1 nogil:
        return self.fine.measure_pairs(rows, columns, hits, count)

    cdef Index near_pairs(self, Side rows, Side columns, Hit* hits) except -1 nogil:
        cdef Index k, n_kept = 0, count = self.coarse.near_pairs(rows, columns, hits)
        # This is the filter's budget. It may keep most pairs, as in a clump of near-copies or while
        # the limits are still loose. Measuring those one by one would cost more than a plain tile.
        if count * self.pair_cost > (rows.count + 4) * columns.count * self.fine.cost:
            return self.fine.near_pairs(rows, columns, hits)
        if count:
            self.fine.measure_pairs(rows, columns, hits, count)
        cdef Hit hit
        for k in range(count):
            hit = hits[n_kept] = hits[k]
            n_kept += is_wanted(hit, rows, columns)
        return n_kept
