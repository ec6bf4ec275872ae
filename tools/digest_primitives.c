/* Prints "instruction set, primitive, digest of its results" for all that this processor runs. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "simd.h"

enum { SIZE = 4096, MAX_COUNT = 150, N_ROWS = 11, STRIDE = 48 };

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

/* Each formula in each of its variants. A NaN's sign and payload may differ between processors. */
static void digest_distances(const Primitives *simd)
{
    for (int formula = 0; formula < 2 * WITH_BLANKS; ++formula) {
        if (!simd->formula_name(formula))
            continue;
        const int is_angle = formula % WITH_WEIGHTS == COSINE
                             || !strcmp(simd->formula_name(formula), "correlation");
        for (Index n_columns = 1; n_columns <= STRIDE; ++n_columns) {
            Kernel kernel = {formula, 1 + n_columns % 13, 2.5, 0.25, a + SIZE / 2, 7, b + SIZE / 2};
            refill();
            for (int i = 0; i < SIZE / 2 && formula & WITH_BLANKS; i += 7)
                a[i] = b[i] = is_angle ? -0.0 : NAN;
            simd->distances(&kernel, a, N_ROWS, b, STRIDE, n_columns, out, STRIDE);
            for (int i = 0; i < N_ROWS * STRIDE; ++i)
                out[i] = isnan(out[i]) ? -1 : out[i];
            absorb(out, N_ROWS * STRIDE * sizeof *out);
        }
        char name[64];
        snprintf(name, sizeof name, "%s-%d", simd->formula_name(formula), formula / WITH_WEIGHTS);
        report(simd->name, name);
    }
    for (int step = 0; step <= MAX_COUNT; ++step)
        out[step] = simd->arc(random_fraction());
    absorb(out, (MAX_COUNT + 1) * sizeof *out);
    report(simd->name, "last-step-of-arc");
}

static void digest_scans(const Primitives *simd)
{
    for (Index count = 1; count <= MAX_COUNT; ++count) {
        float singles[MAX_COUNT];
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
    for (Index count = 1; count <= MAX_COUNT; ++count) {
        refill();
        for (Index i = 0; i <= count; ++i)
            out[i] = i ? INFINITY : -INFINITY;
        for (Index i = 0; i < 2 * count; ++i)
            simd->insert_sorted(out + 1, places + 1, count, a[i], i);
        absorb(out + 1, count * sizeof *out);
        absorb(places + 1, count * sizeof *places);
        simd->relax(a, labels, b, 7, count);
        absorb(labels, count * sizeof *labels);
        for (Fold how = LEAST; how <= MIN_PLUS; ++how) {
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
        absorb_index(simd->argmin_of_leaf(out, 0.3));
        absorb_index(simd->places_below(a, b, 0.9));
    }
    report(simd->name, "boxes");
}

static void digest_filters(const Primitives *simd)
{
    enum { N_WORDS = 19, RECORD = 2 * RECORD_WORDS };
    static int16_t shorts[STRIDE][2 * RECORD];
    static int8_t bytes[STRIDE][4 * RECORD];
    static _Alignas(64) int32_t room[STRIP_WIDTH * RECORD];
    static Hit hits[N_ROWS * STRIDE];
    QuantizedFields fine[STRIDE];
    ProjectedFields coarse[STRIDE];
    Index items[STRIDE];
    for (int item = 0; item < STRIDE; ++item) {
        float x = random_fraction(), y = random_fraction(), z = random_fraction();
        fine[item] = (QuantizedFields){x, 1e-4 * y, 3e-4 * z, x + y};
        coarse[item] = (ProjectedFields){x, 5e-3 * y, z, x + y, 0};
        items[item] = item * 7 % STRIDE;
        for (int k = 0; k < 2 * N_WORDS; ++k)
            shorts[item][k] = (int)(random_bits() % 4001) - 2000;
        for (int k = 0; k < 4 * N_WORDS; ++k)
            coarse[item].sum += bytes[item][k] = (int)(random_bits() % 5 - 2) * LARGEST_BYTE / 2;
    }
    for (Index count = 1; count <= STRIDE; ++count) {
        Quantized quantized = {{(int32_t *)shorts, N_WORDS, RECORD}, fine, count % 3, 0.7};
        Projected projected = {{(int32_t *)bytes, N_WORDS, RECORD}, coarse, count % 3, 0.7, 0.5};
        refill();
        Side rows = {items + 3, N_ROWS, a, labels}, columns = {items, count, b, labels + N_ROWS};
        Index n_hits = simd->projected_survivors(&projected, &rows, &columns, room, hits);
        simd->quantized_pairs(&quantized, rows.items, items, hits, n_hits);
        absorb(hits, n_hits * sizeof *hits);
        simd->quantized_bounds(&quantized, rows.items, N_ROWS, items, count, room, out, STRIDE);
        absorb(out, N_ROWS * STRIDE * sizeof *out);
        simd->project((int32_t *)shorts[5], &quantized.records, count, room);
        absorb(room, count * sizeof *room);

        float values[STRIDE], depths[N_ROWS][2 * STRIP_WIDTH], least[N_ROWS];
        for (int k = 0; k < STRIDE; ++k)
            values[k] = a[k];
        Planes planes = {&quantized, rows.items, N_ROWS, values + 2};
        CellMembers members = {items, count, values, values};
        simd->nearest_centers(&quantized, items, count, &planes, room, places, out);
        absorb(places, count * sizeof *places);
        absorb(out, count * sizeof *out);
        simd->plane_depths(&quantized, &members, &planes, room, *depths, 2 * STRIP_WIDTH, least);
        absorb(least, sizeof least);
        for (int row = 0; row < N_ROWS; ++row) {
            absorb(depths[row], count * sizeof **depths);
            absorb(places, simd->select_singles(depths[row], 0, count, places) * sizeof *places);
        }
    }
    report(simd->name, "filters");
}

static void digest_rows(const Primitives *simd)
{
    const double *x[WIDEST_VECTOR], *y[WIDEST_VECTOR];
    for (int pair = 0; pair < WIDEST_VECTOR; ++pair)
        x[pair] = a + 11 * pair, y[pair] = b + 3 * pair;
    for (Index count = 1; count <= MAX_COUNT; ++count) {
        refill();
        simd->widen(a, count % 2 ? 8 : 1, count, &(Affine){0.3, 0.1, 7}, out);
        simd->to_columns(b, MAX_COUNT, count, out + MAX_COUNT, WIDEST_VECTOR + 1);
        simd->paired_squares(x, y, count, out + SIZE - WIDEST_VECTOR);
        absorb(out, sizeof out);
    }
    report(simd->name, "rows");
}

static void digest_counts(const Primitives *simd)
{
    uint64_t rows[1 + BIT_ROWS][MAX_COUNT];
    const uint64_t *others[BIT_ROWS];
    for (int row = 0; row <= BIT_ROWS; ++row)
        for (int word = 0; word < MAX_COUNT; ++word)
            rows[row][word] = random_bits();
    for (int k = 0; k < BIT_ROWS; ++k)
        others[k] = rows[1 + k];
    for (int n_words = 1; n_words <= MAX_COUNT; ++n_words) {
        simd->count_shared(rows[0], others, BIT_ROWS, n_words, out);
        absorb(out, BIT_ROWS * sizeof *out);
    }
    report(simd->name, "shared-bits");

    enum { N_WORDS = 6 };
    uint32_t row[N_WORDS], words[N_WORDS * MAX_SIFTED];
    float sizes[MAX_SIFTED], slopes[MAX_SIFTED];
    Index places[MAX_SIFTED];
    for (int k = 0; k < N_WORDS * MAX_SIFTED; ++k)
        row[k % N_WORDS] = random_bits(), words[k] = random_bits();
    for (int k = 0; k < MAX_SIFTED; ++k)
        sizes[k] = 80 + random_bits() % 32, slopes[k] = random_bits() % 8 / 12.0f;
    const BitStrip strip = {words, N_WORDS, sizes, slopes};
    for (int count = 1; count <= MAX_SIFTED; ++count)
        absorb(places, simd->select_by_bits(row, 96, 0.45f, &strip, count, places) * sizeof *places);
    report(simd->name, "near-bits");
}

/* Widths on both sides of the one at which the sums need 64 bits. */
static void digest_ranks(const Primitives *simd)
{
    enum { N_POINTS = 21, WIDEST = 1200 };
    static int32_t words[N_POINTS * WIDEST];
    static _Alignas(64) char room[RANK_ROOM * WIDEST];
    for (Index width = 30; width <= WIDEST; width += 390) {
        for (Index point = 0; point < N_POINTS; ++point) {
            const Index n_present = width - point % 5;
            places[point] = point;
            for (Index k = 0; k < width; ++k) {
                const int ends_tie = k >= n_present - 1 || point % 2 || random_bits() % 3;
                /* No width is a multiple of 11, so each column comes once. */
                words[point * width + k] = (k * 11 + point * point) % width * PER_COLUMN
                                           + ends_tie * ENDS_TIE + (k >= n_present) * IS_BLANK;
            }
        }
        const Records orders = {words, width, width};
        const Side rows = {places + 2, N_POINTS - 2}, columns = {places, N_POINTS};
        simd->shared_ranks(&orders, &rows, &columns, room, out, N_POINTS);
        absorb(out, rows.count * N_POINTS * sizeof *out);
    }
    report(simd->name, "shared-ranks");
}

static void digest_mismatches(const Primitives *simd)
{
    static const uint8_t n_planes[] = {1, 0, 2, 9, 5, 32, 3};
    static uint64_t words[STRIDE * MAX_SLAB_WORDS];
    /* Sparse words, since codes with many random bits would differ in every column. */
    for (int k = 0; k < STRIDE * MAX_SLAB_WORDS; ++k) {
        words[k] = random_bits();
        words[k] &= random_bits();
    }
    for (int item = 0; item < STRIDE; ++item)
        places[item] = item * 7 % STRIDE;
    for (Index count = 1; count <= STRIDE; ++count) {
        const CodeSlab slab = {words, MAX_SLAB_WORDS, n_planes, 1 + count % sizeof n_planes};
        for (int i = 0; i < N_ROWS * STRIDE; ++i)
            out[i] = i;
        simd->add_mismatches(&slab, places + 3, N_ROWS, places, count, out, STRIDE);
        absorb(out, N_ROWS * STRIDE * sizeof *out);
    }
    report(simd->name, "mismatches");
}

int main(void)
{
    const Primitives *simd;
    for (int rank = 0; (simd = supported_primitives(rank)); ++rank) {
        digest_distances(simd);
        digest_scans(simd);
        digest_updates(simd);
        digest_boxes(simd);
        digest_filters(simd);
        digest_rows(simd);
        digest_counts(simd);
        digest_ranks(simd);
        digest_mismatches(simd);
    }
}
