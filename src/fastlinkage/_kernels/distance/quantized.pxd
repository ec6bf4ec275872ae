from libc.stdint cimport int32_t

from fastlinkage._kernels.base.simd cimport Index, QuantizedLayout
from fastlinkage._kernels.distance.points cimport PointSpace
from fastlinkage._kernels.distance.space cimport Space


cdef class QuantizedRows(Space):
    cdef PointSpace source
    cdef const Index[::1] rows
    cdef QuantizedLayout layout
    cdef const double[::1] center
    cdef double zoom, longest
    cdef int32_t[::1] memory
    cdef int32_t* panels  # [panel, word, place]

    cdef int32_t* words_of(self, Index slot) noexcept nogil
    cdef void store(self, Index slot, double* point, const double* remainder,
                    double term) noexcept nogil
    cdef void copy(self, Index source, Index target) noexcept nogil
