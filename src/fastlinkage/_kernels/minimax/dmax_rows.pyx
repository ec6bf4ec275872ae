"""Bien and Tibshirani's algorithm, which keeps dmax(x, C) for every item x and cluster C.

The row of a union is the greater of its parts' rows. One pass over the row of C gives the best
prototype outside C, and also the complete linkage of C to any cluster, which is the greatest entry
among that cluster's members. So ties cost no distances.
"""

from libc.math cimport INFINITY, nextafter
from libc.string cimport memcpy, memset

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport GREATEST, Index, simd
from fastlinkage._kernels.distance.members cimport MemberList
from fastlinkage._kernels.distance.space cimport TILE_COLUMNS, TILE_ROWS, Space
from fastlinkage._kernels.minimax.agglomeration cimport Agglomeration

import numpy as np

cdef enum:
    NONE = -1


# Items whose distances are measured together, each with the row that they are folded into.
cdef struct Band:
    Index count
    Index[TILE_ROWS] items
    double* rows[TILE_ROWS]


cdef class DmaxRows:
    """Completes an agglomeration, with room for the rows of `n_slots` clusters, at least two.

    A row that has lost its slot is measured again when it is needed. That costs the most for the
    largest clusters, so the smallest gives way. The merges do not depend on `n_slots`.

    Call `assign_slots`, `measure_rows` and `search_each` for at most `n_slots` clusters at a time,
    and last `merge_all`. A search needs every item's own radius. A row shows those of its members,
    and `measure_own_radii` serves the clusters that have had no row yet.
    """

    cdef Space space
    cdef Agglomeration clusters
    cdef Index n_items
    cdef double[:, ::1] rows  # by slot
    cdef Index[::1] slots  # by cluster; or NONE
    cdef Index[::1] owners  # by slot: the cluster, or NONE
    cdef double[::1] owner_sizes  # by slot; zero if it is free
    cdef double[::1] own_radii  # by item
    # By cluster: what its last search found. That is still exact if the `searched_at` first merges
    # formed both the cluster and the prototype's cluster, and otherwise it is a lower bound.
    cdef double[::1] radii, completes
    cdef Index[::1] prototypes, searched_at

    def __init__(self, Space space, Agglomeration clusters, Index n_slots):
        n = self.n_items = space.size
        self.space = space
        self.clusters = clusters
        self.rows = np.empty((n_slots, n))
        self.slots = np.full(n, NONE, np.int64)
        self.owners = np.full(n_slots, NONE, np.int64)
        self.owner_sizes = np.zeros(n_slots)
        self.own_radii, self.completes = np.zeros((2, n))
        self.radii = np.full(n, np.inf)
        self.prototypes, self.searched_at = np.zeros((2, n), np.int64)

    def measure_own_radii(self, const Index[::1] names):
        """Measure the own radii of these clusters' members. Threads may share the clusters."""
        cdef double[::1] tile = self.new_tile(), radii = np.empty(self.n_items)
        cdef MemberList members
        cdef Band band
        cdef Index place, k
        band.count = 0
        with nogil:
            for place in range(names.shape[0]):
                members = self.clusters.members.lists[names[place]]
                self.add_to_band(&band, members, members, &radii[0], &tile[0])
                self.fold_band(&band, members, &tile[0])
                for k in range(members.count):
                    self.own_radii[members.items[k]] = radii[k]

    def assign_slots(self, const Index[::1] names):
        """Give all the slots that they need to these clusters, whoever had them."""
        cdef Index slot
        for slot in range(names.shape[0]):
            self.give_slot(slot, names[slot])

    def measure_rows(self, const Index[::1] names, Index first, Index last):
        """Fill these columns of the clusters' slots. Threads may share the columns."""
        cdef double[::1] tile = self.new_tile()
        cdef Index item
        with nogil:
            self.fill_rows(&names[0], names.shape[0], first, last, &tile[0])
            for item in range(first, last):
                if self.slots[self.clusters.labels[item]] != NONE:
                    self.own_radii[item] = self.rows[self.slots[self.clusters.labels[item]], item]

    def search_each(self, const Index[::1] names):
        """Search clusters whose rows are filled. Threads may share the clusters."""
        cdef double[::1] radii = np.empty(self.n_items)
        cdef Index[::1] places = np.empty(self.n_items, np.int64)
        cdef Index k
        with nogil:
            for k in range(names.shape[0]):
                self.search(names[k], &radii[0], &places[0])

    def merge_all(self):
        """Make every merge that is below the limit."""
        cdef double[::1] tile = self.new_tile(), radii = np.empty(self.n_items)
        cdef Index[::1] places = np.empty(self.n_items, np.int64)
        cdef Index cluster, other
        with nogil:
            while self.clusters.n_merges < self.n_items - 1:
                cluster = self.first_in_queue(&places[0])
                if cluster == NONE:
                    break
                other = self.clusters.labels[self.prototypes[cluster]]
                self.hold_row(cluster, NONE, &tile[0])
                if (max(self.clusters.nodes[cluster], self.clusters.nodes[other])
                        >= self.n_items + self.searched_at[cluster]):
                    self.search(cluster, &radii[0], &places[0])
                else:
                    self.hold_row(other, cluster, &tile[0])
                    self.merge(cluster, other)

    cdef Index first_in_queue(self, Index* places) noexcept nogil:
        """The cluster whose last search found the best merge, or NONE if that is not wanted.

        A search takes linear time anyway, so a heap would save little.
        """
        cdef Index best = simd().argmin(&self.radii[0], self.n_items), k
        if best < 0 or self.radii[best] >= self.clusters.limit:
            return NONE
        for k in range(list_ties(&self.radii[0], self.n_items, best, places)):
            if self.completes[places[k]] < self.completes[best]:
                best = places[k]
        return best

    cdef int search(self, Index cluster, double* radii, Index* places) except -1 nogil:
        """Find the best prototype outside the cluster. Both arrays are scratch space."""
        cdef const double* row = &self.rows[self.slots[cluster], 0]
        cdef MemberList members = self.clusters.members.lists[cluster]
        cdef Index k, best
        cdef double complete, min_complete = INFINITY
        memcpy(radii, row, self.n_items * sizeof(double))
        simd().fold(GREATEST, radii, &self.own_radii[0], 1, 1, self.n_items)
        for k in range(members.count):
            radii[members.items[k]] = INFINITY
        self.searched_at[cluster] = self.clusters.n_merges
        best = simd().argmin(radii, self.n_items)
        if best < 0:
            return 0
        if radii[best] > self.radii[cluster]:
            self.completes[cluster] = 0
        self.radii[cluster] = radii[best]

        for k in range(list_ties(radii, self.n_items, best, places)):
            # Only the lowest tied member of each other cluster counts. A negative radius at that
            # cluster's name marks it as seen.
            if radii[self.clusters.labels[places[k]]] < 0:
                continue
            radii[self.clusters.labels[places[k]]] = -1
            complete = greatest_entry(
                row, self.clusters.members.lists[self.clusters.labels[places[k]]], min_complete)
            if complete < min_complete:
                min_complete, self.prototypes[cluster] = complete, places[k]
            if min_complete == self.completes[cluster]:
                break  # The last search showed that none is less.
        self.completes[cluster] = min_complete
        return check_interrupt(2 * self.n_items)

    cdef int merge(self, Index cluster, Index other) except -1 nogil:
        cdef Index kept = self.clusters.merge(self.prototypes[cluster], cluster,
                                              self.radii[cluster])
        cdef Index gone = cluster + other - kept
        simd().fold(GREATEST, &self.rows[self.slots[kept], 0], &self.rows[self.slots[gone], 0], 1,
                    1, self.n_items)
        self.read_own_radii(kept)
        self.radii[gone] = INFINITY
        self.owner_sizes[self.slots[kept]] = self.clusters.size_of(kept)
        self.give_slot(self.slots[gone], NONE)
        return check_interrupt(self.n_items)

    cdef void read_own_radii(self, Index cluster) noexcept nogil:
        cdef MemberList members = self.clusters.members.lists[cluster]
        cdef Index k
        for k in range(members.count):
            self.own_radii[members.items[k]] = self.rows[self.slots[cluster], members.items[k]]

    cdef int hold_row(self, Index cluster, Index spared, double* tile) except -1 nogil:
        """Make sure that the cluster has its row, but not in the slot of the `spared` cluster."""
        if self.slots[cluster] != NONE:
            return 0
        if spared != NONE:
            self.owner_sizes[self.slots[spared]] = INFINITY
        self.give_slot(simd().argmin(&self.owner_sizes[0], self.owner_sizes.shape[0]), cluster)
        if spared != NONE:
            self.owner_sizes[self.slots[spared]] = self.clusters.size_of(spared)
        return self.fill_rows(&cluster, 1, 0, self.n_items, tile)

    cdef void give_slot(self, Index slot, Index cluster) noexcept nogil:
        if self.owners[slot] != NONE:
            self.slots[self.owners[slot]] = NONE
        self.owners[slot], self.owner_sizes[slot] = cluster, 0
        if cluster != NONE:
            self.slots[cluster], self.owner_sizes[slot] = slot, self.clusters.size_of(cluster)

    cdef int fill_rows(self, const Index* names, Index count, Index first, Index last,
                       double* tile) except -1 nogil:
        cdef MemberList columns = MemberList(last - first, &self.clusters.members.singles[first])
        cdef Band band
        cdef Index k
        band.count = 0
        for k in range(count):
            self.add_to_band(&band, self.clusters.members.lists[names[k]], columns,
                             &self.rows[self.slots[names[k]], first], tile)
        return self.fold_band(&band, columns, tile)

    cdef int add_to_band(self, Band* band, MemberList members, MemberList columns, double* row,
                         double* tile) except -1 nogil:
        """Once the band has been folded, `row` will hold each column's dmax to the members."""
        cdef Index k
        memset(row, 0, columns.count * sizeof(double))
        for k in range(members.count):
            if band.count == TILE_ROWS:
                self.fold_band(band, columns, tile)
            band.items[band.count], band.rows[band.count] = members.items[k], row
            band.count += 1
        return 0

    cdef int fold_band(self, Band* band, MemberList columns, double* tile) except -1 nogil:
        """Raise the band's rows to the distances of its items, and empty it."""
        cdef Index left = 0, width, r
        while left < columns.count:
            # A low band has room in the tile for more columns.
            width = min(columns.count - left, TILE_ROWS // band.count * TILE_COLUMNS)
            self.space.block(band.items, band.count, columns.items + left, width, tile, width)
            for r in range(band.count):
                simd().fold(GREATEST, band.rows[r] + left, tile + r * width, 1, 1, width)
            left += width
        band.count = 0
        return 0

    cdef double[::1] new_tile(self):
        return np.empty(min(self.n_items * self.n_items, TILE_ROWS * TILE_COLUMNS))


cdef inline Index list_ties(const double* values, Index count, Index least,
                            Index* places) noexcept nogil:
    """List, in ascending order, the places whose value is that of the `least`, and count them."""
    return simd().select_below(values, values, nextafter(values[least], INFINITY), NULL, 0, count,
                               places)


cdef inline double greatest_entry(const double* row, MemberList members,
                                  double limit) noexcept nogil:
    """The greatest of the members' entries, or the first that reaches the limit."""
    cdef double greatest = 0
    cdef Index k = 0
    while k < members.count and greatest < limit:
        greatest = max(greatest, row[members.items[k]])
        k += 1
    return greatest
