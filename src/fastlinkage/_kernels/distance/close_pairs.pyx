"""The pairs of a space that are within a distance."""

from libc.math cimport INFINITY, nextafter

from fastlinkage._kernels.base.simd cimport Index, simd
from fastlinkage._kernels.base.union_find cimport find_shared_root, number_sets, unite_shared_sets
from fastlinkage._kernels.distance.space cimport Space, Sweep

import numpy as np

cdef enum:
    RUN = 256


cdef class PairList:
    """A growing list of pairs, each with its distance, for one thread.

    Before it grows, it calls `reserve` with the number of new places.
    """

    def __init__(self, reserve):
        self.pairs = np.empty((0, 2), np.int64)
        self.distances = np.empty(0)
        self.reserve = reserve

    cdef int add(self, Index a, Index b, double distance) except -1 nogil:
        if self.count == self.distances.shape[0]:
            with gil:
                more = 16 + self.count // 2
                self.reserve(more)
                self.pairs = np.concatenate([self.pairs, np.empty((more, 2), np.int64)])
                self.distances = np.concatenate([self.distances, np.empty(more)])
        self.pairs[self.count, 0], self.pairs[self.count, 1] = min(a, b), max(a, b)
        self.distances[self.count] = distance
        self.count += 1
        return 0

    def arrays(self):
        return np.asarray(self.pairs)[:self.count], np.asarray(self.distances)[:self.count]


def sweep_close_pairs(Space space, Space lower_bounds, double limit, PairList found,
                      Index first, Index last):
    """List the pairs i < j, with i from first to last, that are at most `limit` apart.

    `lower_bounds` is the space itself, or holds lower bounds on its distances.
    """
    cdef Sweep sweep = Sweep(lower_bounds, first, last, first, space.size)
    cdef Index[RUN] hits
    cdef double[RUN] distances
    cdef const double* values
    cdef Index done, count, k
    cdef bint is_exact = lower_bounds is space
    limit = nextafter(limit, INFINITY)
    with nogil:
        while sweep.advance():
            done = 0
            while done < sweep.count:
                values = sweep.values + done
                count = simd().select_below(values, values, limit, NULL, 0,
                                            min(sweep.count - done, RUN), hits)
                for k in range(count):
                    distances[k] = values[hits[k]]
                    hits[k] += sweep.start + done
                if count and not is_exact:
                    space.block(&sweep.row, 1, hits, count, distances, count)
                for k in range(count):
                    if distances[k] < limit:
                        found.add(sweep.row, hits[k], distances[k])
                done += RUN


def link_close_pairs(Space space, double limit, Index[::1] parents, Index first, Index last,
                     Index first_column=0):
    """Unite the sets of the pairs i < j, with i from first to last, at most `limit` apart.

    No j is below `first_column`. Threads may share `parents`.
    """
    cdef Sweep sweep = Sweep(space, first, last, max(first, first_column), space.size)
    cdef Index[RUN] hits
    cdef const double* values
    cdef Index done, start, k
    limit = nextafter(limit, INFINITY)
    with nogil:
        while sweep.advance():
            done = 0
            while done < sweep.count:
                values, start = sweep.values + done, sweep.start + done
                # Passing over the row's own set keeps a dense graph as cheap as a sparse one.
                for k in range(simd().select_below(
                        values, values, limit, &parents[start],
                        find_shared_root(&parents[0], sweep.row), min(sweep.count - done, RUN),
                        hits)):
                    unite_shared_sets(&parents[0], sweep.row, start + hits[k])
                done += RUN


def label_sets(Index[::1] parents):
    """Each item's set, numbered in order of first appearance."""
    result = np.empty(parents.shape[0], np.int64)
    cdef Index[::1] labels = result
    number_sets(&parents[0], parents.shape[0], &labels[0])
    return result
