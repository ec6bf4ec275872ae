"""Minimax linkage by a search among the clusters near each one, for an index that can list those.

A cluster or a centre is passed over only if a lower bound on its key is above the best so far.
"""

from libc.math cimport INFINITY, nextafter

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.lance_williams cimport MINIMAX, just_above
from fastlinkage._kernels.base.simd cimport simd
from fastlinkage._kernels.distance.space cimport TILE_COLUMNS, TILE_ROWS
from fastlinkage._kernels.merge.clusters cimport UNKNOWN

import numpy as np


cdef class MinimaxClusters(Clusters):
    """For the generic algorithm. A search tries only the cluster's own members as the centre.

    The other side's search tries the rest, so the least key of all is a true one. Among equal
    keys, the pair with the least complete linkage goes first. The first item of each merged pair
    is the union's centre.

    Two items within r of a third are within `triangle_factor` * r of each other: 2 in a metric,
    and infinity in general. A subclass implements `list_rivals`.
    """

    def __init__(self, Space space, double triangle_factor):
        n = space.size
        super().__init__(MINIMAX, np.ones(n), 1)
        self.space = space
        self.triangle_factor = triangle_factor
        self.members = Members(n)
        self.reaches = np.zeros(n)
        self.stretches = np.tile(np.arange(2, dtype=np.int64), (n, 1))
        self.best_centers = np.empty(n, np.int64)
        self.best_spans = np.zeros(n)
        self.ties = &self.best_spans[0]
        self.scratch_bytes = (6 * n + TILE_ROWS * TILE_COLUMNS) * 8

    cdef int find(self, Index cluster, Neighbor* nearest, void* scratch) except -1 nogil:
        cdef Index n = self.n_items, place
        cdef double* words = <double*>scratch
        cdef Search search = Search(
            cluster, nearest[0], cluster, -1, MemberList(0, <Index*>words), words + n, words + 2 *
            n, MemberList(0, <Index*>words + 3 * n), words + 4 * n, words + 5 * n,
            words + 6 * n)
        self.list_rivals(&search)
        self.bound_rivals(&search)
        while True:
            place = simd().argmin(search.rival_bounds, search.rivals.count)
            if place < 0 or search.rival_bounds[place] >= search.best.key:
                break
            self.consider(&search, search.rivals.items[place])
            search.rival_bounds[place] = INFINITY
            check_interrupt(search.rivals.count)
        if search.best.cluster != UNKNOWN:
            for place in range(search.rivals.count):
                if (search.rival_bounds[place] == search.best.key
                        and search.rival_gaps[place] < self.best_span(&search)):
                    self.consider(&search, search.rivals.items[place])
            self.best_spans[cluster] = self.best_span(&search)
        nearest[0] = search.best
        self.best_centers[cluster] = search.center
        return 0

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        cdef Index k, n_kept = self.members.lists[kept].count
        self.merged_pairs[self.n_merges, 0] = self.best_centers[kept]
        self.members.unite(kept, gone)
        cdef MemberList members = self.members.lists[kept]
        for k in range(members.count):
            self.reaches[members.items[k]] = max(self.reaches[members.items[k]], key)
        for k in range(n_kept, members.count):
            self.stretches[members.items[k], 0] += n_kept
            self.stretches[members.items[k], 1] += n_kept
        return check_interrupt(members.count)

    cdef int list_rivals(self, Search* search) except -1 nogil:
        """Consider one likely cluster, and list the others within `rival_radius`, with gaps."""
        with gil:
            raise NotImplementedError

    cdef double span(self, MemberList a, MemberList b, double limit, double* tile) except? -1 nogil:
        """The complete linkage; or, if that is at least `limit`, anything that is too."""
        cdef Index top = 0, left = 0, height, width
        cdef double low, high, most = 0
        while top < a.count and most < limit:
            height, width = min(a.count - top, TILE_ROWS), min(b.count - left, TILE_COLUMNS)
            self.space.block(a.items + top, height, b.items + left, width, tile, width)
            simd().extremes64(tile, height * width, &low, &high)
            most = max(most, high)
            left += width
            if left == b.count:
                top, left = top + height, 0
        return most

    cdef double rival_radius(self, Search* search) except? -1 nogil:
        """A bound above the gap to any cluster that can beat the best."""
        cdef MemberList own = self.members.lists[search.cluster]
        cdef Index k
        if own.count == 1:
            return search.best.key
        for k in range(own.count):
            if self.reaches[own.items[k]] < search.best.key:
                return just_above(self.triangle_factor * search.best.key)
        # No member can lower the key, so only a lesser complete linkage can win.
        return 0 if search.best.cluster == UNKNOWN else self.best_span(search)

    cdef double best_span(self, Search* search) except? -1 nogil:
        cdef MemberList own = self.members.lists[search.cluster]
        if search.span < 0:
            search.span = search.best.key if own.count == 1 else self.span(
                own, self.members.lists[search.best.cluster], INFINITY, search.tile)
        return search.span

    cdef int bound_rivals(self, Search* search) except -1 nogil:
        """A centre must reach its own cluster, and the rival's first member."""
        cdef Index top, left = 0, height, width, r, c
        cdef double reach
        cdef double* bounds
        if self.members.lists[search.cluster].count == 1:
            search.rival_bounds = search.rival_gaps
            return 0
        self.list_centers(search)
        while left < search.rivals.count:
            width = min(search.rivals.count - left, TILE_COLUMNS)
            bounds = search.rival_bounds + left
            for c in range(width):
                bounds[c] = INFINITY
            top = 0
            while top < search.centers.count:
                height = min(search.centers.count - top, TILE_ROWS)
                self.space.block(search.centers.items + top, height, search.rivals.items + left,
                                 width, search.tile, width)
                for r in range(height):
                    reach = search.center_bounds[top + r]
                    for c in range(width):
                        bounds[c] = min(bounds[c], max(reach, search.tile[r * width + c]))
                top += height
            left += width
        return 0

    cdef void list_centers(self, Search* search) noexcept nogil:
        cdef MemberList own = self.members.lists[search.cluster]
        cdef Index k, count = 0
        for k in range(own.count):
            search.centers.items[count] = own.items[k]
            search.center_bounds[count] = self.reaches[own.items[k]]
            count += search.center_bounds[count] <= search.best.key
        search.centers.count = count

    cdef int consider(self, Search* search, Index rival) except -1 nogil:
        """Offer the best centre for the union with `rival`, unless it is worse than the best.

        The most promising centre is measured in full. Its farthest item is far from the other
        centres too, which rules most of them out.
        """
        cdef Index* centers = search.centers.items
        cdef double* bounds = search.center_bounds
        cdef Neighbor across, within
        cdef Index place, center, count, k
        cdef double bar = search.best.key
        cdef bint is_own
        self.list_centers(search)
        count = search.centers.count
        while count > 0:
            place = simd().argmin(bounds, count)
            center, count = centers[place], count - 1
            centers[place], bounds[place] = centers[count], bounds[count]
            across, within = Neighbor(-1, UNKNOWN), Neighbor(-1, UNKNOWN)
            self.stretch_out(center, self.members.lists[rival], &across, bar, search.tile)
            if across.key <= bar:
                self.complete_reach(search, center, &within)
                if self.reaches[center] <= bar:
                    bar = max(across.key, self.reaches[center])
                    self.offer(search, rival, center, bar)
                    bar = nextafter(bar, -1)
            if count == 0:
                break
            is_own = within.key > across.key
            self.space.block(&within.cluster if is_own else &across.cluster, 1, centers, count,
                             search.row, count)
            place = 0
            for k in range(count):
                if is_own:
                    self.reaches[centers[k]] = max(self.reaches[centers[k]], search.row[k])
                centers[place], bounds[place] = centers[k], max(bounds[k], search.row[k])
                place += bounds[place] <= bar
            count = place
        return 0

    cdef int offer(self, Search* search, Index rival, Index center, double key) except -1 nogil:
        cdef double span = -1
        if key == search.best.key:
            if search.best.cluster == UNKNOWN:
                return 0
            span = self.span(self.members.lists[search.cluster], self.members.lists[rival],
                             self.best_span(search), search.tile)
            if span >= search.span:
                return 0
        search.best, search.center, search.span = Neighbor(key, rival), center, span
        return 0

    cdef int stretch_out(self, Index center, MemberList members, Neighbor* farthest, double limit,
                         double* row) except -1 nogil:
        """Raise `farthest` to the farthest of `members`, or to one beyond `limit`."""
        cdef Index first = 0, count, k
        while first < members.count and farthest.key <= limit:
            count = min(members.count - first, TILE_COLUMNS)
            self.space.block(&center, 1, members.items + first, count, row, count)
            for k in range(count):
                if row[k] > farthest.key:
                    farthest[0] = Neighbor(row[k], members.items[first + k])
            first += count
        return 0

    cdef int complete_reach(self, Search* search, Index center, Neighbor* farthest) except -1 nogil:
        """Make a member's reach exact, and find the farthest of the members that it had not met."""
        cdef MemberList own = self.members.lists[search.cluster]
        cdef Index start = self.stretches[center, 0], stop = self.stretches[center, 1]
        self.stretch_out(center, MemberList(start, own.items), farthest, INFINITY, search.tile)
        self.stretch_out(center, MemberList(own.count - stop, own.items + stop), farthest, INFINITY,
                         search.tile)
        self.stretches[center, 0], self.stretches[center, 1] = 0, own.count
        self.reaches[center] = max(self.reaches[center], farthest.key)
        return 0
