"""HDBSCAN's condensed tree, and the clusters that it selects.

Campello, Moulavi and Sander, "Density-based clustering based on hierarchical density estimates",
2013. A level is one over a height. As it rises, a cluster sheds its parts of under `min_size`
leaves, and it ends when it falls into two larger ones, or into none. Its stability, or excess of
mass, is the sum over its leaves of the range of levels in which it holds them.
"""

from libc.math cimport INFINITY

from fastlinkage._kernels.base.simd cimport Index

import numpy as np

cdef enum:
    ROOT = 0
    NONE = -1


cdef class CondensedTree:
    """Clusters are numbered from the root, each after its parent. No height may be below a child's.

    A merge at infinite height joins nothing, so it makes no cluster of small pieces.
    """

    # By leaf: the last cluster that holds it, and the level at which it leaves.
    cdef readonly object homes, levels
    # By cluster: the levels at which it begins and ends.
    cdef readonly object births, ends
    cdef Index count
    cdef Index[::1] parents
    cdef double[::1] sizes, stabilities

    def __init__(self, const double[:, ::1] Z, const double[::1] heights, Index min_size):
        cdef Index n = Z.shape[0] + 1, most = 2 * (n // min_size) + 1, k, side, child, home
        cdef Index[::1] homes = np.zeros(2 * n - 1, np.int64)
        cdef double[::1] levels = np.full(2 * n - 1, <double>NONE)
        cdef double[::1] births = np.zeros(most), ends = np.zeros(most)
        cdef unsigned char[::1] is_large = np.full(2 * n - 1, min_size <= 1, np.uint8)
        cdef double level, size
        cdef bint is_split
        self.parents = np.full(most, NONE, np.int64)
        self.sizes, self.stabilities = np.zeros((2, most))
        self.count, self.sizes[ROOT] = 1, n
        with nogil:
            for k in range(n - 1):
                is_large[n + k] = (Z[k, 3] >= min_size if heights[k] < INFINITY
                                   else is_large[<Index>Z[k, 0]] or is_large[<Index>Z[k, 1]])
            for k in range(n - 2, -1, -1):
                home, level = homes[n + k], 1 / heights[k] if heights[k] else INFINITY
                # No level parts equal rows.
                is_split = heights[k] > 0 and is_large[<Index>Z[k, 0]] and is_large[<Index>Z[k, 1]]
                for side in range(2):
                    child = <Index>Z[k, side]
                    homes[child], levels[child] = home, levels[n + k]
                    if levels[child] != NONE or (is_large[child] and heights[k] and not is_split):
                        continue
                    size = 1 if child < n else Z[child - n, 3]
                    if level > births[home]:
                        self.stabilities[home] += size * (level - births[home])
                    ends[home] = level
                    if is_split:
                        homes[child], self.parents[self.count] = self.count, home
                        births[self.count], self.sizes[self.count] = level, size
                        self.count += 1
                    else:
                        levels[child] = level
        self.homes, self.levels = np.asarray(homes)[:n], np.asarray(levels)[:n]
        self.births, self.ends = np.asarray(births)[:self.count], np.asarray(ends)[:self.count]

    def most_stable(self, double max_size, bint allows_root):
        """Flag each cluster that is as stable as any choice of clusters within it."""
        result = np.zeros(self.count, bool)
        cdef unsigned char[::1] is_chosen = result.view(np.uint8)
        cdef double[::1] within = np.zeros(self.count)
        cdef Index cluster
        with nogil:
            for cluster in range(self.count - 1, -1 if allows_root else ROOT, -1):
                is_chosen[cluster] = (self.stabilities[cluster] >= within[cluster]
                                      and self.sizes[cluster] <= max_size)
                if cluster != ROOT:
                    within[self.parents[cluster]] += (
                        self.stabilities[cluster] if is_chosen[cluster] else within[cluster])
        return result

    def childless(self):
        """Flag the clusters that never split, but not the root."""
        result = np.ones(self.count, bool)
        result[ROOT] = result[self.parents[1:self.count]] = False
        return result

    def raise_to(self, flags, double level, bint allows_root):
        """Pass the flag of each cluster that begins above `level` to its parent, and so on up.

        Malzer and Baum, "A hybrid approach to hierarchical density-based cluster selection", 2020.
        """
        cdef unsigned char[::1] is_chosen = flags.view(np.uint8)
        cdef const double[::1] births = self.births
        cdef Index cluster, parent
        with nogil:
            for cluster in range(self.count - 1, ROOT, -1):
                parent = self.parents[cluster]
                if is_chosen[cluster] and births[cluster] > level:
                    is_chosen[parent] |= parent != ROOT or allows_root

    def owners(self, flags):
        """For each leaf, the largest flagged cluster that holds it, or -1."""
        cdef const unsigned char[::1] is_chosen = flags.view(np.uint8)
        cdef Index[::1] tops = np.empty(self.count, np.int64)
        cdef Index cluster, above
        with nogil:
            for cluster in range(self.count):
                above = NONE if cluster == ROOT else tops[self.parents[cluster]]
                tops[cluster] = cluster if above == NONE and is_chosen[cluster] else above
        return np.where(self.levels > 0, np.take(tops, self.homes), NONE)
