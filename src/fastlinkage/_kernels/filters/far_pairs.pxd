from fastlinkage._kernels.base.simd cimport Hit
from fastlinkage._kernels.distance.members cimport MemberList
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.filters.quantized cimport QuantizedRows


cdef class FarPairs:
    cdef Space space
    cdef QuantizedRows quantized
    cdef readonly QuantizedRows mirrored
    cdef readonly object margins  # by item: how far rounding has moved it, or for an outlier inf
    cdef public Space search
    cdef double constant
    cdef double[::1] offsets  # by item: its term, plus no less than twice its squared length

    cdef double greatest(self, MemberList rows, MemberList columns, double least,
                         double* work) except -1 nogil
    cdef double greatest_in_tile(self, MemberList rows, MemberList columns, double least,
                                 Hit* hits, double* work) except -1 nogil
    cdef double square_below(self, double distance) noexcept nogil
