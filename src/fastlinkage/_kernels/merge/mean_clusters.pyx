"""Clusters that sit in a kd-tree at their means.

A key never falls as the reduced distance between two means rises, or for average linkage has a
lower bound that does not. So a search need only reach as far as its best key allows.
"""

from libc.math cimport INFINITY, fabs

from fastlinkage._kernels.base.lance_williams cimport (
    CENTROID, MEDIAN, WARD, Linkage, just_above, share_of,
)
from fastlinkage._kernels.base.simd cimport SQEUCLIDEAN, SUM, Index, simd
from fastlinkage._kernels.distance.members cimport Members, MemberList
from fastlinkage._kernels.distance.rdist cimport accumulate, distance_from_rdist, rdist_above
from fastlinkage._kernels.distance.space cimport TILE_COLUMNS, TILE_ROWS, Space
from fastlinkage._kernels.kdtree.kdtree cimport KdTree, root_of
from fastlinkage._kernels.merge.kd_clusters cimport Reach, KdClusters
from fastlinkage._kernels.merge.means cimport (
    rdist_of_means, key_of_means, merged_term, move_mean, single_term,
)

import numpy as np

# The tree holds rounded means. With g the true rdist and m that of the mean's own length, the
# rdist in the tree is below g * STRETCH + m * SLACK, or m * SQUARED_SLACK where it is a square.
cdef double STRETCH = 1 + 2.0 ** -19, SLACK = 2.0 ** -50, SQUARED_SLACK = 2.0 ** -81
cdef double EIGHTH_OF_ULP = 2.0 ** -56
cdef double HUB_RATIO = 4


cdef class MeanClusters(KdClusters):
    """Ward, centroid and median linkage; and average or weighted linkage of squared distances."""

    cdef Index dimension
    cdef double greatest_term  # of Ward's, which only fall
    cdef double[:, ::1] records  # [cluster]: the mean, the slack and the term

    def __init__(self, KdTree tree, Linkage method, sizes):
        super().__init__(tree, method, sizes)
        self.dimension = tree.rdist.dimension
        self.records = np.zeros((self.n_items, 2 * self.dimension + 2))
        self.greatest_term = single_term(method, np.min(sizes))
        cdef Index item
        with nogil:
            for item in range(self.n_items):
                tree.read(item, &self.records[item, 0], 1)
                self.set_slack(item)
                self.term(item)[0] = single_term(method, self.sizes[item])
        self.adopt(tree)

    cdef inline double* term(self, Index cluster) noexcept nogil:
        return &self.records[cluster, 2 * self.dimension + 1]

    cdef inline void set_slack(self, Index cluster) noexcept nogil:
        self.records[cluster, 2 * self.dimension] = self.slack_within(cluster, INFINITY)

    cdef double slack_within(self, Index cluster, double rdist) noexcept nogil:
        """For the means within this rdist. A coordinate so large that all of them round to the same
        value there, as a sentinel such as 1e30 is, adds no error.
        """
        cdef const double* mean = &self.records[cluster, 0]
        cdef double length = 0, blind
        cdef Index k
        for k in range(self.dimension):
            blind = fabs(mean[k]) * EIGHTH_OF_ULP
            if (accumulate(&self.tree.rdist, 0, blind) <= rdist
                    or fabs(mean[self.dimension + k]) > blind):
                length = accumulate(&self.tree.rdist, length, mean[k])
        return length * (SQUARED_SLACK if self.tree.rdist.formula == SQEUCLIDEAN else SLACK)

    cpdef adopt(self, KdTree tree):
        KdClusters.adopt(self, tree)
        if self.method == WARD:
            with nogil:
                tree.set_values(root_of(tree), self.term(0), self.records.shape[1])

    cdef inline Reach around(self, Index cluster, double limit, double slope) noexcept nogil:
        cdef double slack = self.records[cluster, 2 * self.dimension]
        if slack > limit:
            slack = self.slack_within(cluster, limit + slope * self.greatest_term)
        return Reach(limit * STRETCH + slack, slope * STRETCH)

    cdef Reach reach(self, Index cluster, double key) noexcept nogil:
        if self.method == WARD:
            return self.around(cluster, key * self.term(cluster)[0], key)
        return self.around(cluster, key - self.term(cluster)[0] / STRETCH, 0)

    cdef inline double gap(self, Index a, Index b) noexcept nogil:
        return rdist_of_means(&self.tree.rdist, &self.records[a, 0], &self.records[b, 0])

    cdef double measure(self, Index cluster, Index other, double rdist, double limit,
                        void* scratch) except? -1 nogil:
        # The generic algorithm can leave a pair to the younger cluster. Were all to name a growing
        # hub, each merge would send them searching again. Those of like size are not passed over,
        # or a search along a line, which merges from one end, would cross all that has merged.
        if ((self.method == CENTROID or self.method == MEDIAN)
                and self.states[other].formed_at > self.states[cluster].formed_at
                and self.sizes[other] > HUB_RATIO * self.sizes[cluster]):
            return limit
        return key_of_means(self.method, self.gap(cluster, other),
                            self.term(cluster)[0] + self.term(other)[0])

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        cdef double own = share_of(self.method, self.sizes[kept], self.sizes[gone])
        cdef double other = share_of(self.method, self.sizes[gone], self.sizes[kept])
        self.term(kept)[0] = merged_term(self.method, self.sizes[kept], self.sizes[gone],
                                         self.term(kept)[0], self.term(gone)[0],
                                         self.gap(kept, gone))
        move_mean(&self.records[kept, 0], &self.records[gone, 0], own, other, self.dimension)
        self.set_slack(kept)
        # The union takes the slot of its heavier part, whose box needs to grow the least.
        if other > own:
            self.slots[kept], self.slots[gone] = self.slots[gone], self.slots[kept]
            self.tree.slot_items[self.slots[kept]] = kept
        self.tree.remove(self.slots[gone])
        self.tree.move(self.slots[kept], &self.records[kept, 0])
        return 0


cdef class AverageClusters(MeanClusters):
    """Average or weighted linkage, which is never below the distance between the means.

    Keys are distances, not rdists.
    """

    cdef readonly Space space
    cdef Members members
    cdef double[::1] shares  # by item: its part of its cluster's mean

    def __init__(self, KdTree tree, Linkage method, sizes):
        super().__init__(tree, method, sizes)
        self.space = tree.as_space()
        self.members = Members(self.n_items)
        self.shares = np.ones(self.n_items)
        self.scratch_bytes += (TILE_ROWS + 1) * TILE_COLUMNS * sizeof(double)
        self.search_cost *= 10

    cdef double height_of(self, double key) noexcept nogil:
        return key

    cdef double key_above(self, double height) noexcept nogil:
        return just_above(height)

    cdef Reach reach(self, Index cluster, double key) noexcept nogil:
        return self.around(cluster, rdist_above(&self.tree.kernel, key), 0)

    cdef double measure(self, Index cluster, Index other, double rdist, double limit,
                        void* scratch) except? -1 nogil:
        cdef MemberList down = self.members.lists[cluster], across = self.members.lists[other]
        if down.count + across.count == 2:
            return distance_from_rdist(&self.tree.kernel, rdist)
        if down.count > across.count or (down.count == across.count and cluster > other):
            down, across = across, down
        cdef double* totals = <double*>scratch
        cdef double* tile = totals + TILE_COLUMNS
        cdef Index top, left = 0, height, width, k
        cdef double total = 0
        while left < across.count and total < limit:
            width = min(across.count - left, TILE_COLUMNS)
            for k in range(width):
                totals[k] = 0
            top = 0
            while top < down.count:
                height = min(down.count - top, TILE_ROWS)
                self.space.block(down.items + top, height, across.items + left, width, tile, width)
                for k in range(height):
                    simd().fold(SUM, totals, tile + k * width, self.shares[down.items[top + k]],
                                1, width)
                top += height
            for k in range(width):
                total += self.shares[across.items[left + k]] * totals[k]
            left += width
        return total

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        self.scale_shares(kept, share_of(self.method, self.sizes[kept], self.sizes[gone]))
        self.scale_shares(gone, share_of(self.method, self.sizes[gone], self.sizes[kept]))
        self.members.unite(kept, gone)
        return MeanClusters.absorb(self, kept, gone, key)

    cdef inline void scale_shares(self, Index cluster, double factor) noexcept nogil:
        cdef MemberList members = self.members.lists[cluster]
        cdef Index k
        for k in range(members.count):
            self.shares[members.items[k]] *= factor
