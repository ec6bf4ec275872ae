# Sets of small numbers, as the bits of a caller's array of words.

from libc.stdint cimport uint64_t

from fastlinkage._kernels.base.simd cimport Index


cdef extern from * nogil:
    int low_bit "__builtin_ctzll"(uint64_t word)


cdef inline Index bits_in(uint64_t word) noexcept nogil:
    # Without an instruction for it in the baseline, the builtin would be a call.
    word -= (word >> 1) & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
    return (((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56


cdef inline bint has_bit(const uint64_t* words, Index place) noexcept nogil:
    return (words[place >> 6] >> (place & 63)) & 1


cdef inline void add_bit(uint64_t* words, Index place) noexcept nogil:
    words[place >> 6] |= <uint64_t>1 << (place & 63)


cdef inline void drop_bit(uint64_t* words, Index place) noexcept nogil:
    words[place >> 6] &= ~(<uint64_t>1 << (place & 63))


cdef inline Index count_common(const uint64_t* a, const uint64_t* b, Index n_words) noexcept nogil:
    cdef Index count = 0, k
    for k in range(n_words):
        count += bits_in(a[k] & b[k])
    return count


cdef inline Index count_bits(const uint64_t* words, Index n_words) noexcept nogil:
    return count_common(words, words, n_words)
