"""Distances from the user's function, which is asked for no pair twice."""

cimport cython
from cpython.ref cimport Py_REFCNT
from libc.float cimport DBL_MAX
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from fastlinkage._kernels.base.allocation cimport allocate, deallocate
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.space cimport Space

import time

import numpy as np

cdef enum:
    SIDE = 16  # of a square tile of remembered distances
    WORK_OF_A_CALL = 1 << 18  # enough for `check_interrupt` to read the clock
    # No distance is negative, so these can stand in the place of one.
    UNKNOWN = -1
    CLAIMED = -2  # A thread is measuring the pair.

# A formula such as 1 - cosine can round to a little below zero. This allows for thousands of terms.
cdef double ROUNDING_BELOW_ZERO = 1e-12
cdef double SECONDS_TO_WAIT = 0.001


def bytes_to_remember(Index size):
    """The most that a `FunctionSpace` of so many items can take."""
    return 8 * (SIDE * SIDE + 1) * tiles_for(size)


cdef inline Index tiles_for(Index size) noexcept nogil:
    cdef Index n_bands = (size + SIDE - 1) // SIDE
    return n_bands * (n_bands + 1) // 2


cdef class FunctionSpace(Space):
    """Distances from ``measure(rows, columns, out)``, which fills the cells of `out` that are -1.

    It is never asked for an item and itself. A distance that is not from 0 to `max_distance` raises
    ``error(a, b, value)``. If the space `remembers`, it keeps each distance, in tiles that are
    allocated as they are first needed.
    """

    cdef object measure, error
    cdef public double max_distance
    cdef bint remembers
    # The address of each tile of the lower triangle, or zero. The lock guards the tiles.
    cdef size_t[::1] tiles
    cdef cython.pymutex lock

    def __init__(self, Index size, double cost, measure, error, Index tile_rows,
                 Index tile_columns, bint remembers):
        super().__init__(size, 1, cost)
        self.tile_rows, self.tile_columns = tile_rows, tile_columns
        self.measure, self.error, self.max_distance = measure, error, DBL_MAX
        self.tiles = np.zeros(tiles_for(size) if remembers else 0, np.uintp)
        self.remembers = remembers

    def __dealloc__(self):
        cdef Index k
        for k in range(tiles_for(self.size) if self.remembers else 0):
            if self.tiles[k]:
                deallocate(<void*>self.tiles[k])

    cdef int block(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                   double* out, Index out_stride) except -1 nogil:
        cdef Index r, c, n_unknown = 0, n_claimed = n_rows * n_columns
        cdef double* row
        for r in range(n_rows):
            for c in range(n_columns):
                out[r * out_stride + c] = CLAIMED
        # A pair that is claimed is in this block twice, or another thread is measuring it.
        while n_claimed:
            try:
                n_unknown = n_claimed = 0
                with self.lock:
                    for r in range(n_rows):
                        row = out + r * out_stride
                        for c in range(n_columns):
                            if row[c] == CLAIMED:
                                row[c] = self.claim(rows[r], columns[c])
                                n_unknown += row[c] == UNKNOWN
                                n_claimed += row[c] == CLAIMED
                if n_unknown:
                    self.measure_unknown(rows, n_rows, columns, n_columns, out, out_stride)
                elif n_claimed:
                    with gil:
                        time.sleep(SECONDS_TO_WAIT)
            finally:
                if n_unknown:
                    self.give_up_claims(rows, n_rows, columns, n_columns, out, out_stride)
            check_interrupt(n_rows * n_columns * <Index>self.cost)
        return 0

    cdef inline double* cell(self, Index a, Index b) except NULL nogil:
        cdef Index low = min(a, b), high = max(a, b), k
        cdef Index number = high // SIDE * (high // SIDE + 1) // 2 + low // SIDE
        cdef double* tile = <double*>self.tiles[number]
        if tile == NULL:
            tile = <double*>allocate(SIDE * SIDE * sizeof(double))
            self.tiles[number] = <size_t>tile
            for k in range(SIDE * SIDE):
                tile[k] = UNKNOWN
        return tile + low % SIDE * SIDE + high % SIDE

    cdef inline double claim(self, Index a, Index b) except? -3 nogil:
        """What is known of a pair. If that is nothing, the caller must measure it."""
        if a == b or not self.remembers:
            return 0 if a == b else UNKNOWN
        cdef double* cell = self.cell(a, b)
        cdef double known = cell[0]
        if known == UNKNOWN:
            cell[0] = CLAIMED
        return known

    cdef int measure_unknown(self, const Index* rows, Index n_rows, const Index* columns,
                             Index n_columns, double* out, Index out_stride) except -1 with gil:
        cdef Index r, c
        cdef double value
        result = np.empty((n_rows, n_columns))
        cdef double[:, ::1] found = result
        for r in range(n_rows):
            memcpy(&found[r, 0], out + r * out_stride, n_columns * sizeof(double))
        self.measure(as_array(rows, n_rows), as_array(columns, n_columns), result)
        for r in range(n_rows):
            for c in range(n_columns):
                value = found[r, c]
                if (out[r * out_stride + c] == UNKNOWN
                        and not -ROUNDING_BELOW_ZERO <= value <= self.max_distance):
                    raise self.error(rows[r], columns[c], value)
        with self.lock:
            for r in range(n_rows):
                for c in range(n_columns):
                    if out[r * out_stride + c] == UNKNOWN:
                        out[r * out_stride + c] = value = max(0.0, found[r, c])
                        if self.remembers:
                            self.cell(rows[r], columns[c])[0] = value
        return 0

    cdef int give_up_claims(self, const Index* rows, Index n_rows, const Index* columns,
                            Index n_columns, const double* out, Index out_stride) except -1 nogil:
        """Release the pairs that an error left unmeasured, so that no thread waits for them."""
        cdef Index r, c
        with self.lock:
            for r in range(n_rows if self.remembers else 0):
                for c in range(n_columns):
                    if out[r * out_stride + c] == UNKNOWN:
                        self.cell(rows[r], columns[c])[0] = UNKNOWN
        return 0


cdef as_array(const Index* items, Index count):
    result = np.empty(count, np.int64)
    cdef Index[::1] copy = result
    memcpy(&copy[0], items, count * sizeof(Index))
    return result


cdef class Argument:
    """Gives a copy of any row of a row-major array of numbers, which the function may change.

    A new array for each call would take longer than a short function does. So one array is filled
    again and again, until the function keeps a reference to it.
    """

    cdef const uint8_t[:, ::1] cells
    cdef object like, array
    cdef uint8_t[::1] bytes
    cdef Index n_references

    def __init__(self, values):
        self.cells, self.like = values.reshape(len(values), -1).view(np.uint8), values[0]

    cdef row(self, Index item):
        if self.array is None or Py_REFCNT(self.array) != self.n_references:
            self.array = np.empty(self.like.shape, self.like.dtype)
            self.bytes = self.array.reshape(-1).view(np.uint8)
            self.n_references = Py_REFCNT(self.array)
        memcpy(&self.bytes[0], &self.cells[item, 0], self.cells.shape[1])
        return self.array


def call_on_pairs(function, items, const Index[::1] rows, const Index[::1] columns,
                  double[:, ::1] out):
    """Fill the cells of `out` that are -1. As in SciPy, the lower item is the first argument.

    `items` is a row-major array of numbers, or a function that gives an item from its number.
    """
    cdef Argument first = None, second = None
    cdef Index r, c, low, high
    if not callable(items):
        first, second = Argument(items), Argument(items)
    for r in range(rows.shape[0]):
        for c in range(columns.shape[0]):
            if out[r, c] == UNKNOWN:
                low, high = min(rows[r], columns[c]), max(rows[r], columns[c])
                if first is None:
                    out[r, c] = float(function(items(low), items(high)))
                else:
                    out[r, c] = float(function(first.row(low), second.row(high)))
                # The function may be slow, and another thread may have failed.
                check_interrupt(WORK_OF_A_CALL)
