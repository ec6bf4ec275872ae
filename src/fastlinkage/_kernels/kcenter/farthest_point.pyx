"""The steps of Gonzalez's farthest-point traversal."""

from libc.math cimport INFINITY, nextafter

from fastlinkage._kernels.base.simd cimport PANEL_WIDTH, Index, simd
from fastlinkage._kernels.distance.remaining cimport Remaining, all_items
from fastlinkage._kernels.distance.space cimport TILE_COLUMNS, TILE_ROWS, Space, Subspace

import numpy as np

cdef enum:
    # A shortlist is measured faster from a float64 copy, if that is no larger than a few tiles.
    LEAST_PICKS_TO_COPY = 32
    MOST_COST_TO_COPY = 12000

# The items that catch up together. The quantized rows measures no fewer at its full speed.
RUN = PANEL_WIDTH


# Some new centres, some items, and a tile of their distances or of lower bounds on those.
cdef struct Contest:
    const Index* centers
    Index first_label
    Index height
    const Index* items
    Index width
    double* bounds
    double* distances
    Index* labels


def approach(Space space, Space lower_bounds, const Index[::1] centers, Index first_label,
             double[::1] distances, Index[::1] labels, Index first, Index last):
    """Give the items first to last to any of these new centres that is strictly closer.

    `lower_bounds` is the space itself, or holds lower bounds on its distances.
    """
    cdef double[:, ::1] tile = np.empty((min(centers.shape[0], TILE_ROWS), TILE_COLUMNS))
    cdef Index[TILE_COLUMNS] items
    cdef Index width, k
    with nogil:
        while first < last:
            width = min(last - first, TILE_COLUMNS)
            for k in range(width):
                items[k] = first + k
            decide(space, lower_bounds, Contest(
                &centers[0], first_label, centers.shape[0], &items[0], width, &tile[0, 0],
                &distances[first], &labels[first]))
            first += width


def catch_up(Space space, Space lower_bounds, const Index[::1] centers, double[::1] distances,
             Index[::1] labels, Index[::1] n_seen, double[::1] tops, const Index[::1] runs):
    """Like `approach`, for runs of RUN items that have each seen the first `n_seen` centres.

    `tops` gets each run's greatest distance. Runs that have seen as many should come together.
    """
    cdef double[:, ::1] tile = np.empty((min(centers.shape[0], TILE_ROWS), TILE_COLUMNS))
    cdef Index[TILE_COLUMNS] items, their_labels
    cdef double[TILE_COLUMNS] their_distances
    cdef Index place = 0, seen, width, run, item, k
    with nogil:
        while place < runs.shape[0]:
            seen, width = n_seen[runs[place]], 0
            while (place < runs.shape[0] and n_seen[runs[place]] == seen
                   and width + PANEL_WIDTH <= TILE_COLUMNS):
                run = runs[place]
                for item in range(run * PANEL_WIDTH, min((run + 1) * PANEL_WIDTH, space.size)):
                    items[width] = item
                    their_distances[width], their_labels[width] = distances[item], labels[item]
                    width += 1
                n_seen[run], tops[run] = centers.shape[0], -INFINITY
                place += 1
            decide(space, lower_bounds, Contest(
                &centers[seen], seen, centers.shape[0] - seen, &items[0], width, &tile[0, 0],
                &their_distances[0], &their_labels[0]))
            for k in range(width):
                item, run = items[k], items[k] // PANEL_WIDTH
                distances[item], labels[item] = their_distances[k], their_labels[k]
                tops[run] = max(tops[run], their_distances[k])


cdef int decide(Space space, Space lower_bounds, Contest contest) except -1 nogil:
    """Take the centres a tile at a time."""
    cdef Index k, n_left = contest.height
    while n_left > 0:
        contest.height = min(n_left, TILE_ROWS)
        lower_bounds.block(
            contest.centers, contest.height, contest.items, contest.width, contest.bounds,
            TILE_COLUMNS)
        if lower_bounds is space:
            for k in range(contest.height):
                simd().relax(contest.distances, contest.labels, contest.bounds + k * TILE_COLUMNS,
                             contest.first_label + k, contest.width)
        else:
            relax_by_bounds(space, contest)
        contest.centers += contest.height
        contest.first_label += contest.height
        n_left -= contest.height
    return 0


cdef int relax_by_bounds(Space space, Contest contest) except -1 nogil:
    """An item's least bound nearly always wins it, and once measured rules out the rest."""
    cdef double[TILE_COLUMNS] least
    cdef Index[TILE_COLUMNS] leaders, followers, places
    cdef Index[TILE_ROWS] heads
    cdef Index row, k, count
    for k in range(contest.width):
        least[k], leaders[k] = contest.distances[k], -1
    for row in range(contest.height):
        simd().relax(least, leaders, contest.bounds + row * TILE_COLUMNS, row, contest.width)
        heads[row] = -1
    for k in range(contest.width):
        if leaders[k] >= 0:
            followers[k], heads[leaders[k]] = heads[leaders[k]], k
    for row in range(contest.height):
        count, k = 0, heads[row]
        while k >= 0:
            places[count], k = k, followers[k]
            count += 1
        offer(space, &contest, row, places, count)

    # An earlier centre of this tile may yet win a tie.
    for k in range(contest.width):
        least[k] = nextafter(contest.distances[k], INFINITY) if leaders[k] >= 0 else -INFINITY
    for row in range(contest.height):
        count = simd().select_below(contest.bounds + row * TILE_COLUMNS, least, -INFINITY, leaders,
                                    row, contest.width, places)
        offer(space, &contest, row, places, count)
    return 0


cdef int offer(Space space, const Contest* contest, Index row, const Index* places,
               Index count) except -1 nogil:
    cdef Index[TILE_COLUMNS] items
    cdef double[TILE_COLUMNS] measured
    cdef Index k, place, label = contest.first_label + row
    if count <= 0:
        return 0
    for k in range(count):
        items[k] = contest.items[places[k]]
    space.block(contest.centers + row, 1, items, count, measured, count)
    for k in range(count):
        place = places[k]
        if measured[k] < contest.distances[place] or (
                measured[k] == contest.distances[place] and label < contest.labels[place]):
            contest.distances[place], contest.labels[place] = measured[k], label
    return 0


def pick_farthest(Space space, const Index[::1] shortlist, const double[::1] distances,
                  double rival_distance, Index rival, double radius, Index most):
    """Pick centres from an ascending shortlist while no other item can be farther.

    `rival` is the farthest item outside it, lowest first. Picking also ends at `most` centres,
    or once `radius` covers everything. Returns the picks, and how far each was from the
    centres before it.
    """
    cdef Index count = shortlist.shape[0], n_picks = 0, best, k
    pick_array, gap_array = np.empty(min(most, count), np.int64), np.empty(min(most, count))
    cdef Index[::1] picks = pick_array
    cdef double[::1] gaps = gap_array, row = np.empty(count)
    # Negated, so that the first least value is the lowest of the farthest items.
    cdef double[::1] nearness = np.negative(np.take(distances, shortlist))
    cdef double gap
    cdef Space part = Subspace(space, shortlist)
    cdef bint is_copied = most >= LEAST_PICKS_TO_COPY and count * space.cost <= MOST_COST_TO_COPY
    cdef Remaining listed = all_items(part) if is_copied else Remaining(part)
    with nogil:
        while n_picks < picks.shape[0]:
            best = simd().argmin(&nearness[0], count)
            gap = -nearness[best]
            if gap <= radius or gap < rival_distance or (
                    gap == rival_distance and shortlist[best] > rival):
                break
            picks[n_picks], gaps[n_picks] = shortlist[best], gap
            n_picks += 1
            listed.measure(best, &row[0])
            for k in range(count):
                nearness[k] = max(nearness[k], -row[k])
            nearness[best] = 1
    return pick_array[:n_picks], gap_array[:n_picks]
