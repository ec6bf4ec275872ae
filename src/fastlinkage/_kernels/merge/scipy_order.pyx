"""Merge loops that break ties, and round, as SciPy's do, and so give its very merges.

They are MST-linkage and the nearest-neighbour chain of Müllner, "Modern hierarchical, agglomerative
clustering algorithms", arXiv:1109.2378, 2011.
"""

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport INT64_MAX

from fastlinkage._kernels.base.crew cimport Part
from fastlinkage._kernels.base.heap cimport Entry, pop, precedes
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.lance_williams cimport Linkage
from fastlinkage._kernels.base.simd cimport LEAST, Index, simd
from fastlinkage._kernels.distance.remaining cimport Remaining, all_items
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.merge.clusters cimport UNKNOWN, Clusters, Neighbor, Rivals
from fastlinkage._kernels.merge.row_clusters cimport NO_ROW, RowClusters, Update
from fastlinkage._kernels.merge.scipy_values cimport ScipyValues, update_as_scipy

import numpy as np

from fastlinkage._kernels.merge.scipy_values import TooManyTies

cdef enum:
    HELD_ROWS = 16  # the single items that were searched last keep their distances
    NOBODY = -1


def prim_path(Space space, bint may_copy):
    """Single linkage's merges, unsorted, by Prim's algorithm from item 0.

    The lowest item wins a tie. Each is paired with the item reached just before it, not with
    its neighbour in the spanning tree: that gives the same clusters at every height.
    """
    cdef Index n = space.size, step, k, place = 0, n_tied
    order_array, height_array = np.zeros(n, np.int64), np.empty(n - 1)
    cdef Index[::1] order = order_array, tied = np.empty(n, np.int64)
    cdef double[::1] heights = height_array, distances = np.empty(n)
    cdef double[::1] gaps = np.full(n, np.inf), zeros = np.zeros(n)
    cdef Remaining outside = all_items(space) if may_copy else Remaining(space)
    with nogil:
        for step in range(n - 1):
            outside.close_gap(&gaps[0], place)
            outside.remove(place)
            outside.measure(order[step], 0, outside.count, &distances[0])
            simd().fold(LEAST, &gaps[0], &distances[0], 0, 1, outside.count)
            place = simd().argmin(&gaps[0], outside.count)
            heights[step] = gaps[place]
            if not outside.is_ascending:
                n_tied = simd().select_below(&gaps[0], &zeros[0], nextafter(gaps[place], INFINITY),
                                             NULL, 0, outside.count, &tied[0])
                for k in range(n_tied):
                    if outside.items[tied[k]] < outside.items[place]:
                        place = tied[k]
            order[step + 1] = outside.items[place]
    return np.column_stack([order_array[:n - 1], order_array[1:]]), height_array


def prim_path_in_graph(const Index[::1] starts, const Index[::1] neighbors,
                       const double[::1] weights):
    """`prim_path`, given in CSR form every edge that is in any minimum spanning tree."""
    cdef Index n = starts.shape[0] - 1, step, item = 0, k, place, count = 0
    order_array, height_array = np.zeros(n, np.int64), np.empty(n - 1)
    cdef Index[::1] order = order_array
    cdef double[::1] heights = height_array, gaps = np.full(n, np.inf)
    cdef unsigned char[::1] memory = np.empty(neighbors.shape[0] * sizeof(Entry), np.uint8)
    cdef Entry* heap = <Entry*>&memory[0]
    cdef Entry entry
    with nogil:
        for step in range(n - 1):
            gaps[item] = -1
            for k in range(starts[item], starts[item + 1]):
                if weights[k] < gaps[neighbors[k]]:
                    gaps[neighbors[k]] = weights[k]
                    entry, place = Entry(weights[k], neighbors[k]), count
                    while place and precedes(entry, heap[(place - 1) // 4], NULL):
                        heap[place] = heap[(place - 1) // 4]
                        place = (place - 1) // 4
                    heap[place] = entry
                    count += 1
            while gaps[heap[0].item] < 0:
                count = pop(heap, count, NULL)
            item = order[step + 1] = heap[0].item
            heights[step] = heap[0].key
            check_interrupt(100)
    return np.column_stack([order_array[:n - 1], order_array[1:]]), height_array


cdef class Chain:
    """The nearest-neighbour chain, for complete, average, weighted and Ward linkage.

    It starts at the lowest live item, and in a tie prefers the previous link and then the lowest
    item. A union is named after its highest item.

    Without `values`, its clusters must be `ChainClusters` of SciPy's own distances. With them, any
    clusters will do whose searches list their rivals, among which the values decide.

    Copies of one item join in ascending order, one at a time, and only the lowest that is left can
    be anyone's neighbour. So two clusters can stand for them all: that copy, and the union so far,
    which has the weight of all but one from the start. Each such copy's entry in `successors` is
    the next, or -1.
    """

    cdef readonly Index n_items, n_merges
    cdef ScipyValues values
    cdef readonly Clusters clusters
    cdef Index[::1] names  # by cluster
    cdef const Index[::1] successors  # by name
    cdef Index[::1] cluster_of  # by name; NOBODY once it has been absorbed
    cdef Index[::1] links
    cdef Index length, lowest
    cdef Index[:, ::1] pairs
    cdef double[::1] heights
    cdef Index[::1] tied
    cdef double[::1] tied_heights

    def __init__(self, Index n_items, ScipyValues values=None, successors=None):
        self.n_items = n_items
        self.successors = successors
        self.values = values
        self.links = np.empty(2 * n_items, np.int64)
        self.pairs = np.empty((n_items - 1, 2), np.int64)
        self.heights = np.empty(n_items - 1)
        if values is not None:
            self.tied, self.tied_heights = np.empty(n_items, np.int64), np.empty(n_items)

    def adopt(self, Clusters clusters, Index[::1] names):
        """Go on with these new clusters, which are the live ones. Their `names` are kept up."""
        cdef Index cluster
        self.clusters, self.names = clusters, names
        self.cluster_of = np.full(self.n_items, NOBODY, np.int64)
        for cluster in range(names.shape[0]):
            self.cluster_of[names[cluster]] = cluster
        if self.values is not None:
            clusters.rivals = Rivals(clusters.n_items)

    def merges(self):
        return np.asarray(self.pairs)[:self.n_merges], np.asarray(self.heights)[:self.n_merges]

    def merge_down_to(self, Index n_left):
        cdef unsigned char[::1] scratch = self.clusters.new_scratch()
        cdef Index last, previous
        cdef Neighbor nearest
        with nogil:
            while self.clusters.n_items - self.clusters.n_merges > n_left:
                # Rounding can lead the chain back to a cluster, which then merges under it.
                while self.length and self.cluster_of[self.links[self.length - 1]] == NOBODY:
                    self.length -= 1
                if self.length == 0 or self.length == self.links.shape[0]:
                    while self.cluster_of[self.lowest] == NOBODY:
                        self.lowest += 1
                    self.links[0], self.length = self.lowest, 1
                last = self.links[self.length - 1]
                previous = self.links[self.length - 2] if self.length > 1 else NOBODY
                nearest = Neighbor(INFINITY, UNKNOWN)
                if previous != NOBODY:
                    nearest.cluster = self.cluster_of[previous]
                if self.values is None:
                    self.clusters.find(self.cluster_of[last], &nearest, &scratch[0])
                else:
                    self.find_among_rivals(last, previous, &nearest, &scratch[0])
                if self.names[nearest.cluster] != previous:
                    self.links[self.length] = self.names[nearest.cluster]
                    self.length += 1
                    continue
                self.merge(max(last, previous), min(last, previous), nearest.key)
                self.length -= 2

    cdef int merge(self, Index kept, Index gone, double key) except -1 nogil:
        cdef Index a = self.cluster_of[kept], b = self.cluster_of[gone], successor = NOBODY
        if self.successors is not None:
            successor = self.successors[kept]
            if self.successors[gone] != kept and max(successor, self.successors[gone]) != NOBODY:
                with gil:
                    raise TooManyTies  # another item is as near to a copy as the next copy is
        if successor == NOBODY:
            self.clusters.merge(a, b, key)
        else:
            if self.clusters.sizes[a] < self.clusters.sizes[b]:
                a, b = b, a
            self.names[a], self.names[b] = kept, successor
            self.cluster_of[kept], self.cluster_of[successor] = a, b
        if self.values is not None:
            self.values.merge(kept, gone)
        self.pairs[self.n_merges, 0], self.pairs[self.n_merges, 1] = kept, gone
        self.heights[self.n_merges] = self.clusters.height_of(key)
        self.cluster_of[gone] = NOBODY
        self.n_merges += 1
        return 0

    cdef int find_among_rivals(self, Index last, Index previous, Neighbor* nearest,
                               void* scratch) except -1 nogil:
        cdef double* keys = &self.clusters.rivals.keys[0]
        cdef const Index* met = &self.clusters.rivals.clusters[0]
        cdef double stretch = 1 + 2 * self.values.tolerance_from(last), least = INFINITY, height
        cdef Index k, n_met, count = 0, best = 0
        self.clusters.rivals.stretch, self.clusters.rivals.slack = stretch, 2 * self.values.slack
        self.clusters.find(self.cluster_of[last], nearest, scratch)
        n_met, self.clusters.rivals.count = self.clusters.rivals.count, 0
        for k in range(n_met):
            least = min(least, keys[met[k]])
        least = self.clusters.height_of(least)
        for k in range(n_met):
            height = self.clusters.height_of(keys[met[k]])
            self.tied[count], self.tied_heights[count] = self.names[met[k]], height
            count += height <= least * stretch + 2 * self.values.slack
        if count > 1:
            self.values.settle(last, &self.tied[0], count, &self.tied_heights[0])
        for k in range(1, count):
            if self.tied_heights[k] != self.tied_heights[best]:
                best = k if self.tied_heights[k] < self.tied_heights[best] else best
            elif self.tied[best] != previous:
                best = k if self.tied[k] == previous or self.tied[k] < self.tied[best] else best
        nearest.cluster = self.cluster_of[self.tied[best]]
        nearest.key = keys[nearest.cluster]
        for k in range(n_met):
            keys[met[k]] = -1
        return check_interrupt(100)


cdef class ChainClusters(RowClusters):
    """Clusters whose keys are SciPy's, for one chain to search.

    A link of the chain needs its keys to all clusters. It keeps them, and when it is next
    read it takes only what is new from the rows of the clusters that have formed since.
    """

    cdef Remaining unmerged
    cdef Index[::1] unmerged_columns
    cdef Index[::1] known_at  # by cluster: the time up to which its own row is complete
    cdef double[:, ::1] held_rows
    cdef Index held[HELD_ROWS]
    cdef Index held_at[HELD_ROWS]
    cdef Index read_at[HELD_ROWS]
    cdef Index n_reads

    def __init__(self, Space space, Linkage method, sizes, bint may_copy):
        super().__init__(space, method, sizes)
        self.keys.squared = False
        self.unmerged = all_items(space) if may_copy else Remaining(space)
        self.unmerged_columns = np.empty(space.size, np.int64)
        self.known_at = np.zeros(space.size, np.int64)
        self.held_rows = np.zeros((HELD_ROWS, space.size))
        self.follow_columns()

    cdef int find(self, Index cluster, Neighbor* nearest, void* scratch) except -1 nogil:
        """The cluster that `nearest` starts with wins a tie, and after it the lowest."""
        cdef const double* keys = self.keys_of(cluster)
        cdef const Index* formed_at = &self.column_formed_at[0]
        cdef Index* columns = <Index*>scratch
        cdef Index k, column = self.least_before(keys, formed_at, INT64_MAX, self.width)
        if nearest.cluster != UNKNOWN and keys[self.column_of[nearest.cluster]] == keys[column]:
            column = self.column_of[nearest.cluster]
        self.improve(nearest, keys[column], self.column_cluster[column])
        if self.rivals is not None:
            for k in range(simd().select_below(keys, keys, nearest.key, formed_at, INT64_MAX,
                                               self.width, columns)):
                self.improve(nearest, keys[columns[k]], self.column_cluster[columns[k]])
        return check_interrupt(self.width)

    cdef Index slot_for(self, Index item) noexcept nogil:
        """Where the item's row is held; or else the row that was read longest ago."""
        cdef Index slot, oldest = 0
        for slot in range(HELD_ROWS):
            if self.held[slot] == item:
                return slot
            oldest = slot if self.read_at[slot] < self.read_at[oldest] else oldest
        return oldest

    cdef double* keys_of(self, Index cluster) except NULL nogil:
        """The keys from a cluster to every live column, and infinity to its own."""
        cdef Index slot, first = self.n_merged
        cdef Index* known_at = &self.known_at[cluster]
        cdef double* keys
        if self.row_of[cluster] != NO_ROW:
            keys = self.row(self.row_of[cluster])
        else:
            slot = self.slot_for(cluster)
            self.n_reads += 1
            self.read_at[slot] = self.n_reads
            keys, known_at = &self.held_rows[slot, 0], &self.held_at[slot]
            if self.held[slot] != cluster:
                self.read_singles(cluster, keys)
                self.held[slot], known_at[0], first = cluster, 0, 0
        while first and self.column_formed_at[self.merged_columns[first - 1]] > known_at[0]:
            first -= 1
        self.read_column(self.column_of[cluster], first, keys)
        known_at[0] = self.n_merges
        keys[self.column_of[cluster]] = INFINITY
        return keys

    cdef int read_some_singles(self, Index item, double* out, Part part) except -1 nogil:
        cdef double* distances = &self.loose_rows[2, 0]
        cdef const Index* columns = &self.unmerged_columns[0]
        cdef double scale = self.keys.scale
        cdef Index k
        self.unmerged.measure(item, part.first, part.last, distances)
        for k in range(part.first, part.last):
            out[columns[k]] = distances[k] * scale
        return 0

    cdef void update_part(self, const Update* update, Part part) noexcept nogil:
        update_as_scipy(self.method, update.out + part.first, update.from_a + part.first,
                        update.from_b + part.first, update.key, update.a, update.b,
                        &self.column_sizes[0] + part.first, part.last - part.first)

    cdef int absorb(self, Index kept, Index gone, double key) except -1 nogil:
        cdef Index width = self.width
        cdef const double* from_a = self.keys_of(kept)
        cdef const double* from_b = self.keys_of(gone)
        self.retire(kept)
        self.retire(gone)
        self.known_at[kept] = self.n_merges + 1
        self.unite_rows(kept, gone, key, from_a, from_b)
        if self.width != width:
            self.follow_columns()
        return 0

    cdef void retire(self, Index cluster) noexcept nogil:
        cdef Index place
        if self.row_of[cluster] == NO_ROW:
            place = self.unmerged.place_of(cluster)
            self.unmerged.close_gap(&self.unmerged_columns[0], place)
            self.unmerged.remove(place)
            self.read_at[self.slot_for(cluster)] = 0
        self.unlist(cluster)

    cdef void follow_columns(self) noexcept nogil:
        """Catch up with a renumbering of the columns."""
        cdef Index k
        for k in range(self.unmerged.count):
            self.unmerged_columns[k] = self.column_of[self.unmerged.items[k]]
        for k in range(HELD_ROWS):
            self.held[k], self.read_at[k] = NOBODY, 0
