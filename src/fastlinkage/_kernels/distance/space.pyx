"""Sources of distance, and the walk over all their pairs."""

from fastlinkage._kernels.base.allocation cimport allocate, deallocate
from fastlinkage._kernels.base.interrupt cimport check_interrupt

import numpy as np

cdef enum:
    LEAST_BAND = 24


cdef class Space:
    """Items numbered from zero, with a symmetric, finite, non-negative distance.

    A subclass implements `block`, which several threads may call at once.
    """

    def __init__(self, Index size, double magnitude, double cost):
        self.size = size
        self.magnitude = magnitude
        self.cost = cost
        self.tile_rows = TILE_ROWS
        self.tile_columns = TILE_COLUMNS

    cdef int block(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                   double* out, Index out_stride) except -1 nogil:
        """Write the distance from rows[r] to columns[c] at out[r * out_stride + c]."""
        with gil:
            raise NotImplementedError

    cdef const double* stored_row(self, Index row) noexcept nogil:
        """An array with the distance to each j > row at [j], or NULL if none is in memory."""
        return NULL

    def distances(self, const Index[::1] rows, const Index[::1] columns):
        """The matrix of distances from the items `rows` to the items `columns`."""
        result = np.empty((rows.shape[0], columns.shape[0]))
        cdef double[:, ::1] out = result
        if result.size:
            with nogil:
                self.block(&rows[0], rows.shape[0], &columns[0], columns.shape[0],
                           &out[0, 0], columns.shape[0])
        return result


cdef class Subspace(Space):
    """The chosen items of another space, in the given order."""

    def __init__(self, Space whole, items):
        super().__init__(len(items), whole.magnitude, whole.cost)
        if isinstance(whole, Subspace):
            whole, items = whole.whole, np.take(whole.chosen, items)
        self.whole = whole
        self.items = items
        self.tile_rows = whole.tile_rows
        self.tile_columns = whole.tile_columns

    @property
    def chosen(self):
        return np.asarray(self.items)

    cdef int block(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                   double* out, Index out_stride) except -1 nogil:
        cdef Index* items = <Index*>allocate((n_rows + n_columns) * sizeof(Index))
        cdef Index k
        try:
            for k in range(n_rows):
                items[k] = self.items[rows[k]]
            for k in range(n_columns):
                items[n_rows + k] = self.items[columns[k]]
            self.whole.block(items, n_rows, items + n_rows, n_columns, out, out_stride)
        finally:
            deallocate(items)
        return 0


def whole_of(Space space):
    """The space that this one is part of, or itself."""
    return space.whole if isinstance(space, Subspace) else space


def rows_of(Space space):
    """Which items of `whole_of(space)` the space holds."""
    return space.chosen if isinstance(space, Subspace) else np.arange(space.size, dtype=np.int64)


cdef class CallbackSpace(Space):
    """Distances from a Python function of two arrays of items.

    With `by_row`, sweeps ask for one row at a time, and so for no pair twice.
    """

    cdef object function

    def __init__(self, Index size, double magnitude, double cost, function, bint by_row):
        super().__init__(size, magnitude, cost)
        self.function = function
        if by_row:
            self.tile_rows = 1

    cdef int block(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                   double* out, Index out_stride) except -1 nogil:
        cdef const double[:, :] values
        cdef Index r, c
        if n_rows == 0 or n_columns == 0:
            return 0
        with gil:
            values = self.function(np.array(<const Index[:n_rows]>rows),
                                   np.array(<const Index[:n_columns]>columns))
            for r in range(n_rows):
                for c in range(n_columns):
                    out[r * out_stride + c] = values[r, c]
        return check_interrupt(n_rows * n_columns * <Index>self.cost)


cdef class Sweep:
    """Visits the pairs i < j of a range of rows and a range of columns, a stretch at a time.

    The stretches of a row come from left to right, and those of a column from top to bottom.
    """

    def __init__(self, Space space, Index first_row, Index last_row,
                 Index first_column, Index last_column):
        self.space = space
        self.last_row = min(last_row, last_column - 1)
        self.first_column = first_column
        self.last_column = last_column
        self.row = self.top = self.bottom = first_row
        self.right = last_column
        if space.stored_row(0) == NULL:
            n_rows = max(1, min(space.tile_rows, last_row - first_row))
            n_columns = max(1, min(space.tile_columns, last_column - first_column))
            self.row_items = np.empty(n_rows, np.int64)
            self.column_items = np.empty(n_columns, np.int64)
            self.tile = np.empty((n_rows, n_columns))

    cdef int advance(self) except -1 nogil:
        """Move to the next stretch. Returns 0 after the last."""
        self.row += 1
        if self.row >= min(self.bottom, self.right - 1) and not self.next_tile():
            return 0
        self.start = max(self.left, self.row + 1)
        self.count = self.right - self.start
        self.values = self.space.stored_row(self.row)
        if self.values == NULL:
            self.values = &self.tile[self.row - self.top, self.start - self.left]
        else:
            self.values += self.start
            check_interrupt(self.count)
        return 1

    cdef Index band(self) noexcept nogil:
        """How many rows to take. On the diagonal, half the square of that number is wasted."""
        if self.left > self.top + 1:
            return self.tile.shape[0]
        return min(self.tile.shape[0], max(LEAST_BAND, (self.last_column - self.left) // 4 & -8))

    cdef int next_tile(self) except -1 nogil:
        cdef bint stored = self.space.stored_row(0) != NULL
        cdef Index k
        if self.right < self.last_column:
            self.left = self.right
        elif self.bottom < self.last_row:
            self.top = self.bottom
            self.left = max(self.first_column, self.top + 1)
            self.bottom = self.last_row if stored else min(self.top + self.band(), self.last_row)
        else:
            return 0
        self.row = self.top
        if stored:
            return 1
        self.right = min(self.left + self.tile.shape[1], self.last_column)
        for k in range(self.bottom - self.top):
            self.row_items[k] = self.top + k
        for k in range(self.right - self.left):
            self.column_items[k] = self.left + k
        self.space.block(&self.row_items[0], self.bottom - self.top, &self.column_items[0],
                         self.right - self.left, &self.tile[0, 0], self.tile.shape[1])
        return 1
