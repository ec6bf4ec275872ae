"""`cluster` with `apart`, against the same call without it."""

from functools import partial
from typing import Any

import numpy as np

import fastlinkage as fl

from ..datasets import data_file, febrl_records, made_rows
from ..rows import Contest, row

# The products of Abt come first in the file, and those of Buy follow.
_N_FROM_ABT = 1081


def against_plain(X: Any, sources: np.ndarray, truth: Any = None, **keywords: Any) -> Contest:
    def agree(ours: fl.Clustering, plain: fl.Clustering) -> bool:
        """No cluster repeats a source, and the components that repeat none are as before."""
        parts = fl.cluster(X, **keywords | {"method": "single"}).labels
        is_free = (count_sources(parts, sources) == np.bincount(parts))[parts]
        both = np.c_[ours.labels, plain.labels][is_free]
        counts = {len(np.unique(labels, axis=0)) for labels in (both, *both.T)}
        return np.array_equal(count_sources(ours.labels, sources), ours.sizes) and len(counts) == 1

    def remark(ours: fl.Clustering, plain: fl.Clustering) -> str:
        scores = pairwise_f1(ours.labels, truth), pairwise_f1(plain.labels, truth)
        return "pairwise F1 {:.3f}, and {:.3f} without apart".format(*scores)

    plain = partial(fl.cluster, X, **keywords)
    ours = partial(plain, apart=sources)
    return Contest(
        ours, "without apart", plain, agree, within=1.5, remark=None if truth is None else remark
    )


def count_sources(labels: np.ndarray, sources: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique(np.c_[labels, sources], axis=0)[:, 0])


def pairwise_f1(labels: np.ndarray, truth: np.ndarray) -> float:
    def count_pairs(groups: np.ndarray) -> int:
        sizes = np.unique(groups, axis=0, return_counts=True)[1]
        return int(sizes @ (sizes - 1)) // 2

    return 2 * count_pairs(np.c_[labels, truth]) / (count_pairs(labels) + count_pairs(truth))


@row("apart-glosses-{}", "single", "complete", "average")
def glosses(method: str) -> Contest:
    X = made_rows("glosses", 60_000)
    return against_plain(X, np.arange(len(X)) % 3, threshold=0.3, method=method, metric="cosine")


@row("apart-febrl")
def febrl() -> Contest:
    texts, sources, truth = map(list, zip(*febrl_records(), strict=True))
    return against_plain(
        texts, np.array(sources), np.array(truth), threshold=0.45, metric="normalized_levenshtein"
    )


@row("apart-abt-buy")
def abt_buy() -> Contest:
    products = np.load(data_file("abtbuy_minilm.npz"))
    X, truth = products["X"], products["labels"]
    return against_plain(X, np.arange(len(X)) >= _N_FROM_ABT, truth, threshold=0.3, metric="cosine")
