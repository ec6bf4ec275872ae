# Python's raw allocator needs no GIL, and tracemalloc sees it, so a leak can fail a test.

cdef extern from "Python.h" nogil:
    void* PyMem_RawMalloc(size_t n_bytes)
    void deallocate "PyMem_RawFree"(void* memory)


cdef inline void* allocate(size_t n_bytes) except NULL nogil:
    cdef void* memory = PyMem_RawMalloc(n_bytes)
    if memory == NULL:
        with gil:
            raise MemoryError()
    return memory
