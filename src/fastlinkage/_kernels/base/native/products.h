// Bounds on distances from integer dot products. quantized.pyx and projected.pyx have the proofs.
#ifndef FASTLINKAGE_PRODUCTS_H
#define FASTLINKAGE_PRODUCTS_H

#include <string.h>

#include "words.h"

namespace {

// A strip of columns is transposed, so that each lane holds one, and is then multiplied by BAND rows
// at a time.
constexpr int VECTORS = 2, STRIP = VECTORS * WORDS, BAND = WORDS == 16 ? 8 : 4;

struct Strip {
    Words *words;  // [word, vector]
    Index count;
    Index items[STRIP];  // the last fills any spare lanes

    template <class Change>
    Strip(const Records &records, const Index *columns, Index n_left, void *room, Change change)
        : words((Words *)room), count(lesser<Index>(n_left, STRIP))
    {
        for (int lane = 0; lane < STRIP; ++lane)
            items[lane] = columns[lesser<Index>(lane, count - 1)];
        for (int v = 0; v < VECTORS; ++v)
            for (Index first = 0; first < records.n_words; first += WORDS) {
                Words square[WORDS];
#pragma GCC unroll 16
                for (int lane = 0; lane < WORDS; ++lane) {
                    const Index next = columns[lesser<Index>(STRIP + v * WORDS + lane, n_left - 1)];
                    __builtin_prefetch(records.words + next * records.stride + first, 0, 2);
                    square[lane] = load(records.words + items[v * WORDS + lane] * records.stride + first);
                }
                transpose(square);
#pragma GCC unroll 16
                for (int k = 0; k < WORDS; ++k)
                    words[(first + k) * VECTORS + v] = change(square[k]);
            }
    }
};

// This is not inlined, since GCC would then move the running sums between registers in the loop.
template <int ROWS, class Add>
[[gnu::noinline]] void add_products(const int32_t *const *x, const Words *y, Index n_words, Add add,
                                    Words (*out)[VECTORS])
{
    Words sums[ROWS][VECTORS] = {};
    Index k = 0;
    do {
#pragma GCC unroll 8
        for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 2
            for (int v = 0; v < VECTORS; ++v)
                sums[r][v] = add(sums[r][v], y[v], x[r][k] + Words{});
        y += VECTORS;
    } while (++k < n_words);
#pragma GCC unroll 8
    for (int r = 0; r < ROWS; ++r)
        out[r][0] = sums[r][0], out[r][1] = sums[r][1];
}

// Calls finish(row, products) for ROWS rows, from `top`, against the strip.
template <int ROWS, class Add, class Finish>
inline void multiply_band(const Records &records, const Index *rows, Index top, const Strip &strip,
                          Add add, Finish finish)
{
    const int32_t *x[ROWS];
    Words products[ROWS][VECTORS];
    for (int r = 0; r < ROWS; ++r)
        x[r] = records.words + rows[top + r] * records.stride;
    add_products<ROWS>(x, strip.words, records.n_words, add, products);
#pragma GCC unroll 8
    for (int r = 0; r < ROWS; ++r)
        finish(top + r, products[r]);
}

template <class... Steps>
inline void multiply(const Records &records, const Index *rows, Index n_rows, const Strip &strip,
                     Steps... steps)
{
    Index top = 0;
    for (; top + BAND <= n_rows; top += BAND)
        multiply_band<BAND>(records, rows, top, strip, steps...);
    for (; top < n_rows; ++top)
        multiply_band<1>(records, rows, top, strip, steps...);
}

// Returns the dot products of WORDS pairs of 16-bit records.
inline Words paired_products(const int32_t *const *x, const int32_t *const *y, Index n_words)
{
    Words sums[WORDS] = {}, total = {};
    for (int first = 0; first < WORDS; first += 4)
        for (Index k = 0; k < n_words; k += WORDS)
#pragma GCC unroll 4
            for (int lane = first; lane < first + 4; ++lane)
                sums[lane] = add_shorts(sums[lane], load(x[lane] + k), load(y[lane] + k));
    transpose(sums);
    for (Words part : sums)
        total += part;
    return total;
}

void project(const int32_t *point, const Records *axes, Index n_axes, int32_t *out)
{
    for (Index first = 0; first < n_axes; first += WORDS) {
        const int32_t *x[WORDS], *y[WORDS];
        for (int lane = 0; lane < WORDS; ++lane) {
            x[lane] = point;
            y[lane] = axes->words + lesser<Index>(first + lane, n_axes - 1) * axes->stride;
        }
        const Words products = paired_products(x, y, axes->n_words);
        memcpy(out + first, &products, sizeof products);
    }
}

template <class Fields> inline Singles gathered(const Fields *fields, const Index *items, float Fields::*field)
{
    float values[WORDS];
    for (int lane = 0; lane < WORDS; ++lane)
        values[lane] = fields[items[lane]].*field;
    return load_singles(values);
}

struct QuantizedLanes {
    Singles square, step, margin, term;
};

inline QuantizedLanes lanes_of(const QuantizedFields &x)
{
    return {splat(x.square), splat(x.step), splat(x.margin), splat(x.term)};
}

inline QuantizedLanes lanes_of(const QuantizedFields *fields, const Index *items)
{
    return {gathered(fields, items, &QuantizedFields::square), gathered(fields, items, &QuantizedFields::step),
            gathered(fields, items, &QuantizedFields::margin), gathered(fields, items, &QuantizedFields::term)};
}

inline Singles squares_from(Words products, const QuantizedLanes &x, const QuantizedLanes &y)
{
    return (x.square + y.square) - 2 * x.step * y.step * singles(products);
}

inline Singles bounds_from(Words products, const QuantizedLanes &x, const QuantizedLanes &y, Form form)
{
    Singles square = squares_from(products, x, y);
    Singles gap = root(square > 0 ? square : 0) - (x.margin + y.margin);
    gap = gap > 0 ? gap : 0;
    if (form == SQUARE_PLUS_TERMS)
        return gap * gap + (x.term + y.term);
    return form == SQUARE_OVER_TERMS ? gap * gap / (x.term + y.term) : gap;
}

void quantized_bounds(const Quantized *points, const Index *rows, Index n_rows, const Index *columns,
                      Index n_columns, void *room, double *out, Index out_stride)
{
    const Quantized own = *points;
    for (Index left = 0; left < n_columns; left += STRIP) {
        const Strip strip(own.records, columns + left, n_columns - left, room, [](Words w) { return w; });
        const QuantizedLanes y[VECTORS] = {lanes_of(own.fields, strip.items),
                                           lanes_of(own.fields, strip.items + WORDS)};
        auto finish = [&](Index row, const Words *products) {
            const QuantizedLanes x = lanes_of(own.fields[rows[row]]);
            float bounds[STRIP];
            for (int v = 0; v < VECTORS; ++v)
                store(bounds + v * WORDS, bounds_from(products[v], x, y[v], own.form));
            double *to = out + row * out_stride + left;
            if (strip.count == STRIP)
#pragma GCC unroll 4
                for (int lane = 0; lane < STRIP; lane += LANES)
                    store(to + lane, load(bounds + lane) * own.unit);
            else
                for (int lane = 0; lane < strip.count; ++lane)
                    to[lane] = bounds[lane] * own.unit;
        };
        multiply(own.records, rows, n_rows, strip,
                 [](Words s, Words a, Words b) { return add_shorts(s, a, b); }, finish);
    }
}

void quantized_pairs(const Quantized *points, const Index *rows, const Index *columns, Hit *hits,
                     Index count)
{
    const Records records = points->records;
    for (Index first = 0; first < count; first += WORDS) {
        const int32_t *x[WORDS], *y[WORDS];
        Index own[WORDS], their[WORDS];
        for (int lane = 0; lane < WORDS; ++lane) {
            const Hit hit = hits[lesser<Index>(first + lane, count - 1)];
            own[lane] = rows[hit.row], their[lane] = columns[hit.column];
            x[lane] = records.words + own[lane] * records.stride;
            y[lane] = records.words + their[lane] * records.stride;
        }
        const Singles bounds = bounds_from(paired_products(x, y, records.n_words), lanes_of(points->fields, own),
                                           lanes_of(points->fields, their), points->form);
        for (int lane = 0; lane < lesser<Index>(count - first, WORDS); ++lane)
            hits[first + lane].distance = bounds[lane] * points->unit;
    }
}

// A side's limits, in the units of the test in projected.pyx, and its labels. Both are padded.
struct Cutoffs {
    float limits[MAX_SIFTED];
    int32_t labels[MAX_SIFTED];

    Cutoffs(const Projected &points, const Side &side, int32_t no_label)
    {
        const double per_unit = 1 / points.unit, widening = points.widening;
        const bool is_squared = points.form == GAP;
        for (Index k = 0; k < (side.count + STRIP - 1) / STRIP * STRIP; ++k)
            limits[k] = -INF, labels[k] = no_label;
        for (Index k = 0; side.limits && k < side.count; ++k) {
            const double limit = side.limits[k] * per_unit;
            const float cutoff = greater<double>((is_squared ? limit * limit : limit) * widening, __FLT_MIN__);
            limits[k] = side.limits[k] <= 0 ? limits[k] : cutoff;
        }
        for (Index k = 0; side.labels && k < side.count; ++k)
            labels[k] = side.labels[k];
    }
};

// Returns whether it has marked any pair.
template <bool OVER_TERMS>
inline bool mark_survivors(const Projected points, const Side rows, const Side columns,
                           void *room, uint8_t *marks, Index marks_stride)
{
    const Cutoffs of_rows(points, rows, 0), of_columns(points, columns, -1);
    uint32_t any = 0;
    for (Index left = 0; left < columns.count; left += STRIP) {
        // A strip prefetches the records of the next, and this does the same for their fields.
        for (Index k = left ? left + STRIP : 0; k < lesser<Index>(left + 2 * STRIP, columns.count); ++k)
            __builtin_prefetch(points.fields + columns.items[k]);
        const Strip strip(points.records, columns.items + left, columns.count - left, room,
                          [](Words w) { return with_offset(w); });
        Singles square[VECTORS], step[VECTORS], tail[VECTORS], term[VECTORS], limit[VECTORS];
        Words label[VECTORS];
        for (int v = 0; v < VECTORS; ++v) {
            const Index *items = strip.items + v * WORDS;
            square[v] = gathered(points.fields, items, &ProjectedFields::square);
            step[v] = gathered(points.fields, items, &ProjectedFields::step);
            tail[v] = gathered(points.fields, items, &ProjectedFields::tail);
            term[v] = OVER_TERMS ? gathered(points.fields, items, &ProjectedFields::term) : Singles{};
            limit[v] = load_singles(of_columns.limits + left + v * WORDS);
            label[v] = load(of_columns.labels + left + v * WORDS);
        }
        const uint32_t filled = ~0u >> (32 - strip.count);
        auto finish = [&](Index row, const Words *products) {
            const ProjectedFields x = points.fields[rows.items[row]];
            uint32_t survivors = 0;
#pragma GCC unroll 2
            for (int v = 0; v < VECTORS; ++v) {
                Singles cutoff = greater(splat(of_rows.limits[row]), limit[v]);
                if (OVER_TERMS)
                    cutoff *= x.term + term[v];
                const Singles bound = (x.square + square[v] - x.tail * tail[v])
                                      - x.step * step[v] * singles(products[v] - BYTE_OFFSET * x.sum);
                survivors |= lanes_to_keep(bound, cutoff, of_rows.labels[row] + Words{}, label[v]) << v * WORDS;
            }
            survivors &= filled;
            any |= survivors;
            memcpy(marks + row * marks_stride + left / 8, &survivors, STRIP / 8);
        };
        multiply(points.records, rows.items, rows.count, strip,
                 [](Words s, Words a, Words b) { return add_bytes(s, a, b); }, finish);
    }
    return any;
}

Index projected_survivors(const Projected *points, const Side *rows, const Side *columns, void *room,
                          Hit *hits)
{
    uint64_t marks[MAX_SIFTED][MAX_SIFTED / 64];
    const Index n_marks = (columns->count + 63) / 64;
    for (Index r = 0; r < rows->count; ++r) {
        // The rows of a search by cells lie all over memory.
        __builtin_prefetch(points->records.words + rows->items[r] * points->records.stride);
        __builtin_prefetch(points->fields + rows->items[r]);
        marks[r][n_marks - 1] = 0;
    }
    const auto mark = points->form == SQUARE_OVER_TERMS ? mark_survivors<true> : mark_survivors<false>;
    if (!mark(*points, *rows, *columns, room, (uint8_t *)marks, sizeof *marks))
        return 0;

    Index count = 0;
    for (int32_t r = 0; r < rows->count; ++r)
        for (int32_t k = 0; k < n_marks; ++k)
            for (uint64_t bits = marks[r][k]; bits; bits &= bits - 1)
                hits[count++] = {r, 64 * k + __builtin_ctzll(bits), 0};
    return count;
}

}  // namespace
#endif
