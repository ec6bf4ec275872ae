"""The Lance-Williams update: the distance from a merged cluster to the others.

Lance and Williams, "A general theory of classificatory sorting strategies", 1967. The formulas are
in the .pxd file.
"""

from libc.math cimport frexp, ldexp

cdef enum:
    # Squares of 2 ** 440 leave room for sizes and sums, and for distances 1e286 times smaller.
    TOP_EXPONENT = 440


cdef Keys keys_for(Linkage method, double magnitude) noexcept nogil:
    cdef int exponent
    frexp(magnitude, &exponent)
    if method == SINGLE or method == COMPLETE or method == MINIMAX:
        return Keys(False, 1)
    if method == WARD or method == CENTROID or method == MEDIAN:
        return Keys(True, ldexp(1, min(TOP_EXPONENT - exponent, 1000)))
    return Keys(False, ldexp(1, min(2 * TOP_EXPONENT - exponent, 0)))


def coordinate_scale(double largest):
    """The power of two that best keeps squared differences of such coordinates in range."""
    return keys_for(WARD, largest).scale


cdef inline void update_each(Linkage method, double* out, const double* from_a,
                             const double* from_b, double a_to_b, double a, double b,
                             const double* sizes, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        out[k] = updated(method, from_a[k], from_b[k], a_to_b, a, b, sizes[k])


cdef void update_row(Linkage method, double* out, const double* from_a, const double* from_b,
                     double a_to_b, double a, double b, const double* sizes,
                     Py_ssize_t count) noexcept nogil:
    # Naming each method gives it a loop of its own, which the compiler vectorises.
    if method == SINGLE:
        update_each(SINGLE, out, from_a, from_b, a_to_b, a, b, sizes, count)
    elif method == COMPLETE:
        update_each(COMPLETE, out, from_a, from_b, a_to_b, a, b, sizes, count)
    elif method == AVERAGE:
        update_each(AVERAGE, out, from_a, from_b, a_to_b, a, b, sizes, count)
    elif method == WEIGHTED:
        update_each(WEIGHTED, out, from_a, from_b, a_to_b, a, b, sizes, count)
    elif method == WARD:
        update_each(WARD, out, from_a, from_b, a_to_b, a, b, sizes, count)
    elif method == CENTROID:
        update_each(CENTROID, out, from_a, from_b, a_to_b, a, b, sizes, count)
    elif method == MEDIAN:
        update_each(MEDIAN, out, from_a, from_b, a_to_b, a, b, sizes, count)
    else:
        update_each(method, out, from_a, from_b, a_to_b, a, b, sizes, count)
