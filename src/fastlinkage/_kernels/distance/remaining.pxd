from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.space cimport Space


cdef class Remaining:
    cdef Space space
    cdef Index count
    cdef Index[::1] items
    cdef bint is_ascending

    cdef int measure(self, Index item, Index first, Index last, double* out) except -1 nogil
    cdef Index place_of(self, Index item) noexcept nogil
    cdef void close_gap(self, void* values, Index place) noexcept nogil
    cdef void remove(self, Index place) noexcept nogil


cdef Remaining all_items(Space space)
