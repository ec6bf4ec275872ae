// Spearman's distance on the coordinates that both points have.
//
// One point's coordinates are walked in rising order, while each lane counts those that another
// point has too. That ranks the first against a vector of others. The others' ranks come out with
// the lanes the other way round, and are transposed. All the sums are integers, and exact.
#ifndef FASTLINKAGE_SHARED_RANKS_H
#define FASTLINKAGE_SHARED_RANKS_H

#include "words.h"

namespace {

// A sum of squared ranks is below 4 d³ / 3.
constexpr Index MOST_RANKS_IN_WORDS = 1100;

template <class Integers> struct RankedPoints {
    static constexpr int COUNT = sizeof(Integers) / sizeof(Integers{}[0]);
    const int32_t *orders[COUNT];
    Index count, dimension;
    Integers *has;  // by coordinate: -1 in the lane of each point that has it, and otherwise 0

    RankedPoints(const Records &all, const Side &side, Index first, Integers *room)
        : count(lesser<Index>(side.count - first, COUNT)), dimension(all.n_words), has(room)
    {
        for (Index k = 0; k < dimension; ++k)
            has[k] = ~Integers{};
        for (Index lane = 0; lane < count; ++lane) {
            const int32_t *order = orders[lane] = all.words + side.items[first + lane] * all.stride;
            for (Index j = dimension - 1; j >= 0 && order[j] & IS_BLANK; --j)
                has[order[j] / PER_COLUMN][lane] = 0;
        }
    }

    // Writes one point's ranks, as 1, 3, 5 and so on, and zero where either has a blank. Equal
    // values get their mean. Returns the sum of the squares, and leaves twice the count in `seen`.
    Integers rank(Index point, const Integers *others, Integers *out, Index stride,
                  Integers &seen) const
    {
        const uint32_t *step = (const uint32_t *)orders[point], *end = step + dimension;
        Integers squares{}, below{};
        auto write = [&](Index k, Integers rank) { out[k * stride] = rank, squares += rank * rank; };
        for (; step < end && !(*step & IS_BLANK); ++step) {
            const uint32_t *first = step;
            Integers negated = others[*step / PER_COLUMN];
            if (__builtin_expect(*step & ENDS_TIE, true))
                write(*step / PER_COLUMN, (below + 1) & negated);
            else {
                while (!(*step & ENDS_TIE))
                    negated += others[*++step / PER_COLUMN];
                for (; first <= step; ++first)
                    write(*first / PER_COLUMN, (below - negated) & others[*first / PER_COLUMN]);
            }
            below -= negated + negated;
        }
        for (; step < end; ++step)
            write(*step / PER_COLUMN, Integers{});
        seen = below;
        return squares;
    }
};

template <class Integers>
void rank_block(const RankedPoints<Integers> &x, const RankedPoints<Integers> &y, Integers *room,
                double *out, Index out_stride)
{
    constexpr int COUNT = RankedPoints<Integers>::COUNT;
    auto of_y = (Integers(*)[COUNT])(room + x.dimension);
    Integers yy[COUNT]{}, seen;
    for (Index c = 0; c < y.count; ++c)
        yy[c] = y.rank(c, x.has, of_y[0] + c, COUNT, seen);
    for (Index k = 0; k < x.dimension; ++k) {
        for (Index c = y.count; c < COUNT; ++c)
            of_y[k][c] = Integers{};
        transpose(of_y[k]);
    }
    transpose(yy);
    for (Index r = 0; r < x.count; ++r) {
        Integers xx = x.rank(r, y.has, room, 1, seen), xy{};
        for (Index k = 0; k < x.dimension; ++k)
            xy += room[k] * of_y[k][r];
        // The mean rank is the count.
        const Integers count = seen / 2, cube = count * count * count;
        const Integers product = xy - cube, of_row = xx - cube, of_column = yy[r] - cube;
        double distances[COUNT];
        for (int c = 0; c < COUNT; ++c)
            distances[c] = 1 - product[c] / __builtin_sqrt((double)of_row[c] * of_column[c]);
        for (Index c = 0; c < y.count; ++c)
            out[r * out_stride + c] = distances[c];
    }
}

template <class Integers>
void rank_tile(const Records &orders, const Side &rows, const Side &columns, Integers *room,
               double *out, Index out_stride)
{
    constexpr int COUNT = RankedPoints<Integers>::COUNT;
    static_assert((COUNT + 3) * sizeof(Integers) <= RANK_ROOM);
    for (Index top = 0; top < rows.count; top += COUNT) {
        const RankedPoints<Integers> x(orders, rows, top, room);
        for (Index left = 0; left < columns.count; left += COUNT)
            rank_block(x, {orders, columns, left, room + orders.n_words}, room + 2 * orders.n_words,
                       out + top * out_stride + left, out_stride);
    }
}

void shared_ranks(const Records *orders, const Side *rows, const Side *columns, void *room,
                  double *out, Index out_stride)
{
    if (orders->n_words <= MOST_RANKS_IN_WORDS)
        rank_tile(*orders, *rows, *columns, (Words *)room, out, out_stride);
    else
        rank_tile(*orders, *rows, *columns, (Indices *)room, out, out_stride);
}

}  // namespace
#endif
