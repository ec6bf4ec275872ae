# Loops that read memory in no order ask for it some steps before they need it.

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)

cdef enum:
    AHEAD = 24  # steps that cover the wait for one line of main memory
