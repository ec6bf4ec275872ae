"""The greatest distance between two sets of points, by a search for near pairs.

Two points are far apart if one is near the other's mirror image about the centre, since

    |x - y|^2 = 2 |x|^2 + 2 |y|^2 - |x + y|^2.

Each point has a term t, which brings 2 |x|^2 + t up to a constant, or is zero if that is above it.
Call that sum the point's *offset*. Quantized rows bound |x + y|^2 + t_x + t_y from below, and so
give an upper bound on |x - y|^2: the two offsets, less their own bound. So the filters of near
pairs serve far pairs as they are.
"""

from cython cimport final
from libc.math cimport sqrt
from libc.stdint cimport int16_t

from fastlinkage._kernels.base.allocation cimport allocate, deallocate
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport MAX_SIFTED, Index, QuantizedFields, Side
from fastlinkage._kernels.distance.hits cimport block_cost, measure_hits
from fastlinkage._kernels.distance.space cimport side_of
from fastlinkage._kernels.distance.sweep cimport rows_to_sift
from fastlinkage._kernels.filters.rounded_points cimport (
    copy_point, record_of, rows_in_squares, square_of,
)

import numpy as np

# This is the slack of quantized.pyx, by which its squares and its unit are short.
cdef double SLACK = 2.0 ** -20


@final
cdef class FarPairs:
    """For the points of a `space` and their `quantized` rows, once `fill` has run.

    The `mirrored` rows are the points and then their images. `search` starts as those rows, and the
    caller may put a filter in front, on which neither a result nor a count of work depends.
    """

    def __init__(self, Space space, QuantizedRows quantized):
        self.space, self.quantized = space, quantized
        self.search = self.mirrored = rows_in_squares(2 * space.size, quantized.dimension,
                                                      1 - SLACK)
        self.offsets, self.margins = np.empty(space.size), np.empty(space.size)
        # A constant that an outlier had set would leave the others' terms too few bits.
        squares = quantized.fields[:, 0]
        self.constant = 2 * min(squares.max(), 64 * np.median(squares))

    def fill(self, Index first, Index last):
        """Store the points first to last. Threads may share this."""
        cdef Index n = self.space.size, item, k
        cdef QuantizedFields* own
        cdef int16_t* image
        cdef double[::1] margins = self.margins
        cdef double length
        with nogil:
            for item in range(first, last):
                copy_point(&self.quantized.view, item, &self.mirrored.view, item)
                own = &self.mirrored.view.fields[item]
                margins[item] = self.quantized.looseness(&item, 1).margin
                length = sqrt(own.square) * (1 + SLACK) + margins[item]
                own.term = max(self.constant - 2 * length * length, 0.0)
                self.offsets[item] = 2 * length * length + own.term
                copy_point(&self.mirrored.view, item, &self.mirrored.view, n + item)
                image = record_of(&self.mirrored.view, n + item)
                for k in range(self.mirrored.dimension):
                    image[k] = -image[k]
                check_interrupt(self.mirrored.dimension)

    def gap_below(self, double distance):
        """Return less than the zoomed gap of any two points that are this far apart."""
        return sqrt(self.square_below(distance))

    def limit_for(self, double distance):
        """Return the bound below which the `search` lists most points' pairs at this distance."""
        return 2 * self.constant - self.square_below(distance)

    def greatest_between(self, Index[::1] rows, Index[::1] columns, double least):
        """Return the greatest distance, or else `least`, and the operations that this took."""
        cdef double work = 0
        with nogil:
            least = self.greatest(MemberList(rows.shape[0], &rows[0]),
                                  MemberList(columns.shape[0], &columns[0]), least, &work)
        return least, work

    cdef double greatest(self, MemberList rows, MemberList columns, double least,
                         double* work) except -1 nogil:
        cdef Index band = min(rows.count, rows_to_sift(self.space.size)), top = 0, left
        cdef Hit* hits = <Hit*>allocate(band * min(columns.count, <Index>MAX_SIFTED) * sizeof(Hit))
        try:
            while top < rows.count:
                left = 0
                while left < columns.count:
                    least = self.greatest_in_tile(
                        MemberList(min(rows.count - top, band), rows.items + top),
                        MemberList(min(columns.count - left, <Index>MAX_SIFTED),
                                   columns.items + left), least, hits, work)
                    left += MAX_SIFTED
                top += band
        finally:
            deallocate(hits)
        return least

    cdef double greatest_in_tile(self, MemberList rows, MemberList columns, double least,
                                 Hit* hits, double* work) except -1 nogil:
        cdef Index[MAX_SIFTED] images
        cdef double[MAX_SIFTED] limits
        cdef double offset = 0, square = self.square_below(least)
        cdef Index k, count
        for k in range(columns.count):
            images[k] = self.space.size + columns.items[k]
            offset = max(offset, self.offsets[columns.items[k]])
        for k in range(rows.count):
            limits[k] = (self.offsets[rows.items[k]] + offset) * (1 + SLACK) - square
        count = self.search.near_pairs(Side(rows.items, rows.count, &limits[0], NULL),
                                       side_of(images, columns.count), hits)
        measure_hits(self.space, side_of(rows.items, rows.count),
                     side_of(columns.items, columns.count), hits, count)
        for k in range(count):
            least = max(least, hits[k].distance)
        work[0] += block_cost(self.quantized, rows.count, columns.count) + min(
            count * self.space.pair_cost, block_cost(self.space, rows.count, columns.count))
        return least

    cdef double square_below(self, double distance) noexcept nogil:
        """Return less than the squared gap of any two points that are this far apart."""
        return square_of(&self.quantized.view, distance) * (1 - 16 * SLACK)
