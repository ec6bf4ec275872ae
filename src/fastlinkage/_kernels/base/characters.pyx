"""Copying Python's strings into one array, which kernels can read without the GIL."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport (
    PyUnicode_Check, PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND, PyUnicode_READ,
)
from libc.stdint cimport uint8_t, uint32_t

from fastlinkage._kernels.base.simd cimport Index

import numpy as np


cdef extern from "Python.h":
    uint32_t PyUnicode_MAX_CHAR_VALUE(object text)

cdef enum:
    N_SPARE = 8

ctypedef fused Code:
    uint8_t
    uint32_t


def first_non_string(object[:] cells):
    """Return the place of the first cell that holds no str, or -1."""
    cdef Index place
    for place in range(cells.shape[0]):
        if not PyUnicode_Check(cells[place]):
            return place
    return -1


def string_starts(object[:] strings):
    """Return where each string starts, and the last ends, if they are laid end to end."""
    cdef Index[::1] starts = np.zeros(strings.shape[0] + 1, np.int64)
    cdef Index place
    for place in range(strings.shape[0]):
        starts[place + 1] = starts[place] + PyUnicode_GET_LENGTH(strings[place])
    return np.asarray(starts)


def coded_characters(object[:] strings, Index n_characters):
    """Return the characters of all the strings, numbered in order of first appearance.

    Any script of up to 256 characters then takes one byte for each, and RapidFuzz, which hashes
    larger numbers, measures it as quickly as Latin. Some spare zeros follow, so that a whole word
    can be read from any character on.
    """
    cdef uint32_t greatest = 0
    cdef Index place
    for place in range(strings.shape[0]):
        greatest = max(greatest, PyUnicode_MAX_CHAR_VALUE(strings[place]))
    narrow = np.zeros(n_characters + N_SPARE, np.uint8)
    if write_codes[uint8_t](strings, greatest, narrow):
        return narrow
    wide = np.zeros(n_characters + N_SPARE, np.uint32)
    write_codes[uint32_t](strings, greatest, wide)
    return wide


cdef bint write_codes(object[:] strings, uint32_t greatest, Code[::1] out) except -1:
    """Returns false if there are more different characters than codes."""
    cdef uint32_t[::1] table = np.zeros(greatest + 1, np.uint32)
    cdef uint32_t* codes = &table[0]  # each plus one, so that zero is a character not yet met
    cdef Code* end = &out[0]
    cdef uint32_t point, n_codes = 0
    cdef Index place, k, length
    for place in range(strings.shape[0]):
        text = strings[place]
        kind, data, length = PyUnicode_KIND(text), PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text)
        for k in range(length):
            point = PyUnicode_READ(kind, data, k)
            if not codes[point]:
                if Code is uint8_t and n_codes == 256:
                    return False
                n_codes += 1
                codes[point] = n_codes
            end[k] = codes[point] - 1
        end += length
        if place % 1024 == 0:
            PyErr_CheckSignals()
    return True
