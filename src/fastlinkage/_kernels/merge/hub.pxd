# An index of one cluster's edges: a table by neighbour, and a heap by rank. It never grows and
# nothing is taken out of the table, so its owner builds another once it is full.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from fastlinkage._kernels.base.allocation cimport allocate
from fastlinkage._kernels.base.heap cimport Entry, precedes
from fastlinkage._kernels.base.simd cimport Index

ctypedef int32_t Id

cdef enum:
    NO_EDGE = -1


cdef struct Slot:
    Id neighbor
    Id edge


cdef struct Hub:
    Entry* heap  # its items are edges
    Slot* table
    Index n_ranked, n_slots
    Index room  # how many more edges may be added


cdef inline Hub* new_hub(Index room) except NULL nogil:
    """An empty index, in one block that `deallocate` releases."""
    cdef Index n_slots = room + room // 2 + 1
    cdef Hub* hub = <Hub*>allocate(sizeof(Hub) + room * sizeof(Entry) + n_slots * sizeof(Slot))
    hub.heap = <Entry*>(hub + 1)
    hub.table = <Slot*>(hub.heap + room)
    hub.n_ranked, hub.n_slots, hub.room = 0, n_slots, room
    memset(hub.table, NO_EDGE, n_slots * sizeof(Slot))
    return hub


cdef inline Index home_of(const Hub* hub, Id neighbor) noexcept nogil:
    cdef uint32_t scrambled = <uint32_t>neighbor * <uint32_t>0x9E3779B1U
    return (<uint64_t>scrambled * <uint64_t>hub.n_slots) >> 32


cdef inline Slot* slot_of(const Hub* hub, Id neighbor) noexcept nogil:
    """Where the edge to `neighbor` is, or else the empty slot where it belongs."""
    cdef Index place = home_of(hub, neighbor)
    while hub.table[place].edge != NO_EDGE and hub.table[place].neighbor != neighbor:
        place = place + 1 if place + 1 < hub.n_slots else 0
    return &hub.table[place]


cdef inline void add_edge(Hub* hub, Id neighbor, Id edge, double rank) noexcept nogil:
    cdef Entry entry = Entry(rank, edge)
    cdef Index place = hub.n_ranked
    while place > 0 and precedes(entry, hub.heap[(place - 1) // 4], NULL):
        hub.heap[place] = hub.heap[(place - 1) // 4]
        place = (place - 1) // 4
    hub.heap[place] = entry
    slot_of(hub, neighbor)[0] = Slot(neighbor, edge)
    hub.n_ranked += 1
    hub.room -= 1
