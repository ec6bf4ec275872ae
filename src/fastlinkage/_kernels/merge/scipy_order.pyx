"""Merge loops that break ties, and round, as SciPy's do, and so give its very merges.

They are MST-linkage and the nearest-neighbour chain of Müllner, "Modern hierarchical, agglomerative
clustering algorithms", arXiv:1109.2378, 2011.
"""

from libc.math cimport INFINITY, nextafter, sqrt
from libc.stdint cimport INT64_MAX

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.lance_williams cimport AVERAGE, WARD, Linkage, update_row
from fastlinkage._kernels.base.simd cimport LEAST, Index, simd
from fastlinkage._kernels.distance.remaining cimport Remaining, all_items
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.merge.clusters cimport is_alive
from fastlinkage._kernels.merge.row_clusters cimport NO_ROW, RowClusters

import numpy as np

cdef enum:
    HELD_LINKS = 16  # the single items this near the end of the chain keep their distances
    NOBODY = -1


def prim_path(Space space, bint may_copy):
    """Single linkage's merges, unsorted, by Prim's algorithm from item 0.

    The lowest item wins a tie. Each is paired with the item reached just before it, not with
    its neighbour in the spanning tree: that gives the same clusters at every height.
    """
    cdef Index n = space.size, step, k, place = 0, n_tied
    order_array, height_array = np.zeros(n, np.int64), np.empty(n - 1)
    cdef Index[::1] order = order_array, tied = np.empty(n, np.int64)
    cdef double[::1] heights = height_array, distances = np.empty(n)
    cdef double[::1] gaps = np.full(n, np.inf), zeros = np.zeros(n)
    cdef Remaining outside = all_items(space) if may_copy else Remaining(space)
    with nogil:
        for step in range(n - 1):
            outside.close_gap(&gaps[0], place)
            outside.remove(place)
            outside.measure(order[step], &distances[0])
            simd().fold(LEAST, &gaps[0], &distances[0], 0, 1, outside.count)
            place = simd().argmin(&gaps[0], outside.count)
            heights[step] = gaps[place]
            if not outside.is_ascending:
                n_tied = simd().select_below(&gaps[0], &zeros[0], nextafter(gaps[place], INFINITY),
                                             NULL, 0, outside.count, &tied[0])
                for k in range(n_tied):
                    if outside.items[tied[k]] < outside.items[place]:
                        place = tied[k]
            order[step + 1] = outside.items[place]
    return np.column_stack([order_array[:n - 1], order_array[1:]]), height_array


cdef class ChainClusters(RowClusters):
    """The nearest-neighbour chain, for complete, average, weighted and Ward linkage.

    A link of the chain needs its keys to all clusters. It keeps them, and when it is next
    read it takes only what is new from the rows of the clusters that have formed since.
    """

    cdef Remaining unmerged
    cdef Index[::1] unmerged_columns
    cdef Index[::1] known_at  # by cluster: the time up to which its own row is complete
    cdef double[:, ::1] held_rows
    cdef Index held[HELD_LINKS]
    cdef Index held_at[HELD_LINKS]
    cdef Index[::1] chain
    cdef Index length

    def __init__(self, Space space, Linkage method, bint may_copy):
        super().__init__(space, method, np.ones(space.size))
        self.keys.squared = False
        self.unmerged = all_items(space) if may_copy else Remaining(space)
        self.unmerged_columns = np.empty(space.size, np.int64)
        self.known_at = np.zeros(space.size, np.int64)
        self.held_rows = np.zeros((HELD_LINKS, space.size))
        self.chain = np.empty(2 * space.size, np.int64)
        self.follow_columns()

    def merge_all(self):
        """Start at the lowest live item; prefer the previous link, then the lowest item."""
        cdef Index lowest = 0, last, previous, column
        cdef const double* keys
        with nogil:
            while self.n_merges < self.n_items - 1:
                # Rounding can lead the chain back to a cluster, which then merges under it.
                while self.length and not is_alive(self.states, self.chain[self.length - 1]):
                    self.length -= 1
                if self.length == 0 or self.length == self.chain.shape[0]:
                    while not is_alive(self.states, lowest):
                        lowest += 1
                    self.chain[0], self.length = lowest, 1
                last = self.chain[self.length - 1]
                previous = self.chain[self.length - 2] if self.length > 1 else last
                keys = self.keys_of(self.length - 1)
                column = simd().argmin_before(keys, &self.column_formed_at[0], INT64_MAX,
                                              self.width)
                if (is_alive(self.states, previous)
                        and keys[self.column_of[previous]] == keys[column]):
                    self.merge(max(last, previous), min(last, previous), keys[column])
                    self.length -= 2
                else:
                    self.chain[self.length] = self.column_cluster[column]
                    self.length += 1
                check_interrupt(self.width)

    cdef double* keys_of(self, Index link) except NULL nogil:
        """The keys from a link of the chain to every live column, and infinity to its own."""
        cdef Index cluster = self.chain[link], slot = link % HELD_LINKS, first = self.n_merged
        cdef Index* known_at = &self.known_at[cluster]
        cdef double* keys = &self.held_rows[slot, 0]
        if self.row_of[cluster] != NO_ROW:
            keys = self.row(self.row_of[cluster])
        else:
            known_at = &self.held_at[slot]
            if self.held[slot] != cluster:
                self.read_unmerged(cluster, keys)
                self.held[slot], known_at[0], first = cluster, 0, 0
        while first and self.column_formed_at[self.merged_columns[first - 1]] > known_at[0]:
            first -= 1
        self.read_column(self.column_of[cluster], first, keys)
        known_at[0] = self.n_merges
        keys[self.column_of[cluster]] = INFINITY
        return keys

    cdef int read_unmerged(self, Index item, double* keys) except -1 nogil:
        cdef double* distances = &self.loose_rows[2, 0]
        cdef const Index* columns = &self.unmerged_columns[0]
        cdef double scale = self.keys.scale
        cdef Index k
        self.unmerged.measure(item, distances)
        for k in range(self.unmerged.count):
            keys[columns[k]] = distances[k] * scale
        return 0

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        cdef Index a = self.chain[self.length - 1], b = self.chain[self.length - 2]
        cdef Index width = self.width
        cdef const double* from_a = self.keys_of(self.length - 1)
        cdef const double* from_b = self.keys_of(self.length - 2)
        self.retire(a)
        self.retire(b)
        update_as_scipy(self.method, self.new_row(kept), from_a, from_b, key, self.sizes[a],
                        self.sizes[b], &self.column_sizes[0], width)
        self.known_at[kept] = self.n_merges + 1
        self.enlist(kept, gone)
        if self.width != width:
            self.follow_columns()
        return 0

    cdef void retire(self, Index cluster) noexcept nogil:
        cdef Index place
        if self.row_of[cluster] == NO_ROW:
            place = self.unmerged.place_of(cluster)
            self.unmerged.close_gap(&self.unmerged_columns[0], place)
            self.unmerged.remove(place)
        self.unlist(cluster)

    cdef void follow_columns(self) noexcept nogil:
        """Catch up with a renumbering of the columns."""
        cdef Index k
        for k in range(self.unmerged.count):
            self.unmerged_columns[k] = self.column_of[self.unmerged.items[k]]
        for k in range(HELD_LINKS):
            self.held[k] = NOBODY


cdef void update_as_scipy(Linkage method, double* out, const double* from_a, const double* from_b,
                          double a_to_b, double a, double b, const double* sizes,
                          Index count) noexcept nogil:
    """`update_row` on unsquared distances. The order of each operation decides later ties."""
    cdef Index k
    cdef double share
    if method == AVERAGE:
        for k in range(count):
            out[k] = (a * from_a[k] + b * from_b[k]) / (a + b)
    elif method == WARD:
        for k in range(count):
            share = 1 / (a + b + sizes[k])
            out[k] = sqrt((sizes[k] + a) * share * from_a[k] * from_a[k]
                          + (sizes[k] + b) * share * from_b[k] * from_b[k]
                          - sizes[k] * share * a_to_b * a_to_b)
    else:
        update_row(method, out, from_a, from_b, a_to_b, a, b, sizes, count)
