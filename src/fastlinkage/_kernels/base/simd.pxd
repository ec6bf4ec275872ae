from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t


cdef extern from "simd.h" nogil:
    ctypedef int64_t Index

    enum:
        WIDEST_VECTOR
        LEAF  # points in a leaf of the kd-tree
        RECORD_WORDS  # a record of integer coordinates is padded with zeros to a multiple of this
        STRIP_WIDTH  # records that are transposed together
        MAX_SIFTED  # the most items on a Side, for which `near_pairs` has room on the stack
        LARGEST_BYTE  # of an 8-bit coordinate: AVX2 adds two products in 16 bits
        BIT_ROWS  # rows of bits that one row meets at once, so that its words are loaded once

    # The formulas that kernels tell apart. formulas.h has more, which follow these.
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
        # Flags that make a variant of a formula, which is then equal to none of the above.
        WITH_WEIGHTS
        WITH_BLANKS  # leaves out the coordinates at which either point is NaN; for an angle, -0.0

    # A formula, with everything that it needs besides two points.
    ctypedef struct Kernel:
        Formula formula
        Index dimension
        double p  # Minkowski's exponent
        double unit  # multiplies Euclidean distances, to undo a scaling of the coordinates
        const double* weights  # of each coordinate, if the formula is WITH_WEIGHTS
        double total_weight
        const double* constants  # any others that the formula reads

    enum:
        CARRIED_PER_PAIR  # the most running sums that a pair carries from slab to slab
        LONGEST_SLAB  # of coordinates, for cosine and correlation distance with blanks
        # For Spearman's distance, an entry of a row's order is PER_COLUMN times a column, plus
        # these flags.
        PER_COLUMN
        ENDS_TIE  # the next value is greater
        IS_BLANK  # these come last
        RANK_ROOM  # bytes of scratch memory for each column

    # A range of the coordinates, for rows too wide to load whole.
    ctypedef struct Slab:
        Index first
        Index length
        bint finds_gaps  # Minkowski's formula needs the largest gap of all slabs before it adds
        bint adds
        bint resumes  # from the sums in `carried`
        bint finishes  # and writes the distances; if not, it leaves its sums in `carried`
        double* carried  # for each row, and each column up to a multiple of WIDEST_VECTOR

    # How `fold` combines each total with a value.
    ctypedef enum Fold:
        LEAST  # min(total, value)
        GREATEST  # max(total, value)
        SUM  # total + weight * value * scale
        MIN_PLUS  # min(total, value + weight)

    # Points that walk a kd-tree together. Each node has a box and a value. A lane skips a node
    # whose value is its `shunned` one, or whose box is not within limit + slope * value.
    ctypedef struct Packet:
        const double* columns  # [coordinate, lane], LEAF lanes wide
        Index count
        double[LEAF] limits
        double[LEAF] slopes
        double[LEAF] shunned

    # Turns x into (x * prescale - shift) * postscale.
    ctypedef struct Affine:
        double prescale, shift, postscale

    # The rows or the columns of a block. A pair is wanted if it is below the limit of either of its
    # items, and their labels differ. `limits` may be NULL, and so may the `labels` of both sides.
    ctypedef struct Side:
        const Index* items
        Index count
        const double* limits
        const Index* labels

    # A pair of a block, by its places on the two sides.
    ctypedef struct Hit:
        int32_t row
        int32_t column
        double distance

    # What quantized rows bound. The gap is the Euclidean distance between two points. A point
    # may have a term, such as the variance of the cluster that it is the mean of.
    ctypedef enum Form:
        GAP
        SQUARE_PLUS_TERMS  # gap ** 2 + terms
        SQUARE_OVER_TERMS  # gap ** 2 / terms

    # Rows of integer coordinates, `stride` words apart.
    ctypedef struct Records:
        int32_t* words
        Index n_words
        Index stride

    ctypedef struct QuantizedFields:
        float square  # of the rounded point's length
        float step  # the length of one integer step
        float margin  # taken off each gap
        float term

    ctypedef struct Quantized:
        Records records  # of 16-bit coordinates
        QuantizedFields* fields
        Form form
        double unit  # multiplies the form

    ctypedef struct ProjectedFields:
        float square  # the point's own share of the test in projected.pyx
        float step
        float tail  # no less than the length of what the axes leave out
        float term
        int32_t sum  # of the coordinates

    ctypedef struct Projected:
        Records records  # of 8-bit coordinates
        ProjectedFields* fields
        Form form
        double unit
        double widening  # multiplies a limit, once that is a square

    enum:
        MAX_PLANES  # the most centres in one call of `plane_depths`

    # Some centres of cells. Their factors are for the planes between them and one cell's centre.
    ctypedef struct Planes:
        const Quantized* rows
        const Index* centers
        Index count
        const float* factors

    # Some points of one cell. cells.pyx explains the terms.
    ctypedef struct CellMembers:
        const Index* items
        Index count
        const float* own_squares
        const float* allowances

    # Rows of bits, transposed. Each array must be filled up to MAX_SIFTED places.
    ctypedef struct BitStrip:
        const uint32_t* words  # [word, place], MAX_SIFTED places wide
        Index n_words  # at most 31
        const float* sizes
        const float* slopes

    enum:
        MAX_SLAB_WORDS  # of each row

    # Some groups of 64 columns of codes, in rows that are `stride` words apart. A group is one word
    # that marks the cells that are not blank, and then a word for each bit of its codes.
    ctypedef struct CodeSlab:
        const uint64_t* words
        Index stride
        const uint8_t* n_planes  # the bits of a code, in each group
        Index n_groups

    ctypedef struct Primitives:
        const char* name

        # `rows` holds one point a row, `columns` one coordinate a row. Each row of `columns`
        # must be readable up to a multiple of WIDEST_VECTOR.
        void (*distances)(
            const Kernel* kernel, const double* rows, Index n_rows, const double* columns,
            Index column_stride, Index n_columns, double* out, Index out_stride) noexcept nogil

        # The same bits, a slab at a time. `rows` and `columns` hold only its coordinates.
        void (*slab_distances)(
            const Kernel* kernel, const Slab* slab, const double* rows, Index n_rows,
            const double* columns, Index column_stride, Index n_columns, double* out,
            Index out_stride) noexcept nogil

        # NULL past the last formula, and for a variant that the formula lacks.
        const char* (*formula_name)(Index formula) noexcept nogil

        # The last step of the formula ARC.
        double (*arc)(double squared_chord) noexcept nogil

        # Turns one point's dot products with others into distances, given the squared lengths. A
        # squared gap that is not above `min_share` of the two squares gives -1. Counts those.
        Index (*finish_products)(
            const Kernel* kernel, double* row, double own, const double* squares,
            double min_share, Index count) noexcept nogil

        # These find the minimum and the maximum. Both are NaN if any value is not finite.
        void (*extremes64)(
            const double* values, Index count, double* low, double* high) noexcept nogil
        void (*extremes32)(
            const float* values, Index count, double* low, double* high) noexcept nogil

        # Returns the place of the first minimum, or -1 if no value is below infinity.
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
        # Returns the place of the first minimum of LEAF rdists, or -1 if none is below `limit`.
        Index (*argmin_of_leaf)(const double* rdists, double limit) noexcept nogil
        # One bit for each of LEAF places whose value is below its limit times `factor`.
        unsigned (*places_below)(
            const double* values, const double* limits, double factor) noexcept nogil

        # In these, `room` is aligned to a cache line and holds STRIP_WIDTH records.
        # The lower bounds of a block.
        void (*quantized_bounds)(
            const Quantized* points, const Index* rows, Index n_rows, const Index* columns,
            Index n_columns, void* room, double* out, Index out_stride) noexcept nogil
        # The same bounds, to the bit, for some pairs of a block.
        void (*quantized_pairs)(
            const Quantized* points, const Index* rows, const Index* columns, Hit* hits,
            Index count) noexcept nogil
        # A 16-bit point's dot products with the axes. `out` is padded as a record is.
        void (*project)(
            const int32_t* point, const Records* axes, Index n_axes, int32_t* out) noexcept nogil
        # Lists the pairs that may be wanted, row by row, each at distance zero. Counts them.
        Index (*projected_survivors)(
            const Projected* points, const Side* rows, const Side* columns, void* room,
            Hit* hits) noexcept nogil
        # The place of each point's nearest centre, and their squared gap as quantized.pyx has it.
        void (*nearest_centers)(
            const Quantized* points, const Index* items, Index count, const Planes* planes,
            void* room, Index* places, double* squares) noexcept nogil
        # For each centre, writes a row of (squared gap - own square) * factor - allowance, and the
        # least of that row. A row is padded to a multiple of STRIP_WIDTH.
        void (*plane_depths)(
            const Quantized* points, const CellMembers* members, const Planes* planes, void* room,
            float* out, Index out_stride, float* least) noexcept nogil
        # Lists the places of such a padded row that are below the limit. Counts them.
        Index (*select_singles)(
            const float* values, float limit, Index count, Index* out) noexcept nogil

        # Reads consecutive float64, float32 or uint8 cells, which `itemsize` tells apart.
        void (*widen)(
            const void* cells, int itemsize, Index count, const Affine* change,
            double* out) noexcept nogil
        # Transposes WIDEST_VECTOR rows of `count` values.
        void (*to_columns)(
            const double* rows, Index row_stride, Index count, double* out,
            Index out_stride) noexcept nogil
        # The squared gaps of WIDEST_VECTOR pairs of rows, each summed as `distances` sums it.
        void (*paired_squares)(
            const double** x, const double** y, Index dimension, double* out) noexcept nogil

        # out[k] is the number of bits set in both `row` and others[k]. Both arrays must be
        # filled up to a multiple of BIT_ROWS.
        void (*count_shared)(
            const uint64_t* row, const uint64_t** others, Index n_others, Index n_words,
            double* out) noexcept nogil

        # Lists the places that differ from `row` in no more bits than the greater of the two
        # slopes times the sum of the two sizes, and returns how many.
        Index (*select_by_bits)(
            const uint32_t* row, float size, float slope, const BitStrip* strip, Index count,
            Index* out) noexcept nogil

        # Spearman's distances on the columns that both rows have, or NaN. Each record lists a row's
        # columns in the order of their values. `room` is aligned to a cache line.
        void (*shared_ranks)(
            const Records* orders, const Side* rows, const Side* columns, void* room, double* out,
            Index out_stride) noexcept nogil

        # Adds to each pair's value the number of columns in which the two have different codes.
        void (*add_mismatches)(
            const CodeSlab* slab, const Index* rows, Index n_rows, const Index* columns,
            Index n_columns, double* out, Index out_stride) noexcept nogil


cdef const Primitives* simd() noexcept nogil
