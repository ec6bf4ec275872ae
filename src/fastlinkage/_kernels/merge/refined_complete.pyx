"""Complete linkage on a matrix of lower bounds, with exact keys only for the pairs that merge."""

from fastlinkage._kernels.base.lance_williams cimport COMPLETE, to_distance, to_key
from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.matrix cimport MatrixSpace, condensed_offset
from fastlinkage._kernels.distance.members cimport MemberList, Members
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.filters.far_pairs cimport FarPairs
from fastlinkage._kernels.filters.quantized cimport Looseness, QuantizedRows, loosest
from fastlinkage._kernels.merge.clusters cimport Neighbor
from fastlinkage._kernels.merge.row_clusters cimport NO_ROW, RowClusters

import numpy as np

cdef enum:
    # A pair takes about this many times as long on its own as in a tile.
    PAIR_TO_TILE = 4


cdef class RefinedComplete(RowClusters):
    """For the generic algorithm. `bounds` is a condensed matrix, some of which is overwritten.

    Every stored key is a lower bound, and so is the greater of two. A key that reaches the top of
    the heap is raised to its exact value, and merges only if it is then still the least. A subclass
    implements `farthest`.
    """

    cdef double[::1] bounds
    cdef Members parts  # by cluster: the items of the matrix that it is made of, ascending
    # By cluster: the neighbour whose key was last made exact, and the number of merges until then.
    cdef Index[::1] confirmed, confirmed_at

    def __init__(self, MatrixSpace bounds, sizes):
        super().__init__(bounds, COMPLETE, sizes)
        self.bounds = bounds.values
        self.parts = Members(bounds.size)
        self.confirmed, self.confirmed_at = np.full((2, bounds.size), -1, np.int64)

    cdef bint confirm(self, Index cluster) except -1 nogil:
        cdef Neighbor nearest = self.states[cluster].nearest
        cdef Index other = nearest.cluster
        if self.confirmed[cluster] == other and self.confirmed_at[cluster] >= max(
                self.states[cluster].formed_at, self.states[other].formed_at):
            return True
        cdef double height = self.farthest(cluster, other, to_distance(self.keys, nearest.key))
        if self.row_of[cluster] != NO_ROW:
            self.row(self.row_of[cluster])[self.column_of[other]] = to_key(self.keys, height)
        else:
            self.bounds[condensed_offset(self.n_items, cluster) + other] = height
        self.confirmed[cluster], self.confirmed_at[cluster] = other, self.n_merges
        return False

    cdef double farthest(self, Index cluster, Index other, double bound) except -1 nogil:
        """Return the greatest distance between two clusters, which is at least the `bound`."""
        with gil:
            raise NotImplementedError

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        self.parts.unite_in_order(kept, gone)
        return RowClusters.absorb(self, kept, gone, key)


cdef class CompleteOnMembers(RefinedComplete):
    """For bounds that come from all the pairs of the `quantized` rows.

    Those are so tight that the matrix shows which parts can hold the farthest pair. `labels` gives
    the part of each row, and `exact` the distances between the parts.
    """

    cdef Space exact
    cdef QuantizedRows quantized
    cdef Looseness[::1] looseness  # by cluster

    def __init__(self, MatrixSpace bounds, sizes, Space exact, QuantizedRows quantized,
                 const Index[::1] labels):
        super().__init__(bounds, sizes)
        self.exact = exact
        self.quantized = quantized
        self.looseness = np.zeros(bounds.size, "f8, f8")
        cdef Index row
        for row in range(quantized.size):
            self.looseness[labels[row]] = loosest(self.looseness[labels[row]],
                                                  quantized.looseness(&row, 1))

    cdef double farthest(self, Index cluster, Index other, double bound) except -1 nogil:
        cdef double cutoff = self.quantized.min_bound(self.looseness[cluster],
                                                      self.looseness[other], bound)
        cdef MemberList own = self.parts.lists[cluster], theirs = self.parts.lists[other]
        return max(self.refine(own, theirs, cutoff), self.refine(theirs, own, cutoff))

    cdef double refine(self, MemberList rows, MemberList columns, double cutoff) except -1 nogil:
        """Make exact the bounds from `cutoff` up, of pairs row < column. Returns their greatest."""
        cdef Index r, c, first = 0, n_measured
        cdef double* row
        cdef double greatest = 0
        for r in range(rows.count):
            row = &self.bounds[0] + condensed_offset(self.n_items, rows.items[r])
            while first < columns.count and columns.items[first] < rows.items[r]:
                first += 1
            n_measured = 0
            for c in range(first, columns.count):
                if row[columns.items[c]] >= cutoff:
                    self.exact.block(&rows.items[r], 1, &columns.items[c], 1,
                                     &row[columns.items[c]], 1)
                    greatest = max(greatest, row[columns.items[c]])
                    n_measured += 1
            self.spend(2 * columns.count + n_measured * self.exact.cost * PAIR_TO_TILE)
        return greatest

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        self.looseness[kept] = loosest(self.looseness[kept], self.looseness[gone])
        return RefinedComplete.absorb(self, kept, gone, key)


cdef class CompleteOnWitnesses(RefinedComplete):
    """For any other bounds, which leave the farthest pair to be searched for among the points.

    Part p is the points members[starts[p]:starts[p + 1]] of `far_pairs`. Two clusters with over
    `max_pairs` pairs go to `measure_large`, which does what `FarPairs.greatest_between` does.
    """

    cdef FarPairs far_pairs
    cdef object measure_large
    cdef double max_pairs
    cdef const Index[::1] members, starts
    cdef Index[::1] points  # of the two clusters that are being measured

    def __init__(self, MatrixSpace bounds, sizes, const Index[::1] members,
                 const Index[::1] starts, FarPairs far_pairs, measure_large, double max_pairs):
        super().__init__(bounds, sizes)
        self.far_pairs, self.measure_large, self.max_pairs = far_pairs, measure_large, max_pairs
        self.members, self.starts = members, starts
        self.points = np.empty(members.shape[0], np.int64)

    cdef double farthest(self, Index cluster, Index other, double bound) except -1 nogil:
        cdef MemberList own = self.list_points(cluster, &self.points[0])
        cdef MemberList theirs = self.list_points(other, own.items + own.count)
        cdef double height, work = 0
        if own.count * theirs.count <= self.max_pairs:
            height = self.far_pairs.greatest(own, theirs, bound, &work)
        else:
            with gil:
                points = np.asarray(self.points)[:own.count + theirs.count]
                height, work = self.measure_large(points[:own.count], points[own.count:], bound)
        self.spend(work)
        return height

    cdef MemberList list_points(self, Index cluster, Index* out) noexcept nogil:
        cdef MemberList parts = self.parts.lists[cluster]
        cdef Index count = 0, k, place
        for k in range(parts.count):
            for place in range(self.starts[parts.items[k]], self.starts[parts.items[k] + 1]):
                out[count] = self.members[place]
                count += 1
        return MemberList(count, out)
