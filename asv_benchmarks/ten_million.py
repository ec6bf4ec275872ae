"""Cluster 10,000,000 memory-mapped rows in 4 GB: python -m asv_benchmarks.ten_million FILE

The rows are each of the sentences, and nine normalised sums of it and another. FILE takes 7.7 GB,
and is written unless it exists.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

import fastlinkage as fl
from fastlinkage.cli._benchmark.timing import race

from .benchmarks.datasets import data_file

ROWS_PER_SENTENCE, THRESHOLD, MAX_MEMORY = 10, 0.05, 4e9
N_CHECKED, BATCH = 1000, 10_000
# A float32 product of two rows is this close to their cosine, as their lengths are rounded too.
PRODUCT_ERROR = 2e-3


def write_rows(path: Path) -> None:
    sentences = np.load(data_file("sentences_minilm.npy"), mmap_mode="r")
    n, rng = len(sentences), np.random.default_rng(0)
    shape = ROWS_PER_SENTENCE, *sentences.shape
    X = np.lib.format.open_memmap(path, "w+", np.float16, (shape[0] * n, shape[2])).reshape(shape)
    for copy in range(ROWS_PER_SENTENCE):
        others = rng.permutation(n) if copy else np.arange(n)
        for first in range(0, n, BATCH):
            sums = sentences[first : first + BATCH] + sentences[others[first : first + BATCH]]
            X[copy, first : first + BATCH] = sums / np.linalg.norm(sums, axis=1, keepdims=True)


def count_wrong(X: np.ndarray, labels: np.ndarray, items: np.ndarray) -> tuple[int, int]:
    """Check by brute force that each item's cluster is narrow enough, and could join no other.

    Returns how many of the items are wrong, and how many have a neighbour.
    """
    rows, near = X[items].astype(np.float32), [{label} for label in labels[items]]
    n_near = np.zeros(len(items), int)
    for first in range(0, len(X), BATCH):
        products = rows @ X[first : first + BATCH].astype(np.float32).T
        for place, column in np.argwhere(products >= 1 - THRESHOLD - PRODUCT_ERROR):
            near[place].add(labels[first + column])
            n_near[place] += 1
    order = labels.argsort(kind="stable")
    starts = np.append(0, np.bincount(labels).cumsum())

    def is_within(a: int, b: int) -> bool:
        members = (X[order[starts[k] : starts[k + 1]]].astype(float) for k in (a, b))
        return bool(cdist(*members, "cosine").max() <= THRESHOLD)

    is_wrong = [
        any(is_within(own, other) != (own == other) for other in others)
        for own, others in zip(labels[items], near, strict=True)
    ]
    return sum(is_wrong), int(np.count_nonzero(n_near > 1))


def main() -> None:
    if not (path := Path(sys.argv[1])).exists():
        write_rows(path)
    X = np.load(path, mmap_mode="r")
    call = partial(fl.cluster, X, threshold=THRESHOLD, metric="cosine", max_memory=MAX_MEMORY)
    ((seconds, found, n_bytes),) = race([call], 0, 0)
    # Resident memory counts the pages of a mapped file, which the system is free to drop.
    beyond_file = (n_bytes - X.nbytes) / 1e6
    print(
        f"{found.labels.max() + 1:,} clusters in {seconds:.0f} s and {beyond_file:.0f} MB",
        flush=True,
    )
    # Most rows are alone, so half of the sample is from those that are not.
    rng, (joined,) = np.random.default_rng(1), (found.sizes[found.labels] > 1).nonzero()
    items = np.append(rng.choice(len(X), N_CHECKED // 2), rng.choice(joined, N_CHECKED // 2))
    n_wrong, n_with_neighbors = count_wrong(X, found.labels, items)
    print(f"{n_wrong} of {N_CHECKED} sampled rows are wrong; {n_with_neighbors} have a neighbour")
    sys.exit(n_wrong > 0)


if __name__ == "__main__":
    main()
