"""Each item's nearest few, and a bound below all its other distances."""

from libc.math cimport INFINITY

from fastlinkage._kernels.base.simd cimport simd
from fastlinkage._kernels.distance.sweep cimport NearSweep

import numpy as np


cdef class Candidates:
    """Lists of `length` neighbours, which `scan` fills.

    Pairs with equal `labels` are skipped, and so are those at the `threshold` or above.
    """

    def __init__(self, Space space, Index length, labels=None, double threshold=INFINITY):
        self.space = space
        self.length = length
        distances = np.full((space.size, length + 1), threshold)
        distances[:, 0] = -np.inf
        self.distances = distances
        self.neighbors = np.full((space.size, length + 1), -1, np.int64)
        self.bounds = np.full(space.size, threshold)
        self.labels = labels

    def arrays(self):
        """Views of the listed distances, the neighbours and the bounds, to read or to fill."""
        return (np.asarray(self.distances)[:, 1:], np.asarray(self.neighbors)[:, 1:],
                np.asarray(self.bounds))

    def scan(self, Index first_row, Index last_row, Index first_column, Index last_column):
        """Offer each pair of a block to both its items. Threads must not share an item."""
        cdef NearSweep sweep = NearSweep(self.space, first_row, last_row, first_column, last_column,
                                         self.bounds, self.labels)
        cdef Index k, row, column
        cdef double distance
        with nogil:
            while sweep.advance():
                for k in range(sweep.count):
                    row, column = sweep.top + sweep.hits[k].row, sweep.left + sweep.hits[k].column
                    distance = sweep.hits[k].distance
                    if distance < self.bounds[row]:
                        self.offer(row, column, distance)
                    if distance < self.bounds[column]:
                        self.offer(column, row, distance)

    def remeasure(self, Space exact, Index first, Index last):
        """Replace lower bounds in these items' lists with distances. Their `bounds` still hold."""
        cdef Index[::1] neighbors = np.empty(self.length, np.int64)
        cdef double[::1] distances = np.empty(self.length)
        cdef Index item, k, count
        with nogil:
            for item in range(first, last):
                count = 0
                while count < self.length and self.neighbors[item, count + 1] >= 0:
                    neighbors[count] = self.neighbors[item, count + 1]
                    count += 1
                    self.distances[item, count] = INFINITY
                exact.block(&item, 1, &neighbors[0], count, &distances[0], count)
                for k in range(count):
                    simd().insert_sorted(&self.distances[item, 1], &self.neighbors[item, 1],
                                         count, distances[k], neighbors[k])

    cdef void offer(self, Index item, Index neighbor, double distance) noexcept nogil:
        self.bounds[item] = max(distance, self.distances[item, self.length - 1])
        simd().insert_sorted(&self.distances[item, 1], &self.neighbors[item, 1], self.length,
                             distance, neighbor)

    cdef void clear(self, Index item, double bound) noexcept nogil:
        cdef Index k
        self.bounds[item] = bound
        for k in range(1, self.length + 1):
            self.distances[item, k], self.neighbors[item, k] = bound, -1
