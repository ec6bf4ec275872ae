"""Each item's nearest few, and a bound below all its other distances."""

from fastlinkage._kernels.simd cimport simd
from fastlinkage._kernels.space cimport Sweep

import numpy as np

cdef enum:
    RUN = 256  # distances filtered before the row's bound is read again


cdef class Candidates:
    """Lists of `length` neighbours, which `scan` fills. Pairs with equal `labels` are skipped."""

    def __init__(self, Space space, Index length, labels=None):
        self.space = space
        self.length = length
        distances = np.full((space.size, length + 1), np.inf)
        distances[:, 0] = -np.inf
        self.distances = distances
        self.neighbors = np.full((space.size, length + 1), -1, np.int64)
        self.bounds = np.full(space.size, np.inf)
        self.is_labelled = labels is not None
        self.labels = labels

    def scan(self, Index first_row, Index last_row, Index first_column, Index last_column):
        """Offer each pair of a block to both its items. Threads must not share an item."""
        cdef Sweep sweep = Sweep(self.space, first_row, last_row, first_column, last_column)
        cdef Index[RUN] hits
        cdef Index row, done, start, count, k, column
        cdef double distance
        with nogil:
            while sweep.advance():
                row = sweep.row
                done = 0
                while done < sweep.count:
                    start = sweep.start + done
                    count = simd().select_below(
                        sweep.values + done, &self.bounds[start], self.bounds[row],
                        &self.labels[start] if self.is_labelled else NULL,
                        self.labels[row] if self.is_labelled else 0,
                        min(sweep.count - done, RUN), hits)
                    for k in range(count):
                        column = start + hits[k]
                        distance = sweep.values[done + hits[k]]
                        if distance < self.bounds[row]:
                            self.offer(row, column, distance)
                        if distance < self.bounds[column]:
                            self.offer(column, row, distance)
                    done += RUN

    cdef void offer(self, Index item, Index neighbor, double distance) noexcept nogil:
        self.bounds[item] = max(distance, self.distances[item, self.length - 1])
        simd().insert_sorted(&self.distances[item, 1], &self.neighbors[item, 1], self.length,
                             distance, neighbor)
