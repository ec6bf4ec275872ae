from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.members cimport Members, MemberList
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.merge.clusters cimport Clusters, Neighbor


# One search. The arrays have a place for every item.
cdef struct Search:
    Index cluster
    Neighbor best
    Index center  # the member that gives `best`
    double span  # the complete linkage of `best`; negative until it is needed
    MemberList rivals  # the clusters that may be nearer
    double* rival_gaps  # between the two clusters' first members
    double* rival_bounds
    MemberList centers  # the members that may yet be the best centre
    double* center_bounds
    double* row
    double* tile


cdef class MinimaxClusters(Clusters):
    cdef Space space
    cdef Members members
    cdef double triangle_factor
    # By item: at most its distance to the farthest of its cluster, and at least that to each
    # member in a stretch of that cluster's list.
    cdef double[::1] reaches
    cdef Index[:, ::1] stretches
    cdef Index[::1] best_centers
    cdef double[::1] best_spans

    cdef int list_rivals(self, Search* search) except -1 nogil
    cdef double span(self, MemberList a, MemberList b, double limit, double* tile) except? -1 nogil
    cdef double rival_radius(self, Search* search) except? -1 nogil
    cdef double best_span(self, Search* search) except? -1 nogil
    cdef int bound_rivals(self, Search* search) except -1 nogil
    cdef void list_centers(self, Search* search) noexcept nogil
    cdef int consider(self, Search* search, Index rival) except -1 nogil
    cdef int offer(self, Search* search, Index rival, Index center, double key) except -1 nogil
    cdef int stretch_out(self, Index center, MemberList members, Neighbor* farthest, double limit,
                         double* row) except -1 nogil
    cdef int complete_reach(self, Search* search, Index center, Neighbor* farthest) except -1 nogil
