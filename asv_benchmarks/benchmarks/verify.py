"""Judging a large tree on tied data, where a peer's right answer may differ from ours."""

import numpy as np
from scipy.spatial import distance


def is_right_tree(Z: np.ndarray, X: np.ndarray, method: str) -> bool:
    """Replay `Z` on the full matrix of distances: each merge must join a closest pair.

    Heights must rise. Then no closer pair can exist at any merge unless one of its clusters,
    when its own turn comes, has a neighbour closer than the one that it joins.
    """
    n = len(X)
    keys = distance.cdist(X, X, "sqeuclidean" if method == "ward" else "euclidean")
    heights = Z[:, 2] ** 2 if method == "ward" else Z[:, 2]
    np.fill_diagonal(keys, np.inf)
    slots, sizes, dead = list(range(n)), np.ones(n), np.zeros(n)
    for (left, right), height in zip(Z[:, :2].astype(int), heights, strict=True):
        a, b = slots[left], slots[right]
        from_a, from_b = keys[a] + dead, keys[b] + dead
        if not np.allclose([from_a[b], from_a.min(), from_b.min()], height, rtol=1e-9):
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
