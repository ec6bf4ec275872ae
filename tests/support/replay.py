"""Judges a linkage matrix by replaying it: each merge must join a closest pair of clusters.

Distances between clusters come from each method's definition, never from an update formula,
and any way of breaking a tie is accepted.
"""

import numpy as np

RELATIVE = 1e-9
SQUARED_METHODS = ("ward", "centroid", "median")


class WrongTree(AssertionError):
    pass


class Partition:
    """Clusters of the items of a square distance matrix, each named after one member."""

    def __init__(self, D, method, weights):
        self.method = method
        self.D = D**2 if method in SQUARED_METHODS else D
        self.weights = weights
        self.labels = np.arange(len(D))
        self.shares = np.ones(len(D))  # each item's part in the mean of its cluster
        self.spreads = np.zeros(len(D))  # the mean squared distance to a cluster's centre

    def merge(self, kept, gone):
        self.labels[self.labels == gone] = kept
        members = self.labels == kept
        if self.method in ("weighted", "median"):
            self.shares[members] /= 2
        else:
            self.shares[members] = self.weights[members] / self.weights[members].sum()
        shares = self.shares[members]
        self.spreads[kept] = shares @ self.D[np.ix_(members, members)] @ shares / 2

    def distances_from(self, cluster):
        """To every cluster, by name. The entries of other names mean nothing."""
        n, members = len(self.D), self.labels == cluster
        rows = self.D[members]
        if self.method == "single":
            return self._reduce(np.minimum, rows.min(axis=0), np.inf)
        if self.method == "complete":
            return self._reduce(np.maximum, rows.max(axis=0), 0)
        if self.method == "minimax":
            return self._discrete_radii(members)
        means = np.bincount(self.labels, self.shares * (self.shares[members] @ rows), n)
        if self.method not in SQUARED_METHODS:
            return means
        gaps = np.maximum(means - self.spreads - self.spreads[cluster], 0)
        if self.method == "ward":
            sizes = np.bincount(self.labels, self.weights, n)
            gaps *= 2 * sizes * sizes[cluster] / (sizes + sizes[cluster])
        return np.sqrt(gaps)

    def _discrete_radii(self, members):
        own_reach = np.where(self.labels == self.labels[:, None], self.D, 0).max(axis=1)
        radii = self._reduce(np.minimum, np.maximum(own_reach, self.D[members].max(axis=0)), np.inf)
        for center in members.nonzero()[0]:
            reach = self._reduce(np.maximum, self.D[center], 0)
            radii = np.minimum(radii, np.maximum(own_reach[center], reach))
        return radii

    def _reduce(self, ufunc, values, identity):
        totals = np.full(len(self.D), float(identity))
        ufunc.at(totals, self.labels, values)
        return totals


def replay(Z, D, method, weights=None, absolute=0.0):
    """Raise WrongTree unless `Z` is a right `method` linkage of the square matrix `D`."""
    n = len(D)
    if Z.shape != (n - 1, 4) or Z.dtype != np.float64:
        raise WrongTree(f"{Z.dtype} matrix of shape {Z.shape} for {n} items")
    if method not in ("centroid", "median") and (np.diff(Z[:, 2]) < 0).any():
        raise WrongTree("the heights fall")
    partition = Partition(D, method, np.ones(n) if weights is None else np.asarray(weights, float))
    between = np.array(
        D if method == "minimax" else [partition.distances_from(item) for item in range(n)], float
    )
    np.fill_diagonal(between, np.inf)
    names = dict(enumerate(range(n)))

    for step, (left, right, height, count) in enumerate(Z):
        if left == right or left not in names or right not in names:
            raise WrongTree(f"merge {step} does not join two live clusters")
        kept, gone = names.pop(left), names.pop(right)
        distance, closest = between[kept, gone], between.min()
        slack = RELATIVE * distance + absolute
        if not abs(height - distance) <= slack:
            raise WrongTree(f"merge {step} has height {height}, not {distance}")
        if distance > closest + slack:
            raise WrongTree(f"merge {step} is at {distance}, but a pair is at {closest}")
        partition.merge(kept, gone)
        if count != (partition.labels == kept).sum():
            raise WrongTree(f"merge {step} has the wrong count")

        others = list(names.values())
        row = np.full(n, np.inf)
        row[others] = partition.distances_from(kept)[others]
        between[gone] = between[:, gone] = np.inf
        between[kept] = between[:, kept] = row
        names[n + step] = kept
