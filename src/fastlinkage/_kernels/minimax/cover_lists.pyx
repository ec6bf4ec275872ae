"""For each item, the clusters that a ball around it covers soonest.

An item covers a cluster at its distance to the farthest member, and its reach is that to its own.
A list names clusters by their nodes in the tree, so it stays true as they merge: a union is covered
when its last part is, and lies beyond the list's bound if any part does. All are lower bounds.
"""

from libc.string cimport memcpy, memset

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport GREATEST, Primitives, simd
from fastlinkage._kernels.distance.space cimport Subspace

import numpy as np

cdef enum:
    # A tile has a column for each centre, so that a cluster's rows are folded in vectors.
    HEIGHT = 96
    WIDTH = 128


cdef class CoverLists:
    """Starts from the `lists` of each item's nearest below the `threshold`, and overwrites them."""

    def __init__(self, Space lower_bounds, Candidates lists, double threshold):
        n = self.n_items = self.n_nodes = lower_bounds.size
        self.lower_bounds = lower_bounds
        self.lists = lists
        self.threshold = threshold
        self.members = Members(n)
        self.labels, self.nodes, self.in_order = np.tile(np.arange(n, dtype=np.int64), (3, 1))
        self.node_items = np.arange(2 * n, dtype=np.int64)
        self.node_sizes = np.ones(2 * n, np.int64)
        self.tallies = np.zeros(n, np.int64)
        self.listed_clusters = np.empty(lists.length, np.int64)
        self.reaches, self.n_reached = np.zeros(n), np.ones(n, np.int64)
        self.measured_in, self.n_measured = self.labels.copy(), np.ones(n, np.int64)
        self.scanned_at = np.full(n, n, np.int64)

    cdef int unite(self, Index kept, Index gone) except -1 nogil:
        cdef Index k
        for k in range(self.members.lists[gone].count):
            self.labels[self.members.lists[gone].items[k]] = kept
        self.members.unite(kept, gone)
        self.nodes[kept] = self.n_nodes
        self.node_items[self.n_nodes] = kept
        self.node_sizes[self.n_nodes] = self.members.lists[kept].count
        self.n_nodes += 1
        return check_interrupt(self.members.lists[kept].count)

    cdef double revise(self, Index item) noexcept nogil:
        """Leave only live clusters in the list.

        Returns at most the radius at which the item covers its own cluster and another.
        """
        cdef double* radii = &self.lists.distances[item, 1]
        cdef Index* listed = &self.lists.neighbors[item, 1]
        cdef Index* clusters = &self.listed_clusters[0]
        cdef Index own = self.labels[item], length = 0, count = 0, k, cluster
        cdef double bound = self.lists.bounds[item]
        while length < self.lists.length and listed[length] != NONE and radii[length] < bound:
            cluster = clusters[length] = self.labels[self.node_items[listed[length]]]
            self.tallies[cluster] = self.members.lists[cluster].count
            length += 1
        for k in range(length):
            cluster = clusters[k]
            self.tallies[cluster] -= self.node_sizes[listed[k]]
            if cluster == own:
                self.n_reached[item] += self.node_sizes[listed[k]]
                self.reaches[item] = max(self.reaches[item], radii[k])
            elif self.tallies[cluster] == 0:
                radii[count], listed[count] = radii[k], self.nodes[cluster]
                count += 1
        if count < self.lists.length:
            listed[count] = NONE
        if (count == 0 or self.reaches[item] >= bound
                or self.n_reached[item] < self.members.lists[own].count):
            self.use_up(item, self.reaches[item])
            return self.lists.bounds[item]
        return max(self.reaches[item], radii[0])

    cdef bint is_used_up(self, Index item) noexcept nogil:
        return self.lists.neighbors[item, 1] == NONE

    cdef void use_up(self, Index item, double bound) noexcept nogil:
        """Empty the list. From now on its bound is one on what `revise` returns."""
        self.lists.neighbors[item, 1] = NONE
        self.lists.bounds[item] = max(self.lists.bounds[item], bound)

    cdef Index first_unmeasured(self, Index item) noexcept nogil:
        return self.n_measured[item] if self.measured_in[item] == self.labels[item] else 0

    def grouped(self, const Index[::1] items):
        """The items with those together whose reaches take the same pairs, and how many in all."""
        cdef Index[::1] keys = np.empty(items.shape[0], np.int64)
        cdef Index k, own, n_pairs = 0
        for k in range(items.shape[0]):
            own = self.labels[items[k]]
            keys[k] = own * (self.n_items + 1) + self.first_unmeasured(items[k])
            n_pairs += self.members.lists[own].count - self.first_unmeasured(items[k])
        return np.asarray(items)[np.argsort(keys)], n_pairs

    def measure_reaches(self, double horizon, Index[::1] items):
        """Of `grouped` items, returns those whose reach is within the `horizon`.

        Threads may share the work.
        """
        cdef double[::1] tile = new_tile(items.shape[0])
        cdef Index first = 0, count, start, own, item, k
        cdef MemberList members
        with nogil:
            while first < items.shape[0]:
                own, count = self.labels[items[first]], 1
                while (count < min(items.shape[0] - first, WIDTH)
                       and self.labels[items[first + count]] == own):
                    count += 1
                members, start = self.members.lists[own], self.first_unmeasured(items[first])
                self.fold(MemberList(members.count - start, members.items + start),
                          MemberList(count, &items[first]), &tile[0], None, 0)
                for k in range(count):
                    item = items[first + k]
                    self.reaches[item] = max(self.reaches[item], tile[k])
                    self.n_reached[item] = self.n_measured[item] = members.count
                    self.measured_in[item] = own
                first += count
        return np.asarray(items)[np.asarray(self.reaches)[items] <= horizon]

    def split_clusters(self, Index n_parts):
        """All the items, in about equal parts that each hold whole clusters side by side."""
        cdef Index cluster, first = 0
        cdef MemberList members
        ends = [0]
        for cluster in range(self.n_items):
            members = self.members.lists[cluster]
            if members.count == 0:
                continue
            if (first + members.count // 2) * n_parts >= len(ends) * self.n_items and first:
                ends.append(first)
            if members.count == 1:
                self.in_order[first] = cluster
            else:
                memcpy(&self.in_order[first], members.items, members.count * sizeof(Index))
            first += members.count
        return np.split(np.asarray(self.in_order), ends[1:])

    def scan(self, Index[::1] items, Index[::1] part):
        """The items' lists among the clusters of one part. Each thread may scan its own."""
        cdef Candidates found = Candidates(Subspace(self.lower_bounds, items), self.lists.length,
                                           None, self.threshold)
        cdef double[::1] tile = new_tile(items.shape[0])
        cdef Index first = 0
        with nogil:
            while first < items.shape[0]:
                self.fold(MemberList(part.shape[0], &part[0]),
                          MemberList(min(items.shape[0] - first, WIDTH), &items[first]), &tile[0],
                          found, first)
                first += WIDTH
        return found

    def renew(self, const Index[::1] items, list scans):
        """Join the scans of all the parts into new lists. The items' reaches must be measured."""
        cdef Candidates found
        cdef Index k, place, item
        for k in range(items.shape[0]):
            item = items[k]
            self.lists.clear(item, self.threshold)
            self.scanned_at[item] = self.n_nodes
            # The lists are equally long, so this leaves a bound no higher than any part's.
            for found in scans:
                for place in range(1, found.length + 1):
                    if found.distances[k, place] < self.lists.bounds[item]:
                        self.lists.offer(item, found.neighbors[k, place], found.distances[k, place])

    cdef int fold(self, MemberList rows, MemberList centers, double* tile, Candidates found,
                  Index first) except -1 nogil:
        """Offer the rows' clusters to the centres, whose lists are those `found` from the `first`.

        Without lists the rows are one cluster, whose radii are left at the start of the tile.
        """
        cdef Index[WIDTH] own, places
        cdef double[WIDTH] limits
        cdef Index width = centers.count, top = 0, n_folded = 0, height, r, k, cluster
        cdef const Primitives* vectors = simd()
        cdef double* radii = tile
        tile += width
        for k in range(width):
            own[k], limits[k], radii[k] = self.labels[centers.items[k]], self.threshold, 0
        while top < rows.count:
            height = min(rows.count - top, HEIGHT)
            self.lower_bounds.block(rows.items + top, height, centers.items, width, tile, width)
            for r in range(height):
                vectors.fold(GREATEST, radii, tile + r * width, 1, 1, width)
                cluster, n_folded = self.labels[rows.items[top + r]], n_folded + 1
                if found is None or n_folded < self.members.lists[cluster].count:
                    continue
                for k in range(vectors.select_below(radii, limits, 0, own, cluster, width, places)):
                    found.offer(first + places[k], self.nodes[cluster], radii[places[k]])
                    limits[places[k]] = found.bounds[first + places[k]]
                memset(radii, 0, width * sizeof(double))
                n_folded = 0
            top += height
        return 0


cdef double[::1] new_tile(Index n_centers):
    return np.empty((HEIGHT + 1) * min(n_centers + 1, WIDTH))
