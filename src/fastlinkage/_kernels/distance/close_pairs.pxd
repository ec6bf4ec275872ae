from fastlinkage._kernels.base.simd cimport Index


cdef class PairList:
    cdef Index count
    cdef Index[:, ::1] pairs
    cdef double[::1] distances
    cdef object reserve

    cdef int add(self, Index a, Index b, double distance) except -1 nogil
