from fastlinkage._kernels.base.simd cimport Hit, Side
from fastlinkage._kernels.distance.space cimport Space


cdef class Filtered(Space):
    cdef readonly Space coarse, fine


cdef inline bint is_wanted(Hit hit, Side rows, Side columns) noexcept nogil:
    return ((rows.limits != NULL and hit.distance < rows.limits[hit.row])
            | (columns.limits != NULL and hit.distance < columns.limits[hit.column]))
