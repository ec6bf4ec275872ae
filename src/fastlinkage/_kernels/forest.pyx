"""Borůvka's rounds, over lists of neighbours."""

from libc.math cimport INFINITY

from fastlinkage._kernels.pulse cimport spend
from fastlinkage._kernels.union_find cimport number_sets, unite_sets

import numpy as np

cdef enum:
    NO_EXIT = -1


cdef class Forest:
    """Part of a minimum spanning tree, with no edge at the `ceiling` or above.

    A round is a `survey` of the lists, any `offer` of what they lacked, and a `join`.
    """

    def __init__(self, Index n_items, double ceiling=INFINITY):
        self.n_items = self.n_components = n_items
        self.ceiling = ceiling
        self.components = self.labels = np.arange(n_items, dtype=np.int64)
        self.exits, self.parents = np.empty((2, n_items), np.int64)
        self.shortest, self.unlisted = np.empty((2, n_items))
        self.found_edges = np.empty((n_items - 1, 2), np.int64)
        self.found_weights = np.empty(n_items - 1)

    def edges(self):
        """The edges so far, and their weights."""
        count = self.n_items - self.n_components
        return np.asarray(self.found_edges)[:count], np.asarray(self.found_weights)[:count]

    def consult(self, Candidates lists):
        """Use these lists, which must be shorter than 255, from now on."""
        self.lists = lists
        self.cursors = np.ones(self.n_items, np.uint8)

    def survey(self):
        """Find each component's shortest way out among the lists."""
        cdef Candidates lists = self.lists
        cdef Index item, component, cursor, length = lists.length
        cdef const Index* neighbors
        cdef const Index* components = &self.components[0]
        with nogil:
            self.shortest[:self.n_components] = self.ceiling
            self.unlisted[:self.n_components] = INFINITY
            self.exits[:self.n_components] = NO_EXIT
            for item in range(self.n_items):
                component, cursor = components[item], self.cursors[item]
                neighbors = &lists.neighbors[item, 0]
                while cursor <= length and (neighbors[cursor] < 0
                                            or components[neighbors[cursor]] == component):
                    cursor += 1
                self.cursors[item] = cursor
                if cursor <= length:
                    self.propose(item)
                if lists.bounds[item] < self.unlisted[component]:
                    self.unlisted[component] = lists.bounds[item]
                if item % 4096 == 0:
                    spend(1 << 16)

    cdef void propose(self, Index item) noexcept nogil:
        cdef Index component = self.components[item]
        cdef double distance = self.lists.distances[item, self.cursors[item]]
        self.exits[component] = (item if distance < self.shortest[component]
                                 else self.exits[component])
        self.shortest[component] = min(distance, self.shortest[component])

    def offer(self, const Index[::1] items):
        """Look again at the lists of these items, which a search has refilled."""
        cdef Index k
        for k in range(items.shape[0]):
            self.propose(items[k])

    def join(self, bint is_searched):
        """Add the ways out that are proven shortest: all, if every unlisted one `is_searched`.

        Returns whether there were any.
        """
        cdef Index component, item, other, count, before = self.n_components
        with nogil:
            for component in range(before):
                self.parents[component] = component
            for component in range(before):
                item = self.exits[component]
                if item == NO_EXIT or (
                        not is_searched and self.unlisted[component] < self.shortest[component]):
                    continue
                other = self.lists.neighbors[item, self.cursors[item]]
                # A round's edges form cycles only among equal weights, so any one may be left out.
                if unite_sets(&self.parents[0], component, self.components[other]):
                    count = self.n_items - self.n_components
                    self.found_edges[count, 0], self.found_edges[count, 1] = item, other
                    self.found_weights[count] = self.shortest[component]
                    self.n_components -= 1
                spend(16)
            number_sets(&self.parents[0], before, &self.exits[0])
            for item in range(self.n_items):
                self.components[item] = self.exits[self.components[item]]
        return self.n_components < before
