"""Small clusters that find their neighbours in their members' candidate lists."""

from libc.math cimport INFINITY

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.lance_williams cimport (
    COMPLETE, WARD, Keys, Linkage, share_of, to_key, updated,
)
from fastlinkage._kernels.base.simd cimport Index, simd
from fastlinkage._kernels.distance.candidates cimport Candidates
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.merge.clusters cimport UNKNOWN, Clusters, Neighbor

import numpy as np

# A key sums at most MAX_MEMBERS² = 576 terms, so its rounding is under 576 * 1.1e-16 = 6e-14 of
# their total. A bound that is such a sum is lowered by more, to stay below the key as rounded.
cdef double BELOW_DIFFERENCE = 1 - 1e-13
# A key from lower bounds and the key from distances are rounded apart, and Ward's subtracts sums.
cdef double BELOW_SUM = 1 - 1e-12


cdef class ListClusters(Clusters):
    """Complete, average, weighted or Ward linkage, as far as the lists of neighbours prove it.

    Each cluster has a lower bound on its key to every cluster that none of its members lists. A
    neighbour that is found within that bound is the true one. Otherwise the neighbour is UNKNOWN,
    and the cluster waits for the next pass.

    The lists may hold lower bounds in place of distances. They only choose which clusters to
    measure, and every key that is returned comes from `space`. Complete linkage overwrites them.
    """

    def __init__(self, Space space, Space lower_bounds, Candidates lists, Linkage method, sizes):
        super().__init__(method, sizes, space.magnitude)
        n = self.n_items
        self.space = space
        self.lower_bounds = lower_bounds
        self.lists = lists
        self.search_cost = 1000 + 50 * space.cost
        self.scratch_bytes = 24 * self.shortlist_room() + (n + self.shortlist_room()) * sizeof(int)
        self.cluster_of = np.arange(n, dtype=np.int64)
        self.next_member = np.full(n, END, np.int64)
        self.n_members = np.ones(n, np.int64)
        self.shares = np.ones(n)
        self.item_sizes = sizes
        self.squares = np.zeros(n)
        self.min_size = sizes.min()
        self.bounds = np.empty(n)
        cdef Index item
        for item in range(self.n_items):
            self.bounds[item] = self.list_bound(item)

    cdef Index shortlist_room(self) noexcept nogil:
        return MAX_MEMBERS * self.lists.length + 2

    cdef double list_bound(self, Index item) noexcept nogil:
        return to_key(self.keys, self.lists.bounds[item])

    cdef int find(self, Index cluster, Neighbor* nearest, void* scratch) except -1 nogil:
        cdef Shortlist shortlist
        if self.n_members[cluster] > MAX_MEMBERS:
            nearest.key = self.states[cluster].nearest.key
            return 0
        self.fill_shortlist(cluster, &shortlist, scratch)
        nearest.key = self.bounds[cluster]
        return self.measure_shortlist(cluster, &shortlist, nearest)

    cdef void fill_shortlist(self, Index cluster, Shortlist* shortlist,
                             void* scratch) noexcept nogil:
        cdef Index place
        shortlist.count = 0
        shortlist.clusters = <Index*>scratch
        shortlist.keys = <double*>(shortlist.clusters + self.shortlist_room())
        shortlist.entries = <double**>(shortlist.keys + self.shortlist_room())
        shortlist.places = <int*>(shortlist.entries + self.shortlist_room())
        shortlist.is_tight = <bint*>(shortlist.places + self.n_items)
        self.list_members(cluster, &shortlist.members)
        if self.method == COMPLETE:
            self.bound_farthest(cluster, &shortlist.members, shortlist)
        else:
            self.bound_means(cluster, &shortlist.members, shortlist)
        key_of(shortlist, cluster)[0] = INFINITY
        # Under complete linkage, an item's own list holds the bounds of all its pairs.
        cdef bint is_tight = self.lower_bounds is self.space or (
            self.method == COMPLETE and shortlist.members.count == 1)
        for place in range(shortlist.count):
            shortlist.places[shortlist.clusters[place]] = 0
            shortlist.is_tight[place] = is_tight

    cdef int measure_shortlist(self, Index cluster, Shortlist* shortlist,
                               Neighbor* nearest) except -1 nogil:
        """Lower `nearest`, by measuring the clusters in the order of their bounds."""
        cdef const FewMembers* members = &shortlist.members
        cdef Index place, other
        cdef double key
        while True:
            place = simd().argmin(shortlist.keys, shortlist.count)
            if place < 0 or not improves(shortlist.keys[place], nearest):
                break
            other = shortlist.clusters[place]
            if self.n_members[other] > MAX_MEMBERS:
                nearest[0] = Neighbor(shortlist.keys[place], UNKNOWN)
                break
            if not shortlist.is_tight[place]:
                key = self.measure(self.lower_bounds, cluster, members, other)
                shortlist.keys[place], shortlist.is_tight[place] = key * BELOW_SUM, True
            else:
                key = self.measure(self.space, cluster, members, other)
                if improves(key, nearest):
                    self.improve(nearest, key, other)
                shortlist.keys[place] = INFINITY
            if self.method == COMPLETE:
                # The key of two clusters only rises as they grow, so later searches can start here.
                shortlist.entries[place][0] = max(shortlist.entries[place][0], key)
        return check_interrupt(16 * members.count * self.lists.length)

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        cdef double a = self.sizes[kept], b = self.sizes[gone]
        cdef double kept_share = share_of(self.method, a, b)
        cdef double gone_share = share_of(self.method, b, a)
        cdef Index item = kept
        while True:
            self.shares[item] *= kept_share
            if self.next_member[item] == END:
                break
            item = self.next_member[item]
        self.next_member[item] = gone
        item = gone
        while item != END:
            self.shares[item] *= gone_share
            self.cluster_of[item] = kept
            item = self.next_member[item]
        self.n_members[kept] += self.n_members[gone]
        self.squares[kept] += self.squares[gone] + key
        # Ward's update grows with the third cluster's size, so the least size is the worst case.
        self.bounds[kept] = updated(self.method, self.bounds[kept], self.bounds[gone], key,
                                    a, b, self.min_size)
        return 0

    cdef void list_members(self, Index cluster, FewMembers* members) noexcept nogil:
        members.count = 0
        while cluster != END:
            members.items[members.count] = cluster
            members.count += 1
            cluster = self.next_member[cluster]

    cdef void bound_farthest(self, Index cluster, const FewMembers* members,
                             Shortlist* shortlist) noexcept nogil:
        """Shortlist the clusters for complete linkage.

        The cluster's bound is the greatest of its members'. Another cluster is within it only if
        all its members are in the list of that one member.
        """
        cdef Index k, place, item = cluster
        cdef double* key
        cdef int* n_listed = <int*>shortlist.is_tight  # borrowed, since that is filled later
        for k in range(members.count):
            if self.lists.bounds[members.items[k]] > self.lists.bounds[item]:
                item = members.items[k]
        for k in range(1, self.lists.length + 1):
            if self.lists.neighbors[item, k] == END:
                break
            n_listed[shortlist.count] = 0
            key = key_of(shortlist, self.cluster_of[self.lists.neighbors[item, k]])
            place = key - shortlist.keys
            key[0] = max(key[0], self.lists.distances[item, k])
            shortlist.entries[place] = &self.lists.distances[item, k]
            n_listed[place] += 1
        # A key can equal the list's bound only if the lists hold the distances themselves.
        cdef bint is_exact = self.lower_bounds is self.space
        cdef double beyond = self.lists.bounds[item] if is_exact else INFINITY
        for place in range(shortlist.count):
            if n_listed[place] < self.n_members[shortlist.clusters[place]]:
                shortlist.keys[place] = max(shortlist.keys[place], beyond)

    cdef void bound_means(self, Index cluster, const FewMembers* members,
                          Shortlist* shortlist) noexcept nogil:
        """Shortlist the clusters for the methods whose key is a weighted sum over pairs.

        A pair that is not listed is at least as far apart as its member's bound. So the sum is at
        least that of the bounds, less the amount by which each listed pair falls short of its own.
        """
        cdef Index m, k, item, other
        cdef double bound, shortfall, total, plain_bounds = 0, weighed_bounds = 0
        cdef const double* distances
        cdef const Index* neighbors
        cdef Keys keys = self.keys
        for m in range(members.count):
            item = members.items[m]
            bound = self.list_bound(item)
            plain_bounds += bound
            weighed_bounds += bound * (self.item_sizes[item] if self.method == WARD
                                       else self.shares[item])
            distances, neighbors = &self.lists.distances[item, 1], &self.lists.neighbors[item, 1]
            for k in range(self.lists.length):
                if neighbors[k] == END:
                    break
                shortfall = bound - to_key(keys, distances[k])
                key_of(shortlist, self.cluster_of[neighbors[k]])[0] += (
                    self.pair_weight(item, neighbors[k]) * shortfall)
        for k in range(shortlist.count):
            other = shortlist.clusters[k]
            total = weighed_bounds
            if self.method == WARD:
                total = total * self.n_members[other] + plain_bounds * self.sizes[other]
            # The subtraction cancels, so leave room for its rounding.
            total = total * BELOW_DIFFERENCE - shortlist.keys[k]
            shortlist.keys[k] = self.key_from(total, cluster, other)

    cdef double measure(self, Space space, Index cluster, const FewMembers* own,
                        Index other) except? -1 nogil:
        cdef FewMembers theirs
        cdef double[MAX_MEMBERS * MAX_MEMBERS] distances
        cdef double key, total = 0, low = INFINITY, high = 0
        cdef Index r, c
        self.list_members(other, &theirs)
        space.block(own.items, own.count, theirs.items, theirs.count, distances, theirs.count)
        for r in range(own.count):
            for c in range(theirs.count):
                key = to_key(self.keys, distances[r * theirs.count + c])
                low, high = min(low, key), max(high, key)
                total += self.pair_weight(own.items[r], theirs.items[c]) * key
        if self.method == COMPLETE:
            return high
        if self.method == WARD:
            return max(self.key_from(total, cluster, other), 0.0)
        return max(low, min(high, total))


cdef inline bint improves(double key, const Neighbor* nearest) noexcept nogil:
    return key < nearest.key or (key == nearest.key and nearest.cluster == UNKNOWN)


cdef inline double* key_of(Shortlist* shortlist, Index cluster) noexcept nogil:
    """The place of a cluster's key in the shortlist, to which it is added if it is new."""
    # This has no branch, since the processor could not predict whether a cluster is new.
    cdef int place = shortlist.places[cluster], is_new = place == 0
    shortlist.clusters[shortlist.count] = cluster
    shortlist.keys[shortlist.count] = 0
    shortlist.count += is_new
    place += -is_new & shortlist.count
    shortlist.places[cluster] = place
    return &shortlist.keys[place - 1]
