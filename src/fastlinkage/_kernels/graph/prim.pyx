"""Minimum spanning trees, by Prim's algorithm.

Prim, "Shortest connection networks and some generalizations", 1957. Each step takes the lightest
edge that leaves the tree, which by the cut property is in a minimum spanning tree.
"""

from libc.math cimport INFINITY
from libc.string cimport memmove

from fastlinkage._kernels.base.simd cimport Index, simd
from fastlinkage._kernels.distance.space cimport TILE_COLUMNS, TILE_ROWS, Space

import numpy as np


def prim(Space space):
    """The edges and weights of the tree, from one look at each pair."""
    cdef Index n = space.size, step, count, place, newest = 0
    edge_array, weight_array = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    cdef Index[:, ::1] edges = edge_array
    cdef double[::1] weights = weight_array
    cdef Index[:, ::1] items = np.empty((2, n), np.int64)
    cdef double[:, ::1] values = np.empty((2, n))
    cdef Index* outside = &items[0, 0]
    cdef Index* attachments = &items[1, 0]
    cdef double* gaps = &values[0, 0]
    cdef double* distances = &values[1, 0]
    with nogil:
        for place in range(n):
            outside[place], gaps[place] = place + 1, INFINITY
        for step in range(n - 1):
            count = n - 1 - step
            space.block(&newest, 1, outside, count, distances, count)
            simd().relax(gaps, attachments, distances, newest, count)
            place = simd().argmin(gaps, count)
            newest = outside[place]
            edges[step, 0], edges[step, 1] = attachments[place], newest
            weights[step] = gaps[place]
            # Keeping `outside` in order keeps the reads of a matrix in order.
            memmove(&outside[place], &outside[place] + 1, (count - place - 1) * sizeof(Index))
            memmove(&gaps[place], &gaps[place] + 1, (count - place - 1) * sizeof(double))
            memmove(&attachments[place], &attachments[place] + 1,
                    (count - place - 1) * sizeof(Index))
    return edge_array, weight_array


def locate_edges(Space space, const Index[::1] members, const Index[::1] starts,
                 Index[:, ::1] edges, double[::1] weights, bint are_exact):
    """Replace each pair of groups with their closest members, and their weight with that distance.

    Group g is members[starts[g]:starts[g + 1]], ascending if ties are to go to the lowest pair.
    Weights that `are_exact` end the search early. Otherwise the edges from one group to consecutive
    groups share their tiles.
    """
    cdef double[::1] tile = np.empty(TILE_ROWS * TILE_COLUMNS)
    cdef Index[::1] tops = np.zeros(edges.shape[0], np.int64)  # where each first end is listed
    cdef Index k = 0, run, top, bottom, group, left, height, width, j, row, place, first, last
    cdef const double* values
    cdef double enough
    with nogil:
        while k < edges.shape[0]:
            top, bottom = starts[edges[k, 0]], starts[edges[k, 0] + 1]
            group, run, enough = edges[k, 1], 1, weights[k] if are_exact else -INFINITY
            while (not are_exact and k + run < edges.shape[0] and edges[k + run, 0] == edges[k, 0]
                   and edges[k + run, 1] == group + run):
                run += 1
            weights[k:k + run] = INFINITY
            left, j = starts[group], 0
            while top < bottom and weights[k] > enough:
                height = min(bottom - top, TILE_ROWS)
                width = min(starts[group + run] - left, TILE_COLUMNS)
                space.block(&members[top], height, &members[left], width, &tile[0], width)
                first = left
                while first < left + width:
                    last = min(starts[group + j + 1], left + width)
                    for row in range(top, top + height):
                        values = &tile[(row - top) * width + first - left]
                        place = simd().argmin(values, last - first) if last > first + 1 else 0
                        if values[place] < weights[k + j] or (
                                values[place] == weights[k + j] and row < tops[k + j]):
                            weights[k + j], tops[k + j] = values[place], row
                            edges[k + j, 0], edges[k + j, 1] = members[row], members[first + place]
                    first, j = last, j + (last == starts[group + j + 1])
                left += width
                if j == run:
                    top, left, j = top + height, starts[group], 0
            k += run
