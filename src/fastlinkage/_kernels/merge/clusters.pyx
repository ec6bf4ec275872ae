"""What the merge loops see of a clustering in progress."""

from libc.math cimport INFINITY

from fastlinkage._kernels.base.lance_williams cimport just_above, keys_for, to_distance, to_key

import numpy as np


cdef class Rivals:
    """What one search has met, of all that is up to `stretch` times and `slack` beyond its best."""

    def __init__(self, Index n_items):
        self.clusters = np.empty(n_items, np.int64)
        self.keys = np.full(n_items, -1.0)


cdef class Clusters:
    """The live clusters, each named after one of its items, and the merges made so far.

    A subclass is one way to find neighbours. It implements `find` and `absorb`.
    """

    def __init__(self, Linkage method, sizes, double magnitude):
        self.n_items = len(sizes)
        self.batch = 1
        self.crew = Crew(0)
        self.method = method
        self.keys = keys_for(method, magnitude)
        self.sizes = np.array(sizes, np.float64)
        self.merged_pairs = np.empty((self.n_items - 1, 2), np.int64)
        self.merged_heights = np.empty(self.n_items - 1)
        self.threshold = INFINITY
        self.state_memory = np.empty(self.n_items * sizeof(State), np.uint8)
        self.states = <State*>&self.state_memory[0]
        cdef Index item
        for item in range(self.n_items):
            self.states[item] = State(Neighbor(0, UNKNOWN), -1, 0)

    @property
    def n_live(self):
        return self.n_items - self.n_merges

    def stop_above(self, double height):
        """Ask for no merge that is more than a rounding error above this height."""
        self.threshold = self.key_above(height)

    def is_finished(self):
        """Whether every merge that is wanted has been made."""
        cdef Index cluster
        for cluster in range(self.n_items):
            if is_alive(self.states, cluster) and self.states[cluster].nearest.key < self.threshold:
                return self.n_merges == self.n_items - 1
        return True

    cdef int find(self, Index cluster, Neighbor* nearest, void* scratch) except -1 nogil:
        """Lower `nearest`, which starts at the threshold, to the cluster's nearest neighbour.

        Between merges, several threads may call this at once. Each has its own `scratch`, of
        `scratch_bytes` bytes that start as zeros.
        """
        with gil:
            raise NotImplementedError

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        """Make `kept` the union of both. `sizes` and `states` do not show the merge yet."""
        with gil:
            raise NotImplementedError

    cdef bint confirm(self, Index cluster) except -1 nogil:
        """Whether the cluster's key is exact. If `find` gave only a lower bound, raise that."""
        return True

    cdef double height_of(self, double key) noexcept nogil:
        return to_distance(self.keys, key)

    cdef double key_above(self, double height) noexcept nogil:
        return just_above(to_key(self.keys, height))

    cdef double list_rival(self, Index other, double key) noexcept nogil:
        """Returns the key below which the search must go on looking."""
        self.rivals.clusters[self.rivals.count] = other
        self.rivals.count += self.rivals.keys[other] < 0
        self.rivals.keys[other] = key
        return self.key_above(self.height_of(key) * self.rivals.stretch + self.rivals.slack)

    cdef unsigned char[::1] new_scratch(self):
        return np.zeros(self.scratch_bytes + 1, np.uint8)

    cdef int search(self, Index cluster, void* scratch) except -1 nogil:
        cdef Neighbor nearest = Neighbor(self.threshold, UNKNOWN)
        self.find(cluster, &nearest, scratch)
        self.record(cluster, nearest)
        return 0

    cdef void record(self, Index cluster, Neighbor nearest) noexcept nogil:
        if nearest.key > self.threshold:
            nearest.cluster = UNKNOWN
        self.states[cluster].nearest = nearest
        self.states[cluster].searched_at = self.n_merges

    cdef int merge(self, Index kept, Index gone, double key) except -1 nogil:
        self.merged_pairs[self.n_merges, 0] = kept
        self.merged_pairs[self.n_merges, 1] = gone
        self.absorb(kept, gone, key)
        self.merged_heights[self.n_merges] = self.height_of(key)
        self.n_merges += 1
        self.sizes[kept] += self.sizes[gone]
        self.states[kept].formed_at = self.n_merges
        self.states[gone].formed_at = INT64_MAX
        return 0

    def search_each(self, const Index[::1] clusters):
        """Find the neighbours of these clusters. Threads may share the work."""
        cdef unsigned char[::1] scratch = self.new_scratch()
        cdef Index k
        with nogil:
            for k in range(clusters.shape[0]):
                self.search(clusters[k], &scratch[0])

    def merges(self):
        """An item from each side of every merge so far, and the heights, in the order made."""
        return (np.asarray(self.merged_pairs)[:self.n_merges],
                np.asarray(self.merged_heights)[:self.n_merges])
