from libc.stdint cimport int64_t


cdef extern from "interrupt.h" nogil:
    bint interrupt_check_is_due(int64_t work)


cdef int poll() except -1 with gil


cdef inline int check_interrupt(int64_t work) except -1 nogil:
    """Report roughly how many operations were done. Raises if the call has to end."""
    return poll() if interrupt_check_is_due(work) else 0
