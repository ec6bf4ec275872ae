# Rows of integer coordinates, as the vector primitives read them.

from libc.stdint cimport int32_t
from libc.string cimport memmove

from fastlinkage._kernels.base.allocation cimport allocate
from fastlinkage._kernels.base.simd cimport RECORD_WORDS, STRIP_WIDTH, Index, Records

cdef enum:
    CHAINS = 8  # partial sums, which the compiler can keep in a vector


cdef inline void* cache_aligned(void* memory) noexcept nogil:
    return <void*>((<size_t>memory + 63) & ~<size_t>63)


cdef inline Index padded_words(Index n_words) noexcept nogil:
    return (n_words + RECORD_WORDS - 1) & -RECORD_WORDS


cdef inline object new_records(Records* records, Index count, Index n_words):
    """Set up records of zeros. Returns the array of their words, which the caller keeps alive."""
    import numpy as np
    records.n_words, records.stride = n_words, padded_words(n_words)
    cdef int32_t[::1] memory = np.zeros(count * records.stride + RECORD_WORDS, np.int32)
    records.words = <int32_t*>cache_aligned(&memory[0])
    cdef Index first = records.words - &memory[0]
    return np.asarray(memory)[first:first + count * records.stride].reshape(count, -1)


cdef inline void copy_record(const Records* records, Index source, Index target) noexcept nogil:
    memmove(records.words + target * records.stride, records.words + source * records.stride,
            records.stride * sizeof(int32_t))


cdef inline void* allocate_strip(const Records* records) except NULL nogil:
    return allocate((STRIP_WIDTH * records.stride + RECORD_WORDS) * sizeof(int32_t))


cdef inline double nearest_integer(double value) noexcept nogil:
    """Unlike a call of rint, this vectorises on every processor."""
    return (value + 6755399441055744.0) - 6755399441055744.0  # 1.5 * 2 ** 52


cdef inline double dot(const double* x, const double* y, Index dimension) noexcept nogil:
    cdef double[CHAINS] totals = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef Index run, k, whole = dimension // CHAINS
    cdef double total = 0
    for run in range(whole):
        for k in range(CHAINS):
            totals[k] += x[run * CHAINS + k] * y[run * CHAINS + k]
    for k in range(whole * CHAINS, dimension):
        total += x[k] * y[k]
    for k in range(CHAINS):
        total += totals[k]
    return total
