"""Print a digest of many results, which must be the same on every platform."""

import hashlib
from dataclasses import replace
from math import inf

import numpy as np

import fastlinkage as fl
from fastlinkage import hierarchy
from fastlinkage._runtime import tuning

METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median", "minimax")
METRICS = ("cityblock", "cosine", "correlation", "spearman", "canberra", "jensenshannon")
# Each has a threshold that leaves a few pairs of the strings below.
STRING_METRICS = {
    "levenshtein": 2,
    "osa": 2,
    "indel": 3,
    "normalized_levenshtein": 0.15,
    "normalized_indel": 0.15,
    "jaro_winkler": 0.05,
}


def show(name: str, *arrays: np.ndarray) -> None:
    print(name, hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16])


def tenths(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Tenths tie often, and round. Other random numbers would depend on the C library."""
    return rng.integers(1, 40, shape) / 10


def blobs(rng: np.random.Generator, n: int, width: int) -> np.ndarray:
    return tenths(rng, n, width) + 2 * tenths(rng, 50, width)[rng.integers(50, size=n)]


def near_copies(rng: np.random.Generator, n: int, width: int, n_values: int) -> np.ndarray:
    """Rows of codes, in families of ten that differ in a few places."""
    codes = rng.integers(n_values, size=(n // 10, width))[rng.integers(n // 10, size=n)]
    return np.where(rng.integers(15, size=codes.shape), codes, rng.integers(n_values, size=(n, 1)))


def show_trees(rng: np.random.Generator) -> None:
    for X in (tenths(rng, 2100, 2), tenths(rng, 2100, 40)):
        for method in METHODS:
            show(f"{method} {X.shape[1]}", fl.linkage(X, method))
        for method in METHODS[:5]:
            show(f"hierarchy {method} {X.shape[1]}", hierarchy.linkage(X, method))
        show(f"gonzalez {X.shape[1]}", fl.gonzalez(X, 100).distances)


def show_metrics(rng: np.random.Generator) -> None:
    X = tenths(rng, 300, 40)
    holed = np.where(rng.integers(20, size=X.shape), X, np.nan)
    for metric in METRICS:
        show(metric, fl.linkage(X, "average", metric))
    for metric in METRICS[:4]:
        show(f"{metric} with blanks", fl.pdist(holed, metric, nan_policy="omit"))
    show("haversine", fl.linkage(tenths(rng, 2100, 2) / 3, "average", "haversine"))
    show("minkowski", fl.pdist(X, "minkowski", p=2.5))
    show("wide rows", fl.pdist(tenths(rng, 30, 5000), "cityblock"))

    codes = near_copies(rng, 600, 700, 300)
    codes = np.where(rng.integers(50, size=codes.shape), codes + 1, np.nan)
    show("mismatches", fl.pdist(codes, "mismatches", nan_policy="omit"))
    graph = fl.threshold_graph(codes, 85, metric="mismatches", nan_policy="omit")
    show("mismatches within a threshold", graph.edges)


def show_strings(rng: np.random.Generator) -> None:
    for name, first_letter in ("narrow", "a"), ("wide", "\N{CYRILLIC SMALL LETTER A}"):
        codes = near_copies(rng, 3000, 80, 20) + ord(first_letter)
        # RapidFuzz has lanes for up to 8, 16, 32 and 64 characters, and none for more.
        lengths = np.array([0, 7, 12, 24, 50, 80])[codes[:, 0] % 6] + rng.integers(2, size=3000)
        strings = ["".join(map(chr, row[:n])) for row, n in zip(codes, lengths, strict=True)]
        for metric, threshold in STRING_METRICS.items():
            labels = fl.cluster(strings, threshold=threshold, metric=metric).labels
            show(f"{metric} {name}", fl.pdist(strings[:200], metric), labels)
    # So many words repay an index of their segments.
    words = ["".join(map(chr, row)) for row in near_copies(rng, 30_000, 12, 20) + ord("a")]
    show("words within an edit", fl.threshold_graph(words, 1, metric="levenshtein").edges)


def show_jobs(rng: np.random.Generator) -> None:
    X = blobs(rng, 600, 4)
    for method in METHODS[:3]:
        for threshold in 1.5, 6:
            found = fl.cluster(X, threshold=threshold, method=method, apart=np.arange(600) % 5)
            show(f"apart {method} {threshold}", found.labels)
    labels, previous = (fl.cluster(X, k).labels for k in (20, 30))
    show("track", fl.track(labels, previous).labels)
    show("medoids", fl.representatives(X, labels))
    show("silhouette", fl.silhouette(X, labels))
    show("dynamic cut", fl.agglomerate(X, "average").dynamic_cut(X, min_size=5))
    genes = blobs(rng, 40, 30)
    show("support", fl.support(genes, fl.agglomerate(genes, "average"), 20).bp)

    # Without a limit of time, the machine's speed decides nothing.
    sites = {"candidates": X[:200], "existing": X[-1:], "time_limit": inf}
    show("cover by sites", fl.cover(X, 4, **sites).distances)
    show("solve by sites", fl.solve(X, 5, "discrete_radius", **sites).distances)


def show_cells(rng: np.random.Generator) -> None:
    # Cells are otherwise only for far more rows.
    usual = tuning.current
    tuning.current = replace(usual, min_cell_return=0, max_cell_share=inf, cell_budget=inf)
    X = blobs(rng, 2100, 100)
    show("cells, graph", fl.threshold_graph(X, 15).edges)
    show("cells, butina", fl.butina(X, 15).labels)
    show("cells, assign", fl.assign(X[1000:], X[:1000]).distances)
    show("cells, single", fl.linkage(X, "single", algorithm="boruvka"))
    show("cells, min_samples", fl.linkage(X, "single", min_samples=6, algorithm="boruvka"))
    show("cells, ward", fl.linkage(X, "ward", algorithm="means"))
    tuning.current = usual


if __name__ == "__main__":
    for show_part in show_trees, show_metrics, show_strings, show_jobs, show_cells:
        show_part(np.random.default_rng(0))
