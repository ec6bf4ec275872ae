"""Rows of codes, compared by the number of columns in which they differ.

Each column's codes are numbered from zero, and a row holds them as bit planes: a word has one bit
of the codes of 64 columns. Two rows differ in a column if any of its planes differ, so a few
operations compare 64 columns (Li and Patel, "BitWeaving: fast scans for main memory data
processing", 2013).
"""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastlinkage._kernels.base.allocation cimport allocate, deallocate
from fastlinkage._kernels.base.bits cimport bits_in
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport MAX_SLAB_WORDS, CodeSlab, Hit, Index, Side, simd
from fastlinkage._kernels.distance.masked_bits cimport PANEL, count_shared
from fastlinkage._kernels.distance.space cimport Space, select_hits
from fastlinkage._kernels.distance.sweep cimport is_wanted

import numpy as np

cdef enum:
    # A pair takes about this many times as long on its own as it does in a tile.
    SLOWDOWN_ALONE = 16
    # A block with fewer rows or columns does not repay the transposing of its columns.
    MIN_TILE_ROWS = 2
    MIN_TILE_COLUMNS = 8
    # The first words of a row that `near_pairs` reads, before it looks at the counts.
    FIRST_WORDS = 20

ctypedef fused Value:
    double
    int64_t

ctypedef fused Code:
    uint8_t
    uint16_t
    uint32_t


def number_columns(const Value[:, :] values, Code[:, :] codes):
    """Number each column's values from one, in order of appearance. NaN gets zero."""
    cdef Index n = values.shape[0], row, column, count
    cdef int bits = (2 * n).bit_length()
    cdef uint64_t key, slot, mask = (<uint64_t>1 << bits) - 1
    cdef Value value
    # A slot of the hash table holds a code. Each code has a key, and the slot that it took.
    cdef uint32_t[::1] table = np.zeros(mask + 1, np.uint32)
    cdef uint64_t[::1] keys = np.empty(n + 1, np.uint64), slots = np.empty(n + 1, np.uint64)
    with nogil:
        for column in range(values.shape[1]):
            count = 0
            for row in range(n):
                value = values[row, column] + 0  # Adding zero turns -0.0 into 0.0.
                if Value is double and isnan(value):
                    codes[row, column] = 0
                    continue
                memcpy(&key, &value, sizeof(key))
                slot = (key ^ (key >> 32)) * 0x9E3779B97F4A7C15ULL >> (64 - bits)
                while table[slot] and keys[table[slot]] != key:
                    slot = (slot + 1) & mask
                if not table[slot]:
                    count += 1
                    table[slot], keys[count], slots[count] = count, key, slot
                codes[row, column] = table[slot]
            for row in range(1, count + 1):
                table[slots[row]] = 0
            check_interrupt(8 * n)


cdef class CodeSpace(Space):
    """The count of mismatches between rows of `words`, which are laid out as in a CodeSlab.

    With a `width`, the count is divided by that. If the rows' `present` cells are given too, it is
    divided by the number that both have, and a pair with none raises ``error(a, b, nan)``.
    """

    cdef const uint64_t[:, ::1] words, present
    cdef const uint8_t[::1] n_planes
    # The first word of each group, and the end of the last.
    cdef const Index[::1] starts
    cdef double width
    cdef bint has_blanks
    cdef object error

    def __init__(self, const uint64_t[:, ::1] words, const uint8_t[::1] n_planes, Index width=1,
                 const uint64_t[:, ::1] present=None, error=None):
        self.words, self.n_planes, self.width = words, n_planes, width
        self.present, self.has_blanks, self.error = present, present is not None, error
        self.starts = np.append(0, np.cumsum(np.add(n_planes, 1), dtype=np.int64))
        cost = 2 + words.shape[1] / 8.0 + (6 + present.shape[1] / 2.0 if self.has_blanks else 0)
        super().__init__(words.shape[0], 1 if width > 1 else 64 * n_planes.shape[0], cost)
        self.pair_cost = 30 + words.shape[1]

    cdef int block(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                   double* out, Index out_stride) except -1 nogil:
        cdef Index r, c
        if n_rows < MIN_TILE_ROWS or n_columns < MIN_TILE_COLUMNS:
            for r in range(n_rows):
                for c in range(n_columns):
                    out[r * out_stride + c] = self.count_below(INFINITY, rows[r], columns[c], 0)
                check_interrupt(n_columns * self.words.shape[1])
        else:
            for r in range(n_rows):
                memset(out + r * out_stride, 0, n_columns * sizeof(double))
            self.add_counts(0, self.words.shape[1], rows, n_rows, columns, n_columns, out,
                            out_stride)
        for r in range(n_rows):
            self.divide(rows[r], columns, n_columns, out + r * out_stride)
        return 0

    cdef Index near_pairs(self, Side rows, Side columns, Hit* hits) except -1 nogil:
        """The count in some of the columns is a lower bound, so it serves as the filter.

        The whole block is counted in ever more columns, until so few pairs are still below their
        limits that they are quicker to finish one at a time.
        """
        if rows.count < MIN_TILE_ROWS or columns.count < MIN_TILE_COLUMNS:
            return Space.near_pairs(self, rows, columns, hits)
        cdef Index group = 0, n_groups = self.n_planes.shape[0], n_words = FIRST_WORDS
        cdef Index n_pairs = rows.count * columns.count, count = n_pairs, r, c
        cdef double* tile = <double*>allocate((n_pairs + columns.count) * sizeof(double))
        cdef double* bounds = tile + n_pairs
        cdef double* counts
        memset(tile, 0, n_pairs * sizeof(double))
        try:
            while group < n_groups and SLOWDOWN_ALONE * count > n_pairs:
                group = self.add_counts(group, n_words, rows.items, rows.count, columns.items,
                                        columns.count, tile, columns.count)
                n_words, count = 4 * n_words, 0
                for r in range(rows.count):
                    counts = tile + r * columns.count
                    if self.width > 1:
                        # No pair shares more than all the columns, so this is a lower bound too.
                        for c in range(columns.count):
                            bounds[c] = counts[c] / self.width
                        counts = bounds
                    count += select_hits(counts, rows, r, columns, hits + count)
                    if group < n_groups and SLOWDOWN_ALONE * count > n_pairs:
                        break
            if group < n_groups or self.width > 1 or self.has_blanks:
                return self.finish(group, tile, rows, columns, hits, count)
            return count
        finally:
            deallocate(tile)

    cdef Index finish(self, Index group, const double* tile, Side rows, Side columns, Hit* hits,
                      Index count) except -1 nogil:
        """Count these pairs from that group on, and keep those that are wanted."""
        cdef Index k, a, b, n_kept = 0
        cdef double limit
        cdef Hit hit
        for k in range(count):
            hit = hits[k]
            a, b = rows.items[hit.row], columns.items[hit.column]
            limit = max(rows.limits[hit.row] if rows.limits else 0,
                        columns.limits[hit.column] if columns.limits else 0)
            hit.distance = tile[hit.row * columns.count + hit.column]
            # One more than the limit is beyond it, however the product rounds.
            hit.distance += self.count_below(limit * self.width + 1 - hit.distance, a, b, group)
            self.divide(a, &b, 1, &hit.distance)
            hits[n_kept] = hit
            n_kept += is_wanted(hit, rows, columns)
        check_interrupt(count * self.words.shape[1])
        return n_kept

    cdef Index add_counts(self, Index group, Index n_words, const Index* rows, Index n_rows,
                          const Index* columns, Index n_columns, double* out,
                          Index out_stride) except -1 nogil:
        """Count whole groups from that one on, for at least `n_words`. Returns the next group."""
        cdef Index first, end = min(self.starts[group] + n_words, self.words.shape[1])
        cdef CodeSlab slab
        while self.starts[group] < end:
            first = group
            while (self.starts[group] < end
                   and self.starts[group + 1] - self.starts[first] <= MAX_SLAB_WORDS):
                group += 1
            slab = CodeSlab(&self.words[0, self.starts[first]], self.words.shape[1],
                            &self.n_planes[first], group - first)
            simd().add_mismatches(&slab, rows, n_rows, columns, n_columns, out, out_stride)
            check_interrupt(n_rows * n_columns * (self.starts[group] - self.starts[first]) // 4)
        return group

    cdef inline Index count_below(self, double limit, Index a, Index b,
                                  Index group) noexcept nogil:
        """Count one pair's mismatches from that group on, but stop once they reach the limit."""
        cdef const uint64_t* x = &self.words[a, 0]
        cdef const uint64_t* y = &self.words[b, 0]
        cdef Index count = 0, start, word
        cdef uint64_t differing
        while group < self.n_planes.shape[0] and count < limit:
            start, differing = self.starts[group], 0
            group += 1
            for word in range(start + 1, self.starts[group]):
                differing |= x[word] ^ y[word]
            count += bits_in(differing & x[start] & y[start])
        return count

    cdef inline int divide(self, Index row, const Index* columns, Index n_columns,
                           double* counts) except -1 nogil:
        """Turn a row's counts into its distances."""
        cdef double[PANEL] shared
        cdef Index c
        if not self.has_blanks:
            for c in range(n_columns if self.width > 1 else 0):
                counts[c] /= self.width
            return 0
        for c in range(n_columns):
            if c % PANEL == 0:
                count_shared(&self.present[row, 0], &self.present[0, 0], self.present.shape[1],
                             columns + c, min(n_columns - c, PANEL), shared)
            if not shared[c % PANEL]:
                with gil:
                    raise self.error(*sorted([row, columns[c]]), np.nan)
            counts[c] /= shared[c % PANEL]
        return 0
