"""Points rounded to 8 bits along a few axes, which rule out most pairs without leaving registers.

Let x be a quantized point, h its projection on some orthonormal axes, t the length of the rest, and
c the projection rounded to 8 bits. Then |x - y|^2 >= |h_x - h_y|^2 + (t_x - t_y)^2, so with

    V = |c_x - c_y|^2 + (t_x - t_y)^2 = |c_x|^2 + t_x^2 + |c_y|^2 + t_y^2 - 2 (c_x . c_y + t_x t_y),

the gap g that the quantized rows give is at least sqrt(V) - e_x - e_y. A point's error e adds up
its rounding, the distortion of axes that are not quite orthonormal, its quantized margin, and
2^-9 of its length for all that is done in float32. Young's inequality removes the root:

    (1 + d) g^2 >= V - 2 (1 + 1 / d) (e_x^2 + e_y^2).

So each point stores its share of the right side, and a pair costs one integer dot product and a
comparison. A pair that fails it is also ruled out by the quantized rows, whatever the axes are.
"""

from libc.math cimport sqrt
from libc.stdint cimport int8_t, int16_t

from fastlinkage._kernels.base.allocation cimport deallocate
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport (
    LARGEST_BYTE, SQUARE_PLUS_TERMS, Form, Hit, ProjectedFields, QuantizedFields, Side, simd,
)
from fastlinkage._kernels.filters.records cimport (
    allocate_strip, cache_aligned, copy_record, dot, nearest_integer, new_records, padded_words,
)

import numpy as np

# Young's d is best at the ratio of the errors to the gaps that matter.
cdef double YOUNG = 1.0 / 32
# FLOAT_ERROR is the 2^-9 above. SLACK covers a few roundings in float32, and the 2^-20 by which a
# quantized square is stored short. A step below SHORTEST could underflow, and is stored as zero.
cdef double FLOAT_ERROR = 2.0 ** -9, SLACK = 2.0 ** -18, SHORTEST = 2.0 ** -40


def orthonormalize(double[:, ::1] vectors):
    """Apply modified Gram-Schmidt in place. A row that depends on earlier ones may become zero."""
    cdef Index row, earlier, k, dimension = vectors.shape[1]
    cdef double* x
    cdef const double* y
    cdef double factor
    with nogil:
        for row in range(vectors.shape[0]):
            x = &vectors[row, 0]
            for earlier in range(row):
                y = &vectors[earlier, 0]
                factor = dot(x, y, dimension)
                for k in range(dimension):
                    x[k] -= factor * y[k]
            factor = sqrt(dot(x, x, dimension))
            factor = 1 / factor if factor > 0 else 0
            for k in range(dimension):
                x[k] *= factor
            check_interrupt(row * dimension)


cdef class ProjectedRows(Filter):
    """A filter for rows that are quantized `like` these.

    Without `axes`, every column is kept. Otherwise their rows of int16, times `axis_step`, have a
    Gram matrix that is within `distortion` of the identity, in the spectral norm.
    """

    def __init__(self, Index size, QuantizedRows like, axes=None, double axis_step=1,
                 double distortion=0):
        make_room(self, size, like.dimension if axes is None else len(axes), like.view.form,
                  like.view.unit)
        self.axis_step = axis_step
        self.distortion = distortion
        if axes is not None:
            self.arrays.append(words := new_records(&self.axes, self.width,
                                                    like.view.records.n_words))
            words.view(np.int16)[:, :like.dimension] = axes

    def __reduce__(self):
        """The axes do not travel, so a copy cannot store points."""
        return _from_arrays, (self.view.form, self.view.unit, self.width, [self.arrays[:2]])

    def take(self, slots):
        """Restrict the filter to these points."""
        return _from_arrays(self.view.form, self.view.unit, self.width,
                            [[array[slots] for array in self.arrays[:2]]])

    def followed_by(self, *others):
        """Join these points and `others`, which were projected alike, in one filter."""
        cdef ProjectedRows part
        parts = [self, *others]
        if any([part.view.unit != self.view.unit for part in parts]):
            raise ValueError("points that were quantized at another scale cannot be compared")
        return _from_arrays(self.view.form, self.view.unit, self.width,
                            [part.arrays[:2] for part in parts])

    def fill(self, QuantizedRows quantized, Index shift, Index first, Index last):
        """Store the quantized points first to last, each `shift` slots further on."""
        cdef double[::1] room = np.empty(2 * padded_words(self.width))
        cdef Index place
        with nogil:
            for place in range(first, last):
                self.store(shift + place, quantized, place, &room[0])
                check_interrupt(self.width * (4 + self.axes.n_words // 4))

    cdef void store(self, Index slot, QuantizedRows quantized, Index place,
                    double* room) noexcept nogil:
        """Project the quantized point at `place`. `room` holds twice the padded width."""
        cdef QuantizedFields own = quantized.view.fields[place]
        cdef const int32_t* point = (quantized.view.records.words
                                     + place * quantized.view.records.stride)
        cdef int32_t* products = <int32_t*>(room + self.width)
        cdef Index k, width = self.width
        cdef double low, high, rounded, unit = own.step * self.axis_step
        cdef double square = own.square * (1 + SLACK), min_tail = 0, max_tail = 0
        if self.axes.words:
            simd().project(point, &self.axes, width, products)
            for k in range(width):
                room[k] = products[k] * unit
            # The squared length of the rest is known only to within the distortion.
            max_tail = square * (1 + self.distortion) - dot(room, room, width)
            min_tail = max(0.0, max_tail - 2 * square * (self.distortion + SLACK))
        else:
            for k in range(width):
                room[k] = (<const int16_t*>point)[k] * unit

        simd().extremes64(room, width, &low, &high)
        cdef double step = <float>(max(-low, high) / LARGEST_BYTE)
        step = step if step > SHORTEST else 0
        cdef double per_step = 1 / step if step else 0
        cdef int8_t* record = <int8_t*>(self.view.records.words + slot * self.view.records.stride)
        for k in range(width):
            rounded = nearest_integer(room[k] * per_step)
            room[k] -= rounded * step
            record[k] = <int8_t>rounded
        cdef int32_t total = 0, squares = 0
        for k in range(width):
            total += record[k]
            squares += record[k] * record[k]
        cdef double error = (sqrt(dot(room, room, width)) + own.margin * (1 + FLOAT_ERROR)
                             + sqrt(square) * (self.distortion + FLOAT_ERROR))
        cdef double share = squares * step * step + min_tail - 2 * (1 + 1 / YOUNG) * error * error
        if self.view.form == SQUARE_PLUS_TERMS:
            share += (1 + YOUNG) * (1 - SLACK) * own.term
        self.view.fields[slot] = ProjectedFields(share / 2, step, sqrt(max(max_tail, 0.0)),
                                                 own.term, total)

    cdef void copy(self, Index source, Index target) noexcept nogil:
        copy_record(&self.view.records, source, target)
        self.view.fields[target] = self.view.fields[source]

    cdef Index near_pairs(self, Side rows, Side columns, Hit* hits) except -1 nogil:
        cdef void* room = allocate_strip(&self.view.records)
        cdef Index count = simd().projected_survivors(&self.view, &rows, &columns,
                                                      cache_aligned(room), hits)
        deallocate(room)
        check_interrupt((rows.count + 8) * columns.count * (1 + self.width // 32))
        return count


cdef make_room(ProjectedRows rows, Index size, Index width, Form form, double unit):
    rows.size, rows.cost = size, 0.5 + width / 70.0
    rows.width, rows.view.form, rows.view.unit = width, form, unit
    rows.view.widening = (1 + YOUNG) * (1 + SLACK) / 2
    rows.arrays = [np.empty((size, sizeof(ProjectedFields)), np.uint8),
                   new_records(&rows.view.records, size, (width + 3) // 4)]
    cdef unsigned char[:, ::1] fields = rows.arrays[0]
    rows.view.fields = <ProjectedFields*>&fields[0, 0]


def _from_arrays(form, unit, width, parts):
    """Each part is the fields and the words of some points."""
    cdef ProjectedRows projected = ProjectedRows.__new__(ProjectedRows)
    make_room(projected, sum([len(fields) for fields, _ in parts]), width, form, unit)
    for array, pieces in zip(projected.arrays, zip(*parts)):
        np.concatenate(pieces, out=array)
    return projected
