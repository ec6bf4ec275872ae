"""Points rounded to 16 bits, whose integer products give lower bounds on their distances.

A centred point x becomes x' = step * q, where q is a vector of integers so short that no dot
product overflows. So |x - y| >= |x' - y'| - |x - x'| - |y - y'|, and

    |x' - y'|^2 = |x'|^2 + |y'|^2 - 2 step_x step_y (q_x . q_y).

The dot product is exact. The rest is done in float32, and is off by less than 2^-21 of
|x'|^2 + |y'|^2, so each of those squares is stored a little short. A point's margin is its
rounding error, plus enough for the root and for underflow. The unit is a little short too, for the
last steps and for the rounding of the float64 distance itself. Nothing here depends on the order
of a floating-point sum that an instruction set could change.
"""

from libc.math cimport frexp, ldexp, sqrt
from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memcpy

from fastlinkage._kernels.base.allocation cimport allocate, deallocate
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport (
    COSINE, EUCLIDEAN, GAP, MARGIN, N_FIELDS, PANEL_WIDTH, SQEUCLIDEAN, SQUARE, SQUARE_OVER_TERMS,
    SQUARE_PLUS_TERMS, STEP, TERM, simd,
)
from fastlinkage._kernels.distance.space cimport TILE_ROWS

import numpy as np

cdef enum:
    TOP_EXPONENT = 20  # of the lengths, after the zoom
    LONGEST = 46340  # the root of 2^31
    CHAINS = 8  # partial sums, which the compiler can keep in a vector

cdef double SLACK = 2.0 ** -20, SHORTEST = 2.0 ** -40, UNDERFLOW = 2.0 ** -50
# Adding and subtracting this rounds to an integer.
cdef double ROUNDER = 1.5 * 2.0 ** 52


def euclidean_dimension(Space space):
    """The points' dimension, if the distances are Euclidean or their squares; otherwise zero."""
    if not isinstance(space, PointSpace):
        return 0
    cdef PointSpace points = space
    if points.kernel.formula not in (EUCLIDEAN, SQEUCLIDEAN, COSINE):
        return 0
    return points.kernel.dimension


def has_square_distances(Space space):
    """Whether the distances are squared gaps between points, times a constant."""
    return euclidean_dimension(space) > 0 and (<PointSpace>space).kernel.formula != EUCLIDEAN


cdef class QuantizedRows(Space):
    """Lower bounds on the distances of the source's `rows`, once `fill` has been called.

    It is fast only for columns that are consecutive. With `in_rdists`, it bounds the squared
    gap of two points' coordinates plus their terms, or for Ward divided by them.
    """

    def __init__(self, PointSpace source, const Index[::1] rows, *,
                 bint in_rdists=False, bint is_ward=False):
        dimension = source.kernel.dimension
        super().__init__(rows.shape[0], source.magnitude, 1.5 + dimension / 64.0)
        self.source = source
        self.rows = rows
        self.longest = LONGEST - 1 - sqrt(dimension) / 2
        cdef bint is_square = source.kernel.formula != EUCLIDEAN
        cdef int exponent
        frexp(sqrt(2 * source.magnitude) if is_square else source.magnitude * source.scale,
              &exponent)
        self.zoom = ldexp(1, TOP_EXPONENT - max(exponent, -400))
        self.layout.n_words = (dimension + 1) // 2
        self.layout.form = SQUARE_OVER_TERMS if is_ward else SQUARE_PLUS_TERMS
        self.layout.unit = (1 - SLACK) / self.zoom / self.zoom
        if not (is_square or in_rdists):
            self.layout.form, self.layout.unit = GAP, (1 - SLACK) / self.zoom
        if not in_rdists:
            self.layout.unit *= 0.5 if source.kernel.formula == COSINE else source.kernel.unit
        allocate_panels(self)
        self.center = source.middle(rows)

    def fill(self, const double[::1] terms, Index first, Index last):
        """Store the points first to last, with their `terms` unless that is None."""
        cdef Index slot, dimension = self.center.shape[0]
        cdef double[::1] point = np.empty(dimension)
        cdef bint has_terms = terms is not None
        with nogil:
            for slot in range(first, last):
                self.source.load(&self.rows[slot], 1, &point[0], dimension, 1)
                self.store(slot, &point[0], NULL, terms[slot] if has_terms else 0)
                check_interrupt(4 * dimension)

    cdef int32_t* words_of(self, Index slot) noexcept nogil:
        return place_in(self.panels, slot, self.layout.n_words + N_FIELDS)

    cdef void store(self, Index slot, double* point, const double* remainder,
                    double term) noexcept nogil:
        """Round `point`, plus `remainder` unless that is NULL. This overwrites `point`."""
        cdef Index k, dimension = self.center.shape[0]
        cdef const double* center = &self.center[0]
        cdef double zoom = self.zoom
        for k in range(dimension):
            point[k] = ((point[k] - center[k]) + (remainder[k] if remainder else 0.0)) * zoom
        cdef double length = length_of(point, dimension)
        cdef double step = <float>(max(length / self.longest, largest_of(point, dimension) / 32766))
        cdef double per_step = 0 if length < SHORTEST else 1 / step
        cdef int32_t* words = self.words_of(slot)
        cdef int32_t rounded
        cdef uint32_t word = 0
        cdef Index square = 0
        for k in range(dimension):
            rounded = <int32_t>((point[k] * per_step + ROUNDER) - ROUNDER)
            point[k] -= rounded * step
            square += rounded * rounded
            word = word | <uint32_t>rounded << 16 if k & 1 else <uint16_t>rounded
            words[(k >> 1) * PANEL_WIDTH] = <int32_t>word
        words += self.layout.n_words * PANEL_WIDTH
        set_field(words, SQUARE, square * step * step * (1 - SLACK))
        set_field(words, STEP, step if per_step else 0)
        set_field(words, MARGIN, length_of(point, dimension) * (1 + SLACK) + length * SLACK
                  + UNDERFLOW)
        if self.layout.form == SQUARE_PLUS_TERMS:
            term *= zoom * zoom
            term = term if term > UNDERFLOW * UNDERFLOW else 0
        set_field(words, TERM, term)

    cdef void copy(self, Index source, Index target) noexcept nogil:
        copy_words(self.words_of(source), self.words_of(target), self.layout.n_words + N_FIELDS)

    cdef int block(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                   double* out, Index out_stride) except -1 nogil:
        cdef const int32_t* band[TILE_ROWS]
        cdef Index top = 0, left, right, height, k
        cdef Index length = self.layout.n_words + N_FIELDS
        # A point has a word in each cache line of its panel, so scattered rows are packed first.
        cdef bint is_packed = n_columns > 2 * PANEL_WIDTH and (
            n_rows > 1 and not 0 < rows[n_rows - 1] - rows[0] < 2 * n_rows)
        cdef int32_t* packed = <int32_t*>allocate(is_packed * TILE_ROWS * length * sizeof(int32_t))
        try:
            while top < n_rows:
                height = min(n_rows - top, TILE_ROWS)
                for k in range(height):
                    band[k] = self.words_of(rows[top + k])
                    if is_packed:
                        band[k] = copy_words(band[k], place_in(packed, k, length), length)
                left = 0
                while left < n_columns:
                    right = left + 1
                    while right < n_columns and columns[right] == columns[right - 1] + 1:
                        right += 1
                    simd().quantized_bounds(
                        &self.layout, band, height, self.panels, columns[left],
                        columns[right - 1] + 1, out + top * out_stride + left, out_stride)
                    left = right
                check_interrupt(height * n_columns * (8 + self.layout.n_words // 4))
                top += height
        finally:
            deallocate(packed)
        return 0


def exported_points(QuantizedRows quantized, const Index[::1] slots):
    """The layout, and a row of words for each of these slots. Both can be pickled."""
    cdef int32_t[:, ::1] words = np.empty((slots.shape[0], quantized.layout.n_words + N_FIELDS),
                                          np.int32)
    cdef const int32_t* stored
    cdef Index row, k
    with nogil:
        for row in range(words.shape[0]):
            stored = quantized.words_of(slots[row])
            for k in range(words.shape[1]):
                words[row, k] = stored[k * PANEL_WIDTH]
    return quantized.layout, np.asarray(words)


def imported_points(QuantizedLayout layout, const int32_t[:, ::1] words):
    """The space of the bounds between points that the quantized rows has exported."""
    cdef QuantizedRows quantized = QuantizedRows.__new__(QuantizedRows)
    Space.__init__(quantized, words.shape[0], 0, 1.5 + layout.n_words / 32.0)
    quantized.layout = layout
    allocate_panels(quantized)
    cdef int32_t* stored
    cdef Index row, k
    with nogil:
        for row in range(words.shape[0]):
            stored = quantized.words_of(row)
            for k in range(words.shape[1]):
                stored[k * PANEL_WIDTH] = words[row, k]
    return quantized


cdef allocate_panels(QuantizedRows quantized):
    n_panels = quantized.size // PANEL_WIDTH + 2
    quantized.memory = np.zeros(
        (n_panels * (quantized.layout.n_words + N_FIELDS) + 1) * PANEL_WIDTH, np.int32)
    quantized.panels = <int32_t*>((<size_t>&quantized.memory[0] + 63) & ~<size_t>63)


cdef inline int32_t* place_in(int32_t* panels, Index slot, Index length) noexcept nogil:
    cdef Index place = slot % PANEL_WIDTH
    return panels + (slot - place) * length + place


cdef inline int32_t* copy_words(const int32_t* source, int32_t* target,
                                Index length) noexcept nogil:
    cdef Index k
    for k in range(length):
        target[k * PANEL_WIDTH] = source[k * PANEL_WIDTH]
    return target


cdef inline void set_field(int32_t* fields, Index field, float value) noexcept nogil:
    memcpy(fields + field * PANEL_WIDTH, &value, sizeof(value))


cdef inline double length_of(const double* point, Index dimension) noexcept nogil:
    cdef double[CHAINS] totals = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef Index run, k, whole = dimension // CHAINS
    cdef double total = 0
    for run in range(whole):
        for k in range(CHAINS):
            totals[k] += point[run * CHAINS + k] * point[run * CHAINS + k]
    for k in range(whole * CHAINS, dimension):
        total += point[k] * point[k]
    for k in range(CHAINS):
        total += totals[k]
    return sqrt(total)


cdef inline double largest_of(const double* point, Index dimension) noexcept nogil:
    cdef double low, high
    simd().extremes64(point, dimension, &low, &high)
    return max(-low, high)
