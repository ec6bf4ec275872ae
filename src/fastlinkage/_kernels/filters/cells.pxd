from fastlinkage._kernels.base.simd cimport STRIP_WIDTH, CellMembers, Index
from fastlinkage._kernels.filters.quantized cimport QuantizedRows


cdef class Centers:
    cdef readonly Index size
    cdef QuantizedRows rows

    cdef int write_depths(self, QuantizedRows points, CellMembers members, const Index* centers,
                          const float* factors, Index n_centers, float* out, Index stride,
                          float* least) except -1 nogil


cdef class Cells:
    cdef readonly Index size, max_members
    cdef readonly double max_term
    # Cell k has the centre centers[k], and its members are at the places starts[k]:starts[k + 1].
    cdef const Index[::1] centers, starts
    # By place: the item, no less than its squared gap to its centre, and its blur.
    cdef const Index[::1] items
    cdef const float[::1] own_squares, blurs

    cdef CellMembers members_of(self, Index cell, const Index* slots) noexcept nogil


cdef double reach_of(QuantizedRows points, Index item, double limit,
                     double other_term) noexcept nogil


cdef inline Index steps_in(Index count, Index step) noexcept nogil:
    return (count + step - 1) // step


cdef inline Index padded(Index count) noexcept nogil:
    return steps_in(count, STRIP_WIDTH) * STRIP_WIDTH
