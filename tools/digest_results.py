"""Print a digest of many results, which must be the same on every platform."""

import hashlib

import numpy as np

import fastlinkage as fl
from fastlinkage import hierarchy

METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median", "minimax")
METRICS = ("cityblock", "cosine", "correlation", "spearman", "canberra", "jensenshannon")


def show(name: str, values: np.ndarray) -> None:
    print(name, hashlib.sha256(values.tobytes()).hexdigest()[:16])


def main() -> None:
    # Tenths tie often, and round. Other random numbers would depend on the C library.
    rng = np.random.default_rng(0)
    narrow, wide = (rng.integers(1, 40, (2100, d)) / 10 for d in (2, 40))
    for X in (narrow, wide):
        for method in METHODS:
            show(f"{method} {X.shape[1]}", fl.linkage(X, method))
        for method in METHODS[:5]:
            show(f"hierarchy {method} {X.shape[1]}", hierarchy.linkage(X, method))
        show(f"gonzalez {X.shape[1]}", fl.gonzalez(X, 100).distances)
    holed = np.where(rng.integers(20, size=(300, 40)), wide[:300], np.nan)
    for metric in METRICS:
        show(metric, fl.linkage(wide[:300], "average", metric))
    for metric in METRICS[:4]:
        show(f"{metric} with blanks", fl.pdist(holed, metric, nan_policy="omit"))
    show("haversine", fl.linkage(narrow / 3, "average", "haversine"))
    show("minkowski", fl.pdist(wide[:300], "minkowski", p=2.5))


if __name__ == "__main__":
    main()
