"""Noticing that an array has changed."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport Index

ctypedef fused Word:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


def checksum(const Word[::1] words):
    """A sum that depends on each word and its place. Changing one word always changes it."""
    cdef uint64_t total = 0, salt = 0, mixed
    cdef Index first = 0, k
    with nogil:
        while first < words.shape[0]:
            for k in range(first, min(first + 4096, words.shape[0])):
                salt += 0x9E3779B97F4A7C15ULL
                mixed = words[k] + salt
                mixed = (mixed ^ (mixed >> 32)) * 0xD6E8FEB86659FD93ULL
                total += mixed ^ (mixed >> 29)
            first += 4096
            check_interrupt(4096)
    return total
