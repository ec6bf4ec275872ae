"""Minimax linkage by a heap of the items, each as the prototype of a union.

This is Müllner's generic algorithm, with items in place of clusters. An item's key is the least
radius of a union around it, and equal keys are ordered by the complete linkage of that union's two
parts. The heap holds lower bounds on both. Only the item at the top is measured exactly, and if it
is then still at the top, its union is the next merge.

The item's list in `CoverLists` names the few clusters that have to be measured. That is enough
whenever the best of them is below the list's bound, since every other cluster is beyond that.
"""

from libc.math cimport INFINITY, nextafter

from fastlinkage._kernels.base.heap cimport Entry, heapify, pop, sift_down
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport Index, simd
from fastlinkage._kernels.distance.hits cimport block_cost
from fastlinkage._kernels.distance.members cimport MemberList
from fastlinkage._kernels.merge.farthest cimport Farthest
from fastlinkage._kernels.minimax.cover_lists cimport NONE, CoverLists
from fastlinkage._kernels.minimax.agglomeration cimport Agglomeration

import numpy as np

cdef enum:
    VISITS_PER_ITEM = 4  # entries of the heap that are looked at for each used-up list wanted
    HEAP_ARITY = 4


cdef class PrototypeHeap:
    """Merges the clusters of the `lists` for as long as they prove which merge is next."""

    cdef Farthest farthest
    cdef CoverLists lists
    cdef Agglomeration clusters
    cdef Index n_items
    cdef bint are_bounds_exact
    cdef double work_on_rows
    cdef readonly double work  # on distances for one item at a time, in the units of `Space.cost`

    cdef Entry* heap
    cdef unsigned char[::1] heap_memory
    cdef double[::1] completes  # by item: a lower bound on the complete linkage at its key
    cdef double[::1] full_row_keys  # by item: the key that its last full row gave
    # By item: its exact dmax to the first `n_measured` members of the cluster `measured_in`.
    cdef double[::1] own_radii
    cdef Index[::1] measured_in, n_measured

    # The clusters that the top item may merge with, and lower bounds on its dmax to each.
    cdef Index[::1] candidates
    cdef double[::1] dmax
    cdef Index n_candidates
    cdef double[::1] row

    def __init__(self, CoverLists lists, Farthest farthest):
        n = self.n_items = lists.clusters.n_items
        self.farthest = farthest
        self.lists = lists
        self.clusters = lists.clusters
        self.are_bounds_exact = lists.lower_bounds is farthest.space
        self.heap_memory = np.empty(n * sizeof(Entry), np.uint8)
        self.heap = <Entry*>&self.heap_memory[0]
        self.completes, self.own_radii, self.dmax, self.row = np.zeros((4, n))
        self.full_row_keys = np.full(n, -1.0)
        self.measured_in, self.n_measured = np.arange(n, dtype=np.int64), np.ones(n, np.int64)
        self.candidates = np.empty(n, np.int64)
        cdef Index item
        for item in range(self.n_items):
            self.heap[item] = Entry(0, item)

    def merge_listed(self, double max_work):
        """Merge until the top item needs a new list, or until `work` is beyond `max_work`.

        Returns whether more merges may be wanted.
        """
        cdef bint can_go_on = True
        with nogil:
            heapify(self.heap, self.n_items, &self.completes[0])
            while (can_go_on and self.clusters.n_merges < self.n_items - 1
                   and self.heap[0].key < self.clusters.limit):
                can_go_on = self.work <= max_work and self.step()
                self.work = self.work_on_rows + self.farthest.work
                check_interrupt(256)
        return not can_go_on

    def next_used_up(self, Index max_count):
        """Some items near the top that need new lists, and a key that none of them is above.

        This leaves the heap out of order, until `merge_listed` is called again.
        """
        cdef Index[::1] items = np.empty(max_count, np.int64)
        cdef Index count = 0, n_left = self.n_items
        cdef Index min_left = max(0, self.n_items - VISITS_PER_ITEM * max_count)
        cdef Entry top = self.heap[0]
        with nogil:
            while (count < max_count and n_left > min_left
                   and self.heap[0].key < self.clusters.limit):
                check_interrupt(256)
                if self.raise_top(self.lists.revise(self.heap[0].item), 0, n_left):
                    continue
                top = self.heap[0]
                if self.lists.is_used_up(top.item) and not self.needs_full_row(top):
                    items[count] = top.item
                    count += 1
                n_left = pop(self.heap, n_left, &self.completes[0])
                self.heap[n_left] = top
        return np.asarray(items)[:count], top.key

    cdef bint step(self) except -1 nogil:
        """Merge around the top item, or raise its lower bounds. False if it needs a new list."""
        cdef Entry top = self.heap[0]
        cdef Index item = top.item, other
        cdef double min_dmax, key

        # 1. Choose the candidates, unless the list already shows that the item belongs lower down.
        if self.raise_top(self.lists.revise(item), 0, self.n_items):
            return True
        cdef bint is_listed = not self.lists.is_used_up(item)
        cdef double bound = self.lists.lists.bounds[item] if is_listed else INFINITY
        if is_listed:
            self.take_listed_clusters(item)
        elif self.needs_full_row(top):
            self.take_all_clusters(item)
        else:
            return False

        # 2. Measure the nearest, and then the own radius. In a large cluster that costs far more,
        # and it is not needed if the nearest already moves the item down.
        min_dmax = self.measure_nearest(item)
        key = min_dmax if min_dmax > top.key else max(min_dmax, self.own_radius(item))
        if key >= bound:
            self.lists.use_up(item, 0)
            return True
        if not is_listed:
            self.full_row_keys[item] = key
        if self.raise_top(key, min_dmax, self.n_items):
            return True

        # 3. Settle any tie, among its own candidates or with other items.
        self.keep_candidates_within(item, key)
        other = self.candidates[0]
        if self.n_candidates > 1 or self.is_top_tied():
            other = self.break_tie(item)
            sift_down(self.heap, self.n_items, 0, top, &self.completes[0])

        if self.heap[0].item == item:
            self.lists.add_node(self.clusters.merge(item, other, key))
        return True

    cdef bint raise_top(self, double key, double min_complete, Index heap_size) noexcept nogil:
        """If the top's key is below this one, give it these lower bounds and return True."""
        if key <= self.heap[0].key:
            return False
        self.completes[self.heap[0].item] = min_complete
        sift_down(self.heap, heap_size, 0, Entry(key, self.heap[0].item), &self.completes[0])
        return True

    cdef bint needs_full_row(self, Entry entry) noexcept nogil:
        """Whether more clusters are about equally near the item than a new list could hold."""
        return (self.lists.renewed_at[entry.item] == self.clusters.n_merges
                or self.full_row_keys[entry.item] == entry.key)

    cdef bint is_top_tied(self) noexcept nogil:
        cdef Index child
        for child in range(1, min(self.n_items, 1 + HEAP_ARITY)):
            if self.heap[child].key == self.heap[0].key:
                return True
        return False

    cdef void take_listed_clusters(self, Index item) noexcept nogil:
        cdef const Index* nodes = &self.lists.lists.neighbors[item, 1]
        cdef Index count = 0
        while count < self.lists.lists.length and nodes[count] != NONE:
            self.candidates[count] = self.lists.node_items[nodes[count]]
            self.dmax[count] = self.lists.lists.distances[item, 1 + count]
            count += 1
        self.n_candidates = count

    cdef int take_all_clusters(self, Index item) except -1 nogil:
        """Make every other cluster a candidate, with the likeliest first."""
        cdef Index cluster, k, count = 0
        cdef MemberList members
        cdef double dmax
        self.work_on_rows += block_cost(self.lists.lower_bounds, 1, self.n_items)
        self.lists.lower_bounds.block(&item, 1, &self.clusters.members.singles[0], self.n_items,
                                      &self.row[0], self.n_items)
        for cluster in range(self.n_items):
            members, dmax = self.clusters.members.lists[cluster], 0
            for k in range(members.count):
                dmax = max(dmax, self.row[members.items[k]])
            if members.count and cluster != self.clusters.labels[item]:
                self.candidates[count], self.dmax[count] = cluster, dmax
                count += 1
        self.n_candidates = count
        self.put_first(simd().argmin(&self.dmax[0], count))
        return 0

    cdef void put_first(self, Index place) noexcept nogil:
        self.candidates[0], self.candidates[place] = self.candidates[place], self.candidates[0]
        self.dmax[0], self.dmax[place] = self.dmax[place], self.dmax[0]

    cdef double measure_nearest(self, Index item) except -1 nogil:
        """Put the candidate with the least dmax first, and return that dmax, which is exact."""
        cdef double min_dmax = INFINITY
        cdef Index k, best = 0
        for k in range(self.n_candidates):
            if self.dmax[k] < min_dmax and self.raise_dmax(item, k, min_dmax) < min_dmax:
                min_dmax, best = self.dmax[k], k
        self.put_first(best)
        return min_dmax

    cdef int keep_candidates_within(self, Index item, double radius) except -1 nogil:
        """Drop the candidates that a ball of this radius does not cover. The first is covered."""
        cdef Index k, count = 1
        for k in range(1, self.n_candidates):
            if self.raise_dmax(item, k, radius) <= radius:
                self.candidates[count], self.dmax[count] = self.candidates[k], self.dmax[k]
                count += 1
        self.n_candidates = count
        return 0

    cdef double raise_dmax(self, Index item, Index place, double limit) except -1 nogil:
        """Make a candidate's dmax exact, or else raise it above the limit, and return it."""
        if not self.are_bounds_exact:
            self.dmax[place] = self.farthest.between(
                MemberList(1, &item), self.clusters.members.lists[self.candidates[place]],
                self.dmax[place], limit)
        return self.dmax[place]

    cdef double own_radius(self, Index item) except -1 nogil:
        cdef Index own = self.clusters.labels[item]
        cdef MemberList members = self.clusters.members.lists[own]
        if self.are_bounds_exact and self.lists.n_counted[item] == members.count:
            return self.lists.own_radii[item]
        cdef Index first = self.n_measured[item] if self.measured_in[item] == own else 0
        self.own_radii[item] = self.farthest.between(
            MemberList(1, &item), MemberList(members.count - first, members.items + first),
            self.own_radii[item], INFINITY)
        self.measured_in[item], self.n_measured[item] = own, members.count
        return self.own_radii[item]

    cdef Index break_tie(self, Index item) except -1 nogil:
        """Return the candidate with the least complete linkage to the item's cluster.

        That becomes the item's entry in `completes`. A further tie goes to the lowest name.
        """
        cdef MemberList own = self.clusters.members.lists[self.clusters.labels[item]]
        cdef Index k, other, best = self.n_items
        cdef double complete, limit, min_complete = INFINITY
        for k in range(self.n_candidates):
            other, complete = self.candidates[k], self.dmax[k]
            limit = min_complete if other < best else nextafter(min_complete, -1)
            if own.count > 1:
                complete = self.farthest.between(self.clusters.members.lists[other], own, complete,
                                                 limit)
            if complete <= limit:
                min_complete, best = complete, other
        self.completes[item] = min_complete
        return best
