from fastlinkage._kernels.base.simd cimport Index, Packet
from fastlinkage._kernels.kdtree.kdtree cimport KdTree
from fastlinkage._kernels.merge.clusters cimport Clusters, Neighbor


# Another cluster can be nearer only if its rdist is below limit + slope * its node's value.
cdef struct Reach:
    double limit
    double slope


cdef class KdClusters(Clusters):
    cdef readonly KdTree tree
    cdef Index[::1] slots  # by cluster

    cpdef adopt(self, KdTree tree)
    cdef Reach reach(self, Index cluster, double key) noexcept nogil
    cdef double measure(self, Index cluster, Index other, double rdist, double limit,
                        void* scratch) except? -1 nogil
    cdef int find_packet(self, const Index* clusters, Index count, Neighbor* nearest,
                         void* scratch) except -1 nogil
    cdef int visit(self, Index cluster, Packet* packet, Index lane, Index leaf, double value,
                   Neighbor* nearest, void* scratch) except -1 nogil
