"""Complete linkage for one chain, from clusters whose keys are only lower bounds.

The chain asks which cluster is nearest, and how near matters only if another is about as near. The
bounds of quantized rows are so tight that they settle most searches on their own. The heights are
then measured once the tree is known, which all the threads can share.
"""

cimport cython
from libc.math cimport INFINITY

from fastlinkage._kernels.base.lance_williams cimport COMPLETE, to_key
from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.members cimport MemberList, Members
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.filters.quantized cimport Looseness, QuantizedRows, loosest
from fastlinkage._kernels.merge.clusters cimport UNKNOWN, Clusters, NearTies, Neighbor
from fastlinkage._kernels.merge.farthest cimport Farthest

import numpy as np


cdef class BoundedComplete(Clusters):
    """`bounds` must be the complete linkage of the `quantized` rows of the space.

    A search lists its near-ties with their exact keys. If there are none, the key that it gives is
    a lower bound. So are the heights, until `measure_heights` has run over all the leaves.
    """

    cdef readonly Clusters bounds
    cdef Space space
    cdef readonly QuantizedRows quantized
    cdef Farthest farthest
    cdef Members members
    cdef Looseness[::1] looseness  # by cluster
    cdef Index[::1] gone_sizes  # by merge: how many members its second cluster had
    cdef readonly double[::1] heights  # by merge
    cdef cython.pymutex lock  # guards the heights

    def __init__(self, Clusters bounds, Space space, QuantizedRows quantized):
        super().__init__(COMPLETE, bounds.sizes, space.magnitude)
        n = self.n_items
        self.bounds, self.space, self.quantized = bounds, space, quantized
        bounds.near_ties = NearTies(n)
        bounds.near_ties.factor = 1
        self.scratch_bytes = bounds.scratch_bytes
        self.farthest = Farthest(space, quantized)
        self.members = Members(n)
        self.looseness = np.empty(n, "f8, f8")
        self.gone_sizes, self.heights = np.empty(n - 1, np.int64), np.zeros(n - 1)
        cdef Index item
        for item in range(self.n_items):
            self.looseness[item] = quantized.looseness(&item, 1)

    cdef int find(self, Index cluster, Neighbor* nearest, void* scratch) except -1 nogil:
        cdef double next_bound, limit
        cdef Index k, other
        cdef Neighbor best = self.list_nearest(cluster, scratch, &next_bound)
        cdef double bound = self.bounds.height_of(best.key)
        cdef double margin = self.near_ties.margin
        # The nearest is certain if no pair of its members can come near the next bound.
        if self.min_bound(cluster, best.cluster,
                          (next_bound - margin) / self.near_ties.factor) > bound:
            self.improve(nearest, to_key(self.keys, bound), best.cluster)
        else:
            limit = self.measure(cluster, best.cluster, nearest)
            # Twice the gap lists all that are within the limit, however the sum rounds.
            if self.bounds.near_ties.margin < 2 * (limit - bound):
                self.bounds.near_ties.margin = 2 * (limit - bound)
                self.list_nearest(cluster, scratch, &next_bound)
            for k in range(self.bounds.near_ties.count):
                other = self.bounds.near_ties.clusters[k]
                if other != best.cluster and self.listed_bound(other) <= limit:
                    limit = self.measure(cluster, other, nearest)
        # The next search is likely to need about the margin that this one did.
        self.bounds.near_ties.margin = 2 * (bound - self.min_bound(cluster, best.cluster, bound))
        return 0

    cdef Neighbor list_nearest(self, Index cluster, void* scratch,
                               double* next_bound) except * nogil:
        """Find the least bound, and list those near it. No other is below `next_bound`."""
        cdef Neighbor found = Neighbor(INFINITY, UNKNOWN), best = found
        cdef double* keys = &self.bounds.near_ties.keys[0]
        cdef const Index* listed = &self.bounds.near_ties.clusters[0]
        cdef Index k
        for k in range(self.bounds.near_ties.count):
            keys[listed[k]] = -1
        self.bounds.near_ties.count = 0
        self.bounds.budget = self.budget - self.work
        self.bounds.find(cluster, &found, scratch)
        for k in range(self.bounds.near_ties.count):
            found.key = min(found.key, max(best.key, keys[listed[k]]))
            if keys[listed[k]] < best.key:
                best = Neighbor(keys[listed[k]], listed[k])
        next_bound[0] = self.bounds.height_of(found.key)
        return best

    cdef inline double listed_bound(self, Index other) noexcept nogil:
        return self.bounds.height_of(self.bounds.near_ties.keys[other])

    cdef inline double min_bound(self, Index a, Index b, double distance) noexcept nogil:
        return self.quantized.min_bound(self.looseness[a], self.looseness[b], max(distance, 0.0))

    cdef double measure(self, Index cluster, Index other, Neighbor* nearest) except -1 nogil:
        """Offer a listed cluster its exact key. Returns how far the search must now look."""
        self.farthest.work = 0
        cdef double key = to_key(self.keys, self.farthest.between(
            self.members.lists[cluster], self.members.lists[other], self.listed_bound(other),
            self.height_of(nearest.key)))
        self.spend(self.farthest.work)
        if key < nearest.key:
            self.improve(nearest, key, other)
        return self.height_of(nearest.key)

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        self.gone_sizes[self.n_merges] = self.members.lists[gone].count
        self.members.unite(kept, gone)
        self.looseness[kept] = loosest(self.looseness[kept], self.looseness[gone])
        return self.bounds.merge(kept, gone, key)

    def measure_heights(self, Index first, Index last):
        """Count, towards each height, the pairs whose earlier leaf is from `first` to `last`.

        The tree must be whole. Threads may share the leaves.
        """
        cdef Farthest farthest = Farthest(self.space, self.quantized)
        cdef Index n = self.n_items, k, start, stop, middle
        cdef Index* leaves = self.members.lists[self.merged_pairs[n - 2, 0]].items
        cdef Index[::1] places = np.empty(n, np.int64)
        cdef double height
        with nogil:
            # A cluster's members lie together among the leaves, from the one that names it on.
            for k in range(n):
                places[leaves[k]] = k
            for k in range(n - 1):
                middle = places[self.merged_pairs[k, 1]]
                start, stop = max(places[self.merged_pairs[k, 0]], first), min(middle, last)
                if start < stop:
                    height = farthest.between(MemberList(stop - start, leaves + start),
                                              MemberList(self.gone_sizes[k], leaves + middle),
                                              self.merged_heights[k], INFINITY)
                    with self.lock:
                        self.heights[k] = max(self.heights[k], height)
