"""Minimum spanning trees, by Prim's and by Borůvka's algorithm."""

from libc.math cimport INFINITY
from libc.string cimport memmove

from fastlinkage._kernels.candidates cimport Candidates
from fastlinkage._kernels.pulse cimport spend
from fastlinkage._kernels.simd cimport Index, simd
from fastlinkage._kernels.space cimport TILE_COLUMNS, TILE_ROWS, Space
from fastlinkage._kernels.union_find cimport number_sets, unite_sets

import numpy as np


def prim(Space space):
    """The edges and weights of the tree, from one look at each pair."""
    cdef Index n = space.size, step, count, place, newest = 0
    edge_array, weight_array = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    cdef Index[:, ::1] edges = edge_array
    cdef double[::1] weights = weight_array
    cdef Index[::1] outside = np.arange(1, n, dtype=np.int64)
    cdef Index[::1] attachments = np.empty(n, np.int64)
    cdef double[::1] gaps = np.full(n, np.inf), distances = np.empty(n)
    with nogil:
        for step in range(n - 1):
            count = n - 1 - step
            space.block(&newest, 1, &outside[0], count, &distances[0], count)
            simd().relax(&gaps[0], &attachments[0], &distances[0], newest, count)
            place = simd().argmin(&gaps[0], count)
            newest = outside[place]
            edges[step, 0], edges[step, 1] = attachments[place], newest
            weights[step] = gaps[place]
            # Keeping `outside` in order keeps the reads of a matrix in order.
            memmove(&outside[place], &outside[place] + 1, (count - place - 1) * sizeof(Index))
            memmove(&gaps[place], &gaps[place] + 1, (count - place - 1) * sizeof(double))
            memmove(&attachments[place], &attachments[place] + 1,
                    (count - place - 1) * sizeof(Index))
    return edge_array, weight_array


def locate_edges(Space space, const Index[::1] members, const Index[::1] starts,
                 Index[:, ::1] edges, const double[::1] weights):
    """Replace each pair of groups with their closest members, whose distance is known.

    Group g is members[starts[g]:starts[g + 1]].
    """
    cdef double[::1] tile = np.empty(TILE_ROWS * TILE_COLUMNS)
    cdef Index k, top, bottom, first, left, right, height, width, place
    cdef double best
    with nogil:
        for k in range(edges.shape[0]):
            top, bottom = starts[edges[k, 0]], starts[edges[k, 0] + 1]
            first, right = starts[edges[k, 1]], starts[edges[k, 1] + 1]
            left = first
            best = INFINITY
            while top < bottom and best > weights[k]:
                height, width = min(bottom - top, TILE_ROWS), min(right - left, TILE_COLUMNS)
                space.block(&members[top], height, &members[left], width, &tile[0], width)
                place = simd().argmin(&tile[0], height * width)
                if tile[place] < best:
                    best = tile[place]
                    edges[k, 0] = members[top + place // width]
                    edges[k, 1] = members[left + place % width]
                left += width
                if left == right:
                    top, left = top + height, first


cdef class Forest:
    """Part of a minimum spanning tree, which grows by Borůvka's rounds."""

    cdef readonly Index n_components
    cdef readonly object labels  # each item's component
    cdef Index n_items
    cdef Index[::1] parents, components
    cdef Index[:, ::1] found_edges
    cdef double[::1] found_weights

    def __init__(self, Index n_items):
        self.n_items = self.n_components = n_items
        self.parents = np.arange(n_items, dtype=np.int64)
        self.components = self.labels = np.arange(n_items, dtype=np.int64)
        self.found_edges = np.empty((n_items - 1, 2), np.int64)
        self.found_weights = np.empty(n_items - 1)

    def edges(self):
        """The edges so far, and their weights."""
        count = self.n_items - self.n_components
        return np.asarray(self.found_edges)[:count], np.asarray(self.found_weights)[:count]

    def grow(self, Candidates lists):
        """Add each component's shortest way out, for as long as the lists can prove one."""
        cdef Index[::1] cursors = np.ones(self.n_items, np.int64)
        cdef Index[::1] exits = np.empty(self.n_components, np.int64)
        cdef double[::1] shortest = np.empty(self.n_components)
        cdef Index item, component, cursor, before = -1
        cdef double distance
        with nogil:
            while 1 < self.n_components != before:
                before = self.n_components
                shortest[:before] = INFINITY
                exits[:before] = -1
                for item in range(self.n_items):
                    component, cursor = self.components[item], cursors[item]
                    while (cursor <= lists.length and lists.neighbors[item, cursor] >= 0
                           and self.components[lists.neighbors[item, cursor]] == component):
                        cursor += 1
                    cursors[item] = cursor
                    if cursor > lists.length:
                        # An unlisted edge may be this short, so no longer one is proven.
                        if lists.bounds[item] < shortest[component]:
                            shortest[component], exits[component] = lists.bounds[item], -1
                    elif lists.neighbors[item, cursor] >= 0:
                        distance = lists.distances[item, cursor]
                        if distance <= shortest[component]:
                            shortest[component], exits[component] = distance, item
                    spend(16)
                for component in range(before):
                    item = exits[component]
                    if item >= 0:
                        self.add(item, lists.neighbors[item, cursors[item]], shortest[component])
                number_sets(&self.parents[0], self.n_items, &self.components[0])

    cdef inline void add(self, Index a, Index b, double weight) noexcept nogil:
        # The edges of a round form cycles only among equal weights, so any one may be left out.
        cdef Index count = self.n_items - self.n_components
        if unite_sets(&self.parents[0], a, b):
            self.found_edges[count, 0], self.found_edges[count, 1] = a, b
            self.found_weights[count] = weight
            self.n_components -= 1
