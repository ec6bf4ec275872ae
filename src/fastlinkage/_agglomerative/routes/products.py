"""Filling the matrix of wide rows from dot products."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._kernels.dendrogram import linkage_matrix
from fastlinkage._kernels.distance.groups import GroupSpace
from fastlinkage._kernels.distance.product_space import ProductSpace, remeasure_heights
from fastlinkage._kernels.distance.quantized import euclidean_dimension
from fastlinkage._kernels.distance.space import Space, Subspace, rows_of, whole_of
from fastlinkage._neighbors.all_pairs import materialize
from fastlinkage._runtime.job import Job, even_ranges

LEAST_DIMENSION = 64


def by_products(level: Problem, is_filtered: bool) -> Space:
    """The level's distances, but for their last bits if that makes them cheaper."""
    space = level.space
    base = space.base if isinstance(space, GroupSpace) else space
    is_wide = is_filtered and euclidean_dimension(whole_of(base)) >= LEAST_DIMENSION
    # A threshold may be one of the distances, so then not even their last bits may change.
    if not is_wide or level.threshold < np.inf:
        return space
    products = Subspace(ProductSpace(whole_of(base)), rows_of(base))
    return space.over(products) if isinstance(space, GroupSpace) else products


def on_matrix(
    level: Problem, is_filtered: bool, finish: Callable[[Problem], Merges], job: Job
) -> Merges:
    """Materialize the level, and `finish` it."""
    rough = by_products(level, is_filtered)
    matrix = materialize(rough, job)
    merges = finish(replace(level, space=matrix))
    if level.method.name == "complete" and rough is not level.space:
        _restore_diameters(merges, matrix, level.space, job)
    return merges


def _restore_diameters(merges: Merges, rough: Space, exact: Space, job: Job) -> None:
    """Make each height the distance of a pair, to the bit."""
    n, Z = rough.size, linkage_matrix.build(*merges)
    positions = linkage_matrix.first_positions(Z)
    first, middle = positions[n:], positions[Z[:, 1].astype(np.int64)]
    spans = np.column_stack([first, middle, first + Z[:, 3].astype(np.int64)])
    job.map(
        partial(remeasure_heights, rough, exact, positions[:n].argsort()),
        [(spans[a:b], merges.heights[a:b]) for a, b in reversed(even_ranges(n - 1, 4 * n * n))],
    )
