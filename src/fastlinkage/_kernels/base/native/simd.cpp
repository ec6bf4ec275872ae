// Scans over rows of distances, and the table of primitives for one instruction set.
#include "boxes.h"
#include "distances.h"
#include "mismatches.h"
#include "planes.h"
#include "popcount.h"
#include "products.h"
#include "rows.h"
#include "shared_ranks.h"
#include "vector.h"

namespace {

template <class Real> void extremes(const Real *values, Index count, double *low, double *high)
{
    // x - x is zero, except that it turns NaN and the infinities into a NaN that stays.
    Reals lows[2] = {splat(INF), splat(INF)}, highs[2] = {splat(-INF), splat(-INF)}, nans[2] = {};
    Index i = 0;
    for (; i + 2 * LANES <= count; i += 2 * LANES)
        for (int v = 0; v < 2; ++v) {
            Reals x = load(values + i + v * LANES);
            lows[v] = lesser(lows[v], x);
            highs[v] = greater(highs[v], x);
            nans[v] += x - x;
        }
    double lo = min_of_lanes(lesser(lows[0], lows[1]));
    double hi = -min_of_lanes(-greater(highs[0], highs[1]));
    double zero_or_nan = 0;
    for (int lane = 0; lane < LANES; ++lane)
        zero_or_nan += nans[0][lane] + nans[1][lane];
    for (; i < count; ++i) {
        lo = lesser<double>(lo, values[i]);
        hi = greater<double>(hi, values[i]);
        zero_or_nan += values[i] - values[i];
    }
    *low = lo + zero_or_nan;
    *high = hi + zero_or_nan;
}

// This first finds the run of values that holds the minimum, so that the main loop need not track
// a position for each lane. `at` reads a vector of values, and `one` reads a single value.
template <class Vector, class Scalar> inline Index first_minimum(Index count, Vector at, Scalar one)
{
    constexpr Index RUN = 8 * LANES;
    double best = INF;
    Index best_run = -1, i = 0;
    for (; i + RUN <= count; i += RUN) {
        Reals least = at(i);
        for (Index k = LANES; k < RUN; k += LANES)
            least = lesser(least, at(i + k));
        if (lanes_below(least, splat(best))) {
            best = min_of_lanes(least);
            best_run = i;
        }
    }
    for (; i + LANES <= count; i += LANES)
        if (lanes_below(at(i), splat(best))) {
            best = min_of_lanes(at(i));
            best_run = i;
        }
    for (; i < count; ++i)
        if (one(i) < best) {
            best = one(i);
            best_run = i;
        }
    while (best_run >= 0 && one(best_run) != best)
        ++best_run;
    return best_run;
}

Index argmin(const double *values, Index count)
{
    return first_minimum(
        count, [=](Index i) { return load(values + i); }, [=](Index i) { return values[i]; });
}

Index argmin_before(const double *values, const Index *stamps, Index limit, Index count)
{
    return first_minimum(
        count, [=](Index i) { return load(stamps + i) < limit ? load(values + i) : splat(INF); },
        [=](Index i) { return stamps[i] < limit ? values[i] : INF; });
}

// Values are prefetched this far ahead, so that they arrive while the caller works on the hits.
constexpr Index READ_AHEAD = 512;

template <bool LABELLED>
inline Index select(const double *values, const double *limits, double limit, const Index *labels,
                    Index label, Index count, Index *out)
{
    constexpr Index RUN = 32;
    Index found = 0, i = 0;
    for (; i + RUN <= count; i += RUN) {
        uint32_t hits = 0;
#pragma GCC unroll 16
        for (Index k = 0; k < RUN; k += LANES) {
            if (k % WIDEST_VECTOR == 0)
                __builtin_prefetch(values + i + k + READ_AHEAD, 0, 2);
            Reals cutoff = greater(load(limits + i + k), splat(limit));
            if (LABELLED)
                cutoff = load(labels + i + k) != label ? cutoff : splat(-INF);
            hits |= lanes_below(load(values + i + k), cutoff) << k;
        }
        for (; hits; hits &= hits - 1)
            out[found++] = i + __builtin_ctz(hits);
    }
    for (; i < count; ++i)
        if (values[i] < greater(limits[i], limit) && (!LABELLED || labels[i] != label))
            out[found++] = i;
    return found;
}

Index select_below(const double *values, const double *limits, double limit, const Index *labels,
                   Index label, Index count, Index *out)
{
    return labels ? select<true>(values, limits, limit, labels, label, count, out)
                  : select<false>(values, limits, limit, labels, label, count, out);
}

void insert_sorted(double *values, Index *tags, Index count, double value, Index tag)
{
    const Reals entry = splat(value);
    Index i = count;
    while (i >= LANES) {
        i -= LANES;
        Reals here = load(values + i), before = load(values + i - 1);
        Indices shifted = entry < before ? load(tags + i - 1) : splat(tag);
        store(tags + i, entry < here ? shifted : load(tags + i));
        store(values + i, lesser(here, greater(before, entry)));
    }
    while (i-- > 0 && value < values[i]) {
        tags[i] = value < values[i - 1] ? tags[i - 1] : tag;
        values[i] = greater(values[i - 1], value);
    }
}

void relax(double *best, Index *tags, const double *values, Index tag, Index count)
{
    Index i = 0;
    for (; i + LANES <= count; i += LANES) {
        Reals old = load(best + i), offered = load(values + i);
        store(tags + i, offered < old ? splat(tag) : load(tags + i));
        store(best + i, lesser(offered, old));
    }
    for (; i < count; ++i)
        if (values[i] < best[i]) {
            best[i] = values[i];
            tags[i] = tag;
        }
}

void fold(Fold how, double *totals, const double *values, double weight, double scale, Index count)
{
    auto apply = [=](auto step) {
        Index i = 0;
        for (; i + LANES <= count; i += LANES)
            store(totals + i, step(load(totals + i), load(values + i)));
        for (; i < count; ++i)
            totals[i] = step(totals[i], values[i]);
    };
    switch (how) {
    case LEAST: return apply([](auto t, auto x) { return lesser(t, x); });
    case GREATEST: return apply([](auto t, auto x) { return greater(t, x); });
    case SUM: return apply([=](auto t, auto x) { return t + weight * (x * scale); });
    case MIN_PLUS: return apply([=](auto t, auto x) { return lesser(t, x + weight); });
    }
}

void sum_rows(double *totals, const double *tile, const double *weights, Index n_rows, double scale,
              Index count)
{
    constexpr int VECTORS = 8;
    Index i = 0;
    for (; i + VECTORS * LANES <= count; i += VECTORS * LANES) {
        Reals sums[VECTORS];
#pragma GCC unroll 8
        for (int v = 0; v < VECTORS; ++v)
            sums[v] = load(totals + i + v * LANES);
        for (Index row = 0; row < n_rows; ++row)
#pragma GCC unroll 8
            for (int v = 0; v < VECTORS; ++v)
                sums[v] += weights[row] * (load(tile + row * count + i + v * LANES) * scale);
#pragma GCC unroll 8
        for (int v = 0; v < VECTORS; ++v)
            store(totals + i + v * LANES, sums[v]);
    }
    for (Index row = 0; row < n_rows && i < count; ++row)
        fold(SUM, totals + i, tile + row * count + i, weights[row], scale, count - i);
}

void add_squares(double *totals, const double *values, const double *weights, double weight,
                 double scale, Index count)
{
    auto term = [=](auto x, auto w) { return (weight + w) * ((x * scale) * (x * scale)); };
    Index i = 0;
    for (; i + LANES <= count; i += LANES)
        store(totals + i, load(totals + i) + term(load(values + i), load(weights + i)));
    for (; i < count; ++i)
        totals[i] += term(values[i], weights[i]);
}

}  // namespace

#define TABLE_NAMED(name) extern "C" const Primitives primitives_##name = { #name,
#define TABLE(name) TABLE_NAMED(name)

TABLE(INSTRUCTION_SET)
    distances, slab_distances, formula_name, arc,
    finish_products, extremes<double>, extremes<float>, argmin, argmin_before,
    select_below, insert_sorted, relax, fold, sum_rows, add_squares, lanes_near_box, leaf_rdists,
    argmin_of_leaf, places_below, quantized_bounds, quantized_pairs, project, projected_survivors,
    widen, to_columns, paired_squares, count_shared, select_by_bits, shared_ranks, add_mismatches,
    nearest_centers, plane_depths, select_singles,
};
