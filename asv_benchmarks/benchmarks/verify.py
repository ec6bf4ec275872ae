"""Judging a tree where a peer's right answer may differ from ours, or no peer can give one."""

from collections.abc import Iterator
from itertools import combinations

import fastcluster
import numpy as np
from scipy.spatial import distance
from sklearn.metrics import pairwise_distances

SUBTREES = 6


def is_right_tree(Z: np.ndarray, X: np.ndarray, method: str, metric: str = "euclidean") -> bool:
    """Replay `Z` on the full matrix of distances: each merge must join a closest pair.

    Heights must rise. Then no closer pair can exist at any merge unless one of its clusters,
    when its own turn comes, has a neighbour closer than the one that it joins.
    """
    n = len(X)
    metric = "sqeuclidean" if method == "ward" else metric
    keys = (
        pairwise_distances(X, metric=metric)
        if metric == "haversine"
        else distance.cdist(X, X, metric)
    )
    heights = Z[:, 2] ** 2 if method == "ward" else Z[:, 2]
    np.fill_diagonal(keys, np.inf)
    slots, sizes, dead = list(range(n)), np.ones(n), np.zeros(n)
    for (left, right), height in zip(Z[:, :2].astype(int), heights, strict=True):
        a, b = slots[left], slots[right]
        from_a, from_b = keys[a] + dead, keys[b] + dead
        if not np.allclose([from_a[b], from_a.min(), from_b.min()], height, rtol=1e-9, atol=1e-14):
            return False
        if method == "single":
            merged = np.minimum(from_a, from_b)
        elif method == "complete":
            merged = np.maximum(from_a, from_b)
        elif method == "ward":
            merged = (sizes[a] + sizes) * from_a + (sizes[b] + sizes) * from_b - sizes * height
            merged /= sizes[a] + sizes[b] + sizes
        else:
            share = 0.5 if method == "weighted" else sizes[a] / (sizes[a] + sizes[b])
            merged = share * from_a + (1 - share) * from_b
        merged[a] = dead[b] = np.inf
        keys[a] = keys[:, a] = merged
        sizes[a] += sizes[b]
        slots.append(a)
    return bool((np.diff(heights) >= 0).all())


def is_right_on_a_line(Z: np.ndarray, positions: np.ndarray, method: str) -> bool:
    """Replay centroid or median linkage of points on a line."""
    n = len(positions)
    means, sizes = np.append(positions, np.full(n - 1, np.nan)), np.ones(2 * n - 1)
    for step, (left, right) in enumerate(Z[:, :2].astype(int)):
        closest = np.diff(np.sort(means[~np.isnan(means)])).min()
        if not np.allclose([closest, abs(means[left] - means[right])], Z[step, 2], rtol=1e-9):
            return False
        sizes[n + step] = sizes[left] + sizes[right]
        share = 0.5 if method == "median" else sizes[right] / sizes[n + step]
        means[n + step] = means[left] + share * (means[right] - means[left])
        means[[left, right]] = np.nan
    return True


def has_right_subtrees(
    Z: np.ndarray, X: np.ndarray, method: str, metric: str = "euclidean"
) -> bool:
    """Whether some subtrees are right trees of their own leaves, as every subtree must be."""
    for leaves, part in _subtrees(Z, 40 if method == "minimax" else 2500):
        rows = X[leaves].astype(float)
        if method == "minimax":
            is_right = _is_minimax(part, distance.cdist(rows, rows))
        elif method in ("centroid", "median"):
            is_right = np.allclose(part, fastcluster.linkage(rows, method), rtol=1e-9, atol=0)
        else:
            is_right = is_right_tree(part, rows, method, metric)
        if not is_right:
            return False
    return True


def _subtrees(Z: np.ndarray, most_leaves: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The leaves and the linkage matrix of the largest subtrees within a size."""
    n = len(Z) + 1
    for root in np.argsort(np.where(Z[:, 3] <= most_leaves, Z[:, 3], 0))[-SUBTREES:]:
        nodes = [n + root]
        for node in nodes:
            if node >= n:
                nodes += Z[node - n, :2].astype(int).tolist()
        ordered = np.sort(nodes)
        part = Z[ordered[ordered >= n] - n]
        part[:, :2] = ordered.searchsorted(part[:, :2])
        yield ordered[ordered < n], part


def _is_minimax(Z: np.ndarray, D: np.ndarray) -> bool:
    def radius(members: list[int]) -> float:
        return D[np.ix_(members, members)].max(axis=1).min()

    clusters = {leaf: [leaf] for leaf in range(len(D))}
    for step, (left, right, height, _) in enumerate(Z):
        least = min(radius(a + b) for a, b in combinations(clusters.values(), 2))
        union = clusters[len(D) + step] = clusters.pop(left) + clusters.pop(right)
        if not np.allclose([least, radius(union)], height, rtol=1e-9, atol=0):
            return False
    return True
