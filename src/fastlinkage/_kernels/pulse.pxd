from libc.stdint cimport int64_t


cdef extern from "pulse.h" nogil:
    bint pulse_is_due(int64_t work)


cdef int pulse() except -1 with gil


cdef inline int spend(int64_t work) except -1 nogil:
    """Report roughly how many operations were done. Raises if the call has to end."""
    return pulse() if pulse_is_due(work) else 0
