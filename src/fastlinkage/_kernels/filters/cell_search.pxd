from fastlinkage._kernels.base.simd cimport MAX_SIFTED, Hit, Index
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.filters.cells cimport Cells, Centers
from fastlinkage._kernels.filters.quantized cimport QuantizedRows


# The current tile. A row is a place among the search's queries, and a column one among the members
# of the open target cells.
cdef struct Tile:
    const Index* rows
    const Index* columns
    Index[MAX_SIFTED] row_items, column_items, row_labels, column_labels
    double[MAX_SIFTED] limits


# The depths of a cell's members towards one plane, less their allowances.
cdef struct Depths:
    const float* values
    float least
    Index first, count  # of the members, as rows or as columns


cdef class CellSearch:
    cdef Space space
    cdef object read
    cdef QuantizedRows points
    cdef const Index[::1] slots  # by row: its place among the points
    cdef Centers centers
    cdef Cells queries, targets
    cdef Index first_cell, last_cell, first_row, n_rows
    cdef Index first_column, n_columns  # of the open target cells
    cdef bint is_symmetric, has_labels
    cdef readonly double work
    cdef double max_work

    cdef double[::1] limits  # by row
    cdef float[::1] reaches
    cdef Index[::1] row_labels, column_labels
    # By the other side's centre. The rows are those of one cell, and the columns all that are open.
    cdef float[:, ::1] row_depths, column_depths
    cdef Index[:, ::1] places
    cdef Tile tile
    cdef Hit[::1] hits

    cdef int take_hits(self, const Hit* hits, Index count) except -1 nogil
    cdef Index label_of(self, Index item) noexcept nogil
    cdef void set_limit(self, Index row, double limit) noexcept nogil

    cdef int search_own_cells(self) except -1 nogil
    cdef int meet_from(self, const Index* rows, Index n_rows, Index diagonal) except -1 nogil
    cdef int search_other_cells(self, Index first, Index last) except -1
    cdef void open_cells(self, Index first, Index last) noexcept nogil
    cdef int meet_near_plane(self, Depths down, Depths across) except -1 nogil
    cdef int meet(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                  bint is_diagonal) except -1 nogil
