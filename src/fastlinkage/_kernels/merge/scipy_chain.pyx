"""Policies that make the nearest-neighbour chain take SciPy's steps, and so break its ties.

SciPy names a cluster after its highest row. It starts each chain from the lowest name. Of several
clusters that are equally near it takes the previous link, and otherwise the lowest name.
"""

from libc.math cimport INFINITY

from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.merge.clusters cimport UNKNOWN, Clusters, NearTies, Neighbor, is_alive
from fastlinkage._kernels.merge.nn_chain cimport NNChain
from fastlinkage._kernels.merge.scipy_values cimport ScipyValues

import numpy as np

from fastlinkage._kernels.merge.clusters import OverBudget

cdef enum:
    NONE = -1


cdef class ScipyChain(NNChain):
    """For clusters whose keys are SciPy's to the bit, and whose items are its rows, in order.

    Their `find` must break a tie for the cluster that `nearest` starts with, and then the lowest.
    """

    cdef Index lowest

    cdef Index next_start(self) noexcept nogil:
        while not is_alive(self.clusters.states, self.lowest):
            self.lowest += 1
        return self.lowest

    cdef int find_nearest(self, Index tip, Index previous, Neighbor* nearest,
                          void* scratch) except -1 nogil:
        nearest[0] = Neighbor(INFINITY, previous)
        return self.clusters.find(tip, nearest, scratch)

    cdef bint try_merge(self, Index tip, Index previous, Neighbor nearest) except -1 nogil:
        if nearest.cluster != previous:
            return False
        self.clusters.merge(max(tip, previous), min(tip, previous), nearest.key)
        return True


cdef class NearTieChain(NNChain):
    """For the clusters of a fast route, whose keys are SciPy's but for rounding.

    Each search lists every cluster that is within rounding of the nearest. If there are several,
    SciPy's own `values` for them decide. `names` gives SciPy's name for each cluster.

    SciPy joins the copies of a row one at a time, in ascending order, and only the lowest copy
    that is left can be another cluster's neighbour. So two clusters can stand for them all: one
    for that copy, and one for the union so far, which has the weight of all but one from the start.
    For a row in such a set, `next_copies` gives the next; for any other row it gives -1.
    """

    cdef readonly Index n_rows, n_merges
    cdef ScipyValues values
    cdef const Index[::1] next_copies  # by name
    cdef Index[::1] names  # by cluster
    cdef Index[::1] cluster_of  # by name; NONE if no cluster has that name now
    cdef Index lowest  # no cluster has a lower name
    cdef Index[:, ::1] pairs
    cdef double[::1] heights
    # The names of the clusters that nearly tie in the current search, and their heights.
    cdef Index[::1] tied_names
    cdef double[::1] tied_heights

    def __init__(self, Clusters clusters, names, ScipyValues values, next_copies):
        super().__init__(clusters)
        self.n_rows = len(next_copies)
        self.values = values
        self.next_copies = next_copies
        self.pairs = np.empty((self.n_rows - 1, 2), np.int64)
        self.heights = np.empty(self.n_rows - 1)
        self.tied_names = np.empty(clusters.n_items, np.int64)
        self.tied_heights = np.empty(clusters.n_items)
        self.move_to(clusters, names)

    def move_to(self, Clusters clusters, names):
        """Carry on in other clusters, which have an item for each cluster that is alive now."""
        cdef Index k, length = self.length
        cluster_of = np.full(self.n_rows, NONE, np.int64)
        cluster_of[names] = np.arange(len(names))
        self.cluster_of, self.length = cluster_of, 0
        for k in range(length):
            if is_alive(self.clusters.states, self.links[k]):
                self.links[self.length] = self.cluster_of[self.names[self.links[k]]]
                self.length += 1
        self.clusters, self.names = clusters, np.array(names)
        clusters.near_ties = NearTies(clusters.n_items)

    def names_of(self, clusters):
        """SciPy's present name for each of these live clusters."""
        return np.take(self.names, clusters)

    def merges(self):
        """The names of the two sides of every merge so far, and the heights, in the order made."""
        return np.asarray(self.pairs)[:self.n_merges], np.asarray(self.heights)[:self.n_merges]

    def replace_heights(self, heights):
        """Take new heights for the merges of the clusters. Those of further copies stay."""
        is_of_clusters = np.take(self.next_copies, self.merges()[0][:, 0]) == NONE
        self.merges()[1][is_of_clusters] = heights

    cdef Index next_start(self) noexcept nogil:
        while self.cluster_of[self.lowest] == NONE:
            self.lowest += 1
        return self.cluster_of[self.lowest]

    cdef int find_nearest(self, Index tip, Index previous, Neighbor* nearest,
                          void* scratch) except -1 nogil:
        cdef double* keys = &self.clusters.near_ties.keys[0]
        cdef Index k, name = self.names[tip]
        # Either of two heights that are compared may be off, so the errors count twice.
        self.clusters.near_ties.factor = 1 + 2 * self.values.relative_error_from(name)
        self.clusters.near_ties.margin = 2 * self.values.absolute_error
        nearest[0] = Neighbor(INFINITY, previous)
        self.clusters.find(tip, nearest, scratch)

        cdef Index count = self.gather_near_ties()
        if count > 1:
            self.values.settle(name, &self.tied_names[0], count, &self.tied_heights[0])
        nearest.cluster = self.cluster_of[
            self.winner(count, NONE if previous == UNKNOWN else self.names[previous])]
        nearest.key = keys[nearest.cluster]

        for k in range(self.clusters.near_ties.count):
            keys[self.clusters.near_ties.clusters[k]] = -1
        self.clusters.near_ties.count = 0
        return 0

    cdef Index gather_near_ties(self) noexcept nogil:
        """Of the clusters that the search listed on its way, keep those that are still close."""
        cdef const double* keys = &self.clusters.near_ties.keys[0]
        cdef const Index* listed = &self.clusters.near_ties.clusters[0]
        cdef Index k, n_listed = self.clusters.near_ties.count, count = 0
        cdef double height, least_key = INFINITY
        for k in range(n_listed):
            least_key = min(least_key, keys[listed[k]])
        cdef double limit = (self.clusters.height_of(least_key) * self.clusters.near_ties.factor
                             + self.clusters.near_ties.margin)
        for k in range(n_listed):
            height = self.clusters.height_of(keys[listed[k]])
            if height <= limit:
                self.tied_names[count], self.tied_heights[count] = self.names[listed[k]], height
                count += 1
        return count

    cdef Index winner(self, Index count, Index previous_name) noexcept nogil:
        """The name that SciPy would take from among the near-ties."""
        cdef Index k, name, best = self.tied_names[0]
        cdef double height, best_height = self.tied_heights[0]
        for k in range(1, count):
            name, height = self.tied_names[k], self.tied_heights[k]
            if height < best_height or (height == best_height and best != previous_name
                                        and (name == previous_name or name < best)):
                best, best_height = name, height
        return best

    cdef bint try_merge(self, Index tip, Index previous, Neighbor nearest) except -1 nogil:
        if nearest.cluster != previous:
            return False
        cdef Index kept = max(self.names[tip], self.names[previous])
        cdef Index gone = min(self.names[tip], self.names[previous])
        cdef Index next_copy = self.next_copies[kept]
        if self.next_copies[gone] != kept and (next_copy != NONE or self.next_copies[gone] != NONE):
            with gil:
                raise OverBudget("a row is as near to a copy as the next copy is")
        if next_copy == NONE:
            self.clusters.merge(self.cluster_of[kept], self.cluster_of[gone], nearest.key)
        elif self.clusters.sizes[tip] < self.clusters.sizes[previous]:
            self.rename(previous, kept)
            self.rename(tip, next_copy)
        else:
            self.rename(tip, kept)
            self.rename(previous, next_copy)
        self.cluster_of[gone] = NONE
        self.values.merge(kept, gone)
        self.pairs[self.n_merges, 0], self.pairs[self.n_merges, 1] = kept, gone
        self.heights[self.n_merges] = self.clusters.height_of(nearest.key)
        self.n_merges += 1
        return True

    cdef inline void rename(self, Index cluster, Index name) noexcept nogil:
        self.names[cluster], self.cluster_of[name] = name, cluster
