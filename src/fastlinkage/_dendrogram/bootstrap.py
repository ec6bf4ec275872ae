"""The multiscale bootstrap of a tree's clusters (Shimodaira 2002 and 2004)."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fastlinkage._agglomerative.build import build_hierarchy, without_copies
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.rules import make_plan
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.resampling import Columns
from fastlinkage._kernels.dendrogram.linkage_matrix import first_positions
from fastlinkage._kernels.dendrogram.shared_clusters import ClusterTable
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices

# The sizes of the resamples, in tenths of the number of columns. They are pvclust's.
_TENTHS = np.arange(5, 15)
# As in pvclust, the fit leaves out a share that is this near to 0 or 1, and needs this many others.
_MIN_SHARE, _MIN_SIZES_TO_FIT = 0.001, 3
_TASKS_PER_SIZE = 16
# A resample has up to 1.4 times the cells, and they are held twice while they are drawn.
_COPIES_OF_CELLS = 2 * 1.4
_BYTES_PER_ROW = 200


class Tally(NamedTuple):
    """How often each cluster was found, in the resamples of each size."""

    sizes: Indices
    counts: Indices  # [size, merge]
    n_trees: Indices  # by size: the resamples in which every distance was defined
    first_error: str | None  # why the first of the others gave no tree


def count_clusters(
    Z: Floats,
    dataset: Dataset,
    columns: Columns,
    method: Method,
    weights: Floats | None,
    n_resamples: int,
    seed: int,
    job: Job,
) -> Tally:
    """Build trees from resampled columns, and count those that hold each cluster of `Z`."""
    n = dataset.size
    if columns.width < 2:
        raise ValueError("resampling draws columns, so X must have more than one")
    sizes = np.unique(columns.width * _TENTHS // 10)
    table = ClusterTable(Z, first_positions(Z))
    n_tasks = min(n_resamples, _TASKS_PER_SIZE)

    drawn_bytes = _COPIES_OF_CELLS * columns.n_bytes + _BYTES_PER_ROW * n
    counts_bytes = 16 * n * len(sizes) * n_tasks
    job.memory.require(counts_bytes + drawn_bytes, "Resampling the columns", n, 1)
    job.memory.keep(counts_bytes)
    with job.memory.holding(drawn_bytes):
        plan = make_plan(without_copies(dataset, method, weights).problem, "auto", job)
        room = job.memory.room()
    # This decides only how many threads run. A metric such as Spearman's makes its own copy of the
    # cells, and a resample may have more distinct rows than X, or suit another route.
    bytes_each = 2 * (drawn_bytes + plan.n_bytes)

    def count(size: int, task: int) -> tuple[Indices, int, str | None]:
        counts, n_trees, error = np.zeros(n - 1, np.int64), 0, None
        for number in range(task, n_resamples, n_tasks):
            generator = np.random.default_rng([seed, size, number])
            chosen = np.sort(generator.integers(columns.width, size=size))
            # Ties go by the order of the rows. In one fixed order, they would look like support.
            rows = generator.permutation(n)
            alone = job.alone(room)
            try:
                drawn = columns.resample(rows, chosen, alone)
                in_order = None if weights is None else weights[rows]
                built = build_hierarchy(drawn, method, "auto", alone, in_order)
            except ValueError as undefined:
                if dataset.has_function:
                    raise
                error = error or str(undefined)
            else:
                table.count_shared(built.Z, rows, counts)
                n_trees += 1
            job.check_in()
        return counts, n_trees, error

    tasks = [(size, task) for size in sizes.tolist() for task in range(n_tasks)]
    results = job.map(count, tasks, "resampling", bytes_each)
    counts, n_trees, errors = zip(*results, strict=True)
    return Tally(
        sizes,
        np.reshape(counts, (len(sizes), n_tasks, n - 1)).sum(axis=1),
        np.reshape(n_trees, (len(sizes), n_tasks)).sum(axis=1),
        next(filter(None, errors), None),
    )


def unbiased_p_values(scales: Floats, counts: Indices, n_trees: Indices) -> Floats:
    """The AU p-value of each column of `counts`, whose rows are for the sizes `scales` times X's.

    At the scale r, the normal quantile z of one less the share is v sqrt(r) + c / sqrt(r), where v
    is the signed distance from the data to the boundary of the cluster's region, and c is the
    boundary's curvature. Both are fitted by weighted least squares, and the p-value is Phi(c - v).
    """
    if len(scales) < _MIN_SIZES_TO_FIT:
        return np.full(counts.shape[1], np.nan)
    shares = counts / n_trees[:, None]
    is_used = (shares > _MIN_SHARE) & (shares < 1 - _MIN_SHARE)
    is_fitted = is_used.sum(axis=0) >= _MIN_SIZES_TO_FIT
    # A cluster that is found almost always, or almost never, has no curve to fit.
    p_values: Floats = (shares.mean(axis=0) >= 0.5).astype(np.float64)

    normal = NormalDist()
    inverse, density, distribution = (
        np.vectorize(function, [float]) for function in (normal.inv_cdf, normal.pdf, normal.cdf)
    )
    shares = np.where(is_used, shares, 0.5)[:, is_fitted]
    z = -inverse(shares)
    # Each weight is one over the variance of z, by the delta method.
    weights = is_used[:, is_fitted] * n_trees[:, None] * density(z) ** 2 / (shares * (1 - shares))
    root = np.sqrt(scales)[:, None]
    vv, vc, cc, vz, cz = (
        (weights * term).sum(axis=0) for term in (root**2, 1, 1 / root**2, z * root, z / root)
    )
    determinant = vv * cc - vc * vc
    v, c = (cc * vz - vc * cz) / determinant, (vv * cz - vc * vz) / determinant
    p_values[is_fitted] = distribution(c - v)
    return p_values
