from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.merge.clusters cimport Clusters
from fastlinkage._kernels.merge.hub cimport Hub, Id


# What a union's distance to a third cluster is, when its parts have one edge to it or two.
cpdef enum Rule:
    FILL  # the method's formula, with `missing` for an absent edge
    DILUTE  # the same for average linkage, but worked out only when an edge is read
    SKIP  # the method's formula for two edges; one edge stays as it is
    POOL  # the mean over all the original edges between the two


cdef struct Edge:
    double key
    double mass  # the weight of the pairs of items that `key` is the mean of
    Id ends  # the exclusive or of its two vertices; zero once it is dead


# A union takes over the vertex of the part with more edges, which may not be the one that
# gives it its name.
cdef struct Vertex:
    Id* edges  # some may be dead
    Hub* hub
    double size
    Id count, capacity  # no capacity means that the list is still in `first_lists`
    Id name
    Id n_scans
    Id mark  # during a merge, the edge to it from the larger part
    char[20] padding  # to one cache line


cdef class GraphClusters(Clusters):
    cdef Rule rule
    cdef double missing
    cdef Index hub_degree
    cdef Edge* edges
    cdef Vertex* vertices
    cdef Id[::1] vertex_of, first_lists
    cdef unsigned char[::1] storage

    cdef double rank_of(self, Id edge, Id neighbor) noexcept nogil
    cdef int prune(self, Id own) except -1 nogil
    cdef int build_hub(self, Id own) except -1 nogil
    cdef Id top_edge(self, Id own) except -2 nogil
    cdef void announce(self, Id own, Id edge) noexcept nogil
    cdef void prefetch_hubs(self, Id large, Id small) noexcept nogil
    cdef void combine(self, Edge* into, const Edge* edge, double a, double b,
                      double c) noexcept nogil
    cdef void fill(self, Edge* edge) noexcept nogil
