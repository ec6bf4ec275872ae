from fastlinkage._kernels.base.simd cimport Index


cdef struct MemberList:
    Index count
    Index* items


cdef class Members:
    cdef Index n_items
    cdef MemberList* lists  # by cluster
    cdef Index[::1] singles

    cdef int unite(self, Index kept, Index gone) except -1 nogil
    cdef int unite_in_order(self, Index kept, Index gone) except -1 nogil
    cdef int replace(self, Index kept, Index gone, MemberList united) noexcept nogil
