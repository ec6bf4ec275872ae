"""Points rounded to 16 bits, whose integer products give lower bounds on their distances.

A centred point x becomes x' = step * q, where q is a vector of integers so short that no dot
product overflows. So |x - y| >= |x' - y'| - |x - x'| - |y - y'|, and

    |x' - y'|^2 = |x'|^2 + |y'|^2 - 2 step_x step_y (q_x . q_y).

The dot product is exact. The rest is done in float32, and is off by less than 2^-21 of
|x'|^2 + |y'|^2, so each of those squares is stored a little short. A point's margin is its
rounding error, plus enough for the root and for underflow. The unit is a little short too, for the
last steps and for the rounding of the float64 distance itself. Nothing here depends on the order
of a floating-point sum that an instruction set could change.

Each point has its own step and its own margin, so an outlier loosens only its own bounds. One that
is too far out for float32 is first moved to the nearest point of a ball around the centre. That
brings no two points farther apart, since a ball is convex, so the bounds still hold. Nor does
multiplying a column by a factor below one, which keeps it from dwarfing the other columns.
"""

from libc.math cimport INFINITY, frexp, ldexp, sqrt
from libc.stdint cimport int16_t, int32_t

from fastlinkage._kernels.base.allocation cimport deallocate
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport (
    COSINE, GAP, SQUARE_OVER_TERMS, SQUARE_PLUS_TERMS, Hit, QuantizedFields, Side, simd,
)
from fastlinkage._kernels.distance.space cimport TILE_COLUMNS
from fastlinkage._kernels.filters.records cimport (
    allocate_strip, cache_aligned, copy_record, dot, nearest_integer, new_records,
)

import numpy as np

from fastlinkage._kernels.distance.space import rows_of, whole_of

cdef enum:
    TOP_EXPONENT = 20  # the zoom makes points shorter than 2 to this power
    LONGEST = 46340  # the root of 2^31
    FEW_PAIRS = 256  # a narrow block of no more pairs is not worth transposing a strip for

# SLACK is twice the float32 error above. A point below SHORTEST is stored as zero, and UNDERFLOW
# is added to each margin, since the squares of such lengths are near the least normal float32.
cdef double SLACK = 2.0 ** -20, SHORTEST = 2.0 ** -40, UNDERFLOW = 2.0 ** -50
# The zoom keeps the bulk of the points at least 2^TOP_EXPONENT / MAX_RANGE long, far above
# SHORTEST. Outliers are then moved in to the sphere of radius OUTER, and terms are cut to MAX_TERM.
cdef double MAX_RANGE = 2.0 ** 40, OUTER = 2.0 ** (TOP_EXPONENT + 2), MAX_TERM = 2.0 ** 100


cdef class QuantizedRows(Space):
    """Lower bounds on the distances of a space with a `euclidean_width`, once `fill` has run.

    With `in_rdists`, it bounds the squared gap of two points' coordinates plus their terms, or
    `over_terms` divided by them. The `center`, the `spread` and the `factors` are those of a
    `Frame` in _neighbors/filters.py. Points can be compared only if they were given the same.
    """

    def __init__(self, Space space, const double[::1] center, double spread, factors, *,
                 bint in_rdists=False, bint over_terms=False):
        cdef PointSpace source = whole_of(space)
        self.make_room(space.size, source.kernel.dimension, source.magnitude)
        self.source = source
        self.rows = rows_of(space)
        self.center = np.array(center)  # One that came over the network may be misaligned.
        cdef bint is_square = source.is_squared
        cdef double radius = (sqrt(2 * source.magnitude) if is_square
                              else source.magnitude * source.scale)
        if spread > 0:
            # The floor keeps the squared length of the farthest point within float64.
            radius = max(min(radius, MAX_RANGE * spread), ldexp(radius, -400))
        cdef int exponent
        frexp(radius, &exponent)
        self.zoom = ldexp(1, TOP_EXPONENT - max(exponent, -400))
        self.column_zooms = np.full(self.dimension, self.zoom) * (1 if factors is None else factors)
        self.view.form = SQUARE_OVER_TERMS if over_terms else SQUARE_PLUS_TERMS
        self.view.unit = (1 - SLACK) / self.zoom / self.zoom
        if not (is_square or in_rdists):
            self.view.form, self.view.unit = GAP, (1 - SLACK) / self.zoom
        if not in_rdists:
            self.view.unit *= 0.5 if source.kernel.formula == COSINE else source.kernel.unit

    cdef make_room(self, Index size, Index dimension, double magnitude):
        Space.__init__(self, size, magnitude, 2 + dimension / 40.0)
        self.pair_cost = 50 + dimension / 6.0
        self.tile_rows = TILE_COLUMNS
        self.dimension = dimension
        self.words = new_records(&self.view.records, size, (dimension + 1) // 2)
        self.fields = np.empty((size, sizeof(QuantizedFields) // sizeof(float)), np.float32)
        cdef float[:, ::1] fields = self.fields
        self.view.fields = <QuantizedFields*>&fields[0, 0]

    def __reduce__(self):
        """Only the bounds travel, so a copy cannot store points."""
        return _from_arrays, (self.view.form, self.view.unit, self.dimension, [self.words],
                              [self.fields])

    def take(self, slots):
        """Restrict the bounds to these points."""
        return _from_arrays(self.view.form, self.view.unit, self.dimension, [self.words[slots]],
                            [self.fields[slots]])

    def followed_by(self, *others):
        """Join these points and `others`, which were quantized alike, in one space."""
        cdef QuantizedRows part
        parts = [self, *others]
        if any([part.view.unit != self.view.unit for part in parts]):
            raise ValueError("points that were quantized at another scale cannot be compared")
        return _from_arrays(self.view.form, self.view.unit, self.dimension,
                            [part.words for part in parts], [part.fields for part in parts])

    cdef Looseness looseness(self, const Index* items, Index count) noexcept nogil:
        cdef Looseness result = Looseness(0, 0)
        cdef QuantizedFields own
        cdef Index k
        for k in range(count):
            own = self.view.fields[items[k]]
            result = loosest(result, Looseness(own.margin, own.square))
        if result.square > OUTER * OUTER / 2:
            result.margin = INFINITY  # An outlier may have been moved in by any amount.
        return result

    cdef double min_bound(self, Looseness a, Looseness b, double distance) noexcept nogil:
        """Return the least bound that a pair from two sets can have, if it is this far apart.

        So a pair with a lower bound is certainly closer. The rows must not be `in_rdists`, and
        must have no `factors`.
        """
        cdef bint is_gap = self.view.form == GAP
        cdef double margins = a.margin + b.margin, gap = distance / self.view.unit
        # Rounding the two points can shorten their gap by their margins.
        gap = max((gap if is_gap else sqrt(gap)) * (1 - 8 * SLACK) - margins, 0.0)
        # Its square is then computed a little short, and the margins are taken off on purpose.
        gap = max(sqrt(max(gap * gap - 4 * SLACK * (a.square + b.square), 0.0)) - margins, 0.0)
        return (gap if is_gap else gap * gap) * self.view.unit

    def fill(self, const double[::1] terms, Index first, Index last):
        """Store the points first to last, with their `terms` unless that is None."""
        cdef Index slot, dimension = self.dimension
        cdef double[::1] point = np.empty(dimension)
        cdef bint has_terms = terms is not None
        with nogil:
            for slot in range(first, last):
                self.source.load(&self.rows[slot], 1, &point[0], dimension, 1)
                self.store(slot, &point[0], NULL, terms[slot] if has_terms else 0)
                check_interrupt(4 * dimension)

    cdef void store(self, Index slot, double* point, const double* remainder,
                    double term) noexcept nogil:
        """Round `point`, plus `remainder` unless that is NULL. This overwrites `point`."""
        cdef Index k, dimension = self.dimension
        cdef const double* center = &self.center[0]
        cdef const double* zooms = &self.column_zooms[0]
        cdef double zoom = self.zoom, low, high, rounded
        for k in range(dimension):
            point[k] = ((point[k] - center[k]) + (remainder[k] if remainder else 0.0)) * zooms[k]
        cdef double length = sqrt(dot(point, point, dimension))
        if length > OUTER:
            for k in range(dimension):
                point[k] *= OUTER / length
            length = OUTER
        simd().extremes64(point, dimension, &low, &high)
        # The step keeps the rounded vector shorter than LONGEST, and each coordinate in 16 bits.
        cdef double step = <float>max(length / (LONGEST - 1 - sqrt(dimension) / 2),
                                      max(-low, high) / 32766)
        cdef double per_step = 0 if length < SHORTEST else 1 / step
        cdef int16_t* record = <int16_t*>(self.view.records.words + slot * self.view.records.stride)
        cdef int32_t square = 0
        for k in range(dimension):
            rounded = nearest_integer(point[k] * per_step)
            point[k] -= rounded * step
            record[k] = <int16_t>rounded
        for k in range(dimension):
            square += record[k] * record[k]
        if self.view.form == SQUARE_PLUS_TERMS:
            term *= zoom * zoom
            term = min(term, MAX_TERM) if term > UNDERFLOW * UNDERFLOW else 0
        self.view.fields[slot] = QuantizedFields(
            square * step * step * (1 - SLACK), step if per_step else 0,
            sqrt(dot(point, point, dimension)) * (1 + SLACK) + length * SLACK + UNDERFLOW, term)

    cdef void copy(self, Index source, Index target) noexcept nogil:
        copy_record(&self.view.records, source, target)
        self.view.fields[target] = self.view.fields[source]

    cdef int block(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                   double* out, Index out_stride) except -1 nogil:
        cdef Hit[FEW_PAIRS] hits
        cdef Index k, count = n_rows * n_columns
        if count <= FEW_PAIRS and min(n_rows, n_columns) < 8:
            for k in range(count):
                hits[k] = Hit(k // n_columns, k % n_columns, 0)
            simd().quantized_pairs(&self.view, rows, columns, hits, count)
            for k in range(count):
                out[hits[k].row * out_stride + hits[k].column] = hits[k].distance
            return check_interrupt(count * self.dimension)
        cdef void* room = allocate_strip(&self.view.records)
        simd().quantized_bounds(&self.view, rows, n_rows, columns, n_columns, cache_aligned(room),
                                out, out_stride)
        deallocate(room)
        return check_interrupt((n_rows + 4) * n_columns * (8 + self.dimension // 8))

    cdef int measure_pairs(self, Side rows, Side columns, Hit* hits, Index count) except -1 nogil:
        simd().quantized_pairs(&self.view, rows.items, columns.items, hits, count)
        return check_interrupt(count * self.dimension)


def _from_arrays(form, unit, dimension, words, fields):
    cdef QuantizedRows quantized = QuantizedRows.__new__(QuantizedRows)
    quantized.make_room(sum(map(len, words)), dimension, 0)
    quantized.view.form, quantized.view.unit = form, unit
    np.concatenate(words, out=quantized.words)
    np.concatenate(fields, out=quantized.fields)
    return quantized
