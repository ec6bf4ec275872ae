// Bounds on distances, from the integer dot products of the quantized rows. quantized.pyx has the proof.
#ifndef FASTLINKAGE_PRODUCTS_H
#define FASTLINKAGE_PRODUCTS_H

#include "vector.h"

namespace {

constexpr int WORDS = 2 * LANES;
typedef int32_t Words __attribute__((vector_size(8 * LANES), aligned(4), may_alias));
typedef float Singles __attribute__((vector_size(8 * LANES), aligned(4), may_alias));
typedef float Single __attribute__((may_alias));

// Each word holds two 16-bit coordinates. add_products adds both of their products to its lane.
#if defined(__AVX512VNNI__)
inline Words add_products(Words sums, Words a, Words b)
{
    // GCC 12 copies every running sum twice if it is given the intrinsic.
    asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}
#elif defined(__AVX512BW__)
inline Words add_products(Words sums, Words a, Words b) { return sums + (Words)_mm512_madd_epi16((__m512i)a, (__m512i)b); }
#elif defined(__AVX2__)
inline Words add_products(Words sums, Words a, Words b) { return sums + (Words)_mm256_madd_epi16((__m256i)a, (__m256i)b); }
#elif defined(__SSE2__)
inline Words add_products(Words sums, Words a, Words b) { return sums + (Words)_mm_madd_epi16((__m128i)a, (__m128i)b); }
#else
inline Words add_products(Words sums, Words a, Words b)
{
    typedef uint32_t Bits __attribute__((vector_size(8 * LANES)));
    auto low = [](Words words) { return (Words)((Bits)words << 16) >> 16; };
    return sums + low(a) * low(b) + (a >> 16) * (b >> 16);
}
#endif

inline Singles root(Singles values)
{
    for (int lane = 0; lane < WORDS; ++lane)
        values[lane] = __builtin_sqrtf(values[lane]);
    return values;
}

// `x` and `y` point to the fields that follow the coordinates of one point, and of WORDS points.
inline Singles bound_from(Words products, const int32_t *x, const int32_t *y, Form form)
{
    auto own = [=](Field field) { return ((const Single *)x)[field * PANEL_WIDTH]; };
    auto their = [=](Field field) { return *(const Singles *)(y + field * PANEL_WIDTH); };
    Singles square = (own(SQUARE) + their(SQUARE))
                     - 2 * own(STEP) * their(STEP) * __builtin_convertvector(products, Singles);
    Singles gap = root(square > 0 ? square : 0) - (own(MARGIN) + their(MARGIN));
    gap = gap > 0 ? gap : 0;
    if (form == SQUARE_PLUS_TERMS)
        return gap * gap + (own(TERM) + their(TERM));
    return form == SQUARE_OVER_TERMS ? gap * gap / (own(TERM) + their(TERM)) : gap;
}

struct BoundsTile {
    QuantizedLayout layout;
    const int32_t **rows;
    const int32_t *panels;
    Index first, last;
    double *out;
    Index out_stride;
};

template <int ROWS, int VECTORS> inline void product_block(const BoundsTile &tile, Index row, Index column)
{
    const Index length = tile.layout.n_words * PANEL_WIDTH;
    const int32_t *x[ROWS], *y[VECTORS];
    Words sums[ROWS][VECTORS] = {};
    for (int r = 0; r < ROWS; ++r)
        x[r] = tile.rows[row + r];
    for (int v = 0; v < VECTORS; ++v) {
        Index slot = column + v * WORDS;
        y[v] = tile.panels + slot / PANEL_WIDTH * (length + N_FIELDS * PANEL_WIDTH) + slot % PANEL_WIDTH;
    }
    for (Index k = 0; k < length; k += PANEL_WIDTH)
#pragma GCC unroll 8
        for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 8
            for (int v = 0; v < VECTORS; ++v)
                sums[r][v] = add_products(sums[r][v], x[r][k] + Words{}, *(const Words *)(y[v] + k));

    // A copy, so that the rolled loop below does not keep the sums out of the registers.
    Words products[ROWS][VECTORS];
#pragma GCC unroll 8
    for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 8
        for (int v = 0; v < VECTORS; ++v)
            products[r][v] = sums[r][v];
    for (int v = 0; v < VECTORS; ++v, column += WORDS)
        for (int r = 0; r < ROWS; ++r) {
            float bounds[WORDS];
            *(Singles *)bounds = bound_from(products[r][v], x[r] + length, y[v] + length, tile.layout.form);
            const Index start = (row + r) * tile.out_stride + column - tile.first;
            if (column >= tile.first && column + WORDS <= tile.last) {
                store(tile.out + start, load(bounds) * tile.layout.unit);
                store(tile.out + start + LANES, load(bounds + LANES) * tile.layout.unit);
            } else
                for (Index lane = greater<Index>(tile.first - column, 0);
                     lane < lesser<Index>(tile.last - column, WORDS); ++lane)
                    tile.out[start + lane] = bounds[lane] * tile.layout.unit;
        }
}

template <int VECTORS> inline void product_band(const BoundsTile &tile, Index n_rows, Index column)
{
    constexpr int ROWS = LANES == 8 ? 8 : 4;
    Index row = 0;
    for (; row + ROWS <= n_rows; row += ROWS)
        product_block<ROWS, VECTORS>(tile, row, column);
    for (; row < n_rows; ++row)
        product_block<1, VECTORS>(tile, row, column);
}

void quantized_bounds(const QuantizedLayout *layout, const int32_t **rows, Index n_rows,
                   const int32_t *panels, Index first, Index last, double *out, Index out_stride)
{
    const BoundsTile tile{*layout, rows, panels, first, last, out, out_stride};
    Index column = first - first % WORDS;
    for (; column + WORDS < last; column += 2 * WORDS)
        product_band<2>(tile, n_rows, column);
    if (column < last)
        product_band<1>(tile, n_rows, column);
}

}  // namespace
#endif
