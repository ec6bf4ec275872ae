from fastlinkage._kernels.clusters cimport Clusters, Neighbor
from fastlinkage._kernels.members cimport Members, Roll
from fastlinkage._kernels.remaining cimport Remaining
from fastlinkage._kernels.simd cimport Index
from fastlinkage._kernels.space cimport Space


# One search. The arrays have a place for every item.
cdef struct Search:
    Index cluster
    Neighbor best
    Index center  # the member that gives `best`
    double span  # the complete linkage of `best`; negative until it is needed
    Roll rivals  # the clusters that may be nearer
    double* rival_gaps  # between the two clusters' first members
    double* rival_bounds
    Roll centers  # the members that may yet be the best centre
    double* center_bounds
    double* row
    double* tile


cdef class MinimaxClusters(Clusters):
    cdef Space space
    cdef Members members
    cdef double detour
    # By item: at most its distance to the farthest of its cluster, and at least that to each
    # member in a stretch of the roll.
    cdef double[::1] reaches
    cdef Index[:, ::1] stretches
    cdef Index[::1] best_centers
    cdef double[::1] best_spans

    cdef int list_rivals(self, Search* search) except -1 nogil
    cdef double span(self, Roll a, Roll b, double limit, double* tile) except? -1 nogil
    cdef double rival_radius(self, Search* search) except? -1 nogil
    cdef double best_span(self, Search* search) except? -1 nogil
    cdef int bound_rivals(self, Search* search) except -1 nogil
    cdef void list_centers(self, Search* search) noexcept nogil
    cdef int consider(self, Search* search, Index rival) except -1 nogil
    cdef int offer(self, Search* search, Index rival, Index center, double key) except -1 nogil
    cdef int stretch_out(self, Index center, Roll roll, Neighbor* farthest, double limit,
                         double* row) except -1 nogil
    cdef int complete_reach(self, Search* search, Index center, Neighbor* farthest) except -1 nogil


cdef class ScannedMinimax(MinimaxClusters):
    cdef Remaining live
