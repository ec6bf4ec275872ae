"""Gonzalez's traversal in a kd-tree, where a new centre visits only the leaves that it can win."""

from libc.math cimport INFINITY

from fastlinkage._kernels.gauge cimport distance_from_gauge, gauge_to_box
from fastlinkage._kernels.kdtree cimport (
    Branch, KdTree, child_of, is_leaf, root_of, take_bit, value_of,
)
from fastlinkage._kernels.pulse cimport spend
from fastlinkage._kernels.simd cimport LEAF, Index, Kernel, simd

import numpy as np

# Below every gauge, so that a centre, or an empty slot, is never picked.
cdef double PICKED = -1
# Two gauges this close may round to one distance, and then the rules for ties hold.
cdef double ALMOST = 1 - 1e-12


cdef struct Farthest:
    double distance
    Index item
    Index slot


cdef class TreeTraversal:
    """A node's value is the greatest gauge from any of its points to their nearest centre."""

    cdef KdTree tree
    cdef readonly Index n_centers
    cdef Index newest  # the slot of the centre being added
    cdef double[::1] point, gauges, found_radii
    cdef Index[::1] labels, found_centers
    cdef unsigned char[::1] node_memory
    cdef Farthest* farthest  # by node

    def __init__(self, KdTree tree, Index most):
        self.tree = tree
        self.point = np.empty(tree.gauge.dimension)
        self.gauges = np.full(tree.n_leaves * LEAF, np.inf)
        self.gauges[tree.size:] = PICKED
        self.labels = np.zeros(tree.n_leaves * LEAF, np.int64)
        self.found_centers, self.found_radii = np.empty(most, np.int64), np.empty(most)
        self.node_memory = np.empty(tree.nodes.shape[0] * sizeof(Farthest), np.uint8)
        self.farthest = <Farthest*>&self.node_memory[0]
        tree.nodes[:, 2 * tree.gauge.dimension] = INFINITY

    def run(self, starts, double radius):
        """Add the items `starts`, and then the farthest, until full or covered by `radius`."""
        cdef Index slot
        items = np.asarray(self.tree.slot_items)
        (found,) = np.isin(items, starts).nonzero()
        slots = dict(zip(items[found], found))
        for start in starts:
            slot = slots[start]
            with nogil:
                self.add(slot)
        with nogil:
            while (self.n_centers < self.found_centers.shape[0]
                   and self.farthest[0].distance > radius):
                self.add(self.farthest[0].slot)

    def result(self):
        """The centres, each item's label and distance, and the radius after each pick."""
        labels, distances = np.empty(self.tree.size, np.int64), np.empty(self.tree.size)
        cdef Index[::1] item_labels = labels
        cdef double[::1] item_distances = distances
        cdef Index slot
        with nogil:
            for slot in range(self.tree.size):
                item_labels[self.tree.slot_items[slot]] = self.labels[slot]
                item_distances[self.tree.slot_items[slot]] = distance_from_gauge(
                    &self.tree.kernel, max(self.gauges[slot], 0.0))
        return (np.array(self.found_centers[:self.n_centers]), labels, distances,
                np.array(self.found_radii[:self.n_centers]))

    cdef int add(self, Index slot) except -1 nogil:
        self.newest = slot
        self.tree.read(slot, &self.point[0], 1)
        self.gauges[slot], self.labels[slot] = PICKED, self.n_centers
        self.approach(root_of(self.tree))
        self.found_centers[self.n_centers] = self.tree.slot_items[slot]
        self.found_radii[self.n_centers] = max(self.farthest[0].distance, 0.0)
        self.n_centers += 1
        return 0

    cdef int approach(self, Branch branch) except -1 nogil:
        cdef double* value = value_of(self.tree, branch.node)
        cdef bint holds_center = branch.first <= self.newest // LEAF < branch.last
        if not holds_center and gauge_to_box(&self.tree.gauge, &self.point[0],
                                             &self.tree.nodes[branch.node, 0]) >= value[0]:
            return 0
        if is_leaf(branch):
            self.approach_leaf(branch, holds_center)
            return spend(LEAF * self.tree.gauge.dimension)
        cdef Branch left = child_of(branch, False), right = child_of(branch, True)
        self.approach(left)
        self.approach(right)
        value[0] = max(value_of(self.tree, left.node)[0], value_of(self.tree, right.node)[0])
        cdef bint right_wins = is_farther(self.farthest[right.node], self.farthest[left.node])
        self.farthest[branch.node] = self.farthest[right.node if right_wins else left.node]
        return 0

    cdef void approach_leaf(self, Branch leaf, bint holds_center) noexcept nogil:
        cdef double[LEAF] offered
        cdef Index place, first = leaf.first * LEAF
        cdef double* gauges = &self.gauges[first]
        cdef const Kernel* kernel = &self.tree.kernel
        cdef unsigned closer, leading
        simd().leaf_gauges(&self.tree.gauge,
                           &self.tree.leaves[self.newest // LEAF, 0, self.newest % LEAF],
                           &self.tree.leaves[leaf.first, 0, 0], 0, offered)
        closer = simd().places_below(offered, gauges, 1)
        if not (closer or holds_center):
            return
        closer &= ~simd().places_below(offered, gauges, ALMOST)
        while closer:
            place = take_bit(&closer)
            if (distance_from_gauge(kernel, offered[place])
                    == distance_from_gauge(kernel, gauges[place])):
                gauges[place] = offered[place]
        simd().relax(gauges, &self.labels[first], offered, self.n_centers, LEAF)

        cdef double least, most
        cdef Farthest best = Farthest(PICKED, self.tree.size, first), other
        simd().extremes64(gauges, LEAF, &least, &most)
        for place in range(LEAF):
            offered[place] = most
        leading = ~simd().places_below(gauges, offered, ALMOST) & ((1 << LEAF) - 1)
        while leading:
            place = take_bit(&leading)
            other = Farthest(distance_from_gauge(kernel, gauges[place]),
                             self.tree.slot_items[first + place], first + place)
            best = other if is_farther(other, best) else best
        value_of(self.tree, leaf.node)[0] = most
        self.farthest[leaf.node] = best


cdef inline bint is_farther(Farthest a, Farthest b) noexcept nogil:
    return (a.distance > b.distance) | ((a.distance == b.distance) & (a.item < b.item))
