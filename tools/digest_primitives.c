/* Prints "instruction set, primitive, digest of its results" for all that this processor runs. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "simd.h"

enum { SIZE = 4096, MOST_COUNT = 150, N_ROWS = 11, STRIDE = 48 };

static uint64_t state, digest;
static double a[SIZE], b[SIZE], out[SIZE];
static Index labels[SIZE], places[SIZE];

static uint64_t random_bits(void)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state ^ state >> 32;
}

static double random_fraction(void) { return (random_bits() >> 11) * 0x1p-53; }

static void absorb(const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; ++i)
        digest = (digest ^ ((const unsigned char *)bytes)[i]) * 1099511628211u;
}

static void absorb_index(Index value) { absorb(&value, sizeof value); }

/* One value in four is rounded, so that there are ties. */
static void refill(void)
{
    for (int i = 0; i < SIZE; ++i) {
        a[i] = i % 4 ? random_fraction() : (random_bits() % 8) / 8.0;
        b[i] = i % 4 ? random_fraction() : (random_bits() % 8) / 8.0;
        labels[i] = places[i] = random_bits() % 5;
        out[i] = 0;
    }
}

static void report(const char *instruction_set, const char *primitive)
{
    printf("%s %s %016" PRIx64 "\n", instruction_set, primitive, digest);
    state = digest = 0;
}

static void digest_distances(const Primitives *simd)
{
    static const struct { const char *name; Formula formula; double p; } metrics[] = {
        {"euclidean", EUCLIDEAN, 0}, {"sqeuclidean", SQEUCLIDEAN, 0}, {"cityblock", CITYBLOCK, 0},
        {"chebyshev", CHEBYSHEV, 0}, {"hamming", HAMMING, 0}, {"cosine", COSINE, 0},
        {"product", PRODUCT, 0}, {"minkowski", MINKOWSKI, 2.5}, {"arc", ARC, 0},
    };
    for (size_t m = 0; m < sizeof metrics / sizeof *metrics; ++m) {
        for (Index n_columns = 1; n_columns <= STRIDE; ++n_columns) {
            Kernel kernel = {metrics[m].formula, 1 + n_columns % 13, metrics[m].p, 0.25};
            refill();
            simd->distances(&kernel, a, N_ROWS, b, STRIDE, n_columns, out, STRIDE);
            absorb(out, N_ROWS * STRIDE * sizeof *out);
        }
        report(simd->name, metrics[m].name);
    }
}

static void digest_scans(const Primitives *simd)
{
    for (Index count = 1; count <= MOST_COUNT; ++count) {
        float singles[MOST_COUNT];
        refill();
        for (Index i = 0; i < count; ++i)
            singles[i] = b[i];
        simd->extremes64(a, count, out, out + 1);
        simd->extremes32(singles, count, out + 2, out + 3);
        absorb(out, 4 * sizeof *out);
        absorb_index(simd->argmin(a, count));
        absorb_index(simd->argmin_before(a, labels, 2, count));
        for (int labelled = 0; labelled < 2; ++labelled) {
            Index found = simd->select_below(a, b, 0.25, labelled ? labels : NULL, 1, count, places);
            absorb(places, found * sizeof *places);
        }
    }
    report(simd->name, "scans");
}

static void digest_updates(const Primitives *simd)
{
    for (Index count = 1; count <= MOST_COUNT; ++count) {
        refill();
        for (Index i = 0; i <= count; ++i)
            out[i] = i ? INFINITY : -INFINITY;
        for (Index i = 0; i < 2 * count; ++i)
            simd->insert_sorted(out + 1, places + 1, count, a[i], i);
        absorb(out + 1, count * sizeof *out);
        absorb(places + 1, count * sizeof *places);
        simd->relax(a, labels, b, 7, count);
        absorb(labels, count * sizeof *labels);
        for (Fold how = LEAST; how <= LEAST_PLUS; ++how) {
            simd->fold(how, a, b + (how + 1) * count, 0.3, 0.7, count);
            absorb(a, count * sizeof *a);
        }
        simd->sum_rows(a, b, b + 3 * count, 3, 0.7, count);
        simd->add_squares(a, b, b + count, 0.3, 0.7, count);
        absorb(a, count * sizeof *a);
        const Kernel kernel = {count % 2 ? EUCLIDEAN : COSINE, 1, 2, 0.5};
        Index n_unsure = simd->finish_products(&kernel, b, 0.5, b + count, 0.1, count);
        absorb(&n_unsure, sizeof n_unsure);
        absorb(b, count * sizeof *b);
    }
    report(simd->name, "updates");
}

static void digest_boxes(const Primitives *simd)
{
    static const Formula rdists[] = {SQEUCLIDEAN, CITYBLOCK, CHEBYSHEV};
    for (int trial = 0; trial < 3 * LEAF * 5; ++trial) {
        Kernel rdist = {rdists[trial % 3], 1 + trial % 5, 0, 1};
        Packet packet = {.columns = a, .count = 1 + trial % LEAF};
        refill();
        for (int lane = 0; lane < LEAF; ++lane) {
            packet.limits[lane] = random_fraction();
            packet.slopes[lane] = random_fraction();
            packet.shunned[lane] = b[lane];
        }
        absorb_index(simd->lanes_near_box(&rdist, &packet, b));
        absorb_index(simd->leaf_rdists(&rdist, a, b, 0.5, out));
        absorb(out, LEAF * sizeof *out);
        absorb_index(simd->least_of_leaf(out, 0.3));
        absorb_index(simd->places_below(a, b, 0.9));
    }
    report(simd->name, "boxes");
}

static void digest_quantized(const Primitives *simd)
{
    enum { N_WORDS = 7, N_PANELS = STRIDE / PANEL_WIDTH };
    int32_t panels[N_PANELS][N_WORDS + N_FIELDS][PANEL_WIDTH];
    const int32_t *rows[N_ROWS];
    for (int slot = 0; slot < STRIDE; ++slot) {
        int32_t (*panel)[PANEL_WIDTH] = panels[slot / PANEL_WIDTH];
        for (int word = 0; word < N_WORDS; ++word) {
            int16_t pair[2];
            for (int half = 0; half < 2; ++half)
                pair[half] = (int)(random_bits() % 4001) - 2000;
            memcpy(&panel[word][slot % PANEL_WIDTH], pair, sizeof pair);
        }
        for (Field field = SQUARE; field < N_FIELDS; ++field) {
            float value = random_fraction() * (field == STEP || field == MARGIN ? 3e-4 : 1);
            memcpy(&panel[N_WORDS + field][slot % PANEL_WIDTH], &value, sizeof value);
        }
    }
    for (int row = 0; row < N_ROWS; ++row)
        rows[row] = &panels[0][0][row];
    for (Index first = 0; first < STRIDE / 2; ++first) {
        QuantizedLayout layout = {N_WORDS, first % 3, 0.7};
        refill();
        simd->quantized_bounds(&layout, rows, N_ROWS, **panels, first, STRIDE - first, out, STRIDE);
        absorb(out, N_ROWS * STRIDE * sizeof *out);
    }
    report(simd->name, "quantized");
}

static void digest_counts(const Primitives *simd)
{
    uint64_t rows[1 + BIT_ROWS][MOST_COUNT];
    const uint64_t *others[BIT_ROWS];
    for (int row = 0; row <= BIT_ROWS; ++row)
        for (int word = 0; word < MOST_COUNT; ++word)
            rows[row][word] = random_bits();
    for (int k = 0; k < BIT_ROWS; ++k)
        others[k] = rows[1 + k];
    for (int n_words = 1; n_words <= MOST_COUNT; ++n_words) {
        simd->count_shared(rows[0], others, BIT_ROWS, n_words, out);
        absorb(out, BIT_ROWS * sizeof *out);
    }
    report(simd->name, "shared-bits");
}

int main(void)
{
    const Primitives *simd;
    for (int rank = 0; (simd = supported_primitives(rank)); ++rank) {
        digest_distances(simd);
        digest_scans(simd);
        digest_updates(simd);
        digest_boxes(simd);
        digest_quantized(simd);
        digest_counts(simd);
    }
}
