"""Lets a kernel that runs without the GIL notice Ctrl-C, and report that it is alive."""

from cpython.exc cimport PyErr_CheckSignals

from contextvars import ContextVar

# Called about twenty times a second by the kernels of this thread. It may raise to end them.
listener = ContextVar("listener", default=None)


cdef int poll() except -1 with gil:
    PyErr_CheckSignals()
    callback = listener.get()
    if callback is not None:
        callback()
    return 0
