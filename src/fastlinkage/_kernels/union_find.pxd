# Disjoint sets in a caller's array of parents, in which a root is its own parent.

from fastlinkage._kernels.simd cimport Index


cdef inline Index find_root(Index* parents, Index item) noexcept nogil:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


cdef inline bint unite_sets(Index* parents, Index a, Index b) noexcept nogil:
    """Join two items' sets under the lower root. Returns whether they were apart."""
    a = find_root(parents, a)
    b = find_root(parents, b)
    parents[max(a, b)] = min(a, b)
    return a != b


cdef inline Index number_sets(Index* parents, Index count, Index* labels) noexcept nogil:
    """Label sets made by `unite_sets` in order of first appearance. Returns how many."""
    cdef Index item, n_sets = 0
    for item in range(count):
        if parents[item] == item:
            labels[item] = n_sets
            n_sets += 1
        else:
            labels[item] = labels[parents[item]]
    return n_sets
