from fastlinkage._kernels.base.lance_williams cimport WARD, ward_key
from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.candidates cimport Candidates
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.merge.clusters cimport Clusters, Neighbor

cdef enum:
    # Past this many members, measuring pair by pair costs more than a matrix would.
    MAX_MEMBERS = 24
    END = -1


cdef struct FewMembers:
    Index count
    Index[2 * MAX_MEMBERS] items


# The clusters that one search has met, and a lower bound on the key to each.
cdef struct Shortlist:
    FewMembers members  # of the cluster that searches
    Index count
    Index* clusters
    double* keys
    double** entries  # for complete linkage: where a list has the cluster's bound
    bint* is_tight  # whether the key is from the lower bounds of all the members' pairs
    int* places  # by cluster: one more than its place above, or zero


cdef class ListClusters(Clusters):
    cdef Space space, lower_bounds
    cdef Candidates lists
    cdef Index[::1] cluster_of, next_member, n_members
    cdef double[::1] bounds
    cdef double[::1] shares  # by item: its part of its cluster's mean
    cdef const double[::1] item_sizes
    cdef double[::1] squares  # for Ward: the sum of each cluster's keys
    cdef double min_size

    cdef Index shortlist_room(self) noexcept nogil
    cdef double list_bound(self, Index item) noexcept nogil
    cdef void fill_shortlist(self, Index cluster, Shortlist* shortlist,
                             void* scratch) noexcept nogil
    cdef int measure_shortlist(self, Index cluster, Shortlist* shortlist,
                               Neighbor* nearest) except -1 nogil
    cdef void list_members(self, Index cluster, FewMembers* members) noexcept nogil
    cdef void bound_farthest(self, Index cluster, const FewMembers* members,
                             Shortlist* shortlist) noexcept nogil
    cdef void bound_means(self, Index cluster, const FewMembers* members,
                          Shortlist* shortlist) noexcept nogil
    cdef double measure(self, Space space, Index cluster, const FewMembers* own,
                        Index other) except? -1 nogil

    cdef inline double pair_weight(self, Index a, Index b) noexcept nogil:
        if self.method == WARD:
            return self.item_sizes[a] + self.item_sizes[b]
        return self.shares[a] * self.shares[b]

    cdef inline double key_from(self, double total, Index a, Index b) noexcept nogil:
        if self.method == WARD:
            return ward_key(total, self.sizes[a], self.sizes[b], self.squares[a], self.squares[b])
        return total
