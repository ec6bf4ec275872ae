"""Clusters that are means, and find their neighbours by scanning the quantized rows of them all."""

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.lance_williams cimport CENTROID, MEDIAN, Linkage, share_of
from fastlinkage._kernels.base.simd cimport Hit, Index, Kernel, Side, simd
from fastlinkage._kernels.distance.candidates cimport Candidates
from fastlinkage._kernels.distance.filtered cimport Filtered
from fastlinkage._kernels.distance.projected cimport ProjectedRows
from fastlinkage._kernels.distance.quantized cimport QuantizedRows
from fastlinkage._kernels.distance.records cimport padded_words
from fastlinkage._kernels.distance.space cimport TILE_COLUMNS, TILE_ROWS, Space, side_of
from fastlinkage._kernels.kdtree.rdist cimport distance_from_rdist, rdist_above, rdist_of
from fastlinkage._kernels.merge.clusters cimport UNKNOWN, Clusters, Neighbor, is_alive
from fastlinkage._kernels.merge.means cimport (
    rdist_of_means, key_of_means, merged_term, move_mean, single_term, square_of_wide_means,
)

import numpy as np

cdef enum:
    NO_RECORD = -1


def single_terms(Linkage method, const double[::1] sizes):
    """The terms with which to fill the quantized rows."""
    cdef double[::1] terms = np.empty(sizes.shape[0])
    cdef Index item
    for item in range(sizes.shape[0]):
        terms[item] = single_term(method, sizes[item])
    return np.asarray(terms)


cdef class QuantizedMeans(Clusters):
    """Ward, centroid and median linkage; and average or weighted linkage of squared distances.

    Each cluster lists the least few lower bounds of its last scan, starting with `lists`. While
    those settle who its neighbour is, it needs no other scan. Every key is measured in float64.
    The `lower_bounds` are quantized rows `in_rdists`, which projected rows may filter. They hold
    the live clusters in their first slots.
    """

    cdef Space lower_bounds
    cdef QuantizedRows quantized
    cdef ProjectedRows projected
    cdef Candidates lists
    cdef Kernel rdist
    cdef bint sees_only_elders
    cdef Index[::1] slots, slot_clusters, heirs
    cdef double[::1] terms
    # Only a union has a record of its mean. A single item is read from the source.
    cdef double[:, ::1] records
    cdef Index[::1] record_of, free_records
    cdef Index n_free
    cdef double[::1] loose_means

    def __init__(self, Space lower_bounds, Candidates lists, Linkage method, sizes):
        super().__init__(method, sizes, 1)
        self.lower_bounds = lower_bounds
        if isinstance(lower_bounds, Filtered):
            self.projected, self.quantized = lower_bounds.coarse, lower_bounds.fine
        else:
            self.quantized = lower_bounds
        n, dimension = self.n_items, self.quantized.dimension
        self.lists = lists
        self.rdist = rdist_of(self.quantized.source.kernel)
        # A union may be nearer than its parts were. The heap leaves such a pair to the younger.
        self.sees_only_elders = method == CENTROID or method == MEDIAN
        self.slots, self.slot_clusters, self.heirs = np.tile(np.arange(n, dtype=np.int64), (3, 1))
        self.terms = single_terms(method, sizes)
        self.n_free = n // 2
        self.records = np.empty((self.n_free, 2 * dimension))
        self.record_of = np.full(n, NO_RECORD, np.int64)
        self.free_records = np.arange(self.n_free, dtype=np.int64)[::-1].copy()
        self.loose_means = np.empty(2 * padded_words(dimension))
        self.scratch_bytes = 4 * dimension * sizeof(double) + TILE_ROWS * TILE_COLUMNS * sizeof(Hit)
        self.search_cost = self.quantized.cost * n / 4
        self.batch = TILE_ROWS

    cdef double height_of(self, double key) noexcept nogil:
        return distance_from_rdist(&self.quantized.source.kernel, key)

    cdef double key_above(self, double height) noexcept nogil:
        return rdist_above(&self.quantized.source.kernel, height)

    cdef double* mean_of(self, Index cluster, double* room) noexcept nogil:
        cdef Index dimension = self.rdist.dimension
        if self.record_of[cluster] != NO_RECORD:
            return &self.records[self.record_of[cluster], 0]
        self.quantized.source.load(&self.quantized.rows[cluster], 1, room, dimension, 1)
        memset(room + dimension, 0, dimension * sizeof(double))
        return room

    cdef double measure(self, Index cluster, const double* mean, Index other,
                        double* room) noexcept nogil:
        cdef const double* theirs = self.mean_of(other, room)
        # Two rows are summed in order, so that their height is their distance to the bit.
        cdef double rdist = (rdist_of_means(&self.rdist, mean, theirs)
                             if self.record_of[cluster] == self.record_of[other]
                             else square_of_wide_means(mean, theirs, self.rdist.dimension))
        return key_of_means(self.method, rdist, self.terms[cluster] + self.terms[other])

    cdef inline bint is_visible(self, Index other, Index cluster) noexcept nogil:
        return other != cluster and not (
            self.sees_only_elders and self.states[other].formed_at > self.states[cluster].formed_at)

    cdef int find(self, Index cluster, Neighbor* nearest, void* scratch) except -1 nogil:
        if not self.consult(cluster, nearest, <double*>scratch):
            self.find_by_scan(&cluster, 1, nearest, <double*>scratch)
        return 0

    def search_each(self, const Index[::1] clusters):
        # The clusters whose lists fail them share a scan.
        cdef unsigned char[::1] memory = self.new_scratch()
        cdef double* scratch = <double*>&memory[0]
        cdef Index[TILE_ROWS] waiting
        cdef Neighbor[TILE_ROWS] nearest
        cdef Index k, row, count = 0
        with nogil:
            for k in range(clusters.shape[0]):
                waiting[count], nearest[count] = clusters[k], Neighbor(self.threshold, UNKNOWN)
                if self.consult(clusters[k], &nearest[count], scratch):
                    self.record(clusters[k], nearest[count])
                else:
                    count += 1
                if count == TILE_ROWS or (count > 0 and k == clusters.shape[0] - 1):
                    self.find_by_scan(waiting, count, nearest, scratch)
                    for row in range(count):
                        self.record(waiting[row], nearest[row])
                    count = 0

    def replay(self, const Index[:, ::1] pairs):
        """Make merges that another route has found, with the keys that a search would measure."""
        cdef Index[::1] clusters = np.arange(self.n_items, dtype=np.int64)  # by that route's name
        cdef unsigned char[::1] memory = self.new_scratch()
        cdef double* scratch = <double*>&memory[0]
        cdef Index k, kept, gone
        with nogil:
            for k in range(pairs.shape[0]):
                kept = min(clusters[pairs[k, 0]], clusters[pairs[k, 1]])
                gone = max(clusters[pairs[k, 0]], clusters[pairs[k, 1]])
                clusters[pairs[k, 0]] = kept
                self.merge(kept, gone, self.measure(kept, self.mean_of(kept, scratch), gone,
                                                    scratch + 2 * self.rdist.dimension))

    def clusters_by_slot(self):
        """The live clusters, in the order in which the quantized rows holds them."""
        return np.array(self.slot_clusters[:self.n_live])

    def unsettled(self, const Index[::1] clusters):
        """Those of the clusters whose search would take a scan. Threads may share the work."""
        cdef unsigned char[::1] scratch = self.new_scratch()
        cdef Index[::1] found = np.empty(clusters.shape[0], np.int64)
        cdef Neighbor nearest
        cdef Index k, count = 0
        with nogil:
            for k in range(clusters.shape[0]):
                found[count], nearest = clusters[k], Neighbor(self.threshold, UNKNOWN)
                count += not self.consult(clusters[k], &nearest, <double*>&scratch[0])
        return np.asarray(found)[:count]

    cdef bint consult(self, Index cluster, Neighbor* nearest, double* scratch) except -1 nogil:
        """Lower `nearest` to the best of the list. Returns whether nothing else can be nearer.

        A listed bound still holds for the union that its cluster has joined, or else that of
        another part does.
        """
        cdef double* bounds = &self.lists.distances[cluster, 1]
        cdef Index* listed = &self.lists.neighbors[cluster, 1]
        cdef double key, beyond = self.lists.bounds[cluster]
        cdef Index k, place, other, length = self.lists.length
        cdef const double* mean = NULL
        while (place := simd().argmin(bounds, length)) >= 0:
            if bounds[place] >= min(nearest.key, beyond):
                break
            other = listed[place]
            while not is_alive(self.states, other):
                other = self.heirs[other]
            if not self.is_visible(other, cluster):
                bounds[place] = INFINITY
                continue
            if mean == NULL:
                mean = self.mean_of(cluster, scratch)
            key = self.measure(cluster, mean, other, scratch + 2 * self.rdist.dimension)
            for k in range(length):
                if listed[k] == other:
                    bounds[k] = INFINITY
            bounds[place], listed[place] = key, other
            if key < nearest.key:
                nearest[0] = Neighbor(key, other)
            check_interrupt(4 * self.rdist.dimension)
        return nearest.key <= beyond

    cdef int find_by_scan(self, const Index* clusters, Index count, Neighbor* nearest,
                          double* scratch) except -1 nogil:
        cdef Index row
        for row in range(count):
            self.lists.clear(clusters[row], self.threshold)
        self.scan(clusters, count, NULL, scratch)
        for row in range(count):
            if not self.consult(clusters[row], &nearest[row], scratch):
                # More clusters are about as near as the list can hold.
                self.scan(&clusters[row], 1, &nearest[row], scratch)
        return 0

    cdef int scan(self, const Index* clusters, Index count, Neighbor* nearest,
                  double* scratch) except -1 nogil:
        """Fill the clusters' lists; or, given one's `nearest`, measure all that may beat it."""
        cdef Index[TILE_ROWS] rows
        cdef double[TILE_ROWS] limits
        cdef Index[TILE_COLUMNS] columns
        cdef Hit* hits = <Hit*>(scratch + 4 * self.rdist.dimension)
        cdef const double* mean = self.mean_of(clusters[0], scratch) if nearest else NULL
        cdef Index left = 0, n_live = self.n_items - self.n_merges, width, row, k, cluster, other
        cdef double key
        for row in range(count):
            rows[row] = self.slots[clusters[row]]
        while left < n_live:
            width = min(n_live - left, TILE_COLUMNS)
            for k in range(width):
                columns[k] = left + k
            for row in range(count):
                limits[row] = nearest.key if nearest else self.lists.bounds[clusters[row]]
            for k in range(self.lower_bounds.near_pairs(Side(&rows[0], count, &limits[0], NULL),
                                                        side_of(columns, width), hits)):
                cluster, other = clusters[hits[k].row], self.slot_clusters[left + hits[k].column]
                if hits[k].distance >= (nearest.key if nearest else self.lists.bounds[cluster]):
                    continue
                if not self.is_visible(other, cluster):
                    continue
                if nearest == NULL:
                    self.lists.offer(cluster, other, hits[k].distance)
                    continue
                key = self.measure(cluster, mean, other, scratch + 2 * self.rdist.dimension)
                if key < nearest.key:
                    nearest[0] = Neighbor(key, other)
                check_interrupt(4 * self.rdist.dimension)
            left += width
        return 0

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        cdef Index dimension = self.rdist.dimension
        cdef Index base = gone if self.record_of[kept] == NO_RECORD else kept
        cdef Index other = kept + gone - base, record = self.record_of[base]
        if record == NO_RECORD:
            self.n_free -= 1
            record = self.free_records[self.n_free]
        cdef double* mean = self.mean_of(base, &self.records[record, 0])
        cdef const double* joining = self.mean_of(other, &self.loose_means[0])
        self.terms[kept] = merged_term(self.method, self.sizes[kept], self.sizes[gone],
                                       self.terms[kept], self.terms[gone],
                                       rdist_of_means(&self.rdist, mean, joining))
        move_mean(mean, joining, share_of(self.method, self.sizes[other], self.sizes[base]),
                  dimension)
        if self.record_of[other] != NO_RECORD:
            self.free_records[self.n_free] = self.record_of[other]
            self.n_free += 1
        self.record_of[kept], self.heirs[gone] = record, kept

        memcpy(&self.loose_means[0], mean, dimension * sizeof(double))
        self.quantized.store(self.slots[kept], &self.loose_means[0], mean + dimension,
                             self.terms[kept])
        cdef Index last = self.n_items - self.n_merges - 1, hole = self.slots[gone]
        if self.projected is not None:
            self.projected.store(self.slots[kept], self.quantized, self.slots[kept],
                                 &self.loose_means[0])
            self.projected.copy(last, hole)
        self.quantized.copy(last, hole)
        self.slot_clusters[hole] = self.slot_clusters[last]
        self.slots[self.slot_clusters[hole]] = hole
        self.lists.clear(kept, -1)
        return check_interrupt(16 * dimension)
