# Disjoint sets in a caller's array of parents, in which a root is its own parent.

from fastlinkage._kernels.base.simd cimport Index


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


cdef extern from * nogil:
    bint replace_if "__sync_bool_compare_and_swap"(Index* place, Index old, Index new)
    Index read_shared "__atomic_load_n"(Index* place, int order)
    void write_shared "__atomic_store_n"(Index* place, Index value, int order)
    int RELAXED "__ATOMIC_RELAXED"


cdef inline Index find_shared_root(Index* parents, Index item) noexcept nogil:
    """For threads that share the array. Any ancestor is a right parent, so a lost race is safe."""
    cdef Index root = item, parent = read_shared(&parents[item], RELAXED), before = parent
    while parent != root:
        root, parent = parent, read_shared(&parents[parent], RELAXED)
    if root != before:
        write_shared(&parents[item], root, RELAXED)
    return root


cdef inline void unite_shared_sets(Index* parents, Index a, Index b) noexcept nogil:
    while True:
        a, b = find_shared_root(parents, a), find_shared_root(parents, b)
        if a == b or replace_if(&parents[max(a, b)], max(a, b), min(a, b)):
            return
