from fastlinkage._kernels.base.simd cimport Index

cdef enum:
    # A tile of distances of this shape stays in the level 2 cache.
    TILE_ROWS = 96
    TILE_COLUMNS = 256


cdef class Space:
    cdef readonly Index size
    cdef readonly double magnitude  # no distance is far above this
    cdef readonly double cost  # rough operations for one distance
    cdef readonly Index tile_rows
    cdef Index tile_columns

    cdef int block(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                   double* out, Index out_stride) except -1 nogil
    cdef const double* stored_row(self, Index row) noexcept nogil


cdef class Subspace(Space):
    cdef readonly Space whole
    cdef const Index[::1] items


cdef class Sweep:
    # The current stretch: values[k] is the distance from `row` to `start + k`, for k < count.
    cdef Index row, start, count
    cdef const double* values

    cdef Space space
    cdef Index last_row, first_column, last_column
    cdef Index top, bottom, left, right
    cdef Index[::1] row_items, column_items
    cdef double[:, ::1] tile

    cdef int advance(self) except -1 nogil
    cdef Index band(self) noexcept nogil
    cdef int next_tile(self) except -1 nogil
