from fastlinkage._kernels.base.crew cimport Part
from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.merge.clusters cimport Clusters

cdef enum:
    NO_ROW = -1


# The keys of two clusters of sizes a and b, and where their union's go.
cdef struct Update:
    void* clusters
    double* out
    const double* from_a
    const double* from_b
    double key, a, b


cdef class RowClusters(Clusters):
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

    cdef inline double* row(self, Index row) noexcept nogil:
        return &self.pool[row * self.width]

    cdef double* withdraw(self, Index cluster, double* loose_row) except NULL nogil
    cdef Index unlist(self, Index cluster) noexcept nogil
    cdef Index least_before(self, const double* values, const Index* stamps, Index limit,
                            Index count) except -2 nogil
    cdef int read_singles(self, Index item, double* out) except -1 nogil
    cdef int read_some_singles(self, Index item, double* out, Part part) except -1 nogil
    cdef int read_column(self, Index column, Index first, double* out) except -1 nogil
    cdef int unite_rows(self, Index kept, Index gone, double key, const double* from_kept,
                        const double* from_gone) except -1 nogil
    cdef void update_part(self, const Update* update, Part part) noexcept nogil
    cdef double* new_row(self, Index cluster) noexcept nogil
    cdef int enlist(self, Index kept, Index gone) except -1 nogil
    cdef int drop_dead_columns(self) except -1 nogil
