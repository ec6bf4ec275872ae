"""Ward, centroid and median linkage of rows that may merge only along the edges of a graph."""

from cython cimport final
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.lance_williams cimport WARD, Linkage, share_of
from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.merge.graph_clusters cimport SKIP, Edge, GraphClusters, Vertex
from fastlinkage._kernels.merge.hub cimport Id

import numpy as np

cdef enum:
    ANCHOR = 0
    OFFSET = 1


@final
cdef class AdjacentMeans(GraphClusters):
    """Each edge is as long as the gap between two means, so a merge measures all of its own.

    A mean is kept as one of the cluster's rows and an offset from it. Rows far from the origin
    then lose no digits.
    """

    cdef double[:, :, ::1] means

    def __init__(self, const Index[:, ::1] pairs, rows, Linkage method, sizes):
        largest = max(-float(rows.min()), float(rows.max()))
        super().__init__(pairs, np.zeros(pairs.shape[0]), method, sizes, largest, SKIP, INFINITY,
                         INT64_MAX)
        means = np.zeros((len(rows), 2, rows.shape[1]))
        np.multiply(rows, self.keys.scale, out=means[:, ANCHOR], dtype=np.float64)
        self.means = means
        cdef Id own
        with nogil:
            for own in range(self.n_items):
                self.measure(own)

    cdef inline double gap(self, Id a, Id b, Index k) noexcept nogil:
        return ((self.means[a, ANCHOR, k] - self.means[b, ANCHOR, k])
                + (self.means[a, OFFSET, k] - self.means[b, OFFSET, k]))

    cdef int measure(self, Id own) except -1 nogil:
        cdef const Vertex* vertex = &self.vertices[own]
        cdef Edge* edge
        cdef Index place, k, dimension = self.means.shape[2]
        cdef Id other
        cdef double gap, total, a = vertex.size, b
        for place in range(vertex.count):
            edge = &self.edges[vertex.edges[place]]
            other, total = edge.ends ^ own, 0
            for k in range(dimension):
                gap = self.gap(own, other, k)
                total += gap * gap
            b = self.vertices[other].size
            edge.key = total * (2 * (a * b) / (a + b)) if self.method == WARD else total
            check_interrupt(16 + 2 * dimension)
        return 0

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        cdef Id own = self.vertex_of[kept], other = self.vertex_of[gone]
        cdef double a = self.sizes[kept], b = self.sizes[gone]
        cdef Index k
        GraphClusters.absorb(self, kept, gone, key)
        if self.vertex_of[kept] != own:
            own, other, a, b = other, own, b, a
        cdef double share = share_of(self.method, b, a)
        for k in range(self.means.shape[2]):
            self.means[own, OFFSET, k] += share * self.gap(other, own, k)
        return self.measure(own)
