"""The members of each cluster, side by side in memory."""

from libc.string cimport memcpy

from fastlinkage._kernels.base.allocation cimport allocate, deallocate

import numpy as np


cdef class Members:
    """Starts with every item alone. A cluster's first member is the one that it is named after."""

    def __init__(self, Index n_items):
        self.singles = np.arange(n_items, dtype=np.int64)
        self.lists = <MemberList*>allocate(n_items * sizeof(MemberList))
        self.n_items = n_items
        cdef Index item
        for item in range(n_items):
            self.lists[item] = MemberList(1, &self.singles[item])

    def __dealloc__(self):
        cdef Index cluster
        for cluster in range(self.n_items):
            release(&self.lists[cluster])
        deallocate(self.lists)

    cdef int unite(self, Index kept, Index gone) except -1 nogil:
        cdef MemberList first = self.lists[kept], second = self.lists[gone]
        cdef Index* items = <Index*>allocate((first.count + second.count) * sizeof(Index))
        memcpy(items, first.items, first.count * sizeof(Index))
        memcpy(items + first.count, second.items, second.count * sizeof(Index))
        release(&self.lists[kept])
        release(&self.lists[gone])
        self.lists[kept] = MemberList(first.count + second.count, items)
        return 0


cdef inline void release(MemberList* members) noexcept nogil:
    if members.count > 1:
        deallocate(members.items)
    members.count = 0
