from fastlinkage._kernels.base.simd cimport Index, Quantized
from fastlinkage._kernels.distance.points cimport PointSpace
from fastlinkage._kernels.distance.space cimport Space


cdef class QuantizedRows(Space):
    cdef Quantized view
    cdef readonly Index dimension
    cdef readonly object words, fields
    cdef PointSpace source
    cdef const Index[::1] rows
    cdef const double[::1] center
    cdef double zoom

    cdef make_room(self, Index size, Index dimension, double magnitude)
    cdef void store(self, Index slot, double* point, const double* remainder,
                    double term) noexcept nogil
    cdef void copy(self, Index source, Index target) noexcept nogil
