"""Clusters with Lance-Williams rows, for the heap."""

from libc.stdint cimport INT64_MAX
from libc.string cimport memmove

from fastlinkage._kernels.clusters cimport Clusters, Neighbor
from fastlinkage._kernels.lance_williams cimport Keys, Method, to_key, update_row
from fastlinkage._kernels.pulse cimport spend
from fastlinkage._kernels.simd cimport Index, simd
from fastlinkage._kernels.space cimport Space

import numpy as np

cdef enum:
    NO_ROW = -1


cpdef Index pool_size(Index n_items) noexcept:
    """The most doubles that the rows ever fill.

    After t merges there are at most t rows, each at most 4 (n - t) / 3 wide.
    """
    return n_items * n_items // 3 + 4 * n_items


cdef class RowClusters(Clusters):
    """A merged cluster has a row of keys to the clusters that were alive when it formed.

    Nothing is ever written to a column, or to the space: the key of a pair is in the row of
    its younger cluster, and two single items read theirs from the space. `find` looks only at
    older clusters, which for a single item means the later single items.
    """

    cdef Space space
    cdef double[::1] pool
    cdef double[:, ::1] loose_rows  # two for single items, one for reading the space
    cdef Index width, n_rows, n_free, n_singles, n_merged

    cdef Index[::1] column_of, row_of, is_merged  # by cluster
    cdef Index[::1] column_cluster, column_formed_at
    cdef double[::1] column_sizes
    cdef Index[::1] singles, single_columns  # ascending
    cdef Index[::1] merged_columns, merged_rows  # oldest first
    cdef Index[::1] free_rows, row_cluster

    def __init__(self, Space space, Method method, sizes):
        super().__init__(method, sizes, space.magnitude)
        n = self.width = self.n_singles = space.size
        self.space = space
        self.search_cost = n / 8.0 if space.stored_row(0) != NULL else space.cost * n / 2
        self.scratch_bytes = n * sizeof(double)
        self.pool = np.empty(pool_size(n))
        self.loose_rows = np.zeros((3, n))
        self.column_sizes = self.sizes.copy()

        cdef Index[:, ::1] table = np.empty((11, n), np.int64)
        cdef Index item
        self.column_of, self.row_of, self.row_cluster = table[0], table[1], table[2]
        self.column_cluster, self.column_formed_at = table[3], table[4]
        self.singles, self.single_columns = table[5], table[6]
        self.merged_columns, self.merged_rows, self.free_rows = table[7], table[8], table[9]
        self.is_merged = table[10]
        for item in range(self.width):
            self.column_of[item] = self.column_cluster[item] = item
            self.singles[item] = self.single_columns[item] = item
            self.row_of[item] = NO_ROW
            self.column_formed_at[item] = self.is_merged[item] = 0

    cdef int find(self, Index cluster, Neighbor* nearest, void* scratch) except -1 nogil:
        cdef const double* values
        cdef Index first, count, best
        if self.row_of[cluster] != NO_ROW:
            values = self.row(self.row_of[cluster])
            best = simd().argmin_before(values, &self.column_formed_at[0],
                                        self.states[cluster].formed_at, self.width)
            if best >= 0:
                nearest[0] = Neighbor(values[best], self.column_cluster[best])
            return spend(self.width)

        values = self.space.stored_row(cluster)
        if values != NULL:
            first, count = cluster + 1, self.n_items - cluster - 1
            best = simd().argmin_before(values + first, &self.is_merged[0] + first, 1, count)
            if best >= 0:
                nearest[0] = Neighbor(to_key(self.keys, values[first + best]), first + best)
            return spend(count)

        first = position(&self.singles[0], self.n_singles, cluster) + 1
        count = self.n_singles - first
        if count > 0:
            values = <double*>scratch
            self.space.block(&cluster, 1, &self.singles[first], count, <double*>scratch, count)
            best = simd().argmin(values, count)
            nearest[0] = Neighbor(to_key(self.keys, values[best]), self.singles[first + best])
        return 0

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        cdef Index column = self.column_of[kept], row
        cdef const double* from_kept = self.withdraw(kept, &self.loose_rows[0, 0])
        cdef const double* from_gone = self.withdraw(gone, &self.loose_rows[1, 0])
        if self.n_free:
            self.n_free -= 1
            row = self.free_rows[self.n_free]
        else:
            row = self.n_rows
            self.n_rows += 1
        update_row(self.method, self.row(row), from_kept, from_gone, key, self.sizes[kept],
                   self.sizes[gone], &self.column_sizes[0], self.width)

        self.row_of[kept] = row
        self.row_cluster[row] = kept
        self.column_formed_at[column] = self.n_merges + 1
        self.column_sizes[column] += self.sizes[gone]
        self.merged_columns[self.n_merged] = column
        self.merged_rows[self.n_merged] = row
        self.n_merged += 1
        if 4 * (self.n_singles + self.n_merged) <= 3 * self.width:
            self.drop_dead_columns()
        return spend(4 * self.width)

    cdef inline double* row(self, Index row) noexcept nogil:
        return &self.pool[row * self.width]

    cdef double* withdraw(self, Index cluster, double* loose_row) except NULL nogil:
        """Take a cluster out of the lists, and return its keys to all that remain."""
        cdef Index column = self.column_of[cluster], row = self.row_of[cluster]
        cdef Index k, younger = 0, width = self.width
        cdef double* out = loose_row
        cdef double* distances = &self.loose_rows[2, 0]
        cdef Keys keys = self.keys
        cdef Index* columns
        if row == NO_ROW:
            columns = &self.single_columns[0]
            k = position(&self.singles[0], self.n_singles, cluster)
            remove(&self.singles[0], self.n_singles, k)
            remove(columns, self.n_singles, k)
            self.n_singles -= 1
            self.is_merged[cluster] = True
            self.space.block(&cluster, 1, &self.singles[0], self.n_singles, distances, 0)
            for k in range(self.n_singles):
                out[columns[k]] = to_key(keys, distances[k])
        else:
            out = self.row(row)
            younger = self.n_merged - 1
            while self.merged_rows[younger] != row:
                younger -= 1
            remove(&self.merged_columns[0], self.n_merged, younger)
            remove(&self.merged_rows[0], self.n_merged, younger)
            self.n_merged -= 1
            self.free_rows[self.n_free] = row
            self.n_free += 1
            self.row_cluster[row] = NO_ROW

        cdef const double* in_column = &self.pool[column]
        cdef const Index* rows = &self.merged_rows[0]
        columns = &self.merged_columns[0]
        for k in range(younger, self.n_merged):
            out[columns[k]] = in_column[rows[k] * width]
        self.column_formed_at[column] = INT64_MAX
        return out

    cdef int drop_dead_columns(self) except -1 nogil:
        """Repack the rows in place. Every entry moves towards the start of the pool."""
        cdef Index* old_columns = &self.free_rows[0]  # no row stays free
        cdef Index k, row, cluster, width = 0, n_rows = 0
        cdef const double* source
        cdef double* target
        for k in range(self.n_merged):
            self.merged_rows[k] = self.column_cluster[self.merged_columns[k]]
        for k in range(self.width):
            if self.column_formed_at[k] != INT64_MAX:
                cluster = self.column_cluster[width] = self.column_cluster[k]
                self.column_formed_at[width] = self.column_formed_at[k]
                self.column_sizes[width] = self.column_sizes[k]
                self.column_of[cluster] = width
                old_columns[width] = k
                width += 1
        for row in range(self.n_rows):
            cluster = self.row_cluster[row]
            if cluster != NO_ROW:
                source, target = self.row(row), &self.pool[n_rows * width]
                for k in range(width):
                    target[k] = source[old_columns[k]]
                self.row_of[cluster] = n_rows
                self.row_cluster[n_rows] = cluster
                n_rows += 1
                spend(width)
        for k in range(self.n_singles):
            self.single_columns[k] = self.column_of[self.singles[k]]
        for k in range(self.n_merged):
            cluster = self.merged_rows[k]
            self.merged_columns[k] = self.column_of[cluster]
            self.merged_rows[k] = self.row_of[cluster]
        self.width, self.n_rows, self.n_free = width, n_rows, 0
        return 0


cdef inline Index position(const Index* ascending, Index count, Index value) noexcept nogil:
    cdef Index first = 0, half
    while count > 1:
        half = count // 2
        first += half if ascending[first + half] <= value else 0
        count -= half
    return first


cdef inline void remove(Index* values, Index count, Index place) noexcept nogil:
    memmove(values + place, values + place + 1, (count - place - 1) * sizeof(Index))
