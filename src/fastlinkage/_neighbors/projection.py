"""The axes along which a sample varies most, rounded for `ProjectedRows`.

Any axes give right answers, so these need not have converged. BLAS is left out all the same: its
threads ignore `n_jobs`, and cannot be interrupted.
"""

import math
from typing import NamedTuple

import numpy as np

from fastlinkage._kernels.base.simd import Formula
from fastlinkage._kernels.distance.points import PointSpace
from fastlinkage._kernels.filters.projected import orthonormalize
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Floats, Numbers

_N_ITERATIONS = 3
# Added to the spectrum, as a share of its sum, so that rank-deficient rows have axes to spare.
_RIDGE = 1e-6
# No product of such an axis with a quantized point overflows.
_LONGEST, _LARGEST = 46_000, 32_766


class Axes(NamedTuple):
    """The arguments of `ProjectedRows`."""

    rows: Numbers
    step: float
    distortion: float


def principal_axes(sample: QuantizedRows, count: int, job: Job) -> Floats:
    """By orthogonal iteration. Quantized rows are about equally long, so no outlier dominates."""
    columns = sample.words.view(np.int16)[:, : sample.dimension].T
    moments = _products(columns, columns, job)
    moments /= max(moments.trace(), 1)
    moments[np.diag_indices_from(moments)] += _RIDGE
    axes = np.random.default_rng(0).uniform(-1, 1, (count, sample.dimension))
    for _ in range(_N_ITERATIONS):
        axes = _products(_products(axes, moments, job), moments, job)
        orthonormalize(axes)
    return axes


def work_of_axes(n_sampled: int, dimension: int, count: int) -> float:
    products = (n_sampled + 2 * _N_ITERATIONS * count) * dimension**2 / 8
    return products + _N_ITERATIONS * count**2 * dimension / 2


def rounded(axes: Floats, job: Job) -> Axes:
    """An even number of axes, mixed so that none dwarfs the rest and wastes their 8 bits."""
    count = len(axes)
    for _ in range(count.bit_length() - 1):  # the butterflies of a Walsh-Hadamard transform
        upper, lower = np.split(axes * math.sqrt(0.5), 2)
        axes = np.stack([upper + lower, upper - lower], axis=1).reshape(count, -1)
    step = max(1 / _LONGEST, np.abs(axes).max() / _LARGEST)
    rows = np.rint(axes / step).astype(np.int16)
    # The Gram matrix of integers is exact. The Frobenius norm of the square of its error is an
    # upper bound on the square of that error's spectral norm.
    error = _products(rows, rows, job) * step**2 - np.eye(count)
    return Axes(rows, step, np.square(_products(error, error, job)).sum() ** 0.25 + 1e-9)


def _products(a: Numbers, b: Numbers, job: Job) -> Floats:
    """The matrix a @ b.T."""
    space = PointSpace(np.ascontiguousarray(np.concatenate([a, b])), Formula.PRODUCT, 0)
    columns = np.arange(len(a), space.size)
    ranges = even_ranges(len(a), a.size * len(b) / 8, least=64)
    return np.concatenate(job.map(space.distances, [(np.arange(*r), columns) for r in ranges]))
