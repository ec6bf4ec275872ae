// Tiles of distances. Coordinates are summed in order, as SciPy sums them.
#ifndef FASTLINKAGE_DISTANCES_H
#define FASTLINKAGE_DISTANCES_H

#include "vector.h"

namespace {

// A metric is the state of LANES distances: add() takes one coordinate, result() ends them.
struct Metric {
    static constexpr bool needs_largest_gap = false, squares_gaps = false;
    Reals total{};
};

struct Sqeuclidean : Metric {
    static constexpr bool squares_gaps = true;
    void add(Reals x, Reals y, const Kernel &) { total += (x - y) * (x - y); }
    Reals result(const Kernel &) const { return total; }
};

struct Euclidean : Sqeuclidean {
    Reals result(const Kernel &kernel) const { return root(total) * kernel.unit; }
};

// Between unit vectors. Unlike 1 - dot, this keeps its digits near zero.
struct Cosine : Sqeuclidean {
    Reals result(const Kernel &) const { return lesser(total * 0.5, splat(2.0)); }
};

// The angle between unit vectors, from their chord.
struct Arc : Sqeuclidean {
    Reals result(const Kernel &) const
    {
        Reals angle = lesser(root(total) * 0.5, splat(1.0));
        for (int lane = 0; lane < LANES; ++lane)
            angle[lane] = 2 * __builtin_asin(angle[lane]);
        return angle;
    }
};

struct Cityblock : Metric {
    void add(Reals x, Reals y, const Kernel &) { total += magnitude(x - y); }
    Reals result(const Kernel &) const { return total; }
};

struct Chebyshev : Metric {
    void add(Reals x, Reals y, const Kernel &) { total = greater(total, magnitude(x - y)); }
    Reals result(const Kernel &) const { return total; }
};

inline Reals power(Reals base, double exponent)
{
    if (exponent <= 1024 && exponent == (int)exponent) {
        Reals product = splat(1.0);
        for (int bits = (int)exponent; bits; bits >>= 1, base *= base)
            if (bits & 1)
                product *= base;
        return product;
    }
    for (int lane = 0; lane < LANES; ++lane)
        base[lane] = __builtin_pow(base[lane], exponent);
    return base;
}

// Gaps are divided by the largest, so that no exponent overflows or underflows the sum.
struct Minkowski : Metric {
    static constexpr bool needs_largest_gap = true;
    Reals largest = splat(__DBL_DENORM_MIN__);
    void add(Reals x, Reals y, const Kernel &kernel)
    {
        total += power(magnitude(x - y) / largest, kernel.p);
    }
    Reals result(const Kernel &kernel) const { return power(total, 1 / kernel.p) * largest; }
};

struct Hamming : Metric {
    void add(Reals x, Reals y, const Kernel &) { total = x != y ? total + 1 : total; }
    Reals result(const Kernel &kernel) const { return total / (double)kernel.dimension; }
};

struct Product : Metric {
    void add(Reals x, Reals y, const Kernel &) { total += x * y; }
    Reals result(const Kernel &) const { return total; }
};

struct Tile {
    Kernel kernel;
    const double *rows, *columns;
    Index column_stride, n_columns;
    double *out;
    Index out_stride;
};

// ROWS x VECTORS running distances stay in registers while the coordinates stream past.
template <class M, int ROWS, int VECTORS>
inline void register_block(const Tile &tile, Index row, Index column)
{
    const Kernel kernel = tile.kernel;
    const double *x = tile.rows + row * kernel.dimension;
    M state[ROWS][VECTORS];

    auto each_coordinate = [&](auto visit) {
        const double *y = tile.columns + column;
        for (Index k = 0; k < kernel.dimension; ++k, y += tile.column_stride)
#pragma GCC unroll 4
            for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 4
                for (int v = 0; v < VECTORS; ++v)
                    visit(state[r][v], splat(x[r * kernel.dimension + k]), load(y + v * LANES), v);
    };
    if constexpr (M::needs_largest_gap)
        each_coordinate([](M &m, Reals a, Reals b, int) { m.largest = greater(m.largest, magnitude(a - b)); });
    each_coordinate([&](M &m, Reals a, Reals b, int v) {
        if (M::squares_gaps && v % 2)
            m.add(gap_by_multiplier(a, b), Reals{}, kernel);
        else
            m.add(a, b, kernel);
    });

    const Index room = tile.n_columns - column;
#pragma GCC unroll 4
    for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 4
        for (int v = 0; v < VECTORS; ++v) {
            Reals distance = state[r][v].result(kernel);
            double *to = tile.out + (row + r) * tile.out_stride + column + v * LANES;
            if (VECTORS > 1 || room >= LANES)
                store(to, distance);
            else
                for (int lane = 0; lane < room; ++lane)
                    to[lane] = distance[lane];
        }
}

template <class M, int ROWS, int VECTORS>
inline void row_band(const Tile &tile, Index row)
{
    Index column = 0;
    for (; column + VECTORS * LANES <= tile.n_columns; column += VECTORS * LANES)
        register_block<M, ROWS, VECTORS>(tile, row, column);
    for (; column < tile.n_columns; column += LANES)
        register_block<M, ROWS, 1>(tile, row, column);
}

template <class M> void fill_tile(const Tile tile, Index n_rows)
{
    Index row = 0;
    for (; row + 4 <= n_rows; row += 4)
        row_band<M, 4, 2>(tile, row);
    for (; row < n_rows; ++row)
        row_band<M, 1, 4>(tile, row);
}

void distances(const Kernel *kernel, const double *rows, Index n_rows, const double *columns,
               Index column_stride, Index n_columns, double *out, Index out_stride)
{
    const Tile tile{*kernel, rows, columns, column_stride, n_columns, out, out_stride};
    switch (kernel->formula) {
    case EUCLIDEAN: return fill_tile<Euclidean>(tile, n_rows);
    case SQEUCLIDEAN: return fill_tile<Sqeuclidean>(tile, n_rows);
    case CITYBLOCK: return fill_tile<Cityblock>(tile, n_rows);
    case CHEBYSHEV: return fill_tile<Chebyshev>(tile, n_rows);
    case MINKOWSKI: return fill_tile<Minkowski>(tile, n_rows);
    case HAMMING: return fill_tile<Hamming>(tile, n_rows);
    case COSINE: return fill_tile<Cosine>(tile, n_rows);
    case ARC: return fill_tile<Arc>(tile, n_rows);
    case PRODUCT: return fill_tile<Product>(tile, n_rows);
    }
}

template <class M>
inline Index finish_row(const Kernel kernel, double *row, double own, const double *squares,
                        double least_share, Index count)
{
    Index n_unsure = 0;
    auto finish = [&](Reals products, Reals their) {
        M metric;
        metric.total = (own + their) - 2 * products;
        metric.total = metric.total < INF ? metric.total : splat(-1.0);
        const Reals least = (own + their) * least_share;
        n_unsure += LANES - __builtin_popcount(lanes_below(least, metric.total));
        return least < metric.total ? metric.result(kernel) : splat(-1.0);
    };
    Index i = 0;
    for (; i + LANES <= count; i += LANES)
        store(row + i, finish(load(row + i), load(squares + i)));
    // Each of the rest fills every lane, and so counts that many times.
    n_unsure *= LANES;
    for (; i < count; ++i)
        row[i] = finish(splat(row[i]), splat(squares[i]))[0];
    return n_unsure / LANES;
}

Index finish_products(const Kernel *kernel, double *row, double own, const double *squares,
                      double least_share, Index count)
{
    auto finish = kernel->formula == EUCLIDEAN ? finish_row<Euclidean>
                  : kernel->formula == COSINE  ? finish_row<Cosine>
                                               : finish_row<Sqeuclidean>;
    return finish(*kernel, row, own, squares, least_share, count);
}

}  // namespace
#endif
