"""Inputs and options that must take little longer than their plain siblings do."""

from functools import partial

import numpy as np

import fastlinkage as fl

from ..datasets import made_rows
from ..rows import Contest, row, same_values
from ..verify import has_right_subtrees


def places(n: int) -> np.ndarray:
    """Cities as points of a sphere."""
    latitude, longitude = made_rows("cities", n).T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


@row("cliff-sentinel-{}", "ward", "average")
def sentinel(method: str) -> Contest:
    clean = places(60_000)
    X = clean.copy()
    X[np.random.default_rng(0).random(len(X)) < 0.3, 1] = 1e30
    ours, peer = partial(fl.linkage, X, method), partial(fl.linkage, clean, method)
    return Contest(
        ours, "clean rows", peer, lambda Z, _: has_right_subtrees(Z, X, method), within=3
    )


@row("cliff-periodic-rows")
def periodic() -> Contest:
    X = made_rows("glosses", 16_000)[:, :64].copy()
    X[::4, 2:] = 0
    call = partial(fl.linkage, method="ward")
    shuffled = np.random.default_rng(0).permutation(X)
    return Contest(
        partial(call, X),
        "shuffled",
        partial(call, shuffled),
        lambda ours, theirs: same_values(ours[:, 2], theirs[:, 2]),
        within=1.5,
    )


@row("cliff-threshold-above-the-root")
def high_threshold() -> Contest:
    X = places(60_000)
    return Contest(
        lambda: fl.cluster(X, threshold=3, method="average").labels,
        "the whole tree",
        lambda: fl.agglomerate(X, "average").cut(height=3),
        np.array_equal,
        within=1.2,
    )


@row("cliff-wide-gonzalez")
def wide_rows() -> Contest:
    X = np.random.default_rng(0).random((200, 500_000), np.float32)

    def agree(found: fl.Centers, _: np.ndarray) -> bool:
        on_matrix = fl.gonzalez(fl.pdist(X), 100, metric="precomputed")
        return np.array_equal(found.centers, on_matrix.centers)

    ours, peer = partial(fl.gonzalez, X, 100), partial(fl.linkage, X, "complete")
    return Contest(ours, "the whole tree", peer, agree, within=1)
