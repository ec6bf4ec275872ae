"""Minimax linkage by a heap of the items, each as the centre of a union.

An item's key is the least radius at which it covers its own cluster and another, and the least key
of all is the next merge. Among equal keys the lesser span, or complete linkage, goes first. No
merge lowers an item's key and span, so the heap holds lower bounds, and only its top is made exact.
"""

from libc.math cimport INFINITY, nextafter

from fastlinkage._kernels.base.heap cimport Entry, heapify, pop, sift_down
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.lance_williams cimport MINIMAX
from fastlinkage._kernels.base.simd cimport Index, simd
from fastlinkage._kernels.distance.members cimport MemberList
from fastlinkage._kernels.merge.clusters cimport Clusters
from fastlinkage._kernels.minimax.cover_lists cimport NONE, CoverLists
from fastlinkage._kernels.minimax.farthest cimport Farthest

import numpy as np

cdef enum:
    VISITS_PER_ITEM = 4  # in the heap, for each used-up list that is asked for
    HASH_FACTOR = 1000003


# An item's exact distance to the farthest of the first `count` members of a cluster.
cdef struct Reach:
    double radius
    Index cluster, count


# The span of two nodes of the tree, or a lower bound on it.
cdef struct Span:
    double value
    Index elder, younger
    bint is_exact


cdef class Centers(Clusters):
    """The first item of each merged pair is the union's centre.

    Unless it `awaits_lists`, an item whose list is used up measures its whole row at once.
    """

    cdef CoverLists covers
    cdef Farthest farthest
    cdef Entry* heap
    cdef Reach* reaches
    # A cache by a hash of the nodes. Where all the members tie, each asks for the same spans.
    cdef Span* known_spans
    cdef object memory
    cdef double[::1] spans  # by item; zero until a tie asks for it
    # By item: the key at which more clusters were about as near as its list can hold.
    cdef double[::1] crowded_at
    # The clusters that the top may cover next, and lower bounds on where it does.
    cdef Index[::1] others
    cdef double[::1] radii, row
    cdef Index n_others
    cdef bint awaits_lists
    cdef bint is_exact  # whether the lower bounds are the distances
    cdef readonly Index n_full_rows  # that have been measured, where a list was too short

    def __init__(self, CoverLists covers, Farthest farthest, bint awaits_lists):
        n = covers.n_items
        super().__init__(MINIMAX, np.ones(n), 1)
        self.covers = covers
        self.farthest = farthest
        self.awaits_lists = awaits_lists
        self.is_exact = farthest.lower_bounds is farthest.space
        cdef unsigned char[::1] memory = np.zeros(
            n * (sizeof(Entry) + sizeof(Reach) + sizeof(Span)), np.uint8)
        self.memory = memory
        self.heap = <Entry*>&memory[0]
        self.reaches = <Reach*>(self.heap + self.n_items)
        self.known_spans = <Span*>(self.reaches + self.n_items)
        self.spans, self.radii, self.row = np.zeros((3, n))
        self.crowded_at = np.full(n, -1.0)
        self.others = np.empty(n, np.int64)
        self.ties = &self.spans[0]
        cdef Index item
        for item in range(self.n_items):
            self.heap[item], self.reaches[item] = Entry(0, item), Reach(0, item, 1)

    def merge_listed(self, Index most_full_rows):
        """Merge for as long as the lists allow. Returns whether more merges may be wanted."""
        cdef bint has_halted = False
        with nogil:
            heapify(self.heap, self.n_items, self.ties)
            while (not has_halted and self.n_merges < self.n_items - 1
                   and self.heap[0].key < self.threshold):
                has_halted = self.n_full_rows >= most_full_rows or not self.step()
                check_interrupt(256)
        return has_halted

    def stop_at(self, double height):
        """Ask for no merge at this height or above."""
        self.threshold = min(self.threshold, height)

    def labels(self):
        """The name of each item's cluster."""
        return np.asarray(self.covers.labels)

    def next_used_up(self, Index most):
        """At `most` so many items near the top that want new lists, and a key none is above."""
        cdef Index[::1] items = np.empty(most, np.int64)
        cdef Index count = 0, n_left = self.n_items
        cdef Entry top = self.heap[0]
        with nogil:
            while (count < most and n_left > max(0, self.n_items - VISITS_PER_ITEM * most)
                   and self.heap[0].key < self.threshold):
                check_interrupt(256)
                if self.raise_top(self.covers.revise(self.heap[0].item), n_left):
                    continue
                top = self.heap[0]
                if self.covers.is_used_up(top.item) and not self.is_crowded(top):
                    items[count] = top.item
                    count += 1
                n_left = pop(self.heap, n_left, self.ties)
                self.heap[n_left] = top
        return np.asarray(items)[:count], top.key

    cdef bint raise_top(self, double key, Index count) noexcept nogil:
        """Move the top down, if its key is below this one."""
        if key <= self.heap[0].key:
            return False
        self.spans[self.heap[0].item] = 0
        sift_down(self.heap, count, 0, Entry(key, self.heap[0].item), self.ties)
        return True

    cdef bint is_crowded(self, Entry entry) noexcept nogil:
        """Whether a new list would be no better than the item's last."""
        return (self.covers.scanned_at[entry.item] == self.covers.n_nodes
                or self.crowded_at[entry.item] == entry.key)

    cdef bint step(self) except -1 nogil:
        """Merge around the top, or learn more of its key. False if that needs a new list."""
        cdef Entry top = self.heap[0]
        cdef Index item = top.item, rival
        cdef double key, span = self.spans[item]
        if self.raise_top(self.covers.revise(item), self.n_items):
            return True
        if not self.covers.is_used_up(item):
            self.list_rivals(item)
            key = self.keep_nearest(item)
            if key >= self.covers.lists.bounds[item]:
                self.covers.use_up(item, 0)
                return True
        elif self.is_crowded(top) or not self.awaits_lists:
            self.list_all(item)
            key = self.crowded_at[item] = self.keep_nearest(item)
        else:
            return False
        if self.raise_top(key, self.n_items):
            return True
        rival = self.others[0]
        if self.n_others > 1 or self.is_top_tied():
            rival = self.least_span(item)
            if self.spans[item] > span:
                sift_down(self.heap, self.n_items, 0, top, self.ties)
        if self.heap[0].item == item:
            self.merge_around(item, rival, key)
        return True

    cdef bint is_top_tied(self) noexcept nogil:
        cdef Index child
        for child in range(1, min(self.n_items, 5)):
            if self.heap[child].key == self.heap[0].key:
                return True
        return False

    cdef void list_rivals(self, Index item) noexcept nogil:
        cdef const Index* listed = &self.covers.lists.neighbors[item, 1]
        cdef Index count = 0
        while count < self.covers.lists.length and listed[count] != NONE:
            self.others[count] = self.covers.node_items[listed[count]]
            self.radii[count] = self.covers.lists.distances[item, 1 + count]
            count += 1
        self.n_others = count

    cdef int list_all(self, Index item) except -1 nogil:
        """Make every other cluster a rival, and put the likeliest first."""
        cdef Index cluster, k, count = 0
        cdef MemberList members
        cdef double radius
        self.n_full_rows += 1
        self.covers.lower_bounds.block(&item, 1, &self.covers.members.singles[0], self.n_items,
                                       &self.row[0], self.n_items)
        for cluster in range(self.n_items):
            members, radius = self.covers.members.lists[cluster], 0
            for k in range(members.count):
                radius = max(radius, self.row[members.items[k]])
            if members.count and cluster != self.covers.labels[item]:
                self.others[count], self.radii[count] = cluster, radius
                count += 1
        self.n_others = count
        self.put_first(simd().argmin(&self.radii[0], count))
        return 0

    cdef void put_first(self, Index place) noexcept nogil:
        self.others[0], self.others[place] = self.others[place], self.others[0]
        self.radii[0], self.radii[place] = self.radii[place], self.radii[0]

    cdef double keep_nearest(self, Index item) except -1 nogil:
        """Returns the least exact key among the rivals, and keeps those that have it."""
        cdef double reach = self.reach_of(item), least = INFINITY, radius
        cdef Index k, count = 0
        for k in range(self.n_others):
            radius = self.radii[k] if self.is_exact else self.farthest.between(
                MemberList(1, &item), self.covers.members.lists[self.others[k]],
                self.radii[k], least)
            if max(reach, radius) < least:
                least, count = max(reach, radius), 0
            if radius <= least:
                self.others[count], self.radii[count] = self.others[k], radius
                count += 1
        self.n_others = count
        return least

    cdef double reach_of(self, Index item) except -1 nogil:
        cdef Index own = self.covers.labels[item]
        cdef MemberList members = self.covers.members.lists[own]
        if self.is_exact and self.covers.n_reached[item] == members.count:
            return self.covers.reaches[item]
        cdef Reach* reach = &self.reaches[item]
        cdef Index first = reach.count if reach.cluster == own else 0
        reach[0] = Reach(
            self.farthest.between(MemberList(1, &item),
                                  MemberList(members.count - first, members.items + first),
                                  reach.radius, INFINITY),
            own, members.count)
        return reach.radius

    cdef Index least_span(self, Index item) except -1 nogil:
        """Returns the rival with the least span, which becomes the item's.

        Of equal spans it takes the least name, since the rivals' order depends on their bounds.
        """
        cdef Index own = self.covers.labels[item], k, rival, best = self.n_items
        cdef double span, limit, least = INFINITY
        for k in range(self.n_others):
            rival = self.others[k]
            limit = least if rival < best else nextafter(least, -1)
            span = self.radii[k]
            if span <= limit and self.covers.members.lists[own].count > 1:
                span = self.span_of(own, rival, span, limit)
            if span <= limit:
                least, best = span, rival
        self.spans[item] = least
        return best

    cdef double span_of(self, Index own, Index rival, double least, double limit) except -1 nogil:
        """The span, which is at `least` so much; or any lower bound that is above `limit`."""
        cdef Index elder = min(self.covers.nodes[own], self.covers.nodes[rival])
        cdef Index younger = max(self.covers.nodes[own], self.covers.nodes[rival])
        cdef Span* span = &self.known_spans[(elder * HASH_FACTOR + younger) % self.n_items]
        if span.elder != elder or span.younger != younger:
            span[0] = Span(least, elder, younger, False)
        if not span.is_exact and span.value <= limit:
            span.value = self.farthest.between(self.covers.members.lists[rival],
                                               self.covers.members.lists[own], span.value, limit)
            span.is_exact = span.value <= limit
        return span.value

    cdef int merge_around(self, Index center, Index rival, double key) except -1 nogil:
        """The larger part keeps its name and its place, so its members' reaches carry on."""
        cdef Index own = self.covers.labels[center]
        if self.sizes[own] >= self.sizes[rival]:
            self.merge(own, rival, key)
        else:
            self.merge(rival, own, key)
        self.merged_pairs[self.n_merges - 1, 0] = center
        self.merged_pairs[self.n_merges - 1, 1] = rival
        return 0

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        return self.covers.unite(kept, gone)
