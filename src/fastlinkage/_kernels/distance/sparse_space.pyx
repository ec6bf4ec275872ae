"""Distances between sparse rows.

A distance is the two rows' sizes, less what their shared columns have in common, so an index of
a few rows by column finds many distances from few operations. Where that subtraction would lose
digits, the pair is measured column by column. Either way the sums run in the order of the
columns, so a distance depends neither on which row comes first nor on the tile.
"""

cimport cython
from libc.math cimport fabs, frexp, ldexp, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memset

from fastlinkage._kernels.base.allocation cimport allocate, deallocate
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.space cimport TILE_ROWS, Space

import numpy as np


cpdef enum SparseFormula:
    BRAYCURTIS  # of values that are not negative
    CITYBLOCK
    COSINE
    EUCLIDEAN
    JACCARD
    SQEUCLIDEAN


cdef enum:
    BAND_ENTRIES = 1 << 15  # keeps the index of a band in the cache
    MOST_CANCELLATION = 8  # a difference may be this many times smaller than its terms


cdef struct Posting:
    Index column
    Index place  # of its row in the band
    double value


cdef struct Band:
    # The entries of a few rows. Those of one column lie together in one bucket.
    const Index* items
    Index count
    int shift
    Index* bucket_starts
    Posting* postings


cdef inline Index bucket_of(const Band* band, Index column) noexcept nogil:
    return (<uint64_t>column * 0x9E3779B97F4A7C15ULL) >> band.shift


@cython.final
cdef class SparseSpace(Space):
    """Compressed rows, each with ascending columns and no zeros.

    Values are multiplied by `scale`, a power of two that keeps their squares in range.
    """

    cdef const Index[::1] starts, columns
    cdef double[::1] values
    cdef double[::1] sizes  # each row's sum of squares or, for cityblock, of absolute values
    cdef SparseFormula formula
    cdef bint is_cityblock  # or a ratio of it
    cdef double unit

    def __init__(self, const Index[::1] starts, const Index[::1] columns, values,
                 SparseFormula formula, double magnitude, double scale=1):
        cdef Index n = starts.shape[0] - 1, row, k
        super().__init__(n, magnitude, 8 + starts[n] / (4.0 * n))
        self.starts = starts
        self.columns = columns
        self.formula = formula
        self.is_cityblock = formula == CITYBLOCK or formula == BRAYCURTIS
        self.unit = 1 / scale
        self.values = np.ones(len(values)) if formula == JACCARD else values * scale
        self.sizes = np.zeros(n)
        cdef double value
        with nogil:
            for row in range(n):
                if formula == COSINE:
                    normalize(&self.values[starts[row]], self.length(row))
                for k in range(starts[row], starts[row + 1]):
                    value = self.values[k]
                    self.sizes[row] += fabs(value) if self.is_cityblock else value * value
                check_interrupt(4 * self.length(row))

    cdef inline Index length(self, Index item) noexcept nogil:
        return self.starts[item + 1] - self.starts[item]

    cdef int block(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                   double* out, Index out_stride) except -1 nogil:
        # Indexing a row costs more than looking it up.
        if n_rows <= n_columns:
            return self.fill(rows, n_rows, out_stride, columns, n_columns, 1, out)
        return self.fill(columns, n_columns, 1, rows, n_rows, out_stride, out)

    cdef int fill(self, const Index* indexed, Index n_indexed, Index indexed_stride,
                  const Index* others, Index n_others, Index other_stride,
                  double* out) except -1 nogil:
        cdef double[TILE_ROWS] common
        cdef Band band
        cdef Index first = 0, other, place
        while first < n_indexed:
            self.index_band(indexed + first, n_indexed - first, &band)
            try:
                for other in range(n_others):
                    self.find_common(&band, others[other], common)
                    for place in range(band.count):
                        out[(first + place) * indexed_stride + other * other_stride] = (
                            self.distance(band.items[place], others[other], common[place]))
                    check_interrupt(band.count * (1 + self.length(others[other])))
            finally:
                deallocate(band.bucket_starts)
            first += band.count
        return 0

    cdef int index_band(self, const Index* items, Index most, Band* band) except -1 nogil:
        """Index the first few items by a counting sort. The caller frees `bucket_starts`."""
        cdef Index count = 0, n_entries = 0, n_buckets = 1024, place, bucket, k
        while count < min(most, TILE_ROWS) and n_entries < BAND_ENTRIES:
            n_entries += self.length(items[count])
            count += 1
        band.items, band.count, band.shift = items, count, 64 - 10
        while n_buckets < 2 * n_entries:
            n_buckets *= 2
            band.shift -= 1
        cdef Index* ends = <Index*>allocate(
            (n_buckets + 1) * sizeof(Index) + n_entries * sizeof(Posting))
        band.bucket_starts, band.postings = ends, <Posting*>(ends + n_buckets + 1)
        memset(ends, 0, (n_buckets + 1) * sizeof(Index))
        for place in range(count):
            for k in range(self.starts[items[place]], self.starts[items[place] + 1]):
                ends[bucket_of(band, self.columns[k])] += 1
        for bucket in range(n_buckets):
            ends[bucket + 1] += ends[bucket]
        # Filling each bucket from its end leaves its start behind.
        for place in range(count):
            for k in range(self.starts[items[place]], self.starts[items[place] + 1]):
                bucket = bucket_of(band, self.columns[k])
                ends[bucket] -= 1
                band.postings[ends[bucket]] = Posting(self.columns[k], place, self.values[k])
        return 0

    cdef inline void find_common(self, const Band* band, Index item,
                                 double* common) noexcept nogil:
        """The item's dot product with each row of the band, or its like for cityblock."""
        cdef bint is_cityblock = self.is_cityblock
        cdef Index column, bucket, k, p
        cdef const Posting* posting
        cdef double value
        memset(common, 0, band.count * sizeof(double))
        for k in range(self.starts[item], self.starts[item + 1]):
            column, value = self.columns[k], self.values[k]
            bucket = bucket_of(band, column)
            for p in range(band.bucket_starts[bucket], band.bucket_starts[bucket + 1]):
                posting = band.postings + p
                if posting.column != column:
                    continue
                if not is_cityblock:
                    common[posting.place] += value * posting.value
                elif (value > 0) == (posting.value > 0):
                    common[posting.place] += min(fabs(value), fabs(posting.value))

    cdef inline double distance(self, Index a, Index b, double common) noexcept nogil:
        # Unit rows have size one exactly, which puts rows that share nothing at one distance.
        cdef double sizes = 2 if self.formula == COSINE else self.sizes[a] + self.sizes[b]
        cdef double gap = sizes - 2 * common
        if self.formula == JACCARD:
            return gap / max(sizes - common, 1.0)
        # Negated, so that it also catches sizes that overflowed.
        if not gap * MOST_CANCELLATION > sizes:
            gap = self.summed_gaps(a, b)
        if self.formula == BRAYCURTIS:
            return gap / sizes if gap else 0
        if self.formula == COSINE:
            return min(gap / 2, 2.0)
        return sqrt(gap) * self.unit if self.formula == EUCLIDEAN else gap

    cdef double summed_gaps(self, Index a, Index b) noexcept nogil:
        cdef Index i = self.starts[a], i_end = self.starts[a + 1]
        cdef Index j = self.starts[b], j_end = self.starts[b + 1]
        cdef bint in_a, in_b
        cdef double gap, total = 0
        while i < i_end or j < j_end:
            in_a = j == j_end or (i < i_end and self.columns[i] <= self.columns[j])
            in_b = i == i_end or (j < j_end and self.columns[j] <= self.columns[i])
            gap = (self.values[i] if in_a else 0) - (self.values[j] if in_b else 0)
            total += fabs(gap) if self.is_cityblock else gap * gap
            i += in_a
            j += in_b
        return total


cdef void normalize(double* values, Index count) noexcept nogil:
    """Scale to length one, by way of a power of two that keeps the squares in range."""
    cdef double largest = 0, total = 0, scale
    cdef int exponent
    cdef Index k
    for k in range(count):
        largest = max(largest, fabs(values[k]))
    frexp(largest, &exponent)
    scale = ldexp(1, min(-exponent, 1000))
    for k in range(count):
        values[k] *= scale
        total += values[k] * values[k]
    scale = 1 / sqrt(total)
    for k in range(count):
        values[k] *= scale
