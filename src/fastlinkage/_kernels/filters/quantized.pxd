from libc.math cimport sqrt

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


cdef struct Looseness:
    bint is_gap
    double unit, margins, cancellation


cdef inline double least_bound(Looseness looseness, double distance) noexcept nogil:
    """No pair that is at least this far apart has a lower bound."""
    cdef double gap = distance / looseness.unit
    gap = max((gap if looseness.is_gap else sqrt(gap)) * (1 - 2.0 ** -17) - looseness.margins, 0.0)
    gap = max(sqrt(max(gap * gap - looseness.cancellation, 0.0)) - looseness.margins, 0.0)
    return (gap if looseness.is_gap else gap * gap) * looseness.unit
