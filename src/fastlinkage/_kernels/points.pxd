from fastlinkage._kernels.simd cimport Index, Kernel
from fastlinkage._kernels.space cimport Space


cdef class PointSpace(Space):
    cdef Kernel kernel
    cdef double scale
    cdef bint is_float32, is_normalized
    cdef const float[:, ::1] features32
    cdef const double[:, ::1] features64
    cdef const double[:, ::1] normalizers

    cdef void load(self, const Index* items, Index count, double* out,
                   Index item_stride, Index coordinate_stride) noexcept nogil
