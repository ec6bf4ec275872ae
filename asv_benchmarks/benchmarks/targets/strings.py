"""Words, sequences and names, against symscan's pairs and RapidFuzz's matrices."""

from collections.abc import Callable
from functools import partial

import fastcluster
import numpy as np
import symscan
from rapidfuzz import process
from rapidfuzz.distance import JaroWinkler, Levenshtein
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import fastlinkage as fl
from fastlinkage.cli._benchmark.agreement import replays_in_subtrees

from ..datasets import real_strings
from ..rows import Contest, row
from ..verify import is_complete_cut, same_partition

SCORERS = {
    "jaro_winkler": JaroWinkler.distance,
    "normalized_levenshtein": Levenshtein.normalized_distance,
}
BLOCK_ROWS = 1000
# The peer's cut-off is a little higher, since it may round a pair at the threshold upwards.
MARGIN = 1e-6


def components(n: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    graph = sparse.coo_array((np.ones(len(starts), bool), (starts, ends)), (n, n))
    return connected_components(graph, directed=False)[1]


@row("{}-{}-edits", ("words", 1, 1), ("words", 2, 2, 500e6), ("cdr3", 2, 2))
def edits(name: str, n_edits: int, faster: float, most_bytes: float | None = None) -> Contest:
    """Both sides get only the ASCII strings, since symscan takes no others."""
    X = [text for text in real_strings(name) if text.isascii()]

    def peer() -> np.ndarray:
        return components(len(X), *symscan.get_neighbors_within(X, n_edits)[:2])

    def ours() -> np.ndarray:
        return fl.cluster(X, threshold=n_edits, method="single", metric="levenshtein").labels

    return Contest(ours, "symscan", peer, same_partition, faster=faster, most_bytes=most_bytes)


def upper_blocks(X: list[str], metric: str, **options: object) -> list[Callable[[], np.ndarray]]:
    """Calls that each measure a block of rows against those from its first on, on all cores."""
    cdist = partial(process.cdist, scorer=SCORERS[metric], workers=-1, **options)
    tops = range(0, len(X), BLOCK_ROWS)
    return [partial(cdist, X[top : top + BLOCK_ROWS], X[top:]) for top in tops]


@row(
    "{}-threshold",
    ("companies", "normalized_levenshtein", 0.2, 30),
    ("people", "jaro_winkler", 0.1, 10),
)
def names(name: str, metric: str, threshold: float, faster: float) -> Contest:
    """The peer gets only the distinct names, and finds only their pairs and components."""
    X = real_strings(name)
    distinct = list(dict.fromkeys(X))
    places = {text: place for place, text in enumerate(distinct)}
    numbers, n = np.array([places[text] for text in X]), len(distinct)

    def peer() -> tuple[np.ndarray, np.ndarray]:
        blocks = upper_blocks(distinct, metric, score_cutoff=threshold + MARGIN)
        found = [np.argwhere(block() <= threshold + MARGIN) for block in blocks]
        pairs = np.concatenate([part + k * BLOCK_ROWS for k, part in enumerate(found)])
        return pairs, components(n, *pairs.T)

    def agree(found: fl.Clustering, answer: tuple[np.ndarray, np.ndarray]) -> bool:
        labels = np.empty(n, int)
        labels[numbers] = found.labels
        within = [
            SCORERS[metric](distinct[a], distinct[b]) <= threshold + 1e-12 for a, b in answer[0]
        ]
        near = sparse.coo_array((within, tuple(answer[0].T)), (n, n))
        has_copies_together = np.array_equal(labels[numbers], found.labels)
        return has_copies_together and is_complete_cut(labels, np.arange(n), near + near.T)

    ours = partial(fl.cluster, X, threshold=threshold, method="complete", metric=metric)
    return Contest(ours, "cdist", peer, agree, faster=faster)


@row("people-average")
def whole_tree() -> Contest:
    """Both sides get only the distinct names. All of them would take the peer 10 GB."""
    X, metric = list(dict.fromkeys(real_strings("people"))), "normalized_levenshtein"

    def peer() -> np.ndarray:
        condensed, end = np.empty(len(X) * (len(X) - 1) // 2), 0
        for block in upper_blocks(X, metric, dtype=np.float64):
            for place, distances in enumerate(block()):
                start, end = end, end + len(distances) - place - 1
                condensed[start:end] = distances[place + 1 :]
        return fastcluster.linkage(condensed, "average", preserve_input=False)

    def among(rows: np.ndarray) -> np.ndarray:
        part = [X[row] for row in rows]
        return process.cdist(part, part, scorer=SCORERS[metric], dtype=np.float64, workers=-1)

    def agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
        # Ties allow many trees, whose heights differ a little.
        is_alike = np.isclose(ours[:, 2].sum(), theirs[:, 2].sum(), rtol=1e-3)
        return is_alike and replays_in_subtrees(ours, among, "average")

    ours = partial(fl.linkage, X, "average", metric)
    return Contest(ours, "cdist, fastcluster", peer, agree, faster=5, most_bytes=700e6)
