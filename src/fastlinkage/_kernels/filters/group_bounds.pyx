"""Lower bounds on the greatest distance between two groups, from far fewer than all their pairs.

The greatest squared gap is at least the mean over all the pairs. For groups with the means m and
the variances v, that is |m_A - m_B|^2 + v_A + v_B. So a mean is a quantized point with a term, and
the filters and cells of single points can list each group's nearest by this bound.

Any one pair is a lower bound too. The *witness* of A against B is the member of A that is farthest
from the mean of B. Its distance to the farthest member of B takes |A| + |B| products to find. On
real data, the means leave about a hundred groups that could be the nearest, and witnesses three.
"""

from cython cimport final
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int16_t

from fastlinkage._kernels.base.allocation cimport allocate, deallocate
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.prefetch cimport prefetch
from fastlinkage._kernels.base.simd cimport (
    LEAST, Hit, Index, Quantized, QuantizedFields, Side, simd,
)
from fastlinkage._kernels.distance.candidates cimport Candidates
from fastlinkage._kernels.distance.space cimport TILE_COLUMNS, TILE_ROWS, Space, side_of
from fastlinkage._kernels.filters.quantized cimport QuantizedRows
from fastlinkage._kernels.filters.records cimport CHAINS
from fastlinkage._kernels.filters.rounded_points cimport (
    copy_point, distance_of, record_of, rows_in_squares, square_of,
)

import numpy as np

from fastlinkage._kernels.distance.space import HIT

cdef enum:
    # A tile of quantized rows is multiplied this many rows at a time. A narrower one is quicker to
    # measure pair by pair, which `QuantizedRows` does if it has no more than NARROW_ROWS rows.
    NARROW = 8
    NARROW_ROWS = 32
    BAND = 64  # groups that scan the means together

# This is the slack of quantized.pyx, which covers the last steps of a bound in float32.
cdef double SLACK = 2.0 ** -20

MAX_LIST_LENGTH = TILE_COLUMNS


@final
cdef class GroupBounds(Space):
    """The bounds from witnesses, once `fill` has run. Those of A to B and of B to A may differ.

    The members of group g are the `quantized` rows members[starts[g]:starts[g + 1]].
    """

    cdef QuantizedRows quantized
    cdef const Index[::1] members, starts
    # The means, and then the members in their order. Their bounds are negated squares, so the
    # primitives that find the least value find the farthest point.
    cdef QuantizedRows points

    def __init__(self, QuantizedRows quantized, const Index[::1] members, const Index[::1] starts):
        n, count = quantized.size, starts.shape[0] - 1
        super().__init__(count, quantized.magnitude, quantized.cost * 2 * n / count)
        self.quantized, self.members, self.starts = quantized, members, starts
        self.points = rows_in_squares(count + n, quantized.dimension, -(1 - SLACK))

    def fill(self, Index first, Index last):
        """Store the groups first to last. Threads may share this."""
        cdef double[::1] mean = np.empty(self.points.dimension)
        cdef Index group, place
        with nogil:
            for group in range(first, last):
                for place in range(self.starts[group], self.starts[group + 1]):
                    copy_point(&self.quantized.view, self.members[place], &self.points.view,
                               self.size + place)
                self.store_mean(group, &mean[0])

    cdef int store_mean(self, Index group, double* mean) except -1 nogil:
        cdef Index first = self.size + self.starts[group], last = self.size + self.starts[group + 1]
        cdef Index dimension = self.points.dimension, slot, k
        cdef double share = 1.0 / (last - first), variance = 0, margin = 0
        for k in range(dimension):
            mean[k] = 0
        for slot in range(first, last):
            add_point(mean, share, &self.points.view, slot, dimension)
            margin = max(margin, self.points.view.fields[slot].margin)
        for slot in range(first, last):
            variance += share * square_to(mean, &self.points.view, slot, dimension)
        # The true points' mean and standard deviation are within the greatest margin of these.
        # A margin is at least 2^-20 of its point's length, so it also covers the rounding here.
        self.points.store(group, mean, NULL, max(sqrt(variance) - margin, 0.0) ** 2)
        cdef QuantizedFields* own = &self.points.view.fields[group]
        own.margin = (own.margin + margin) * (1 + SLACK)
        return check_interrupt(4 * (last - first) * dimension)

    def means(self):
        """Return quantized rows whose bounds are those of the means, as squares."""
        cdef QuantizedRows means = self.points.take(slice(self.size))
        means.view.unit = 1 - SLACK
        return means

    def square_above(self, double distance):
        """Return the bound of two means from which their groups are at least this far apart."""
        return square_of(&self.quantized.view, distance) * (1 + SLACK)

    def relist(self, Candidates lists, Index rank, double limit, const Index[::1] groups):
        """Turn lists of the nearest `means` into lists of the nearest by this space's bounds.

        Each new list reaches at least as far as the nearest `rank` of those in the old, or to
        the `limit`, a square. If the old one does not prove that, all the means are scanned again.
        No list may be longer than MAX_LIST_LENGTH.
        """
        cdef double[::1] tile = np.empty(NARROW_ROWS * TILE_COLUMNS)
        cdef Hit[::1] hits = np.empty(BAND * TILE_COLUMNS, HIT)
        cdef Index[:, ::1] waiting = np.empty((BAND, TILE_COLUMNS), np.int64)
        cdef Index[BAND] unproven
        cdef Index place, group, n_unproven = 0, k
        with nogil:
            for place in range(groups.shape[0]):
                unproven[n_unproven] = group = groups[place]
                n_unproven += not self.tighten(lists, group, rank, limit, &waiting[0, 0], &tile[0])
                if n_unproven == BAND or (n_unproven and place + 1 == groups.shape[0]):
                    self.scan(lists, unproven, n_unproven, &waiting[0, 0], &hits[0], &tile[0])
                    n_unproven = 0
            for place in range(groups.shape[0]):
                group = groups[place]
                lists.bounds[group] = distance_of(&self.quantized.view, lists.bounds[group])
                for k in range(1, lists.length + 1):
                    lists.distances[group, k] = distance_of(&self.quantized.view,
                                                            lists.distances[group, k])

    cdef bint tighten(self, Candidates lists, Index group, Index rank, double limit,
                      Index* others, double* tile) except -1 nogil:
        """Bound the listed groups by witnesses. Returns False if that leaves a list to refill."""
        cdef double bound = lists.bounds[group]
        cdef Index count = 0
        while count < lists.length and lists.neighbors[group, 1 + count] >= 0:
            others[count] = lists.neighbors[group, 1 + count]
            count += 1
        lists.clear(group, INFINITY if rank else bound)
        self.offer(lists, group, others, count, tile)
        cdef double reach = min(lists.distances[group, min(rank, count)], limit)
        if reach > bound:
            lists.clear(group, reach)
            return False
        lists.bounds[group] = bound
        while count and lists.distances[group, count] >= bound:
            lists.neighbors[group, count] = -1
            count -= 1
        return True

    cdef int scan(self, Candidates lists, const Index* groups, Index n_groups, Index* waiting,
                  Hit* hits, double* tile) except -1 nogil:
        """Offer each group the others whose means are within its bound, a tile at a time."""
        cdef Index[TILE_COLUMNS] columns
        cdef Index[BAND] n_waiting
        cdef double[BAND] limits
        cdef Index left = 0, width, row, k
        cdef Index* own
        for row in range(n_groups):
            n_waiting[row] = 0
        while left < self.size:
            width = min(self.size - left, <Index>TILE_COLUMNS)
            for k in range(width):
                columns[k] = left + k
            for row in range(n_groups):
                limits[row] = lists.bounds[groups[row]]
            for k in range(lists.space.near_pairs(Side(groups, n_groups, &limits[0], NULL),
                                                  side_of(columns, width), hits)):
                row, own = hits[k].row, waiting + hits[k].row * TILE_COLUMNS
                own[n_waiting[row]] = left + hits[k].column
                n_waiting[row] += left + hits[k].column != groups[row]
                if n_waiting[row] == TILE_COLUMNS:
                    self.offer(lists, groups[row], own, TILE_COLUMNS, tile)
                    n_waiting[row] = 0
            left += width
        for row in range(n_groups):
            self.offer(lists, groups[row], waiting + row * TILE_COLUMNS, n_waiting[row], tile)
        return 0

    cdef int offer(self, Candidates lists, Index group, Index* others, Index count,
                   double* tile) except -1 nogil:
        """List those of the `others` whose squared bounds are low enough. This overwrites them."""
        cdef Index[TILE_COLUMNS] witnesses
        cdef double[TILE_COLUMNS] squares
        cdef Index n_kept = 0, k
        self.find_witnesses(&group, 1, others, count, tile, witnesses, squares, 0)
        # A witness is no nearer to its farthest member than to the mean, with that group's term.
        for k in range(count):
            others[n_kept], witnesses[n_kept] = others[k], witnesses[k]
            n_kept += -squares[k] < lists.bounds[group]
        self.measure_by_pairs(witnesses, others, n_kept, squares)
        for k in range(n_kept):
            if squares[k] < lists.bounds[group]:
                lists.offer(group, others[k], squares[k])
        return 0

    cdef int block(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                   double* out, Index out_stride) except -1 nogil:
        cdef Index top = 0, left, height, width, r, c
        cdef Index longest = min(max(n_rows, n_columns), <Index>TILE_COLUMNS)
        cdef double* tile = <double*>allocate(2 * TILE_ROWS * longest * sizeof(double))
        cdef Index* witnesses = <Index*>(tile + TILE_ROWS * longest)
        cdef double* corner
        try:
            while top < n_rows:
                height, left = min(n_rows - top, <Index>TILE_ROWS), 0
                while left < n_columns:
                    width = min(n_columns - left, <Index>TILE_COLUMNS)
                    corner = out + top * out_stride + left
                    self.find_witnesses(rows + top, height, columns + left, width, tile, witnesses,
                                        corner, out_stride)
                    if height >= NARROW:
                        self.measure_by_tiles(witnesses, height, columns + left, width, tile,
                                              corner, out_stride)
                    else:
                        for r in range(height):
                            self.measure_by_pairs(witnesses + r * width, columns + left, width,
                                                  corner + r * out_stride)
                    left += width
                top += height
        finally:
            deallocate(tile)
        for r in range(n_rows):
            for c in range(n_columns):
                out[r * out_stride + c] = distance_of(&self.quantized.view, out[r * out_stride + c])
        return 0

    cdef int find_witnesses(self, const Index* rows, Index n_rows, const Index* columns,
                            Index n_columns, double* tile, Index* witnesses, double* out,
                            Index out_stride) except -1 nogil:
        """Write each row's witness against each column, and in `out` its bound to that mean."""
        cdef Index[TILE_ROWS] slots, places
        cdef Index band = NARROW_ROWS if n_columns < NARROW or n_rows == 1 else TILE_ROWS
        cdef Index count = 0, r, c, k, slot, last
        for r in range(n_rows):
            for c in range(n_columns):
                out[r * out_stride + c] = INFINITY
            last = self.size + self.starts[rows[r] + 1]
            for slot in range(self.size + self.starts[rows[r]], last):
                slots[count], places[count] = slot, r
                count += 1
                if count < band and (r + 1 < n_rows or slot + 1 < last):
                    continue
                self.points.block(slots, count, columns, n_columns, tile, n_columns)
                for k in range(count):
                    simd().relax(out + places[k] * out_stride, witnesses + places[k] * n_columns,
                                 tile + k * n_columns, slots[k], n_columns)
                count = 0
        return 0

    cdef int measure_by_pairs(self, const Index* witnesses, const Index* groups, Index n_groups,
                              double* out) except -1 nogil:
        """Write the squared gap from each witness to the farthest member of its group."""
        cdef Hit[TILE_COLUMNS] hits
        cdef Index[TILE_COLUMNS] slots
        cdef Index count = 0, place, slot, last, k
        for place in range(n_groups):
            out[place] = 0
            last = self.size + self.starts[groups[place] + 1]
            for slot in range(self.size + self.starts[groups[place]], last):
                slots[count], hits[count] = slot, Hit(place, count, 0)
                prefetch(&self.points.view.fields[slot])
                prefetch(record_of(&self.points.view, slot))
                count += 1
                if count < TILE_COLUMNS and (place + 1 < n_groups or slot + 1 < last):
                    continue
                simd().quantized_pairs(&self.points.view, witnesses, slots, hits, count)
                for k in range(count):
                    out[hits[k].row] = max(out[hits[k].row], -hits[k].distance)
                check_interrupt(count * self.points.dimension)
                count = 0
        return 0

    cdef int measure_by_tiles(self, const Index* witnesses, Index n_rows, const Index* columns,
                              Index n_columns, double* tile, double* out,
                              Index out_stride) except -1 nogil:
        """Do the same for a block, where all the witnesses of a column meet the same members."""
        cdef Index[TILE_ROWS] slots, own
        cdef double[TILE_ROWS] farthest
        cdef Index r, c, k, first, last, count, padded
        for c in range(n_columns):
            for r in range(n_rows):
                own[r], farthest[r] = witnesses[r * n_columns + c], 0
            first, last = self.starts[columns[c]], self.starts[columns[c] + 1]
            while first < last:
                count = min(last - first, <Index>TILE_ROWS)
                # Three odd rows take as long as a whole band, so the last is then repeated.
                padded = count if count % NARROW < 3 else count + NARROW - count % NARROW
                for k in range(padded):
                    slots[k] = self.size + first + min(k, count - 1)
                self.points.block(slots, padded, own, n_rows, tile, n_rows)
                for k in range(count):
                    simd().fold(LEAST, farthest, tile + k * n_rows, 1, 1, n_rows)
                first += count
            for r in range(n_rows):
                out[r * out_stride + c] = -farthest[r]
        return 0


cdef inline void add_point(double* total, double weight, const Quantized* points, Index slot,
                           Index dimension) noexcept nogil:
    cdef const int16_t* record = record_of(points, slot)
    cdef double step = weight * points.fields[slot].step
    cdef Index k
    for k in range(dimension):
        total[k] += step * record[k]


cdef inline double square_to(const double* center, const Quantized* points, Index slot,
                             Index dimension) noexcept nogil:
    cdef const int16_t* record = record_of(points, slot)
    cdef double[CHAINS] totals = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef double step = points.fields[slot].step, gap, total = 0
    cdef Index run, k, whole = dimension // CHAINS
    for run in range(whole):
        for k in range(CHAINS):
            gap = step * record[run * CHAINS + k] - center[run * CHAINS + k]
            totals[k] += gap * gap
    for k in range(whole * CHAINS, dimension):
        gap = step * record[k] - center[k]
        total += gap * gap
    for k in range(CHAINS):
        total += totals[k]
    return total
