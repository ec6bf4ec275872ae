from fastlinkage._kernels.simd cimport Index


cdef struct Roll:
    Index count
    Index* items


cdef class Members:
    cdef Index n_items
    cdef Roll* rolls  # by cluster
    cdef Index[::1] singles

    cdef int unite(self, Index kept, Index gone) except -1 nogil
