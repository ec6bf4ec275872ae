from fastlinkage._kernels.base.dense cimport Affine, DenseRows
from fastlinkage._kernels.base.simd cimport Index, Kernel, Slab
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
    cdef void map_columns(self, const Slab* slab, Index count, double* out, Index item_stride,
                          Index coordinate_stride) noexcept nogil
    cdef void load_slab(self, const Slab* slab, const Index* items, Index count, double* out,
                        Index item_stride, Index coordinate_stride) noexcept nogil
    cdef int block_by_slabs(self, const Index* rows, Index n_rows, const Index* columns,
                            Index n_columns, double* out, Index out_stride) except -1 nogil


cdef Affine unit_normalizer(const double* point, const double* weights, Index count,
                            bint center) noexcept nogil
