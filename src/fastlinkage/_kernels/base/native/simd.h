/* Vector primitives, built once per instruction set and chosen at run time.
 *
 * Lanes always hold different points, never parts of one sum, so every instruction set gives
 * the same bits. simd.pxd documents each primitive. */
#ifndef FASTLINKAGE_SIMD_H
#define FASTLINKAGE_SIMD_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int64_t Index;

enum { WIDEST_VECTOR = 8, LEAF = 16, BIT_ROWS = 4 };

typedef enum Formula {
    EUCLIDEAN, SQEUCLIDEAN, CITYBLOCK, CHEBYSHEV, MINKOWSKI, HAMMING, COSINE, ARC, PRODUCT,
    WITH_WEIGHTS = 64, WITH_BLANKS = 128
} Formula;

typedef struct {
    Formula formula;
    Index dimension;
    double p;
    double unit;
    const double *weights;
    double total_weight;
    const double *constants;
} Kernel;

enum { CARRIED_PER_PAIR = 6, LONGEST_SLAB = 1024 };
enum { ENDS_TIE = 1, IS_BLANK = 2, PER_COLUMN = 4, RANK_ROOM = 19 * 64 };

typedef struct {
    Index first, length;
    int finds_gaps, adds, resumes, finishes;
    double *carried;
} Slab;

typedef enum { LEAST, GREATEST, SUM, MIN_PLUS } Fold;

typedef struct {
    const double *columns;
    Index count;
    double limits[LEAF], slopes[LEAF], shunned[LEAF];
} Packet;

enum { RECORD_WORDS = 16, STRIP_WIDTH = 32, MAX_SIFTED = 256, LARGEST_BYTE = 90 };

typedef struct { double prescale, shift, postscale; } Affine;

typedef struct { const Index *items; Index count; const double *limits; const Index *labels; } Side;
typedef struct { int32_t row, column; double distance; } Hit;

typedef enum { GAP, SQUARE_PLUS_TERMS, SQUARE_OVER_TERMS } Form;
typedef struct { int32_t *words; Index n_words, stride; } Records;
typedef struct { float square, step, margin, term; } QuantizedFields;
typedef struct { float square, step, tail, term; int32_t sum; } ProjectedFields;
typedef struct { Records records; QuantizedFields *fields; Form form; double unit; } Quantized;
typedef struct {
    Records records;
    ProjectedFields *fields;
    Form form;
    double unit, widening;
} Projected;

enum { MAX_PLANES = 64 };
typedef struct { const Quantized *rows; const Index *centers; Index count; const float *factors; } Planes;
typedef struct { const Index *items; Index count; const float *own_squares, *allowances; } CellMembers;

enum { MAX_SLAB_WORDS = 96 };
typedef struct {
    const uint64_t *words;
    Index stride;
    const uint8_t *n_planes;
    Index n_groups;
} CodeSlab;

typedef struct { const uint32_t *words; Index n_words; const float *sizes, *slopes; } BitStrip;

typedef struct {
    const char *name;
    void (*distances)(const Kernel *kernel, const double *rows, Index n_rows,
                      const double *columns, Index column_stride, Index n_columns,
                      double *out, Index out_stride);
    void (*slab_distances)(const Kernel *kernel, const Slab *slab, const double *rows,
                           Index n_rows, const double *columns, Index column_stride,
                           Index n_columns, double *out, Index out_stride);
    const char *(*formula_name)(Index formula);
    double (*arc)(double squared_chord);
    Index (*finish_products)(const Kernel *kernel, double *row, double own, const double *squares,
                             double min_share, Index count);
    void (*extremes64)(const double *values, Index count, double *low, double *high);
    void (*extremes32)(const float *values, Index count, double *low, double *high);
    Index (*argmin)(const double *values, Index count);
    Index (*argmin_before)(const double *values, const Index *stamps, Index limit, Index count);
    Index (*select_below)(const double *values, const double *limits, double limit,
                          const Index *labels, Index label, Index count, Index *out);
    void (*insert_sorted)(double *values, Index *tags, Index count, double value, Index tag);
    void (*relax)(double *best, Index *tags, const double *values, Index tag, Index count);
    void (*fold)(Fold how, double *totals, const double *values, double weight, double scale,
                 Index count);
    void (*sum_rows)(double *totals, const double *tile, const double *weights, Index n_rows,
                     double scale, Index count);
    void (*add_squares)(double *totals, const double *values, const double *weights, double weight,
                        double scale, Index count);
    unsigned (*lanes_near_box)(const Kernel *rdist, const Packet *packet, const double *box);
    unsigned (*leaf_rdists)(const Kernel *rdist, const double *point, const double *leaf,
                            double limit, double *out);
    Index (*argmin_of_leaf)(const double *rdists, double limit);
    unsigned (*places_below)(const double *values, const double *limits, double factor);
    void (*quantized_bounds)(const Quantized *points, const Index *rows, Index n_rows,
                             const Index *columns, Index n_columns, void *room, double *out,
                             Index out_stride);
    void (*quantized_pairs)(const Quantized *points, const Index *rows, const Index *columns,
                            Hit *hits, Index count);
    void (*project)(const int32_t *point, const Records *axes, Index n_axes, int32_t *out);
    Index (*projected_survivors)(const Projected *points, const Side *rows, const Side *columns,
                                 void *room, Hit *hits);
    void (*widen)(const void *cells, int itemsize, Index count, const Affine *change, double *out);
    void (*to_columns)(const double *rows, Index row_stride, Index count, double *out,
                       Index out_stride);
    void (*paired_squares)(const double *const *x, const double *const *y, Index dimension,
                           double *out);
    void (*count_shared)(const uint64_t *row, const uint64_t *const *others, Index n_others,
                         Index n_words, double *out);
    Index (*select_by_bits)(const uint32_t *row, float size, float slope, const BitStrip *strip,
                            Index count, Index *out);
    void (*shared_ranks)(const Records *orders, const Side *rows, const Side *columns, void *room,
                         double *out, Index out_stride);
    void (*add_mismatches)(const CodeSlab *slab, const Index *rows, Index n_rows,
                           const Index *columns, Index n_columns, double *out, Index out_stride);
    void (*nearest_centers)(const Quantized *points, const Index *items, Index count,
                            const Planes *planes, void *room, Index *places, double *squares);
    void (*plane_depths)(const Quantized *points, const CellMembers *members, const Planes *planes,
                         void *room, float *out, Index out_stride, float *least);
    Index (*select_singles)(const float *values, float limit, Index count, Index *out);
} Primitives;

/* The rank-th instruction set that this processor runs, narrowest first; NULL past the last. */
const Primitives *supported_primitives(int rank);

#ifdef __cplusplus
}
#endif
#endif
