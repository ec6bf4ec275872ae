from fastlinkage._kernels.members cimport Roll
from fastlinkage._kernels.simd cimport Kernel


cdef double farthest_pair(const Kernel* gauge, const double* points, Roll a, Roll b,
                          double limit) except? -1 nogil
