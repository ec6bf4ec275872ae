from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.space cimport Space


cdef class Candidates:
    cdef readonly Space space
    cdef readonly Index length
    # Item i's list is [i, 1:], nearest first. An empty place has the neighbour -1.
    cdef double[:, ::1] distances
    cdef Index[:, ::1] neighbors
    cdef double[::1] bounds  # nothing outside an item's list is closer
    cdef const Index[::1] labels

    cdef void offer(self, Index item, Index neighbor, double distance) noexcept nogil
    cdef Index rank_after(self, double share_met) noexcept nogil
    cdef void offer_among(self, Index rank, Index item, Index neighbor,
                          double distance) noexcept nogil
    cdef void clear(self, Index item, double bound) noexcept nogil
