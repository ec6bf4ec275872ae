"""Sparse graphs as input, and connectivity constraints."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.cluster import ward_tree
from sklearn.feature_extraction.image import grid_to_graph

import fastlinkage as fl

from ..rows import Contest, row, same_values
from ..verify import is_right_graph_tree

# Every length is below 1.
MISSING = {"inf": np.inf, "number": 1.0, "ignore": "ignore"}
CASES = [("single", "inf")]
CASES += [(method, name) for method in ("complete", "average", "weighted") for name in MISSING]


def symmetric(n: int, pairs: np.ndarray, lengths: np.ndarray) -> sparse.csr_array:
    ends = pairs.T.astype(np.int32)
    return sparse.csr_array((np.tile(lengths, 2), (ends.ravel(), ends[::-1].ravel())), (n, n))


def neighbours(n: int) -> sparse.csr_array:
    """About 10 n close pairs of uniform points on a torus, whose rows are in no order."""
    points = np.random.default_rng(0).random((n, 2))
    radius = np.sqrt(20 / (np.pi * n))
    pairs = KDTree(points, boxsize=1).query_pairs(radius, output_type="ndarray")
    gaps = np.abs(points[pairs[:, 0]] - points[pairs[:, 1]])
    return symmetric(n, pairs, np.hypot(*np.minimum(gaps, 1 - gaps).T) / (1.01 * radius))


def random_pairs(n: int) -> sparse.csr_array:
    """About 10 n pairs drawn at random. Merging them leaves nearly every edge alive."""
    rng = np.random.default_rng(0)
    codes = np.sort(np.sort(rng.integers(n, size=(10 * n, 2)), axis=1) @ [n, 1])
    pairs = np.column_stack(np.divmod(codes[np.diff(codes, prepend=-1) > 0], n))
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    return symmetric(n, pairs, rng.random(len(pairs)))


GRAPHS = {"near": neighbours, "random": random_pairs}


def all_replay(
    graphs: list[sparse.csr_array], method: str, missing: str, *trees: np.ndarray
) -> bool:
    """No peer can do these sizes."""
    judge = partial(is_right_graph_tree, method=method, missing=MISSING[missing])
    return all(map(judge, trees, graphs))


@row("graph-{}-{}-{}", *((shape, *case) for shape in GRAPHS for case in CASES))
def ten_million_edges(shape: str, method: str, missing: str) -> Contest:
    large, small = GRAPHS[shape](1_000_000), GRAPHS[shape](100_000)
    call = partial(fl.linkage, method=method, metric="precomputed", missing=MISSING[missing])
    return Contest(
        partial(call, large),
        "a tenth",
        partial(call, small),
        partial(all_replay, [large, small], method, missing),
        within=15,
        most_bytes=100 * large.nnz / 2,
    )


@row("graph-star-{}-{}", *CASES)
def star(method: str, missing: str) -> Contest:
    """A star of a million nodes, against a path with the same lengths.

    The star has to sort its edges. Scanning its centre for each leaf would take hours.
    """
    n = 1_000_000
    lengths, later = np.random.default_rng(0).random(n - 1), np.arange(1, n)
    graphs = [symmetric(n, np.c_[earlier, later], lengths) for earlier in (0 * later, later - 1)]
    call = partial(fl.linkage, method=method, metric="precomputed", missing=MISSING[missing])
    return Contest(
        partial(call, graphs[0]),
        "a path",
        partial(call, graphs[1]),
        partial(all_replay, graphs, method, missing),
        within=3,
    )


@row("graph-ward-pixels")
def pixels() -> Contest:
    """Ward linkage of a 500 x 500 colour image: smooth waves, with noise."""
    y, x = np.indices((500, 500)).reshape(2, -1) / 40
    waves = np.column_stack([np.sin(x) * np.cos(y), np.sin(x + y), np.cos(x / 3)])
    X = waves + np.random.default_rng(0).normal(0, 0.1, waves.shape)
    grid = grid_to_graph(500, 500)
    return Contest(
        partial(fl.linkage, X, "ward", connectivity=grid),
        "scikit-learn",
        partial(ward_tree, X, connectivity=grid, return_distance=True),
        lambda Z, tree: (
            np.array_equal(Z[:, :2], np.sort(tree[0])) and same_values(Z[:, 2], tree[4])
        ),
        faster=10,
    )
