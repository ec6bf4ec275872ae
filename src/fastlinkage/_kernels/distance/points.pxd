from fastlinkage._kernels.base.dense cimport Affine, DenseRows
from fastlinkage._kernels.base.simd cimport Index, Kernel
from fastlinkage._kernels.distance.space cimport Space


cdef class PointSpace(Space):
    cdef Kernel kernel
    cdef double scale
    cdef bint is_normalized, is_mapped
    cdef object features
    cdef DenseRows rows
    cdef const double[:, ::1] normalizers, column_map
    cdef const double[::1] weights, constants

    cdef void load(self, const Index* items, Index count, double* out,
                   Index item_stride, Index coordinate_stride) noexcept nogil
    cdef void map_columns(self, Index count, double* out, Index item_stride,
                          Index coordinate_stride) noexcept nogil


cdef Affine unit_normalizer(const double* point, const double* weights, Index count,
                            bint center) noexcept nogil
