"""The members of each cluster, side by side in memory."""

from libc.stdlib cimport free
from libc.string cimport memcpy

from fastlinkage._kernels.space cimport allocate

import numpy as np


cdef class Members:
    """Starts with every item alone. A cluster's first member is the one that it is named after."""

    def __init__(self, Index n_items):
        self.singles = np.arange(n_items, dtype=np.int64)
        self.rolls = <Roll*>allocate(n_items * sizeof(Roll))
        self.n_items = n_items
        cdef Index item
        for item in range(n_items):
            self.rolls[item] = Roll(1, &self.singles[item])

    def __dealloc__(self):
        cdef Index cluster
        for cluster in range(self.n_items):
            release(&self.rolls[cluster])
        free(self.rolls)

    cdef int unite(self, Index kept, Index gone) except -1 nogil:
        cdef Roll first = self.rolls[kept], second = self.rolls[gone]
        cdef Index* items = <Index*>allocate((first.count + second.count) * sizeof(Index))
        memcpy(items, first.items, first.count * sizeof(Index))
        memcpy(items + first.count, second.items, second.count * sizeof(Index))
        release(&self.rolls[kept])
        release(&self.rolls[gone])
        self.rolls[kept] = Roll(first.count + second.count, items)
        return 0


cdef inline void release(Roll* roll) noexcept nogil:
    if roll.count > 1:
        free(roll.items)
    roll.count = 0
