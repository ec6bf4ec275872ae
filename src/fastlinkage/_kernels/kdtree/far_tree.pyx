"""A tree of boxes that finds a point's farthest neighbour, on spheres too."""

from libc.math cimport INFINITY

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport ARC, COSINE, EUCLIDEAN, SQEUCLIDEAN, Index
from fastlinkage._kernels.distance.points cimport PointSpace

import numpy as np

cdef enum:
    LEAF_SIZE = 16
    MOST_DIMENSIONS = 6

cdef double ROUNDING = 1e-14


cdef struct Query:
    const double* point
    double radial  # the point's square distance from the middle
    double square  # of the farthest so far
    Index partner
    double enough  # the search ends at a greater square


cdef class FarTree:
    """Some items of a space whose distance rises with the Euclidean one.

    Node i has the children 2i + 1 and 2i + 2, which take the halves of its range of points.
    Distances are squares, summed as the space sums them, so they order pairs as it does.
    """

    cdef Index size, dimension
    cdef Index[::1] items
    cdef double[:, ::1] points, lows, highs
    cdef double[::1] middle, radials

    @staticmethod
    def serves(space):
        if not isinstance(space, PointSpace):
            return False
        kernel = (<PointSpace>space).kernel
        return (kernel.formula in (EUCLIDEAN, SQEUCLIDEAN, COSINE, ARC)
                and kernel.dimension <= MOST_DIMENSIONS)

    def __init__(self, PointSpace space, const Index[::1] items):
        self.size, self.dimension = items.shape[0], space.kernel.dimension
        self.items = np.array(items)
        self.points = points = np.empty((self.size, self.dimension))
        space.load(&items[0], self.size, &self.points[0, 0], self.dimension, 1)
        self.middle = points.min(axis=0) / 2 + points.max(axis=0) / 2
        n_nodes = 2 << int((self.size - 1) // LEAF_SIZE).bit_length()
        self.lows = np.full((n_nodes, self.dimension), np.inf)
        self.highs = np.full((n_nodes, self.dimension), -np.inf)
        self.radials = np.zeros(n_nodes)
        with nogil:
            self.build(0, 0, self.size)

    cdef int build(self, Index node, Index first, Index last) except -1 nogil:
        cdef Index i, k, axis = 0, half = (first + last) // 2
        cdef double* low = &self.lows[node, 0]
        cdef double* high = &self.highs[node, 0]
        for i in range(first, last):
            self.radials[node] = max(self.radials[node], self.square_to(&self.middle[0], i))
            for k in range(self.dimension):
                low[k] = min(low[k], self.points[i, k])
                high[k] = max(high[k], self.points[i, k])
        if last - first <= LEAF_SIZE:
            return 0
        for k in range(self.dimension):
            if high[k] - low[k] > high[axis] - low[axis]:
                axis = k
        self.select(first, last - 1, half, axis)
        self.build(2 * node + 1, first, half)
        return self.build(2 * node + 2, half, last)

    cdef int select(self, Index left, Index right, Index place, Index axis) except -1 nogil:
        """Hoare's selection. Scattered pivots keep it linear on ordered input."""
        cdef Index i, j, k
        cdef size_t state = left
        cdef double pivot
        while left < right:
            check_interrupt(8 * (right - left))
            state = state * 6364136223846793005ULL + 1442695040888963407ULL
            pivot = self.points[left + <Index>(state >> 16) % (right - left + 1), axis]
            i, j = left, right
            while i <= j:
                while self.points[i, axis] < pivot:
                    i += 1
                while self.points[j, axis] > pivot:
                    j -= 1
                if i <= j:
                    self.items[i], self.items[j] = self.items[j], self.items[i]
                    for k in range(self.dimension):
                        self.points[i, k], self.points[j, k] = self.points[j, k], self.points[i, k]
                    i, j = i + 1, j - 1
            if j < place:
                left = i
            if place < i:
                right = j
        return 0

    cdef inline double square_to(self, const double* point, Index i) noexcept nogil:
        cdef double total = 0, gap
        cdef Index k
        for k in range(self.dimension):
            gap = point[k] - self.points[i, k]
            total += gap * gap
        return total

    cdef inline double bound(self, const Query* query, Index node) noexcept nogil:
        """No point of the node is farther than this.

        A box's far corner sticks out of a sphere. The parallelogram law does not: measured from
        the middle, |x - y|² = 2 |x|² + 2 |y|² - |x + y|².
        """
        cdef double corner = 0, mirrored = 0, gap, x, low, high
        cdef Index k
        for k in range(self.dimension):
            low, high = self.lows[node, k], self.highs[node, k]
            gap = max(query.point[k] - low, high - query.point[k])
            corner += gap * gap
            x = query.point[k] - self.middle[k]
            gap = max(x + (low - self.middle[k]), -x - (high - self.middle[k]), 0.0)
            mirrored += gap * gap
        return min(corner, (2 + 2 * ROUNDING) * (query.radial + self.radials[node]) - mirrored)

    cdef int search(self, Query* query, Index node, Index first, Index last) except -1 nogil:
        cdef Index i, side, half = (first + last) // 2
        cdef double square
        cdef double[2] bounds
        if last - first <= LEAF_SIZE:
            for i in range(first, last):
                square = self.square_to(query.point, i)
                if square > query.square:
                    query.square, query.partner = square, i
            return check_interrupt(100 * self.dimension)
        for side in range(2):
            bounds[side] = self.bound(query, 2 * node + 1 + side)
        side = bounds[1] > bounds[0]
        for _ in range(2):
            if query.square < bounds[side] and query.square <= query.enough:
                self.search(query, 2 * node + 1 + side, half if side else first,
                            last if side else half)
            side = 1 - side
        return 0

    cdef int ask(self, Query* query, Index i) except -1 nogil:
        query.point = &self.points[i, 0]
        query.radial = self.square_to(&self.middle[0], i)
        return self.search(query, 0, 0, self.size)

    def farthest_pair(self, Index first, Index last):
        """The farthest pair with an end among the points first to last: its square and items."""
        cdef Query query = Query(NULL, 0, 0, first, INFINITY)
        cdef Index i, end = first
        cdef double before
        with nogil:
            for i in range(first, last):
                before = query.square
                self.ask(&query, i)
                if query.square > before:
                    end = i
        return query.square, self.items[end], self.items[query.partner]

    def most_central(self, Index first, Index last):
        """Of the points first to last, the least square to a farthest point, and its item."""
        cdef Query query = Query(NULL, 0, 0, first, INFINITY)
        cdef Index i, center = -1
        with nogil:
            for i in range(first, last):
                # What was far from the previous point often rules this one out at once.
                query.square = self.square_to(&self.points[i, 0], query.partner)
                self.ask(&query, i)
                if query.square < query.enough or (
                        query.square == query.enough and self.items[i] < center):
                    query.enough, center = query.square, self.items[i]
        return query.enough, center
