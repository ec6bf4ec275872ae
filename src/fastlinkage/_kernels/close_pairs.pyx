"""The pairs of a space that are within a distance."""

from libc.math cimport INFINITY, nextafter

from fastlinkage._kernels.simd cimport Index, simd
from fastlinkage._kernels.space cimport Space, Sweep

import numpy as np

cdef enum:
    RUN = 256


cdef class PairList:
    """A growing list of pairs, each with its distance, for one thread."""

    def __init__(self):
        self.pairs = np.empty((RUN, 2), np.int64)
        self.distances = np.empty(RUN)

    cdef int append(self, Index a, Index b, double distance) except -1 nogil:
        if self.count == self.distances.shape[0]:
            with gil:
                self.pairs = np.resize(self.pairs, (2 * self.count, 2))
                self.distances = np.resize(self.distances, 2 * self.count)
        self.pairs[self.count, 0], self.pairs[self.count, 1] = min(a, b), max(a, b)
        self.distances[self.count] = distance
        self.count += 1
        return 0

    def arrays(self):
        return np.array(self.pairs[:self.count]), np.array(self.distances[:self.count])


def sweep_close_pairs(Space space, double limit, Index first, Index last):
    """The pairs i < j, with i from first to last, that are at most `limit` apart."""
    cdef Sweep sweep = Sweep(space, first, last, first, space.size)
    cdef PairList found = PairList()
    cdef double[::1] no_limits = np.zeros(RUN)
    cdef Index[RUN] hits
    cdef Index done, k
    limit = nextafter(limit, INFINITY)
    with nogil:
        while sweep.advance():
            done = 0
            while done < sweep.count:
                for k in range(simd().select_below(sweep.values + done, &no_limits[0], limit, NULL,
                                                   0, min(sweep.count - done, RUN), hits)):
                    found.append(sweep.row, sweep.start + done + hits[k],
                                 sweep.values[done + hits[k]])
                done += RUN
    return found.arrays()
