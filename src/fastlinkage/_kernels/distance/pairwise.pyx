"""All distances of a space, in SciPy's condensed order."""

from libc.string cimport memcpy

from fastlinkage._kernels.base.simd cimport Index
from fastlinkage._kernels.distance.matrix cimport condensed_offset
from fastlinkage._kernels.distance.space cimport Space
from fastlinkage._kernels.distance.sweep cimport Sweep


def fill_condensed(Space space, double[::1] out, Index first, Index last):
    """Write the distances from each of the items first to last to all later items."""
    cdef Sweep sweep = Sweep(space, first, last, first, space.size)
    with nogil:
        while sweep.advance():
            memcpy(&out[condensed_offset(space.size, sweep.row) + sweep.start], sweep.values,
                   sweep.count * sizeof(double))
