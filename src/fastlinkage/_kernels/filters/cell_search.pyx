"""Searching for near pairs a group of cells at a time. cells.pyx proves the bound."""

from cython cimport final
from libc.math cimport INFINITY, nextafter

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport STRIP_WIDTH, CellMembers, Side, simd
from fastlinkage._kernels.base.union_find cimport find_shared_root, unite_shared_sets
from fastlinkage._kernels.distance.close_pairs cimport PairList
from fastlinkage._kernels.filters.cells cimport padded, reach_of, steps_in

import numpy as np

from fastlinkage._kernels.distance.space import HIT

cdef enum:
    LEVELS = 32  # depths are sorted to this many levels
    LOADING_ROWS = 16  # a tile takes as long as if it had so many more rows
    WORK_PER_HIT = 30  # in rough operations, as `Space.cost` is
    # The rows of `places`.
    IN_ORDER = 0
    SELECTED = 1
    SORTED_ROWS = 2
    SORTED_COLUMNS = 3
    KEYS = 4


cdef class CellSearch:
    """One thread's search from the query cells `first` to `last`, among all the target cells.

    It hands `take_hits` each pair of the space that is below its query's limit and has two labels,
    once. If the search `is_symmetric`, the queries are the targets, and a pair counts only from the
    earlier cell.

    `read(items)` returns quantized rows that hold those items, and their slots there. They must be
    lower bounds for the space. The queries are read once, and the targets a group at a time.
    """

    def __init__(self, Space space, read, Centers centers, Cells queries, Cells targets,
                 Index first, Index last):
        self.space, self.read, self.centers = space, read, centers
        self.points, self.slots = read(queries.members(first, last))
        self.queries, self.targets = queries, targets
        self.first_cell, self.last_cell, self.first_row = first, last, queries.starts[first]
        self.n_rows = queries.starts[last] - self.first_row
        self.limits, self.reaches = np.empty(self.n_rows), np.empty(self.n_rows, np.float32)
        self.row_labels = np.empty(self.n_rows, np.int64)
        longest = max(self.n_rows, targets.max_members)
        places = np.empty((KEYS + 1, longest), np.int64)
        places[IN_ORDER] = np.arange(longest)
        self.places = places
        self.hits = np.empty(min(queries.max_members, MAX_SIFTED)
                             * min(targets.max_members, MAX_SIFTED), HIT)

    def run(self, Index group_size, double max_work=INFINITY):
        """Search, unless that takes over `max_work`. Returns whether the search is complete."""
        cdef Index row
        groups = self.targets.ranges(group_size, self.targets.items.shape[0])
        n_columns = max([self.targets.starts[last] - self.targets.starts[first]
                         for first, last in groups])
        self.max_work, self.column_labels = max_work, np.empty(n_columns, np.int64)
        with nogil:
            for row in range(self.n_rows if self.has_labels else 0):
                self.row_labels[row] = self.label_of(self.queries.items[self.first_row + row])
            self.search_own_cells()
        self.row_depths = np.empty((group_size, padded(self.queries.max_members)), np.float32)
        self.column_depths = np.empty((self.last_cell - self.first_cell, n_columns + STRIP_WIDTH),
                                      np.float32)
        # Near centres have near numbers. Their cells go first, to lower the limits soon.
        own = self.queries.centers[(self.first_cell + self.last_cell) // 2]
        offsets = [abs(self.targets.centers[(first + last) // 2] - own) for first, last in groups]
        for _, (first, last) in sorted(zip(offsets, groups)):
            first = max(first, self.first_cell + 1) if self.is_symmetric else first
            if first < last and self.work <= max_work:
                self.search_other_cells(first, last)
        return self.work <= max_work

    cdef int take_hits(self, const Hit* hits, Index count) except -1 nogil:
        """Use the wanted pairs of the current tile. This may lower limits and join labels."""
        with gil:
            raise NotImplementedError

    cdef Index label_of(self, Index item) noexcept nogil:
        """A subclass that `has_labels` gives them here."""
        return item

    cdef void set_limit(self, Index row, double limit) noexcept nogil:
        self.limits[row] = limit
        self.reaches[row] = self.queries.blurs[self.first_row + row] + reach_of(
            self.points, self.slots[row], limit, self.targets.max_term)

    cdef int search_own_cells(self) except -1 nogil:
        """No plane lies between cells with one centre. They go first, to lower the limits."""
        cdef const Index* in_order = &self.places[IN_ORDER, 0]
        cdef Index a, b, top, n_rows, step
        for a in range(self.first_cell, self.last_cell):
            n_rows = self.queries.starts[a + 1] - self.queries.starts[a]
            for b in range(a if self.is_symmetric else 0, self.targets.size):
                if self.queries.centers[a] != self.targets.centers[b]:
                    continue
                self.open_cells(b, b + 1)
                for step in range(steps_in(n_rows, MAX_SIFTED)):
                    top = step * MAX_SIFTED
                    self.meet_from(in_order + self.queries.starts[a] - self.first_row + top,
                                   min(n_rows - top, <Index>MAX_SIFTED),
                                   top if self.is_symmetric and a == b else -1)
        return 0

    cdef int meet_from(self, const Index* rows, Index n_rows, Index diagonal) except -1 nogil:
        """Visit the open cell from the `diagonal`, where its columns are these rows again.

        Without one it is -1. The tiles then start narrow, since the first limits are loose.
        """
        cdef const Index* in_order = &self.places[IN_ORDER, 0]
        cdef Index left = 0, right
        if diagonal >= 0:
            return self.meet(rows, n_rows, in_order + diagonal, self.n_columns - diagonal, True)
        while left < self.n_columns:
            right = min(max(2 * left, <Index>STRIP_WIDTH), self.n_columns)
            self.meet(rows, n_rows, in_order + left, right - left, False)
            left = right
        return 0

    cdef int search_other_cells(self, Index first, Index last) except -1:
        """Meet a group of target cells. It has enough centres for their products to fill tiles."""
        cdef const Index[::1] own = self.queries.centers[self.first_cell:self.last_cell]
        cdef const Index[::1] theirs = self.targets.centers[first:last]
        cdef const float[:, ::1] factors = self.centers.factors(own, theirs)
        cdef const float[:, ::1] their_factors = np.ascontiguousarray(factors.T)
        cdef float[::1] least_down = np.empty(theirs.shape[0], np.float32)
        cdef float[:, ::1] least_across = np.empty_like(their_factors)
        cdef const Index* row_starts = &self.queries.starts[self.first_cell]
        cdef const Index* column_starts = &self.targets.starts[first]
        cdef QuantizedRows points
        cdef const Index[::1] slots
        cdef CellMembers members
        cdef Index a, b, top, left
        points, slots = self.read(self.targets.members(first, last))
        with nogil:
            self.open_cells(first, last)
            # Each cell's padding is overwritten by the depths of the next.
            for b in range(theirs.shape[0]):
                left = column_starts[b] - self.first_column
                self.centers.write_depths(
                    points, self.targets.members_of(first + b, &slots[left]), &own[0],
                    &their_factors[b, 0], own.shape[0], &self.column_depths[0, left],
                    self.column_depths.shape[1], &least_across[b, 0])
            for a in range(min(self.last_cell, last - 1) - self.first_cell if self.is_symmetric
                           else own.shape[0]):
                top = row_starts[a] - self.first_row
                members = self.queries.members_of(self.first_cell + a, &self.slots[top])
                members.allowances = &self.reaches[top]
                self.centers.write_depths(
                    self.points, members, &theirs[0], &factors[a, 0], theirs.shape[0],
                    &self.row_depths[0, 0], self.row_depths.shape[1], &least_down[0])
                for b in range(max(self.first_cell + a + 1 - first, 0) if self.is_symmetric else 0,
                               theirs.shape[0]):
                    if own[a] != theirs[b] and least_down[b] < -least_across[b, a]:
                        left = column_starts[b] - self.first_column
                        self.meet_near_plane(
                            Depths(&self.row_depths[b, 0], least_down[b], top, members.count),
                            Depths(&self.column_depths[a, left], least_across[b, a], left,
                                   column_starts[b + 1] - column_starts[b]))
        return 0

    cdef void open_cells(self, Index first, Index last) noexcept nogil:
        """Make the members of these target cells the columns."""
        cdef Index k
        self.first_column = self.targets.starts[first]
        self.n_columns = self.targets.starts[last] - self.first_column
        for k in range(self.n_columns if self.has_labels else 0):
            self.column_labels[k] = self.label_of(self.targets.items[self.first_column + k])

    cdef int meet_near_plane(self, Depths down, Depths across) except -1 nogil:
        """Visit the pairs of two cells whose depths have a negative sum.

        A row's allowance is its reach, so no other pair is wanted. With both sides sorted by depth,
        those pairs lie under a staircase, which tiles cover.
        """
        cdef Index* selected = &self.places[SELECTED, 0]
        cdef Index* rows = &self.places[SORTED_ROWS, 0]
        cdef Index* columns = &self.places[SORTED_COLUMNS, 0]
        cdef Index* keys = &self.places[KEYS, 0]
        cdef Index k, n_rows, n_columns
        cdef float most = across.least
        n_columns = simd().select_singles(across.values, -down.least, across.count, selected)
        for k in range(n_columns):
            most = max(most, across.values[selected[k]])
        cdef Levels levels = levels_between(across.least, most)
        cdef Index[LEVELS + 1] row_ends, column_ends
        for k in range(n_columns):
            keys[k] = level_of(levels, across.values[selected[k]])
            selected[k] += across.first
        sort_by_level(selected, keys, n_columns, columns, column_ends)

        # A row's level is that of the greatest depth that a column may have to meet it.
        n_rows = simd().select_singles(down.values, -across.least, down.count, selected)
        for k in range(n_rows):
            keys[k] = LEVELS - 1 - level_of(levels, -down.values[selected[k]])
            selected[k] += down.first
        sort_by_level(selected, keys, n_rows, rows, row_ends)

        cdef Index left = 0, right, height, top, step
        while left < n_columns:
            k = level_of(levels, across.values[columns[left] - across.first])
            height = row_ends[LEVELS - 1 - k]
            right = left + STRIP_WIDTH
            # A wider tile saves calls, so it goes on until the staircase has fallen by an eighth.
            while right < n_columns:
                k = level_of(levels, across.values[columns[right] - across.first])
                if height - row_ends[LEVELS - 1 - k] > max(height // 8, 4):
                    break
                right += STRIP_WIDTH
            for step in range(steps_in(height, MAX_SIFTED)):
                top = step * MAX_SIFTED
                self.meet(rows + top, min(height - top, <Index>MAX_SIFTED), columns + left,
                          min(right, n_columns) - left, False)
            left = right
        return 0

    cdef int meet(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                  bint is_diagonal) except -1 nogil:
        """Visit a band of tiles. If it `is_diagonal`, its first columns are the rows again."""
        cdef Tile* tile = &self.tile
        cdef Side down = Side(&tile.row_items[0], n_rows, &tile.limits[0], NULL)
        cdef Side across = Side(&tile.column_items[0], 0, NULL, NULL)
        cdef const Index* row_items = &self.queries.items[self.first_row]
        cdef const Index* column_items = &self.targets.items[self.first_column]
        cdef Hit* hits = &self.hits[0]
        cdef Index left, k, count, step
        for step in range(steps_in(n_columns, MAX_SIFTED)):
            left = step * MAX_SIFTED
            if self.work > self.max_work:
                break
            tile.rows, tile.columns = rows, columns + left
            across.count = min(n_columns - left, <Index>MAX_SIFTED)
            if self.has_labels:
                down.labels, across.labels = &tile.row_labels[0], &tile.column_labels[0]
                gather(&self.row_labels[0], rows, n_rows, tile.row_labels)
                gather(&self.column_labels[0], tile.columns, across.count, tile.column_labels)
                if has_one_label(down, tile.row_labels[0]) and has_one_label(across,
                                                                             tile.row_labels[0]):
                    check_interrupt(n_rows + across.count)
                    continue
            gather(row_items, rows, n_rows, tile.row_items)
            gather(column_items, tile.columns, across.count, tile.column_items)
            for k in range(n_rows):
                tile.limits[k] = self.limits[rows[k]]
            count = self.space.near_pairs(down, across, hits)
            self.work += ((n_rows + LOADING_ROWS) * across.count * self.space.cost
                          + count * WORK_PER_HIT)
            if is_diagonal and left == 0:
                count = keep_upper_triangle(hits, count)
            self.take_hits(hits, count)
        return 0


@final
cdef class PairSearch(CellSearch):
    """Lists the pairs that are at most `limit` apart."""

    cdef PairList found

    def __init__(self, double limit, PairList found, *task):
        super().__init__(*task)
        self.found, self.is_symmetric = found, self.queries is self.targets
        set_one_limit(self, limit)

    cdef int take_hits(self, const Hit* hits, Index count) except -1 nogil:
        cdef Index k
        for k in range(count):
            self.found.add(self.tile.row_items[hits[k].row], self.tile.column_items[hits[k].column],
                           hits[k].distance)
        return 0


@final
cdef class LinkSearch(CellSearch):
    """Unites the sets of the pairs that are at most `limit` apart. Threads may share `parents`.

    A label is an item of the same set, which stays true whatever other threads unite.
    """

    cdef Index[::1] parents

    def __init__(self, double limit, Index[::1] parents, *task):
        super().__init__(*task)
        self.parents, self.has_labels = parents, True
        self.is_symmetric = self.queries is self.targets
        set_one_limit(self, limit)

    cdef Index label_of(self, Index item) noexcept nogil:
        return find_shared_root(&self.parents[0], item)

    cdef int take_hits(self, const Hit* hits, Index count) except -1 nogil:
        cdef Index k, item, label
        for k in range(count):
            item = self.tile.row_items[hits[k].row]
            unite_shared_sets(&self.parents[0], item, self.tile.column_items[hits[k].column])
            label = self.label_of(item)
            self.row_labels[self.tile.rows[hits[k].row]] = label
            self.column_labels[self.tile.columns[hits[k].column]] = label
        return 0


def guests_of(const Index[::1] hosts, double limit, Centers centers, QuantizedRows points,
              Cells cells):
    """Return the items of the cells that are guests of any of these centres.

    If two items are at most `limit` apart, their depths sum to below its reach, so one depth is
    below half of that. That item is a *guest* of the other's centre. The items are slots of
    `points`, which must have no terms.
    """
    cdef Index n_hosts = hosts.shape[0], a, b, k
    cdef const float[:, ::1] factors = centers.factors(cells.centers, hosts)
    cdef float[:, ::1] depths = np.empty((n_hosts, padded(cells.max_members)), np.float32)
    cdef float[::1] least = np.empty(n_hosts, np.float32)
    cdef Index[::1] places = np.empty(cells.max_members, np.int64)
    cdef unsigned char[::1] is_guest = np.zeros(cells.items.shape[0], np.uint8)
    cdef float half_reach = reach_of(points, 0, nextafter(limit, INFINITY), 0) / 2
    cdef CellMembers members
    with nogil:
        for a in range(cells.size):
            members = cells.members_of(a, &cells.items[cells.starts[a]])
            centers.write_depths(points, members, &hosts[0], &factors[a, 0], n_hosts, &depths[0, 0],
                                 depths.shape[1], &least[0])
            for b in range(n_hosts):
                for k in range(simd().select_singles(&depths[b, 0], half_reach, members.count,
                                                     &places[0])):
                    is_guest[cells.starts[a] + places[k]] = True
    return np.asarray(cells.items)[np.flatnonzero(is_guest)]


cdef void set_one_limit(CellSearch search, double limit) noexcept:
    cdef Index row
    for row in range(search.n_rows):
        search.set_limit(row, nextafter(limit, INFINITY))


# Equal steps of depth. A greater depth never has a lower level, however it is rounded.
cdef struct Levels:
    double least, most, per_step


cdef inline Levels levels_between(double least, double most) noexcept nogil:
    return Levels(least, most, (LEVELS - 0.5) / (most - least) if most > least else 0)


cdef inline Index level_of(Levels levels, double depth) noexcept nogil:
    return <Index>((min(depth, levels.most) - levels.least) * levels.per_step)


cdef inline void sort_by_level(const Index* values, const Index* keys, Index count, Index* out,
                               Index* ends) noexcept nogil:
    """A counting sort. Afterwards, ends[k] of the values have a key of at most k."""
    cdef Index k
    for k in range(LEVELS + 1):
        ends[k] = 0
    for k in range(count):
        ends[keys[k] + 1] += 1
    for k in range(LEVELS):
        ends[k + 1] += ends[k]
    for k in range(count):
        out[ends[keys[k]]] = values[k]
        ends[keys[k]] += 1


cdef inline void gather(const Index* values, const Index* places, Index count,
                        Index* out) noexcept nogil:
    cdef Index k
    for k in range(count):
        out[k] = values[places[k]]


cdef inline bint has_one_label(Side side, Index label) noexcept nogil:
    cdef Index k
    for k in range(side.count):
        if side.labels[k] != label:
            return False
    return True


cdef inline Index keep_upper_triangle(Hit* hits, Index count) noexcept nogil:
    cdef Index k, n_kept = 0
    cdef Hit hit
    for k in range(count):
        hit = hits[n_kept] = hits[k]
        n_kept += hit.row < hit.column
    return n_kept
