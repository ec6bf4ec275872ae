"""Distances, and linkage of up to 20,000 rows."""

from functools import partial
from itertools import product

import fastcluster
import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial import distance

import fastlinkage as fl

from ..datasets import blobs, real_rows
from ..rows import Contest, row, same_values
from ..verify import is_right_on_a_line, is_right_tree

METHODS = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
VECTOR_METHODS = ["single", "ward", "centroid", "median"]


def against_fastcluster(X: np.ndarray, method: str, **target: float) -> Contest:
    ours, peer = partial(fl.linkage, X, method), partial(fastcluster.linkage, X, method)
    return Contest(ours, "fastcluster", peer, same_values, **target)


@row("pdist")
def pdist() -> Contest:
    X = blobs(5000, 64)
    return Contest(lambda: fl.pdist(X), "SciPy", lambda: distance.pdist(X), same_values, faster=6)


@row("condensed-20000-{}", *METHODS)
def condensed(method: str) -> Contest:
    y = fl.pdist(blobs(20_000, 16))
    if method == "single":
        return against_fastcluster(y, method, faster=6, most_bytes=1500 * 20_000)
    if method in ("centroid", "median"):
        return against_fastcluster(y, method, faster=6)
    return against_fastcluster(y, method, faster=8, most_bytes=0.75 * y.nbytes)


@row("letter-{}", "complete", "average", "ward")
def letter(method: str) -> Contest:
    X = real_rows("letter").astype(float)
    contest = against_fastcluster(X, method, faster=3 if method == "ward" else 5)
    if method == "ward":
        contest.peer_name = "linkage_vector"
        contest.peer = partial(fastcluster.linkage_vector, X, method)
    contest.agree = lambda ours, _: is_right_tree(ours, X, method)
    return contest


@row("{}-{}-{}", *product(["features", "condensed"], [2000, 100], METHODS))
def small(form: str, n: int, method: str) -> Contest:
    X = blobs(n, 16) if form == "features" else fl.pdist(blobs(n, 16))
    contest = against_fastcluster(X, method, faster=2 if n == 2000 else 1)
    if n == 100:
        contest.peer_name, contest.peer = "SciPy", partial(hierarchy.linkage, X, method)
    return contest


DEGENERATE = {
    "copies": np.ones((10_000, 16)),
    "even-line": np.arange(10_000.0)[:, None],
    "growing-gaps": np.arange(10_000.0)[:, None] ** 2,
}


@row("{}-{}", *product(DEGENERATE, METHODS))
def degenerate(shape: str, method: str) -> Contest:
    X = DEGENERATE[shape]
    contest = against_fastcluster(X, method, faster=1)
    if method in VECTOR_METHODS and shape != "copies":
        contest.peer_name = "linkage_vector"
        contest.peer = partial(fastcluster.linkage_vector, X, method)
    if method in ("centroid", "median"):
        contest.agree = lambda ours, _: is_right_on_a_line(ours, X[:, 0], method)
    else:
        contest.agree = lambda ours, _: is_right_tree(ours, X, method)
    return contest
