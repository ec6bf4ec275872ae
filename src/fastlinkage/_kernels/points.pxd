from fastlinkage._kernels.dense cimport DenseRows
from fastlinkage._kernels.simd cimport Index, Kernel
from fastlinkage._kernels.space cimport Space


cdef class PointSpace(Space):
    cdef Kernel kernel
    cdef double scale
    cdef bint is_normalized
    cdef object features
    cdef DenseRows rows
    cdef const double[:, ::1] normalizers

    cdef void load(self, const Index* items, Index count, double* out,
                   Index item_stride, Index coordinate_stride) noexcept nogil
