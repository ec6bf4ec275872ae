"""Minimum spanning trees, by Prim's algorithm."""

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

    Group g is members[starts[g]:starts[g + 1]]. Weights that `are_exact` end the search early.
    """
    cdef double[::1] tile = np.empty(TILE_ROWS * TILE_COLUMNS)
    cdef Index k, top, bottom, first, left, right, height, width, place
    cdef double best
    with nogil:
        for k in range(edges.shape[0]):
            top, bottom = starts[edges[k, 0]], starts[edges[k, 0] + 1]
            first, right = starts[edges[k, 1]], starts[edges[k, 1] + 1]
            left = first
            best = INFINITY
            while top < bottom and not (are_exact and best <= weights[k]):
                height, width = min(bottom - top, TILE_ROWS), min(right - left, TILE_COLUMNS)
                space.block(&members[top], height, &members[left], width, &tile[0], width)
                place = simd().argmin(&tile[0], height * width)
                if tile[place] < best:
                    best = tile[place]
                    edges[k, 0] = members[top + place // width]
                    edges[k, 1] = members[left + place % width]
                left += width
                if left == right:
                    top, left = top + height, first
            weights[k] = best
