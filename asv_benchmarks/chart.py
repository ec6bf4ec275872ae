"""Draw time against rows, beside the peers: make chart DATA=folder"""

import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import fastcluster
import matplotlib.pyplot as plt
import numpy as np
from scipy.cluster import hierarchy
from sklearn.cluster import AgglomerativeClustering

import fastlinkage as fl

from .benchmarks.datasets import made_rows
from .benchmarks.targets.embeddings import matrix_then_fastcluster

SIZES = [1_000_000 >> halvings for halvings in range(10, -1, -1)]
# A peer is given no larger input after a call as long as this, nor one whose matrix is over 4 GB.
PATIENCE_SECONDS, MAX_ROWS_FOR_PEERS = 3, 32_000

Call = Callable[[np.ndarray], Any]


def whole_tree(method: str) -> dict[str, Call]:
    return {
        "fastlinkage": partial(fl.linkage, method=method),
        "fastcluster": partial(fastcluster.linkage_vector, method=method),
        "SciPy": partial(hierarchy.linkage, method=method),
        "scikit-learn": AgglomerativeClustering(linkage=method).fit,
    }


def near_duplicates(threshold: float) -> dict[str, Call]:
    options: dict[str, Any] = {"method": "complete", "metric": "cosine"}
    model = AgglomerativeClustering(
        None, distance_threshold=threshold, linkage="complete", metric="cosine"
    )
    return {
        "fastlinkage": partial(fl.cluster, threshold=threshold, **options),
        "fastcluster": partial(matrix_then_fastcluster, **options),
        "SciPy": partial(hierarchy.linkage, **options),
        "scikit-learn": model.fit,
    }


PANELS = [
    ("Images in 50 columns: single linkage", "shifted", whole_tree("single")),
    ("The same: Ward's linkage", "shifted", whole_tree("ward")),
    ("Sentences in 384 columns: near-duplicates", "sentences", near_duplicates(0.1)),
]


def timings(call: Call, X: np.ndarray, is_peer: bool) -> Iterator[tuple[int, float]]:
    for n in (n for n in SIZES if n <= (MAX_ROWS_FOR_PEERS if is_peer else len(X))):
        seconds = min(timeit.repeat(partial(call, X[:n]), number=1, repeat=1 + 4000 // n))
        yield n, seconds
        if is_peer and seconds > PATIENCE_SECONDS:
            return


def main() -> None:
    figure, axes = plt.subplots(1, 3, figsize=(12, 3.8), sharey=True, layout="constrained")
    for ax, (title, data, libraries) in zip(axes, PANELS, strict=True):
        X = made_rows(data)
        for (name, call), marker in zip(libraries.items(), "os^x", strict=True):
            points = timings(call, X, is_peer=name != "fastlinkage")
            ax.loglog(*zip(*points, strict=True), marker=marker, label=name)
        ax.set(title=title, xlabel="rows")
        ax.grid(alpha=0.3)
    axes[0].set_ylabel("seconds")
    axes[0].legend()
    figure.savefig(sys.argv[1], dpi=100)


if __name__ == "__main__":
    main()
