// The products of quantized points with the centres of cells. cells.pyx has the proof.
#ifndef FASTLINKAGE_PLANES_H
#define FASTLINKAGE_PLANES_H

#include "products.h"

namespace {

// Calls use(place, v, squares) for each centre, and each vector of a strip of the first items.
template <class Use>
inline void for_each_center(const Quantized &points, const Index *items, Index n_left, const Planes &planes,
                            void *room, Use use)
{
    const Strip strip(points.records, items, lesser<Index>(n_left, STRIP), room, [](Words w) { return w; });
    const Quantized centers = *planes.rows;
    const Records records = points.records;
    const Index *chosen = planes.centers, n_centers = planes.count, n_ahead = lesser<Index>(n_left, 2 * STRIP);
    const QuantizedLanes y[VECTORS] = {lanes_of(points.fields, strip.items),
                                       lanes_of(points.fields, strip.items + WORDS)};
    auto finish = [&](Index place, const Words *products) {
        const QuantizedLanes x = lanes_of(centers.fields[chosen[place]]);
#pragma GCC unroll 2
        for (int v = 0; v < VECTORS; ++v)
            use(place, v, squares_from(products[v], x, y[v]));
        // The next strip is fetched a little at a time, since all of it would stall the processor.
        for (Index k = STRIP + place; k < n_ahead; k += n_centers) {
            __builtin_prefetch(points.fields + items[k]);
            for (Index first = 0; first < records.n_words; first += RECORD_WORDS)
                __builtin_prefetch(records.words + items[k] * records.stride + first, 0, 2);
        }
    };
    multiply(centers.records, chosen, n_centers, strip,
             [](Words s, Words a, Words b) { return add_shorts(s, a, b); }, finish);
}

void nearest_centers(const Quantized *points, const Index *items, Index count, const Planes *planes,
                     void *room, Index *places, double *squares)
{
    for (Index left = 0; left < count; left += STRIP) {
        Singles least[VECTORS] = {splat((float)INF), splat((float)INF)};
        Words nearest[VECTORS] = {};
        for_each_center(*points, items + left, count - left, *planes, room, [&](Index place, int v, Singles square) {
            nearest[v] = square < least[v] ? (int32_t)place + Words{} : nearest[v];
            least[v] = lesser(square, least[v]);
        });
        for (int lane = 0; lane < lesser<Index>(count - left, STRIP); ++lane) {
            places[left + lane] = nearest[lane / WORDS][lane % WORDS];
            squares[left + lane] = least[lane / WORDS][lane % WORDS];
        }
    }
}

// As in a strip, the last value fills any spare lanes.
inline Singles filled(const float *values, Index first, Index count)
{
    if (first + WORDS <= count)
        return load_singles(values + first);
    float lanes[WORDS];
    for (int lane = 0; lane < WORDS; ++lane)
        lanes[lane] = values[lesser<Index>(first + lane, count - 1)];
    return load_singles(lanes);
}

inline float min_of_lanes(Singles values)
{
    float lanes[WORDS];
    store(lanes, values);
#pragma GCC unroll 4
    for (int half = WORDS / 2; half > 0; half /= 2)
#pragma GCC unroll 8
        for (int lane = 0; lane < half; ++lane)
            lanes[lane] = lesser(lanes[lane], lanes[lane + half]);
    return lanes[0];
}

void plane_depths(const Quantized *points, const CellMembers *members, const Planes *planes, void *room,
                  float *out, Index out_stride, float *least)
{
    const Index *items = members->items, count = members->count;
    const float *factors = planes->factors;
    Singles lows[MAX_PLANES];
    for (Index place = 0; place < planes->count; ++place)
        lows[place] = splat((float)INF);
    for (Index left = 0; left < count; left += STRIP) {
        Singles own[VECTORS], allowance[VECTORS];
        for (int v = 0; v < VECTORS; ++v) {
            own[v] = filled(members->own_squares, left + v * WORDS, count);
            allowance[v] = filled(members->allowances, left + v * WORDS, count);
        }
        for_each_center(*points, items + left, count - left, *planes, room, [&](Index place, int v, Singles square) {
            const Singles depth = (square - own[v]) * factors[place] - allowance[v];
            store(out + place * out_stride + left + v * WORDS, depth);
            lows[place] = lesser(depth, lows[place]);
        });
    }
    for (Index place = 0; place < planes->count; ++place)
        least[place] = min_of_lanes(lows[place]);
}

Index select_singles(const float *values, float limit, Index count, Index *out)
{
    Index found = 0;
    for (Index left = 0; left < count; left += STRIP) {
        uint32_t hits = 0;
        for (int v = 0; v < VECTORS; ++v)
            hits |= lanes_to_keep(load_singles(values + left + v * WORDS), splat(limit), Words{}, 1 + Words{})
                    << v * WORDS;
        hits &= ~0u >> (32 - lesser<Index>(count - left, STRIP));
        for (; hits; hits &= hits - 1)
            out[found++] = left + __builtin_ctz(hits);
    }
    return found;
}

}  // namespace
#endif
