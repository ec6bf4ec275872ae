"""Costs and optima straight from their definitions, for a few points."""

from functools import cache
from itertools import combinations

import numpy as np


def ball_radius(X):
    """The best of the centres that are equally far from up to d + 1 of the points."""
    X = np.unique(X - X[0], axis=0)
    best = np.inf
    for size in range(1, min(len(X), X.shape[1] + 1) + 1):
        for first, *others in combinations(X, size):
            sides = np.reshape(others, (-1, X.shape[1])) - first
            center = first + np.linalg.lstsq(sides, (sides**2).sum(axis=1) / 2)[0]
            best = min(best, np.linalg.norm(X - center, axis=1).max())
    return best


def set_cost(D, members, objective, X=None):
    if objective == "radius":
        return ball_radius(X[members])
    reach = D[np.ix_(members, members)].max(axis=1)
    return reach.max() if objective == "diameter" else reach.min()


def partition_cost(D, labels, objective, X=None):
    labels = np.asarray(labels)
    if objective == "spacing":
        return D[labels[:, None] != labels].min(initial=np.inf)
    return max(set_cost(D, np.flatnonzero(labels == label), objective, X) for label in set(labels))


def partitions(n, k):
    """The labels of every partition of n items into exactly k clusters."""
    if n == k or k == 1:
        yield list(range(n)) if n == k else [0] * n
        return
    yield from ([*labels, k - 1] for labels in partitions(n - 1, k - 1))
    yield from ([*labels, last] for labels in partitions(n - 1, k) for last in range(k))


def optimum(D, k, objective, X=None):
    if objective == "spacing":
        return max(partition_cost(D, labels, objective) for labels in partitions(len(D), k))
    cost = cache(lambda members: set_cost(D, list(members), objective, X))
    return min(
        max(cost(tuple(i for i, own in enumerate(labels) if own == label)) for label in range(k))
        for labels in partitions(len(D), k)
    )


def random_matrix(n, seed):
    """Symmetric, with ties, and far from obeying the triangle inequality."""
    upper = np.triu(np.random.default_rng(seed).integers(20, size=(n, n)) ** 3.0, 1)
    return upper + upper.T


def plain_scan(D, starts, k):
    centers = list(starts)
    while len(centers) < k:
        gaps = D[centers].min(axis=0)
        gaps[centers] = -1
        centers.append(int(gaps.argmax()))
    return centers


def assert_is_plain_scan(result, D, starts, k):
    centers = plain_scan(D, starts, k)
    labels = D[centers].argmin(axis=0)
    labels[centers] = range(k)
    assert result.centers.tolist() == centers
    np.testing.assert_array_equal(result.labels, labels)
    np.testing.assert_array_equal(result.distances, D[centers].min(axis=0))
    np.testing.assert_array_equal(result.radii, np.minimum.accumulate(D[centers]).max(axis=1))
    assert result.radius == result.distances.max()
