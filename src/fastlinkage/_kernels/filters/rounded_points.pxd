# Making quantized rows out of others, in their zoomed coordinates.

from libc.math cimport sqrt
from libc.stdint cimport int16_t
from libc.string cimport memcpy

from fastlinkage._kernels.base.simd cimport GAP, SQUARE_PLUS_TERMS, Index, Quantized
from fastlinkage._kernels.filters.quantized cimport QuantizedRows


cdef inline int16_t* record_of(const Quantized* points, Index slot) noexcept nogil:
    return <int16_t*>(points.records.words + slot * points.records.stride)


cdef inline void copy_point(const Quantized* source, Index item, Quantized* target,
                            Index slot) noexcept nogil:
    memcpy(record_of(target, slot), record_of(source, item),
           source.records.stride * sizeof(source.records.words[0]))
    target.fields[slot] = source.fields[item]


cdef inline double distance_of(const Quantized* points, double square) noexcept nogil:
    """Turn a lower bound on a squared gap into one on the distance that the points stand for."""
    return (sqrt(square) if points.form == GAP else square) * points.unit


cdef inline double square_of(const Quantized* points, double distance) noexcept nogil:
    """Undo `distance_of`."""
    cdef double ratio = distance / points.unit
    return ratio * ratio if points.form == GAP else ratio


cdef inline QuantizedRows rows_in_squares(Index size, Index dimension, double unit):
    """Make room for zoomed points with terms. Their bounds are squares, times the `unit`."""
    import numpy as np
    cdef QuantizedRows rows = QuantizedRows.__new__(QuantizedRows)
    rows.make_room(size, dimension, 0)
    rows.center, rows.column_zooms = np.zeros(dimension), np.ones(dimension)
    rows.zoom, rows.view.form, rows.view.unit = 1, SQUARE_PLUS_TERMS, unit
    return rows
