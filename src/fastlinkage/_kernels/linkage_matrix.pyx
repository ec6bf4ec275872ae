"""Building and reading SciPy's linkage matrix."""

from fastlinkage._kernels.simd cimport Index
from fastlinkage._kernels.union_find cimport find_root, number_sets, unite_sets

import numpy as np


def level_heights(Index n_leaves, const Index[:, ::1] pairs, double[::1] heights):
    """Lift any merge that rounding has left below one that it contains.

    Each pair names two clusters, and the first name is kept.
    """
    cdef double[::1] tops = np.zeros(n_leaves)
    cdef Index k
    with nogil:
        for k in range(pairs.shape[0]):
            heights[k] = max(heights[k], tops[pairs[k, 0]], tops[pairs[k, 1]])
            tops[pairs[k, 0]] = heights[k]


def build(const Index[:, ::1] pairs, const double[::1] heights):
    """The linkage matrix of merges that each name any leaf of their two sides."""
    cdef Index n = pairs.shape[0] + 1, k, a, b
    result = np.empty((n - 1, 4))
    cdef double[:, ::1] Z = result
    cdef Index[::1] parents = np.arange(n, dtype=np.int64)
    cdef Index[:, ::1] roots = np.empty((n, 2), np.int64)  # each root's node and leaf count
    with nogil:
        for k in range(n):
            roots[k, 0], roots[k, 1] = k, 1
        for k in range(n - 1):
            a = find_root(&parents[0], pairs[k, 0])
            b = find_root(&parents[0], pairs[k, 1])
            if roots[a, 1] < roots[b, 1]:
                a, b = b, a
            Z[k, 0] = min(roots[a, 0], roots[b, 0])
            Z[k, 1] = max(roots[a, 0], roots[b, 0])
            Z[k, 2] = heights[k]
            parents[b] = a
            roots[a, 0] = n + k
            roots[a, 1] += roots[b, 1]
            Z[k, 3] = roots[a, 1]
    return result


def highest_within(const double[:, ::1] Z):
    """For each merge, the greatest height in its subtree: its own, but for inversions."""
    cdef Index n = Z.shape[0] + 1, k
    result = np.zeros(2 * n - 1)
    cdef double[::1] tops = result
    with nogil:
        for k in range(n - 1):
            tops[n + k] = max(Z[k, 2], tops[<Index>Z[k, 0]], tops[<Index>Z[k, 1]])
    return result[n:]


def flat_labels(const double[:, ::1] Z, const unsigned char[::1] is_made):
    """The leaves' labels after the chosen merges, in order of first appearance."""
    cdef Index n = Z.shape[0] + 1, k, a, b
    cdef Index[::1] parents = np.arange(n, dtype=np.int64)
    cdef Index[::1] a_leaf_of = np.arange(2 * n - 1, dtype=np.int64)
    result = np.empty(n, np.int64)
    cdef Index[::1] labels = result
    with nogil:
        for k in range(n - 1):
            a, b = a_leaf_of[<Index>Z[k, 0]], a_leaf_of[<Index>Z[k, 1]]
            a_leaf_of[n + k] = min(a, b)
            if is_made[k]:
                unite_sets(&parents[0], a, b)
        number_sets(&parents[0], n, &labels[0])
    return result


def joined_labels(Index n_leaves, const Index[:, ::1] pairs):
    """The leaves' labels once each pair is joined, in order of first appearance."""
    cdef Index[::1] parents = np.arange(n_leaves, dtype=np.int64)
    result = np.empty(n_leaves, np.int64)
    cdef Index[::1] labels = result
    cdef Index k
    with nogil:
        for k in range(pairs.shape[0]):
            unite_sets(&parents[0], pairs[k, 0], pairs[k, 1])
        number_sets(&parents[0], n_leaves, &labels[0])
    return result


def joins_two_sets(Index n_leaves, const Index[:, ::1] pairs):
    """For each pair, whether the pairs before it leave its two leaves apart."""
    cdef Index[::1] parents = np.arange(n_leaves, dtype=np.int64)
    cdef unsigned char[::1] joins = np.empty(pairs.shape[0], np.uint8)
    cdef Index k
    with nogil:
        for k in range(pairs.shape[0]):
            joins[k] = unite_sets(&parents[0], pairs[k, 0], pairs[k, 1])
    return np.asarray(joins).view(bool)


def first_positions(const double[:, ::1] Z):
    """For each node, leaves first, the place of its first leaf from the left."""
    cdef Index n = Z.shape[0] + 1, k, left
    result = np.zeros(2 * n - 1, np.int64)
    cdef Index[::1] positions = result
    with nogil:
        for k in range(n - 2, -1, -1):
            left = <Index>Z[k, 0]
            positions[left] = positions[n + k]
            positions[<Index>Z[k, 1]] = positions[n + k] + (
                1 if left < n else <Index>Z[left - n, 3])
    return result
