"""Minimax linkage in a kd-tree, for Müllner's generic algorithm.

A cluster's search tries only its own members as the prototype. The other cluster's search tries the
rest, so the least key of all is a true radius. The search is by branch and bound: a cluster or a
prototype is passed over only if a lower bound on its radius is above the best so far.

The tree holds each cluster's first member. If two clusters lie within r of one prototype, then by
the triangle inequality their first members are within 2 r of each other, which limits the search.
"""

from libc.math cimport INFINITY, nextafter

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.lance_williams cimport MINIMAX, just_above
from fastlinkage._kernels.base.simd cimport LEAF, SQEUCLIDEAN, Index, Kernel, simd
from fastlinkage._kernels.distance.hits cimport block_cost
from fastlinkage._kernels.distance.members cimport MemberList, Members
from fastlinkage._kernels.distance.rdist cimport distance_from_rdist, rdist_above, rdist_between
from fastlinkage._kernels.distance.space cimport TILE_COLUMNS, TILE_ROWS, Space
from fastlinkage._kernels.kdtree.farthest_pair cimport farthest_pair
from fastlinkage._kernels.kdtree.kdtree cimport (
    Branch, KdTree, Walk, next_leaf, open_packet, scan_leaf, start_walk, take_bit,
)
from fastlinkage._kernels.merge.clusters cimport UNKNOWN, Clusters, Neighbor

import numpy as np

from fastlinkage._kernels.distance.points import PointSpace
from fastlinkage._kernels.merge.kd_clusters import leaf_work

cdef enum:
    # A thinner block takes longer to transpose for the vectors than to measure pair by pair.
    MIN_TILE_SIDE = 4


# The state of one cluster's search. Each array has a place for every item.
cdef struct MinimaxSearch:
    Index cluster
    Neighbor best
    Index best_prototype
    double best_complete  # the complete linkage to `best`; negative until it is needed
    MemberList candidates  # the clusters that may beat `best`
    double* candidate_gaps  # from the cluster's first member to each candidate's
    double* candidate_bounds  # lower bounds on their radii
    MemberList prototypes  # the members that may yet be the best prototype
    double* prototype_bounds  # lower bounds on their radii
    double* row
    double* tile


cdef struct FarthestItem:
    double distance
    Index item


cdef class KdMinimax(Clusters):
    """Keys are rdists, and the first item of each merged pair is the union's prototype.

    The tree's items must be numbered by their slots.
    """

    cdef readonly KdTree tree
    cdef Index[::1] slots  # by cluster
    cdef const double[:, ::1] points
    cdef Space space
    cdef double triangle_factor  # the rdist of twice a distance, over the rdist of that distance
    cdef double work_per_leaf
    cdef Members members
    # By item: a lower bound on its own radius, and the range of its cluster's members that it has
    # been measured against.
    cdef double[::1] own_radii
    cdef Index[:, ::1] measured
    # By cluster: what its last search found.
    cdef Index[::1] best_prototypes
    cdef double[::1] best_completes

    def __init__(self, KdTree tree):
        self.points = points = tree.points()
        n = len(points)
        super().__init__(MINIMAX, np.ones(n), 1)
        self.space = PointSpace(points, tree.rdist.formula, INFINITY)
        self.triangle_factor = 4 if tree.rdist.formula == SQEUCLIDEAN else 2
        self.members = Members(n)
        self.own_radii, self.best_completes = np.zeros((2, n))
        self.measured = np.tile(np.arange(2, dtype=np.int64), (n, 1))
        self.slots, self.best_prototypes = np.empty((2, n), np.int64)
        self.ties = &self.best_completes[0]
        self.scratch_bytes = (6 * n + TILE_ROWS * TILE_COLUMNS) * sizeof(double)
        self.search_cost = 400 * tree.rdist.dimension
        self.work_per_leaf = leaf_work(tree)
        self.adopt(tree)

    def adopt(self, KdTree tree):
        """Use a new tree, which holds exactly the live clusters."""
        self.tree = tree
        tree.locate_items(&self.slots[0])

    cdef double height_of(self, double key) noexcept nogil:
        return distance_from_rdist(&self.tree.kernel, key)

    cdef double key_above(self, double height) noexcept nogil:
        return rdist_above(&self.tree.kernel, height)

    cdef int find(self, Index cluster, Neighbor* nearest, void* scratch) except -1 nogil:
        cdef Index n = self.n_items, place
        cdef double* words = <double*>scratch
        cdef MinimaxSearch search = MinimaxSearch(
            cluster, nearest[0], cluster, -1,
            MemberList(0, <Index*>words), words + n, words + 2 * n,
            MemberList(0, <Index*>words + 3 * n), words + 4 * n, words + 5 * n, words + 6 * n)
        self.list_candidates(&search)
        self.bound_candidates(&search)
        while True:
            place = simd().argmin(search.candidate_bounds, search.candidates.count)
            if place < 0 or search.candidate_bounds[place] >= search.best.key:
                break
            self.try_candidate(&search, search.candidates.items[place])
            search.candidate_bounds[place] = INFINITY
            self.spend(search.candidates.count / 4.0)
        if search.best.cluster != UNKNOWN:
            # A candidate that can only tie must have the lesser complete linkage.
            for place in range(search.candidates.count):
                if (search.candidate_bounds[place] == search.best.key
                        and search.candidate_gaps[place] < self.best_complete(&search)):
                    self.try_candidate(&search, search.candidates.items[place])
            self.best_completes[cluster] = self.best_complete(&search)
        nearest[0] = search.best
        self.best_prototypes[cluster] = search.best_prototype
        return 0

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        cdef Index k, n_kept = self.members.lists[kept].count
        self.tree.remove(self.slots[gone])
        self.merged_pairs[self.n_merges, 0] = self.best_prototypes[kept]
        self.members.unite(kept, gone)
        cdef MemberList members = self.members.lists[kept]
        # The key is the least own radius of any member.
        for k in range(members.count):
            self.own_radii[members.items[k]] = max(self.own_radii[members.items[k]], key)
        for k in range(n_kept, members.count):
            self.measured[members.items[k], 0] += n_kept
            self.measured[members.items[k], 1] += n_kept
        return check_interrupt(members.count)

    cdef int list_candidates(self, MinimaxSearch* search) except -1 nogil:
        """Try the cluster with the nearest first member, and list the others that may beat it."""
        cdef Walk walk
        cdef Branch leaf
        cdef double[LEAF] rdists
        cdef Index own = self.slots[search.cluster], tried = -1, place, slot, n_leaves = 0
        cdef unsigned hits
        cdef double* limit = walk.packet.limits
        open_packet(&walk.packet, &self.tree.leaves[own // LEAF, 0, own % LEAF], 1,
                    just_above(self.triangle_factor * search.best.key))
        start_walk(self.tree, &walk, own // LEAF)
        while next_leaf(self.tree, &walk, &leaf):
            scan_leaf(self.tree, &walk.packet, 0, leaf.first, limit[0], rdists)
            if leaf.first == own // LEAF:
                rdists[own % LEAF] = INFINITY
            place = simd().argmin_of_leaf(rdists, limit[0])
            if place >= 0:
                tried, limit[0] = leaf.first * LEAF + place, rdists[place]
        if tried < 0:
            return 0
        self.try_candidate(search, self.tree.slot_items[tried])

        limit[0] = self.max_gap(search)
        start_walk(self.tree, &walk, own // LEAF)
        while next_leaf(self.tree, &walk, &leaf):
            n_leaves += 1
            hits = scan_leaf(self.tree, &walk.packet, 0, leaf.first, limit[0], rdists)
            while hits:
                place = take_bit(&hits)
                slot = leaf.first * LEAF + place
                search.candidates.items[search.candidates.count] = self.tree.slot_items[slot]
                search.candidate_gaps[search.candidates.count] = rdists[place]
                search.candidates.count += slot != own and slot != tried
        # The first walk took no longer than this one.
        return self.spend(2 * n_leaves * self.work_per_leaf)

    cdef double max_gap(self, MinimaxSearch* search) except? -1 nogil:
        """Any cluster that beats the best has its first member within this of the cluster's."""
        cdef MemberList own = self.members.lists[search.cluster]
        cdef Index k
        if own.count == 1:
            return search.best.key
        for k in range(own.count):
            if self.own_radii[own.items[k]] < search.best.key:
                return just_above(self.triangle_factor * search.best.key)
        # No member can lower the radius, so only a lesser complete linkage can win.
        return 0 if search.best.cluster == UNKNOWN else self.best_complete(search)

    cdef double best_complete(self, MinimaxSearch* search) except? -1 nogil:
        if search.best_complete < 0:
            search.best_complete = (
                search.best.key if self.members.lists[search.cluster].count == 1
                else self.complete_linkage(search.cluster, search.best.cluster, INFINITY))
        return search.best_complete

    cdef double complete_linkage(self, Index a, Index b, double limit) except? -1 nogil:
        """If it is at least `limit`, this may return anything else that is."""
        cdef Index n_measured = 0
        cdef double rdist = farthest_pair(&self.tree.rdist, &self.points[0, 0],
                                          self.members.lists[a], self.members.lists[b], limit,
                                          &n_measured)
        self.spend(n_measured * block_cost(self.space, 1, 1))
        return rdist

    cdef int bound_candidates(self, MinimaxSearch* search) except -1 nogil:
        """A prototype must cover its own cluster, and the candidate's first member."""
        cdef Index top, left = 0, height, width, r, c
        cdef double own_radius
        cdef double* bounds
        if self.members.lists[search.cluster].count == 1:
            search.candidate_bounds = search.candidate_gaps
            return 0
        self.list_prototypes(search)
        while left < search.candidates.count:
            width = min(search.candidates.count - left, TILE_COLUMNS)
            bounds = search.candidate_bounds + left
            for c in range(width):
                bounds[c] = INFINITY
            top = 0
            while top < search.prototypes.count:
                height = min(search.prototypes.count - top, TILE_ROWS)
                self.measure(search.prototypes.items + top, height, search.candidates.items + left,
                             width, search.tile)
                for r in range(height):
                    own_radius = search.prototype_bounds[top + r]
                    for c in range(width):
                        bounds[c] = min(bounds[c], max(own_radius, search.tile[r * width + c]))
                top += height
            left += width
        return 0

    cdef void list_prototypes(self, MinimaxSearch* search) noexcept nogil:
        cdef MemberList own = self.members.lists[search.cluster]
        cdef Index k, count = 0
        for k in range(own.count):
            search.prototypes.items[count] = own.items[k]
            search.prototype_bounds[count] = self.own_radii[own.items[k]]
            count += search.prototype_bounds[count] <= search.best.key
        search.prototypes.count = count

    cdef int try_candidate(self, MinimaxSearch* search, Index candidate) except -1 nogil:
        """Find the best prototype for the union with a candidate, unless it is worse than `best`.

        The prototype with the least bound is measured in full. The item that is farthest from it is
        far from the other prototypes too, and that one distance rules most of them out.
        """
        cdef Index* prototypes = search.prototypes.items
        cdef double* bounds = search.prototype_bounds
        cdef FarthestItem across, within
        cdef Index place, prototype, count, k
        cdef double limit = search.best.key
        cdef bint is_own
        self.list_prototypes(search)
        count = search.prototypes.count
        while count > 0:
            place = simd().argmin(bounds, count)
            prototype, count = prototypes[place], count - 1
            prototypes[place], bounds[place] = prototypes[count], bounds[count]
            across = within = FarthestItem(-1, UNKNOWN)
            self.find_farthest(prototype, self.members.lists[candidate], &across, limit,
                               search.tile)
            if across.distance <= limit:
                self.measure_own_radius(search, prototype, &within)
                if self.own_radii[prototype] <= limit:
                    limit = max(across.distance, self.own_radii[prototype])
                    self.offer(search, candidate, prototype, limit)
                    limit = nextafter(limit, -1)
            if count == 0:
                break
            is_own = within.distance > across.distance
            self.measure(&within.item if is_own else &across.item, 1, prototypes, count, search.row)
            place = 0
            for k in range(count):
                if is_own:
                    self.own_radii[prototypes[k]] = max(self.own_radii[prototypes[k]],
                                                        search.row[k])
                prototypes[place], bounds[place] = prototypes[k], max(bounds[k], search.row[k])
                place += bounds[place] <= limit
            count = place
        return 0

    cdef int offer(self, MinimaxSearch* search, Index candidate, Index prototype,
                   double key) except -1 nogil:
        """Take a union whose key is no more than the best, unless it ties and loses."""
        cdef double complete = -1
        if key == search.best.key:
            if search.best.cluster == UNKNOWN:
                return 0
            complete = self.complete_linkage(search.cluster, candidate, self.best_complete(search))
            if complete >= search.best_complete:
                return 0
        search.best = Neighbor(key, candidate)
        search.best_prototype, search.best_complete = prototype, complete
        return 0

    cdef int find_farthest(self, Index item, MemberList members, FarthestItem* farthest,
                           double limit, double* row) except -1 nogil:
        """Raise `farthest` to the member that is farthest from the item, or to one past `limit`."""
        cdef Index first = 0, count, k
        while first < members.count and farthest.distance <= limit:
            count = min(members.count - first, TILE_COLUMNS)
            self.measure(&item, 1, members.items + first, count, row)
            for k in range(count):
                if row[k] > farthest.distance:
                    farthest[0] = FarthestItem(row[k], members.items[first + k])
            first += count
        return 0

    cdef int measure_own_radius(self, MinimaxSearch* search, Index item,
                                FarthestItem* farthest) except -1 nogil:
        """Make a member's own radius exact, and find the farthest of those that it had not met."""
        cdef MemberList own = self.members.lists[search.cluster]
        cdef Index start = self.measured[item, 0], stop = self.measured[item, 1]
        self.find_farthest(item, MemberList(start, own.items), farthest, INFINITY, search.tile)
        self.find_farthest(item, MemberList(own.count - stop, own.items + stop), farthest, INFINITY,
                           search.tile)
        self.measured[item, 0], self.measured[item, 1] = 0, own.count
        self.own_radii[item] = max(self.own_radii[item], farthest.distance)
        return 0

    cdef int measure(self, const Index* rows, Index n_rows, const Index* columns, Index n_columns,
                     double* out) except -1 nogil:
        cdef Index r
        if min(n_rows, n_columns) >= MIN_TILE_SIDE:
            self.space.block(rows, n_rows, columns, n_columns, out, n_columns)
        else:
            for r in range(n_rows):
                measure_row(self.tree.rdist, &self.points[0, 0], rows[r], columns, n_columns,
                            out + r * n_columns)
        return self.spend(block_cost(self.space, n_rows, n_columns))


cdef inline void measure_row(Kernel rdist, const double* points, Index row, const Index* columns,
                             Index count, double* out) noexcept nogil:
    cdef Index k, dimension = rdist.dimension
    for k in range(count):
        out[k] = rdist_between(&rdist, points + row * dimension, points + columns[k] * dimension)
