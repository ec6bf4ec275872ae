"""The smallest ball, with its centre anywhere, around some rows of features."""

import math
from typing import NamedTuple

import numpy as np

from fastlinkage._input.arrays import is_plain, tile_ranges
from fastlinkage._input.dataset import Dataset
from fastlinkage._kernels.kcenter.ball import column_ranges, distances_to, smallest_ball
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.extras import optional_import
from fastlinkage._util.types import Floats, Indices, Numbers, Reals

# The relative error that a radius may have.
TOLERANCE = 1e-9
CORE_GROWTH = 32
_OUTSIDE = 1e-11


class Frame(NamedTuple):
    """Coordinates in which some rows lie around the origin, spread over about one unit."""

    rows: Numbers
    origin: Floats
    scale: float

    def points(self, items: Indices) -> Floats:
        return (self.rows[items] - self.origin) * self.scale

    def distances(self, center: Floats, items: Indices, job: Job, cityblock: bool) -> Floats:
        def measure(first: int, last: int) -> Floats:
            rows, places = _plain(self.rows, items[first:last])
            return distances_to(rows, self.origin, self.scale, center, cityblock, places)

        return np.concatenate(job.map(measure, _ranges(self.rows, len(items))))


def _ranges(rows: Numbers, count: int) -> list[tuple[int, int]]:
    if is_plain(rows):
        return even_ranges(count, 2 * count * rows.shape[1])
    return tile_ranges(count, rows.shape[1])


def _plain(rows: Numbers, items: Indices) -> tuple[Reals, Indices]:
    """An array that the kernels can read, and the places of these items in it."""
    if is_plain(rows):
        return rows, items
    return np.ascontiguousarray(rows[items], np.float64), np.arange(len(items))


def _column_ranges(rows: Numbers, items: Indices) -> tuple[Floats, Floats]:
    low, high = np.full(rows.shape[1], np.inf), np.full(rows.shape[1], -np.inf)
    for first, last in _ranges(rows, len(items)):
        least, greatest = column_ranges(*_plain(rows, items[first:last]))
        low, high = np.minimum(low, least), np.maximum(high, greatest)
    return low, high


class Ball(NamedTuple):
    """A ball around some rows. Its centre is in the coordinates of its frame."""

    radius: float
    frame: Frame
    center: Floats
    # A few of the rows that no smaller ball would hold.
    support: Indices

    def distances(self, items: Indices, job: Job) -> Floats:
        """Euclidean distances from the centre."""
        return self.frame.distances(self.center, items, job, False) / self.frame.scale


def norm_of(dataset: Dataset) -> str:
    """The name of the dataset's norm. Raises ValueError if no radius is known for its distance."""
    metric = dataset.metric
    remedy = "Use the discrete radius, whose centre is one of the rows."
    if metric is None:
        raise ValueError(f"a distance matrix has no space around it, and so no radius. {remedy}")
    if not metric.is_plain or metric.name not in ("euclidean", "chebyshev", "cityblock"):
        raise ValueError(
            'the radius needs metric="euclidean", "chebyshev" or "cityblock", '
            f"not {metric}. {remedy}"
        )
    if dataset.rows is None:
        raise ValueError(f"the radius needs dense rows, such as X.toarray(). {remedy}")
    return metric.name


def is_half_diameter(dataset: Dataset) -> bool:
    """Whether balls are boxes, so that every set's radius is half its diameter."""
    norm = norm_of(dataset)
    assert dataset.rows is not None
    return norm == "chebyshev" or dataset.rows.shape[1] <= (2 if norm == "cityblock" else 1)


def enclosing_ball(dataset: Dataset, items: Indices, job: Job) -> Ball:
    """The smallest Euclidean or cityblock ball around these items.

    It is found for a small core of them, which grows by the farthest of those left outside.
    """
    rows, cityblock = dataset.rows, norm_of(dataset) == "cityblock"
    assert rows is not None
    low, high = _column_ranges(rows, items)
    # A single point has no spread, but distances from it to other rows must stay in range.
    exponent = math.frexp((high - low).max() or dataset.space.magnitude)[1]
    frame = Frame(rows, low + (high - low) / 2, math.ldexp(1, min(-exponent, 1000)))
    center, least, core, support = np.zeros(len(low)), 0.0, items[:0], items[:1]
    while True:
        gaps = frame.distances(center, items, job, cityblock)
        (outside,) = (gaps > least * (1 + _OUTSIDE)).nonzero()
        growth = max(CORE_GROWTH, len(core) // 2)
        if len(outside) > growth:
            outside = outside[np.argsort(-gaps[outside], kind="stable")[:growth]]
        grown = np.union1d(core, items[outside])
        if len(grown) == len(core):
            break
        core = grown
        job.memory.require(
            (1000 if cityblock else 32) * len(core) * len(low), "The smallest ball", len(items), 1
        )
        center, least, held = (_cityblock_ball if cityblock else smallest_ball)(frame.points(core))
        support = core[held]
    if gaps.max() > least * (1 + TOLERANCE):
        raise FloatingPointError(
            f"rounding leaves the radius between {least / frame.scale!r} and "
            f"{gaps.max() / frame.scale!r}"
        )
    return Ball(float(gaps.max()) / frame.scale, frame, center, support)


def _cityblock_ball(points: Floats) -> tuple[Floats, float, Indices]:
    """A linear programme in the radius, the centre, and each gap's two signed parts."""
    purpose = "The cityblock radius in more than two dimensions"
    optimize = optional_import("scipy.optimize", "scipy", purpose)
    sparse = optional_import("scipy.sparse", "scipy", purpose)
    n, dimension = points.shape
    parts = sparse.eye_array(points.size)
    sums = sparse.kron(sparse.eye_array(n), np.ones((1, dimension)))
    centers = sparse.kron(np.ones((n, 1)), sparse.eye_array(dimension))
    system = sparse.block_array(
        [[-np.ones((n, 1)), None, sums, sums], [None, centers, parts, -parts]], format="csr"
    )
    result = optimize.linprog(
        np.eye(1, system.shape[1])[0],
        system[:n],
        np.zeros(n),
        system[n:],
        points.ravel(),
        [(None, None)] * (1 + dimension) + [(0, None)] * (2 * points.size),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if not result.success:
        raise FloatingPointError(f"the cityblock radius was not found: {result.message}")
    return result.x[1 : 1 + dimension], result.fun, np.flatnonzero(result.ineqlin.marginals)
