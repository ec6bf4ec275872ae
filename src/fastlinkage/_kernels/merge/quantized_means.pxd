from fastlinkage._kernels.base.simd cimport Index, Kernel
from fastlinkage._kernels.distance.candidates cimport Candidates
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.filters.projected cimport ProjectedRows
from fastlinkage._kernels.filters.quantized cimport QuantizedRows
from fastlinkage._kernels.merge.clusters cimport Clusters, Neighbor

cdef enum:
    NONE = -1


# A merge whose mean has yet to be made, by moving that of its `base` part towards the other's.
cdef struct Union:
    Index kept, gone, base
    Index base_record, other_record
    double kept_size, gone_size


cdef class QuantizedMeans(Clusters):
    cdef Space lower_bounds
    cdef QuantizedRows quantized
    cdef ProjectedRows projected
    cdef Candidates lists
    cdef Kernel rdist
    cdef bint sees_only_elders, is_shuffled
    cdef Index[::1] slots, slot_clusters, heirs
    # By cluster: when its list was last revised, and the absorbed part whose list is still to add.
    cdef Index[::1] listed_at, partners
    cdef double least_size
    cdef double[::1] terms
    # Only a union has a record of its mean. A single item is read from the source.
    cdef double[:, ::1] records
    cdef Index[::1] record_of, free_records
    cdef Index n_free
    cdef Union* unions
    cdef unsigned char[::1] union_memory
    cdef readonly Index n_unions

    cdef inline bint is_visible(self, Index other, Index cluster) noexcept nogil:
        return other != cluster and not (
            self.sees_only_elders and self.states[other].formed_at > self.states[cluster].formed_at)

    cdef double* mean_of(self, Index cluster, Index record, double* room) noexcept nogil
    cdef double measure(self, Index cluster, const double* mean, Index other,
                        double* room) noexcept nogil
    cdef bint consult(self, Index cluster, Neighbor* nearest, double* scratch) except -1 nogil
    cdef int revise_list(self, Index cluster) except -1 nogil
    cdef int find_by_scan(self, const Index* clusters, Index count, Neighbor* nearest,
                          double* scratch) except -1 nogil
    cdef int scan(self, const Index* clusters, Index count, Neighbor* nearest,
                  double* scratch) except -1 nogil
    cdef void inherit_lists(self, Index kept, Index gone, double key) noexcept nogil
    cdef void free_parts(self) noexcept nogil
    cdef int make_all_means(self, double* room) except -1 nogil
    cdef int make_mean(self, Union made, double* room) except -1 nogil


cdef inline bint holds(const Index* values, Index count, Index value) noexcept nogil:
    cdef Index k
    for k in range(count):
        if values[k] == value:
            return True
    return False
