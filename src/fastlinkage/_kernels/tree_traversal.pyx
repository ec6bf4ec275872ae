"""Gonzalez's traversal in a kd-tree, where a new centre visits only the leaves that it can win."""

from libc.math cimport INFINITY

from fastlinkage._kernels.gauge cimport distance_from_gauge, gauge_to_box
from fastlinkage._kernels.kdtree cimport (
    Branch, KdTree, child_of, is_leaf, root_of, take_bit, value_of,
)
from fastlinkage._kernels.pulse cimport spend
from fastlinkage._kernels.simd cimport LEAF, Index, simd

import numpy as np

# Below every distance, so that a centre, or an empty slot, is never picked.
cdef double PICKED = -1


cdef struct Farthest:
    double distance
    Index item
    Index slot


cdef class TreeTraversal:
    """A node's value is the greatest gauge from any of its points to their nearest centre."""

    cdef KdTree tree
    cdef readonly Index n_centers
    cdef Index newest  # the slot of the centre being added
    cdef double[::1] point, gauges, distances, found_radii
    cdef Index[::1] labels, found_centers
    cdef unsigned char[::1] node_memory
    cdef Farthest* farthest  # by node

    def __init__(self, KdTree tree, Index most):
        self.tree = tree
        self.point = np.empty(tree.gauge.dimension)
        self.gauges, self.distances = np.full((2, tree.n_leaves * LEAF), np.inf)
        self.gauges[tree.size:] = 0
        self.distances[tree.size:] = PICKED
        self.labels = np.zeros(tree.size, np.int64)
        self.found_centers, self.found_radii = np.empty(most, np.int64), np.empty(most)
        self.node_memory = np.empty(tree.nodes.shape[0] * sizeof(Farthest), np.uint8)
        self.farthest = <Farthest*>&self.node_memory[0]
        tree.nodes[:, 2 * tree.gauge.dimension] = INFINITY

    def run(self, starts, double radius):
        """Add the items `starts`, and then the farthest, until full or covered by `radius`."""
        cdef Index[::1] slots = np.empty(self.tree.size, np.int64)
        self.tree.locate_items(&slots[0])
        cdef Index start
        for start in starts:
            with nogil:
                self.add(slots[start])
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
                item_distances[self.tree.slot_items[slot]] = max(self.distances[slot], 0.0)
        return (np.array(self.found_centers[:self.n_centers]), labels, distances,
                np.array(self.found_radii[:self.n_centers]))

    cdef int add(self, Index slot) except -1 nogil:
        self.newest = slot
        self.tree.read(slot, &self.point[0], 1)
        self.gauges[slot], self.distances[slot], self.labels[slot] = 0, PICKED, self.n_centers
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
        cdef Index place, slot, first = leaf.first * LEAF
        cdef double distance, most = 0
        cdef unsigned closer = 0
        simd().leaf_gauges(&self.tree.gauge, &self.tree.leaves[self.newest // LEAF, 0,
                                                               self.newest % LEAF],
                           &self.tree.leaves[leaf.first, 0, 0], 0, offered)
        for place in range(LEAF):
            closer |= (offered[place] < self.gauges[first + place]) << place
        if not (closer or holds_center):
            return
        while closer:
            slot = first + take_bit(&closer)
            self.gauges[slot] = offered[slot - first]
            # Two gauges can round to one distance, and then the earlier centre keeps the item.
            distance = distance_from_gauge(&self.tree.kernel, self.gauges[slot])
            if distance < self.distances[slot]:
                self.distances[slot], self.labels[slot] = distance, self.n_centers
        distance = PICKED
        for slot in range(first, first + LEAF):
            most, distance = max(most, self.gauges[slot]), max(distance, self.distances[slot])
        for place in range(LEAF):
            closer |= (self.distances[first + place] == distance) << place
        cdef Farthest best = Farthest(distance, self.tree.size, first)
        while closer:
            slot = first + take_bit(&closer)
            if self.tree.slot_items[slot] < best.item:
                best.item, best.slot = self.tree.slot_items[slot], slot
        value_of(self.tree, leaf.node)[0] = most
        self.farthest[leaf.node] = best


cdef inline bint is_farther(Farthest a, Farthest b) noexcept nogil:
    return (a.distance > b.distance) | ((a.distance == b.distance) & (a.item < b.item))
