"""Clusters that may merge only along the edges of a graph.

Neighbour lists are merged smaller into larger, as in Dhulipala et al., "Hierarchical agglomerative
graph clustering in nearly-linear time", 2021.
"""

from libc.float cimport DBL_EPSILON
from libc.stdint cimport INT32_MAX
from libc.string cimport memcpy

from fastlinkage._kernels.base.allocation cimport allocate, deallocate
from fastlinkage._kernels.base.heap cimport Entry, pop, sift_down
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.lance_williams cimport AVERAGE, Linkage, to_key, updated
from fastlinkage._kernels.base.prefetch cimport AHEAD, prefetch
from fastlinkage._kernels.merge.clusters cimport Neighbor
from fastlinkage._kernels.merge.hub cimport NO_EDGE, add_edge, home_of, new_hub, slot_of

import numpy as np

cdef enum:
    SCANS_BEFORE_HUB = 6  # building an index costs about as much
    LOPSIDED = 4  # a merge is lopsided if one part has this many times the other's edges
    CACHE_LINE = 64


cdef struct Choice:
    Neighbor neighbor
    double size


cdef class GraphClusters(Clusters):
    """One edge between any two adjacent clusters, on the lists of both.

    A merge moves the shorter list onto the longer, so an edge moves O(log n) times. Lists are
    scanned, which is quickest while merges are even. But the centre of a star would be scanned
    for each of its leaves, so a list of at least `hub_degree` edges that keeps being scanned
    gets an index, and then a merge costs only as much as its smaller part.
    """

    def __init__(self, const Index[:, ::1] pairs, const double[::1] distances, Linkage method,
                 sizes, double magnitude, Rule rule, double missing, Index hub_degree):
        super().__init__(method, sizes, magnitude)
        cdef Index n = self.n_items, m = pairs.shape[0], k, side, start = 0
        cdef Vertex* vertex
        self.rule, self.hub_degree = rule, hub_degree
        self.missing = to_key(self.keys, missing)
        # On a tie the heap takes the smallest cluster, which keeps merges even and lists short.
        self.ties = &self.sizes[0]
        self.vertex_of = np.arange(n, dtype=np.int32)
        self.first_lists = np.empty(2 * m + 1, np.int32)
        # NumPy asks for huge pages, which these two need: they are read in no order.
        self.storage = np.zeros(n * sizeof(Vertex) + m * sizeof(Edge) + CACHE_LINE, np.uint8)
        self.vertices = <Vertex*>((<size_t>&self.storage[0] | (CACHE_LINE - 1)) + 1)
        self.edges = <Edge*>(self.vertices + n)
        cdef Id[::1] degrees = np.zeros(n, np.int32)
        cdef Index[::1] ends = np.empty(n, np.int64)
        with nogil:
            for k in range(m):
                prefetch(&degrees[pairs[min(k + AHEAD, m - 1), 1]])
                prefetch(&self.sizes[pairs[min(k + AHEAD, m - 1), 1]])
                degrees[pairs[k, 0]] += 1
                degrees[pairs[k, 1]] += 1
                self.edges[k] = Edge(to_key(self.keys, distances[k]),
                                     self.sizes[pairs[k, 0]] * self.sizes[pairs[k, 1]],
                                     pairs[k, 0] ^ pairs[k, 1])
                check_interrupt(16)
            for k in range(n):
                vertex = &self.vertices[k]
                vertex.edges, vertex.count = &self.first_lists[start], degrees[k]
                vertex.size, vertex.name, vertex.mark = self.sizes[k], k, NO_EDGE
                ends[k] = start
                start += degrees[k]
            for k in range(m):
                prefetch(&ends[pairs[min(k + 2 * AHEAD, m - 1), 1]])
                prefetch(&self.first_lists[ends[pairs[min(k + AHEAD, m - 1), 1]]])
                for side in range(2):
                    self.first_lists[ends[pairs[k, side]]] = k
                    ends[pairs[k, side]] += 1
                check_interrupt(16)
        self.search_cost = 20 + 40.0 * m / n

    def __dealloc__(self):
        cdef Index k
        if self.vertices != NULL:
            for k in range(self.n_items):
                release(&self.vertices[k])

    cdef double rank_of(self, Id edge, Id neighbor) noexcept nogil:
        """What orders one cluster's edges as their keys do, whatever that cluster's size."""
        cdef const Edge* own = &self.edges[edge]
        if self.rule != DILUTE:
            return own.key
        return (own.key - self.missing) * (own.mass / self.vertices[neighbor].size)

    cdef int prune(self, Id own) except -1 nogil:
        """Drop the dead edges of a list, and bring the others and their ends into the cache."""
        cdef Vertex* vertex = &self.vertices[own]
        cdef Id k, edge, ends, count = 0
        for k in range(min(AHEAD, vertex.count)):
            prefetch_edge(&self.edges[vertex.edges[k]])
        for k in range(vertex.count):
            if k < vertex.count - AHEAD:
                prefetch_edge(&self.edges[vertex.edges[k + AHEAD]])
            edge = vertex.edges[k]
            ends = self.edges[edge].ends
            prefetch(&self.vertices[ends ^ own])
            vertex.edges[count] = edge
            count += ends != 0
        k, vertex.count = vertex.count, count
        return check_interrupt(32 * <Index>k)

    cdef int find(self, Index cluster, Neighbor* nearest, void* scratch) except -1 nogil:
        cdef Id k, edge, own = self.vertex_of[cluster]
        cdef Vertex* vertex = &self.vertices[own]
        cdef Choice best = Choice(nearest[0], 0)
        cdef double rank
        if (vertex.hub == NULL and vertex.count >= self.hub_degree
                and vertex.n_scans >= SCANS_BEFORE_HUB):
            self.build_hub(own)
        if vertex.hub == NULL:
            self.prune(own)
            vertex.n_scans = min(vertex.n_scans + 1, SCANS_BEFORE_HUB)
            for k in range(vertex.count):
                consider(self, own, vertex.edges[k], &best)
        else:
            edge = self.top_edge(own)
            if edge == NO_EDGE:
                return 0
            consider(self, own, edge, &best)
            # Diluted ranks round like `missing`, so they may misorder keys that are far below it.
            if self.rule == DILUTE and 1024 * best.neighbor.key < self.missing:
                rank = vertex.hub.heap[0].key
                consider_ranked(self, own, 0, rank * (1 - 8 * DBL_EPSILON), &best)
        nearest[0] = best.neighbor
        return 0

    cdef int build_hub(self, Id own) except -1 nogil:
        cdef Vertex* vertex = &self.vertices[own]
        cdef Id k
        self.prune(own)
        vertex.hub = new_hub(<Index>vertex.count + vertex.count // 4 + 8)
        for k in range(vertex.count):
            self.announce(own, vertex.edges[k])
            check_interrupt(64)
        return 0

    cdef Id top_edge(self, Id own) except -2 nogil:
        """A hub's edge of least rank. An edge is announced if its rank falls, not if it rises."""
        cdef Hub* hub = self.vertices[own].hub
        cdef Id edge
        cdef Index place
        cdef double rank
        while hub.n_ranked:
            check_interrupt(64)
            edge = hub.heap[0].item
            if self.edges[edge].ends == 0:
                hub.n_ranked = pop(hub.heap, hub.n_ranked, NULL)
                continue
            rank = self.rank_of(edge, self.edges[edge].ends ^ own)
            if rank <= hub.heap[0].key:
                for place in range(1, min(5, hub.n_ranked)):
                    prefetch_cluster(self, self.edges[hub.heap[place].item].ends ^ own)
                return edge
            sift_down(hub.heap, hub.n_ranked, 0, Entry(rank, edge), NULL)
        return NO_EDGE

    cdef void announce(self, Id own, Id edge) noexcept nogil:
        """Tell a vertex's index, if it has one, of a new or changed edge."""
        cdef Vertex* vertex = &self.vertices[own]
        cdef Id neighbor = self.edges[edge].ends ^ own
        if vertex.hub != NULL and vertex.hub.room == 0:
            drop_hub(vertex)
        if vertex.hub != NULL:
            add_edge(vertex.hub, neighbor, edge, self.rank_of(edge, neighbor))

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        cdef Id large = self.vertex_of[kept], small = self.vertex_of[gone]
        if self.vertices[large].count < self.vertices[small].count:
            large, small = small, large
        cdef Vertex* whole = &self.vertices[large]
        cdef Vertex* part = &self.vertices[small]
        cdef double before, a = whole.size, b = part.size
        cdef Id k, edge, twin, other, n_marked = 0

        if self.rule == FILL or whole.count < LOPSIDED * <Index>part.count:
            whole.n_scans = 0
            drop_hub(whole)
        elif whole.hub != NULL and whole.hub.room < part.count:
            drop_hub(whole)
        prefetch(whole.edges)
        self.prune(small)
        if whole.hub == NULL:
            self.prune(large)
            n_marked = whole.count
            for k in range(n_marked):
                self.vertices[self.edges[whole.edges[k]].ends ^ large].mark = whole.edges[k]
        reserve(whole, part.count)
        whole.size, whole.name = a + b, kept
        self.vertex_of[kept] = large
        self.prefetch_hubs(large, small)

        for k in range(part.count):
            edge = part.edges[k]
            other = self.edges[edge].ends ^ small
            if other == large:
                self.edges[edge].ends = 0
                continue
            twin = self.vertices[other].mark if whole.hub == NULL else (
                slot_of(whole.hub, other).edge)
            if twin != NO_EDGE:
                before = self.edges[twin].key
                self.combine(&self.edges[twin], &self.edges[edge], a, b, self.vertices[other].size)
                self.edges[edge].ends = 0
                self.vertices[other].mark = NO_EDGE
                if self.rule != DILUTE and self.edges[twin].key >= before:
                    continue
                edge = twin
            else:
                self.edges[edge].ends = large ^ other
                self.fill(&self.edges[edge])
                if self.edges[edge].ends == 0:
                    continue
                whole.edges[whole.count] = edge
                whole.count += 1
            self.announce(large, edge)
            self.announce(other, edge)

        for k in range(n_marked):
            other = self.edges[whole.edges[k]].ends ^ large
            if self.vertices[other].mark != NO_EDGE:
                self.vertices[other].mark = NO_EDGE
                self.fill(&self.edges[whole.edges[k]])
        release(part)
        return 0

    cdef void prefetch_hubs(self, Id large, Id small) noexcept nogil:
        """Ask for the parts of the indexes that moving the small vertex's edges will touch."""
        cdef const Vertex* part = &self.vertices[small]
        cdef const Hub* hub = self.vertices[large].hub
        cdef Id k, other
        for k in range(part.count):
            other = self.edges[part.edges[k]].ends ^ small
            prefetch(self.vertices[other].hub)
            if hub != NULL:
                prefetch(&hub.table[home_of(hub, other)])
        for k in range(part.count):
            hub = self.vertices[self.edges[part.edges[k]].ends ^ small].hub
            if hub != NULL:
                prefetch(&hub.table[home_of(hub, large)])
                prefetch(&hub.heap[hub.n_ranked])
                prefetch(&hub.heap[hub.n_ranked // 4])

    cdef void combine(self, Edge* into, const Edge* edge, double a, double b,
                      double c) noexcept nogil:
        """Unite the edges from two parts, of sizes a and b, to a cluster of size c."""
        if self.rule == POOL:
            into.key = updated(AVERAGE, into.key, edge.key, 0, into.mass, edge.mass, 0)
            into.mass += edge.mass
        else:
            into.key = updated(self.method, key_of(self, into, a * c),
                               key_of(self, edge, b * c), 0, a, b, c)
            into.mass = (a + b) * c

    cdef void fill(self, Edge* edge) noexcept nogil:
        """Update an edge that only one part had. It dies when it is as long as an absent one.

        That takes one merge, or about 50 for weighted linkage, so these scans need no index.
        """
        if self.rule == FILL:
            edge.key = updated(self.method, edge.key, self.missing, 0, 1, 1, 1)
            if edge.key >= self.missing * (1 - 2 * DBL_EPSILON):
                edge.ends = 0


cdef inline void prefetch_edge(const Edge* edge) noexcept nogil:
    # It may lie across two cache lines.
    prefetch(&edge.key)
    prefetch(&edge.ends)


cdef inline void prefetch_cluster(GraphClusters graph, Id vertex) noexcept nogil:
    # A hub mostly absorbs single items, which have their vertex's number.
    prefetch(&graph.vertices[vertex])
    prefetch(&graph.states[vertex])
    prefetch(&graph.sizes[vertex])
    prefetch(&graph.vertex_of[vertex])


cdef inline double key_of(GraphClusters graph, const Edge* edge, double mass) noexcept nogil:
    """An edge's key, now that the sizes of its ends multiply to `mass`."""
    if graph.rule != DILUTE:
        return edge.key
    return min(edge.key + (graph.missing - edge.key) * ((mass - edge.mass) / mass), graph.missing)


cdef inline void consider(GraphClusters graph, Id own, Id edge, Choice* best) noexcept nogil:
    """Choose a live edge if it is the shortest yet. A tie goes to the smaller neighbour."""
    cdef const Vertex* other = &graph.vertices[graph.edges[edge].ends ^ own]
    cdef double key = key_of(graph, &graph.edges[edge], graph.vertices[own].size * other.size)
    if key < best.neighbor.key or (key == best.neighbor.key and other.size < best.size):
        best[0] = Choice(Neighbor(key, other.name), other.size)


cdef int consider_ranked(GraphClusters graph, Id own, Index place, double limit,
                         Choice* best) except -1 nogil:
    """Consider the edges of rank up to `limit`, from this place of a hub's heap downwards."""
    cdef const Hub* hub = graph.vertices[own].hub
    cdef Index child
    if place >= hub.n_ranked or hub.heap[place].key > limit:
        return 0
    if graph.edges[hub.heap[place].item].ends != 0:
        consider(graph, own, hub.heap[place].item, best)
    for child in range(4 * place + 1, 4 * place + 5):
        consider_ranked(graph, own, child, limit, best)
    return check_interrupt(64)


cdef int reserve(Vertex* vertex, Index extra) except -1 nogil:
    cdef Index needed = vertex.count + extra
    if needed <= vertex.capacity:
        return 0
    cdef Index capacity = min(needed + needed // 4, INT32_MAX)
    cdef Id* edges = <Id*>allocate(capacity * sizeof(Id))
    memcpy(edges, vertex.edges, vertex.count * sizeof(Id))
    if vertex.capacity:
        deallocate(vertex.edges)
    vertex.edges, vertex.capacity = edges, capacity
    return 0


cdef inline void drop_hub(Vertex* vertex) noexcept nogil:
    deallocate(vertex.hub)
    vertex.hub = NULL


cdef inline void release(Vertex* vertex) noexcept nogil:
    drop_hub(vertex)
    if vertex.capacity:
        deallocate(vertex.edges)
    vertex.count = vertex.capacity = 0
