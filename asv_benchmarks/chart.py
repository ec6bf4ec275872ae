"""Draw time against rows, beside the peers: python -m asv_benchmarks.chart docs/scaling.png"""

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

from .benchmarks.datasets import blobs

SIZES = [500 * 2**doubling for doubling in range(12)]
# A library is given no larger input after a call as long as this.
PATIENCE_SECONDS = 1.5
MOST_FOR_MATRIX = 32_000
PANELS = [("ward", "euclidean", 2), ("complete", "euclidean", 16), ("average", "cosine", 384)]


def libraries(method: str, metric: str) -> dict[str, Callable[[np.ndarray], Any]]:
    fastest = fastcluster.linkage_vector if method == "ward" else fastcluster.linkage
    return {
        "fastlinkage": partial(fl.linkage, method=method, metric=metric),
        "fastcluster": partial(fastest, method=method, metric=metric),
        "SciPy": partial(hierarchy.linkage, method=method, metric=metric),
        "scikit-learn": AgglomerativeClustering(linkage=method, metric=metric).fit,
    }


def timings(call: Callable[[np.ndarray], Any], d: int, most: int) -> Iterator[tuple[int, float]]:
    for n in SIZES:
        seconds = min(timeit.repeat(partial(call, blobs(n, d)), number=1, repeat=1 + 4000 // n))
        yield n, seconds
        if seconds > PATIENCE_SECONDS or n >= most:
            return


def main() -> None:
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.6), sharey=True, layout="constrained")
    for ax, (method, metric, d) in zip(axes, PANELS, strict=True):
        for (name, call), marker in zip(libraries(method, metric).items(), "os^x", strict=True):
            most = SIZES[-1] if name == "fastlinkage" else MOST_FOR_MATRIX
            ax.loglog(*zip(*timings(call, d, most), strict=True), marker=marker, label=name)
        ax.set(title=f"{method}, {metric}, {d} columns", xlabel="rows")
        ax.grid(alpha=0.3)
    axes[0].set_ylabel("seconds")
    axes[0].legend()
    figure.savefig(sys.argv[1], dpi=100)


if __name__ == "__main__":
    main()
