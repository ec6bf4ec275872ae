from libc.stdint cimport int32_t, int64_t, uint64_t


cdef extern from "simd.h" nogil:
    ctypedef int64_t Index

    enum:
        WIDEST_VECTOR
        LEAF  # points in a leaf of the kd-tree
        PANEL_WIDTH  # points side by side in the quantized rows
        BIT_ROWS  # rows of bits that one row meets at once, so that its words are loaded once

    cpdef enum Formula:
        EUCLIDEAN
        SQEUCLIDEAN
        CITYBLOCK
        CHEBYSHEV
        MINKOWSKI
        HAMMING
        COSINE
        ARC
        PRODUCT  # no distance, but the dot product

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

    # Points that walk a kd-tree together. A lane skips a node whose value it shuns, and one whose
    # box is not within limit + slope * value.
    ctypedef struct Packet:
        const double* columns  # [coordinate, lane], LEAF lanes wide
        Index count
        double[LEAF] limits
        double[LEAF] slopes
        double[LEAF] shunned

    # A quantized point is n_words pairs of 16-bit coordinates, and then these float32 fields.
    ctypedef enum Field:
        SQUARE  # of the rounded point's length
        STEP  # the length of one integer step
        MARGIN  # taken off each gap
        TERM
        N_FIELDS

    ctypedef enum Form:
        GAP
        SQUARE_PLUS_TERMS  # gap ** 2 + terms
        SQUARE_OVER_TERMS  # gap ** 2 / terms

    ctypedef struct QuantizedLayout:
        Index n_words
        Form form
        double unit  # multiplies the form

    ctypedef struct Primitives:
        const char* name

        # `rows` holds one point a row, `columns` one coordinate a row. Each row of `columns`
        # must be readable up to a multiple of WIDEST_VECTOR.
        void (*distances)(
            const Kernel* kernel, const double* rows, Index n_rows, const double* columns,
            Index column_stride, Index n_columns, double* out, Index out_stride) noexcept nogil

        # Turns one point's dot products with others into distances, given the squared lengths. A
        # squared gap that is not above `least_share` of the two squares gives -1. Counts those.
        Index (*finish_products)(
            const Kernel* kernel, double* row, double own, const double* squares,
            double least_share, Index count) noexcept nogil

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
        # Passing `values` as `limits` leaves only `limit`.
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

        # A SUM fold of each row of a tile in turn.
        void (*sum_rows)(
            double* totals, const double* tile, const double* weights, Index n_rows, double scale,
            Index count) noexcept nogil

        # totals += (weights + weight) * (values * scale) ** 2
        void (*add_squares)(
            double* totals, const double* values, const double* weights, double weight,
            double scale, Index count) noexcept nogil

        # One bit for each lane that must enter a node: its low corner, high corner and value.
        unsigned (*lanes_near_box)(
            const Kernel* rdist, const Packet* packet, const double* box) noexcept nogil
        # Measures a point, whose coordinates are LEAF apart, against a leaf. Returns one bit
        # for each place below `limit`. An empty place is infinitely far.
        unsigned (*leaf_rdists)(
            const Kernel* rdist, const double* point, const double* leaf, double limit,
            double* out) noexcept nogil
        # The first least of LEAF rdists, or -1 if none is below `limit`.
        Index (*least_of_leaf)(const double* rdists, double limit) noexcept nogil
        # One bit for each of LEAF places whose value is below its limit times `factor`.
        unsigned (*places_below)(
            const double* values, const double* limits, double factor) noexcept nogil

        # `panels` is [panel, word, PANEL_WIDTH], and each of `rows` points to the first word of
        # a point in such an array. Measures them against the slots first to last.
        void (*quantized_bounds)(
            const QuantizedLayout* layout, const int32_t** rows, Index n_rows,
            const int32_t* panels, Index first, Index last, double* out,
            Index out_stride) noexcept nogil

        # out[k] is the number of bits set in both `row` and others[k]. Both arrays must be
        # filled up to a multiple of BIT_ROWS.
        void (*count_shared)(
            const uint64_t* row, const uint64_t** others, Index n_others, Index n_words,
            double* out) noexcept nogil


cdef const Primitives* simd() noexcept nogil
