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
        return self.replace(kept, gone, MemberList(first.count + second.count, items))

    cdef int unite_in_order(self, Index kept, Index gone) except -1 nogil:
        """Like `unite`, for lists that ascend and must go on ascending, whoever comes first."""
        cdef MemberList first = self.lists[kept], second = self.lists[gone]
        cdef Index count = first.count + second.count, a = 0, b = 0
        cdef Index* items = <Index*>allocate(count * sizeof(Index))
        while a + b < count:
            if b == second.count or (a < first.count and first.items[a] < second.items[b]):
                items[a + b] = first.items[a]
                a += 1
            else:
                items[a + b] = second.items[b]
                b += 1
        return self.replace(kept, gone, MemberList(count, items))

    cdef int replace(self, Index kept, Index gone, MemberList united) noexcept nogil:
        release(&self.lists[kept])
        release(&self.lists[gone])
        self.lists[kept] = united
        return 0


cdef inline void release(MemberList* members) noexcept nogil:
    if members.count > 1:
        deallocate(members.items)
    members.count = 0
