"""Judges the tree of a graph by replaying it, with any way of breaking a tie accepted.

A graph is a square matrix with NaN for each absent pair.
"""

import numpy as np
from replay import RELATIVE, Partition, WrongTree
from scipy import sparse


def random_graph(shape, n, is_tied, seed=0):
    rng = np.random.default_rng(seed)
    i, j = np.indices((n, n))
    draws = rng.random((n, n))
    is_edge = {
        "empty": draws < 0,
        "scattered": draws < 1.5 / n,
        "sparse": draws < 6 / n,
        "nearly full": draws < 0.9,
        "path": j == i + 1,
        "star": (i == n // 2) | (j == n // 2),
        "three hubs": ((i < 3) & (draws < 0.8)) | (draws < 2 / n),
        "cliques": (i % 4 == j % 4) | (draws < 1 / n),
    }[shape] & (i < j)
    lengths = rng.integers(3, size=(n, n)) / 2 if is_tied else rng.random((n, n))
    upper = np.where(is_edge, lengths, np.nan)
    return np.fmin(upper, upper.T)


def as_sparse(graph):
    rows, columns = np.nonzero(~np.isnan(graph))
    return sparse.csr_array((graph[rows, columns], (rows, columns)), shape=graph.shape)


def as_dense(graph, missing):
    D = np.where(np.isnan(graph), missing, graph)
    np.fill_diagonal(D, 0)
    return D


def replay_graph(Z, graph, method, missing=np.inf, weights=None):
    """`missing` may also be "connectivity", for scikit-learn's average of the parts that touch."""
    n = len(graph)
    weights = np.ones(n) if weights is None else weights
    is_skipped = isinstance(missing, str)
    D = graph if is_skipped else as_dense(graph, missing)
    members = {item: np.array([item]) for item in range(n)}
    between = np.full((2 * n, 2 * n), np.nan)
    between[:n, :n] = np.where(np.eye(n, dtype=bool), np.nan, D)

    def distance(node, parts, other):
        block = np.ix_(members[node], members[other])
        cells, masses = D[block], np.outer(weights, weights)[block]
        known, sides = ~np.isnan(cells), between[parts, other]
        if not known.any():
            return np.nan
        if method in ("single", "complete"):
            return cells[known].min() if method == "single" else cells[known].max()
        if method == "average" and missing != "connectivity":
            return np.average(cells[known], weights=masses[known])
        shares = np.array([weights[members[p]].sum() if method == "average" else 1 for p in parts])
        return np.average(sides[~np.isnan(sides)], weights=shares[~np.isnan(sides)])

    _replay(Z, between, members, distance)


def replay_constrained(Z, D, is_adjacent, method, weights=None):
    """For the methods that measure whole clusters, but merge only those that an edge joins."""
    n = len(D)
    partition = Partition(D, method, np.ones(n) if weights is None else weights)
    members = {item: np.array([item]) for item in range(n)}
    between = np.full((2 * n, 2 * n), np.nan)
    between[:n, :n] = np.where(is_adjacent, [partition.distances_from(i) for i in range(n)], np.nan)
    from_union = {}

    def distance(node, parts, other):
        if node not in from_union:
            partition.merge(*(members[part][0] for part in parts))
            from_union[node] = partition.distances_from(members[node][0])
        touches = is_adjacent[np.ix_(members[node], members[other])].any()
        return from_union[node][members[other][0]] if touches else np.nan

    _replay(Z, between, members, distance, absolute=1e-6)


def _replay(Z, between, members, distance, absolute=0.0):
    n = len(members)
    if Z.shape != (n - 1, 4):
        raise WrongTree(f"shape {Z.shape} for {n} items")
    live = set(members)
    for node, (left, right, height, count) in enumerate(Z, n):
        parts = [int(left), int(right)]
        closest = np.nanmin(between, initial=np.inf)
        own = np.nanmin([between[*parts], np.inf])
        if not np.allclose([own, closest], height, RELATIVE, absolute):
            raise WrongTree(f"node {node} at {height} joins a pair at {own}; least is {closest}")
        for part in parts:
            live.remove(part)
        members[node] = np.concatenate([members[part] for part in parts])
        if count != len(members[node]):
            raise WrongTree(f"node {node} has the wrong count")
        for other in live:
            between[node, other] = between[other, node] = distance(node, parts, other)
        between[parts] = between[:, parts] = np.nan
        live.add(node)
