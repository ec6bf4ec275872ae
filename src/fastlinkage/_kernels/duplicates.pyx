"""Finding equal rows."""

from cython cimport floating
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from fastlinkage._kernels.pulse cimport spend
from fastlinkage._kernels.simd cimport Index

import numpy as np


def first_equal_rows(const floating[:, ::1] features):
    """For each row, the lowest row that equals it."""
    cdef Index n = features.shape[0], dimension = features.shape[1], row, other, k
    cdef int bits = (2 * n).bit_length()
    cdef uint64_t slot, mask = (<uint64_t>1 << bits) - 1
    cdef Index[::1] table = np.full(mask + 1, -1, np.int64)
    result = np.empty(n, np.int64)
    cdef Index[::1] firsts = result
    with nogil:
        # Hashing first leaves a loop short enough to overlap its cache misses.
        for row in range(n):
            firsts[row] = row_hash(&features[row, 0], dimension) >> 1
            spend(dimension)
        for row in range(n):
            slot = <uint64_t>firsts[row] >> (63 - bits)
            while table[slot] >= 0:
                other = table[slot]
                k = 0
                while k < dimension and features[row, k] == features[other, k]:
                    k += 1
                if k == dimension:
                    break
                slot = (slot + 1) & mask
            else:
                table[slot] = row
            firsts[row] = table[slot]
            spend(dimension)
    return result


cdef inline uint64_t row_hash(const floating* row, Index dimension) noexcept nogil:
    cdef uint64_t word, state = 0
    cdef double value
    cdef Index k
    for k in range(dimension):
        value = row[k] + 0.0  # turns -0.0 into 0.0
        memcpy(&word, &value, sizeof(word))
        state = (state ^ word ^ (word >> 32)) * 0x9E3779B97F4A7C15ULL
        state ^= state >> 29
    return state * 0x9E3779B97F4A7C15ULL
