from fastlinkage._kernels.base.simd cimport Hit
from fastlinkage._kernels.distance.members cimport MemberList
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.filters.quantized cimport QuantizedRows


cdef class Farthest:
    cdef Space space
    cdef QuantizedRows quantized
    cdef double[::1] tile
    cdef Hit[::1] hits
    cdef double work  # so far, in the units of `Space.cost`

    cdef double between(self, MemberList a, MemberList b, double greatest,
                        double limit) except -1 nogil
    cdef double refine(self, MemberList rows, MemberList columns, double max_bound,
                       double greatest) except -1 nogil
