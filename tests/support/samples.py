"""Seeded inputs of the shapes on which clustering code goes wrong."""

import numpy as np
import pytest
from scipy.spatial import distance

import fastlinkage as fl

METHODS = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
REDUCIBLE = METHODS[:5]
ALL_METHODS = [*METHODS, "minimax"]


def blobs(rng, n, d):
    return 3 * rng.normal(size=(5, d))[rng.integers(5, size=n)] + rng.normal(size=(n, d))


def on_axis(positions, d):
    return np.pad(np.asarray(positions, float)[:, None], ((0, 0), (0, d - 1)))


def uneven(rng, n, d):
    """Clusters whose sizes and widths differ by orders of magnitude."""
    labels = np.minimum(rng.geometric(0.4, n), 8)
    return 50 * rng.normal(size=(9, d))[labels] + rng.normal(size=(n, d)) * 3.0 ** (
        labels[:, None] - 6
    )


SHAPES = {
    "blobs": blobs,
    "uneven": uneven,
    "grid": lambda rng, n, d: rng.integers(2 + int(n ** (1 / d)), size=(n, d)).astype(float),
    "few values": lambda rng, n, d: rng.integers(3, size=(n, d)).astype(float),
    "duplicates": lambda rng, n, d: blobs(rng, n, d)[rng.integers(1 + n // 3, size=n)],
    "one point": lambda rng, n, d: np.full((n, d), 0.1),
    "even line": lambda rng, n, d: on_axis(np.arange(n), d),
    "growing gaps": lambda rng, n, d: on_axis(np.arange(n) ** 2, d),
    "doubling gaps": lambda rng, n, d: on_axis(2.0 ** (np.arange(n) * min(1, 200 / n)), d),
    "offset": lambda rng, n, d: 1e8 + rng.normal(size=(n, d)),
}


def far_clusters(rng, n, d):
    return 1e5 * rng.normal(size=(6, d))[rng.integers(6, size=n)] + rng.normal(size=(n, d))


def star(rng, n, d):
    """One point that is as near to all the others as rounding allows."""
    directions = rng.normal(size=(n - 1, d))
    return np.vstack([np.zeros(d), directions / np.linalg.norm(directions, axis=1, keepdims=True)])


def corners(rng, n, d):
    """Rows with a few ones, between which most distances are equal."""
    rows = np.zeros((n, d))
    rows[np.arange(n)[:, None], rng.integers(d, size=(n, 3))] = 1
    return rows


# These defeat a bound or a list, rather than a rule for ties.
HARD_SHAPES = {
    "far clusters": far_clusters,
    "star": star,
    "corners": corners,
    "hubs": lambda rng, n, d: rng.normal(size=(n, d)) * rng.uniform(0.1, 3, (n, 1)),
    "near copies": lambda rng, n, d: SHAPES["duplicates"](rng, n, d) + 1e-11 * rng.random((n, d)),
    "slanted line": lambda rng, n, d: np.arange(n)[:, None] * rng.normal(size=d),
    "outlier": lambda rng, n, d: np.vstack([blobs(rng, n - 1, d), np.full(d, 1e9)]),
}


def clumps(rng, n, d, widths=(1e-5,)):
    """For each width, some of the rows become near-copies of a few of the last such rows."""
    rows, chosen = blobs(rng, n, d), rng.permutation(n)
    for width in widths:
        sources, chosen = chosen[:3], chosen[: 1 + 2 * len(chosen) // 3]
        noise = width * rng.normal(size=(len(chosen), d))
        rows[chosen] = rows[rng.choice(sources, len(chosen))] + noise
    return rows


def sentinels(rng, n, d):
    """A code for a missing value, in a few cells of the first columns."""
    rows = blobs(rng, n, d)
    rows[:, :3][rng.random((n, min(d, 3))) < 0.1] = rng.choice([-9999, 1e12, 1e30])
    return rows


def periodic(rng, n, d):
    """Rows whose kind comes round in turn, so that a sample at even steps sees only one."""
    period = rng.choice([2, 3, 4, 8])
    centers, widths = 5 * rng.normal(size=(period, d)), 10 ** rng.uniform(-4, 0, (period, 1))
    kinds = np.arange(n) % period
    return centers[kinds] + widths[kinds] * rng.normal(size=(n, d))


# These have several scales at once, or mislead a probe.
MIXED_SHAPES = {
    "clumps": clumps,
    "nested clumps": lambda rng, n, d: clumps(rng, n, d, (1e-3, 1e-7, 1e-11)),
    "sentinels": sentinels,
    "periodic": periodic,
    "fading": lambda rng, n, d: blobs(rng, n, d) / (1 + np.arange(d)) @ rng.normal(size=(d, d)),
}


def sample(shape, n, d, seed=0):
    return (SHAPES | HARD_SHAPES | MIXED_SHAPES)[shape](np.random.default_rng(seed), n, d)


def line(*positions):
    return on_axis(positions, 1)


def unfused_pdist(X):
    """Euclidean distances as SciPy rounds them on x86-64."""
    i, j = np.triu_indices(len(X), 1)
    return np.sqrt(sum((column[i] - column[j]) ** 2 for column in np.asarray(X, float).T))


# Its builds for Arm fuse multiplications with additions.
_ROWS = np.random.default_rng(0).random((30, 3))
SCIPY_FUSES = not np.array_equal(distance.pdist(_ROWS), unfused_pdist(_ROWS))
needs_unfused_scipy = pytest.mark.skipif(SCIPY_FUSES, reason="this SciPy rounds otherwise")


def square(X, metric="euclidean", **parameters):
    if SCIPY_FUSES and metric == "euclidean" and not parameters:
        return distance.squareform(unfused_pdist(X))
    return distance.squareform(distance.pdist(X, metric, **parameters))


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def chain(n):
    steps = np.arange(n - 1.0)
    Z = np.column_stack([steps + 1, n - 1 + steps, steps, steps + 2])
    Z[0, 1] = 0
    return fl.Dendrogram(Z)
