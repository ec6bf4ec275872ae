"""Cells around k-means centres, and the lower bound that the planes between them give.

Let x be in the cell of centre a, and y in that of centre b. Expanding the squares shows that

    (|x - b|^2 - |x - a|^2) + (|y - a|^2 - |y - b|^2) = 2 (x - y) . (a - b) <= 2 |x - y| |a - b|.

Call (|x - b|^2 - |x - a|^2) / (2 |a - b|) the *depth* of x. It is how far x lies on its own side of
the plane halfway between the centres. So |x - y| is at least the sum of the two depths, and of two
cells only the points near their common plane need meet. A depth may be negative, so this holds for
any centres, and whichever cell a point is put in. It also holds with a lower bound on each first
square, and with upper bounds on each second square and on |a - b|, which is then never zero.

The points here are the rounded points of `QuantizedRows`, and the centres are rounded alike. Let T
be the true gap of two rounded points, S their float32 square, and g the gap that the quantized rows
give. By the proof in quantized.pyx,

    2^-21 (|x|^2 + |y|^2) <= T^2 - S <= 2^-19 (|x|^2 + |y|^2).

That gives the bounds on the squares. It also gives g >= T - blur_x - blur_y, where a point's *blur*
is its margin plus 2^-9.5 of its length. Hence

    g >= (depth_x - blur_x) + (depth_y - blur_y).

So cells rule out only pairs that the quantized rows would, and serve any space that those bound.

Depths are computed in float32, by three steps that each err by 2^-24 of the greater square. Since
T^2 <= 2 (|x|^2 + |y|^2), the left side above covers that for the first square. Each upper bound is
raised by a few times 2^-20 of itself. That covers the same for the second square, the last float32
steps of g, and all that is done in float64.
"""

from cython cimport final
from libc.float cimport FLT_MIN
from libc.math cimport sqrt
from libc.stdint cimport int16_t

from fastlinkage._kernels.base.allocation cimport deallocate
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport (
    GAP, MAX_PLANES, SQUARE_OVER_TERMS, SQUARE_PLUS_TERMS, Planes, QuantizedFields, simd,
)
from fastlinkage._kernels.filters.records cimport allocate_strip, cache_aligned

import numpy as np

cdef enum:
    BATCH = 256  # points that are multiplied between two checks for Ctrl-C

# SLACK is the 2^-20 above, and SQUARE_ERROR the 2^-19.
cdef double SLACK = 2.0 ** -20, SQUARE_ERROR = 2.0 ** -19


@final
cdef class Centers:
    """The rounded centres of cells.

    Gaps are in the zoomed coordinates of the quantized rows, and all the points must have been
    quantized in one frame.
    """

    def __init__(self, QuantizedRows points, items):
        """Start with a centre on each of these points."""
        self.size, self.rows = len(items), points.take(items)
        self.rows.center, self.rows.zoom = np.zeros(points.dimension), 1
        self.rows.column_zooms = np.ones(points.dimension)
        self.rows.view.form, self.rows.view.unit = SQUARE_PLUS_TERMS, 1 - SLACK
        cdef Index center
        for center in range(self.size):
            self.rows.view.fields[center].term = 0

    def __reduce__(self):
        return Centers, (self.rows, np.arange(self.size))

    def take(self, centers):
        return Centers(self.rows, centers)

    def move_to_means(self, QuantizedRows points, const Index[::1] items, const Index[::1] cells):
        """Move each centre to the mean of the items that `cells` gives it, if there are any."""
        cdef Index place, item, cell, k, dimension = points.dimension
        cdef double[:, ::1] sums = np.zeros((self.size, dimension))
        cdef const Index[::1] counts = np.bincount(cells, minlength=self.size)
        cdef const int16_t* record
        cdef double* total
        cdef double weight
        with nogil:
            for place in range(items.shape[0]):
                item, cell = items[place], cells[place]
                record = <int16_t*>(points.view.records.words + item * points.view.records.stride)
                total, weight = &sums[cell, 0], points.view.fields[item].step / <double>counts[cell]
                for k in range(dimension):
                    total[k] += weight * record[k]
                check_interrupt(dimension)
            for cell in range(self.size):
                if counts[cell]:
                    self.rows.store(cell, &sums[cell, 0], NULL, 0)

    def assign(self, QuantizedRows points, const Index[::1] items):
        """Return each item's nearest centre, and no less than its squared gap to that."""
        cdef const Index[::1] centers = np.arange(self.size, dtype=np.int64)
        cdef Index[::1] cells = np.empty(items.shape[0], np.int64)
        cdef double[::1] squares = np.empty(items.shape[0])
        cdef Planes planes = Planes(&self.rows.view, &centers[0], self.size, NULL)
        cdef Index step, first, count, k
        cdef void* room
        with nogil:
            for step in range(steps_in(items.shape[0], BATCH)):
                first = step * BATCH
                count = min(items.shape[0] - first, <Index>BATCH)
                room = allocate_strip(&points.view.records)
                simd().nearest_centers(&points.view, &items[first], count, &planes,
                                       cache_aligned(room), &cells[first], &squares[first])
                deallocate(room)
                check_interrupt(count * self.size * (1 + points.dimension // 8))
            for k in range(items.shape[0]):
                squares[k] = square_above(squares[k], self.rows.view.fields[cells[k]],
                                          points.view.fields[items[k]])
        return np.asarray(cells), np.asarray(squares)

    def squares_to(self, const Index[::1] centers, QuantizedRows points):
        """Return lower bounds on the squared gaps from these centres to each point."""
        cdef Index n_centers = centers.shape[0], stride = padded(points.size)
        cdef const Index[::1] items = np.arange(points.size, dtype=np.int64)
        cdef const float[::1] zeros = np.zeros(points.size, np.float32)
        cdef const float[::1] ones = np.ones(n_centers, np.float32)
        cdef float[::1] least = np.empty(n_centers, np.float32)
        cdef float[:, ::1] out = np.empty((n_centers, stride), np.float32)
        with nogil:
            self.write_depths(points, CellMembers(&items[0], points.size, &zeros[0], &zeros[0]),
                              &centers[0], &ones[0], n_centers, &out[0, 0], stride, &least[0])
        return np.asarray(out)[:, :points.size].astype(np.float64)

    def squares_between(self, centers, others):
        """Return the same for two arrays of centres."""
        return self.rows.distances(centers, others)

    def factors(self, const Index[::1] centers, const Index[::1] others):
        """Return no more than 1 / (2 |a - b|), for each centre a and each of the others b."""
        cdef double[:, ::1] squares = self.squares_between(centers, others)
        cdef float[:, ::1] factors = np.empty_like(squares, np.float32)
        cdef QuantizedFields a, b
        cdef Index row, column
        cdef double gap
        with nogil:
            for row in range(centers.shape[0]):
                for column in range(others.shape[0]):
                    a = self.rows.view.fields[centers[row]]
                    b = self.rows.view.fields[others[column]]
                    gap = sqrt(squares[row, column]) + a.margin + b.margin
                    factors[row, column] = 0.5 / sqrt(square_above(gap * gap, a, b))
        return np.asarray(factors)

    cdef int write_depths(self, QuantizedRows points, CellMembers members, const Index* centers,
                          const float* factors, Index n_centers, float* out, Index stride,
                          float* least) except -1 nogil:
        """For each centre, write a padded row of the members' depths less their allowances.

        The least of each row is written too.
        """
        cdef Planes planes
        cdef Index step, first
        cdef void* room
        for step in range(steps_in(n_centers, MAX_PLANES)):
            first = step * MAX_PLANES
            planes = Planes(&self.rows.view, centers + first,
                            min(n_centers - first, <Index>MAX_PLANES), factors + first)
            room = allocate_strip(&points.view.records)
            simd().plane_depths(&points.view, &members, &planes, cache_aligned(room),
                                out + first * stride, stride, least + first)
            deallocate(room)
            check_interrupt(members.count * planes.count * (1 + points.dimension // 8))
        return 0


cdef inline double square_above(double square, QuantizedFields x, QuantizedFields y) noexcept nogil:
    """Turn the float32 square of two points into an upper bound on their squared gap."""
    return (max(square, 0.0) + SQUARE_ERROR * (<double>x.square + y.square)) * (1 + 4 * SLACK)


@final
cdef class Cells:
    """Some items, grouped by the centres that `Centers.assign` gave them.

    No cell is empty. A centre with more than `max_members` has several cells, so that no cell takes
    much of a search's time or memory.
    """

    def __init__(self, items, centers, own_squares, blurs, double max_term, Index max_members):
        # NumPy sorts narrow integers by radix.
        order = centers.astype(np.min_scalar_type(centers.max())).argsort(kind="stable")
        self.items, self.max_term = items[order], max_term
        self.own_squares = own_squares.astype(np.float32)[order]
        self.blurs = blurs.astype(np.float32)[order]
        counts = np.bincount(centers)
        n_cells = -(-counts // max_members)
        self.centers = owners = np.repeat(np.arange(len(counts), dtype=np.int64), n_cells)
        self.size = len(owners)
        parts = np.arange(self.size) - (n_cells.cumsum() - n_cells)[owners]
        starts = (counts.cumsum() - counts)[owners] + parts * counts[owners] // n_cells[owners]
        self.starts = np.append(starts, len(items))
        self.max_members = np.diff(self.starts).max()

    def ranges(self, Index max_cells, Index max_rows):
        """Split the cells into ranges within both limits, or else of one cell."""
        cdef Index first = 0, last
        result = []
        for last in range(1, self.size + 1):
            if (last == self.size or last - first == max_cells
                    or self.starts[last + 1] - self.starts[first] > max_rows):
                result.append((first, last))
                first = last
        return result

    def members(self, Index first, Index last):
        """Return the items of these cells, by place."""
        return np.asarray(self.items)[self.starts[first]:self.starts[last]]

    cdef CellMembers members_of(self, Index cell, const Index* slots) noexcept nogil:
        """Return a cell's members, whose points are in these slots. Each is allowed its blur."""
        cdef Index first = self.starts[cell]
        return CellMembers(slots, self.starts[cell + 1] - first, &self.own_squares[first],
                           &self.blurs[first])


def blurs_of(QuantizedRows points, const Index[::1] items):
    cdef double[::1] blurs = np.empty(items.shape[0])
    cdef QuantizedFields own
    cdef Index k
    with nogil:
        for k in range(items.shape[0]):
            own = points.view.fields[items[k]]
            blurs[k] = (own.margin + sqrt(SQUARE_ERROR * own.square)) * (1 + 4 * SLACK)
    return np.asarray(blurs)


def max_term_of(QuantizedRows points, const Index[::1] items):
    cdef double most = 0
    cdef Index k
    for k in range(items.shape[0]):
        most = max(most, points.view.fields[items[k]].term)
    return most


def reaches_of(QuantizedRows points, const double[::1] limits, double other_term):
    """Apply `reach_of` to the first points, each with its limit."""
    return np.array([reach_of(points, k, limits[k], other_term) for k in range(limits.shape[0])])


cdef double reach_of(QuantizedRows points, Index item, double limit,
                     double other_term) noexcept nogil:
    """Return a gap g, beyond which the item's bound to another point is not below the limit.

    That point's term must be at most `other_term`.
    """
    # A bound that is less than the least normal float32 may have lost its precision.
    cdef double bound = max(limit / points.view.unit, <double>FLT_MIN)
    if points.view.form == SQUARE_OVER_TERMS:
        bound *= points.view.fields[item].term + other_term + FLT_MIN
        bound += FLT_MIN
    return (bound if points.view.form == GAP else sqrt(bound)) * (1 + 4 * SLACK)
