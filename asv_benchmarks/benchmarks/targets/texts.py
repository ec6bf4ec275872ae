"""Sparse TF-IDF rows at a threshold, against a sparse product that keeps each row's top few."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sp_matmul_rs import sp_matmul_topn

import fastlinkage as fl

from ..datasets import MissingData, data_file
from ..rows import Contest, row
from ..verify import is_complete_cut

WORDNET = Path("/usr/share/wordnet")
THRESHOLD, TOP = 0.2, 50
# The peer's best width. It is faster than sparse_dot_topn, of which it is a port, on both sets.
CHUNK_COLUMNS = 16384


def against_top_n(X: sparse.csr_matrix, faster: float) -> Contest:
    """The peer gets the transpose for nothing, and only finds pairs: it makes no clusters."""
    product = partial(
        sp_matmul_topn, n_threads=len(os.sched_getaffinity(0)), chunk_cols=CHUNK_COLUMNS
    )

    def agree(found: fl.Clustering, timed: sparse.csr_matrix) -> bool:
        # The timed call drops pairs beyond its top few, and rounds to float32.
        unit = normalize(X.astype(float))
        near = product(unit, unit.T.tocsr(), 20 * TOP, 1 - THRESHOLD, density=0.01) > 0
        has_timed_pairs = not ((timed > 1 - THRESHOLD + 1e-5) > near).nnz
        return has_timed_pairs and is_complete_cut(found.labels, np.arange(X.shape[0]), near)

    ours = partial(fl.cluster, X, threshold=THRESHOLD, method="complete", metric="cosine")
    peer = partial(product, X, X.T.tocsr(), TOP, 1 - THRESHOLD)
    return Contest(ours, "sp_matmul_rs", peer, agree, faster=faster)


@row("tfidf-threshold")
def words() -> Contest:
    return against_top_n(sparse.csr_matrix(sparse.load_npz(data_file("glosses_tfidf.npz"))), 10)


@row("trigrams-threshold")
def trigrams() -> Contest:
    files = [WORDNET / f"index.{part}" for part in ("noun", "verb", "adj", "adv")]
    if not all(file.exists() for file in files):
        raise MissingData(f"needs WordNet in {WORDNET}: install Debian's wordnet-base")
    # The licence's lines start with a space.
    lines = (line for file in files for line in file.read_text().splitlines() if line[0] != " ")
    names = sorted({line.split()[0].replace("_", " ") for line in lines})
    X = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), dtype=np.float32).fit_transform(names)
    return against_top_n(X[np.diff(X.indptr) > 0], 5)
