from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.space cimport Space


cdef class MatrixSpace(Space):
    cdef readonly object values
    cdef const void* data
    cdef bint is_float32, is_mirrored, has_negatives
    cdef Index[::1] row_offsets

    cdef const double* upper_row(self, Index row, double* buffer) noexcept nogil


cdef inline Index condensed_offset(Index size, Index row) noexcept nogil:
    """A condensed vector holds the pair row < j at this offset plus j."""
    return row * (2 * size - row - 3) // 2 - 1
