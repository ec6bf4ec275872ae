"""Changes of coordinates whose bits depend on neither the BLAS nor libm."""

from libc.math cimport floor

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport PRODUCT, WIDEST_VECTOR, Index, Kernel, simd

import numpy as np

cdef enum:
    BAND = 32

# Pi / 2 in three parts. The first two are so short that their small multiples are exact.
cdef double[3] QUARTER_TURN = [float.fromhex("0x1.921fb54442d10p+0"),
                               float.fromhex("0x1.08d313198a2e0p-49"),
                               float.fromhex("0x1.b839a252049c1p-104")]


def matrix_product(left, right):
    """``left @ right`` in float64, with each sum taken in order."""
    cdef Index n_rows = len(left), inner = len(right), n_columns = right.shape[1], band
    if left.shape[1] != inner:
        raise ValueError(f"cannot multiply shapes {left.shape} and {right.shape}")
    result, padded = np.zeros((n_rows, n_columns)), np.zeros((inner, n_columns + WIDEST_VECTOR))
    padded[:, :n_columns] = right
    cdef const double[:, ::1] rows = np.ascontiguousarray(left, np.float64), columns = padded
    cdef double[:, ::1] out = result
    cdef Kernel kernel = Kernel(PRODUCT, inner, 0, 1, NULL, 0, NULL)
    with nogil:
        for band in range((n_rows + BAND - 1) // BAND if inner and n_columns else 0):
            simd().distances(&kernel, &rows[band * BAND, 0], min(n_rows - band * BAND, <Index>BAND),
                             &columns[0, 0], columns.shape[1], n_columns, &out[band * BAND, 0],
                             n_columns)
            check_interrupt(BAND * inner * n_columns)
    return result


def sphere_points(const double[:, :] angles):
    """The unit vector at each latitude and longitude, which are within a few turns of zero."""
    result = np.empty((angles.shape[0], 3))
    cdef double[:, ::1] out = result
    cdef double ring, sine, cosine
    cdef Index row
    with nogil:
        for row in range(angles.shape[0]):
            sine_and_cosine(angles[row, 0], &out[row, 2], &ring)
            sine_and_cosine(angles[row, 1], &sine, &cosine)
            out[row, 0], out[row, 1] = ring * cosine, ring * sine
            check_interrupt(100)
    return result


cdef inline void sine_and_cosine(double angle, double* sine, double* cosine) noexcept nogil:
    """Taylor's series, after Cody and Waite's reduction to an eighth of a turn."""
    cdef double quarters = floor(angle / QUARTER_TURN[0] + 0.5), odd = 0, even = 0
    cdef int k
    for k in range(3):
        angle -= quarters * QUARTER_TURN[k]
    cdef double square = angle * angle
    for k in range(18, 0, -2):
        odd = square * (1.0 / (k * (k + 1))) * (1 - odd)
        even = square * (1.0 / (k * (k - 1))) * (1 - even)
    odd, even = angle - angle * odd, 1 - even
    if <int>quarters & 1:
        odd, even = even, -odd
    if <int>quarters & 2:
        odd, even = -odd, -even
    sine[0], cosine[0] = odd, even
