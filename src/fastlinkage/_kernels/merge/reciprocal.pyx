"""Reciprocal nearest neighbours, merged in rounds or found by the nearest-neighbour chain.

Murtagh, "A survey of recent advances in hierarchical clustering algorithms", 1983.

Both need a reducible method: no merge brings a cluster closer to another than its nearer part
was. So the key from any earlier search is a lower bound on a cluster's distance to the rest,
and a cluster may join its neighbour as soon as that neighbour can have nothing closer. Asking
only this, and not that the two name each other, is what lets ties merge freely.
"""

from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.merge.clusters cimport (
    UNKNOWN, Clusters, Neighbor, State, is_alive, is_stale,
)

import numpy as np


cdef inline bint try_merge(Clusters clusters, Index cluster) except -1 nogil:
    cdef Neighbor nearest = clusters.states[cluster].nearest
    if nearest.cluster == UNKNOWN or nearest.key > clusters.states[nearest.cluster].nearest.key:
        return False
    cdef Index kept = min(cluster, nearest.cluster), gone = max(cluster, nearest.cluster)
    clusters.merge(kept, gone, nearest.key)
    clusters.states[kept].nearest = Neighbor(nearest.key, UNKNOWN)
    return True


def merge_round(Clusters clusters, const Index[::1] live):
    """Merge every pair of `live` clusters that is ready."""
    cdef Index k
    with nogil:
        for k in range(live.shape[0]):
            if not is_stale(clusters.states, live[k]):
                try_merge(clusters, live[k])
            check_interrupt(16)


def survivors(Clusters clusters, const Index[::1] live):
    """Those of `live` that may still merge, and those of them that need a new search."""
    alive_array, stale_array = np.empty((2, live.shape[0]), np.int64)
    cdef Index[::1] alive = alive_array, stale = stale_array
    cdef Index k, n_alive = 0, n_stale = 0
    with nogil:
        for k in range(live.shape[0]):
            if (is_alive(clusters.states, live[k])
                    and clusters.states[live[k]].nearest.key < clusters.threshold):
                alive[n_alive] = stale[n_stale] = live[k]
                n_alive += 1
                n_stale += is_stale(clusters.states, live[k])
    return alive_array[:n_alive], stale_array[:n_stale]


def merge_chains(Clusters clusters, const Index[::1] live, Index n_left):
    """Follow a chain from each of `live` in turn, until `n_left` clusters remain.

    This takes a few searches a merge on any data, where a round may yield a single merge. A
    chain that meets a cluster with no known neighbour is given up.
    """
    cdef State* states = clusters.states
    cdef unsigned char[::1] scratch = clusters.new_scratch()
    cdef Index[::1] chain = np.empty(live.shape[0] + 1, np.int64)
    cdef unsigned char[::1] given_up = np.zeros(clusters.n_items, np.uint8)
    cdef Index k, tip, neighbor, length
    with nogil:
        for k in range(live.shape[0]):
            chain[0] = live[k]
            length = 1
            while length > 0 and clusters.n_items - clusters.n_merges > n_left:
                check_interrupt(64)
                tip = chain[length - 1]
                if not is_alive(states, tip):
                    length -= 1
                    continue
                if is_stale(states, tip):
                    clusters.search(tip, &scratch[0])
                neighbor = states[tip].nearest.cluster
                if neighbor != UNKNOWN and is_stale(states, neighbor):
                    clusters.search(neighbor, &scratch[0])
                if try_merge(clusters, tip):
                    # A union that stayed in the chain would lead back down it, again and again.
                    length -= 2 if length > 1 and chain[length - 2] == neighbor else 1
                elif neighbor == UNKNOWN or given_up[neighbor]:
                    while length > 0:
                        length -= 1
                        given_up[chain[length]] = True
                else:
                    # Ties and bounds can repeat a link. Only the tip matters to a merge, so the
                    # others are safe to forget.
                    if length == chain.shape[0]:
                        length = 1
                    chain[length] = neighbor
                    length += 1
