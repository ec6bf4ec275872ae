from fastlinkage._kernels.distance.space cimport Space


cdef class Filtered(Space):
    cdef readonly Space coarse, fine
