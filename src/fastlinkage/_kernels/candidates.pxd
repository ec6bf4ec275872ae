from fastlinkage._kernels.simd cimport Index
from fastlinkage._kernels.space cimport Space


cdef class Candidates:
    cdef readonly Space space
    cdef readonly Index length
    # Item i's list is [i, 1:], nearest first. An empty place is infinitely far.
    cdef double[:, ::1] distances
    cdef Index[:, ::1] neighbors
    cdef double[::1] bounds  # nothing outside an item's list is closer
    cdef const Index[::1] labels
    cdef bint is_labelled

    cdef void offer(self, Index item, Index neighbor, double distance) noexcept nogil
