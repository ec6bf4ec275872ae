"""The priority-queue merge loop, valid for every method."""

from libc.stdlib cimport free

from fastlinkage._kernels.clusters cimport Clusters, State, is_alive, is_stale
from fastlinkage._kernels.heap cimport Entry, heapify, pop, sift_down
from fastlinkage._kernels.pulse cimport spend
from fastlinkage._kernels.simd cimport Index
from fastlinkage._kernels.space cimport allocate


def merge_by_heap(Clusters clusters):
    """Merge the closest pair until one cluster is left.

    Each pair is the business of its younger cluster, so a search need only look at older
    ones, and a merge lowers no other cluster's key. A key whose neighbour has gone is still a
    lower bound, and is repaired only if it reaches the top.
    """
    cdef State* states = clusters.states
    cdef unsigned char[::1] scratch = clusters.new_scratch()
    cdef Index cluster, count = clusters.n_items
    cdef Entry* heap = <Entry*>allocate(count * sizeof(Entry))
    try:
        with nogil:
            for cluster in range(count):
                heap[cluster] = Entry(states[cluster].nearest.key, cluster)
            heapify(heap, count)
            while clusters.n_merges < clusters.n_items - 1:
                cluster = heap[0].item
                if not is_alive(states, cluster):
                    count = pop(heap, count)
                    continue
                if not is_stale(states, cluster):
                    clusters.merge(cluster, states[cluster].nearest.cluster, heap[0].key)
                clusters.search(cluster, &scratch[0])
                sift_down(heap, count, 0, Entry(states[cluster].nearest.key, cluster))
                spend(64)
    finally:
        free(heap)
