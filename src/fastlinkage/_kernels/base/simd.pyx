"""The choice of instruction set."""

cdef extern from "simd.h":
    const Primitives* supported_primitives(int rank)

cdef const Primitives* active


cdef const Primitives* simd() noexcept nogil:
    return active


def instruction_sets():
    """The instruction sets that this processor runs, narrowest first."""
    names = []
    while supported_primitives(len(names)) != NULL:
        names.append(supported_primitives(len(names)).name.decode())
    return names


def instruction_set():
    """The one in use."""
    return active.name.decode()


def use(name):
    """Make every kernel use one of `instruction_sets()`."""
    global active
    active = supported_primitives(instruction_sets().index(name))


use(instruction_sets().pop())
