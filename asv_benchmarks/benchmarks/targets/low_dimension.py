"""Up to millions of points in low dimension."""

import csv
import timeit
from functools import partial
from itertools import pairwise

import fastcluster
import fpsample
import numpy as np
import quitefastmst
from sklearn.datasets import load_sample_image

import fastlinkage as fl

from ..datasets import blobs, data_file, real_rows
from ..rows import Contest, row, same_values
from ..verify import is_right_large_tree


def against_spanning_tree(X: np.ndarray, method: str, **target: float) -> Contest:
    def agree(ours: np.ndarray, theirs: tuple[np.ndarray, ...]) -> bool:
        if method == "single":
            return same_values(ours[:, 2], np.sort(theirs[0]))
        return is_right_large_tree(ours, X, method)

    peer = partial(quitefastmst.mst_euclid, X)
    return Contest(partial(fl.linkage, X, method), "quitefastmst", peer, agree, **target)


def against_ourselves(
    X: np.ndarray, other: np.ndarray, name: str, method: str, metric: str, **target: float
) -> Contest:
    return Contest(
        partial(fl.linkage, X, method, metric),
        name,
        partial(fl.linkage, other, method, metric),
        lambda ours, _: is_right_large_tree(ours, X, method, metric),
        **target,
    )


@row("million-{}d-single", 2, 5)
def million_single(d: int) -> Contest:
    return against_spanning_tree(blobs(1_000_000, d), "single", within=0.8)


@row("million-2d-{}", ("ward", 4), ("centroid", 8), ("median", 8), ("complete", 12))
def million(method: str, within: float) -> Contest:
    return against_spanning_tree(blobs(1_000_000, 2), method, within=within, most_bytes=400e6)


@row("plane-20000-average")
def plane() -> Contest:
    X = blobs(20_000, 2)
    ours, peer = partial(fl.linkage, X, "average"), partial(fastcluster.linkage, X, "average")
    return Contest(ours, "fastcluster", peer, same_values, faster=40)


@row("birch1-{}", "average", "weighted", "minimax")
def birch(method: str) -> Contest:
    X = real_rows("birch1").astype(float)
    return against_spanning_tree(X, method, within=40, most_bytes=200e6)


@row("diamonds-ward")
def diamonds() -> Contest:
    X = real_rows("diamonds").astype(float)
    return Contest(
        partial(fl.linkage, X, "ward"),
        "linkage_vector",
        partial(fastcluster.linkage_vector, X, "ward"),
        lambda ours, _: is_right_large_tree(ours, X, "ward"),
        faster=40,
    )


@row("zipcodes-complete")
def zipcodes() -> Contest:
    with data_file("zipcodes.csv").open(newline="") as file:
        X = np.radians(
            [[float(r["latitude"]), float(r["longitude"])] for r in csv.DictReader(file)]
        )
    smooth = blobs(len(X), 2) / 40
    return against_ourselves(X, smooth, "smooth data", "complete", "haversine", within=3)


@row("pixels-ward")
def pixels() -> Contest:
    X = load_sample_image("china.jpg").reshape(-1, 3).astype(float)
    return against_ourselves(X, blobs(*X.shape), "smooth data", "ward", "euclidean", within=3)


@row("tenfold-{}", "single", "ward", "complete")
def tenfold(method: str) -> Contest:
    X, tenth = blobs(2_000_000, 2), blobs(200_000, 2)
    return against_ourselves(X, tenth, "a tenth", method, "euclidean", within=15, memory_within=11)


@row("minimax-10000")
def minimax() -> Contest:
    X = blobs(10_000, 16)
    return Contest(
        partial(fl.linkage, X, "minimax"),
        "fastcluster",
        partial(fastcluster.linkage, X, "complete"),
        lambda ours, _: is_right_large_tree(ours, X, "minimax"),
        faster=1,
    )


@row("minimax-fivefold")
def minimax_fivefold() -> Contest:
    X, fifth = blobs(50_000, 16), blobs(10_000, 16)
    return against_ourselves(X, fifth, "a fifth", "minimax", "euclidean", within=35)


@row("gonzalez-3d")
def gonzalez() -> Contest:
    X, k = blobs(1_000_000, 3, np.float32), 10_000
    peers = [partial(fpsample.bucket_fps_kdline_sampling, X, k, h, 0) for h in range(5, 13)]

    def is_plain_scan(centers: np.ndarray, _: np.ndarray) -> bool:
        # The peer starts from another row, and decides in float32.
        columns, nearest = X.T.astype(float, order="C"), np.full(len(X), np.inf)
        for center, following in pairwise(centers):
            (near,) = (np.abs(columns[0] - columns[0, center]) < nearest).nonzero()
            gaps = np.linalg.norm(columns[:, near] - columns[:, [center]], axis=0)
            nearest[near] = np.minimum(nearest[near], gaps)
            if nearest.argmax() != following:
                return False
        return True

    return Contest(
        lambda: fl.gonzalez(X, k).centers,
        "fpsample bucket",
        min(peers, key=lambda peer: timeit.timeit(peer, number=1)),
        is_plain_scan,
        faster=1.5,
    )
