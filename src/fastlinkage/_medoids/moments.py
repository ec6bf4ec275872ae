"""Lower bounds on each member's sum of distances, from the moments of its cluster.

Let s = |x - y|^2, and let E be the weighted mean over the members y. Then

    E s = |x|^2 - 2 x . E y + E |y|^2

takes only the cluster's mean. Squared Euclidean and cosine distances are a constant times s, so
their sums follow, to rounding. For Euclidean distance, Hölder's inequality gives

    E sqrt(s) >= (E s)^(3/2) / (E s^2)^(1/2),

and E s^2 takes only the second moments. That is tight where a row's distances are all about the
same, as they are in many dimensions, which is where the triangle inequality rules out nothing.

The sums of near-copies differ by less than either bound can tell. But a sum of Euclidean distances
is convex, so about a point t it lies above its tangent plane:

    sum |x - y| >= sum |t - y| + (x - t) . sum (t - y) / |t - y|.

For x in a clump around t and y outside it, the gap is of second order in the clump's radius.
"""

import math
from collections.abc import Iterator

import numpy as np

from fastlinkage._input.dataset import Dataset
from fastlinkage._input.sparse_rows import BYTES_PER_ENTRY, SparseRows
from fastlinkage._kernels.distance.coordinates import matrix_product
from fastlinkage._kernels.distance.points import column_medians, sample_coordinates
from fastlinkage._kernels.distance.space import Space, Subspace, rows_of, whole_of
from fastlinkage._kernels.kcenter.distance_sums import gaps_from, sums_to, unit_distance
from fastlinkage._kernels.kcenter.eccentricity import squares_about
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Floats, Indices

# A sum of t terms is out by at most t times 2**-53 of the sum of their sizes. The formulas above,
# and the distances that they are compared with, have fewer than 32 such errors between them.
_MARGIN_PER_TERM = 32 * 2.0**-53
# Second moments take about as long as measuring each member against 1.5 others for each column.
_MIN_MEMBERS_PER_COLUMN = 4
# A few far members would dominate the moments and loosen every bound. So those that are over four
# times as far from the centre as the median member are measured, up to so many of the farthest.
_FAR_SQUARE, _MAX_FAR = 16, 64
# Below this, squares that matter may have underflowed.
_MIN_SQUARE = 1e-250
_TILE_ROWS = 256
# Each task has a table of second moments, and all of those are held until they are added.
_MAX_TASKS = 16


def lower_bounds(dataset: Dataset, members: Indices, weights: Floats, job: Job) -> Floats:
    """Bounds on the members' weighted sums of distances; zeros, for a metric that has none."""
    metric, width = dataset.metric, dataset.space.euclidean_width
    if isinstance(dataset.compact, SparseRows):
        if metric is not None and metric.name in ("cosine", "sqeuclidean"):
            return _of_sparse_rows(dataset.compact, members, weights, metric.name == "cosine", job)
    elif width and (dataset.space.is_squared or len(members) > _MIN_MEMBERS_PER_COLUMN * width):
        return _of_points(Subspace(dataset.space, members), weights, job)
    return np.zeros(len(members))


def tangent_bounds(
    space: Space, pivot: int, others: Indices, weights: Floats, clump: Indices, job: Job
) -> Floats:
    """Bounds on the weighted sums of the Euclidean distances from the `clump` to the `others`."""
    points, rows, width = whole_of(space), rows_of(space), space.euclidean_width
    center = gaps_from(points, np.zeros(width), rows[[pivot]])[0]

    def tiles(items: Indices) -> Iterator[tuple[slice, Floats]]:
        for top in range(0, len(items), _TILE_ROWS):
            job.check_in()
            tile = slice(top, top + _TILE_ROWS)
            yield tile, gaps_from(points, center, rows[items[tile]])

    at_pivot, slope = 0.0, np.zeros(width)
    for tile, gaps in tiles(others):
        squares = np.einsum("ij,ij->i", gaps, gaps)
        if squares.min() < _MIN_SQUARE:
            return np.zeros(len(clump))
        lengths = np.sqrt(squares)
        at_pivot += float((weights[tile] * lengths).sum())
        slope -= np.einsum("i,ij->j", weights[tile] / lengths, gaps)
    # No row of the clump is as far from the pivot as the others, so no term exceeds `at_pivot`.
    margin = _MARGIN_PER_TERM * (width + _TILE_ROWS + len(others) / _TILE_ROWS)
    rises = np.concatenate([np.einsum("ij,j->i", gaps, slope) for _, gaps in tiles(clump)])
    bounds: Floats = np.maximum(at_pivot * (1 - margin) + rises, 0) * unit_distance(points)
    return bounds


def _of_points(space: Subspace, weights: Floats, job: Job) -> Floats:
    points, rows, width = whole_of(space), rows_of(space), space.euclidean_width
    n_moments = 1 if space.is_squared else width + 1
    work = 4 * space.size * space.cost * (n_moments + 8)
    ranges = even_ranges(space.size, work, max(_TILE_ROWS, space.size // _MAX_TASKS))
    task_bytes = 32 * _TILE_ROWS * (width + 1)
    n_bytes = task_bytes + 8 * (len(ranges) + 3) * n_moments * (width + 1)
    if not job.memory.allows(n_bytes):
        return np.zeros(space.size)
    center = column_medians(sample_coordinates(space))
    squares = np.concatenate(
        job.map(squares_about, [(points, center, rows[a:b]) for a, b in ranges])
    )
    ordered = np.sort(squares)
    is_far = squares > max(_FAR_SQUARE * ordered[space.size // 2], ordered[-1 - _MAX_FAR :][0])
    if (largest := squares[~is_far].max()) < _MIN_SQUARE or not weights[~is_far].any():
        return np.zeros(space.size)

    # In this unit no fourth power overflows. A far member gets no bound, and has no share in them.
    length, total = math.sqrt(largest), weights[~is_far].sum()
    squares, shares = np.where(is_far, 0, squares) / largest, np.where(is_far, 0, weights) / total

    def lifted(first: int, last: int) -> Iterator[tuple[slice, Floats]]:
        """Tiles of the vectors z = (y, |y|^2), in which s is linear: s = |x|^2 + (-2 x, 1) . z."""
        for top in range(first, last, _TILE_ROWS):
            tile = slice(top, min(top + _TILE_ROWS, last))
            gaps = gaps_from(points, center, rows[tile])
            gaps[is_far[tile]] = 0
            yield tile, np.column_stack([gaps / length, squares[tile]])

    def moments_of(first: int, last: int) -> Floats:
        """A part of E z in the first column, and for Euclidean distance of E z z' in the rest."""
        moments = np.zeros((width + 1, 1 if space.is_squared else width + 2))
        for tile, z in lifted(first, last):
            moments[:, 0] += np.einsum("i,ij->j", shares[tile], z)
            if not space.is_squared:
                moments[:, 1:] += matrix_product(z.T * shares[tile], z)
        return moments

    moments = np.sum(job.map(moments_of, ranges, None, task_bytes), axis=0)
    margin = _MARGIN_PER_TERM * (width + _TILE_ROWS + len(ranges) + space.size / _TILE_ROWS)

    def mean_distances(tile: slice, z: Floats) -> Floats:
        own, v = squares[tile], np.column_stack([-2 * z[:, :-1], np.ones(len(z))])
        linear = np.einsum("ij,j->i", v, moments[:, 0])
        low: Floats = np.maximum(own + linear - margin * (own + moments[-1, 0]), 0)
        if space.is_squared:
            return low * float(largest)
        quadratic = np.einsum("ij,ij->i", matrix_product(v, moments[:, 1:]), v)
        high = own * (own + 2 * linear) + quadratic + margin * (own * own + moments[-1, -1])
        roots: Floats = low * np.sqrt(low / high)
        return roots * length

    def bounds_of(first: int, last: int) -> Floats:
        means = np.concatenate([mean_distances(*tile) for tile in lifted(first, last)])
        to_near = np.where(is_far[first:last], 0, means * (total * unit_distance(points)))
        to_far = sums_to(points, far_rows, far_weights, rows[first:last])
        return to_near + to_far * (1 - _MARGIN_PER_TERM)

    far_rows, far_weights = rows[is_far], weights[is_far]
    return np.concatenate(job.map(bounds_of, ranges, None, task_bytes))


def _of_sparse_rows(
    rows: SparseRows, members: Indices, weights: Floats, is_cosine: bool, job: Job
) -> Floats:
    lengths = rows.matrix.indptr[members + 1] - rows.matrix.indptr[members]
    if not lengths.any() or not job.memory.allows(2 * BYTES_PER_ENTRY * int(lengths.sum())):
        return np.zeros(len(members))
    starts, columns, values = rows[members].parts()
    owners = np.arange(len(members)).repeat(lengths)
    columns = np.unique(columns, return_inverse=True)[1]
    # Values are divided by their largest first, so that no square overflows or underflows.
    if is_cosine:
        values = values / np.maximum.reduceat(np.abs(values), starts[:-1])[owners]
        values /= np.sqrt(np.bincount(owners, values**2))[owners]
        unit = 0.5
    else:
        largest = float(np.abs(values).max())
        values, unit = values / largest, largest * largest
    if unit < _MIN_SQUARE:
        return np.zeros(len(members))
    shares = weights / weights.sum()
    squares = np.bincount(owners, values**2, len(members))
    mean = np.bincount(columns, values * shares[owners])
    products = np.bincount(owners, values * mean[columns], len(members))
    margin = _MARGIN_PER_TERM * (len(members) + 8 * lengths.max())
    means = (squares + (shares * squares).sum()) * (1 - margin) - 2 * products
    bounds: Floats = np.maximum(means, 0) * (unit * weights.sum())
    return bounds
