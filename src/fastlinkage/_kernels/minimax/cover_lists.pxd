from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.candidates cimport Candidates
from fastlinkage._kernels.distance.members cimport MemberList, Members
from fastlinkage._kernels.distance.space cimport Space

cdef enum:
    NONE = -1


cdef class CoverLists:
    cdef Space lower_bounds
    cdef Candidates lists
    cdef Members members
    cdef Index n_items, n_nodes
    cdef double threshold
    cdef Index[::1] labels  # by item: its cluster
    cdef Index[::1] nodes  # by cluster
    cdef Index[::1] tallies  # by cluster: the members that the list in hand has yet to show
    cdef Index[::1] listed_clusters
    cdef Index[::1] node_items, node_sizes  # by node: a member, and how many there are
    # By item: at most its distance to the farthest of so many members of its own cluster.
    cdef double[::1] reaches
    cdef Index[::1] n_reached
    # By item: its reach takes in the first so many members of that cluster.
    cdef Index[::1] measured_in, n_measured
    cdef Index[::1] scanned_at  # by item: how many nodes there were
    cdef Index[::1] in_order  # the items, cluster by cluster

    cdef int unite(self, Index kept, Index gone) except -1 nogil
    cdef double revise(self, Index item) noexcept nogil
    cdef bint is_used_up(self, Index item) noexcept nogil
    cdef void use_up(self, Index item, double bound) noexcept nogil
    cdef Index first_unmeasured(self, Index item) noexcept nogil
    cdef int fold(self, MemberList rows, MemberList centers, double* tile, Candidates found,
                  Index first) except -1 nogil
