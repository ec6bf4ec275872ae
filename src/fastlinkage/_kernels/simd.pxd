from libc.stdint cimport int64_t


cdef extern from "simd.h" nogil:
    ctypedef int64_t Index

    enum:
        WIDEST_VECTOR

    cpdef enum Formula:
        EUCLIDEAN
        SQEUCLIDEAN
        CITYBLOCK
        CHEBYSHEV
        MINKOWSKI
        HAMMING
        JACCARD
        COSINE
        ARC

    ctypedef struct Kernel:
        Formula formula
        Index dimension
        double p  # Minkowski's exponent
        double unit  # multiplies Euclidean distances, to undo a scaling of the coordinates

    ctypedef enum Fold:
        LEAST  # min(total, value)
        GREATEST  # max(total, value)
        SUM  # total + weight * value * scale
        LEAST_PLUS  # min(total, value + weight)

    ctypedef struct Primitives:
        const char* name

        # `rows` holds one point a row, `columns` one coordinate a row. Each row of `columns`
        # must be readable up to a multiple of WIDEST_VECTOR.
        void (*distances)(
            const Kernel* kernel, const double* rows, Index n_rows, const double* columns,
            Index column_stride, Index n_columns, double* out, Index out_stride) noexcept nogil

        # Both are NaN if any value is not finite.
        void (*extremes64)(
            const double* values, Index count, double* low, double* high) noexcept nogil
        void (*extremes32)(
            const float* values, Index count, double* low, double* high) noexcept nogil

        # The first least value, or -1 if none is below infinity.
        Index (*argmin)(const double* values, Index count) noexcept nogil
        # The same, among the places whose stamp is below `limit`.
        Index (*argmin_before)(
            const double* values, const Index* stamps, Index limit, Index count) noexcept nogil

        # Lists the places whose value is below `limit` or their own limit, and returns how
        # many. Unless `labels` is NULL, the places that carry `label` are left out.
        Index (*select_below)(
            const double* values, const double* limits, double limit, const Index* labels,
            Index label, Index count, Index* out) noexcept nogil

        # Inserts after any equal values and drops the last. values[-1] must be -inf.
        void (*insert_sorted)(
            double* values, Index* tags, Index count, double value, Index tag) noexcept nogil

        # Lowers `best` to `values`, and sets the tag of each place that it lowers.
        void (*relax)(
            double* best, Index* tags, const double* values, Index tag, Index count) noexcept nogil

        void (*fold)(
            Fold how, double* totals, const double* values, double weight, double scale,
            Index count) noexcept nogil

        # totals += (weights + weight) * (values * scale) ** 2
        void (*add_squares)(
            double* totals, const double* values, const double* weights, double weight,
            double scale, Index count) noexcept nogil


cdef const Primitives* simd() noexcept nogil
