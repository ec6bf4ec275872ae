"""Rows of hundreds of features, against the time of a float32 matrix product."""

from functools import partial
from itertools import product

import fastcluster
import fpsample
import numpy as np
from scipy.cluster import hierarchy

import fastlinkage as fl

from ..datasets import blobs, real_rows
from ..rows import Contest, row, same_values
from ..verify import has_right_subtrees

TILE = 1000
LIMITS = {
    ("single", "euclidean"): 2.5,
    ("ward", "euclidean"): 2.5,
    ("average", "cosine"): 2.5,
    ("complete", "cosine"): 4,
    ("average", "euclidean"): 4,
}


def product_pass(X: np.ndarray) -> None:
    """Every tile of the upper triangle, once."""
    out = np.empty((TILE, TILE), np.float32)
    for top in range(0, len(X), TILE):
        for left in range(top, len(X), TILE):
            np.matmul(X[top : top + TILE], X[left : left + TILE].T, out=out)


def same_partition(a: np.ndarray, b: np.ndarray) -> bool:
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


@row("{}-384d-{}-{}", *((shape, *job) for shape, job in product(["blobs", "gaussian"], LIMITS)))
def wide(shape: str, method: str, metric: str) -> Contest:
    X = blobs(20_000, 384, np.float32)
    if shape == "gaussian":
        X = np.random.default_rng(0).standard_normal(X.shape, np.float32)
    return Contest(
        partial(fl.linkage, X, method, metric),
        "matrix product",
        partial(product_pass, X),
        same_values,
        within=LIMITS[method, metric] * (2 if shape == "gaussian" else 1),
        fastcluster=partial(fastcluster.linkage, X, method, metric),
    )


@row("embeddings-100000-tree")
def whole_tree() -> Contest:
    X = blobs(100_000, 384, np.float32)
    return Contest(
        partial(fl.linkage, X, "average", "cosine"),
        "matrix product",
        partial(product_pass, X),
        lambda ours, _: has_right_subtrees(ours, X, "average", "cosine"),
        within=2.5,
        most_bytes=1e9,
    )


@row("near-duplicates-{}", "average", "complete")
def near_duplicates(method: str) -> Contest:
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.arange(20_000).repeat(rng.integers(1, 21, 20_000))[:100_000])
    X = rng.standard_normal((20_000, 384), np.float32)[groups]
    X += 0.4 * rng.standard_normal(X.shape, np.float32)

    def agree(ours: np.ndarray, _: None) -> bool:
        # Rows of different groups are about 1 apart, so SciPy can judge some groups alone.
        is_judged = groups < 300
        Z = hierarchy.linkage(X[is_judged], method, "cosine")
        is_pure = len(set(zip(ours, groups, strict=True))) == len(set(ours))
        return is_pure and same_partition(ours[is_judged], hierarchy.fcluster(Z, 0.15, "distance"))

    return Contest(
        lambda: fl.cluster(X, threshold=0.15, method=method, metric="cosine").labels,
        "matrix product",
        partial(product_pass, X),
        agree,
        within=1.3,
    )


@row("abtbuy-{}", "single", "average", "complete")
def product_names(method: str) -> Contest:
    X = real_rows("abtbuy_minilm")
    return Contest(
        lambda: fl.cluster(X, threshold=0.15, method=method, metric="cosine").labels,
        "SciPy",
        lambda: hierarchy.fcluster(hierarchy.linkage(X, method, "cosine"), 0.15, "distance"),
        same_partition,
        faster=1,
    )


@row("ward-50000-32d")
def ward() -> Contest:
    X = blobs(50_000, 32)
    ours, peer = partial(fl.linkage, X, "ward"), partial(fastcluster.linkage_vector, X, "ward")
    return Contest(ours, "linkage_vector", peer, same_values, faster=30)


@row("gonzalez-128d")
def gonzalez() -> Contest:
    X = blobs(100_000, 128, np.float32)
    return Contest(
        lambda: fl.gonzalez(X, 1000).centers,
        "fps_sampling",
        lambda: fpsample.fps_sampling(X, 1000, start_idx=0),
        # The peer decides in float32, so it may swap two picks that are almost equally far.
        lambda ours, theirs: set(ours) == set(theirs),
        faster=20,
    )
