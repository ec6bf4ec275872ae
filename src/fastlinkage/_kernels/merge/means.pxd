# A compensated mean is its rounded coordinates, and then their remainders, so that a small gap far
# from the origin keeps its digits.

from fastlinkage._kernels.base.lance_williams cimport AVERAGE, WARD, WEIGHTED, Linkage, share_of
from fastlinkage._kernels.base.simd cimport Index, Kernel
from fastlinkage._kernels.distance.rdist cimport accumulate


cdef inline double gap_of_means(const double* x, const double* y, Index k,
                                Index dimension) noexcept nogil:
    return (x[k] - y[k]) + (x[dimension + k] - y[dimension + k])


cdef inline double rdist_of_means(const Kernel* rdist, const double* x,
                                  const double* y) noexcept nogil:
    cdef Index k, dimension = rdist.dimension
    cdef double total = 0
    for k in range(dimension):
        total = accumulate(rdist, total, gap_of_means(x, y, k, dimension))
    return total


cdef inline double square_of_wide_means(const double* x, const double* y,
                                        Index dimension) noexcept nogil:
    """The squared gap, in partial sums that need not wait for each other."""
    cdef double[8] totals = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef double gap, total = 0
    cdef Index run, lane, k
    for run in range(dimension >> 3):
        for lane in range(8):
            k = 8 * run + lane
            gap = gap_of_means(x, y, k, dimension)
            totals[lane] += gap * gap
    for k in range(dimension & -8, dimension):
        gap = gap_of_means(x, y, k, dimension)
        total += gap * gap
    for lane in range(8):
        total += totals[lane]
    return total


cdef inline void move_remainder(double* x, const double* y, double x_share, double y_share,
                                Index dimension) noexcept nogil:
    """Make x the mean of both: the heavier one's coordinates, with the step in the remainders.

    A step from a far lighter one would round by more than the gaps that matter near the other.
    """
    cdef const double* heavy = x
    cdef const double* light = y
    if y_share > x_share:
        heavy, light = light, heavy
    cdef double share = min(x_share, y_share)
    cdef Index k
    for k in range(dimension):
        x[dimension + k] = heavy[dimension + k] + share * gap_of_means(light, heavy, k, dimension)
        x[k] = heavy[k]


cdef inline void move_mean(double* x, const double* y, double x_share, double y_share,
                           Index dimension) noexcept nogil:
    """The same, and round x afresh, for those who read only its coordinates."""
    cdef Index k
    cdef double step, rounded, taken
    move_remainder(x, y, x_share, y_share, dimension)
    for k in range(dimension):
        step = x[dimension + k]
        # TwoSum (Knuth, TAOCP vol. 2, 4.2.2): `rounded` plus the remainder is exactly x[k] + step.
        rounded = x[k] + step
        taken = rounded - x[k]
        x[dimension + k] = (x[k] - (rounded - taken)) + (step - taken)
        x[k] = rounded


# A cluster also has a term, which with the rdist of two means gives their key: 1 / (2 size) for
# Ward, the variance for average and weighted linkage of squares, and otherwise zero.
cdef inline double single_term(Linkage method, double size) noexcept nogil:
    return 0.5 / size if method == WARD else 0


cdef inline double merged_term(Linkage method, double a, double b, double a_term, double b_term,
                               double rdist) noexcept nogil:
    """For parts whose sizes are a and b."""
    cdef double a_share = share_of(method, a, b), b_share = share_of(method, b, a)
    if method == AVERAGE or method == WEIGHTED:
        return a_share * a_term + b_share * b_term + a_share * b_share * rdist
    return single_term(method, a + b)


cdef inline double key_of_means(Linkage method, double rdist, double terms) noexcept nogil:
    return rdist / terms if method == WARD else rdist + terms
