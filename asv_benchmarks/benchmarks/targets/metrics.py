"""The metrics beside Euclidean distance, each against its nearest sibling."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import distance
from scipy.stats import rankdata

import fastlinkage as fl

from ..datasets import made_rows, with_blanks
from ..rows import Contest, row, same_values

_CHECKED_ROWS = 2000


def _has_right_merges(Z: np.ndarray, measure: Any) -> bool:
    """Whether some small merges of an average-linkage tree are at their clusters' mean distance.

    `measure` gives the distances between two lists of rows, without fastlinkage.
    """
    n = len(Z) + 1

    def leaves(node: int) -> list[int]:
        found, stack = [], [node]
        while stack:
            if (top := stack.pop()) < n:
                found.append(top)
            else:
                stack += Z[top - n, :2].astype(int).tolist()
        return found

    small = Z[Z[:, 3] <= 100]
    merges = small[:: 1 + len(small) // _CHECKED_ROWS]
    means = [measure(leaves(int(a)), leaves(int(b))).mean() for a, b in merges[:, :2]]
    return same_values(merges[:, 2], np.array(means))


def _against_sibling(X: Any, metric: str, sibling: str, within: float, measure: Any) -> Contest:
    return Contest(
        partial(fl.linkage, X, "average", metric),
        f"our {sibling}",
        partial(fl.linkage, X, "average", sibling),
        lambda ours, _: _has_right_merges(ours, measure),
        within=within,
    )


@row(
    "metric-{}",
    ("braycurtis", "cityblock", 3),
    ("canberra", "cityblock", 4),
    ("seuclidean", "euclidean", 1.5),
    ("mahalanobis", "euclidean", 1.5),
)
def average_linkage(metric: str, sibling: str, within: float) -> Contest:
    X = made_rows("pca50", 20_000)
    wide = X.astype(np.float64)
    parameters = {
        "seuclidean": {"V": wide.var(axis=0, ddof=1)},
        "mahalanobis": {"VI": np.linalg.inv(np.cov(wide.T))},
    }.get(metric, {})

    def measure(a: list[int], b: list[int]) -> np.ndarray:
        return distance.cdist(wide[a], wide[b], metric, **parameters)

    return _against_sibling(X, metric, sibling, within, measure)


@row("metric-haversine")
def haversine() -> Contest:
    X = made_rows("cities", 45_000)

    def measure(a: list[int], b: list[int]) -> np.ndarray:
        squares = np.sin((X[a, None] - X[b]) / 2) ** 2
        rings = np.cos(X[a, :1]) * np.cos(X[b, 0])
        return 2 * np.arcsin(np.sqrt(squares[..., 0] + rings * squares[..., 1]))

    return _against_sibling(X, "haversine", "euclidean", 3, measure)


@row("metric-jensenshannon")
def jensenshannon() -> Contest:
    X = made_rows("images", 3000)
    ours, peer = partial(fl.pdist, X, "jensenshannon"), partial(distance.pdist, X, "jensenshannon")
    return Contest(ours, "SciPy", peer, same_values, faster=15)


def _against_plain(function: str, ours: Any, plain: Any, measure: Any) -> Contest:
    """`ours` and `plain` are X and the keywords. `measure` is as for `_has_right_merges`."""
    call = fl.pdist if function == "pdist" else partial(fl.linkage, method="average")

    def agree(found: np.ndarray, _: np.ndarray) -> bool:
        if function == "linkage":
            return _has_right_merges(found, measure)
        first_row = measure([0], list(range(1, len(ours[0]))))[0]
        return same_values(found[: len(first_row)], first_row)

    return Contest(
        partial(call, ours[0], **ours[1]),
        f"our plain {plain[1]['metric']}",
        partial(call, plain[0], **plain[1]),
        agree,
        within=4,
    )


@row(
    "omit-{}-{}",
    *product(("pdist", "linkage"), ("euclidean", "cityblock", "pearson", "spearman")),
)
def omitted_cells(function: str, metric: str) -> Contest:
    X = made_rows("pca50", 10_000).astype(np.float64)
    holed = with_blanks(X)

    def measure(a: list[int], b: list[int]) -> np.ndarray:
        gaps = holed[a, None] - holed[b]
        if metric in ("euclidean", "cityblock"):
            p = 2 if metric == "euclidean" else 1
            return (np.nanmean(np.abs(gaps) ** p, axis=2) * X.shape[1]) ** (1 / p)
        x, y = (side + 0 * gaps for side in (holed[a, None], holed[b]))
        if metric == "spearman":
            x, y = (rankdata(side, axis=2, nan_policy="omit") for side in (x, y))
        x, y = (side - np.nanmean(side, axis=2, keepdims=True) for side in (x, y))
        return 1 - np.nansum(x * y, 2) / np.sqrt(np.nansum(x * x, 2) * np.nansum(y * y, 2))

    omitting = {"metric": metric, "nan_policy": "omit"}
    return _against_plain(function, (holed, omitting), (X, {"metric": metric}), measure)


@row("gower-{}", "pdist", "linkage")
def gower(function: str) -> Contest:
    """Forty columns of numbers and ten of text, with blanks, against cityblock of fifty numbers."""
    X = made_rows("pca50", 10_000).astype(np.float64)
    holed = with_blanks(X)
    holed[:, 40:] = np.sign(holed[:, 40:])
    frame = pd.DataFrame(holed)
    for column in range(40, 50):
        frame[column] = frame[column].map({-1: "low", 1: "high"})
    shares = holed / (np.nanmax(holed, axis=0) - np.nanmin(holed, axis=0))

    def measure(a: list[int], b: list[int]) -> np.ndarray:
        return np.nanmean(np.abs(shares[a, None] - shares[b]), axis=2)

    plain = (X, {"metric": "cityblock"})
    return _against_plain(function, (frame, {"metric": "gower"}), plain, measure)
