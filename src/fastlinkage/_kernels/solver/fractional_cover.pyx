"""A lower bound on the number of sets in a cover, from the dual of its linear relaxation.

If no set holds a weight of more than one, a cover has at least as many sets as the elements have
weight. That holds for any weights, so the bound is sound however far the iteration has come.
"""

from libc.stdint cimport int32_t, uint64_t

from fastlinkage._kernels.base.bits cimport low_bit
from fastlinkage._kernels.base.interrupt cimport check_interrupt
from fastlinkage._kernels.base.simd cimport Index

import numpy as np

cdef enum:
    STEPS_PER_RUN = 100

cdef double BALANCE = 2  # of the shares' steps against the weights'


cdef class FractionalCover:
    """Shares of the sets that cover each element once, and weights of which no set holds over one.

    Both are improved in place by primal-dual hybrid gradient steps (Chambolle and Pock, 2011)
    with Halpern's averaging (1967). Every element must be in some set.
    """

    cdef Index[::1] starts
    cdef int32_t[::1] elements
    cdef double[::1] shares, weights, weight_steps, coverage

    def __init__(self, const uint64_t[:, ::1] sets, double[::1] shares, double[::1] weights):
        cdef Index which, place, count = 0
        cdef uint64_t word
        sizes = np.bitwise_count(sets).sum(axis=1, dtype=np.int64)
        self.starts = np.concatenate([[0], sizes.cumsum()])
        self.elements = np.empty(sizes.sum(), np.int32)
        self.shares, self.weights = shares, weights
        self.weight_steps, self.coverage = np.zeros((2, weights.shape[0]))
        with nogil:
            for which in range(sets.shape[0]):
                for place in range(sets.shape[1]):
                    word = sets[which, place]
                    while word:
                        self.elements[count] = 64 * place + low_bit(word)
                        self.weight_steps[self.elements[count]] += BALANCE
                        word &= word - 1
                        count += 1
                check_interrupt(64 * sets.shape[1])
        self.weight_steps = np.reciprocal(self.weight_steps)

    cdef inline double load(self, Index which) noexcept nogil:
        cdef double total = 0
        cdef Index k
        for k in range(self.starts[which], self.starts[which + 1]):
            total += self.weights[self.elements[k]]
        return total

    cdef int step(self, const double* first_shares, const double* first_weights,
                  double pull) except -1 nogil:
        """Go twice as far as a plain step, then back towards the start by `pull`.

        With a pull of zero it is the plain step, after which nothing is negative.
        """
        cdef Index which, k, size
        cdef double plain, twice
        for which in range(self.shares.shape[0]):
            size = self.starts[which + 1] - self.starts[which]
            plain = max(self.shares[which] - BALANCE * (1 - self.load(which)) / max(size, 1), 0.0)
            twice = 2 * plain - self.shares[which]
            self.shares[which] = twice + pull * (first_shares[which] - twice) if pull else plain
            if twice:
                for k in range(self.starts[which], self.starts[which + 1]):
                    self.coverage[self.elements[k]] += twice
            check_interrupt(size)
        for k in range(self.weights.shape[0]):
            plain = max(self.weights[k] + self.weight_steps[k] * (1 - self.coverage[k]), 0.0)
            twice = 2 * plain - self.weights[k]
            self.weights[k] = twice + pull * (first_weights[k] - twice) if pull else plain
            self.coverage[k] = 0
        return 0

    def proves_more_than(self, Index k, Index n_runs):
        """Improve the weights, and say whether their sum is more than any k sets can hold."""
        cdef double[::1] first_shares, first_weights
        cdef double heaviest, total
        cdef Index i
        for _ in range(n_runs):
            first_shares, first_weights = np.array(self.shares), np.array(self.weights)
            heaviest = total = 0
            with nogil:
                for i in range(2, STEPS_PER_RUN + 1):
                    self.step(&first_shares[0], &first_weights[0], 1.0 / i)
                self.step(NULL, NULL, 0)
                for i in range(self.shares.shape[0]):
                    heaviest = max(heaviest, self.load(i))
                for i in range(self.weights.shape[0]):
                    total += self.weights[i]
            # The margin is far above the rounding of these sums.
            if total > k * heaviest * (1 + 1e-9):
                return True
        return False
